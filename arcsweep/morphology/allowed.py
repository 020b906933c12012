"""Gives words only the analyses that a lexicon, or the tags that a user kept, allow."""

from dataclasses import dataclass, replace

import numpy as np

from arcsweep.annotation.plain import usual_spelling
from arcsweep.lexicon import UNKNOWN, Analysis, Lexicon
from arcsweep.scores import AnalysisScores, Flags, Indices, KnownAnalyses
from arcsweep.treebank import Column, Floats, Treebank

Allowed = tuple[Analysis, ...]  # The analyses that a word may have. With none, it may have any.
_NAME = Analysis(upos="PROPN")
_LEAST_LOGIT = -1e4
_UNSEEN_COST = 5.0  # What a lexicon's analysis loses for each of its values that training never saw with the rest.


@dataclass(frozen=True)
class WordAnalyses:
    """The analyses that the words of one chunk may have, and a network's scores for them.

    Attributes:
        forms: The words.
        scorer: The network's scores. Without them, a word that must change gets the first analysis that it may have.
        lexicon: The analyses of some forms.
        kept: The same words with the UPOS and XPOS that must stay. They count for more than the lexicon.
    """

    forms: Column
    scorer: AnalysisScores | None
    lexicon: Lexicon
    kept: Treebank | None

    def conformed(self, bank: Treebank) -> Treebank:
        """Return the chunk's predictions, in which each word has the best analysis among those that it may have."""
        if not (self.lexicon or self.kept):
            return bank
        words = self._restricted_words()
        if not len(words):
            return bank
        examples, alike = _distinct_words(words, [bank.forms, *_columns(bank), *self._kept_columns])
        predictions = _analyses(bank, examples)
        fitted = list(map(_fitted, predictions, self._allowed(examples)))
        is_changed = np.array([new != old for new, old in zip(fitted, predictions, strict=True)], np.bool_)[alike]
        words = words[is_changed]
        analyses = [fitted[example] for example in alike[is_changed].tolist()]
        best = iter(self._best_allowed(bank, words[[analysis is None for analysis in analyses]]))
        return _with_analyses(bank, words, [analysis or next(best) for analysis in analyses])

    def scores(self, words: Indices) -> Floats:
        """Return the (n, n_analyses) logits of the known analyses of n words, with -inf for those not allowed."""
        assert self.scorer
        scores = self.scorer.scores(words)
        for row, allowed in enumerate(self._allowed(words)):
            if allowed:
                scores[row, ~_any_of(self.scorer.known, allowed)] = -np.inf
        return scores

    def lemmas(self, words: Indices, analyses: list[Analysis]) -> list[str]:
        """Return the lemmas that n words would have with these tags and features, which they must be allowed."""
        assert self.scorer
        lemmas = self.scorer.lemmas(words, Column.of(analysis.upos for analysis in analyses))
        rows = zip(analyses, lemmas, self._allowed(words), strict=True)
        whole = ((analysis._replace(lemma=lemma), allowed) for analysis, lemma, allowed in rows)
        return [(_fitted(analysis, allowed) or analysis).lemma for analysis, allowed in whole]

    def changed(self, bank: Treebank, words: Indices, analyses: list[Analysis]) -> Treebank:
        """Return the chunk's predictions with new tags and features for n words, and the lemmas that go with those."""
        lemmas = self.lemmas(words, analyses)
        whole = [analysis._replace(lemma=lemma) for analysis, lemma in zip(analyses, lemmas, strict=True)]
        return _with_analyses(bank, words, whole)

    def _best_allowed(self, bank: Treebank, words: Indices) -> list[Analysis]:
        """Return the best analysis that each of n words may have. The network fills in what that leaves unknown."""
        if not (self.scorer and len(words)):
            rows = zip(self._allowed(words), _analyses(bank, words), strict=True)
            return [allowed[0].filled(predicted) for allowed, predicted in rows]
        known = self.scorer.known
        chosen = []
        for allowed, scores in zip(self._allowed(words), self.scorer.scores(words), strict=True):
            _, best = max((_nearest_known(wanted, known, scores) for wanted in allowed), key=lambda pair: pair[0])
            chosen.append(best)
        lemmas = self.lemmas(words, chosen)
        return [analysis._replace(lemma=lemma) for analysis, lemma in zip(chosen, lemmas, strict=True)]

    def _restricted_words(self) -> Indices:
        """Return the indices of the words that the lexicon lists, or of all if tags are kept."""
        if self.kept:
            return np.arange(len(self.forms.codes))
        return np.flatnonzero(self.forms.map(self.lexicon.listed_form, np.bool_))

    @property
    def _kept_columns(self) -> list[Column]:
        return [self.kept.upos, self.kept.xpos] if self.kept else []

    def _allowed(self, words: Indices) -> list[Allowed]:
        listed = map(self._listed, self.forms.at(words))
        if not self.kept:
            return list(listed)
        rows = zip(listed, self.kept.upos.at(words), self.kept.xpos.at(words), strict=True)
        return [_narrowed(allowed, Analysis(upos=upos, xpos=xpos)) for allowed, upos, xpos in rows]

    def _listed(self, form: str) -> Allowed:
        """Look a form up. One that is listed only in lower case is that word, or else a name."""
        listed = self.lexicon.listed_form(form)
        if listed is None:
            return ()
        analyses = self.lexicon.entries[listed]
        has_names = self.scorer and _NAME.upos in self.scorer.known.upos
        return (*analyses, _NAME) if has_names and listed != usual_spelling(form) else analyses


