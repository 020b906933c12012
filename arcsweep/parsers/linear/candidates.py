"""The arcs among which a parser chooses, as flat arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.treebank import NO_HEAD, Ints, Treebank, starts_of

# How many words away a head is looked for. It keeps the work linear in the length of a sentence.
REACH = 100
# The longest distance in each class of distance. Longer ones make up a last class.
DISTANCES = np.array([1, 2, 3, 4, 5, 7, 12])
# An arc's *span* is its class of distance together with its direction.
N_SPANS = 2 * (len(DISTANCES) + 1)
# The number of arcs whose features are held in memory at a time.
BATCH_ARCS = 8_192


@dataclass(frozen=True)
class CandidateArcs:
    """Arcs in the order of their dependents.

    Attributes:
        words: (n_arcs,). The dependent's index in the treebank.
        heads: (n_arcs,). The head as a treebank writes it: counted from 1 in the sentence, with 0 for the root.
        offsets: (n_arcs,). The dependent's position less the head's.
    """

    words: Ints
    heads: Ints
    offsets: Ints

    @classmethod
    def of_heads(cls, bank: Treebank, heads: Ints) -> Self:
        """List one arc for each word that has a head in `heads`, which is (n_words,)."""
        words = np.flatnonzero(heads != NO_HEAD).astype(np.int32)
        return cls(words, heads[words], bank.positions[words] - heads[words])

    @classmethod
    def within_reach(cls, bank: Treebank, is_free: NDArray[np.bool_], extra_heads: Ints) -> Self:
        """List the arcs to each free word from the root and from all words within `REACH`, and some extra arcs.

        Args:
            bank: The sentences.
            is_free: (n_words,). Whether a word may have any head within reach.
            extra_heads: (n_words,). A head that a word may have in any case, or `NO_HEAD`.
        """
        positions = bank.positions
        lowest = np.maximum(positions - REACH, 1)
        highest = np.minimum(positions + REACH, np.repeat(bank.lengths, bank.lengths))
        n_near = is_free * (highest - lowest + 1)
        extra_is_near = is_free & ((extra_heads == 0) | (abs(extra_heads - positions) <= REACH))
        n_arcs = n_near + ((extra_heads != NO_HEAD) & ~extra_is_near)

        words = np.repeat(np.arange(len(n_arcs), dtype=np.int32), n_arcs)
        places = np.arange(len(words), dtype=np.int32) - starts_of(n_arcs)[words]  # Among the arcs of one word.
        heads = lowest[words] + places
        heads[heads == positions[words]] = 0  # No word heads itself, so the root takes that place.
        heads = np.where(places < n_near[words], heads, extra_heads[words])
        return cls(words, heads, positions[words] - heads)

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, arcs: slice | NDArray[np.bool_] | NDArray[np.integer]) -> "CandidateArcs":
        return CandidateArcs(self.words[arcs], self.heads[arcs], self.offsets[arcs])

    def batches(self) -> Iterator["CandidateArcs"]:
        """Yield the arcs in order, `BATCH_ARCS` at a time."""
        for start in range(0, len(self), BATCH_ARCS):
            yield self[start : start + BATCH_ARCS]

    @cached_property
    def head_words(self) -> Ints:
        """(n_arcs,). The head's index in the treebank. The root is -1, since tables of words end with a row for it."""
        return np.where(self.heads > 0, self.words - self.offsets, -1)

    @cached_property
    def spans(self) -> Ints:
        """(n_arcs,). The class of distance and direction, below `N_SPANS`. It is odd where the head comes first."""
        distance_classes = np.searchsorted(DISTANCES, abs(self.offsets))
        return (2 * distance_classes + (self.offsets > 0)).astype(np.int32)

    @cached_property
    def runs(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Where each word's arcs start, and how many there are. Words with no arcs are left out of both arrays."""
        starts = np.flatnonzero(np.diff(self.words, prepend=-1))
        return starts, np.diff(starts, append=len(self))

    @property
    def ends(self) -> tuple[Ints, Ints, Ints]:
        """`head_words`, `words` and `spans`, which are how compiled loops take arcs."""
        return self.head_words, self.words, self.spans
