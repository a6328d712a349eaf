"""Runs the chunks of a parallel system on a pool of threads that survives a fork.

Numba's `prange` is not used: it loses exceptions, and hangs in a forked child.
"""

import os
import threading
from collections.abc import Callable
from queue import SimpleQueue

_jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
_workers: list[threading.Thread] = []


def _forget_workers() -> None:
    global _jobs
    _jobs = SimpleQueue()
    _workers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)


def _serve(jobs: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        jobs.get()()


def _hire(count: int) -> int:
    """Grow the pool to `count` threads, as far as the system allows; return how many to use."""
    while len(_workers) < count:
        worker = threading.Thread(target=_serve, args=(_jobs,), name="covey", daemon=True)
        try:
            worker.start()
        except RuntimeError:
            break
        _workers.append(worker)
    return min(count, len(_workers))


def spread(work: Callable[[int], None], chunks: int, threads: int) -> None:
    """Call `work(chunk)` for each chunk, and return when no thread is in it any more.

    If several fail, the earliest chunk's exception is raised: the one a single thread would meet.
    """
    pending = iter(range(chunks))
    failures: dict[int, BaseException] = {}

    def drain() -> None:
        while not failures and (chunk := next(pending, None)) is not None:
            try:
                work(chunk)
            except BaseException as error:
                failures[chunk] = error

    def assist(busy: threading.Lock) -> Callable[[], None]:
        def job() -> None:
            with busy:
                drain()

        return job

    # A worker that wakes after the last chunk was taken finds nothing, and is not waited for.
    locks = [threading.Lock() for _ in range(_hire(threads - 1))]
    try:
        for lock in locks:
            _jobs.put(assist(lock))
        drain()
    except BaseException as interrupt:
        failures[-1] = interrupt
    while locks:
        try:
            with locks[-1]:
                locks.pop()
        except BaseException as interrupt:  # Ctrl-C must wait: threads are writing to the world.
            failures[-1] = interrupt
    if failures:
        raise failures[min(failures)]
