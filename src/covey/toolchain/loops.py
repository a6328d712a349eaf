"""Covey's own loops: Python while that is cheap, and machine code once it pays.

A kernel is a module's function whose parameters are annotated `int`, `float` or a subclass of
`Arrays`, and which returns an `int`. It may read constants and call functions of its own package,
by their bare names; those may also take a `bool` or one array, and return any numbers.
The switch cannot be seen, as long as a kernel keeps to what is exact on both sides:

- `+ - * /`, comparisons, `abs`, `math.sqrt`, `math.copysign` and `math.floor`. No `**` or `sin`.
- Nothing that raises in Python: a division by zero, the root of a negative, the floor of a NaN.
- Whole numbers that fit in 64 bits; no allocation, recursion or `:=`.

Nothing here imports Numba until a loop is hot. Without Numba, loops stay Python and say nothing.
"""

from __future__ import annotations

import atexit
import contextlib
import importlib
import os
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any, Literal

from covey.core.host import environment

FREE_SHARE = 0.1
"""A loop that takes no more than this share of the clock's time is never hot."""
HOT_SECONDS = 0.5
"""What it may take beyond that share: about the cost of importing Numba."""
LARGE_SECONDS, STALL_SECONDS = 0.004, 0.5

Side = Literal["python", "machine"]
_forced: Side | None = None
_loading = threading.RLock()
"""Held while Numba works in the background, when the process must neither fork nor exit."""
_compiling = threading.Lock()


class Loop:
    """A kernel, called as it is written. Make one for each kernel, at a module's top level."""

    def __init__(self, kernel: Callable[..., int]) -> None:
        self.kernel = kernel
        self._machine: Callable[..., int] | None = None
        self._settled = False
        """Whether `_machine` is final: loaded, or not to be had."""
        self._fetcher: threading.Thread | None = None
        self._debt = self._ended = 0.0

    def __call__(self, *arguments: Any) -> int:
        if _forced:
            machine = self.machine_code() if _forced == "machine" else None
            return (machine or self.kernel)(*arguments)
        if self._machine:
            return self._machine(*arguments)
        began = perf_counter()
        result = self.kernel(*arguments)
        ended = perf_counter()
        debt = self._debt - FREE_SHARE * (ended - self._ended)
        self._debt, self._ended = (debt if debt > 0.0 else 0.0) + ended - began, ended
        if debt > HOT_SECONDS:
            self._fetch_in_background()
        return result

    def expect(self, seconds: float) -> None:
        """Say roughly what a call will take as Python, so that large work need not prove slow.

        Where one call would stall play anyway, this waits for the machine code.
        """
        if seconds > LARGE_SECONDS and not (self._settled or _forced):
            if seconds > STALL_SECONDS:
                self.machine_code()
            else:
                self._fetch_in_background()

    def machine_code(self) -> Callable[..., int] | None:
        """Wait for the kernel as a ctypes function; None where nothing may be compiled."""
        if not self._settled and environment.compiling_allowed():
            with _compiling:
                self._load()
        return self._machine

    def _fetch_in_background(self) -> None:
        if self._settled or (self._fetcher and self._fetcher.is_alive()):
            return
        if environment.compiling_allowed():
            self._fetcher = threading.Thread(target=self._fetch, name="covey-loop", daemon=True)
            with contextlib.suppress(RuntimeError):  # A platform without threads.
                self._fetcher.start()

    def _fetch(self) -> None:
        try:
            with _compiling:
                with _loading:
                    missing = _has_numba() and not _loop_compiler().is_cached(self.kernel)
                if missing:
                    _compile_elsewhere(self.kernel)
                self._load()
        except Exception as error:
            self._settled = True
            message = f"{self.kernel.__module__} stays Python, as it cannot be compiled: {error}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)

    def _load(self) -> None:
        with _loading:
            if not self._settled and _has_numba():
                self._machine = _loop_compiler().function(self.kernel)
            self._settled = True


@contextlib.contextmanager
def forced(side: Side) -> Iterator[None]:
    """For tests and benchmarks: within the block, every loop runs on this side."""
    global _forced
    before, _forced = _forced, side
    try:
        yield
    finally:
        _forced = before


def _has_numba() -> bool:
    try:
        return not importlib.import_module("numba").config.DISABLE_JIT
    except Exception:  # A broken install raises OSError, AttributeError and more.
        return False


def _loop_compiler() -> Any:
    from covey.toolchain import loop_compiler

    return loop_compiler


def _compile_elsewhere(kernel: Callable[..., int]) -> None:
    """Fill the cache from another process: a thread that compiles keeps the GIL from the game.

    Where that cannot be done or fails, the thread compiles after all.
    """
    if getattr(sys, "frozen", False) or not sys.executable or not environment.cache_folder():
        return
    program = (
        f"from {kernel.__module__} import {kernel.__name__} as kernel\n"
        "from covey.toolchain.loop_compiler import function\n"
        "function(kernel)"
    )
    with contextlib.suppress(OSError):
        subprocess.run(
            [sys.executable, "-P", "-c", program],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            check=False,
        )


def _after_fork() -> None:
    global _loading, _compiling
    _loading, _compiling = threading.RLock(), threading.Lock()


atexit.register(lambda: _loading.acquire())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lambda: _loading.acquire(),
        after_in_parent=lambda: _loading.release(),
        after_in_child=_after_fork,
    )
