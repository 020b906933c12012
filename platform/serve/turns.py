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
from functools import partial
from threading import Event, Lock
from typing import TypeVar

from platform.serve.settings import MAX_ONGOING_REQUESTS

T = TypeVar("T")

TURN_SECONDS = 0.05  # After this long, a turn ends at the next pause.
TURN_CHARACTERS = 2**15  # This is about as much text as one turn gets through.

# The function that lets other requests go first. Outside `Turns.run`, it does nothing.
_pause: ContextVar[Callable[[], None]] = ContextVar("pause", default=lambda: None)


def paced(items: Iterable[T]) -> Iterator[T]:
    """Yield the items. Inside `Turns.run`, other requests may take their turns before each one."""
    for item in items:
        pause = _pause.get()
        pause()
        yield item


def paced_text(text: str) -> Iterator[str]:
    """Yield a text in paced pieces, because a tokeniser may read a great deal before it finds a sentence's end."""
    starts = range(0, len(text), TURN_CHARACTERS)
    return paced(text[start : start + TURN_CHARACTERS] for start in starts)


@dataclass(eq=False)
class _LongRequest:
    size: int  # Its number of characters, up to as many as one turn gets through.
    since: float = 0  # The time at which its present wait or turn began.
    is_abandoned: bool = False  # Whether its caller has stopped waiting for the result.
    turn_has_come: Event = field(default_factory=Event)


class Turns:
    """Lets long requests work one at a time.

    The next turn goes to whichever has waited longest for its size. So smaller requests pass, and none starves.
    """

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(MAX_ONGOING_REQUESTS)
        self._lock = Lock()  # It guards the two attributes below.
        self._waiting: list[_LongRequest] = []
        self._taken = False  # Whether some request is having its turn.

    async def run(self, size: int, work: Callable[[], T]) -> T:
        """Do some work in a thread, in turns with other work, and return its result.

        Args:
            size: The number of characters that the work must get through.
            work: It gives way to others wherever it iterates over `paced`. If the caller is cancelled, it stops there.
        """
        request = _LongRequest(min(size, TURN_CHARACTERS))
        try:
            # A new context keeps this request's `_pause` from outliving it in the thread.
            future = self._threads.submit(Context().run, self._work_in_turns, request, work)
            return await asyncio.wrap_future(future)
        finally:
            request.is_abandoned = True

    def _work_in_turns(self, request: _LongRequest, work: Callable[[], T]) -> T:
        _pause.set(partial(self._give_way_if_due, request))
        self._wait_for_turn(request)
        try:
            return work()
        finally:
            self._end_turn()

    def _give_way_if_due(self, request: _LongRequest) -> None:
        if time.monotonic() - request.since >= TURN_SECONDS:
            self._end_turn()
            self._wait_for_turn(request)
        if request.is_abandoned:
            raise CancelledError

    def _wait_for_turn(self, request: _LongRequest) -> None:
        with self._lock:
            request.since = time.monotonic()
            if not self._taken:
                self._taken = True
                return
            self._waiting.append(request)
        request.turn_has_come.wait()
        request.turn_has_come.clear()
        request.since = time.monotonic()

    def _end_turn(self) -> None:
        with self._lock:
            if not self._waiting:
                self._taken = False
                return
            now = time.monotonic()
            next_request = max(self._waiting, key=lambda request: (now - request.since) / request.size)
            self._waiting.remove(next_request)
            next_request.turn_has_come.set()
