"""Labels for the arcs of a tree."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import compiled
from arcsweep.files.arrays import load_arrays, save_arrays
from arcsweep.parsers.linear.candidates import CandidateArcs
from arcsweep.parsers.linear.key_table import Keys, KeyTable
from arcsweep.parsers.linear.sparse import SparseMatrix
from arcsweep.parsers.lowrank.features import Features, for_both_tags, mixed
from arcsweep.treebank import Column, Floats, Ints

EPOCHS, RATE = 8, 0.3
TEMPLATES = for_both_tags(
    dict.fromkeys(["| form", "| tag", "| last1 upos", "| last2 upos", "| last3", "| shape upos", "form |"], 1)
    | dict.fromkeys(["tag |", "tag | tag", "form | upos", "upos | form", "last2 upos | upos", "upos | last2 upos"], 1)
    | dict.fromkeys(["upos | tag-1 upos", "upos | upos tag+1", "upos-1 upos | upos", "upos upos+1 | upos"], 1)
    | dict.fromkeys(["| form-1 upos", "| upos form+1"], 1)
)
CHILD_TEMPLATES = ["upos | form", "upos | upos", "upos | xpos"]  # Of the arcs below the one that is labelled.


@dataclass(frozen=True)
class Labeller:
    """A softmax regression over the features of an arc and its neighbours. `weights` is (table.size, len(labels))."""

    root: str
    labels: list[str]
    table: KeyTable
    weights: Floats

    @classmethod
    def fit(cls, features: Features, seed: int) -> Self:
        """A corpus with no labels gets `root` and `dep`."""
        bank = features.bank
        at_roots = Counter(
            label for label in bank.labels.take(np.flatnonzero(bank.heads == 0)).tolist() if label != "_"
        )
        root = max(sorted(at_roots), key=at_roots.__getitem__, default="root")
        barred = ("_",) if len(at_roots) > 1 else ("_", root)  # A label that all roots share means "root".
        examples = np.flatnonzero((bank.heads > 0) & bank.labels.map(lambda label: label not in barred, np.bool_))
        labels = sorted(bank.labels.take(examples).values) or ["_" if root == "dep" else "dep"]
        return cls(root, labels, *fit_softmax(*_keys(features, bank.heads), bank.labels, labels, examples, seed))

    def label(self, features: Features, heads: Ints) -> Column:
        """Words with head 0 get the commonest label of roots."""
        best = likeliest(self.table, self.weights, *_keys(features, heads), len(heads))
        return Column.of([self.root, *self.labels]).take(np.where(heads == 0, 0, best + 1))

    def save(self, path: Path) -> None:
        save_arrays(path, {"keys": self.table.keys, "weights": self.weights}, root=self.root, labels=self.labels)

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, facts = load_arrays(path)
        return cls(facts["root"], facts["labels"], KeyTable(arrays["keys"]), arrays["weights"])


def _keys(features: Features, heads: Ints) -> tuple[Ints, Keys]:
    """Features of the arcs into words, as two flat arrays: the words, and the keys."""
    arcs = CandidateArcs.of_heads(features.bank, heads)
    arcs, upos = arcs[arcs.heads > 0], np.append(features.atoms["upos"], 0)
    above = np.full(len(heads), -1)
    above[arcs.words] = arcs.head_words
    own, children = (
        mixed(features.word_keys(templates)[arcs.head_words] + features.word_keys(templates, 1)[arcs.words])
        + arcs.spans[:, None] % 2 * 256
        for templates in (TEMPLATES, CHILD_TEMPLATES)
    )
    order = np.argsort(arcs.head_words, kind="stable")
    siblings, same = np.full((2, len(arcs)), -1), np.diff(arcs.head_words[order]) == 0
    siblings[0, order[1:][same]], siblings[1, order[:-1][same]] = (
        arcs.words[order[:-1][same]],
        arcs.words[order[1:][same]],
    )
    contexts = [arcs.spans, upos[above[arcs.head_words]], *upos[siblings], upos[siblings[0]] + mixed(upos[siblings[1]])]
    pair = mixed(mixed(upos[arcs.head_words]) + upos[arcs.words] + arcs.spans % 2)
    own = np.column_stack([own, *(mixed(mixed(pair + number) + context) for number, context in enumerate(contexts))])
    children = np.hstack([mixed(children), mixed(children + upos[above[arcs.head_words], None])])
    words = np.append(np.repeat(arcs.words, own.shape[1]), np.repeat(arcs.head_words, children.shape[1]))
    return words, np.append(own, children)


def fit_softmax(
    words: Ints, keys: Keys, gold: Column, labels: list[str], examples: NDArray[np.intp], seed: int
) -> tuple[KeyTable, Floats]:
    """Learn the labels of the words `examples`, where word `words[i]` has the feature `keys[i]`."""
    targets = gold.map(lambda label: labels.index(label) if label in labels else -1)
    distinct, counts = np.unique(keys, return_counts=True)
    table = KeyTable(distinct[counts > 1])
    matrix = _matrix(table, words, keys, len(targets))
    order = np.random.default_rng(seed).permuted(np.tile(examples, (EPOCHS, 1)), axis=1).ravel()
    weights = np.zeros((table.size, len(labels)), np.float32)
    _adagrad(weights, matrix.starts, matrix.columns, targets, order)
    return table, weights


def likeliest(table: KeyTable, weights: Floats, words: Ints, keys: Keys, n_words: int) -> NDArray[np.intp]:
    """(n_words,): the number of each word's best label."""
    best: NDArray[np.intp] = _matrix(table, words, keys, n_words).times(weights).argmax(1)
    return best


def _matrix(table: KeyTable, words: Ints, keys: Keys, n_words: int) -> SparseMatrix:
    """(n_words, table.size), with a one for each known feature of each word."""
    rows = table.find(keys)
    return SparseMatrix.of_ones(words[rows > 0], rows[rows > 0], n_words, table.size)


@compiled
def _adagrad(weights: Floats, starts: Ints, rows: Ints, targets: Ints, order: NDArray[np.intp]) -> None:
    """AdaGrad on the softmax loss, with one step size a feature."""
    squares, n_labels = np.ones(len(weights), np.float32), weights.shape[1]
    for word in order:
        active, scores = rows[starts[word] : starts[word + 1]], np.zeros(n_labels, np.float32)
        for row in active:
            for label in range(n_labels):
                scores[label] += weights[row, label]
        gradient = np.exp(scores - scores.max())
        gradient /= gradient.sum()
        gradient[targets[word]] -= 1
        square = (gradient**2).sum()
        for row in active:
            squares[row] += square
            rate = np.float32(RATE) / np.sqrt(squares[row])
            for label in range(n_labels):
                weights[row, label] -= rate * gradient[label]
