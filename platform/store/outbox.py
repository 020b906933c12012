"""Queues calls to the MLflow store, and makes them again when it answers after an outage."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread
from typing import TypeVar

from platform.store.tracking import STORE_ERRORS

PATIENCE_SECONDS = 600  # How long a sweep that has nothing else left to do waits for the store.
ATTEMPTS = 3  # A call that fails this often while the store answers others is not the victim of an outage.
PAUSE_SECONDS = 1

T = TypeVar("T")
Call = Callable[[], None]

log = logging.getLogger(__name__)


class Outbox:
    """A thread makes calls in order. A call must be safe to make again once `look` has succeeded."""

    def __init__(self, look: Call) -> None:
        self._look, self._calls, self._closed = look, deque[Call](), Event()
        self._failed = False
        self._thread = Thread(target=self._deliver, daemon=True)
        self._thread.start()

    def put(self, call: Call) -> None:
        self._calls.append(call)

    def close(self) -> None:
        self._closed.set()

    def flush(self) -> None:
        """Make the remaining calls here. One that the thread gave up on raises its error now, if it fails again."""
        self.close()
        self._thread.join()
        while self._calls:
            self.patiently(self._calls.popleft())

    def patiently(self, call: Callable[[], T]) -> T:
        deadline = time.monotonic() + PATIENCE_SECONDS
        return self._make(call, lambda: time.monotonic() > deadline)

    def _deliver(self) -> None:
        with suppress(*STORE_ERRORS):
            while not self._closed.wait(0 if self._calls else 0.1):
                if self._calls:
                    self._make(self._calls[0], self._closed.is_set)
                    self._calls.popleft()

    def _make(self, call: Callable[[], T], give_up: Callable[[], bool], attempts: int = ATTEMPTS) -> T:
        self._recover(give_up)
        try:
            return call()
        except STORE_ERRORS:
            self._failed = True
            if attempts == 1:
                raise
        return self._make(call, give_up, attempts - 1)

    def _recover(self, give_up: Callable[[], bool]) -> None:
        down_since = math.inf
        while self._failed:
            time.sleep(PAUSE_SECONDS)
            try:
                self._look()
                self._failed = False
            except STORE_ERRORS:
                if give_up():
                    raise
                if down_since == math.inf:
                    log.warning("MLflow does not answer. Trials go on, and their records wait for it.")
                    down_since = time.monotonic()
        if down_since < math.inf:
            log.info("MLflow answers again, after %.0f s.", time.monotonic() - down_since)
