"""A first-order parser's trained weights, and the scores that they give to arcs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from arcsweep.compiled import compiled
from arcsweep.decoders import best_sum
from arcsweep.files.arrays import Arrays, load_arrays, save_arrays
from arcsweep.files.integrity import check_fit
from arcsweep.parsers.linear.candidates import CandidateArcs
from arcsweep.parsers.linear.key_table import KeyTable
from arcsweep.parsers.lowrank.features import ArcFeatures
from arcsweep.parsers.lowrank.lexicon import FirstOrderLexicon
from arcsweep.treebank import Floats, Ints
from arcsweep.vectors import Vectors

# The two roles in which a word is projected.
AS_HEAD, AS_DEPENDENT = 0, 1


@dataclass(frozen=True)
class FirstOrderScorer:
    """Scores an arc by the sum of its features' weights, plus a term that joins projections of its two words' `w`.

    Attributes:
        table: The features of arcs that have weights.
        weights: (table.size, N_SPANS). What each feature, in all its variants, adds to an arc of each span.
        lexicon: It makes each word's `w`.
        projection: (w_size, 2 roles, 2 directions, width).
        labelled: If true, the width counts labels, and the term is the best label's sum of the two projections.
            If false, `projection` holds the factors of the matrix `A`, and the term is their inner product.
    """

    table: KeyTable
    weights: Floats
    lexicon: FirstOrderLexicon
    projection: Floats
    labelled: bool = False

    def scores(self, features: ArcFeatures, arcs: CandidateArcs) -> Floats:
        """Return the (n_arcs,) scores of these arcs between the words of `features.bank`."""
        scores = np.concatenate([feature_scores(self.table, self.weights, features, batch) for batch in arcs.batches()])
        if self.projection.size:
            projected = self.lexicon.words(features).project(self.projection)
            if self.labelled:
                scores += best_labels(projected, *arcs.ends)[0]
            else:
                scores += bilinear_scores(projected, *arcs.ends)
        return scores

    def save(self, path: Path) -> None:
        arrays: Arrays = {
            "keys": self.table.keys,
            "weights": self.weights,
            "projection": self.projection,
            "word_keys": self.lexicon.table.keys,
            "centre": self.lexicon.centre,
        }
        save_arrays(path, arrays, labelled=self.labelled, vector_scale=self.lexicon.scale)

    @classmethod
    def load(cls, path: Path, vectors: Vectors) -> Self:
        arrays, facts = load_arrays(path)
        vector_dim = len(arrays["centre"])
        if not vector_dim:
            vectors = Vectors.none()
        check_fit(path.name, vector_dim, "the word vectors", vectors.dim)
        lexicon = FirstOrderLexicon(KeyTable(arrays["word_keys"]), vectors, arrays["centre"], facts["vector_scale"])
        return cls(KeyTable(arrays["keys"]), arrays["weights"], lexicon, arrays["projection"], facts["labelled"])


def feature_scores(table: KeyTable, weights: Floats, features: ArcFeatures, arcs: CandidateArcs) -> Floats:
    """Return the (n_arcs,) sums of the weights of each arc's features. `weights` is (table.size, N_SPANS)."""
    starts, keys = features.arc_keys(arcs)
    return _sum_weights(weights, starts, table.find(keys), arcs.spans)


@compiled
def _sum_weights(weights: Floats, starts: Ints, rows: Ints, spans: Ints) -> Floats:
    """Return for each arc `i` the sum of `weights[rows[starts[i]:starts[i + 1]], spans[i]]`."""
    sums = np.empty(len(spans), np.float32)
    for arc, span in enumerate(spans):
        total = np.float32(0)
        for row in rows[starts[arc] : starts[arc + 1]]:
            total += weights[np.uint32(row), np.uint32(span)]  # An unsigned index needs no check for a negative one.
        sums[arc] = total
    return sums


@compiled
def best_labels(projected: Floats, head_words: Ints, words: Ints, spans: Ints) -> tuple[Floats, Ints]:
    """Find each arc's best label.

    Args:
        projected: (n_words + 1, 2 roles, 2 directions, n_labels).
        head_words, words, spans: (n_arcs,), as `CandidateArcs.ends` gives them.

    Returns:
        The (n_arcs,) scores of the best labels, and the (n_arcs,) labels.
    """
    scores = np.empty(len(words), np.float32)
    labels = np.empty(len(words), np.int32)
    for arc, span in enumerate(spans):
        head = projected[head_words[arc], AS_HEAD, span % 2]
        dependent = projected[words[arc], AS_DEPENDENT, span % 2]
        scores[arc], labels[arc] = best_sum(head, dependent)
    return scores, labels


@compiled
def bilinear_scores(projected: Floats, head_words: Ints, words: Ints, spans: Ints) -> Floats:
    """Compute each arc's `w_hᵀ A w_c`.

    Args:
        projected: (n_words + 1, 2 roles, 2 directions, rank).
        head_words, words, spans: (n_arcs,), as `CandidateArcs.ends` gives them.

    Returns:
        (n_arcs,).
    """
    scores = np.empty(len(words), np.float32)
    for arc, span in enumerate(spans):
        head = projected[head_words[arc], AS_HEAD, span % 2]
        dependent = projected[words[arc], AS_DEPENDENT, span % 2]
        total = np.float32(0)
        for column in range(len(head)):
            total += head[column] * dependent[column]
        scores[arc] = total
    return scores
