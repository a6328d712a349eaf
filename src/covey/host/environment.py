"""What this machine and its environment allow: Numba, threads and a folder for machine code.

The variables are read at each call, so a test or a notebook may change them while it runs.
"""

import contextlib
import functools
import importlib
import os
import sys
import warnings
from pathlib import Path
from types import ModuleType

from covey.errors import CoveyValueError
from covey.host.interrupts import never_swallowed

_YES = ("", "1", "true", "yes", "on")
_NO = ("0", "false", "no", "off")


def compiling() -> bool:
    """Whether code is to be compiled: `COVEY_COMPILE` allows it and Numba can be imported."""
    numba = load_numba() if compiling_allowed() else None
    return numba is not None and not numba.config.DISABLE_JIT


def compiling_allowed() -> bool:
    """Whether `COVEY_COMPILE` allows it. This imports nothing."""
    text = os.environ.get("COVEY_COMPILE", "").strip()
    if text.lower() in _NO:
        return False
    if text.lower() not in _YES:
        raise CoveyValueError(
            f"COVEY_COMPILE is {text!r}. Set it to 0 to run everything as Python, or unset it."
        )
    return True


@functools.cache
def load_numba() -> ModuleType | None:
    """Import Numba; where that fails, warn once and return None."""
    try:
        with never_swallowed():
            return importlib.import_module("numba")
    except Exception as error:  # A broken install raises OSError, AttributeError and more.
        reason = "".join(str(error).splitlines()[:1])
        warnings.warn(
            f"Numba cannot be imported ({type(error).__name__}: {reason}), so compiled systems "
            "run as Python: the same results, much more slowly. "
            "Install it with `pip install numba`, or set COVEY_COMPILE=0 to silence this.",
            RuntimeWarning,
            stacklevel=2,
        )
        return None


def code_to_show() -> str:
    """What `COVEY_SHOW_CODE` asks to have printed; empty for nothing."""
    wanted = os.environ.get("COVEY_SHOW_CODE", "")
    return "" if wanted == "0" else wanted


def thread_count() -> int:
    """How many threads parallel work may use: `COVEY_THREADS`, else the cores available."""
    text = os.environ.get("COVEY_THREADS", "").strip()
    if not text:
        return _cores()
    if not text.isdecimal() or int(text) < 1:
        raise CoveyValueError(
            f"COVEY_THREADS is {text!r}. Set it to a whole number from 1, or unset it."
        )
    return int(text)


def _cores() -> int:
    if sys.platform == "emscripten":
        return 1
    if affinity := getattr(os, "sched_getaffinity", None):
        return len(affinity(0))
    return os.cpu_count() or 1


def cache_folder() -> Path | None:
    """The folder for machine code, made if need be; None if nothing can be written there."""
    chosen = os.environ.get("COVEY_CACHE_DIR")
    if not chosen:
        import platformdirs

        chosen = platformdirs.user_cache_dir("covey", appauthor=False)
    folder = Path(os.path.abspath(os.path.expanduser(chosen)))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Permission bits say nothing of a read-only mount or a Windows access list. There,
        # `tempfile` takes a denial for a clash of names, and tries two billion more.
        probe = folder / f".{os.urandom(8).hex()}"
        probe.open("xb").close()
    except OSError:
        return None
    with contextlib.suppress(OSError):  # A virus scanner may have it open.
        probe.unlink()
    return folder
