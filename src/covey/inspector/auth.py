"""Who gets in. Every request passes through here before it is routed."""

from __future__ import annotations

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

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


class Auth:
    """Admits a request that has the token, is addressed to this machine, and is the page's own.

    The token keeps out the machine's other users. `Host` defeats a site that points its own name
    at this machine, and `Origin` a site that posts here from the user's browser.
    """

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app = app
        self._token = token.encode()
        self._hosts = {f"{name}:{port}" for name in ("127.0.0.1", "localhost")}
        if port == 80:
            self._hosts |= {"127.0.0.1", "localhost"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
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
