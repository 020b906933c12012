"""Labels for roots, in treebanks that give them several. The transition parser uses them too."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from arcsweep.files.arrays import load_arrays, save_arrays
from arcsweep.parsers.linear.candidates import CandidateArcs
from arcsweep.parsers.linear.key_table import Keys, KeyTable
from arcsweep.parsers.lowrank.features import Features, mixed
from arcsweep.parsers.lowrank.labeller import CHILD_TEMPLATES, fit_softmax, likeliest
from arcsweep.treebank import Column, Floats, Ints, Treebank

TEMPLATES = [
    "",
    "form",
    "upos",
    "xpos",
    "last1 upos",
    "last2 upos",
    "last3",
    "shape upos",
    "upos-1 upos",
    "upos upos+1",
]


@dataclass(frozen=True)
class RootLabeller:
    """A softmax regression over the features of a root and its children. `weights` is (table.size, len(labels))."""

    labels: list[str]  # Commonest first.
    table: KeyTable
    weights: Floats

    @classmethod
    def fit(cls, bank: Treebank, seed: int) -> Self | None:
        """None where roots have one label, so that there is nothing to predict."""
        examples = np.flatnonzero((bank.heads == 0) & bank.labels.map("_".__ne__, np.bool_))
        labels = [label for label, _ in Counter(bank.labels.take(examples).tolist()).most_common()]
        if len(labels) < 2:
            return None
        return cls(labels, *fit_softmax(*_keys(Features(bank), bank.heads), bank.labels, labels, examples, seed))

    def relabel(self, bank: Treebank, heads: Ints, labels: Column) -> Column:
        """`labels`, with a predicted one for each word whose head is 0."""
        best = likeliest(self.table, self.weights, *_keys(Features(bank), heads), len(heads))
        both = Column.join([labels, Column.of(self.labels).take(best)])
        return both.take(np.arange(len(heads)) + len(heads) * (heads == 0))

    def save(self, path: Path) -> None:
        save_arrays(path, {"keys": self.table.keys, "weights": self.weights}, labels=self.labels)

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, facts = load_arrays(path)
        return cls(facts["labels"], KeyTable(arrays["keys"]), arrays["weights"])


def _keys(features: Features, heads: Ints) -> tuple[Ints, Keys]:
    """Features of the roots, as two flat arrays: the words, and the keys."""
    roots, arcs = np.flatnonzero(heads == 0), CandidateArcs.of_heads(features.bank, heads)
    arcs = arcs[arcs.heads > 0]
    arcs = arcs[heads[arcs.head_words] == 0]
    own = features.word_keys(TEMPLATES)[roots]
    pairs = features.word_keys(CHILD_TEMPLATES)[arcs.head_words] + features.word_keys(CHILD_TEMPLATES, 1)[arcs.words]
    children = mixed(pairs + arcs.spans[:, None] % 2)
    words = np.append(np.repeat(roots, own.shape[1]), np.repeat(arcs.head_words, children.shape[1]))
    return words.astype(np.int32), np.append(own, children)
