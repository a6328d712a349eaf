"""Explains an exception: one line for a misuse, the user's own traceback for a fault."""

import os
import sys
import sysconfig
from pathlib import Path
from traceback import FrameSummary, StackSummary, TracebackException

from covey.core.errors import CoveyError, MissingExtraError, PortError, UsageError

FAILED, MISUSED, INTERRUPTED = 1, 2, 130

PACKAGE = Path(__file__).parents[1]
#: What to install, by the name of the module that an extra provides.
EXTRAS = {
    "pygame": "pygame-ce",
    "starlette": "starlette uvicorn",
    "uvicorn": "starlette uvicorn",
    "pandas": "pandas",
    "dask": '"dask[distributed]"',
    "distributed": '"dask[distributed]"',
}


def explain(error: Exception) -> int:
    """Print the error on standard error, and return the exit status for it."""
    if isinstance(error, ModuleNotFoundError) and error.name in EXTRAS:
        error = MissingExtraError("This program", EXTRAS[error.name])
    if isinstance(error, UsageError | MissingExtraError | PortError):
        print(f"covey: {error}", file=sys.stderr)
        return MISUSED if isinstance(error, UsageError) else FAILED
    print(user_traceback(error), end="", file=sys.stderr)
    return FAILED


def user_traceback(error: BaseException) -> str:
    """Format an error without Covey's own frames, unless COVEY_TRACEBACK is 1."""
    report = TracebackException.from_exception(error, compact=True)
    if os.environ.get("COVEY_TRACEBACK") != "1":
        pending = [report]
        while pending:
            link = pending.pop()
            link.stack = StackSummary.from_list(_user_frames(link.stack))
            pending += filter(None, (link.__cause__, link.__context__, *(link.exceptions or ())))
    lines = list(report.format())
    if isinstance(error, CoveyError):
        lines = [line.removeprefix(f"{type(error).__module__}.") for line in lines]
    return "".join(lines)


def _user_frames(stack: StackSummary) -> list[FrameSummary]:
    """Keep the user's frames, and those of the libraries that the user's code called."""
    libraries = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    kept = []
    in_user_code = False
    for frame in stack:
        path = Path(frame.filename)
        if frame.filename.startswith("<frozen importlib"):
            continue
        if path.is_relative_to(PACKAGE):
            in_user_code = path.is_relative_to(PACKAGE / "demos")
        elif not frame.filename.startswith("<") and not any(map(path.is_relative_to, libraries)):
            in_user_code = True
        if in_user_code:
            kept.append(frame)
    return kept
