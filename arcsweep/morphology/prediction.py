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

# How many of a word's likeliest scripts are tried.
SCRIPTS_TRIED = 12
# What a script's score gains if training saw the lemma that it makes.
KNOWN_LEMMA_BONUS = 5.0
# What a script's score gains if training saw it cut the same letters.
KNOWN_CUT_BONUS = 3.0


class Inflects(PicklesWithoutCaches):
    """A mixin that makes a dataclass `Inflecting`.

    The dataclass has the field `morphology`, and the `weights` of a network that holds `MorphologyHeads`.
    """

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
        """Give each word the best of what training saw with its UPOS. `states` is (n_words, width).

        Returns:
            The `morphology_columns`, by name.
        """
        return self._predictor.columns(forms, upos, states) if self.morphology else {}

    def inflected_arcs(self, given: Treebank, arcs: Arcs, states: Floats) -> Arcs:
        """Add lemmas and features to the parse of a parser that tags. `states` is (n_words, width).

        A UPOS that `given` has counts in place of the predicted one.
        """
        assert arcs.tags
        predicted_upos, _ = arcs.tags
        return replace(arcs, morphology=self.inflected(given.forms, given.upos.filled(predicted_upos), states))

    @cached_property
    def _predictor(self) -> "_MorphologyPredictor":
        return _MorphologyPredictor(self.morphology, self.weights)


class _ClassRanker:
    """Ranks the bundles, or the scripts, that a word's UPOS allows. A UPOS that had none in training allows all."""

    def __init__(self, classes_by_tag: Iterable[list[int]], ranked: range, weights: Floats, bias: Floats) -> None:
        """Cut a layer for each UPOS out of the whole one.

        Args:
            classes_by_tag: The classes that were seen with each UPOS, in the order of the tags' numbers. One more layer
                follows theirs, for any UPOS that training never saw.
            ranked: The numbers of the classes to rank.
            weights: (n_classes, width).
            bias: (n_classes,).
        """
        self._allowed = []
        for seen in [*classes_by_tag, []]:
            allowed = [number for number in seen if number in ranked]
            self._allowed.append(np.array(allowed or ranked, np.int32))
        self._layers = [(weights[allowed].T.copy(), bias[allowed]) for allowed in self._allowed]

    def best(self, states: Floats, words: NDArray[np.intp], tags: Ints, count: int) -> tuple[Ints, Floats]:
        """Find the best classes of some words.

        Args:
            states: (n_words, width).
            words: (n_wanted,). The indices of the words whose classes are wanted.
            tags: (n_words,). The number of each word's UPOS.
            count: The number of classes for each word.

        Returns:
            The (n_wanted, count) classes, best first, and their scores. If a word has fewer classes, -1 follows them.
        """
        classes = np.full((len(words), count), -1, np.int32)
        scores = np.full((len(words), count), -np.inf, np.float32)
        wanted_tags = tags[words]
        for tag in np.unique(wanted_tags).tolist():
            rows = np.flatnonzero(wanted_tags == tag)
            weights, bias = self._layers[tag]
            _keep_best(states[words[rows]] @ weights, bias, self._allowed[tag], rows, classes, scores)
        return classes, scores


