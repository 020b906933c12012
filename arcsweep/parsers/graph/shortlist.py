"""From each word's scores for its heads to trees, which keep the heads that were given."""

from typing import NamedTuple, Self

import numpy as np

from arcsweep.compiled import in_place, leaf
from arcsweep.decoders import Decoder, anchors, best_trees
from arcsweep.treebank import NO_HEAD, Floats, Ints, Treebank, starts_of

CANDIDATES = 32  # The most heads that a word's tree may choose from. It keeps memory linear in a sentence's length.


class Shortlist(NamedTuple):
    """Word `i` may have the heads `heads[firsts[i]:firsts[i + 1]]`, with these log probabilities.

    They are its likeliest, its anchor, and the node before it. Anchors always make a tree with one root, and arcs from
    the node before let a projective one be mended. A word whose head was given has that as its anchor, and no other.
    """

    starts: Ints  # Of the sentences.
    anchors: Ints
    firsts: Ints
    heads: Ints
    chances: Floats

    @classmethod
    def empty(cls, bank: Treebank) -> Self:
        is_free = bank.heads == NO_HEAD
        firsts = starts_of(np.where(is_free, np.minimum(np.repeat(bank.lengths, bank.lengths), CANDIDATES), 1))
        sure = np.where(is_free, anchors(bank), bank.heads).astype(np.int32)
        return cls(bank.starts, sure, firsts, np.empty(firsts[-1], np.int32), np.empty(firsts[-1], np.float32))

    def trees(self, decoder: Decoder) -> tuple[Ints, Floats]:
        """Each word's head and its probability, once every word is listed. That of a given head is 1."""
        confidence = np.empty(len(self.anchors), np.float32)
        dependents, scores = np.empty_like(self.heads), self.chances.astype(np.float64)
        _number_words(self.starts, self.firsts, dependents)
        heads = best_trees(self.starts, self.firsts[self.starts], (dependents, self.heads, scores), decoder)
        _find_chances(self, heads, confidence)
        return heads, confidence


@leaf
def list_heads(shortlist: Shortlist, sentence: int, place: int, chances: Floats) -> None:
    """List the heads of the word at `place`, counted from 0, from the log probability of each node of its sentence."""
    word = shortlist.starts[sentence] + place
    first, end, heads, kept = shortlist.firsts[word], shortlist.firsts[word + 1], shortlist.heads, shortlist.chances
    anchor = shortlist.anchors[word] * (shortlist.anchors[word] != place + 1)
    heads[first], kept[first] = anchor, chances[anchor] if end > first + 1 else 0
    if end == first + 1:
        return
    free = first + 1
    if place != anchor:
        heads[free], kept[free] = place, chances[place]
        free += 1
    filled = worst = free
    for node in range(len(chances)):
        if node == anchor or place <= node <= place + 1:
            continue
        if filled < end:
            heads[filled], kept[filled] = node, chances[node]
            worst = filled if chances[node] < kept[worst] else worst
            filled += 1
        elif chances[node] > kept[worst]:
            heads[worst], kept[worst] = node, chances[node]
            for other in range(free, end):
                worst = other if kept[other] < kept[worst] else worst


@in_place
def list_block(shortlist: Shortlist, sentence: int, first: int, chances: Floats) -> None:
    """`list_heads` for each row of a (words, nodes) array, which starts at the place `first` and may be padded."""
    length = shortlist.starts[sentence + 1] - shortlist.starts[sentence]
    for row in range(min(len(chances), length - first)):
        list_heads(shortlist, sentence, first + row, chances[row, : length + 1])


@in_place
def _number_words(starts: Ints, firsts: Ints, dependents: Ints) -> None:
    for sentence in range(len(starts) - 1):
        for word in range(starts[sentence], starts[sentence + 1]):
            for arc in range(firsts[word], firsts[word + 1]):
                dependents[arc] = word - starts[sentence] + 1


@in_place
def _find_chances(shortlist: Shortlist, heads: Ints, confidence: Floats) -> None:
    for word in range(len(heads)):
        for arc in range(shortlist.firsts[word], shortlist.firsts[word + 1]):
            if shortlist.heads[arc] == heads[word]:
                confidence[word] = np.exp(shortlist.chances[arc])
