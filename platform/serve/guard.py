"""What every request passes first: who may ask, the limits on size and time, and the queue for a place."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from hmac import compare_digest

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from platform.serve.settings import (
    MAX_HELD_BYTES,
    MAX_ONGOING_REQUESTS,
    MAX_QUEUED_REQUESTS,
    RETRY_SOON,
    SMALL_REQUEST_BYTES,
    is_loopback,
)
from platform.serve.uploads import Uploads

# Probes send no token, and a browser must load the pages before it can ask for one. None of these tells of a model.
OPEN_PATHS = {"/", "/health", "/ready", "/docs", "/openapi.json"}
OPEN_FOLDER = "/static/"
UDPIPE_PATHS = {"/models", "/process"}
PROBE_PATHS = {"/health", "/ready", "/metrics"}  # They have no body, and wait in no queue.


@dataclass
class Traffic:
    """The requests that a replica has let in and not yet answered."""

    requests: int = 0
    leaving: bool = False  # `/ready` fails, so that a load balancer sends no more.
    stopping: bool = False  # Other requests are refused too.
    uploads: Uploads = field(default_factory=Uploads)
    _places: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MAX_ONGOING_REQUESTS))
    _held_bodies: int = 0
    _held_bytes: int = 0

    @asynccontextmanager
    async def place(self, size: int) -> AsyncIterator[None]:
        """Wait for a place, in order of arrival. Call this only when the whole body, of `size` bytes, has come."""
        if self._held_bodies >= MAX_ONGOING_REQUESTS + MAX_QUEUED_REQUESTS:
            raise HTTPException(503, "too many requests are waiting. Try again shortly.", RETRY_SOON)
        if size > SMALL_REQUEST_BYTES and self._held_bytes + size > MAX_HELD_BYTES:
            raise HTTPException(503, "too many long documents are being parsed. Try again shortly.", RETRY_SOON)
        self._held_bodies += 1
        self._held_bytes += size
        try:
            async with self._places:
                yield
        finally:
            self._held_bodies -= 1
            self._held_bytes -= size


def refusal(path: str, status: int, message: str, headers: dict[str, str] | None = None) -> Response:
    """UDPipe's clients expect plain text."""
    if path in UDPIPE_PATHS:
        return PlainTextResponse(message + "\n", status, headers)
    return JSONResponse({"detail": message}, status, headers)


def is_authorised(headers: Headers, token: str) -> bool:
    """Whether a request has the server's token, or the server has none."""
    if not token:
        return True
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and compare_digest(given.strip().encode("latin-1"), token.encode())


class Guard:
    """ASGI middleware. It reads the whole body, so no route meets one that is too large or cut short.

    With `loopback_only`, it refuses every request that reached the server at another address. The application does not
    choose where Serve listens, and a Serve config that names no host listens everywhere.
    """

    def __init__(self, app: ASGIApp, traffic: Traffic, token: str, loopback_only: bool = False) -> None:
        self._app, self._traffic = app, traffic
        self._token, self._loopback_only = token, loopback_only

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request, path = Request(scope, receive), scope["path"]
        try:
            self._check_stopping(path)
            self._check_access(request)
            if path in PROBE_PATHS:
                await self._app(scope, receive, send)
            else:
                await self._serve_in_turn(request, send)
        except HTTPException as error:
            response = refusal(path, error.status_code, error.detail, dict(error.headers or {}))
            await response(scope, receive, send)
        except ClientDisconnect:
            return

    def _check_stopping(self, path: str) -> None:
        """`/health` and `/metrics` answer to the end, or a supervisor would kill the requests under way."""
        if path == "/ready":
            is_refused = self._traffic.leaving or self._traffic.stopping
        else:
            is_refused = self._traffic.stopping and path not in PROBE_PATHS
        if is_refused:
            raise HTTPException(503, "the server is stopping. Try again shortly.", RETRY_SOON)

    def _check_access(self, request: Request) -> None:
        if self._loopback_only and not is_loopback(request.scope["server"][0]):
            message = (
                "this server has no token, so it answers only on loopback. Set ARCSWEEP_TOKEN on its nodes, "
                "or let anyone use it with --no-token, which is `no_token: true` in a Serve config."
            )
            raise HTTPException(403, message)
        path = request.scope["path"]
        is_open = path in OPEN_PATHS or path.startswith(OPEN_FOLDER)
        if not (is_open or is_authorised(request.headers, self._token)):
            message = "this server needs a token. Send the header `Authorization: Bearer TOKEN`."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    async def _serve_in_turn(self, request: Request, send: Send) -> None:
        self._traffic.requests += 1
        try:
            body = await self._traffic.uploads.read(request)
            unread = [{"type": "http.request", "body": body}]

            async def replay() -> Message:
                return unread.pop() if unread else await request.receive()

            async with self._traffic.place(len(body)):
                await self._app(request.scope, replay, send)
        finally:
            self._traffic.requests -= 1
