"""Trains the tokeniser on the text that a treebank's tokens spell."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from arcsweep.conllu import FORM, MISC, UPOS, XPOS, Sentence
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.characters import GAP, SENTENCE, SPACE, TOKEN, UPPER, WORD, Array, Characters
from arcsweep.tokeniser.classifier import fit_weights
from arcsweep.tokeniser.features import (
    CAPITALS,
    FINE_TAG,
    TAG,
    VERB_TAGS,
    Spans,
    sentence_examples,
    slots,
    word_examples,
    word_spans,
)
from arcsweep.tokeniser.sentences import MAX_TOKEN_WORDS, surface_tokens

FOLDS = 10
_PENN = {"``": "“", "''": "”", "-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_CLOSES = re.compile(r"[.,;:!?%)\]}”’»…]+|['’][a-z]{0,2}|n['’]t|-", re.IGNORECASE)
_OPENS = re.compile(r"[(\[{“‘«$£#¿¡-]")


def _guess_spaces(forms: list[str]) -> list[bool]:
    """Whether a space follows each token, by the usual typography, for treebanks that do not say."""
    spaces, quoted = [], False
    for form, following in pairwise(forms):
        quoted ^= form == '"'
        wide = any(unicodedata.east_asian_width(c) in "WF" and not "가" <= c <= "힣" for c in form[-1] + following[0])
        inside_quote = quoted and '"' in (form, following)
        spaces.append(not (wide or inside_quote or _OPENS.fullmatch(form) or _CLOSES.fullmatch(following)))
    return [*spaces, True]


def _pieces(sentence: Sentence, has_spacing: bool) -> Iterator[tuple[str, int, str, str]]:
    """The text, label and two tags of each word and each gap."""
    if any(line.startswith(("# newpar", "# newdoc")) for _, line in sentence.others):
        yield "\n\n", GAP, "_", "_"
    tokens = list(surface_tokens(sentence))
    forms = [_PENN.get(token[FORM], token[FORM]) for token, _ in tokens]
    spaces = ["SpaceAfter=No" not in token[MISC] for token, _ in tokens] if has_spacing else _guess_spaces(forms)
    label = SENTENCE
    for form, (_, words), space in zip(forms, tokens, spaces, strict=True):
        parts = [word[FORM] for word in words]
        for part, word in zip(parts if "".join(parts) == form else [form], words, strict=False):
            yield part, label, word[UPOS], word[UPOS] if word[XPOS] == "_" else word[XPOS]
            label = WORD
        label = TOKEN
        if space:
            yield " ", GAP, "_", "_"


class _Fold:
    """Consecutive sentences as running text, with its gold labels, and what a lexicon needs of each word."""

    def __init__(self, sentences: Sequence[Sentence], has_spacing: bool, tag_ids: dict[str, int]) -> None:
        pieces = [piece for sentence in sentences for piece in _pieces(sentence, has_spacing)]
        lengths = [len(piece[0]) for piece in pieces]
        spread = np.zeros((sum(lengths) + 1, 3), np.int64)
        spread[np.cumsum([0, *lengths[:-1]])] = [(label, tag_ids[a], tag_ids[b]) for _, label, a, b in pieces]
        self.text = Characters.of("".join(piece[0] for piece in pieces))
        gold, space = spread[self.text.offsets], self.text.kinds <= SPACE
        self.labels = np.where(space, GAP, np.maximum(gold[:, 0], TOKEN * np.roll(space, 1)))
        starts, ends = word_spans(self.labels)
        inner, upper = self.labels[starts] != SENTENCE, self.text.kinds[starts] == UPPER
        self.words = Spans(self.text.codes)(starts, ends), gold[starts, 1:], inner, upper


def _lexicon(folds: Sequence[_Fold], size: int) -> Array:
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


def _contractions(sentences: Sequence[Sentence]) -> dict[str, list[str]]:
    """The tokens whose usual words do not spell them."""
    readings: defaultdict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for sentence in sentences:
        for token, words in surface_tokens(sentence):
            readings[token[FORM].lower()][tuple(word[FORM].lower() for word in words)] += 1
    usual = ((form, counts.most_common(1)[0][0]) for form, counts in readings.items())
    return {form: list(words) for form, words in usual if 1 < len(words) <= MAX_TOKEN_WORDS and "".join(words) != form}


def fit_tokeniser(sentences: Sequence[Sentence], seed: int = 0) -> Tokeniser:
    """Each fold is seen through the lexicon of the others, so that some of its words are new, as in new text."""
    sentences = [sentence for sentence in sentences if sentence.words]
    words = [word for sentence in sentences for word in sentence.words]
    has_spacing = any("SpaceAfter=No" in word[MISC] for word in words)
    tags = dict.fromkeys([*VERB_TAGS, "_", *(word[UPOS] for word in words), *(word[XPOS] for word in words)])
    tag_ids = {tag: 1 + number % 255 for number, tag in enumerate(tags)}
    edges = np.unique(np.linspace(0, len(sentences), FOLDS + 1).astype(int))
    folds = [_Fold(sentences[start:end], has_spacing, tag_ids) for start, end in pairwise(edges)]
    size = min(2 ** (32 * len({word[FORM] for word in words})).bit_length(), 2**20)

    for_words, for_sentences = [], []
    for fold in folds:
        lexicon = _lexicon([other for other in folds if other is not fold], size)
        places, features, guesses = word_examples(fold.text, lexicon)
        for_words.append((features, guesses, np.minimum(fold.labels[places], TOKEN)))
        places, features, guesses = sentence_examples(fold.text, fold.labels, lexicon)
        for_sentences.append((features, guesses, (fold.labels[places] == SENTENCE).astype(np.int64)))
    return Tokeniser(
        fit_weights(for_words, classes=3, seed=seed),
        fit_weights(for_sentences, classes=2, seed=seed),
        _lexicon(folds, size),
        _contractions(sentences),
    )
