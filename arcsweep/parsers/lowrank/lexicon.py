"""Each word's feature vector, `w`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from arcsweep.parsers.linear.key_table import KeyTable
from arcsweep.parsers.linear.sparse import SparseMatrix
from arcsweep.parsers.lowrank.features import WORD_TEMPLATES, WORD_VALUES, Features
from arcsweep.treebank import Floats, Ints
from arcsweep.vectors import Vectors


@dataclass(frozen=True)
class WordMatrix:
    """The matrix with `w` in each row, (n_words + 1, size), as its sparse columns and its dense ones."""

    sparse: SparseMatrix
    vectors: Floats

    @cached_property
    def indicators(self) -> Any:
        """The sparse columns as SciPy's, for training."""
        from scipy.sparse import csr_array

        starts, columns, values, width = self.sparse
        return csr_array((values, columns, starts), (len(starts) - 1, width))

    @property
    def squares(self) -> Floats:
        """(size,). Each column's sum of squares."""
        return np.append((self.indicators * self.indicators).sum(0), (self.vectors**2).sum(0))

    def project(self, weights: Floats) -> Floats:
        """Multiply weights of shape (size, …), giving (n_words + 1, …)."""
        flat, cut = weights.reshape(len(weights), -1), self.sparse.width
        projected = self.sparse.times(flat[:cut])
        if self.vectors.size:
            projected += self.vectors @ flat[cut:]
        return projected.reshape(len(projected), *weights.shape[1:])

    def collect(self, projected: Floats) -> Floats:
        """The transpose of `project`."""
        flat = projected.reshape(len(projected), -1)
        weights = np.vstack([self.indicators.T @ flat, self.vectors.T @ flat])
        return weights.reshape(len(weights), *projected.shape[1:])


@dataclass(frozen=True)
class FirstOrderLexicon:
    """Makes `w`: a word's features that training saw, then its pretrained vector less `centre`, of length `scale`."""

    table: KeyTable
    vectors: Vectors
    centre: Floats
    scale: float

    @classmethod
    def fit(cls, features: Features, vectors: Vectors, scale: float) -> Self:
        vectors = vectors if scale else Vectors.none()
        known = vectors.restricted(features.bank.forms.values).table.astype(np.float32)
        return cls(KeyTable(features.word_keys(WORD_TEMPLATES)), vectors, known.sum(0) / max(len(known), 1), scale)

    def rows(self, features: Features) -> Ints:
        """(n_words + 1, templates). The first template is the form."""
        return self.table.find(features.word_keys(WORD_TEMPLATES))

    def words(self, features: Features) -> WordMatrix:
        rows, forms = self.rows(features), features.bank.forms
        starts = np.arange(0, rows.size + 1, rows.shape[1], dtype=np.int32)
        values = (rows > 0) * WORD_VALUES
        indicators = SparseMatrix(starts, rows.ravel(), values.ravel(), self.table.size)
        found = self.vectors.lookup([self.vectors.key(form) for form in forms.values])
        found -= self.centre * found.any(1, keepdims=True)
        found *= self.scale / np.maximum(np.linalg.norm(found, axis=1, keepdims=True), 1e-6)
        return WordMatrix(indicators, np.pad(found[forms.codes], [(0, 1), (0, 0)]))

    def sources(self, features: Features) -> Ints:
        """Each word's index in `VECTOR_SOURCES`."""
        has_vector = features.bank.forms.map(lambda form: self.vectors.key(form) in self.vectors.index)
        return np.where(self.rows(features)[:-1, 0] > 0, 0, 2 - has_vector).astype(np.int32)