class _MorphologyPredictor:
    """A trained `MorphologyHeads` and the lexicon, laid out for prediction."""

    def __init__(self, morphology: Morphology, weights: Arrays) -> None:
        self._morphology = morphology
        self._tag_numbers = {tag: number for number, tag in enumerate(morphology.classes)}
        self._known_lemmas = {tag: frozenset(lemmas) for tag, lemmas in morphology.lemmas.items()}

        layer = weights["morphology.own"] + morphology.traits @ weights["morphology.shared"]
        bias = weights["morphology.bias"]
        n_bundles = len(morphology.bundles)
        self._bundle_ranker = _ClassRanker(morphology.classes.values(), range(n_bundles), layer, bias)
        self._script_ranker = _ClassRanker(morphology.classes.values(), range(n_bundles, len(layer)), layer, bias)
        self._scripts_and_cuts = {
            number: (Script(*script), frozenset(cuts))
            for number, (script, cuts) in enumerate(zip(morphology.scripts, morphology.cuts, strict=True), n_bundles)
        }

    def columns(self, forms: Column, upos: Column, states: Floats) -> dict[str, Column]:
        """Return what `Inflects.inflected` does."""
        tags = upos.map(lambda tag: self._tag_numbers.get(tag, len(self._tag_numbers)))
        columns = {}
        if self._morphology.lemmas:
            columns["lemmas"] = self._lemmas(forms, upos, tags, states)
        if self._morphology.bundles:
            every_word = np.arange(len(tags))
            bundles, _ = self._bundle_ranker.best(states, every_word, tags, 1)
            feats = Column(self._morphology.bundles, bundles[:, 0])
            columns["feats"] = feats.take(every_word)  # Taking drops the bundles that no word has.
        return columns

    def _lemmas(self, forms: Column, upos: Column, tags: Ints, states: Floats) -> Column:
        """Return each word's lemma, from the lexicon or else from a script. `tags` numbers each word's UPOS."""
        composed = [normalize("NFC", form) for form in forms.values]
        lemmas, places = self._look_up(composed, forms.codes, upos)
        is_in_lexicon = np.fromiter(map(bool, lemmas), np.bool_, len(lemmas))[places]
        others = np.flatnonzero(~is_in_lexicon)
        places[others] = len(lemmas) + np.arange(len(others))
        ranked, ranked_scores = self._script_ranker.best(states, others, tags, SCRIPTS_TRIED)
        words = zip(forms.codes[others].tolist(), upos.codes[others].tolist(), ranked, ranked_scores, strict=True)
        for form, tag, scripts, scores in words:
            lemmas.append(self._best_edit(composed[form], upos.values[tag], scripts, scores))
        return Column.of(lemmas).take(places)

    def _look_up(self, composed: list[str], form_codes: Ints, upos: Column) -> tuple[list[str], NDArray[np.intp]]:
        """Ask the lexicon once for each distinct pair of a form and a UPOS.

        Args:
            composed: The distinct forms, with their accents composed.
            form_codes: (n_words,). Each word's place among them.
            upos: Each word's UPOS.

        Returns:
            Each pair's lemma, which is empty if the lexicon lacks it, and each word's place among the pairs.
        """
        pairs, places = np.unique(form_codes.astype(np.int64) * len(upos.values) + upos.codes, return_inverse=True)
        pair_forms, pair_tags = np.divmod(pairs, len(upos.values))
        lexicons = [self._morphology.lexicon.get(tag, {}) for tag in upos.values]
        lemmas = [
            lexicons[tag].get(composed[form]) or lexicons[tag].get(lower(composed[form]), "")
            for form, tag in zip(pair_forms.tolist(), pair_tags.tolist(), strict=True)
        ]
        return lemmas, places

    def _best_edit(self, form: str, tag: str, scripts: Ints, scores: Floats) -> str:
        """Return the best lemma that the ranked (SCRIPTS_TRIED,) scripts make, or the form if none of them applies."""
        known_lemmas = self._known_lemmas.get(tag, ())
        lowered = lower(form)  # Most scripts start from it.
        best_lemma = form
        best_score = -np.inf
        for number, score in zip(scripts.tolist(), scores.tolist(), strict=True):
            if score + KNOWN_LEMMA_BONUS + KNOWN_CUT_BONUS <= best_score or number < 0:
                break
            script, known_cuts = self._scripts_and_cuts[number]
            lemma, cut = script.edit(lowered) if script.case == "lower" else script.apply(form)
            if lemma in known_lemmas:
                score += KNOWN_LEMMA_BONUS
            if cut in known_cuts:
                score += KNOWN_CUT_BONUS
            if lemma and score > best_score:
                best_lemma = lemma
                best_score = score
        return normalize("NFC", best_lemma)


@in_place
def _keep_best(
    products: Floats, bias: Floats, allowed: Ints, rows: NDArray[np.intp], classes: Ints, scores: Floats
) -> None:
    """Keep each word's best classes in order, by insertion.

    Args:
        products: (n_rows, n_allowed). The words' scores, without the bias.
        bias: (n_allowed,).
        allowed: (n_allowed,). The numbers of the classes.
        rows: (n_rows,). The words' rows in the next two arrays.
        classes, scores: The results of `_ClassRanker.best`, which are filled in here.
    """
    for word in range(len(rows)):
        row = rows[word]
        for choice in range(len(allowed)):
            score = products[word, choice] + bias[choice]
            place = classes.shape[1] - 1
            if score > scores[row, place] or classes[row, place] < 0:
                while place and (score > scores[row, place - 1] or classes[row, place - 1] < 0):
                    classes[row, place] = classes[row, place - 1]
                    scores[row, place] = scores[row, place - 1]
                    place -= 1
                classes[row, place] = allowed[choice]
                scores[row, place] = score
