"""Covey's own loops: Python while that is cheap, and machine code once it pays.

A kernel is a module's function that returns an `int`, and whose parameters are annotated `int`,
`float`, or as an array or a `Struct` of `host.structs`. It may read constants and call plain
functions, `covey.math`'s among them; those may also take a `bool` or a tuple, and return anything.
It may call another `Loop`, which is linked and not compiled again.
The switch cannot be seen, as long as a kernel keeps to what is exact on both sides:

- `+ - * /`, comparisons, `abs`, and `covey.math`. No `**`.
- Nothing that raises in Python: a division by zero, the root of a negative, the floor of a NaN.
- Whole numbers that fit in 64 bits; no allocation, recursion or `:=`.

Nothing here imports Numba until a loop is hot. Without Numba, loops stay Python and say nothing.
"""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import functools
import importlib
import os
import pickle
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any, Generic, Literal, NoReturn, TypeVar

from covey.host import code_cache, environment
from covey.host.interrupts import never_swallowed

FREE_SHARE = 0.1
"""A loop that takes no more than this share of the clock's time is never hot."""
HOT_SECONDS = 0.5
"""What it may take beyond that share: about the cost of importing Numba."""
LARGE_SECONDS, STALL_SECONDS = 0.004, 0.5

FETCHER = "covey-loop"
"""The name of each thread that fetches machine code."""

Code = TypeVar("Code")
Side = Literal["python", "machine"]
_forced: Side | None = None
_loading = threading.RLock()
"""Held while Numba works in the background, when the process must neither fork nor exit."""
_compiling = threading.Lock()
"""Held while another process compiles."""
_wanted: set[Switch[Any]] = set()
"""Those that are being fetched. One process compiles them all, as they may share helpers."""


class Switch(Generic[Code]):
    """Decides when some work turns from Python to machine code, once for the whole process.

    `load` returns that code, by way of `cache.fetch`. It is pickled, to run in another process too.
    """

    def __init__(self, name: str, load: Callable[[], Code]) -> None:
        self._name, self.load = name, load
        self._machine: Code | None = None
        self._settled = False
        """Whether `_machine` is final: loaded, or not to be had."""
        self._fetcher: threading.Thread | None = None
        self._debt = self._ended = 0.0

    def current(self) -> Code | None:
        """The machine code, if the next run is to use it."""
        if _forced:
            wanted = _forced == "machine" and environment.compiling_allowed()
            return self.machine_code() if wanted else None
        return self._machine

    def charge(self, began: float) -> None:
        """Count a run as Python, from that reading of `perf_counter` until now."""
        ended = perf_counter()
        debt = self._debt - FREE_SHARE * (ended - self._ended)
        self._debt, self._ended = (debt if debt > 0.0 else 0.0) + ended - began, ended
        if debt > HOT_SECONDS and not _forced:
            self._fetch_in_background()

    def expect(self, seconds: float, stall: float = STALL_SECONDS) -> None:
        """Say roughly what a run will take as Python, so that large work need not prove slow.

        Where one run would `stall` play anyway, this waits for the machine code.
        """
        if seconds > LARGE_SECONDS and not (self._settled or _forced):
            if seconds > stall:
                self.machine_code()
            else:
                self._fetch_in_background()

    def machine_code(self) -> Code | None:
        """Wait for the machine code; None where nothing may be compiled."""
        if not self._settled and environment.compiling_allowed():
            while self._fetcher and self._fetcher.is_alive():
                if _compiling.locked():
                    code_cache.report_miss(self._name)
                self._fetcher.join(0.25)
            self._load()
        return self._machine

    def _fetch_in_background(self) -> None:
        if self._settled or (self._fetcher and self._fetcher.is_alive()):
            return
        if environment.compiling_allowed():
            _wanted.add(self)
            self._fetcher = threading.Thread(target=self._fetch, name=FETCHER, daemon=True)
            with contextlib.suppress(RuntimeError):  # A platform without threads.
                self._fetcher.start()

    def _fetch(self) -> None:
        try:
            if not self._is_cached():
                with _compiling:
                    if not self._is_cached():  # The last process may have made it.
                        _compile_elsewhere(*(each.load for each in _wanted.copy()))
                        self._load()
        except Exception as error:
            self._settled = True
            message = f"{self._name} stays Python, as it cannot be compiled: {error}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
        finally:
            _wanted.discard(self)

    def _is_cached(self) -> bool:
        """Load it if it is."""
        with contextlib.suppress(_NotCached), code_cache.on_miss(_give_up):
            self._load()
        return self._settled

    def _load(self) -> None:
        with _loading:
            if not self._settled and _has_numba():
                self._machine = self.load()
            self._settled = True


