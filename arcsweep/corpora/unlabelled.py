"""Text with no annotation, for one parser to label and another to learn from. No dev or test sentence stays in it.

Sentences are compared by their *letters*: one case-folded string of their letters and digits, without accents.
"""

import hashlib
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.annotation.sentence import FORM, Sentence, surface_tokens
from arcsweep.corpora import Corpus
from arcsweep.errors import InputError
from arcsweep.treebank import Treebank

SHARD_WORDS = 25_000  # A shard ends with the sentence that brings it to this many words.
REPEAT_WINDOW = 1_000_000  # A repeat is found if no more than this many other sentences came since it was last seen.
MIN_OVERLAP_LETTERS = 20  # A sentence of this many letters and digits does not turn up inside another by chance.
_NOT_LETTERS = re.compile(r"-[lr][rsc]b-|[\W_]")  # The Penn Treebank writes brackets as -LRB- and the like.


class SpeltSentence(NamedTuple):
    """A sentence as syntactic words (French "de les") and as surface tokens ("des").

    Leaks are sought in both spellings, because the tokeniser may not split a token as the annotators did.
    """

    words: list[str]
    tokens: list[str]

    @classmethod
    def of(cls, sentence: Sentence) -> Self:
        words = sentence.forms
        may_have_multiword_tokens = any(line[0] != "#" for _, line in sentence.non_word_lines)
        if not may_have_multiword_tokens:
            return cls(words, words)
        return cls(words, [token[FORM] for token, _ in surface_tokens(sentence)])


class SiftedSentence(NamedTuple):
    """A sentence of unlabelled text, with what is needed to decide whether it stays."""

    words: list[str]
    fingerprint: int  # A hash of its letters, by which its repeats are found.
    is_leak: bool  # Whether it is a dev or test sentence, or overlaps one.


@dataclass(frozen=True)
class TextShard:
    """The sentences of one shard of a text, and how much of it is within the limit on words."""

    bank: Treebank
    sentences: int  # The number of its sentences that are within the limit.
    words: int  # The number of words in those sentences.
    kept_out: int  # The number of dev and test sentences that were dropped from among them.


@dataclass(frozen=True)
class Sieve:
    """What must stay out of a text. Its parts can be sifted in parallel, then passed in order to `shards`."""

    held_out: list[str]  # The letters of each dev and test sentence.
    training: frozenset[int]  # The fingerprint of each training sentence.

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        """Make the sieve that keeps a corpus's own sentences out of a text."""
        held_out = set()
        for sentences in [*corpus.dev.values(), *corpus.test.values()]:
            for spelt in map(SpeltSentence.of, sentences):
                held_out.update([_letters(spelt.words), _letters(spelt.tokens)])
        training = (_fingerprint(_letters(SpeltSentence.of(sentence).tokens)) for sentence in corpus.train)
        return cls(sorted(held_out), frozenset(training))

    def sift(
        self, sentences: list[SpeltSentence], before: Sequence[SpeltSentence] = (), after: Sequence[SpeltSentence] = ()
    ) -> list[SiftedSentence]:
        """Find which sentences of a text are dev or test data, in either of their spellings.

        Args:
            sentences: Consecutive sentences of the text.
            before: The sentences just before them, in which a held-out sentence may begin.
            after: The sentences just after them, in which one may end.

        Returns:
            One item for each of `sentences`.
        """
        text = [*before, *sentences, *after]
        token_letters = [_letters(sentence.tokens) for sentence in text]
        word_letters = [
            letters if sentence.words == sentence.tokens else _letters(sentence.words)
            for sentence, letters in zip(text, token_letters, strict=True)
        ]
        leaks = _find_leaks(token_letters, self.held_out)
        if word_letters != token_letters:
            leaks |= _find_leaks(word_letters, self.held_out)
        return [
            SiftedSentence(sentence.words, _fingerprint(token_letters[index]), bool(leaks[index]))
            for index, sentence in enumerate(sentences, len(before))
        ]

    def shards(self, text: Iterable[SiftedSentence], limit: int | None = None) -> Iterator[TextShard]:
        """Gather the sentences that are not leaks, repeats or training sentences into shards.

        Args:
            text: All the sifted sentences, in order.
            limit: The most words to take. It does not move the ends of shards, so the last may run beyond it.
        """
        words_left = math.inf if limit is None else limit
        recent = _RecentFingerprints()
        shard = _OpenShard()
        for sentence in text:
            if sentence.is_leak:
                if words_left > 0:
                    shard.kept_out += 1
                continue
            if sentence.fingerprint in self.training:
                continue
            is_new = recent.add(sentence.fingerprint)
            if not is_new:
                continue
            words_left -= len(sentence.words)
            shard.add(sentence.words, is_within_limit=words_left >= 0)
            if shard.word_count >= SHARD_WORDS:
                yield shard.close()
                if words_left <= 0:
                    return
                shard = _OpenShard()
        yield shard.close()


