"""A part-of-speech tagger that predicts UPOS and XPOS together from a window of five words."""

import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Self

import numpy as np

from arcsweep.files import Arrays, load_arrays, save_arrays
from arcsweep.treebank import Column, Ints, Treebank
from arcsweep.vectors import Vectors

WINDOW = 5
MARGIN = WINDOW // 2


def fold_count(bank: Treebank) -> int:
    """How many folds the jackknife has."""
    return min(10, len(bank))


def spelling(form: str) -> list[str]:
    """A word's features. The first is the word itself."""
    word = unicodedata.normalize("NFC", form)
    lower = word.lower()
    kinds = ("X" if c.isupper() else "x" if c.isalpha() else "0" if c.isdigit() else c for c in word[:20])
    shape = "".join(kind * min(len(list(run)), 2) for kind, run in groupby(kinds))
    ends = [f"{size}{lower[-size:]}" for size in (1, 2, 3, 4)]
    return [f"w{lower}", f"s{shape}", f"p{lower[:1]}", f"q{lower[:3]}", *ends]


def feature_ids(forms: list[str], index: dict[str, int]) -> Ints:
    """(len(forms), features a word). A feature that training did not keep is 0."""
    ids = [index.get(feature, 0) for form in forms for feature in spelling(form)]
    return np.array(ids, np.int32).reshape(-1, len(spelling("")))


def padded(bank: Treebank) -> tuple[Ints, Ints]:
    """All form codes in one run, with `MARGIN` places of the code after the last around each sentence.

    Returns the run, and each word's place in it.
    """
    places = np.arange(len(bank.heads)) + MARGIN * (1 + np.repeat(np.arange(len(bank)), bank.lengths))
    run = np.full(len(places) + MARGIN * (len(bank) + 1), len(bank.forms.values), np.int32)
    run[places] = bank.forms.codes
    return run, places.astype(np.int32)


@dataclass(frozen=True)
class Tagger:
    """A word is its fixed vector beside the sum of its features' vectors. One ReLU layer sees the window.

    Class `i` is the pair `upos[i]`, `xpos[i]`, so the two tags always agree.
    """

    features: list[str]
    upos: list[str]
    xpos: list[str]
    weights: Arrays

    @cached_property
    def index(self) -> dict[str, int]:
        return {feature: number for number, feature in enumerate(self.features, 1)}

    def tag(self, bank: Treebank, vectors: Vectors) -> Treebank:
        """The same sentences with predicted tags."""
        classes = np.concatenate([self._classes(chunk, vectors) for chunk in bank.chunks()])
        return replace(bank, upos=Column.of(self.upos).take(classes), xpos=Column.of(self.xpos).take(classes))

    def _classes(self, bank: Treebank, vectors: Vectors) -> Ints:
        weights, forms = self.weights, bank.forms.values
        fixed = vectors.lookup([vectors.key(form) for form in forms]) * weights["vector_scale"]
        words = np.hstack([fixed, weights["features"][feature_ids(forms, self.index)].sum(1)])
        # What each distinct word, and the padding, adds to the hidden layer from each place in the window.
        table = np.vstack([words, weights["padding"]]) @ weights["window"]
        run, places = padded(bank)
        hidden = weights["hidden_bias"] + table[0][run[places - MARGIN]]
        for slot in range(1, WINDOW):
            hidden += table[slot][run[places + slot - MARGIN]]
        scores = np.maximum(hidden, 0, out=hidden) @ weights["output"] + weights["output_bias"]
        classes: Ints = scores.argmax(1).astype(np.int32)
        return classes

    def save(self, path: Path) -> None:
        save_arrays(path, self.weights, features=self.features, upos=self.upos, xpos=self.xpos)

    @classmethod
    def load(cls, path: Path) -> Self:
        weights, facts = load_arrays(path)
        return cls(**facts, weights=weights)
