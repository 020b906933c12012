"""The counts behind a winner's test scores, which let the winners of two sweeps be compared sentence by sentence."""

from typing import Any, Self

import numpy as np

from arcsweep.evaluation.agreement import Hits
from arcsweep.evaluation.scoring import Tally
from arcsweep.files.stored import Stored
from arcsweep.results.upgrade import upgraded_counts

COUNTS = ".counts.json"  # The ending of the file, which lies beside the winner's predictions.


class SentenceCounts(Stored, frozen=True):
    """A winner's `Tally` on the test set. Each list has one item for each sentence."""

    format: int = 3
    sentences: list[str]  # A hash of the gold sentence.
    words: list[int]  # The number of words that are scored.
    attached: list[int]  # The number of words with the right head.
    labelled: list[int]  # The number of words with the right head and label.
    passages: list[int]  # The number of the sentence's passage. The bootstrap draws whole passages.
    further: dict[str, tuple[list[int], list[int]]] = {}  # The `Hits` of each further metric.

    @classmethod
    def of(cls, counts: Tally, sentences: list[str]) -> Self:
        """Return the record of a tally, given the hashes of its sentences."""
        return cls(
            sentences=sentences,
            words=counts.words.tolist(),
            attached=counts.attached.tolist(),
            labelled=counts.labelled.tolist(),
            passages=counts.passage_numbers().tolist(),
            further={metric: (hits.right.tolist(), hits.total.tolist()) for metric, hits in counts.further.items()},
        )

    def tally(self) -> Tally:
        """Return the tally that it records."""
        further = {metric: Hits(np.array(right), np.array(total)) for metric, (right, total) in self.further.items()}
        words, attached, labelled, passages = np.array([self.words, self.attached, self.labelled, self.passages])
        return Tally(words, attached, labelled, passages, further)

    @classmethod
    def read(cls, content: dict[str, Any], where: object) -> Self:
        """Return the counts in a file of any format up to the present one. `where` names the file in errors."""
        return super().read(upgraded_counts(content), where)
