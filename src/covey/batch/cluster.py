"""Connecting to an existing Dask cluster, as an executor."""

from __future__ import annotations

import importlib.metadata
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from covey.batch.job import describe
from covey.batch.processes import dismiss, own_version
from covey.core.errors import ClusterError, MissingExtraError, UsageError

PARTING_SECONDS = 5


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
