"""From each word's scores for its heads to trees, which keep the heads that were given."""

from typing import NamedTuple, Self

import numpy as np

from arcsweep.compiled import in_place, leaf
from arcsweep.decoders import Decoder, anchors, best_trees
from arcsweep.scores import Indices
from arcsweep.treebank import NO_HEAD, Floats, Ints, Treebank, starts_of

# The most heads that a word may choose among. It keeps memory linear in a sentence's length.
CANDIDATES = 32


class Shortlist(NamedTuple):
    """The heads that each word may have.

    They are its anchor, the node before it, and its likeliest others. Anchors always make a tree with one root, and
    arcs from the node before let a projective one be mended. A word whose head was given has that head as its anchor,
    and no other.

    Attributes:
        sentence_starts: (n_sentences + 1,). Where each sentence's words start.
        anchors: (n_words,). See `arcsweep.decoders.anchors`.
        arc_starts: (n_words + 1,). Word `i` has the arcs `arc_starts[i]:arc_starts[i + 1]`.
        heads: (n_arcs,).
        log_probabilities: (n_arcs,).
    """

    sentence_starts: Ints
    anchors: Ints
    arc_starts: Ints
    heads: Ints
    log_probabilities: Floats

    @classmethod
    def empty(cls, bank: Treebank) -> Self:
        """Make room for the heads of these words. `list_heads` must then be called for every word."""
        is_free = bank.heads == NO_HEAD
        sentence_lengths = np.repeat(bank.lengths, bank.lengths)
        arc_starts = starts_of(np.where(is_free, np.minimum(sentence_lengths, CANDIDATES), 1))
        word_anchors = np.where(is_free, anchors(bank), bank.heads).astype(np.int32)
        n_arcs = arc_starts[-1]
        return cls(bank.starts, word_anchors, arc_starts, np.empty(n_arcs, np.int32), np.empty(n_arcs, np.float32))

    def trees(self, decoder: Decoder) -> tuple[Ints, Floats]:
        """Return each word's head and the probability of that head, which is 1 if it was given. Both are (n_words,)."""
        dependents = np.empty_like(self.heads)
        _fill_dependents(self.sentence_starts, self.arc_starts, dependents)
        arcs = (dependents, self.heads, self.log_probabilities.astype(np.float64))
        heads = best_trees(self.sentence_starts, self.arc_starts[self.sentence_starts], arcs, decoder)
        confidence = np.empty(len(heads), np.float32)
        _fill_confidence(self, heads, confidence)
        return heads, confidence

    def padded(self, words: Indices) -> tuple[Ints, Floats]:
        """Return the heads of n words and their log probabilities, each (n, CANDIDATES). Padding has -inf."""
        arcs = self.arc_starts[words, None] + np.arange(CANDIDATES)
        ends = self.arc_starts[words + 1, None]
        listed = np.minimum(arcs, ends - 1)
        return self.heads[listed], np.where(arcs < ends, self.log_probabilities[listed], -np.inf)


@leaf
def log_softmax(scores: Floats) -> None:
    """Turn the (n_nodes,) scores into log probabilities, in place."""
    highest = np.float32(-np.inf)
    for score in scores:
        highest = max(highest, score)
    total = np.float32(0)
    for score in scores:
        if score > highest - 16:  # A lower score's share would be lost in rounding.
            total += np.exp(score - highest)
    log_total = highest + np.log(total)
    for node in range(len(scores)):
        scores[node] -= log_total


@leaf
def list_heads(shortlist: Shortlist, sentence: int, place: int, log_probabilities: Floats) -> None:
    """List the heads of one word.

    Args:
        shortlist: It is filled in.
        sentence: The index of the word's sentence.
        place: The word's place in it, counted from 0. So the word is the node `place + 1`.
        log_probabilities: (sentence length + 1,). The log probability that each node is the word's head.
    """
    heads = shortlist.heads
    listed = shortlist.log_probabilities
    word = shortlist.sentence_starts[sentence] + place
    first = shortlist.arc_starts[word]
    end = shortlist.arc_starts[word + 1]

    anchor = shortlist.anchors[word]
    if anchor == place + 1:  # The anchor itself attaches to the root.
        anchor = 0
    heads[first] = anchor
    if end == first + 1:
        listed[first] = 0
        return
    listed[first] = log_probabilities[anchor]
    first_other = first + 1
    if place != anchor:
        heads[first_other] = place
        listed[first_other] = log_probabilities[place]
        first_other += 1

    # Other nodes fill the remaining room. Once it is full, a likelier node replaces the least likely one.
    filled = worst = first_other
    for node in range(len(log_probabilities)):
        if node == anchor or place <= node <= place + 1:
            continue
        if filled < end:
            heads[filled] = node
            listed[filled] = log_probabilities[node]
            worst = filled if log_probabilities[node] < listed[worst] else worst
            filled += 1
        elif log_probabilities[node] > listed[worst]:
            heads[worst] = node
            listed[worst] = log_probabilities[node]
            for other in range(first_other, end):
                worst = other if listed[other] < listed[worst] else worst


@in_place
def _fill_dependents(sentence_starts: Ints, arc_starts: Ints, dependents: Ints) -> None:
    """Fill in the (n_arcs,) `dependents`, which count from 1 in their sentences."""
    for sentence in range(len(sentence_starts) - 1):
        for word in range(sentence_starts[sentence], sentence_starts[sentence + 1]):
            for arc in range(arc_starts[word], arc_starts[word + 1]):
                dependents[arc] = word - sentence_starts[sentence] + 1


@in_place
def _fill_confidence(shortlist: Shortlist, heads: Ints, confidence: Floats) -> None:
    """Fill in the probability of each word's chosen head. Both arrays are (n_words,)."""
    for word in range(len(heads)):
        for arc in range(shortlist.arc_starts[word], shortlist.arc_starts[word + 1]):
            if shortlist.heads[arc] == heads[word]:
                confidence[word] = np.exp(shortlist.log_probabilities[arc])
