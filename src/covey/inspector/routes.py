"""The web application: the page's files, and one address that takes its requests."""

from __future__ import annotations

import asyncio
import json
from functools import partial
from importlib import resources
from pathlib import PurePath

import msgspec
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from covey.inspector import messages
from covey.inspector.handlers import Handlers
from covey.inspector.text import explain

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
