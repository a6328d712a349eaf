"""The processes in which runs take place.

An executor's worker, of whatever kind, hands each run to a child process and waits. So a run that
crashes takes no worker, pool or other run with it, a worker's threads do not share one interpreter
lock, and thread limits are set before NumPy loads. `multiprocessing` is not used: it would import
the caller's script again, and Dask's workers, being daemons, may not use it.
"""

from __future__ import annotations

import functools
import gc
import importlib.metadata
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, BinaryIO

from covey.batch.job import Job, Outcome
from covey.batch.module_state import Hashes, Survey
from covey.errors import ClusterError

IDLE_SECONDS = 10.0  # A worker is not told that a sweep has ended.
PARTING_SECONDS = 1.0  # For the program's exit handlers.
LIBRARY_THREADS = (
    "BLIS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
"""Always one thread each: a sum in these libraries depends on how it is split."""
# Ctrl-C reaches every process of a terminal, and is the parent's to handle.
START = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path += [entry for entry in sys.argv[1:] if entry not in sys.path]
del sys.argv[1:]
from {__name__} import serve
serve()
"""


class Child:
    """A process that does one sweep's jobs, one at a time."""

    def __init__(self, sweep: str, threads: int, hash_seed: int = 0) -> None:
        self.sweep = sweep
        self.idle_since = 0.0
        self.closed = threading.Event()
        fixed = dict.fromkeys(LIBRARY_THREADS, "1")
        fixed |= dict.fromkeys(("COVEY_THREADS", "NUMBA_NUM_THREADS"), str(threads))
        fixed["PYTHONHASHSEED"] = str(hash_seed)  # So a set of strings has one order everywhere.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", START, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | fixed,
        )

    def ask(self, job: bytes) -> Any:
        """Return the job's outcome, or None if the process has died."""
        assert self.process.stdin and self.process.stdout
        try:
            self.process.stdin.write(job)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            return None

    def hang_up(self) -> None:
        """Tell the process that no more jobs will come."""
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()

    def close(self) -> int:
        """Wait for the process to end, and return its exit status."""
        assert self.process.stdout
        self.closed.set()
        self.hang_up()
        try:
            self.process.wait(2 * PARTING_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
        self.process.stdout.close()
        return self.process.wait()


class Children:
    """The children of this process, which its threads share."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[Child] = []
        self._busy: list[Child] = []
        self._ended: set[str] = set()

    def perform(self, sweep: str, threads: int, job: bytes) -> Outcome:
        if (child := self._hire(sweep, threads)) is None:
            return Outcome(error="The sweep was stopped.")
        outcome: Outcome | None = None
        try:
            outcome = child.ask(job)
        finally:
            with self._lock:
                self._busy.remove(child)
                if keep := outcome is not None and sweep not in self._ended:
                    child.idle_since = time.monotonic()
                    self._idle.append(child)
            status = 0 if keep else child.close()
        return outcome or Outcome(error=_death(status))

    def dismiss(self, sweep: str) -> None:
        with self._lock:
            self._ended.add(sweep)
            for child in self._busy:
                if child.sweep == sweep:
                    child.process.kill()
            idle = [child for child in self._idle if child.sweep == sweep]
            for child in idle:
                self._idle.remove(child)
                child.hang_up()
        for child in idle:
            child.close()

    def _hire(self, sweep: str, threads: int) -> Child | None:
        with self._lock:
            if sweep in self._ended:
                return None
            for child in self._idle:
                if child.sweep == sweep and child.process.poll() is None:
                    self._idle.remove(child)
                    break
            else:
                child = Child(sweep, threads)
                threading.Thread(target=self._retire, args=(child,), daemon=True).start()
            self._busy.append(child)
            return child

    def _retire(self, child: Child) -> None:
        """Close a child once it has been idle for long."""
        while not child.closed.wait(IDLE_SECONDS / 4):
            with self._lock:
                if child not in self._idle or time.monotonic() < child.idle_since + IDLE_SECONDS:
                    continue
                self._idle.remove(child)
            child.close()


_children = Children()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_children.forget)


@functools.cache
def own_version() -> str:
    try:
        return importlib.metadata.version("covey")
    except ImportError:  # It is run from a clone.
        return "(not installed)"


def needs(pickled_code: bool) -> str:
    """Return what a worker must have too. Bytecode holds for one version of Python alone."""
    python = " on Python {}.{}".format(*sys.version_info)
    return f"Covey {own_version()}{python if pickled_code else ''}"


def perform(sweep: str, threads: int, job: bytes, needed: str) -> Outcome:
    """Do a pickled job in a child of this process. This is what an executor is given to call.

    Keep its name and parameters: they let a worker of any other version say so.
    """
    if needed not in (needs(False), needs(True)):
        raise ClusterError(f"A worker has {needs(True)}. Install {needed} on the whole cluster.")
    return _children.perform(sweep, threads, job)


def survey(job: Survey, hash_seed: int) -> Hashes:
    """Do a survey in a new process on this machine."""
    child = Child("", 1, hash_seed)
    try:
        return child.ask(pickle.dumps(job)) or {}
    finally:
        child.close()


def dismiss(sweep: str) -> None:
    """End the children that this process has for a sweep, in mid-run if need be."""
    _children.dismiss(sweep)


def _death(status: int) -> str:
    if status >= 0:
        # Windows tells of a crash by a large status, which is known by its hexadecimal form.
        code = f"0x{status:08X}" if status >= 2**31 else status
        return f"The run's process died with exit status {code}."
    name = next((known.name for known in signal.Signals if known == -status), f"signal {-status}")
    hint = ", perhaps for lack of memory" if name == "SIGKILL" else ""
    return f"The run's process died: it was killed by {name}{hint}."


def serve() -> None:
    """Be a child: answer each job on standard input, until the parent closes it or dies."""
    # The pipes are moved out of the program's reach. What it prints goes to standard error.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr  # Which is flushed at each line.
    jobs: SimpleQueue[Job | Survey | None] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, jobs), daemon=True).start()
    is_first = True
    while job := jobs.get():
        outcome = job.carry_out()
        try:
            pickle.dump(outcome, replies)
            replies.flush()
        except OSError:
            os._exit(0)
        if is_first:  # Or each full collection would go through all of Numba.
            gc.collect()
            gc.freeze()
            is_first = False


def _listen(requests: BinaryIO, jobs: SimpleQueue[Job | Survey | None]) -> None:
    """Listens during a run too, so that a parent that is killed leaves nothing running."""
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        while True:
            jobs.put(pickle.load(requests))
    jobs.put(None)
    time.sleep(PARTING_SECONDS)
    os._exit(0)
