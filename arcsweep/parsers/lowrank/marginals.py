"""The probabilities of arcs, from their scores."""

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import compiled
from arcsweep.decoders import Scores
from arcsweep.parsers.linear.candidates import CandidateArcs
from arcsweep.treebank import Floats, Ints

# The longest sentence for which trees are summed over, which takes cubic time.
MAX_TREE_WORDS = 200
# A sum over trees that is smaller than this is taken to mean that there is no tree.
SMALLEST_TOTAL = 1e-250


def marginals(arcs: CandidateArcs, scores: Floats, starts: Ints, as_tree: NDArray[np.bool_]) -> tuple[float, Floats]:
    """Turn the scores of arcs into probabilities.

    Args:
        arcs: The arcs that the words may have.
        scores: (n_arcs,).
        starts: (n_sentences + 1,). Where each sentence's words start.
        as_tree: (n_sentences,). Where true, the softmax is over projective trees with one root, unless the sentence is
            too long or its arcs make no such tree. Elsewhere each word has its own softmax over its heads.

    Returns:
        The log of the partition function, summed over sentences, and its (n_arcs,) gradient: each arc's probability.
    """
    word_starts, n_heads = arcs.runs
    peaks = np.maximum.reduceat(scores, word_starts)
    probabilities = np.exp((scores - np.repeat(peaks, n_heads)).astype(np.float64))
    word_totals = np.add.reduceat(probabilities, word_starts)
    probabilities /= np.repeat(word_totals, n_heads)
    tree_totals = _sum_over_trees(arcs.words, arcs.heads, probabilities, starts, as_tree)
    log_partition = (peaks + np.log(word_totals)).sum() + np.log(tree_totals[tree_totals > 0]).sum()
    return float(log_partition), probabilities.astype(np.float32)


def are_projective(gold: CandidateArcs, starts: Ints) -> NDArray[np.bool_]:
    """Say for each sentence whether its arcs are a whole tree of the kind that `marginals` sums over.

    Args:
        gold: At most one arc for each word.
        starts: (n_sentences + 1,). Where each sentence's words start.

    Returns:
        (n_sentences,).
    """
    every_sentence = np.ones(len(starts) - 1, np.bool_)
    return _sum_over_trees(gold.words, gold.heads, np.ones(len(gold)), starts, every_sentence) > 0


@compiled
def _sum_over_trees(words: Ints, heads: Ints, weights: Scores, starts: Ints, as_tree: NDArray[np.bool_]) -> Scores:
    """Replace the weights of arcs by their marginals, in the sentences that `marginals` treats as trees.

    Args:
        words, heads, weights: (n_arcs,). A tree's weight is the product of those of its arcs.
        starts: (n_sentences + 1,).
        as_tree: (n_sentences,).

    Returns:
        (n_sentences,). Each sentence's sum over trees, or 0 if it was left alone.
    """
    totals = np.zeros(len(as_tree))
    arc_starts = np.searchsorted(words, starts)
    for sentence, first_word in enumerate(starts[:-1]):
        n_nodes = starts[sentence + 1] - first_word + 1
        if as_tree[sentence] and n_nodes <= MAX_TREE_WORDS + 1:
            chart = np.zeros((n_nodes, n_nodes))
            for arc in range(arc_starts[sentence], arc_starts[sentence + 1]):
                chart[heads[arc], words[arc] - first_word + 1] = weights[arc]
            totals[sentence] = _inside_outside(chart)
            if totals[sentence]:
                for arc in range(arc_starts[sentence], arc_starts[sentence + 1]):
                    weights[arc] = chart[heads[arc], words[arc] - first_word + 1]
    return totals


@compiled
def _inside_outside(weights: Scores) -> float:
    """Fill Eisner's charts with sums in place of maxima, and then find their derivatives.

    Charts are indexed [head, far end], as in `arcsweep.decoders`.

    Args:
        weights: (n_nodes, n_nodes), indexed [head, dependent]. They become marginals, unless there is no tree.

    Returns:
        The sum of the weights of all projective trees with one root, or 0 if there is no tree.
    """
    n_nodes = len(weights)
    complete = np.eye(n_nodes)
    incomplete = np.zeros((n_nodes, n_nodes))
    for width in range(1, n_nodes - 1):
        for left in range(1, n_nodes - width):
            right = left + width
            joined = 0.0
            for split in range(left, right):
                joined += complete[left, split] * complete[right, split + 1]
            incomplete[left, right] = joined * weights[left, right]
            incomplete[right, left] = joined * weights[right, left]
            rightward = 0.0
            leftward = 0.0
            for split in range(left, right):
                rightward += incomplete[left, split + 1] * complete[split + 1, right]
                leftward += incomplete[right, split] * complete[split, left]
            complete[left, right] = rightward
            complete[right, left] = leftward
    total = float((weights[0] * complete[:, 1] * complete[:, -1]).sum())
    if total < SMALLEST_TOTAL:
        return 0.0

    # The outside pass undoes the steps above in reverse. `d_x` is the derivative of log(total) with respect to `x`.
    d_complete = np.zeros((n_nodes, n_nodes))
    d_incomplete = np.zeros((n_nodes, n_nodes))
    for root in range(1, n_nodes):
        d_complete[root, 1] += weights[0, root] * complete[root, -1] / total
        d_complete[root, -1] += weights[0, root] * complete[root, 1] / total
        weights[0, root] *= complete[root, 1] * complete[root, -1] / total
    for width in range(n_nodes - 2, 0, -1):
        for left in range(1, n_nodes - width):
            right = left + width
            d_rightward = d_complete[left, right]
            d_leftward = d_complete[right, left]
            for split in range(left, right):
                d_incomplete[left, split + 1] += d_rightward * complete[split + 1, right]
                d_complete[split + 1, right] += d_rightward * incomplete[left, split + 1]
                d_incomplete[right, split] += d_leftward * complete[split, left]
                d_complete[split, left] += d_leftward * incomplete[right, split]
            d_joined = (
                d_incomplete[left, right] * weights[left, right] + d_incomplete[right, left] * weights[right, left]
            )
            weights[left, right] = d_incomplete[left, right] * incomplete[left, right]
            weights[right, left] = d_incomplete[right, left] * incomplete[right, left]
            for split in range(left, right):
                d_complete[left, split] += d_joined * complete[right, split + 1]
                d_complete[right, split + 1] += d_joined * complete[left, split]
    return total
