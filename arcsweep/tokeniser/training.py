"""Trains the tokeniser on the text that a treebank's tokens spell.

The treebank is cut into folds. Each is seen through the lexicon and the counts of the others, so that some of its words
are new, as they are in new text.
"""

from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np

from arcsweep.annotation.sentence import FORM, MISC, UPOS, XPOS, Sentence
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.ambiguity import ambiguous_forms
from arcsweep.tokeniser.classifier import fit_classifier
from arcsweep.tokeniser.counts import HashCounts
from arcsweep.tokeniser.gold_text import GoldText
from arcsweep.tokeniser.joining import Joiner, after_spaces, join_examples, join_keys
from arcsweep.tokeniser.labels import SENTENCE, TOKEN
from arcsweep.tokeniser.lexicon import build_lexicon, count_slots, number_tags
from arcsweep.tokeniser.multiword.training import fit_splitter
from arcsweep.tokeniser.sentence_features import sentence_examples
from arcsweep.tokeniser.sequences import Array
from arcsweep.tokeniser.spacing import NO_SPACE_AFTER
from arcsweep.tokeniser.word_features import word_examples

FOLDS = 10


def fit_tokeniser(sentences: Sequence[Sentence], seed: int = 0) -> Tokeniser:
    """Train a tokeniser that follows the conventions of a treebank.

    Args:
        sentences: The treebank's gold sentences, in the order of its text.
        seed: The same sentences and seed give the same tokeniser.
    """
    sentences = [sentence for sentence in sentences if sentence.words]
    folds = _cut_into_folds(sentences)
    n_slots = count_slots(len({word[FORM] for sentence in sentences for word in sentence.words}))
    lexicons = [build_lexicon([other.words for other in folds if other is not fold], n_slots) for fold in folds]
    return Tokeniser(
        word_weights=_fit_word_classifier(folds, lexicons, seed),
        sentence_weights=_fit_sentence_classifier(folds, lexicons, seed),
        lexicon=build_lexicon([fold.words for fold in folds], n_slots),
        contractions={},
        splitter=fit_splitter(folds, lexicons, seed),
        joiner=_fit_joiner(folds, lexicons, seed),
        ambiguous=ambiguous_forms(sentences),
    )


def _cut_into_folds(sentences: Sequence[Sentence]) -> list[GoldText]:
    """Return up to `FOLDS` runs of consecutive sentences, each as running text."""
    words = [word for sentence in sentences for word in sentence.words]
    has_spacing = any(NO_SPACE_AFTER in word[MISC] for word in words)
    tag_numbers = number_tags(chain((word[UPOS] for word in words), (word[XPOS] for word in words)))
    edges = np.unique(np.linspace(0, len(sentences), FOLDS + 1).astype(int))
    return [GoldText(sentences[start:end], has_spacing, tag_numbers) for start, end in pairwise(edges)]


def _fit_word_classifier(folds: Sequence[GoldText], lexicons: Sequence[Array], seed: int) -> Array:
    texts = []
    answers = []
    for fold, lexicon in zip(folds, lexicons, strict=True):
        examples = word_examples(fold.text, lexicon)
        texts.append(examples)
        answers.append(np.minimum(fold.labels[examples.places], TOKEN))  # To it, a sentence's start is a token's.
    return fit_classifier(texts, answers, n_classes=3, seed=seed)


def _fit_sentence_classifier(folds: Sequence[GoldText], lexicons: Sequence[Array], seed: int) -> Array:
    texts = []
    answers = []
    for fold, lexicon in zip(folds, lexicons, strict=True):
        examples = sentence_examples(fold.text, fold.labels, lexicon)
        texts.append(examples)
        answers.append(fold.labels[examples.places] == SENTENCE)
    return fit_classifier(texts, answers, n_classes=2, seed=seed)


def _fit_joiner(folds: Sequence[GoldText], lexicons: Sequence[Array], seed: int) -> Joiner | None:
    """Train the joiner, or return None if no word holds a space."""
    if not any(fold.is_joined.any() for fold in folds):
        return None
    keys = []
    for fold in folds:
        is_token_joined = fold.is_joined[fold.tokens.starts]
        keys.append(join_keys(fold.tokens, is_token_joined, after_spaces(fold.tokens)).ravel())
    counts = HashCounts.of(keys)
    texts = []
    answers = []
    for fold, other_counts, lexicon in zip(folds, counts.without_each(keys), lexicons, strict=True):
        examples = join_examples(fold.tokens, other_counts, lexicon)
        texts.append(examples)
        answers.append(fold.is_joined[examples.places])
    return Joiner(fit_classifier(texts, answers, n_classes=2, seed=seed), counts)
