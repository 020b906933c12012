"""Labels for roots, in treebanks that give them several."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from arcsweep.files.arrays import load_arrays, save_arrays
from arcsweep.parsers.classes import labels_where
from arcsweep.parsers.linear.candidates import CandidateArcs
from arcsweep.parsers.linear.features import CHILD_TEMPLATES, WordFeatures, mixed
from arcsweep.parsers.linear.softmax import FiredFeatures, SoftmaxRegression
from arcsweep.treebank import Column, Ints, Treebank

ROOTS_FILE = "roots.safetensors"
ROOT_TEMPLATES = [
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
    """Labels the word whose head is the root, from its own features and those of its children.

    Attributes:
        labels: The labels that roots had in training, commonest first.
        regression: It chooses among `labels`.
    """

    labels: list[str]
    regression: SoftmaxRegression

    @classmethod
    def fit(cls, bank: Treebank, seed: int) -> Self | None:
        """Train on the labelled roots. Return None if they all have one label, so that there is nothing to predict."""
        has_label = bank.labels.map(lambda label: label != "_", np.bool_)
        examples = np.flatnonzero((bank.heads == 0) & has_label)
        counts = Counter(bank.labels.take(examples).tolist())
        labels = [label for label, _ in counts.most_common()]
        if len(labels) < 2:
            return None
        features = _root_features(bank, bank.heads)
        return cls(labels, SoftmaxRegression.fit(features, bank.labels, labels, examples, seed))

    def relabel(self, bank: Treebank, heads: Ints, labels: Column) -> Column:
        """Return `labels`, with a predicted one for each word whose head is 0. `heads` is (n_words,)."""
        best = self.regression.predict(_root_features(bank, heads), len(heads))
        predicted = Column.of(self.labels).take(best)
        return labels_where(heads == 0, predicted, labels)

    def save(self, folder: Path) -> None:
        save_arrays(folder / ROOTS_FILE, self.regression.to_arrays(), labels=self.labels)

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays, facts = load_arrays(folder / ROOTS_FILE)
        return cls(facts["labels"], SoftmaxRegression.from_arrays(arrays))


def _root_features(bank: Treebank, heads: Ints) -> FiredFeatures:
    """Return the features of the words whose head is 0. `heads` is (n_words,)."""
    features = WordFeatures(bank)
    roots = np.flatnonzero(heads == 0)
    root_keys = features.word_keys(ROOT_TEMPLATES)[roots]

    arcs = CandidateArcs.of_heads(bank, heads)
    between_words = arcs[arcs.heads > 0]
    to_children = between_words[heads[between_words.head_words] == 0]
    directions = to_children.spans[:, None] % 2
    child_keys = mixed(features.pair_keys(CHILD_TEMPLATES, to_children) + directions)
    return FiredFeatures.of((roots, root_keys), (to_children.head_words, child_keys))
