"""The limits on speed and size, outside which a model wins nothing."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """A least speed and a greatest size. 0 sets no limit, and it is false if it sets none."""

    words_per_second: float = 0
    megabytes: float = 0

    def __bool__(self) -> bool:
        return bool(self.words_per_second or self.megabytes)

    def shortfall(self, words_per_second: float, megabytes: float) -> float:
        """Return how far a model falls short of the limit that it misses most, as a share from 0 up to 1.

        It is 0 within the limits, and 0.5 for a model that is half as fast or twice as large as they allow.
        """
        shares = [0.0]
        if words_per_second < self.words_per_second:
            shares.append(1 - words_per_second / self.words_per_second)
        if 0 < self.megabytes < megabytes:
            shares.append(1 - self.megabytes / megabytes)
        return max(shares)

    def in_words(self) -> str:
        """Return what a model within them does, such as `parses 5,000 words a second`."""
        phrases = []
        if self.words_per_second:
            phrases.append(f"parses {self.words_per_second:,.0f} words a second")
        if self.megabytes:
            phrases.append(f"fits in {self.megabytes:,g} MB")
        return " and ".join(phrases)


NO_LIMITS = Limits()
