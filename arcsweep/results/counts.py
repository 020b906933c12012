"""The counts behind a winner's test scores, which let the winners of two sweeps be compared sentence by sentence."""

from typing import Any, Self

from arcsweep.files.stored import Stored
from arcsweep.results.upgrade import upgraded_counts

COUNTS = ".counts.json"  # The ending of the file, which lies beside the winner's predictions.


class SentenceCounts(Stored, frozen=True):
    """A winner's `Tally` on the test set. Each list has one item for each sentence."""

    format: int = 2
    sentences: list[str]  # A hash of the gold sentence.
    words: list[int]  # The number of words that are scored.
    attached: list[int]  # The number of words with the right head.
    labelled: list[int]  # The number of words with the right head and label.
    passages: list[int]  # The number of the sentence's passage. The bootstrap draws whole passages.

    @classmethod
    def read(cls, content: dict[str, Any], where: object) -> Self:
        """Return the counts in a file of any format up to the present one. `where` names the file in errors."""
        return super().read(upgraded_counts(content), where)
