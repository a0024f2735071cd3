"""Who may ask, and how much: checked before a request's body is read."""

import ipaddress
import secrets
from urllib.parse import quote, unquote

from fastapi import HTTPException, Request
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from acutance.web.settings import Rules

_COOKIE = "acutance_token"
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


def busy() -> HTTPException:
    return HTTPException(503, "the server is busy: try again in a moment", {"retry-after": "1"})


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, rules: Rules) -> None:
        self._app = app
        self._rules = rules
        self._admitted = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        costly = request.method == "POST"

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            self._check_origin(request)
            app: ASGIApp = self._sign_in(request) or self._app
            self._check_size(int(request.headers.get("content-length", 0)))
            if costly and self._admitted >= self._rules.queue:
                raise busy()
        except HTTPException as refusal:
            app = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            costly = False
        self._admitted += costly
        try:
            await app(scope, self._counted(receive), send_with_headers)
        finally:
            self._admitted -= costly

    def _check_origin(self, request: Request) -> None:
        """A site may point its own name at this machine, or post to it from the user's browser."""
        host = request.headers.get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if not self._rules.token and not is_loopback(name):
            raise HTTPException(403, "this server answers only to localhost")
        foreign = request.headers.get("origin", f"//{host}").lower().partition("//")[2] != host
        from_elsewhere = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign or (from_elsewhere and request.scope["path"].startswith("/api")):
            raise HTTPException(403, "requests from other sites are refused")

    def _sign_in(self, request: Request) -> Response | None:
        """A browser opens /?token=… once, gets a cookie, and is sent to the plain address."""
        token, path = self._rules.token, request.scope["path"]
        if not token or path == "/health":
            return None
        in_address = request.query_params.get("token") if path == "/" else None
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        given = in_address or bearer or unquote(request.cookies.get(_COOKIE, ""))
        if not secrets.compare_digest(given.encode(), token.encode()):
            cause = "a token is needed: open /?token=… or send Authorization: Bearer …"
            raise HTTPException(401, cause, {"www-authenticate": "Bearer"})
        if not in_address:
            return None
        response = RedirectResponse("/", 303)
        response.set_cookie(_COOKIE, quote(token), httponly=True, samesite="lax")
        return response

    def _check_size(self, length: int) -> None:
        if length > (limit := self._rules.max_upload_bytes):
            raise HTTPException(413, f"the upload is above the limit of {limit:,} bytes")

    def _counted(self, receive: Receive) -> Receive:
        """For bodies that do not declare their length."""
        received = 0

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            self._check_size(received)
            return message

        return counting
