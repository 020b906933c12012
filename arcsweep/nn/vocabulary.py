"""The words that get trained vectors."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np

from arcsweep.treebank import Column, Ints
from arcsweep.vectors import Vectors

# The first rows of a table of trained vectors.
ROOT, NOTHING, UNKNOWN = range(3)
RESERVED = 3


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]  # Keys of the vectors, most frequent first.
    counts: list[int]

    @cached_property
    def _word_rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words, RESERVED)}

    def word_rows(self, keys: list[str]) -> Ints:
        return np.fromiter(map(self._word_rows.get, keys, repeat(UNKNOWN)), np.int32, len(keys))

    def words_with(self, other: "Vocabulary") -> tuple[list[str], list[int]]:
        """The fields of a vocabulary that has the words of both."""
        ours, theirs = (Counter(dict(zip(one.words, one.counts, strict=True))) for one in (self, other))
        both = dict((ours + theirs).most_common())
        return list(both), list(both.values())


def frequent_words(forms: Column, vectors: Vectors, min_count: int) -> tuple[list[str], list[int]]:
    """The fields of a `Vocabulary`."""
    counts: Counter[str] = Counter()
    for form, count in zip(forms.values, np.bincount(forms.codes).tolist(), strict=True):
        counts[vectors.key(form)] += count
    kept = {word: count for word, count in counts.most_common() if count >= min_count}
    return list(kept), list(kept.values())
