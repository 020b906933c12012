"""The words that get trained vectors, and their rows in a network's table of those."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np

from arcsweep.treebank import Column, Ints
from arcsweep.vectors import Vectors

# A table of trained vectors opens with these rows.
ROOT = 0  # The root of a sentence.
NOTHING = 1  # A place at which there is no word.
UNKNOWN = 2  # Any word that has no row of its own.
RESERVED = 3  # The number of those rows, and so the row of the first word.


@dataclass(frozen=True)
class Vocabulary:
    """The words that have trained vectors, most frequent first. A word is the key under which `Vectors` has a form."""

    words: list[str]
    counts: list[int]  # How often training saw each word.

    @cached_property
    def _word_rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words, RESERVED)}

    def word_rows(self, keys: list[str]) -> Ints:
        """Return each word's row in the table, (keys,). It is `UNKNOWN` for a word that has none."""
        # Parsing calls this for every new form, and `map` spares it a Python call for each.
        return np.fromiter(map(self._word_rows.get, keys, repeat(UNKNOWN)), np.int32, len(keys))

    def words_with(self, other: "Vocabulary") -> tuple[list[str], list[int]]:
        """Return the `words` and the `counts` of a vocabulary that joins this one and the other."""
        ours = Counter(dict(zip(self.words, self.counts, strict=True)))
        theirs = Counter(dict(zip(other.words, other.counts, strict=True)))
        both = dict((ours + theirs).most_common())
        return list(both), list(both.values())


def frequent_words(forms: Column, vectors: Vectors, min_count: int) -> tuple[list[str], list[int]]:
    """Return the `words` and the `counts` of a `Vocabulary` of the words that occur at least `min_count` times."""
    counts: Counter[str] = Counter()
    for form, count in zip(forms.values, np.bincount(forms.codes).tolist(), strict=True):
        counts[vectors.key(form)] += count
    kept = {word: count for word, count in counts.most_common() if count >= min_count}
    return list(kept), list(kept.values())
