"""Reads the bodies of requests, so that a slow or stalled upload costs other clients nothing."""

import asyncio
from dataclasses import dataclass, field

from starlette.exceptions import HTTPException
from starlette.requests import Request

from platform.serve.settings import (
    MAX_REQUEST_BYTES,
    MAX_SILENT_SECONDS,
    MAX_UPLOAD_BYTES,
    MAX_UPLOADS,
    MIN_BYTES_A_SECOND,
    RETRY_SOON,
)

_HANG_UP = {"Connection": "close"}


@dataclass(eq=False)
class _Upload:
    timeout: asyncio.Timeout
    began: float
    body: bytearray = field(default_factory=bytearray)
    is_dropped: bool = False

    def deadline(self, now: float) -> float:
        """The time by which more must have come, given that some has just come."""
        paid_until = self.began + len(self.body) / MIN_BYTES_A_SECOND
        return min(now, paid_until) + MAX_SILENT_SECONDS


class Uploads:
    """The bodies that a replica is reading. When there are too many, the one that has been silent longest is dropped.

    So stalled uploads, however many there are, never keep out a client that is sending.
    """

    def __init__(self) -> None:
        self._sizes: dict[_Upload, int] = {}  # The one that has been silent longest is first.
        self._total_bytes = 0

    async def read(self, request: Request) -> bytes:
        """Return a request's whole body.

        Raises:
            HTTPException: If the body is too large, comes too slowly, or was dropped to make room.
            ClientDisconnect: If the client left.
        """
        _check_size(int(request.headers.get("content-length", 0)))
        upload = _Upload(asyncio.timeout(None), asyncio.get_running_loop().time())
        try:
            async with upload.timeout:
                self._hear_from(upload)
                async for part in request.stream():
                    upload.body += part
                    _check_size(len(upload.body))  # A chunked body declares no length.
                    self._hear_from(upload)
        except TimeoutError:
            raise _why_ended(upload) from None
        finally:
            self._forget(upload)
        return bytes(upload.body)

    def _hear_from(self, upload: _Upload) -> None:
        if upload.is_dropped:
            return
        now = asyncio.get_running_loop().time()
        upload.timeout.reschedule(upload.deadline(now))
        self._forget(upload)
        self._sizes[upload] = len(upload.body)
        self._total_bytes += len(upload.body)
        while len(self._sizes) > MAX_UPLOADS or self._total_bytes > MAX_UPLOAD_BYTES:
            self._drop(next(iter(self._sizes)), now)

    def _drop(self, upload: _Upload, now: float) -> None:
        self._forget(upload)
        if not upload.timeout.expired():
            upload.is_dropped = True
            upload.timeout.reschedule(now)

    def _forget(self, upload: _Upload) -> None:
        self._total_bytes -= self._sizes.pop(upload, 0)


def _check_size(size: int) -> None:
    if size > MAX_REQUEST_BYTES:
        message = f"a request may have at most {MAX_REQUEST_BYTES // 2**20} MiB. Send the text in parts."
        raise HTTPException(413, message)


def _why_ended(upload: _Upload) -> HTTPException:
    if upload.is_dropped:
        return HTTPException(503, "too many uploads are under way. Try again shortly.", RETRY_SOON | _HANG_UP)
    message = (
        f"the body came too slowly: only {len(upload.body):,} bytes arrived. Send at least {MIN_BYTES_A_SECOND:,} "
        f"bytes a second, with no pause of {MAX_SILENT_SECONDS} seconds, and as many as Content-Length says."
    )
    return HTTPException(408, message, _HANG_UP)
