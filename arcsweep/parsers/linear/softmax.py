"""A softmax regression that gives words labels from their hashed features."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import compiled
from arcsweep.files.arrays import Arrays
from arcsweep.parsers.linear.key_table import Keys, KeyTable
from arcsweep.parsers.linear.sparse import SparseMatrix
from arcsweep.treebank import Column, Floats, Ints

EPOCHS = 8
LEARNING_RATE = 0.3


class FiredFeatures(NamedTuple):
    """A flat list of features, in which the word `words[i]` has the feature `keys[i]`. Both are (n_features,)."""

    words: Ints
    keys: Keys

    @classmethod
    def of(cls, *blocks: tuple[NDArray[np.integer], Keys]) -> Self:
        """Flatten blocks, each of which is a pair of (n_rows,) words and their (n_rows, n_templates) keys."""
        words = [np.repeat(owners, keys.shape[1]) for owners, keys in blocks]
        flat_keys = [keys.ravel() for _, keys in blocks]
        return cls(np.concatenate(words, dtype=np.int32), np.concatenate(flat_keys))

    def indicators(self, table: KeyTable, n_words: int) -> SparseMatrix:
        """Return the (n_words, table.size) matrix with a one for each feature of each word that the table knows."""
        rows = table.find(self.keys)
        is_known = rows > 0
        return SparseMatrix.of_ones(self.words[is_known], rows[is_known], n_words, table.size)


@dataclass(frozen=True)
class SoftmaxRegression:
    """The weight of each feature for each label.

    Attributes:
        table: The features that fired more than once in training.
        weights: (table.size, n_labels).
    """

    table: KeyTable
    weights: Floats

    @classmethod
    def fit(
        cls, features: FiredFeatures, gold: Column, labels: list[str], examples: NDArray[np.intp], seed: int
    ) -> Self:
        """Train on some of a treebank's words.

        Args:
            features: The features of the treebank's words.
            gold: Each word's label.
            labels: The labels to choose among.
            examples: (n_examples,). The words to learn from, each of which has one of `labels`.
            seed: It sets the order of the examples.
        """
        targets = gold.map(lambda label: labels.index(label) if label in labels else -1)
        distinct_keys, counts = np.unique(features.keys, return_counts=True)
        table = KeyTable(distinct_keys[counts > 1])
        indicators = features.indicators(table, len(targets))
        epochs = np.random.default_rng(seed).permuted(np.tile(examples, (EPOCHS, 1)), axis=1)
        weights = np.zeros((table.size, len(labels)), np.float32)
        _adagrad(weights, indicators.starts, indicators.columns, targets, epochs.ravel())
        return cls(table, weights)

    def logits(self, features: FiredFeatures, n_words: int) -> Floats:
        """Return (n_words, n_labels) logits."""
        return features.indicators(self.table, n_words).times(self.weights)

    def predict(self, features: FiredFeatures, n_words: int) -> NDArray[np.intp]:
        """Return the (n_words,) number of each word's likeliest label."""
        best: NDArray[np.intp] = self.logits(features, n_words).argmax(1)
        return best

    def to_arrays(self) -> Arrays:
        return {"keys": self.table.keys, "weights": self.weights}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(KeyTable(arrays["keys"]), arrays["weights"])


@compiled
def _adagrad(weights: Floats, starts: Ints, rows: Ints, targets: Ints, order: NDArray[np.intp]) -> None:
    """Minimise the softmax loss by AdaGrad, with one step size for each feature.

    Args:
        weights: (n_features, n_labels). They are updated in place.
        starts: (n_words + 1,). Word `i` has the features `rows[starts[i]:starts[i + 1]]`.
        rows: Rows of `weights`.
        targets: (n_words,). Each word's right label.
        order: (n_steps,). The word to learn from at each step.
    """
    n_labels = weights.shape[1]
    summed_squares = np.ones(len(weights), np.float32)
    for word in order:
        active = rows[starts[word] : starts[word + 1]]
        scores = np.zeros(n_labels, np.float32)
        for row in active:
            for label in range(n_labels):
                scores[label] += weights[row, label]
        gradient = np.exp(scores - scores.max())
        gradient /= gradient.sum()
        gradient[targets[word]] -= 1
        square = (gradient**2).sum()
        for row in active:
            summed_squares[row] += square
            rate = np.float32(LEARNING_RATE) / np.sqrt(summed_squares[row])
            for label in range(n_labels):
                weights[row, label] -= rate * gradient[label]
