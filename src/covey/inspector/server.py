"""The loopback socket, and the thread on which uvicorn serves it."""

from __future__ import annotations

import asyncio
import errno
import logging
import secrets
import socket
import threading
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress

import uvicorn

from covey.core.errors import CoveyValueError, PortError
from covey.inspector.auth import Auth
from covey.inspector.handlers import Handlers
from covey.inspector.routes import application

HOST = "127.0.0.1"
ACCESS_LOG = logging.getLogger("uvicorn.access")
PATIENCE = 5.0
"""Seconds to wait for the thread to end."""


class _Sleeper(uvicorn.Server):
    """Sleeps until stopped. uvicorn's own loop wakes ten times a second, for 0.2% of a core."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.stopped: Future[None] = Future()

    async def main_loop(self) -> None:
        await asyncio.wrap_future(self.stopped)


class Server:
    def __init__(self, handlers: Handlers, port: int) -> None:
        token = secrets.token_urlsafe(24)
        app = application(handlers, token)
        # Bound here, so that a failure is the caller's, and the address works as soon as printed.
        listener = _listen(port)
        port = listener.getsockname()[1]
        self.url = f"http://{HOST}:{port}/{token}/"
        config = uvicorn.Config(
            Auth(app, token, port),
            # Any other choice of loop or logging would change the whole process's.
            loop="asyncio",
            log_config=None,
            workers=1,  # Or else WEB_CONCURRENCY, which is meant for another server, decides.
            ws="none",
            lifespan="off",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        # Not access_log=False, which would silence every other uvicorn server in the process.
        self._not_ours = lambda record: token not in record.getMessage()
        ACCESS_LOG.addFilter(self._not_ours)
        self._server = _Sleeper(config)
        self._thread = threading.Thread(
            target=self._serve, args=(listener,), name="covey-inspector", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        with suppress(InvalidStateError):
            self._server.stopped.set_result(None)
        self._thread.join(PATIENCE)

    def _serve(self, listener: socket.socket) -> None:
        with listener:
            self._server.run([listener])
        ACCESS_LOG.removeFilter(self._not_ours)


def _listen(port: int) -> socket.socket:
    if type(port) is not int or not 0 <= port <= 65535:
        raise CoveyValueError(f"A port is a whole number up to 65535, or 0 for any, not {port!r}.")
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        busy = error.errno == errno.EADDRINUSE
        reason = "another program is using it" if busy else error.strerror
        raise PortError(
            f"The inspector cannot listen on port {port}: {reason}. "
            "Choose another port, or give none and a free one is found."
        ) from None
    # Inherited by each connection. Without it, a body can wait for the ACK of its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
