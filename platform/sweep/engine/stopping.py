"""`--stop`: a file in a sweep's storage asks its driver to end with what it has."""

import time
from contextlib import suppress
from dataclasses import dataclass

from trainables.storage import Storage

FILE = "stop"
_POLL_SECONDS = 1


@dataclass
class StopRequest:
    """The request to stop one sweep, which may or may not have been made."""

    storage: Storage
    _is_made: bool = False
    _known_until: float = 0

    def make(self) -> None:
        self.storage.write(FILE, b"")

    def withdraw(self) -> None:
        self.storage.delete(FILE)

    def is_made(self) -> bool:
        """Return whether the sweep has been asked to stop. This is cheap enough to call in a loop."""
        if not self._is_made and time.monotonic() > self._known_until:
            with suppress(OSError):  # A storage that fails is reported where the journal is written.
                self._is_made = self.storage.holds(FILE)
            self._known_until = time.monotonic() + _POLL_SECONDS
        return self._is_made
