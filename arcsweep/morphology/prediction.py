"""From a network's state for each word to its features and its lemma, without torch."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import in_place
from arcsweep.family import Arcs
from arcsweep.files.arrays import Arrays
from arcsweep.morphology import NO_MORPHOLOGY, Morphology
from arcsweep.morphology.scripts import Script, lower
from arcsweep.pickling import PicklesWithoutCaches
from arcsweep.treebank import Column, Floats, Ints, Treebank

SCRIPTS = 12  # How many of a word's likeliest are tried.
KNOWN_LEMMA, KNOWN_CUT = 5.0, 3.0  # What a script gains if training saw its result, or saw it cut the same letters.


class _Choices:
    """Ranks the classes that a word's tag allows. A tag that training never saw allows all."""

    def __init__(self, by_tag: Iterable[list[int]], every: range, weights: Floats, bias: Floats) -> None:
        self._classes = [np.array([one for one in own if one in every] or every, np.int32) for own in [*by_tag, []]]
        self._layers = [(weights[own].T.copy(), bias[own]) for own in self._classes]

    def best(self, states: Floats, words: NDArray[Any], tags: Ints, count: int) -> tuple[Ints, Floats]:
        """The best `count` classes of each of these words, in order, and their scores. If it has fewer, -1 follows."""
        classes, scores = np.full((len(words), count), -1, np.int32), np.full((len(words), count), -np.inf, np.float32)
        for tag in np.unique(tags := tags[words]).tolist():
            rows, (weights, bias) = np.flatnonzero(tags == tag), self._layers[tag]
            _rank(states[words[rows]] @ weights, bias, self._classes[tag], rows, classes, scores)
        return classes, scores


class Inflects(PicklesWithoutCaches):
    """Makes a dataclass with these fields `Inflecting`. Its weights are those of a network that holds `Heads`."""

    if TYPE_CHECKING:
        __dataclass_fields__: ClassVar[dict[str, Any]]

        @property
        def weights(self) -> Arrays: ...

    morphology: Morphology

    @property
    def morphology_columns(self) -> list[str]:
        return self.morphology.columns

    def without_morphology(self) -> Self:
        return replace(self, morphology=NO_MORPHOLOGY)

    def inflected(self, forms: Column, upos: Column, states: Floats) -> dict[str, Column]:
        """Each word gets the best of what training saw with its UPOS. `states` has a row for each word."""
        return self._predictor.columns(forms, upos, states) if self.morphology else {}

    def inflected_arcs(self, given: Treebank, arcs: Arcs, states: Floats) -> Arcs:
        """For a parser that tags. A UPOS that was `given` counts in place of its own."""
        assert arcs.tags
        return replace(arcs, morphology=self.inflected(given.forms, given.upos.filled(arcs.tags[0]), states))

    @cached_property
    def _predictor(self) -> "_Predictor":
        return _Predictor(self.morphology, self.weights)


class _Predictor:
    def __init__(self, morphology: Morphology, weights: Arrays) -> None:
        self._morphology, self._tags = morphology, {tag: number for number, tag in enumerate(morphology.classes)}
        own, shared, bias = (weights[f"morphology.{name}"] for name in ("own", "shared", "bias"))
        layer, first = own + morphology.traits @ shared, len(morphology.bundles)
        self._of_bundles, self._of_scripts = (
            _Choices(morphology.classes.values(), every, layer, bias)
            for every in (range(first), range(first, len(own)))
        )
        scripts = zip(map(Script._make, morphology.scripts), map(frozenset, morphology.cuts), strict=True)
        self._scripts = dict(enumerate(scripts, first))
        self._lemmas = {tag: frozenset(lemmas) for tag, lemmas in morphology.lemmas.items()}

    def columns(self, forms: Column, upos: Column, states: Floats) -> dict[str, Column]:
        found, tags = {}, upos.map(lambda tag: self._tags.get(tag, len(self._tags)))
        if self._morphology.lemmas:
            found["lemmas"] = self._lemmatised(forms, upos, tags, states)
        if bundles := self._morphology.bundles:
            best = self._of_bundles.best(states, np.arange(len(tags)), tags, 1)[0]
            found["feats"] = Column(bundles, best[:, 0]).take(np.arange(len(tags)))
        return found

    def _lemmatised(self, forms: Column, upos: Column, tags: Ints, states: Floats) -> Column:
        """The lexicon is asked once for each pair of a form and a UPOS. The words that it lacks get scripts."""
        pairs, places = np.unique(forms.codes.astype(np.int64) * len(upos.values) + upos.codes, return_inverse=True)
        composed = [normalize("NFC", form) for form in forms.values]
        lexicons = [self._morphology.lexicon.get(tag, {}) for tag in upos.values]
        lemmas = [
            lexicons[tag].get(composed[form]) or lexicons[tag].get(lower(composed[form]), "")
            for form, tag in zip(*(part.tolist() for part in np.divmod(pairs, len(upos.values))), strict=True)
        ]
        words = np.flatnonzero(~np.fromiter(map(bool, lemmas), np.bool_, len(lemmas))[places])
        places[words] = len(lemmas) + np.arange(len(words))
        scripts, scores = self._of_scripts.best(states, words, tags, SCRIPTS)
        rows = zip(forms.codes[words].tolist(), upos.codes[words].tolist(), scripts, scores, strict=True)
        lemmas += [self._edited(composed[form], upos.values[tag], one, other) for form, tag, one, other in rows]
        return Column.of(lemmas).take(places)

    def _edited(self, form: str, tag: str, scripts: Ints, scores: Floats) -> str:
        best, highest, known, lowered = form, -np.inf, self._lemmas.get(tag, ()), lower(form)
        for number, score in zip(scripts.tolist(), scores.tolist(), strict=True):
            if score + KNOWN_LEMMA + KNOWN_CUT <= highest or number < 0:
                break
            script, cuts = self._scripts[number]
            lemma, cut = script.edit(lowered) if script.case == "lower" else script.apply(form)
            if lemma and (score := score + KNOWN_LEMMA * (lemma in known) + KNOWN_CUT * (cut in cuts)) > highest:
                best, highest = lemma, score
        return normalize("NFC", best)


@in_place
def _rank(products: Floats, bias: Floats, allowed: Ints, rows: NDArray[Any], classes: Ints, scores: Floats) -> None:
    for number in range(len(rows)):
        row = rows[number]
        for choice in range(len(allowed)):
            score, place = products[number, choice] + bias[choice], classes.shape[1] - 1
            if score > scores[row, place] or classes[row, place] < 0:
                while place and (score > scores[row, place - 1] or classes[row, place - 1] < 0):
                    classes[row, place], scores[row, place] = classes[row, place - 1], scores[row, place - 1]
                    place -= 1
                classes[row, place], scores[row, place] = allowed[choice], score