def _distinct_words(words: Indices, columns: list[Column]) -> tuple[Indices, Indices]:
    """Group n words that agree in all these columns. Return one word of each group, and each word's (n,) group."""
    groups = np.zeros(len(words), np.intp)
    firsts = groups
    for column in columns:
        _, firsts, groups = np.unique(
            groups * len(column.values) + column.codes[words], return_index=True, return_inverse=True
        )
    return words[firsts], groups


def _narrowed(allowed: Allowed, kept: Analysis) -> Allowed:
    """Return those of a word's analyses that agree with its kept tags, or the tags alone if none does."""
    if kept == Analysis():
        return allowed
    filled = (analysis.filled(kept) for analysis in allowed)
    return tuple(analysis for analysis in filled if kept.allows(analysis)) or (kept,)


def _fitted(predicted: Analysis, allowed: Allowed) -> Analysis | None:
    """Return a prediction with the lemma that a word's allowed analyses give it, or None if none has its tags."""
    suited = [analysis for analysis in allowed if analysis.allows(predicted)]
    if allowed and not suited:
        return None
    lemmas = [analysis.lemma for analysis in suited if analysis.lemma != UNKNOWN]
    if not lemmas or predicted.lemma in lemmas:
        return predicted
    return predicted._replace(lemma=lemmas[0])


def _any_of(known: KnownAnalyses, allowed: Allowed) -> Flags:
    return np.asarray(np.logical_or.reduce([known.allowed_by(analysis) for analysis in allowed]))


def _nearest_known(wanted: Analysis, known: KnownAnalyses, scores: Floats) -> tuple[float, Analysis]:
    """Fill an analysis in from the best known one that has its values, or most of them. Return it after its score."""
    looser = [
        wanted,
        wanted._replace(feats=UNKNOWN),
        Analysis(upos=wanted.upos),
        Analysis(xpos=wanted.xpos),
        Analysis(),
    ]
    misses, is_near = next((n, flags) for n, flags in enumerate(map(known.allowed_by, looser)) if flags.any())
    best = int(np.where(is_near, np.maximum(scores, _LEAST_LOGIT), -np.inf).argmax())
    return float(scores[best]) - misses * _UNSEEN_COST, wanted.filled(known.listed[best])


def _columns(bank: Treebank) -> list[Column]:
    """Return the columns that hold the fields of an `Analysis`."""
    return [bank.column("lemmas"), bank.upos, bank.xpos, bank.column("feats")]


def _analyses(bank: Treebank, words: Indices) -> list[Analysis]:
    return list(map(Analysis, *(column.at(words) for column in _columns(bank))))


def _with_analyses(bank: Treebank, words: Indices, analyses: list[Analysis]) -> Treebank:
    """Return sentences with new analyses for n words. A column that they lack stays empty."""
    if not len(words):
        return bank
    lemmas, upos, xpos, feats = zip(*analyses, strict=True)
    values = {"lemmas": lemmas, "feats": feats}
    morphology = {name: column.changed(words, values[name]) for name, column in bank.morphology.items()}
    return replace(
        bank, upos=bank.upos.changed(words, upos), xpos=bank.xpos.changed(words, xpos), morphology=morphology
    )
