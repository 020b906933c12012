"""A linear classifier over hashed features that corrects the guesses of a rule."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

from arcsweep.compiled import compiled, in_place
from arcsweep.tokeniser.characters import Array

TRUST = 3.0  # Added to the score of the rule's guess. It decides whatever the training data did not show.
MAX_ROWS = 2**18
EPOCHS, RATE, DROPOUT = 8, 0.15, 0.2
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def hash_features(columns: dict[str, Array], templates: str, places: Array) -> Array:
    """(templates, len(places)) hashes. `a-1,b0` joins column `a` one place back with column `b` here."""
    table = np.array(list(columns.values()), np.int64).view(np.uint64)
    parts = _parts(tuple(columns), templates)
    features = np.empty((parts[-1, 0] + 1, len(places)), np.uint32)
    _hash(table, parts, places, np.empty(len(places), np.uint64), features)
    return features


@cache
def _parts(names: tuple[str, ...], templates: str) -> Array:
    """A row of (template, column, offset) for each part of each template."""
    found = enumerate(re.findall(r"([a-z_]+)(-?\d)", template) for template in templates.split())
    return np.array([(number, names.index(name), int(offset)) for number, parts in found for name, offset in parts])


@in_place
def _hash(table: Array, parts: Array, places: Array, states: Array, features: Array) -> None:
    last = table.shape[1] - 1
    for part in range(len(parts)):
        template, values, offset = parts[part, 0], table[parts[part, 1]], parts[part, 2]
        if part == 0 or template != parts[part - 1, 0]:
            states[:] = np.uint64(template + 1) * _MIXER
        for example in range(len(places)):
            value = values[np.uint64(min(max(places[example] + offset, 0), last))]
            states[example] = (states[example] ^ (states[example] >> np.uint64(29)) ^ value) * _MIXER
            features[template, example] = states[example] >> np.uint64(32)


def score(weights: Array, features: Array, guesses: Array) -> Array:
    """(examples, classes) logits. `weights` is (a power of two, classes), and a feature's low bits pick its row."""
    scores = np.zeros((len(guesses), weights.shape[1]), np.float32)
    _add_scores(weights, features, guesses, scores)
    return scores


@in_place
def _add_scores(weights: Array, features: Array, guesses: Array, scores: Array) -> None:
    for example in range(len(guesses)):
        scores[example, guesses[example]] = TRUST
        for label in range(weights.shape[1]):
            total = np.float32(0)
            for template in range(len(features)):
                total += weights[np.uint64(features[template, example] & (len(weights) - 1)), label]
            scores[example, label] += total


def fit_weights(examples: Sequence[tuple[Array, Array, Array]], classes: int, seed: int) -> Array:
    """Logistic regression by AdaGrad on batches of (features, guesses, targets), with features hidden at random."""
    rng = np.random.default_rng(seed)
    features = np.concatenate([batch.T.copy() for batch, _, _ in examples])
    guesses, targets = np.concatenate([batch[1:] for batch in examples], axis=1)
    size = min(2 ** features.size.bit_length(), MAX_ROWS)
    counts = sum(np.bincount(row & (size - 1), minlength=size) for batch, _, _ in examples for row in batch)
    # A feature seen once would only learn its example by heart. An infinite sum of squares keeps it at zero.
    weights, squares = np.zeros((size, classes), np.float32), np.where(counts > 1, 1.0, np.inf)
    for epoch in range(EPOCHS):
        order, shown = rng.permutation(len(features)), rng.random((1000, features.shape[1])) >= DROPOUT
        _descend(weights, squares, features, guesses, targets, order, shown, RATE * (1 - epoch / EPOCHS))
    return weights * np.float32(1 - DROPOUT)


@compiled
def _descend(
    weights: Array,
    squares: Array,
    features: Array,
    guesses: Array,
    targets: Array,
    order: Array,
    shown: Array,
    rate: float,
) -> None:
    for step, example in enumerate(order):
        rows = features[example][shown[step % len(shown)]]
        scores = np.zeros(weights.shape[1], np.float32)
        _add_scores(weights, rows.reshape(-1, 1), guesses[example : example + 1], scores.reshape(1, -1))
        gradient = np.exp(scores - scores.max())
        gradient /= gradient.sum()
        error = 1 - gradient[targets[example]]
        gradient[targets[example]] -= 1
        if error > 1e-3:
            for row in rows & (len(weights) - 1):
                squares[row] += error**2
                for label in range(len(gradient)):
                    weights[row, label] -= rate / np.sqrt(squares[row]) * gradient[label]
