"""The web server: its loopback socket and thread, who gets in, and the page's addresses."""

from __future__ import annotations

import asyncio
import errno
import json
import logging
import secrets
import socket
import threading
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import partial
from importlib import resources
from pathlib import PurePath

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from covey.errors import CoveyValueError, PortError
from covey.inspector import messages
from covey.inspector.handlers import Handlers
from covey.inspector.text import explain

HOST = "127.0.0.1"
ACCESS_LOG = logging.getLogger("uvicorn.access")
PATIENCE = 5.0
"""Seconds to wait for the thread to end."""

HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        # With no policy allowed, the browser itself refuses to turn a string into markup.
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    # Not no-referrer, under which a browser may send the page's own Origin as "null".
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
NOTEBOOKS = "http://localhost:* http://127.0.0.1:* https://localhost:* https://127.0.0.1:*"
EDITORS = "vscode-webview: vscode-file:"
FRAMED_HEADERS = HEADERS | {
    "content-security-policy": HEADERS["content-security-policy"].replace(
        "frame-ancestors 'none'", f"frame-ancestors {NOTEBOOKS} {EDITORS}"
    )
}
"""For `view`, whose page may be in a frame of a page on this machine. That can read none of it."""

LARGEST_REQUEST = 64 * 1024
# Spelled out, because the mimetypes module takes its answers from the Windows registry.
MEDIA = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
NOT_STEPPING = "The world is not being stepped, and it is only reached between steps."

_decode = msgspec.json.Decoder(messages.Request).decode


class _Sleeper(uvicorn.Server):
    """Sleeps until stopped. uvicorn's own loop wakes ten times a second, for 0.2% of a core."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.stopped: Future[None] = Future()

    async def main_loop(self) -> None:
        await asyncio.wrap_future(self.stopped)


class Server:
    def __init__(self, handlers: Handlers, port: int, framed: bool = False) -> None:
        token = secrets.token_urlsafe(24)
        app = application(handlers, token)
        # Bound here, so that a failure is the caller's, and the address works as soon as printed.
        listener = _listen(port)
        port = listener.getsockname()[1]
        self.url = f"http://{HOST}:{port}/{token}/"
        config = uvicorn.Config(
            Auth(app, token, port, framed),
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


class Auth:
    """Admits a request that has the token, is addressed to this machine, and is the page's own.

    The token keeps out the machine's other users. `Host` defeats a site that points its own name
    at this machine, and `Origin` a site that posts here from the user's browser.
    """

    def __init__(self, app: ASGIApp, token: str, port: int, framed: bool = False) -> None:
        self._headers = FRAMED_HEADERS if framed else HEADERS
        self._app = app
        self._token = token.encode()
        self._hosts = {f"{name}:{port}" for name in ("127.0.0.1", "localhost")}
        if port == 80:
            self._hosts |= {"127.0.0.1", "localhost"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        refusal = self._refusal(scope)
        app = PlainTextResponse(refusal, 403) if refusal else self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> str:
        headers = Headers(scope=scope)
        host = ",".join(headers.getlist("host")).lower()
        if host not in self._hosts:
            return "The inspector answers only at 127.0.0.1 or localhost, on its own port."
        if headers.getlist("origin") not in ([], [f"http://{host}"]):
            return "The inspector answers only its own page."
        given = scope["path"][1:].partition("/")[0].encode(errors="replace")
        if not secrets.compare_digest(given, self._token):
            return "Open the whole address that the program printed. It is new at each start."
        return ""


def application(handlers: Handlers, token: str) -> Starlette:
    files = {
        file.name: (file.read_bytes(), media)
        for file in (resources.files("covey.inspector") / "page").iterdir()
        if (media := MEDIA.get(PurePath(file.name).suffix))
    }

    async def page(request: Request) -> Response:
        found = files.get(request.path_params.get("name", "index.html"))
        if found is None:
            return PlainTextResponse("The inspector has no such file.", 404)
        return Response(found[0], media_type=found[1])

    async def ask(request: Request) -> Response:
        return await _ask(handlers, request)

    return Starlette(
        routes=[
            Route(f"/{token}/", page),
            Route(f"/{token}/ask", ask, methods=["POST"]),
            Route(f"/{token}/{{name}}", page),
        ]
    )


async def _ask(handlers: Handlers, request: Request) -> Response:
    if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        return _refusal(415, "A request is JSON, and says so in its Content-Type.")
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > LARGEST_REQUEST:
                return _refusal(413, f"A request holds at most {LARGEST_REQUEST:,} bytes.")
        message = _decode(body)
    except (msgspec.DecodeError, UnicodeError, RecursionError, ClientDisconnect) as error:
        return _refusal(400, f"The request cannot be understood: {error}.")

    future = handlers.queue.submit(partial(handlers.answer, message))
    outcome = asyncio.wrap_future(future)
    await asyncio.wait([outcome], timeout=message.patience)
    # Withdrawn if not yet begun, so that an edit reported as failed never happens later.
    if future.cancel():
        return _refusal(503, NOT_STEPPING)
    try:
        return _json(200, await outcome)
    except Exception as error:
        return _refusal(422, explain(error))


def _refusal(status: int, message: str) -> Response:
    return _json(status, {"error": message})


def _json(status: int, reply: object) -> Response:
    try:
        body = msgspec.json.encode(reply)
    except (UnicodeError, TypeError):
        # Half a surrogate pair, or a subclass of str. The slower encoder takes both.
        body = json.dumps(reply).encode()
    return Response(body, status, media_type="application/json")
