"""Trains the tokeniser on the text that a treebank's tokens spell.

The treebank is cut into folds. Each is seen through the lexicon and the counts of the others, so that some of its words
are new, as they are in new text. The two main classifiers see each fold three times: as it is, with no case, and as
`mess` rewrites it.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from random import Random
from typing import NamedTuple

import numpy as np

from arcsweep.annotation.sentence import FORM, MISC, UPOS, XPOS, Sentence
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.ambiguity import ambiguous_forms
from arcsweep.tokeniser.casing import hide_case, hide_idle_case
from arcsweep.tokeniser.characters import CASELESS, LOWER, SPACE, Characters
from arcsweep.tokeniser.classifier import fit_classifier, no_weights
from arcsweep.tokeniser.counts import HashCounts
from arcsweep.tokeniser.gold_text import GoldText, LabelledText
from arcsweep.tokeniser.hyphens import hyphen_examples
from arcsweep.tokeniser.joining import Joiner, after_spaces, join_examples, join_keys
from arcsweep.tokeniser.labels import GAP, NOTHING, SENTENCE, TOKEN
from arcsweep.tokeniser.lexicon import build_lexicon, count_slots, number_tags
from arcsweep.tokeniser.lines import TextLines
from arcsweep.tokeniser.mess.broken_words import broken_words
from arcsweep.tokeniser.mess.conventions import Conventions
from arcsweep.tokeniser.mess.passages import messy_pieces
from arcsweep.tokeniser.multiword.training import fit_splitter
from arcsweep.tokeniser.sentence_features import sentence_examples
from arcsweep.tokeniser.sequences import Array, next_values, previous_values
from arcsweep.tokeniser.spacing import NO_SPACE_AFTER
from arcsweep.tokeniser.spelling import SPACE_PIECE, running_text
from arcsweep.tokeniser.tokens import TokenArrays
from arcsweep.tokeniser.untidy import UntidyModel
from arcsweep.tokeniser.word_features import word_examples

FOLDS = 10
# In a rewritten text, only this share of the places between two letters are learnt from. Most teach nothing new.
INNER_SHARE = 0.05
HYPHEN_ROWS = 2**16  # The classifier of hyphens has few examples, and needs no more rows of weights.


class _Lesson(NamedTuple):
    """A text as the two main classifiers see it, with what they need to learn from it."""

    text: Characters
    lines: TextLines
    labels: Array  # (n_items,)
    lexicon: Array  # (n_slots, n_columns), of the other folds.
    is_rewritten: bool


def fit_tokeniser(sentences: Sequence[Sentence], seed: int = 0) -> Tokeniser:
    """Train a tokeniser that follows the conventions of a treebank.

    Args:
        sentences: The treebank's gold sentences, in the order of its text.
        seed: The same sentences and seed give the same tokeniser.
    """
    sentences = [sentence for sentence in sentences if sentence.words]
    folds = cut_into_folds(sentences, FOLDS)
    n_slots = count_slots(len({word[FORM] for sentence in sentences for word in sentence.words}))
    lexicons = [build_lexicon([other.words for other in folds if other is not fold], n_slots) for fold in folds]
    conventions = Conventions.of(running_text(sentence for fold in folds for sentence in fold.sentences))
    lessons = list(_lessons(folds, lexicons, conventions, seed))
    tidy_weights, untidy_weights = _fit_sentence_classifiers(lessons, conventions, seed)
    return Tokeniser(
        word_weights=_fit_word_classifier(lessons, seed),
        sentence_weights=tidy_weights,
        lexicon=build_lexicon([fold.words for fold in folds], n_slots),
        contractions={},
        splitter=fit_splitter(folds, lexicons, seed),
        joiner=_fit_joiner(folds, lexicons, seed),
        ambiguous=ambiguous_forms(sentences),
        hyphen_weights=_fit_hyphen_classifier(folds, lexicons, seed),
        untidy=UntidyModel(untidy_weights, conventions.splits_list_numbers),
    )


def cut_into_folds(sentences: Sequence[Sentence], count: int) -> list[GoldText]:
    """Return up to `count` runs of consecutive sentences, each as running text."""
    words = [word for sentence in sentences for word in sentence.words]
    has_spacing = any(NO_SPACE_AFTER in word[MISC] for word in words)
    tag_numbers = number_tags(chain((word[UPOS] for word in words), (word[XPOS] for word in words)))
    edges = np.unique(np.linspace(0, len(sentences), count + 1).astype(int))
    return [GoldText(sentences[start:end], has_spacing, tag_numbers) for start, end in pairwise(edges)]


def _lessons(
    folds: Sequence[GoldText], lexicons: Sequence[Array], conventions: Conventions, seed: int
) -> Iterator[_Lesson]:
    """Yield each fold as it is, with no case if it has any, and as `mess` rewrites it."""
    rng = Random(seed)
    for fold, lexicon in zip(folds, lexicons, strict=True):
        lesson = _lesson(fold, lexicon, is_rewritten=False)
        yield lesson
        if (fold.text.kinds == LOWER).sum() > (fold.text.kinds == CASELESS).sum():
            yield lesson._replace(text=hide_case(lesson.text), is_rewritten=True)
        messy = LabelledText(messy_pieces(fold.sentences, conventions, rng))
        yield _lesson(messy, lexicon, is_rewritten=True)


def _lesson(gold: LabelledText, lexicon: Array, is_rewritten: bool) -> _Lesson:
    lines = TextLines(gold.source, gold.text, mended_lines=np.zeros(0, np.intp))
    return _Lesson(hide_idle_case(lines.text), lines, gold.labels, lexicon, is_rewritten)


def _fit_word_classifier(lessons: Sequence[_Lesson], seed: int) -> Array:
    rng = np.random.default_rng(seed)
    texts = []
    answers = []
    for lesson in lessons:
        examples = word_examples(lesson.text, lesson.lexicon, knows_mess=True)
        if lesson.is_rewritten:
            is_letter = _is_letter(lesson.text)
            is_inner = is_letter[examples.places - 1] & is_letter[examples.places]
            examples = examples.select(~is_inner | (rng.random(len(is_inner)) < INNER_SHARE))
        texts.append(examples)
        answers.append(np.minimum(lesson.labels[examples.places], TOKEN))  # To it, a sentence's start is a token's.
    return fit_classifier(texts, answers, n_classes=3, seed=seed)


def _fit_sentence_classifiers(lessons: Sequence[_Lesson], conventions: Conventions, seed: int) -> tuple[Array, Array]:
    """Return the weights for tidy places, and those for untidy ones, which are learnt from every place.

    Of a rewritten text, the first see only what follows a new kind of ending. The rest would repeat the treebank.
    """
    texts = []
    answers = []
    tidy_texts = []
    tidy_answers = []
    for lesson in lessons:
        examples, is_untidy = sentence_examples(lesson.text, lesson.labels, lesson.lexicon, lesson.lines)
        is_start = lesson.labels[examples.places] == SENTENCE
        texts.append(examples)
        answers.append(is_start)
        teaches_tidy = np.ones(len(is_start), bool)
        if lesson.is_rewritten:
            teaches_tidy = ~is_untidy & _follows_new_ending(lesson, examples.places, conventions)
        tidy_texts.append(examples.select(teaches_tidy))
        tidy_answers.append(is_start[teaches_tidy])
    tidy_weights = fit_classifier(tidy_texts, tidy_answers, n_classes=2, seed=seed)
    return tidy_weights, fit_classifier(texts, answers, n_classes=2, seed=seed)


def _follows_new_ending(lesson: _Lesson, places: Array, conventions: Conventions) -> Array:
    """Flag those of (n_places,) items that follow a face, an abbreviation, or a stop that a letter touches."""
    text = lesson.text
    eyes = text.among(":;")
    ends_emoticon = text.among("()d") & (previous_values(eyes) | np.roll(eyes, 2))
    may_end_abbreviation = text.stops & ((lesson.labels == NOTHING) | conventions.splits_abbreviations)
    touches_letter = text.stops & next_values(_is_letter(text))
    is_ending = text.emoji | ends_emoticon | may_end_abbreviation | touches_letter
    before = places - 1 - (text.kinds[places - 1] == SPACE)
    follows_ending: Array = is_ending[before]
    return follows_ending


def _is_letter(text: Characters) -> Array:
    is_letter: Array = (text.kinds >= LOWER) & (text.kinds <= CASELESS)
    return is_letter


def _fit_hyphen_classifier(folds: Sequence[GoldText], lexicons: Sequence[Array], seed: int) -> Array:
    rng = Random(seed)
    vocabulary = {word for fold in folds for word in fold.source.lower().split()}
    texts = []
    answers = []
    for fold, lexicon in zip(folds, lexicons, strict=True):
        if broken := list(broken_words(fold.source, vocabulary, rng)):
            texts.append(hyphen_examples([halves for halves, _ in broken], lexicon))
            answers.append(np.array([has_hyphen for _, has_hyphen in broken]))
    if not texts:
        return no_weights(n_classes=2)
    return fit_classifier(texts, answers, n_classes=2, seed=seed, max_rows=HYPHEN_ROWS)


def _fit_joiner(folds: Sequence[GoldText], lexicons: Sequence[Array], seed: int) -> Joiner | None:
    """Train the joiner, or return None if no word holds a space."""
    if not any(fold.is_joined.any() for fold in folds):
        return None
    spaced_folds = [_with_endings_apart(fold) for fold in folds]
    fold_tokens = [TokenArrays(spaced.text, spaced.labels) for spaced in spaced_folds]
    keys = []
    for spaced, tokens in zip(spaced_folds, fold_tokens, strict=True):
        keys.append(join_keys(tokens, spaced.is_joined[tokens.starts], after_spaces(tokens)).ravel())
    counts = HashCounts.of(keys)
    texts = []
    answers = []
    for spaced, tokens, other_counts, lexicon in zip(
        spaced_folds, fold_tokens, counts.without_each(keys), lexicons, strict=True
    ):
        examples = join_examples(tokens, other_counts, lexicon)
        texts.append(examples)
        answers.append(spaced.is_joined[examples.places])
    return Joiner(fit_classifier(texts, answers, n_classes=2, seed=seed), counts)


def _with_endings_apart(fold: GoldText) -> LabelledText:
    """Return a fold's text with a space before the last token of each sentence.

    Otherwise the only stops that follow a space may be those inside words, and the joiner would join every such stop.
    """
    sentences = []
    for sentence in fold.sentences:
        *before, last = sentence.pieces
        touches = last.label == TOKEN and before[-1].label != GAP
        sentences.append(sentence._replace(pieces=[*before, SPACE_PIECE, last]) if touches else sentence)
    return LabelledText(running_text(sentences))
