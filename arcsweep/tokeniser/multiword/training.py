"""Trains the splitter on a treebank's multiword tokens."""

from collections.abc import Iterable, Sequence

import numpy as np

from arcsweep.tokeniser.counts import HashCounts
from arcsweep.tokeniser.gold_text import GoldText
from arcsweep.tokeniser.multiword.affixes import Affix, Reading, learn_affixes
from arcsweep.tokeniser.multiword.edits import CandidateReadings, TokenEdits
from arcsweep.tokeniser.multiword.evidence import ReadingEvidence, open_choices
from arcsweep.tokeniser.multiword.expectation import adposition_odds, fit_expectation
from arcsweep.tokeniser.multiword.ranker import RankingExamples, fit_ranker
from arcsweep.tokeniser.multiword.splitter import Splitter
from arcsweep.tokeniser.sequences import Array

AffixNumbers = dict[Reading, tuple[int, int]]  # The numbers of each reading's opening and closing.


def fit_splitter(folds: Sequence[GoldText], lexicons: Sequence[Array], seed: int) -> Splitter | None:
    """Train the splitter, or return None if there are no multiword tokens.

    Args:
        folds: The parts of the treebank.
        lexicons: For each fold, the (n_slots, n_columns) lexicon of the others.
        seed: The seed of the rankers.
    """
    readings = dict.fromkeys(reading for fold in folds for reading in fold.readings.values())
    if not readings:
        return None
    edits, affix_numbers = _learn_edits(list(readings))
    answers = [_gold_readings(fold, affix_numbers) for fold in folds]
    keys = [_counted_keys(edits, fold, answer) for fold, answer in zip(folds, answers, strict=True)]
    counts = HashCounts.of(keys)
    expectation = _fit_expectation_on_plain_tokens(folds, lexicons, seed)

    examples = []
    for fold, answer, other_counts, lexicon in zip(folds, answers, counts.without_each(keys), lexicons, strict=True):
        candidates, is_right = _answerable(open_choices(edits, fold.tokens, other_counts), answer)
        odds = adposition_odds(expectation, fold.tokens, lexicon, candidates.tokens)
        features, _ = ReadingEvidence(edits, fold.tokens, candidates).features(other_counts, lexicon, odds)
        examples.append(RankingExamples(features, candidates.tokens, is_right))
    return Splitter(edits, fit_ranker(examples, seed), expectation, counts)


def marked_candidates(splitter: Splitter, gold: GoldText) -> tuple[CandidateReadings, Array]:
    """Return the readings that a splitter chooses among in a text, and (n_candidates,) flags for the right ones.

    The splitter may have learnt from another treebank, so readings are compared by the words that they give.
    """
    edits = splitter.edits
    candidates = open_choices(edits, gold.tokens, splitter.counts)
    is_multiword = np.isin(candidates.tokens, list(gold.readings))
    is_right = ~is_multiword & (edits.count_words(candidates) == 1)
    for index in np.flatnonzero(is_multiword):
        token, words = gold.readings[candidates.tokens[index]]
        opening = edits.openings.items[candidates.openings[index]]
        closing = edits.closings.items[candidates.closings[index]]
        stem = token.removeprefix(opening.written).removesuffix(closing.written)
        is_right[index] = opening.read + stem + closing.read == "\t".join(words)
    return candidates, is_right


def _learn_edits(readings: list[Reading]) -> tuple[TokenEdits, AffixNumbers]:
    """Return the affixes of all these readings, and which of them each reading has."""
    affixes = learn_affixes(readings)
    openings = _numbered(opening for opening, _ in affixes.values())
    closings = _numbered(closing for _, closing in affixes.values())
    numbers = {reading: (openings[opening], closings[closing]) for reading, (opening, closing) in affixes.items()}
    return TokenEdits(list(openings), list(closings)), numbers


def _numbered(affixes: Iterable[Affix]) -> dict[Affix, int]:
    """Number the distinct affixes. The empty one is 0."""
    return {affix: number for number, affix in enumerate(dict.fromkeys([Affix(), *affixes]))}


def _gold_readings(fold: GoldText, affix_numbers: AffixNumbers) -> CandidateReadings:
    """Return one candidate for each token of a fold, which is its right reading."""
    openings = np.zeros(len(fold.tokens), np.int64)
    closings = np.zeros(len(fold.tokens), np.int64)
    for token, reading in fold.readings.items():
        openings[token], closings[token] = affix_numbers[reading]
    return CandidateReadings(np.arange(len(fold.tokens)), openings, closings)


def _counted_keys(edits: TokenEdits, fold: GoldText, answers: CandidateReadings) -> Array:
    """Return as a flat array the hashes that are counted of a fold's right readings."""
    inner = answers.select(answers.tokens[1:-1])  # The first and last tokens are breaks, and lack a neighbour.
    return ReadingEvidence(edits, fold.tokens, inner).keys().ravel()


def _fit_expectation_on_plain_tokens(folds: Sequence[GoldText], lexicons: Sequence[Array], seed: int) -> Array:
    """Fit the expectation on other tokens than the splitter learns from, which then sees it as it is on new text."""
    multiword_forms = np.concatenate([fold.tokens.forms[list(fold.readings)] for fold in folds])
    tags = [np.where(np.isin(fold.tokens.forms, multiword_forms), 0, fold.tags) for fold in folds]
    return fit_expectation([fold.tokens for fold in folds], lexicons, tags, seed)


def _answerable(candidates: CandidateReadings, answers: CandidateReadings) -> tuple[CandidateReadings, Array]:
    """Return the candidates of the tokens whose right reading is among them, and flags for those that are right."""
    has_right_opening = candidates.openings == answers.openings[candidates.tokens]
    has_right_closing = candidates.closings == answers.closings[candidates.tokens]
    is_right = has_right_opening & has_right_closing
    is_answerable = np.isin(candidates.tokens, candidates.tokens[is_right])
    return candidates.select(is_answerable), is_right[is_answerable]
