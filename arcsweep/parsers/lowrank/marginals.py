"""The probabilities of arcs, from their scores."""

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import compiled
from arcsweep.decoders import Scores
from arcsweep.parsers.linear.candidates import CandidateArcs
from arcsweep.treebank import Floats, Ints

MAX_TREE_WORDS = 200  # The sum over trees takes cubic time.
SMALLEST = 1e-250  # A sum over trees below this is taken for none.


def marginals(arcs: CandidateArcs, scores: Floats, starts: Ints, as_tree: NDArray[np.bool_]) -> tuple[float, Floats]:
    """The log of the partition function, summed over sentences, and its gradient: each arc's probability.

    Args:
        starts: Those of the treebank.
        as_tree: (n_sentences,). Where true, the softmax is over projective trees with one root, unless the sentence is
            too long or its arcs make no such tree. Elsewhere each word has its own softmax over its heads.
    """
    firsts, sizes = arcs.runs
    peaks = np.maximum.reduceat(scores, firsts)
    shares = np.exp((scores - np.repeat(peaks, sizes)).astype(np.float64))
    sums = np.add.reduceat(shares, firsts)
    shares /= np.repeat(sums, sizes)
    totals = _over_trees(arcs.words, arcs.heads, shares, starts, as_tree)
    return float((peaks + np.log(sums)).sum() + np.log(totals[totals > 0]).sum()), shares.astype(np.float32)


def are_projective(gold: CandidateArcs, starts: Ints) -> NDArray[np.bool_]:
    """Whether each sentence's arcs, at most one a word, are a whole tree of those that `marginals` sums over."""
    return _over_trees(gold.words, gold.heads, np.ones(len(gold)), starts, np.ones(len(starts) - 1, np.bool_)) > 0


@compiled
def _over_trees(words: Ints, heads: Ints, shares: Scores, starts: Ints, as_tree: NDArray[np.bool_]) -> Scores:
    """Turn arcs' weights into marginals, and return each sentence's sum over trees: 0 where it was left alone."""
    totals, cuts = np.zeros(len(as_tree)), np.searchsorted(words, starts)
    for sentence, first in enumerate(starts[:-1]):
        size = starts[sentence + 1] - first + 1
        if as_tree[sentence] and size <= MAX_TREE_WORDS + 1:
            chart = np.zeros((size, size))
            for arc in range(cuts[sentence], cuts[sentence + 1]):
                chart[heads[arc], words[arc] - first + 1] = shares[arc]
            totals[sentence] = _inside_outside(chart)
            if totals[sentence]:
                for arc in range(cuts[sentence], cuts[sentence + 1]):
                    shares[arc] = chart[heads[arc], words[arc] - first + 1]
    return totals


@compiled
def _inside_outside(weights: Scores) -> float:
    """Eisner's charts with sums for maxima, then their derivatives. `weights`, [head, dependent], become marginals."""
    size = len(weights)
    complete, incomplete = np.eye(size), np.zeros((size, size))
    for width in range(1, size - 1):
        for left in range(1, size - width):
            right, joined, rightward, leftward = left + width, 0.0, 0.0, 0.0
            for split in range(left, right):
                joined += complete[left, split] * complete[right, split + 1]
            incomplete[left, right] = joined * weights[left, right]
            incomplete[right, left] = joined * weights[right, left]
            for split in range(left, right):
                rightward += incomplete[left, split + 1] * complete[split + 1, right]
                leftward += incomplete[right, split] * complete[split, left]
            complete[left, right], complete[right, left] = rightward, leftward
    total = float((weights[0] * complete[:, 1] * complete[:, -1]).sum())
    if total < SMALLEST:
        return 0.0
    d_complete, d_incomplete = np.zeros((size, size)), np.zeros((size, size))
    for root in range(1, size):
        d_complete[root, 1] += weights[0, root] * complete[root, -1] / total
        d_complete[root, -1] += weights[0, root] * complete[root, 1] / total
        weights[0, root] *= complete[root, 1] * complete[root, -1] / total
    for width in range(size - 2, 0, -1):
        for left in range(1, size - width):
            right = left + width
            rightward, leftward = d_complete[left, right], d_complete[right, left]
            for split in range(left, right):
                d_incomplete[left, split + 1] += rightward * complete[split + 1, right]
                d_complete[split + 1, right] += rightward * incomplete[left, split + 1]
                d_incomplete[right, split] += leftward * complete[split, left]
                d_complete[split, left] += leftward * incomplete[right, split]
            joined = d_incomplete[left, right] * weights[left, right] + d_incomplete[right, left] * weights[right, left]
            weights[left, right] = d_incomplete[left, right] * incomplete[left, right]
            weights[right, left] = d_incomplete[right, left] * incomplete[right, left]
            for split in range(left, right):
                d_complete[left, split] += joined * complete[right, split + 1]
                d_complete[right, split + 1] += joined * complete[left, split]
    return total
