"""Divides `--time-budget` among a sweep's experiments, and tells a search when its time is up."""

import logging
import time

# The share of a round's time after which no new parser starts. Mappers get the rest.
PARSERS_SHARE = 0.7

log = logging.getLogger(__name__)


class TimeBudget:
    """The clock of one run of a sweep, which starts when this is made.

    The time is divided into rounds. An experiment that claims a share of the time begins a new round, and all earlier
    rounds end soon enough to leave it that share.
    """

    def __init__(self, seconds: float | None) -> None:
        """With `seconds` as None, no search is ever late."""
        self._seconds = seconds
        self._started = time.monotonic()
        self._round_began = self._started
        self._share_to_leave = 0.0

    def begin_round(self) -> None:
        """Count the present round's time from this moment."""
        self._round_began = time.monotonic()

    def leave(self, share: float) -> None:
        """End the present round when this share of the whole budget is left."""
        self._share_to_leave = share

    def is_late(self, what: str, share: float = 1) -> bool:
        """Return whether a search must start no more trials, and if so tell the user.

        Args:
            what: What is being searched, for the message.
            share: The share of the present round's time that the search may use.
        """
        if self._seconds is None:
            return False
        round_ends = self._started + (1 - self._share_to_leave) * self._seconds
        if time.monotonic() <= self._round_began + share * (round_ends - self._round_began):
            return False
        log.info("To keep to --time-budget, a search of %s is cut short.", what)
        return True
