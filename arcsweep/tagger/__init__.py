"""A part-of-speech tagger that predicts UPOS and XPOS together from a window of five words."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import in_place
from arcsweep.files.arrays import Arrays, load_arrays, save_arrays
from arcsweep.forking import each_between_forks
from arcsweep.morphology import NO_MORPHOLOGY, Morphology
from arcsweep.morphology.prediction import Inflects
from arcsweep.nn.layers import argmax_between, copy_into, padded_to_registers, score_classes, word_row
from arcsweep.nn.precomputed import WordTable, project
from arcsweep.nn.spelling import Spelling
from arcsweep.treebank import Column, Floats, Ints, Treebank, concatenate
from arcsweep.vectors import Vectors

WINDOW = 5
MARGIN = WINDOW // 2
MOST_FOLDS = 10


def fold_count(bank: Treebank) -> int:
    """How many folds the jackknife has."""
    return min(MOST_FOLDS, len(bank))


def padded(bank: Treebank) -> tuple[Ints, Ints]:
    """All form codes in one run, with `MARGIN` places of the code after the last around each sentence.

    Returns the run, and each word's place in it.
    """
    places = np.arange(len(bank.heads)) + MARGIN * (1 + np.repeat(np.arange(len(bank)), bank.lengths))
    run = np.full(len(places) + MARGIN * (len(bank) + 1), len(bank.forms.values), np.int32)
    run[places] = bank.forms.codes
    return run, places.astype(np.int32)


@dataclass(frozen=True)
class Tagger(Inflects):
    """A word is its fixed vector beside the sum of its features' vectors. One ReLU layer sees the window.

    Class `i` is the pair `upos[i]`, `xpos[i]`, so the two tags always agree. Lemmas and features are predicted from the
    same layer.
    """

    features: list[int]
    common: list[str]
    upos: list[str]
    xpos: list[str]
    weights: Arrays
    morphology: Morphology = NO_MORPHOLOGY

    @property
    def vector_dim(self) -> int:
        """The size of the word vectors that it was trained with."""
        return len(self.weights["padding"]) - int(self.weights["features"].shape[1])

    def tag(self, bank: Treebank, vectors: Vectors, keep_tags: bool = False) -> Treebank:
        """The same sentences with predicted tags, lemmas and features. With `keep_tags`, only tags of `_` change."""
        chunks = bank.without_morphology().chunks()
        parts = list(each_between_forks(self._tag(chunk, vectors, keep_tags) for chunk in chunks))
        tagged = parts[0] if len(parts) == 1 else concatenate(parts)
        return replace(bank, upos=tagged.upos, xpos=tagged.xpos, morphology=tagged.morphology)

    def _tag(self, bank: Treebank, vectors: Vectors, keep_tags: bool) -> Treebank:
        classes, states = self._classes(bank, vectors)
        upos, xpos = (column.take(classes) for column in self._columns)
        if keep_tags:
            upos, xpos = bank.upos.filled(upos), bank.xpos.filled(xpos)
        return replace(bank, upos=upos, xpos=xpos, morphology=self.inflected(bank.forms, upos, states))

    def _classes(self, bank: Treebank, vectors: Vectors) -> tuple[Ints, Floats]:
        weights = self.weights

        def make(forms: list[str]) -> tuple[Floats, Ints]:
            fixed = vectors.of_forms(forms) * weights["vector_scale"]
            spelt = weights["features"].take(self.spelling.ids(forms).T, 0).sum(0)
            return project(np.hstack([fixed, spelt]), self._window), np.zeros(len(forms), np.int32)

        if vectors not in self._tables:
            self._tables[vectors] = WordTable(self.common, project(weights["padding"][None], self._window)[0])
        tables, places, _ = self._tables[vectors].look_up(bank.forms.values, make)
        states = np.empty((len(bank.heads), len(weights["hidden_bias"]) * bool(self.morphology)), np.float32)
        classes, (hidden_bias, _, output_bias) = np.empty(len(bank.heads), np.int32), self._layers
        room = np.empty_like(hidden_bias), np.empty(len(hidden_bias), np.uint32), np.empty_like(output_bias)
        _classify(bank.starts, places[bank.forms.codes], tables, self._layers, len(self.upos), states, classes, room)
        return classes, states

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling(self.features)

    @cached_property
    def _columns(self) -> tuple[Column, Column]:
        return Column.of(self.upos), Column.of(self.xpos)

    @cached_property
    def _window(self) -> Floats:
        return np.ascontiguousarray(self.weights["window"].swapaxes(0, 1))

    @cached_property
    def _layers(self) -> tuple[Floats, Floats, Floats]:
        return self.weights["hidden_bias"].copy(), *padded_to_registers(self.weights["output"], self.weights["output_bias"])

    @cached_property
    def _tables(self) -> dict[Vectors, WordTable]:
        return {}

    def save(self, path: Path) -> None:
        facts = {"features": self.features, "common": self.common, "upos": self.upos, "xpos": self.xpos}
        save_arrays(path, self.weights, **facts, morphology=asdict(self.morphology))

    @classmethod
    def load(cls, path: Path) -> Self:
        weights, facts = load_arrays(path)
        return cls(facts["features"], facts["common"], facts["upos"], facts["xpos"], weights, Morphology.read(facts))


@in_place
def _classify(
    starts: Ints,
    places: Ints,
    tables: tuple[Floats, Floats],
    layers: tuple[Floats, Floats, Floats],
    count: int,
    states: Floats,
    classes: Ints,
    room: tuple[Floats, NDArray[np.uint32], Floats],
) -> None:
    """Fill in each word's class, of `count`, and its hidden units in `states`. The tables' place 0 is padding."""
    (hidden_bias, output, output_bias), (hidden, active, scores) = layers, room
    for sentence in range(len(starts) - 1):
        first, end = starts[sentence], starts[sentence + 1]
        for word in range(first, end):
            copy_into(hidden, hidden_bias)
            for slot in range(WINDOW):
                near = word + slot - MARGIN
                row = word_row(tables, places[near] if first <= near < end else 0, slot)
                for unit in range(len(hidden)):
                    hidden[unit] += row[unit]
            for unit in range(states.shape[1]):
                states[word, unit] = max(hidden[unit], 0)
            score_classes(hidden, False, output, output_bias, active, scores)
            classes[word] = argmax_between(scores, 0, count)
