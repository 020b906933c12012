"""Keeps encoder models, which take seconds over what takes others a moment, out of the way of those others."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from ray import serve
from starlette.exceptions import HTTPException

from platform.serve.batching import Job, Parsed, parse_jobs
from platform.serve.settings import ENCODER_SHARE, MAX_HELD_BYTES, MAX_ONGOING_REQUESTS, RETRY_SOON, SMALL_REQUEST_BYTES
from platform.serve.turns import Turns

BATCH_CHARACTERS = 2**16


class Lane:
    """Short requests are parsed in batches, and long ones take turns. None waits for a request in another lane.

    A fast lane parses its batches on the event loop, which saves two changes of thread.
    """

    def __init__(self, slow: bool) -> None:
        async def parse_batch(jobs: list[Job]) -> list[Parsed | Exception]:
            return await asyncio.to_thread(parse_jobs, jobs) if slow else parse_jobs(jobs)

        # Nothing waits for a batch to fill: a batch is whatever arrived while the last one was being parsed.
        self._batched: Callable[[Job], Awaitable[Parsed | Exception]] = serve.batch(
            max_batch_size=BATCH_CHARACTERS,
            batch_wait_timeout_s=0,
            batch_size_fn=lambda jobs: sum(job.size or 1 for job in jobs),
        )(parse_batch)
        self.turns, self._sizes = Turns(), list[int]()

    async def parse(self, job: Job) -> Parsed:
        """The job must fit in one batch."""
        if isinstance(parsed := await self._batched(job), Exception):
            raise parsed
        return parsed

    @contextmanager
    def place(self, size: int, leave_room: bool) -> Iterator[None]:
        """Count a request for as long as it lasts. With `leave_room`, the lane may fill only a share of the replica."""
        if leave_room and (
            len(self._sizes) >= ENCODER_SHARE * MAX_ONGOING_REQUESTS
            or (size > SMALL_REQUEST_BYTES and sum(self._sizes) + size > ENCODER_SHARE * MAX_HELD_BYTES)
        ):
            message = "too many requests are waiting for encoder models. Try again shortly, or ask for a faster model."
            raise HTTPException(503, message, RETRY_SOON)
        self._sizes.append(size)
        try:
            yield
        finally:
            self._sizes.remove(size)
