"""Labels for the arcs of a finished tree."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.files.arrays import load_arrays, save_arrays
from arcsweep.parsers.linear.candidates import CandidateArcs
from arcsweep.parsers.linear.features import CHILD_TEMPLATES, WordFeatures, mixed
from arcsweep.parsers.linear.softmax import FiredFeatures, SoftmaxRegression
from arcsweep.parsers.lowrank.features import for_both_tags
from arcsweep.scores import Indices, log_softmax
from arcsweep.treebank import Column, Floats, Ints

LABEL_TEMPLATES = for_both_tags(
    (1, ["| form", "| tag", "| last1 upos", "| last2 upos", "| last3", "| shape upos", "form |"]),
    (1, ["tag |", "tag | tag", "form | upos", "upos | form", "last2 upos | upos", "upos | last2 upos"]),
    (1, ["upos | tag-1 upos", "upos | upos tag+1", "upos-1 upos | upos", "upos upos+1 | upos"]),
    (1, ["| form-1 upos", "| upos form+1"]),
)


@dataclass(frozen=True)
class ListedLabels:
    """`LabelScores` that are at hand for every word, as (n_words, n_labels) logits."""

    labels: list[str]
    logits: Floats

    def scores(self, words: Indices) -> Floats:
        return log_softmax(self.logits[words])


@dataclass(frozen=True)
class ArcLabeller:
    """Labels each arc from its own features and those of the arcs around it.

    Attributes:
        root: The commonest label of roots.
        labels: The labels of arcs between words.
        regression: It chooses among `labels`.
    """

    root: str
    labels: list[str]
    regression: SoftmaxRegression

    @classmethod
    def fit(cls, features: WordFeatures, seed: int) -> Self:
        """Train on the labelled arcs of `features.bank`. A corpus with no labels gets `root` and `dep`."""
        bank = features.bank
        root_counts = Counter(bank.labels.take(np.flatnonzero(bank.heads == 0)).tolist())
        del root_counts["_"]
        root = max(sorted(root_counts), key=lambda label: root_counts[label], default="root")
        # A label that all roots share means "root", so no other word may get it.
        barred = ("_",) if len(root_counts) > 1 else ("_", root)
        is_usable = bank.labels.map(lambda label: label not in barred, np.bool_)
        examples = np.flatnonzero((bank.heads > 0) & is_usable)
        labels = sorted(bank.labels.take(examples).values)
        if not labels:
            labels = ["_"] if root == "dep" else ["dep"]
        regression = SoftmaxRegression.fit(_label_features(features, bank.heads), bank.labels, labels, examples, seed)
        return cls(root, labels, regression)

    def label(self, features: WordFeatures, heads: Ints) -> tuple[Column, ListedLabels]:
        """Return each word's label and the scores of all, given the (n_words,) `heads`. A root gets `root`."""
        logits = self.regression.logits(_label_features(features, heads), len(heads))
        best = np.where(heads == 0, 0, logits.argmax(1) + 1)
        return Column.of([self.root, *self.labels]).take(best), ListedLabels(self.labels, logits)

    def save(self, path: Path) -> None:
        save_arrays(path, self.regression.to_arrays(), root=self.root, labels=self.labels)

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, facts = load_arrays(path)
        return cls(facts["root"], facts["labels"], SoftmaxRegression.from_arrays(arrays))


def _label_features(features: WordFeatures, heads: Ints) -> FiredFeatures:
    """Return each word's features, which are those of the arc into it and of the arcs to its children.

    Args:
        features: The features of the treebank's words.
        heads: (n_words,).
    """
    arcs = CandidateArcs.of_heads(features.bank, heads)
    arcs = arcs[arcs.heads > 0]
    directions = arcs.spans % 2
    upos = np.append(features.atoms["upos"], 0)  # The index -1 stands for no word.
    head_word_of = np.full(len(heads), -1)
    head_word_of[arcs.words] = arcs.head_words
    grandparent_upos = upos[head_word_of[arcs.head_words]]
    previous_siblings, next_siblings = _siblings(arcs)

    template_keys = mixed(features.pair_keys(LABEL_TEMPLATES, arcs)) + 256 * directions[:, None]
    tag_pairs = mixed(mixed(upos[arcs.head_words]) + upos[arcs.words] + directions)
    contexts = [
        arcs.spans,
        grandparent_upos,
        upos[previous_siblings],
        upos[next_siblings],
        upos[previous_siblings] + mixed(upos[next_siblings]),
    ]
    context_keys = [mixed(mixed(tag_pairs + number) + context) for number, context in enumerate(contexts)]
    own_keys = np.column_stack([template_keys, *context_keys])

    as_child = mixed(features.pair_keys(CHILD_TEMPLATES, arcs)) + 256 * directions[:, None]
    child_keys = np.hstack([mixed(as_child), mixed(as_child + grandparent_upos[:, None])])
    return FiredFeatures.of((arcs.words, own_keys), (arcs.head_words, child_keys))


def _siblings(arcs: CandidateArcs) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the previous and the next word with the same head as each arc's dependent, or -1. Each is (n_arcs,)."""
    by_head = np.argsort(arcs.head_words, kind="stable")
    share_a_head = np.diff(arcs.head_words[by_head]) == 0
    earlier = by_head[:-1][share_a_head]
    later = by_head[1:][share_a_head]
    previous_siblings = np.full(len(arcs), -1)
    previous_siblings[later] = arcs.words[earlier]
    next_siblings = np.full(len(arcs), -1)
    next_siblings[earlier] = arcs.words[later]
    return previous_siblings, next_siblings
