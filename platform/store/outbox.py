"""Queues calls to the MLflow store, and makes them again when it answers after an outage."""

import logging
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt, wait_fixed

from platform.store.tracking import STORE_ERRORS

PATIENCE_SECONDS = 600  # How long a sweep that has nothing else left to do waits for the store.
ATTEMPTS = 3  # A call that fails this often while the store answers others is not the victim of an outage.
PAUSE_SECONDS = 1  # The time between looks at a store that is down.
_IDLE_SECONDS = 0.1  # The time between looks at an empty queue.

T = TypeVar("T")
Call = Callable[[], None]

log = logging.getLogger(__name__)


class Outbox:
    """A queue of calls, which a thread makes in order.

    After a call has failed, none is made until `look` succeeds. It should read what the store holds, and a call must
    then be safe to make again.
    """

    def __init__(self, look: Call) -> None:
        self._look = look
        self._calls: deque[Call] = deque()
        self._closed = Event()
        self._must_look = False
        self._thread = Thread(target=self._deliver, daemon=True)
        self._thread.start()

    def put(self, call: Call) -> None:
        """Queue a call, and return at once."""
        self._calls.append(call)

    def close(self) -> None:
        """Have the thread stop, whatever calls remain."""
        self._closed.set()

    def flush(self) -> None:
        """Make the remaining calls here. One that the thread gave up on raises its error, if it fails again."""
        self.close()
        self._thread.join()
        while self._calls:
            self.patiently(self._calls.popleft())

    def patiently(self, call: Callable[[], T]) -> T:
        """Make a call here and return its result, waiting out an outage of up to `PATIENCE_SECONDS`."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        return self._make(call, should_give_up=lambda: time.monotonic() > deadline)

    def _deliver(self) -> None:
        with suppress(*STORE_ERRORS):  # The call stays in the queue, for `flush`.
            while not self._closed.is_set():
                if self._calls:
                    self._make(self._calls[0], should_give_up=self._closed.is_set)
                    self._calls.popleft()
                else:
                    self._closed.wait(_IDLE_SECONDS)

    def _make(self, call: Callable[[], T], should_give_up: Callable[[], bool]) -> T:
        retrying = Retrying(
            retry=retry_if_exception_type(STORE_ERRORS),
            stop=stop_after_attempt(ATTEMPTS),
            before=lambda _: self._wait_for_store(should_give_up),
            after=self._note_failure,
            reraise=True,
        )
        return retrying(call)

    def _note_failure(self, _: RetryCallState) -> None:
        self._must_look = True

    def _wait_for_store(self, should_give_up: Callable[[], bool]) -> None:
        """If a call has failed, look at the store until it answers."""
        if not self._must_look:
            return
        time.sleep(PAUSE_SECONDS)
        started = time.monotonic()
        looking = Retrying(
            retry=retry_if_exception_type(STORE_ERRORS),
            stop=lambda _: should_give_up(),
            wait=wait_fixed(PAUSE_SECONDS),
            before_sleep=_warn_of_outage,
            reraise=True,
        )
        looking(self._look)
        self._must_look = False
        if looking.statistics["attempt_number"] > 1:
            log.info("MLflow answers again, after %.0f s.", time.monotonic() - started)


def _warn_of_outage(state: RetryCallState) -> None:
    if state.attempt_number == 1:
        log.warning("MLflow does not answer. Trials go on, and their records wait for it.")
