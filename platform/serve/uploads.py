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
    """One body that is arriving."""

    timeout: asyncio.Timeout  # When it expires, the reading ends.
    began: float  # The event loop's time when the request came.
    body: bytearray = field(default_factory=bytearray)
    is_dropped: bool = False  # Whether it was ended to make room for others.

    def deadline(self, now: float) -> float:
        """Return the time by which more of the body must have come, given that some has just come."""
        due_at_slowest_rate = self.began + len(self.body) / MIN_BYTES_A_SECOND
        return min(now, due_at_slowest_rate) + MAX_SILENT_SECONDS


class Uploads:
    """The bodies that a replica is reading. When there are too many, the one that has been silent longest is dropped.

    So stalled uploads, however many there are, never keep out a client that is sending.
    """

    def __init__(self) -> None:
        # The bytes that have come of each upload. The upload that has been silent longest is first.
        self._sizes: dict[_Upload, int] = {}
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
                self._note_progress(upload)
                async for part in request.stream():
                    upload.body += part
                    _check_size(len(upload.body))  # A chunked body declares no length.
                    self._note_progress(upload)
        except TimeoutError:
            raise _timeout_error(upload) from None
        finally:
            self._forget(upload)
        return bytes(upload.body)

    def _note_progress(self, upload: _Upload) -> None:
        """Extend an upload's deadline and move it to the back, then drop others while a limit is exceeded."""
        if upload.is_dropped:
            return
        now = asyncio.get_running_loop().time()
        upload.timeout.reschedule(upload.deadline(now))
        self._forget(upload)
        self._sizes[upload] = len(upload.body)
        self._total_bytes += len(upload.body)
        while len(self._sizes) > MAX_UPLOADS or self._total_bytes > MAX_UPLOAD_BYTES:
            longest_silent = next(iter(self._sizes))
            self._drop(longest_silent, now)

    def _drop(self, upload: _Upload, now: float) -> None:
        """End an upload by making its timeout expire at once."""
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


def _timeout_error(upload: _Upload) -> HTTPException:
    """Return the error for an upload whose timeout has expired."""
    if upload.is_dropped:
        return HTTPException(503, "too many uploads are under way. Try again shortly.", RETRY_SOON | _HANG_UP)
    message = (
        f"the body came too slowly: only {len(upload.body):,} bytes arrived. Send at least {MIN_BYTES_A_SECOND:,} "
        f"bytes a second, with no pause of {MAX_SILENT_SECONDS} seconds, and as many as Content-Length says."
    )
    return HTTPException(408, message, _HANG_UP)
