"""Trained weights, and the scores that they give to arcs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from arcsweep.compiled import compiled
from arcsweep.files.arrays import Arrays, load_arrays, save_arrays
from arcsweep.files.integrity import check_fit
from arcsweep.parsers.linear.candidates import CandidateArcs
from arcsweep.parsers.linear.key_table import KeyTable
from arcsweep.parsers.lowrank.features import Features
from arcsweep.parsers.lowrank.lexicon import FirstOrderLexicon
from arcsweep.treebank import Floats, Ints
from arcsweep.vectors import Vectors


@dataclass(frozen=True)
class Scorer:
    """An arc's score is the sum of its features' weights, and a term that joins projections of its two words' `w`.

    Attributes:
        weights: (table.size, N_SPANS). What each feature, in all its variants, adds to an arc of each span.
        projection: (size of `w`, 2, 2, width). For a head, then a dependent; in each direction.
        labelled: If so, the width counts labels, and the term is the best label's sum of the two projections.
            If not, `projection` holds the factors of `A`, and the term is their inner product.
    """

    table: KeyTable
    weights: Floats
    lexicon: FirstOrderLexicon
    projection: Floats
    labelled: bool = False

    def scores(self, features: Features, arcs: CandidateArcs) -> Floats:
        scores = np.concatenate([feature_scores(self.table, self.weights, features, batch) for batch in arcs.batches()])
        if self.projection.size:
            projected = self.lexicon.words(features).project(self.projection)
            scores += best_labels(projected, *arcs.ends)[0] if self.labelled else products(projected, *arcs.ends)
        return scores

    def save(self, path: Path) -> None:
        arrays: Arrays = {"keys": self.table.keys, "weights": self.weights, "projection": self.projection}
        arrays |= {"word_keys": self.lexicon.table.keys, "centre": self.lexicon.centre}
        save_arrays(path, arrays, labelled=self.labelled, vector_scale=self.lexicon.scale)

    @classmethod
    def load(cls, path: Path, vectors: Vectors) -> Self:
        arrays, facts = load_arrays(path)
        used = vectors if len(arrays["centre"]) else Vectors.none()
        check_fit(path.name, len(arrays["centre"]), "the word vectors", used.dim)
        lexicon = FirstOrderLexicon(KeyTable(arrays["word_keys"]), used, arrays["centre"], facts["vector_scale"])
        return cls(KeyTable(arrays["keys"]), arrays["weights"], lexicon, arrays["projection"], facts["labelled"])


def feature_scores(table: KeyTable, weights: Floats, features: Features, arcs: CandidateArcs) -> Floats:
    starts, keys = features.arc_keys(arcs)
    return _sums(weights, starts, table.find(keys), arcs.spans)


@compiled
def _sums(weights: Floats, starts: Ints, rows: Ints, spans: Ints) -> Floats:
    sums = np.empty(len(spans), np.float32)
    for arc, span in enumerate(spans):
        total = np.float32(0)
        for row in rows[starts[arc] : starts[arc + 1]]:
            total += weights[np.uint32(row), np.uint32(span)]
        sums[arc] = total
    return sums


@compiled
def best_labels(projected: Floats, heads: Ints, words: Ints, spans: Ints) -> tuple[Floats, Ints]:
    """Each arc's best label's score, and that label. `projected` is (n_words + 1, 2, 2, n_labels)."""
    scores, labels = np.empty(len(words), np.float32), np.empty(len(words), np.int32)
    for arc, span in enumerate(spans):
        head, dependent = projected[heads[arc], 0, span % 2], projected[words[arc], 1, span % 2]
        best, chosen = -np.inf, 0
        for label in range(len(head)):
            if head[label] + dependent[label] > best:
                best, chosen = head[label] + dependent[label], label
        scores[arc], labels[arc] = best, chosen
    return scores, labels


@compiled
def products(projected: Floats, heads: Ints, words: Ints, spans: Ints) -> Floats:
    """Each arc's `w_hᵀ A w_c`. `projected` is (n_words + 1, 2, 2, rank)."""
    scores = np.empty(len(words), np.float32)
    for arc, span in enumerate(spans):
        head, dependent = projected[heads[arc], 0, span % 2], projected[words[arc], 1, span % 2]
        total = np.float32(0)
        for column in range(len(head)):
            total += head[column] * dependent[column]
        scores[arc] = total
    return scores
