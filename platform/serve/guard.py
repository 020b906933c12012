"""What every request passes first: the bearer token, the limits on size, and whether the server is stopping."""

from dataclasses import dataclass
from hmac import compare_digest

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from platform.serve.settings import MAX_HELD_BYTES, MAX_REQUEST_BYTES, SMALL_REQUEST_BYTES

# Probes send no token, and a browser must load the pages before it can ask for one. None of these tells of a model.
OPEN_PATHS = {"/", "/health", "/ready", "/docs", "/openapi.json"}
OPEN_FOLDER = "/static/"
UDPIPE_PATHS = {"/models", "/process"}
WATCHING_PATHS = {"/health", "/metrics"}  # They answer to the end, or a supervisor would kill the requests under way.


@dataclass
class Traffic:
    """The requests that a replica has let in and not yet answered."""

    requests: int = 0
    held_bytes: int = 0
    leaving: bool = False  # `/ready` fails, so that a load balancer sends no more.
    stopping: bool = False  # Other requests are refused too.


def refusal(path: str, status: int, message: str, headers: dict[str, str] | None = None) -> Response:
    """UDPipe's clients expect plain text."""
    if path in UDPIPE_PATHS:
        return PlainTextResponse(message + "\n", status, headers)
    return JSONResponse({"detail": message}, status, headers)


class Guard:
    """ASGI middleware. It reads the whole body, so no route meets one that is too large or cut short."""

    def __init__(self, app: ASGIApp, traffic: Traffic, token: str) -> None:
        self._app, self._traffic, self._token = app, traffic, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if scope["path"] in WATCHING_PATHS:
            return await self._admit(scope, receive, send)
        if self._traffic.stopping or (self._traffic.leaving and scope["path"] == "/ready"):
            message = "the server is stopping. Try again shortly."
            return await refusal(scope["path"], 503, message, {"Retry-After": "1"})(scope, receive, send)
        self._traffic.requests += 1
        try:
            return await self._admit(scope, receive, send)
        finally:
            self._traffic.requests -= 1

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, path = Request(scope, receive), scope["path"]
        if self._token and not (path in OPEN_PATHS or path.startswith(OPEN_FOLDER) or self._has_token(request.headers)):
            message = "this server needs a token. Send the header `Authorization: Bearer TOKEN`."
            return await refusal(path, 401, message, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
        try:
            body = await _body_within_limit(request)
        except ClientDisconnect:
            return None
        if body is None:
            message = f"a request may have at most {MAX_REQUEST_BYTES // 2**20} MiB. Send the text in parts."
            return await refusal(path, 413, message)(scope, receive, send)
        if len(body) > SMALL_REQUEST_BYTES and self._traffic.held_bytes + len(body) > MAX_HELD_BYTES:
            message = "too many long documents are being parsed. Try again shortly."
            return await refusal(path, 503, message, {"Retry-After": "1"})(scope, receive, send)
        unread = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        self._traffic.held_bytes += len(body)
        try:
            return await self._app(scope, replay, send)
        finally:
            self._traffic.held_bytes -= len(body)

    def _has_token(self, headers: Headers) -> bool:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and compare_digest(token.strip().encode("latin-1"), self._token)


async def _body_within_limit(request: Request) -> bytes | None:
    if int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        return None
    body = bytearray()
    async for part in request.stream():  # A chunked body declares no length.
        body += part
        if len(body) > MAX_REQUEST_BYTES:
            return None
    return bytes(body)
