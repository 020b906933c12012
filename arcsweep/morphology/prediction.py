"""From a network's scores and states for each word to its tags, its features and its lemma, without torch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self
from unicodedata import normalize

import numpy as np

from arcsweep.files.arrays import Arrays
from arcsweep.lexicon import Analysis
from arcsweep.morphology import NO_MORPHOLOGY, Morphology
from arcsweep.morphology.lemmas import Lemmatiser
from arcsweep.morphology.ranking import ClassRanker
from arcsweep.nn.targets import TagPair
from arcsweep.pickling import PicklesWithoutCaches
from arcsweep.scores import Indices, KnownAnalyses
from arcsweep.treebank import Column, Floats, Ints, starts_of

# How many of a word's likeliest scripts are tried.
SCRIPTS_TRIED = 12


class Inflects(PicklesWithoutCaches):
    """A mixin that makes a dataclass `Inflecting`.

    The dataclass has the field `morphology`, the `tag_names` that it chooses among, and the `weights` of a network
    that holds `MorphologyHeads`.
    """

    if TYPE_CHECKING:
        __dataclass_fields__: ClassVar[dict[str, Any]]

        @property
        def weights(self) -> Arrays: ...

        @property
        def tag_names(self) -> list[TagPair]: ...

    morphology: Morphology

    @property
    def morphology_columns(self) -> list[str]:
        return self.morphology.columns

    def without_morphology(self) -> Self:
        return replace(self, morphology=NO_MORPHOLOGY)

    @cached_property
    def inflector(self) -> "Inflector":
        return Inflector(self.tag_names, self.morphology, self.weights)


class Inflector:
    """A trained `MorphologyHeads`, laid out for prediction. A *tag* is the number of a pair of a UPOS and an XPOS."""

    def __init__(self, tag_names: Sequence[TagPair], morphology: Morphology, weights: Arrays) -> None:
        self._tag_names = tag_names
        self._morphology = morphology
        self._upos = Column.of(upos for upos, _ in tag_names)
        self._bundles_by_tag = [morphology.bundles_with(*pair) for pair in tag_names]
        if not morphology:
            return
        layer = weights["morphology.own"] + morphology.traits @ weights["morphology.shared"]
        bias = weights["morphology.bias"]
        n_bundles = len(morphology.bundles)
        self._bundle_layer = layer[:n_bundles], bias[:n_bundles]
        self._script_layer = layer[n_bundles:], bias[n_bundles:]

    def columns(self, forms: Column, tags: Ints, states: Floats) -> dict[str, Column]:
        """Give each word the best of what training saw with its tags.

        Args:
            forms: The words.
            tags: (n_words,).
            states: (n_words, width).

        Returns:
            Those of `lemmas` and `feats` that are predicted, by name.
        """
        columns = {}
        if self._morphology.lemmas:
            columns["lemmas"] = self.lemmas(forms, self._upos.take(tags), states.__getitem__)
        if self._morphology.bundles:
            bundles, _ = self._bundle_ranker.best(states, tags, 1)
            feats = Column(self._morphology.bundles, bundles[:, 0])
            columns["feats"] = feats.take(np.arange(len(tags)))  # Taking drops the bundles that no word has.
        return columns

    def lemmas(self, forms: Column, upos: Column, states_of: Callable[[Indices], Floats]) -> Column:
        """Return each word's lemma, as training saw it or else from a script.

        Args:
            forms: The words.
            upos: Their tags.
            states_of: A function from the (n,) indices of the words that need a script to their (n, width) states.
        """
        if not self._morphology.lemmas:
            return Column.blank(len(forms.codes))
        composed = [normalize("NFC", form) for form in forms.values]
        lemmas, places = self._look_up(composed, forms.codes, upos)
        is_found = np.fromiter(map(bool, lemmas), np.bool_, len(lemmas))[places]
        others = np.flatnonzero(~is_found)
        if not len(others):
            return Column.of(lemmas).take(places)
        places[others] = len(lemmas) + np.arange(len(others))

        upos_numbers = upos.map(lambda tag: self._upos_numbers.get(tag, len(self._upos_numbers)))
        ranked, logits = self._script_ranker.best(states_of(others), upos_numbers[others], SCRIPTS_TRIED)
        rows = zip(
            forms.codes[others].tolist(), upos.codes[others].tolist(), ranked.tolist(), logits.tolist(), strict=True
        )
        for form, tag, scripts, script_logits in rows:
            scored_scripts = zip(scripts, script_logits, strict=True)
            lemmas.append(self._lemmatiser.best_edit(composed[form], upos.values[tag], scored_scripts))
        return Column.of(lemmas).take(places)

    @cached_property
    def known(self) -> KnownAnalyses:
        """Each tag with each of its bundles, in the order of the tags."""
        analyses = []
        for (upos, xpos), numbers in zip(self._tag_names, self._bundles_by_tag, strict=True):
            bundles = [self._morphology.bundles[number] for number in numbers] or ["_"]
            analyses += [Analysis(upos=upos, xpos=xpos, feats=bundle) for bundle in bundles]
        return KnownAnalyses(analyses)

    def analysis_scores(self, tag_logits: Floats, states: Floats) -> Floats:
        """Score the `known` analyses. A tag's best bundle has the tag's own logit, and its others have less.

        Args:
            tag_logits: (n_words, n_tags).
            states: (n_words, width).

        Returns:
            (n_words, n_analyses).
        """
        if not self._morphology.bundles:
            return tag_logits
        weights, bias = self._bundle_layer
        bundles, bundle_counts = self._flat_bundles
        logits = (states @ weights.T + bias).take(bundles, 1)
        best_of_tag = np.maximum.reduceat(logits, starts_of(bundle_counts)[:-1], 1)
        scores: Floats = logits + (tag_logits - best_of_tag).repeat(bundle_counts, 1)
        return scores

    def _look_up(self, composed: list[str], form_codes: Ints, upos: Column) -> tuple[list[str], Indices]:
        """Look each distinct pair of a form and a UPOS up once.

        Args:
            composed: The distinct forms, with their accents composed.
            form_codes: (n_words,). Each word's place among them.
            upos: Each word's UPOS.

        Returns:
            Each pair's lemma, which is empty if it needs a script, and each word's place among the pairs.
        """
        pairs, places = np.unique(form_codes.astype(np.int64) * len(upos.values) + upos.codes, return_inverse=True)
        pair_forms, pair_tags = np.divmod(pairs, len(upos.values))
        forms = map(composed.__getitem__, pair_forms.tolist())
        tags = map(upos.values.__getitem__, pair_tags.tolist())
        return list(map(self._lemmatiser.look_up, forms, tags)), places

    @cached_property
    def _flat_bundles(self) -> tuple[Indices, Indices]:
        """The (n_analyses,) bundle of each known analysis, and the (n_tags,) number of analyses of each tag."""
        return np.concatenate(self._bundles_by_tag), np.array([len(numbers) for numbers in self._bundles_by_tag])

    @cached_property
    def _lemmatiser(self) -> Lemmatiser:
        return Lemmatiser(self._morphology)

    @cached_property
    def _upos_numbers(self) -> dict[str, int]:
        return {upos: number for number, upos in enumerate(self._upos.values)}

    @cached_property
    def _bundle_ranker(self) -> ClassRanker:
        return ClassRanker(self._bundles_by_tag, self._upos.codes, *self._bundle_layer)

    @cached_property
    def _script_ranker(self) -> ClassRanker:
        """It has a row for each UPOS, and then one for any that training never saw."""
        allowed = [self._morphology.scripts_with(upos) for upos in [*self._upos.values, ""]]
        return ClassRanker(allowed, np.arange(len(allowed), dtype=np.int32), *self._script_layer)


@dataclass(frozen=True)
class NetworkAnalyses:
    """The `AnalysisScores` of a network that tags.

    Attributes:
        inflector: Its last layers.
        forms: The chunk's words.
        read: A function from the (n,) indices of words to their (n, n_tags) logits, and to the (n, width) states from
            which their lemmas and features are predicted.
    """

    inflector: Inflector
    forms: Column
    read: Callable[[Indices], tuple[Floats, Floats]]

    @property
    def known(self) -> KnownAnalyses:
        return self.inflector.known

    def scores(self, words: Indices) -> Floats:
        return self.inflector.analysis_scores(*self.read(words))

    def lemmas(self, words: Indices, upos: Column) -> list[str]:
        return self.inflector.lemmas(self.forms.take(words), upos, lambda some: self.read(words[some])[1]).tolist()
