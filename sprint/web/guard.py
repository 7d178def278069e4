"""Who may use the server: a browser that has had the token, under a local name, from this site."""

import secrets
from typing import NamedTuple

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sprint.system.patterns import regex

_COOKIE = "sprint"
_LOCAL_HOST = regex(r"(127\.0\.0\.1|localhost)(:[0-9]+)?")  # a tunnel may have another port
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self' data:; "
        "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Keys(NamedTuple):
    """They exist only in the server's memory and in the address that it prints.

    A browser sends a cookie to every port of its host, also to a server that an agent has started.
    So the cookie is bound to a path that such a server cannot guess.
    """

    token: str
    path: str

    @classmethod
    def create(cls) -> "Keys":
        return cls(secrets.token_urlsafe(24), f"/{secrets.token_hex(8)}/")

    def accepts(self, token: str) -> bool:
        return secrets.compare_digest(token.encode(errors="replace"), self.token.encode())


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app, self._keys = app, keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        handler = self._own_answer(Request(scope)) or self._app
        await handler(scope, receive, send_with_headers)

    def _own_answer(self, request: Request) -> Response | None:
        """A refusal, or the exchange of the token for a cookie. None lets the request in."""
        host, path = request.headers.get("host", ""), request.scope["path"]
        if not _LOCAL_HOST.fullmatch(host):
            return _refusal("This server answers only as 127.0.0.1 or localhost.")
        if _is_from_another_site(request, host):
            return _refusal("This server answers only its own pages.")
        is_ours = path.startswith(self._keys.path)
        if is_ours and self._keys.accepts(request.query_params.get("token", "")):
            response = RedirectResponse(path, 303)
            response.set_cookie(_COOKIE, self._keys.token, path=self._keys.path, httponly=True)
            return response
        if is_ours and self._keys.accepts(request.cookies.get(_COOKIE, "")):
            return None
        return _refusal("Open the whole address that `sprint web` printed when it started.")


def _is_from_another_site(request: Request, host: str) -> bool:
    """Another port is another site. A link from there may open a page, which changes nothing."""
    headers = request.headers
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return True
    opens_a_page = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site") in ("cross-site", "same-site") and not opens_a_page


def _refusal(text: str) -> Response:
    return PlainTextResponse(text, 403)
