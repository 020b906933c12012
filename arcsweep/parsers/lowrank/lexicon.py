"""Each word's feature vector, which the formulas call `w`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from arcsweep.family import VECTOR_SOURCES
from arcsweep.parsers.linear.features import WordFeatures
from arcsweep.parsers.linear.key_table import KeyTable
from arcsweep.parsers.linear.sparse import SparseMatrix
from arcsweep.parsers.lowrank.features import WORD_TEMPLATES, WORD_VALUES
from arcsweep.treebank import Floats, Ints
from arcsweep.vectors import Vectors


@dataclass(frozen=True)
class WordMatrix:
    """The (n_words + 1, w_size) matrix that has a word's `w` in each row, and the root's in the last.

    Attributes:
        sparse: Its first columns, which hold the hashed features.
        vectors: (n_words + 1, vector_dim). Its other columns, which hold the pretrained vectors.
    """

    sparse: SparseMatrix
    vectors: Floats

    @cached_property
    def indicators(self) -> Any:
        """The sparse columns as SciPy's array. Only training uses it."""
        from scipy.sparse import csr_array

        starts, columns, values, width = self.sparse
        return csr_array((values, columns, starts), (len(starts) - 1, width))

    @property
    def squares(self) -> Floats:
        """(w_size,). Each column's sum of squares."""
        return np.append((self.indicators * self.indicators).sum(0), (self.vectors**2).sum(0))

    def project(self, weights: Floats) -> Floats:
        """Multiply this matrix by (w_size, …) weights, and return the (n_words + 1, …) product."""
        flat = weights.reshape(len(weights), -1)
        projected = self.sparse.times(flat[: self.sparse.width])
        if self.vectors.size:
            projected += self.vectors @ flat[self.sparse.width :]
        return projected.reshape(len(projected), *weights.shape[1:])

    def project_back(self, projected: Floats) -> Floats:
        """Multiply this matrix's transpose by an (n_words + 1, …) array, and return the (w_size, …) product."""
        flat = projected.reshape(len(projected), -1)
        weights = np.vstack([self.indicators.T @ flat, self.vectors.T @ flat])
        return weights.reshape(len(weights), *projected.shape[1:])


@dataclass(frozen=True)
class FirstOrderLexicon:
    """Makes a word's `w`: those of its features that training saw, and then its pretrained vector.

    Attributes:
        table: The features that training saw.
        vectors: The pretrained vectors, which are empty if the parser uses none.
        centre: (vector_dim,). The mean vector of the training words. It is subtracted from each vector.
        scale: The length that each vector then gets.
    """

    table: KeyTable
    vectors: Vectors
    centre: Floats
    scale: float

    @classmethod
    def fit(cls, features: WordFeatures, vectors: Vectors, scale: float) -> Self:
        """List the features of the training words. With a `scale` of 0, the vectors are left out."""
        if not scale:
            vectors = Vectors.none()
        seen_keys = sorted({vectors.key(form) for form in features.bank.forms.values})
        seen_vectors = vectors.lookup([key for key in seen_keys if key in vectors])
        centre = seen_vectors.sum(0) / max(len(seen_vectors), 1)
        return cls(KeyTable(features.word_keys(WORD_TEMPLATES)), vectors, centre, scale)

    def rows(self, features: WordFeatures) -> Ints:
        """Return the (n_words + 1, n_templates) rows of the words' features in `table`. The first is the form's."""
        return self.table.find(features.word_keys(WORD_TEMPLATES))

    def words(self, features: WordFeatures) -> WordMatrix:
        """Return the `w` of each word of `features.bank`."""
        rows = self.rows(features)
        starts = np.arange(0, rows.size + 1, rows.shape[1], dtype=np.int32)
        values = (rows > 0) * WORD_VALUES
        indicators = SparseMatrix(starts, rows.ravel(), values.ravel(), self.table.size)

        forms = features.bank.forms
        vectors = self.vectors.lookup([self.vectors.key(form) for form in forms.values])
        vectors -= self.centre * vectors.any(1, keepdims=True)  # A word with no vector keeps its zeros.
        vectors *= self.scale / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
        with_root = np.pad(vectors[forms.codes], [(0, 1), (0, 0)])
        return WordMatrix(indicators, with_root)

    def sources(self, features: WordFeatures) -> Ints:
        """Return each word's index in `VECTOR_SOURCES`, as (n_words,). An unseen word with a vector is `mapped`."""
        was_seen = self.rows(features)[:-1, 0] > 0
        has_vector = features.bank.forms.map(lambda form: self.vectors.key(form) in self.vectors)
        if_unseen = np.where(has_vector, VECTOR_SOURCES.index("mapped"), VECTOR_SOURCES.index("unknown"))
        return np.where(was_seen, VECTOR_SOURCES.index("trained"), if_unseen).astype(np.int32)