def _c_function(kernel: Any, what: str, inline: bool) -> Any:
    from covey.toolchain import loop_compiler

    return loop_compiler.function(kernel, what, inline)


class Loop(Switch[Callable[..., int]]):
    """A kernel, called as it is written. Make one for each kernel, at a module's top level.

    `what` names it on a loading screen. With `inline`, its machine code has a copy of a helper for
    each call, which is quicker to run and slower to compile.
    """

    def __init__(self, kernel: Callable[..., int], what: str = "", inline: bool = False) -> None:
        what = what or f"{kernel.__module__}.{kernel.__name__}"
        super().__init__(what, functools.partial(_c_function, kernel, what, inline))
        self.kernel = kernel

    def compiled(self) -> Callable[..., int]:
        """Wait for the machine code, for a caller that is compiled itself and so has Numba.

        It takes each array and struct as an address, which saves a microsecond of ctypes' work.
        """
        code: Any = self.machine_code()
        function: Callable[..., int] = code.by_address
        return function

    def address(self) -> int:
        """The same as a C function, which lasts as long as the process."""
        code: Any = self.machine_code()
        assert code
        return ctypes.cast(code, ctypes.c_void_p).value or 0

    def __call__(self, *arguments: Any) -> int:
        if machine := self.current() if _forced else self._machine:
            return machine(*arguments)
        began = perf_counter()
        result = self.kernel(*arguments)
        self.charge(began)
        return result


@contextlib.contextmanager
def forced(side: Side) -> Iterator[None]:
    """For tests and benchmarks: within the block, every loop runs on this side."""
    global _forced
    before, _forced = _forced, side
    try:
        yield
    finally:
        _forced = before


def is_fetching() -> bool:
    """Whether some loop's machine code is on its way, perhaps from another process."""
    return bool(_wanted)


def _has_numba() -> bool:
    try:
        with never_swallowed():
            return not importlib.import_module("numba").config.DISABLE_JIT
    except Exception:  # A broken install raises OSError, AttributeError and more.
        return False


class _NotCached(Exception):
    pass


def _give_up(what: str) -> NoReturn:
    raise _NotCached(what)


def _compile_elsewhere(*loads: Callable[[], object]) -> None:
    """Fill the cache from another process: a thread that compiles keeps the GIL from the game.

    Where that cannot be done or fails, the thread compiles after all.
    """
    if getattr(sys, "frozen", False) or not sys.executable or not environment.cache_folder():
        return
    import subprocess

    # In a group of its own, it does not hear the terminal's Ctrl-C. If that ended it, the thread
    # would compile after all, and the game could not exit until it had done.
    apart: dict[str, Any] = {"process_group": 0}
    if sys.platform == "win32":
        apart = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    program = "import pickle, sys; [load() for load in pickle.load(sys.stdin.buffer)]"
    with contextlib.suppress(OSError):
        subprocess.run(
            [sys.executable, "-P", "-c", program],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            input=pickle.dumps(loads),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            check=False,
            **apart,
        )


def _after_fork() -> None:
    global _loading, _compiling
    _loading, _compiling = threading.RLock(), threading.Lock()
    _wanted.clear()


atexit.register(lambda: _loading.acquire())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lambda: _loading.acquire(),
        after_in_parent=lambda: _loading.release(),
        after_in_child=_after_fork,
    )
