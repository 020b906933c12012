"""Shares a replica's time among long requests.

Each works in a thread, which leaves the event loop free for short requests. Only one of a lane's threads runs at a
time, so however many there are, a short request competes with just one.
"""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import Context, ContextVar
from dataclasses import dataclass, field
from threading import Event, Lock
from typing import TypeVar

from platform.serve.settings import MAX_ONGOING_REQUESTS

T = TypeVar("T")

TURN_SECONDS = 0.05  # After this long, a turn ends at the next chance.
TURN_CHARACTERS = 2**15  # About as much as one turn gets through.

_pause: ContextVar[Callable[[], None]] = ContextVar("pause", default=lambda: None)


def paced(items: Iterable[T]) -> Iterator[T]:
    """Inside `Turns.run`, other requests may take their turns before each item."""
    for item in items:
        _pause.get()()
        yield item


def paced_text(text: str) -> Iterator[str]:
    """In pieces for a tokeniser, which may read a great deal before it finds the end of a sentence."""
    return paced(text[start : start + TURN_CHARACTERS] for start in range(0, len(text), TURN_CHARACTERS))


@dataclass(eq=False)
class _Request:
    size: int
    since: float = 0  # When its wait or its turn began.
    abandoned: bool = False
    called: Event = field(default_factory=Event)


class Turns:
    """The next turn goes to whichever has waited longest for its size. So smaller requests pass, and none starves."""

    def __init__(self) -> None:
        self._threads, self._lock = ThreadPoolExecutor(MAX_ONGOING_REQUESTS), Lock()
        self._waiting: list[_Request] = []
        self._taken = False

    async def run(self, size: int, work: Callable[[], T]) -> T:
        """The result of `work` on this many characters. If the caller is cancelled, it stops at its next pause."""
        request = _Request(min(size, TURN_CHARACTERS))
        try:
            return await asyncio.wrap_future(self._threads.submit(Context().run, self._work, request, work))
        finally:
            request.abandoned = True

    def _work(self, request: _Request, work: Callable[[], T]) -> T:
        def pause() -> None:
            if time.monotonic() - request.since >= TURN_SECONDS:
                self._give()
                self._take(request)
            if request.abandoned:
                raise CancelledError

        _pause.set(pause)
        self._take(request)
        try:
            return work()
        finally:
            self._give()

    def _take(self, request: _Request) -> None:
        with self._lock:
            request.since, must_wait, self._taken = time.monotonic(), self._taken, True
            if must_wait:
                self._waiting.append(request)
        if must_wait:
            request.called.wait()
            request.called.clear()
            request.since = time.monotonic()

    def _give(self) -> None:
        with self._lock:
            now, self._taken = time.monotonic(), bool(self._waiting)
            if self._waiting:
                following = max(self._waiting, key=lambda request: (now - request.since) / request.size)
                self._waiting.remove(following)
                following.called.set()