@dataclass
class _OpenShard:
    """A `TextShard` that is still being filled."""

    sentences: list[list[str]] = field(default_factory=list)
    word_count: int = 0
    sentences_within_limit: int = 0
    words_within_limit: int = 0
    kept_out: int = 0

    def add(self, words: list[str], is_within_limit: bool) -> None:
        self.sentences.append(words)
        self.word_count += len(words)
        if is_within_limit:
            self.sentences_within_limit = len(self.sentences)
            self.words_within_limit = self.word_count

    def close(self) -> TextShard:
        bank = Treebank.of_words(self.sentences)
        return TextShard(bank, self.sentences_within_limit, self.words_within_limit, self.kept_out)


class _RecentFingerprints:
    """The fingerprints of recent sentences, in two halves. When the newer half is full, the older is forgotten."""

    def __init__(self) -> None:
        self._newer: set[int] = set()
        self._older: set[int] = set()

    def add(self, fingerprint: int) -> bool:
        """Remember a fingerprint, and say whether it is new."""
        is_known = fingerprint in self._newer or fingerprint in self._older
        self._newer.add(fingerprint)
        if len(self._newer) >= REPEAT_WINDOW:
            self._older = self._newer
            self._newer = set()
        return not is_known


def nothing_new_error(sources: Iterable[str], limit: int | None = None) -> InputError:
    """Return the error for texts of which no sentence passes the sieve, within any limit on words."""
    within_limit = f", within {limit:,} words" if limit else ""
    return InputError(
        f"--unlabelled: {', '.join(sources)} holds no sentence that is not already in the corpus's training, "
        f"dev or test data{within_limit}. Give other text."
    )


def _letters(words: list[str]) -> str:
    """Return what is left of a sentence however it is tokenised, punctuated, accented and capitalised."""
    return _NOT_LETTERS.sub("", unicodedata.normalize("NFKD", "".join(words)).casefold())


def _fingerprint(letters: str) -> int:
    return int.from_bytes(hashlib.blake2b(letters.encode(), digest_size=8).digest())


def _find_leaks(sentences: list[str], held_out: Iterable[str]) -> NDArray[np.bool_]:
    """Find the sentences of a text that are held out, or that overlap a long one that is.

    The tokeniser may have ended sentences elsewhere than the annotators did, so a held-out sentence of at
    least `MIN_OVERLAP_LETTERS` letters is also sought in the running text, across the ends of sentences.

    Args:
        sentences: The letters of each of the text's consecutive sentences.
        held_out: The letters of each dev and test sentence.

    Returns:
        (len(sentences),). True for each leak.
    """
    forbidden = set(held_out)
    leaks = np.array([letters in forbidden for letters in sentences], np.bool_)

    long_by_prefix = defaultdict(list)
    for letters in forbidden:
        if len(letters) >= MIN_OVERLAP_LETTERS:
            long_by_prefix[letters[:MIN_OVERLAP_LETTERS]].append(letters)
    text = "".join(sentences)
    sentence_ends = np.array(list(accumulate(map(len, sentences))))
    for start in range(len(text)):
        for letters in long_by_prefix.get(text[start : start + MIN_OVERLAP_LETTERS], ()):
            if text.startswith(letters, start):
                first, last = sentence_ends.searchsorted([start, start + len(letters) - 1], "right")
                leaks[first : last + 1] = True
    return leaks
