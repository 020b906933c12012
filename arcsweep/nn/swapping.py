"""Makes new training sentences by swapping subtrees between old ones (Dehouck and Gómez-Rodríguez 2020).

In "she read the old book", the subtree "the old book" may give way to "a letter from home", which is also an object
that follows its head. The new sentence may be nonsense, or break agreement, but its tree has a shape that the language
allows.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.treebank import NO_HEAD, Ints, Treebank, starts_of

Indices = NDArray[np.intp]


class Swapped(NamedTuple):
    """New sentences, which are made of a treebank's words."""

    starts: Ints  # (n_sentences + 1,), as in a `Treebank`.
    words: Indices  # (n_words,): the index in the treebank of each word.
    heads: Ints  # (n_words,), as in a `Treebank`.


@dataclass(frozen=True)
class Subtrees:
    """A treebank's subtrees, grouped by which may take one another's place. Words go by their index in the treebank.

    Attributes:
        bank: The treebank.
        head_words: (n_words,) each word's head, which is -1 for the root and for a head that is not known.
        firsts: (n_words,) the first word of each word's subtree.
        sizes: (n_words,) the number of words in that subtree.
        tops: (n_subtrees,) the top word of each subtree that can be swapped. Those of one group are together.
        group_starts: (n_subtrees,) where in `tops` each subtree's group starts.
        group_sizes: (n_subtrees,) the number of subtrees in that group.
    """

    bank: Treebank
    head_words: Indices
    firsts: Indices
    sizes: Indices
    tops: Indices
    group_starts: Ints
    group_sizes: Indices

    @classmethod
    def of(cls, bank: Treebank) -> Self:
        """Group subtrees by their label, and by the side on which their head is.

        One that has a gap or no label is never swapped, nor is any in a sentence whose heads are not all annotated.
        """
        words = np.arange(len(bank.heads))
        head_words = bank.head_words
        firsts, lasts, sizes = _extents(head_words)
        is_whole_tree = np.minimum.reduceat(bank.heads, bank.starts[:-1]) > NO_HEAD
        has_no_gap = lasts - firsts + 1 == sizes
        has_label = bank.labels.map(lambda label: label != "_", np.bool_)
        tops = np.flatnonzero(is_whole_tree.repeat(bank.lengths) & has_no_gap & has_label & (bank.heads > 0))

        precedes_head = head_words > words
        groups = 2 * bank.labels.codes[tops] + precedes_head[tops]
        order = groups.argsort(kind="stable")
        counts = np.bincount(groups)
        group_starts = starts_of(counts)[:-1].repeat(counts)
        return cls(bank, head_words, firsts, sizes, tops[order], group_starts, counts.repeat(counts))

    def swapped(self, rate: float, rng: np.random.Generator) -> Swapped:
        """Return the sentences, with each subtree replaced at this rate by a random one of its group."""
        chosen = np.flatnonzero(rng.random(len(self.tops)) < rate)
        depths = self._depths_within(self.tops[chosen])
        outermost = chosen[depths[self.tops[chosen]] == 1]
        replaced = self.tops[outermost]
        donors = self.tops[self.group_starts[outermost] + rng.integers(self.group_sizes[outermost])]
        return self._grafted(replaced, donors, is_kept=depths == 0)

    def _grafted(self, replaced: Indices, donors: Indices, is_kept: NDArray[np.bool_]) -> Swapped:
        """Return the sentences with some subtrees in the place of others.

        Args:
            replaced: (n_swaps,) the top words of the subtrees that go. None of them lies within another.
            donors: (n_swaps,) the top word of the subtree that takes each one's place.
            is_kept: (n_words,) flags for the words that are in none of the subtrees that go.
        """
        bank = self.bank
        head_words = self.head_words

        # Each old word gives a run of new ones: itself, a donor's subtree, or none if it lay under a replaced word.
        run_firsts = np.arange(len(bank.heads))
        run_firsts[replaced] = self.firsts[donors]
        run_lengths = is_kept.astype(np.intp)
        run_lengths[replaced] = self.sizes[donors]
        run_starts = starts_of(run_lengths)
        places = np.arange(run_starts[-1])
        words = places + (run_firsts - run_starts[:-1]).repeat(run_lengths)

        # Within a run, a head is as far away as it was. The top of a run has the head of the word that it stands for.
        head_places = places + head_words[words] - words
        top_places = run_starts[:-1].copy()
        top_places[replaced] += donors - self.firsts[donors]
        has_run = run_lengths > 0
        head_places[top_places[has_run]] = top_places[head_words[has_run]]

        starts = run_starts[bank.starts]
        heads = head_places + 1 - starts[:-1].repeat(np.diff(starts))
        old_heads = bank.heads[words]
        return Swapped(starts, words, np.where(old_heads > 0, heads, old_heads).astype(np.int32))

    def _depths_within(self, tops: Indices) -> Indices:
        """Return (n_words,): how many of these words' subtrees each word is in."""
        n_edges = len(self.sizes) + 1
        opened = np.bincount(self.firsts[tops], minlength=n_edges)
        closed = np.bincount(self.firsts[tops] + self.sizes[tops], minlength=n_edges)
        return (opened - closed).cumsum()[:-1]


def _extents(head_words: Indices) -> tuple[Indices, Indices, Indices]:
    """Return the first word, the last word and the size of each word's subtree. Each is (n_words,)."""
    words = np.arange(len(head_words))
    firsts = words.copy()
    lasts = words.copy()
    sizes = np.ones_like(words)
    ancestors = head_words
    while (has_ancestor := ancestors >= 0).any():
        words = words[has_ancestor]
        ancestors = ancestors[has_ancestor]
        np.minimum.at(firsts, ancestors, words)
        np.maximum.at(lasts, ancestors, words)
        np.add.at(sizes, ancestors, 1)
        ancestors = head_words[ancestors]
    return firsts, lasts, sizes
