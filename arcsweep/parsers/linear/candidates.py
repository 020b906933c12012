"""The arcs among which a parser chooses."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.treebank import NO_HEAD, Ints, Treebank, starts_of

REACH = 100  # How many words away a head is looked for. It keeps the work linear in the length of a sentence.
DISTANCES = np.array([1, 2, 3, 4, 5, 7, 12])  # Where each class of distance ends, but the last.
N_SPANS = 2 * (len(DISTANCES) + 1)
BATCH_ARCS = 8_192  # Arcs whose features are held at a time.


@dataclass(frozen=True)
class CandidateArcs:
    """Arcs in the order of their dependents. Each array has an item an arc.

    Attributes:
        words: The dependent's index in the treebank.
        heads: The head as a treebank writes it: counted from 1 in the sentence, with 0 for the root.
        offsets: The dependent's position less the head's.
    """

    words: Ints
    heads: Ints
    offsets: Ints

    @classmethod
    def of_heads(cls, bank: Treebank, heads: Ints) -> Self:
        """One arc for each word that has a head."""
        words = np.flatnonzero(heads != NO_HEAD).astype(np.int32)
        return cls(words, heads[words], positions_of(bank)[words] - heads[words])

    @classmethod
    def within_reach(cls, bank: Treebank, free: NDArray[np.bool_], extra: Ints) -> Self:
        """Arcs to each `free` word from the root and all within `REACH`, and to every word from its `extra` head."""
        positions = positions_of(bank)
        lowest = np.maximum(positions - REACH, 1)
        counts = free * (np.minimum(positions + REACH, np.repeat(bank.lengths, bank.lengths)) - lowest + 1)
        listed = free & ((extra == 0) | (abs(extra - positions) <= REACH))
        sizes = counts + ((extra != NO_HEAD) & ~listed)
        words = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        places = np.arange(len(words), dtype=np.int32) - starts_of(sizes)[words]
        heads = lowest[words] + places
        heads[heads == positions[words]] = 0  # No word heads itself, so the root takes that place.
        heads = np.where(places < counts[words], heads, extra[words])
        return cls(words, heads, positions[words] - heads)

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, arcs: slice | NDArray[np.bool_] | NDArray[np.integer]) -> "CandidateArcs":
        return CandidateArcs(self.words[arcs], self.heads[arcs], self.offsets[arcs])

    def batches(self) -> Iterator["CandidateArcs"]:
        return (self[start : start + BATCH_ARCS] for start in range(0, len(self), BATCH_ARCS))

    @cached_property
    def head_words(self) -> Ints:
        """The head's index in the treebank. The root is -1, since tables of words end with a row for it."""
        return np.where(self.heads > 0, self.words - self.offsets, -1)

    @cached_property
    def spans(self) -> Ints:
        """The class of distance and direction, below `N_SPANS`. It is odd where the head comes first."""
        return (2 * np.searchsorted(DISTANCES, abs(self.offsets)) + (self.offsets > 0)).astype(np.int32)

    @cached_property
    def runs(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Where each word's arcs start, and how many there are. Words with none are left out."""
        firsts = np.flatnonzero(np.diff(self.words, prepend=-1))
        return firsts, np.diff(firsts, append=len(self))

    @property
    def ends(self) -> tuple[Ints, Ints, Ints]:
        return self.head_words, self.words, self.spans


def positions_of(bank: Treebank) -> Ints:
    """Each word's position in its sentence, counted from 1."""
    return np.arange(1, len(bank.heads) + 1, dtype=np.int32) - np.repeat(bank.starts[:-1], bank.lengths)
