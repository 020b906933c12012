"""Changes the heads, labels and tags of a parse as little as it takes to keep a treebank's rules.

Most sentences keep them already. For the words that have a part in a break, the network scores other choices, and
`search` picks among those.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from arcsweep.grammar.checking import CodedTrees, broken_rules
from arcsweep.grammar.rulebook import IS_AUXILIARY, IS_SET_APART, kind_of, relation_of
from arcsweep.grammar.rules import TreeRules
from arcsweep.grammar.search import OF_KIND, Changes, cheapest_changes
from arcsweep.morphology.allowed import WordAnalyses
from arcsweep.scores import ArcScores, Flags, Indices, KnownAnalyses, highest
from arcsweep.treebank import NO_HEAD, Column, Floats, Ints, Treebank


class Breadth(NamedTuple):
    """How many choices a round of mending offers to each word."""

    heads: int
    arcs: int  # Pairs of a head and a label.
    kinds: int


# A round mends what the earlier ones left. The first leaves very little.
ROUNDS = [Breadth(3, 8, 4), Breadth(8, 32, 12), Breadth(32, 100, 30), Breadth(32, 100, 30)]
MOST_AUXILIARY_COST = 8.0  # A less likely auxiliary is not offered, which spares the search for its lemma.
_LEAST_COST = 1e-3  # Of two ways that the network scores alike, the one with fewer changes wins.


class _Offers(NamedTuple):
    """Some changes, with what is needed to make them in a parse. Each array is (n_changes,)."""

    words: Indices
    heads: Ints
    codes: Ints
    costs: Floats
    choices: Indices  # The number of the new label, or of the new analysis.
    confidence: Floats  # The probability of the new head.

    def only(self, chosen: Flags | Indices) -> "_Offers":
        return _Offers._make(np.asarray(column)[chosen] for column in self)


_NO_OFFERS = _Offers._make(np.zeros((len(_Offers._fields), 0), np.intp))


@dataclass(frozen=True)
class Mender:
    """Mends the parse of one chunk.

    Attributes:
        rules: What it must keep.
        arcs: The scores of heads and labels.
        analyses: The scores of tags and features.
        given: The chunk as the parser got it. The heads and labels here stay.
    """

    rules: TreeRules
    arcs: ArcScores
    analyses: WordAnalyses
    given: Treebank

    def mended(self, parsed: Treebank, confidence: Floats) -> tuple[Treebank, Floats]:
        """Return the mended parse, and the probability of each of its heads, given the (n_words,) ones of the old."""
        for breadth in ROUNDS:
            trees = CodedTrees.of(parsed, self._traits(parsed))
            _, is_involved = broken_rules(trees, self.rules.rule_set)
            if not is_involved.any():
                break
            made = self._best_offers(trees, np.flatnonzero(is_involved), breadth)
            parsed, confidence = self._with_arcs(parsed, confidence, made.only(made.heads != OF_KIND))
            parsed = self._with_analyses(parsed, made.only(made.heads == OF_KIND))
            if not broken_rules(trees, self.rules.rule_set)[0].any():
                break
        return self._without_lemmas_of_parts(parsed), confidence

    def _traits(self, parsed: Treebank) -> Ints:
        """Return the (n_words,) traits of the words as they are. Only a word that is an auxiliary has a lemma's."""
        traits = np.zeros(len(parsed.heads), np.int32)
        auxiliaries = _words_with(parsed.upos, "AUX")
        if len(auxiliaries) and "lemmas" in parsed.morphology:
            traits[auxiliaries] = parsed.column("lemmas").take(auxiliaries).map(self.rules.lemma_traits)
        # Spaces are not known here, but a tokeniser seldom cuts between two letters unless one is there.
        forms = parsed.forms
        for word in _words_with(parsed.labels, "goeswith").tolist():
            seam = forms.values[forms.codes[word - 1]][-1:] + forms.values[forms.codes[word]][:1]
            traits[word] |= IS_SET_APART * seam.isalpha()
        return traits

    def _best_offers(self, trees: CodedTrees, words: Indices, breadth: Breadth) -> _Offers:
        """Mend coded trees in place by changes to some words, and return those changes."""
        has_head = self.given.heads[words] != NO_HEAD
        has_label = self.given.labels.take(words).map(lambda label: label != "_", np.bool_)
        open_words = words[~(has_head & has_label)]
        listed = [self._arc_offers(trees, open_words, breadth) if len(open_words) else _NO_OFFERS]
        if self.analyses.scorer:
            listed.append(self._kind_offers(trees, words, breadth, self.analyses.scorer.known))
        offers = _Offers(*map(np.concatenate, zip(*listed, strict=True)))
        sentences = trees.starts.searchsorted(offers.words, "right")
        offers = offers.only(np.lexsort((offers.costs, sentences)))
        changes = Changes(
            words=offers.words.astype(np.int32),
            heads=offers.heads.astype(np.int32),
            codes=offers.codes.astype(np.int32),
            costs=offers.costs.astype(np.float32),
        )
        return offers.only(cheapest_changes(trees, self.rules.rule_set, changes))

    def _arc_offers(self, trees: CodedTrees, words: Indices, breadth: Breadth) -> _Offers:
        """List the best other heads and labels of some words. A word with a given head gets only other labels."""
        heads, head_scores = self.arcs.best_heads(words, breadth.heads)
        is_moved = heads != trees.heads[words, None]
        head_scores = np.where(is_moved & (self.given.heads[words, None] != NO_HEAD), -np.inf, head_scores)
        label_scores = self.arcs.label_scores(words.repeat(heads.shape[1]), heads.ravel())
        scores = (head_scores[..., None] + label_scores.reshape(*heads.shape, -1)).reshape(len(words), -1)

        rows = np.arange(len(words))[:, None]
        best = highest(scores, breadth.arcs + 1)
        head_places, labels = np.divmod(best, len(self.arcs.labels))
        relations = np.array([relation_of(label) for label in self.arcs.labels])[labels]
        is_present = ~is_moved[rows, head_places] & (relations == trees.relations[words, None])
        confidence = np.exp(head_scores[rows, head_places])
        return _offers(words, scores[rows, best], is_present, heads[rows, head_places], relations, labels, confidence)

    def _kind_offers(self, trees: CodedTrees, words: Indices, breadth: Breadth, known: KnownAnalyses) -> _Offers:
        """List the best other kinds of some words, each with its best analysis."""
        kinds, analyses_by_kind = _grouped_by_kind(known)
        scores = self.analyses.scores(words)
        best_of_kind = np.stack([group[scores[:, group].argmax(1)] for group in analyses_by_kind], 1)
        rows = np.arange(len(words))[:, None]
        best = highest(scores[rows, best_of_kind], breadth.kinds + 1)
        choices = best_of_kind[rows, best]
        is_present = kinds[best] == trees.kinds[words, None]
        no_heads = np.full(best.shape, OF_KIND)
        offers = _offers(words, scores[rows, choices], is_present, no_heads, kinds[best], choices, np.zeros(best.shape))

        becomes_auxiliary = (offers.codes & ~trees.kinds[offers.words] & IS_AUXILIARY) > 0
        is_likely = offers.costs <= MOST_AUXILIARY_COST
        self._add_auxiliary_traits(trees, offers.only(becomes_auxiliary & is_likely), known)
        return offers.only(~becomes_auxiliary | is_likely)

    def _add_auxiliary_traits(self, trees: CodedTrees, offers: _Offers, known: KnownAnalyses) -> None:
        """Give each word that may become an auxiliary the traits of the lemma that it would then have."""
        if self.rules.auxiliaries and len(offers.words):
            lemmas = self.analyses.lemmas(offers.words, [known.listed[choice] for choice in offers.choices.tolist()])
            trees.traits[offers.words] |= np.array([self.rules.lemma_traits(lemma) for lemma in lemmas], np.int32)

    def _with_arcs(self, parsed: Treebank, confidence: Floats, made: _Offers) -> tuple[Treebank, Floats]:
        is_moved = made.heads != parsed.heads[made.words]
        heads = parsed.heads.copy()
        heads[made.words] = made.heads
        confidence = confidence.copy()
        confidence[made.words[is_moved]] = made.confidence[is_moved]
        labels = parsed.labels.changed(made.words, [self.arcs.labels[choice] for choice in made.choices.tolist()])
        return replace(parsed, heads=heads, labels=labels), confidence

    def _with_analyses(self, parsed: Treebank, made: _Offers) -> Treebank:
        if not (len(made.words) and self.analyses.scorer):
            return parsed
        listed = self.analyses.scorer.known.listed
        return self.analyses.changed(parsed, made.words, [listed[choice] for choice in made.choices.tolist()])

    def _without_lemmas_of_parts(self, parsed: Treebank) -> Treebank:
        """Blank the lemma of each later part of a word that a stray space has cut up."""
        parts = _words_with(parsed.labels, "goeswith")
        if not (len(parts) and "goeswith continues a typo" in self.rules.kept and "lemmas" in parsed.morphology):
            return parsed
        lemmas = parsed.column("lemmas").changed(parts, ["_"] * len(parts))
        return replace(parsed, morphology={**parsed.morphology, "lemmas": lemmas})


