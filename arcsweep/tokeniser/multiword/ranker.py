"""A linear model over hashed features that picks one candidate from each group."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arcsweep.compiled import exact
from arcsweep.tokeniser.classifier import DROPOUT_MASKS, MAX_ROWS, NEGLIGIBLE_ERROR
from arcsweep.tokeniser.sequences import Array, changes

EPOCHS = 12
LEARNING_RATE = 0.1
DROPOUT = 0.3


class RankingExamples(NamedTuple):
    """The candidates of one training text."""

    features: Array  # (n_templates, n_candidates) hashes.
    groups: Array  # (n_candidates,) the number of each one's group, in ascending order.
    is_right: Array  # (n_candidates,) flags.


def candidate_logits(weights: Array, features: Array) -> Array:
    """Score candidates.

    Args:
        weights: (n_rows,), where `n_rows` is a power of two. A feature's low bits pick its row.
        features: (n_templates, ...) hashes.

    Returns:
        (...) logits.
    """
    logits: Array = weights[features & (len(weights) - 1)].sum(0)
    return logits


def best_of_each_group(logits: Array, groups: Array) -> Array:
    """Pick the best candidate of each group, or its first in a tie.

    Args:
        logits: (n_candidates,) scores.
        groups: (n_candidates,) the number of each one's group, in ascending order.

    Returns:
        (n_groups,) indices of candidates.
    """
    best_first = np.lexsort((-logits, groups))
    opens_group = changes(groups)[: len(groups)]  # `changes` gives one flag even if there are no candidates.
    return best_first[opens_group]


def fit_ranker(texts: Sequence[RankingExamples], seed: int) -> Array:
    """Fit a softmax over each group by AdaGrad, with features hidden at random. Return (n_rows,) weights."""
    rng = np.random.default_rng(seed)
    features = np.concatenate([text.features.T for text in texts])
    is_right = np.concatenate([text.is_right for text in texts])
    opens_group = np.concatenate([np.diff(text.groups, prepend=-1) != 0 for text in texts])
    group_edges = np.append(np.flatnonzero(opens_group), len(is_right))
    n_rows = min(2 ** (16 * features.size).bit_length(), MAX_ROWS)
    rows = np.ascontiguousarray(features & (n_rows - 1))
    weights = np.zeros(n_rows, np.float32)
    squared_gradients = np.ones(n_rows)
    for epoch in range(EPOCHS):
        order = rng.permutation(len(group_edges) - 1)
        masks = rng.random((DROPOUT_MASKS, rows.shape[1])) >= DROPOUT
        learning_rate = LEARNING_RATE * (1 - epoch / EPOCHS)
        _adagrad_epoch(weights, squared_gradients, rows, group_edges, is_right, order, masks, learning_rate)
    return weights * np.float32(1 - DROPOUT)


@exact
def _adagrad_epoch(
    weights: Array,
    squared_gradients: Array,
    rows: Array,
    group_edges: Array,
    is_right: Array,
    order: Array,
    masks: Array,
    learning_rate: float,
) -> None:
    """Take one step for each group, which changes `weights` and `squared_gradients`.

    Args:
        weights: (n_rows,).
        squared_gradients: (n_rows,) AdaGrad's sum for each row.
        rows: (n_candidates, n_templates) the row of each feature.
        group_edges: (n_groups + 1,). Group `i` is the candidates from edge `i` up to edge `i + 1`.
        is_right: (n_candidates,) flags.
        order: (n_groups,) the order in which to take the groups.
        masks: (n_masks, n_templates) flags for the templates that a step sees.
        learning_rate: The rate for this epoch.
    """
    for step, group in enumerate(order):
        first = group_edges[group]
        shown_templates = np.flatnonzero(masks[step % len(masks)])
        logits = np.zeros(group_edges[group + 1] - first)
        for candidate in range(len(logits)):
            for template in shown_templates:
                logits[candidate] += weights[rows[first + candidate, template]]
        odds = np.exp(logits - logits.max())
        for candidate in range(len(logits)):
            gradient = odds[candidate] / odds.sum() - is_right[first + candidate]
            if abs(gradient) > NEGLIGIBLE_ERROR:
                for template in shown_templates:
                    row = rows[first + candidate, template]
                    squared_gradients[row] += gradient**2
                    weights[row] -= learning_rate / np.sqrt(squared_gradients[row]) * gradient
