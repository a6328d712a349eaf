"""A cold start: tells the terminal how far it is, and has other cores compile what comes later.

A helper is a fork, since a system cannot be sent to a fresh process, and so there are helpers only
on Linux. All that one does is fill the cache, from the last system backwards. This process still
asks for each system in its turn, and compiles whatever is missing, so errors are raised as ever.
"""

import contextlib
import contextvars
import gc
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator

from covey.host import claims, code_cache, environment, progress
from covey.toolchain import loops

Job = Callable[[], object]

_MOST_HELPERS = 7
_PATIENCE = 60
"""Seconds after which a helper is taken to be stuck, as on a lock that it inherited."""


class Backlog:
    """The systems of one world that have yet to be compiled. `waiting` gives a job for each."""

    def __init__(self, waiting: Callable[[], list[Job]] = list) -> None:
        self._waiting = waiting
        self._begun = self._misses = 0
        self._shared: set[Job] = set()
        """The jobs that helpers were given."""

    @contextlib.contextmanager
    def working(self, job: Job) -> Iterator[None]:
        """Surround the work for one job."""
        self._begun += 1
        with progress.status_line() as show:

            def missed(what: str) -> None:
                jobs = [other for other in self._waiting() if other != job]
                show(f"Compiling {self._begun}/{self._begun + len(jobs)}: {what}")
                self._misses += 1
                # A lone miss is an edit. And by the second, a fork inherits Numba warmed up.
                if self._misses > 1 and len(set(jobs) - self._shared) > 1:
                    self._shared = set(jobs)
                    _start_helpers(jobs)

            with code_cache.on_miss(missed):
                yield


def _start_helpers(jobs: list[Job]) -> None:
    import multiprocessing

    idle = environment.thread_count() - 1 - loops.is_fetching()
    count = min(idle, len(jobs) // 2, _MOST_HELPERS)
    is_main = threading.current_thread() is threading.main_thread()
    # The workers of a sweep have the cores between them already.
    if sys.platform != "linux" or count < 1 or not is_main or multiprocessing.parent_process():
        return
    if environment.code_to_show() or not (folder := environment.cache_folder()):
        return
    with contextlib.suppress(OSError), warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # Of threads, which BLAS always has.
        claims.begin(folder)
        for _ in range(count):
            forks, run = multiprocessing.get_context("fork"), contextvars.Context().run
            forks.Process(target=run, args=(_help, jobs), daemon=True).start()


def _help(jobs: list[Job]) -> None:
    """It must not touch what it shares with the game: the window, files, sockets, the terminal."""
    try:
        claims.is_helper, sys.stderr = True, None
        gc.freeze()  # None of the game's objects is finalised here.
        warnings.simplefilter("ignore")
        signal.set_wakeup_fd(-1)
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGALRM:
            signal.signal(number, signal.SIG_DFL)
        for job in reversed(jobs):
            signal.alarm(_PATIENCE)
            with contextlib.suppress(Exception):
                job()
    finally:
        os._exit(0)
