"""A linear classifier over hashed features that corrects the guesses of a rule."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arcsweep.compiled import exact, in_place
from arcsweep.tokeniser.sequences import Array

TRUST = 3.0  # This is added to the logit of the rule's guess. It decides whatever the training data did not show.
MAX_ROWS = 2**18  # The most rows that a table of weights has.
DROPOUT_MASKS = 1000  # So many masks are drawn for an epoch, and its steps take them in turn.
NEGLIGIBLE_ERROR = 1e-3  # A smaller error makes no update.
EPOCHS = 8
LEARNING_RATE = 0.15
DROPOUT = 0.2


class BoundaryExamples(NamedTuple):
    """The places in one text at which a classifier decides whether there is a boundary."""

    places: Array  # (n_examples,): the items before which there may be one.
    features: Array  # (n_templates, n_examples) hashes.
    guesses: Array  # (n_examples,): the class that the rule picks.

    def select(self, is_chosen: Array) -> "BoundaryExamples":
        """Return the examples that (n_examples,) flags pick."""
        return BoundaryExamples(self.places[is_chosen], self.features.compress(is_chosen, 1), self.guesses[is_chosen])


def no_weights(n_classes: int) -> Array:
    """Return (1, n_classes) weights that leave every choice to the rule."""
    return np.zeros((1, n_classes), np.float32)


def class_logits(weights: Array, examples: BoundaryExamples) -> Array:
    """Score each class of each example.

    Args:
        weights: (n_rows, n_classes), where `n_rows` is a power of two. A feature's low bits pick its row.
        examples: The features, and the rule's guesses.

    Returns:
        (n_examples, n_classes) logits.
    """
    logits = np.zeros((len(examples.guesses), weights.shape[1]), np.float32)
    _add_logits(weights, examples.features, examples.guesses, logits)
    return logits


@in_place
def _add_logits(weights: Array, features: Array, guesses: Array, logits: Array) -> None:
    """Fill the zeros of `logits`. The shapes are those of `class_logits`."""
    for example in range(len(guesses)):
        logits[example, guesses[example]] = TRUST
        for label in range(weights.shape[1]):
            total = np.float32(0)
            for template in range(len(features)):
                row = np.uint64(features[template, example] & (len(weights) - 1))
                total += weights[row, label]
            logits[example, label] += total


def fit_classifier(
    texts: Sequence[BoundaryExamples], answers: Sequence[Array], n_classes: int, seed: int, max_rows: int = MAX_ROWS
) -> Array:
    """Fit a logistic regression by AdaGrad, with features hidden at random.

    Args:
        texts: The examples of each training text.
        answers: For each text, the (n_examples,) right classes.
        n_classes: The number of classes.
        seed: Decides the order of the examples, and which features are hidden.
        max_rows: The most rows that the weights may have. It is a power of two.

    Returns:
        (n_rows, n_classes) weights, for `class_logits`.
    """
    rng = np.random.default_rng(seed)
    features = np.concatenate([text.features.T.copy() for text in texts])
    guesses = np.concatenate([text.guesses for text in texts], dtype=np.int64)
    targets = np.concatenate(answers, dtype=np.int64)
    n_examples, n_templates = features.shape
    n_rows = min(2 ** features.size.bit_length(), max_rows)
    weights = np.zeros((n_rows, n_classes), np.float32)
    # A feature seen once would only learn its example by heart. An infinite sum of squares keeps it at zero.
    squared_errors = np.where(_count_uses(texts, n_rows) > 1, 1.0, np.inf)
    for epoch in range(EPOCHS):
        order = rng.permutation(n_examples)
        masks = rng.random((DROPOUT_MASKS, n_templates)) >= DROPOUT
        learning_rate = LEARNING_RATE * (1 - epoch / EPOCHS)
        _adagrad_epoch(weights, squared_errors, features, guesses, targets, order, masks, learning_rate)
    return weights * np.float32(1 - DROPOUT)


def _count_uses(texts: Sequence[BoundaryExamples], n_rows: int) -> Array:
    """Return (n_rows,): how many features of the examples fall in each row of the weights."""
    uses = np.zeros(n_rows, np.int64)
    for text in texts:
        for hashes in text.features:
            uses += np.bincount(hashes & (n_rows - 1), minlength=n_rows)
    return uses


@exact
def _adagrad_epoch(
    weights: Array,
    squared_errors: Array,
    features: Array,
    guesses: Array,
    targets: Array,
    order: Array,
    masks: Array,
    learning_rate: float,
) -> None:
    """Take one step for each example, which changes `weights` and `squared_errors`.

    It does not call `_add_logits`, whose sums may be reordered. A fresh compilation and numba's cached one would then
    round differently, and one seed would give two tokenisers.

    Args:
        weights: (n_rows, n_classes).
        squared_errors: (n_rows,) AdaGrad's sum for each row.
        features: (n_examples, n_templates) hashes.
        guesses: (n_examples,) the rule's classes.
        targets: (n_examples,) the right classes.
        order: (n_examples,) the order in which to take the examples.
        masks: (n_masks, n_templates) flags for the templates that a step sees.
        learning_rate: The rate for this epoch.
    """
    shown_rows = np.zeros(features.shape[1], np.uint64)
    gradient = np.zeros(weights.shape[1], np.float32)
    for step, example in enumerate(order):
        n_shown = 0
        for template in range(features.shape[1]):
            shown_rows[n_shown] = features[example, template] & (len(weights) - 1)
            n_shown += masks[step % len(masks), template]
        for label in range(len(gradient)):
            total = np.float32(TRUST if label == guesses[example] else 0)
            for shown in range(n_shown):
                total += weights[shown_rows[shown], label]
            gradient[label] = total
        # The gradient of the cross-entropy is the softmax, less 1 for the right class.
        greatest = gradient.max()
        for label in range(len(gradient)):
            gradient[label] = np.exp(gradient[label] - greatest)
        gradient /= gradient.sum()
        error = 1 - gradient[targets[example]]
        gradient[targets[example]] -= 1
        if error > NEGLIGIBLE_ERROR:
            for row in shown_rows[:n_shown]:
                squared_errors[row] += error**2
                rate = learning_rate / np.sqrt(squared_errors[row])
                for label in range(len(gradient)):
                    weights[row, label] -= rate * gradient[label]