def _words_with(column: Column, value: str) -> Indices:
    if value not in column.values:
        return np.zeros(0, np.intp)
    return np.flatnonzero(column.codes == column.values.index(value))


def _offers(words: Indices, scores: Floats, is_present: Flags, *columns: np.ndarray) -> _Offers:
    """Turn n words' best choices into offers. Every other array is (n, n_choices), with the best choice first.

    Args:
        words: (n,).
        scores: The log probabilities or the logits of the choices.
        is_present: Whether the rules see no difference between a choice and what the word has.
        columns: The `heads`, `codes`, `choices` and `confidence` of the offers.
    """
    present_scores = np.where(is_present.any(1), np.where(is_present, scores, -np.inf).max(1), scores[:, 0])
    is_offered = np.isfinite(scores) & ~is_present
    rows, _ = is_offered.nonzero()
    costs = np.maximum(present_scores[rows] - scores[is_offered], _LEAST_COST)
    heads, codes, choices, confidence = (column[is_offered] for column in columns)
    return _Offers(words[rows], heads, codes, costs, choices, confidence)


@lru_cache(16)
def _grouped_by_kind(known: KnownAnalyses) -> tuple[Ints, list[Indices]]:
    """Return the (n_kinds,) kinds of a network's analyses, and the numbers of the analyses of each."""
    kinds = np.array([kind_of(analysis.upos, analysis.feats) for analysis in known.listed], np.int32)
    distinct = np.unique(kinds)
    return distinct, [np.flatnonzero(kinds == kind) for kind in distinct]
