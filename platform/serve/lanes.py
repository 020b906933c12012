"""Keeps encoder models, which can take seconds over a request, from holding up the requests for faster models."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from ray import serve
from starlette.exceptions import HTTPException

from platform.serve.batching import ParsedSentences, ShortRequest, parse_batch
from platform.serve.settings import (
    ENCODER_SHARE,
    MAX_HELD_BYTES,
    MAX_ONGOING_REQUESTS,
    MAX_OPEN_REQUESTS,
    RETRY_SOON,
    SMALL_REQUEST_BYTES,
)
from platform.serve.turns import Turns

BATCH_CHARACTERS = 2**16  # The most text in one batch.
# Serve warns if a batch's size may exceed its limit on requests, so sizes are counted in units of so many characters.
_UNIT_CHARACTERS = math.ceil(BATCH_CHARACTERS / MAX_OPEN_REQUESTS)


class Lane:
    """The requests for one class of model. None of them waits for a request in another lane.

    Short requests are parsed in batches, and long ones take turns.

    Args:
        slow: Whether batches are parsed in a thread. A fast lane parses them on the event loop, which saves two changes
            of thread.
    """

    def __init__(self, slow: bool) -> None:
        async def run_batch(requests: list[ShortRequest]) -> list[ParsedSentences | Exception]:
            if slow:
                return await asyncio.to_thread(parse_batch, requests)
            return parse_batch(requests)

        # Nothing waits for a batch to fill: a batch is whatever arrived while the last one was being parsed.
        batched = serve.batch(
            max_batch_size=BATCH_CHARACTERS // _UNIT_CHARACTERS, batch_wait_timeout_s=0, batch_size_fn=_size_in_units
        )
        self._join_batch: Callable[[ShortRequest], Awaitable[ParsedSentences | Exception]] = batched(run_batch)
        self._request_sizes: list[int] = []
        self.turns = Turns()

    async def parse(self, request: ShortRequest) -> ParsedSentences:
        """Parse a request in the next batch. It must fit in one."""
        result = await self._join_batch(request)
        if isinstance(result, Exception):
            raise result
        return result

    @contextmanager
    def place(self, size: int, leave_room: bool) -> Iterator[None]:
        """Count a request of `size` characters as being in this lane, for as long as the block lasts.

        Raises:
            HTTPException: If `leave_room` is set and the lane has filled its share of the replica.
        """
        if leave_room and self._would_exceed_share(size):
            message = "too many requests are waiting for encoder models. Try again shortly, or ask for a faster model."
            raise HTTPException(503, message, RETRY_SOON)
        self._request_sizes.append(size)
        try:
            yield
        finally:
            self._request_sizes.remove(size)

    def _would_exceed_share(self, size: int) -> bool:
        if len(self._request_sizes) >= ENCODER_SHARE * MAX_ONGOING_REQUESTS:
            return True
        return size > SMALL_REQUEST_BYTES and sum(self._request_sizes) + size > ENCODER_SHARE * MAX_HELD_BYTES


def _size_in_units(requests: list[ShortRequest]) -> int:
    return sum(1 + request.size // _UNIT_CHARACTERS for request in requests)
