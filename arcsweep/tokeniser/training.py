"""Trains the tokeniser on the text that a treebank's tokens spell."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from arcsweep.annotation.sentence import FORM, MISC, UPOS, XPOS, Sentence
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.affixes import Affix, Reading, learn_affixes
from arcsweep.tokeniser.characters import SENTENCE, TOKEN, Array
from arcsweep.tokeniser.classifier import fit_weights
from arcsweep.tokeniser.counts import Counts
from arcsweep.tokeniser.edits import Candidates, Edits
from arcsweep.tokeniser.evidence import Evidence, open_choices
from arcsweep.tokeniser.expectation import LINK_TAGS, adposition_odds, fit_expectation
from arcsweep.tokeniser.features import (
    CAPITALS,
    FINE_TAG,
    TAG,
    sentence_examples,
    slots,
    word_examples,
)
from arcsweep.tokeniser.folds import Fold
from arcsweep.tokeniser.joining import Joiner, after_spaces, join_examples, join_keys
from arcsweep.tokeniser.ranker import fit_ranker
from arcsweep.tokeniser.splitting import Splitter

FOLDS = 10


def _lexicon(folds: Sequence[Fold], size: int) -> Array:
    """Each word's most frequent tags, and how often it has a capital inside a sentence."""
    lexicon = np.zeros((size, 3), np.uint8)
    if not folds:
        return lexicon
    hashes, tags, inner, upper = map(np.concatenate, zip(*(fold.words for fold in folds), strict=True))
    rows = slots(hashes, size)
    for column in (TAG, FINE_TAG):
        pairs, counts = np.unique(rows * 256 + tags[:, column], return_counts=True)
        pairs = pairs[counts.argsort(kind="stable")][::-1]
        used, commonest = np.unique(pairs // 256, return_index=True)
        lexicon[used, column] = pairs[commonest] % 256
    seen, capitals = (np.bincount(rows, flags, size)[used] for flags in (inner, inner & upper))
    lexicon[used, CAPITALS] = 1 + np.digitize((capitals + 0.2) / (seen + 0.6), [0.03, 0.12, 0.3, 0.5, 0.85])
    return lexicon


def _fit_splitter(folds: Sequence[Fold], lexicons: Sequence[Array], seed: int) -> Splitter | None:
    affixes = learn_affixes(dict.fromkeys(reading for fold in folds for reading in fold.readings.values()))
    if not affixes:
        return None
    openings, closings = (_numbered([Affix(), *side]) for side in zip(*affixes.values(), strict=True))
    edits = Edits(list(openings), list(closings))
    numbers = {reading: (openings[opening], closings[closing]) for reading, (opening, closing) in affixes.items()}
    answers = [_answers(fold, numbers) for fold in folds]
    keys = [
        Evidence(edits, fold.tokens, answer.at(answer.tokens[1:-1])).keys().ravel()
        for fold, answer in zip(folds, answers, strict=True)
    ]
    # The expectation learns from other tokens than the splitter does, so the splitter sees it as it is on new text.
    multiword = np.concatenate([fold.tokens.forms[list(fold.readings)] for fold in folds])
    tags = (fold.tags * ~np.isin(fold.tokens.forms, multiword) for fold in folds)
    expectation = fit_expectation(zip((fold.tokens for fold in folds), lexicons, tags, strict=True), seed)

    counts, examples = Counts.of(keys), []
    for fold, answer, seen, lexicon in zip(folds, answers, counts.without_each(keys), lexicons, strict=True):
        found = open_choices(edits, fold.tokens, seen)
        right = (found.openings == answer.openings[found.tokens]) & (found.closings == answer.closings[found.tokens])
        usable = np.isin(found.tokens, found.tokens[right])
        found = found.at(usable)
        odds = adposition_odds(expectation, fold.tokens, lexicon, found.tokens)
        features, _ = Evidence(edits, fold.tokens, found).features(seen, lexicon, odds)
        examples.append((features, found.tokens, right[usable]))
    return Splitter(edits, fit_ranker(examples, seed), expectation, counts)


def _answers(fold: Fold, numbers: dict[Reading, tuple[int, int]]) -> Candidates:
    """The gold reading of each token."""
    chosen = np.zeros((len(fold.tags), 2), np.int64)
    for token, reading in fold.readings.items():
        chosen[token] = numbers[reading]
    return Candidates(np.arange(len(chosen)), *chosen.T)


def _numbered(affixes: Sequence[Affix]) -> dict[Affix, int]:
    return {affix: number for number, affix in enumerate(dict.fromkeys(affixes))}


def _fit_joiner(folds: Sequence[Fold], lexicons: Sequence[Array], seed: int) -> Joiner | None:
    if not any(fold.joined.any() for fold in folds):
        return None
    keys = [
        join_keys(fold.tokens, fold.joined[fold.tokens.starts], after_spaces(fold.tokens)).ravel() for fold in folds
    ]
    counts, examples = Counts.of(keys), []
    for fold, seen, lexicon in zip(folds, counts.without_each(keys), lexicons, strict=True):
        places, features, guesses = join_examples(fold.tokens, seen, lexicon)
        examples.append((features, guesses, fold.joined[places].astype(np.int64)))
    return Joiner(fit_weights(examples, classes=2, seed=seed), counts)


def fit_tokeniser(sentences: Sequence[Sentence], seed: int = 0) -> Tokeniser:
    """Each fold is seen through the lexicon of the others, so that some of its words are new, as in new text."""
    sentences = [sentence for sentence in sentences if sentence.words]
    words = [word for sentence in sentences for word in sentence.words]
    has_spacing = any("SpaceAfter=No" in word[MISC] for word in words)
    tags = dict.fromkeys([*LINK_TAGS, "_", *(word[UPOS] for word in words), *(word[XPOS] for word in words)])
    tag_ids = {tag: 1 + number % 255 for number, tag in enumerate(tags)}
    edges = np.unique(np.linspace(0, len(sentences), FOLDS + 1).astype(int))
    folds = [Fold(sentences[start:end], has_spacing, tag_ids) for start, end in pairwise(edges)]
    size = min(2 ** (32 * len({word[FORM] for word in words})).bit_length(), 2**20)

    for_words, for_sentences = [], []
    lexicons = [_lexicon([other for other in folds if other is not fold], size) for fold in folds]
    for fold, lexicon in zip(folds, lexicons, strict=True):
        places, features, guesses = word_examples(fold.text, lexicon)
        for_words.append((features, guesses, np.minimum(fold.labels[places], TOKEN)))
        places, features, guesses = sentence_examples(fold.text, fold.labels, lexicon)
        for_sentences.append((features, guesses, (fold.labels[places] == SENTENCE).astype(np.int64)))
    return Tokeniser(
        fit_weights(for_words, classes=3, seed=seed),
        fit_weights(for_sentences, classes=2, seed=seed),
        _lexicon(folds, size),
        {},
        _fit_splitter(folds, lexicons, seed),
        _fit_joiner(folds, lexicons, seed),
    )
