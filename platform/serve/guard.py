"""The checks that every request passes first: who may ask, the limits on size and time, and the queue for a place."""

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

# These need no token, and tell nothing of a model. Probes send none, and a browser loads a page before it asks for one.
OPEN_PATHS = {"/", "/health", "/ready", "/docs", "/openapi.json"}
OPEN_FOLDER = "/static/"
UDPIPE_PATHS = {"/models", "/process"}
PROBE_PATHS = {"/health", "/ready", "/metrics"}  # Requests for these have no body, and wait in no queue.


@dataclass
class Traffic:
    """The requests that a replica has let in and not yet answered.

    Attributes:
        requests: The number that are arriving, waiting or being worked on.
        leaving: Whether `/ready` fails, so that a load balancer sends no more.
        stopping: Whether all new requests but probes are refused.
        uploads: The bodies that are still arriving.
    """

    requests: int = 0
    leaving: bool = False
    stopping: bool = False
    uploads: Uploads = field(default_factory=Uploads)
    _places: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MAX_ONGOING_REQUESTS))
    _held_bodies: int = 0  # The number of requests that have a place or wait for one.
    _held_bytes: int = 0  # The total size of their bodies.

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
    """Return an error response. It is JSON, except on UDPipe's routes, whose clients expect plain text."""
    if path in UDPIPE_PATHS:
        return PlainTextResponse(message + "\n", status, headers)
    return JSONResponse({"detail": message}, status, headers)


def is_authorised(headers: Headers, token: str) -> bool:
    """Return whether a request has the server's token, or the server has none."""
    if not token:
        return True
    scheme, _, given = headers.get("authorization", "").partition(" ")
    given_bytes = given.strip().encode("latin-1")  # This undoes Starlette's decoding of the header.
    return scheme.lower() == "bearer" and compare_digest(given_bytes, token.encode())


class Guard:
    """ASGI middleware that admits requests. It reads each whole body, so no route meets one too large or cut short.

    With `loopback_only`, it refuses every request that reached the server at another address. The application does not
    choose where Serve listens, and a Serve config that names no host listens everywhere.
    """

    def __init__(self, app: ASGIApp, traffic: Traffic, token: str, loopback_only: bool = False) -> None:
        self._app = app
        self._traffic = traffic
        self._token = token
        self._loopback_only = loopback_only

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        path = scope["path"]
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
        """Refuse a request if the server is stopping.

        `/health` and `/metrics` answer to the end, or a supervisor would kill the requests under way.
        """
        if path == "/ready":
            is_refused = self._traffic.leaving or self._traffic.stopping
        else:
            is_refused = self._traffic.stopping and path not in PROBE_PATHS
        if is_refused:
            raise HTTPException(503, "the server is stopping. Try again shortly.", RETRY_SOON)

    def _check_access(self, request: Request) -> None:
        """Refuse a request that came to the wrong address, or that lacks the token."""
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
        """Read a request's body, wait for a place, and pass the request on to the routes."""
        self._traffic.requests += 1
        try:
            body = await self._traffic.uploads.read(request)
            async with self._traffic.place(len(body)):
                await self._app(request.scope, _replaying(body, request.receive), send)
        finally:
            self._traffic.requests -= 1


def _replaying(body: bytes, receive: Receive) -> Receive:
    """Return an ASGI `receive` that gives a body that has been read already, and then whatever `receive` gives."""
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
