"""Hands jobs to an executor, such as a Dask cluster's, and takes their outcomes as they come."""

from __future__ import annotations

import importlib.metadata
import logging
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

from covey.batch.job import Job, Outcome, describe
from covey.batch.processes import dismiss, needs, own_version, perform
from covey.errors import ClusterError, ExecutorStoppedError, MissingExtraError, UsageError
from covey.host.environment import thread_count

MOST_SUBMITTED = 10_000  # More than a cluster has cores, and few enough to hold in memory.
PATIENCE = 0.1  # Seconds. On Windows, Ctrl-C cannot break into an endless wait.

PARTING_SECONDS = 5


class Dispatch:
    """One pass over some runs. Without an executor, they go to `workers` local processes."""

    def __init__(
        self, sweep: str, runs: Iterable[int], executor: Executor | None, workers: int | None
    ) -> None:
        self._sweep = sweep
        self._waiting = deque(runs)
        self._submitted: dict[Future[Outcome], int] = {}
        self._finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
        self._workers = max(1, min(workers or thread_count(), len(self._waiting)))
        self._local = ThreadPoolExecutor(self._workers, thread_name_prefix="covey-sweep")
        self._executor = executor or self._local
        # Someone else's executor is taken to have a worker for each core.
        self._threads = 1 if executor else max(1, thread_count() // self._workers)

    def run(
        self,
        job: Callable[[int], Job],
        finished: Callable[[int, Outcome], None],
        waiting: Callable[[], None],
    ) -> None:
        """Call `finished` for each run, and `waiting` now and then, on the caller's thread."""
        try:
            while self._waiting or self._submitted:
                room = self._waiting and len(self._submitted) < MOST_SUBMITTED
                if room:
                    self._submit(job)
                try:
                    future = self._finished.get(block=not room, timeout=PATIENCE)
                except Empty:
                    waiting()
                else:
                    self._collect(future, finished)
        except (KeyboardInterrupt, ExecutorStoppedError, ClusterError):
            # A failure at this moment may be the interruption's doing, so it gets no row.
            for future, run in list(self._submitted.items()):
                ended = future.done() and not future.cancelled() and not future.exception()
                if ended and future.result().error is None:
                    finished(run, future.result())
            raise
        finally:
            for future in self._submitted:
                future.cancel()
            dismiss(self._sweep)
            self._local.shutdown(cancel_futures=True)

    def _submit(self, job: Callable[[int], Job]) -> None:
        run = self._waiting.popleft()
        work = job(run)
        arguments = pickle.dumps(work), needs(isinstance(work.bundle.main, bytes))
        try:
            future = self._executor.submit(perform, self._sweep, self._threads, *arguments)
        except BrokenProcessPool:
            self._take_over(run)
        except Exception as error:
            raise ExecutorStoppedError(describe(error)) from error
        else:
            self._submitted[future] = run
            future.add_done_callback(self._finished.put)

    def _collect(self, future: Future[Outcome], finished: Callable[[int, Outcome], None]) -> None:
        run = self._submitted.pop(future)
        if future.cancelled():
            raise ExecutorStoppedError("it was shut down, or lost its scheduler")
        error = future.exception()
        if isinstance(error, BrokenProcessPool):
            self._take_over(run)
        elif isinstance(error, ClusterError):
            raise error
        elif isinstance(error, ImportError | AttributeError | TypeError):
            # A run's own errors come back in its outcome, so this worker could not call `perform`.
            raise ClusterError(
                f"A worker has no Covey, or an older one ({describe(error)}). "
                f"Install {needs(False)} on the whole cluster."
            ) from error
        elif isinstance(error, BrokenExecutor | KeyboardInterrupt):
            raise ExecutorStoppedError(describe(error)) from error
        else:
            finished(run, Outcome(error=describe(error)) if error else future.result())

    def _take_over(self, run: int) -> None:
        """A process pool that loses one worker fails all its runs, and cannot be restarted."""
        self._executor = self._local
        self._waiting.append(run)


@contextmanager
def connect(address: str, sweep: str, notify: Callable[[str], None]) -> Iterator[Executor]:
    """Give an executor on the cluster. On the way out, stop what is left of the sweep there."""
    try:
        import distributed
        from distributed.comm import get_address_host_port
    except ImportError:
        raise MissingExtraError("--dask", '"dask[distributed]"') from None
    try:
        get_address_host_port(address)
    except ValueError:
        raise UsageError(
            f'--dask takes a scheduler\'s address, such as tcp://HOST:8786, not "{address}".'
        ) from None
    with ExitStack() as stack:
        # The client logs, in pages of tracebacks, what is reported here in a line.
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.ERROR)
        try:
            client = distributed.Client(address, set_as_default=False)
        except (OSError, TypeError) as error:
            reason = describe(error)
            raise ClusterError(f"No Dask scheduler answers at {address} ({reason}).") from None
        stack.callback(_leave, client, sweep)
        _check_versions(client)
        if not client.nthreads():
            notify(f"the cluster at {address} has no workers yet; waiting for one.")
        yield client.get_executor(pure=False)


def _leave(client: Any, sweep: str) -> None:
    """The rows are all written by now, so a cluster that has gone is no cause for an error."""
    with suppress(Exception):
        if client.status == "running":
            client.run(dismiss, sweep, on_error="ignore")
    with suppress(Exception):
        client.close(timeout=PARTING_SECONDS)


def _check_versions(client: Any) -> None:
    version = importlib.metadata.version
    ours = own_version()
    found = client.run(version, "covey", on_error="return")
    try:
        found["scheduler"] = client.run_on_scheduler(version, "covey")
    except ImportError as error:
        found["scheduler"] = error
    for place, theirs in found.items():
        # Any other exception is from a worker on its way out.
        if isinstance(theirs, str | ImportError) and theirs != ours:
            who = "The scheduler" if place == "scheduler" else f"The worker at {place}"
            has = f"Covey {theirs}" if isinstance(theirs, str) else "no Covey"
            raise ClusterError(f"{who} has {has}. Install Covey {ours} on the whole cluster.")
