"""Text with no annotation, for one parser to label and another to learn from. No dev or test sentence stays in it."""

import hashlib
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from arcsweep import conllu
from arcsweep.conllu import FORM, Sentence
from arcsweep.corpora import Corpus
from arcsweep.errors import InputError
from arcsweep.files import check_size, read_lines
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.sentences import surface_tokens
from arcsweep.treebank import Treebank, concatenate

MAX_BYTES = 32 * 2**20  # For `read_words`, whose sentences `Unlabelled` holds in memory. A sweep streams its text.
SHARD_WORDS = 25_000
REMEMBERED = 1_000_000  # A repeat is found if no more than this many other sentences came since it was last seen.
LONG = 20  # A sentence of this many letters and digits does not turn up inside another by chance.
_NOT_LETTERS = re.compile(r"-[lr][rsc]b-|[\W_]")  # The Penn Treebank writes brackets as -LRB- and the like.

Words = list[str]


class Spelt(NamedTuple):
    """A sentence in two spellings. The French token "des" may be the words "de les", and the tokeniser may be wrong."""

    words: Words
    tokens: Words

    @classmethod
    def of(cls, sentence: Sentence) -> Self:
        words = sentence.forms
        has_ranges = any(line[0] != "#" for _, line in sentence.others)
        return cls(words, [token[FORM] for token, _ in surface_tokens(sentence)] if has_ranges else words)


class Sifted(NamedTuple):
    words: Words
    mark: int  # A hash of its letters.
    is_leak: bool


@dataclass(frozen=True)
class Cut:
    """A shard of a text, and how much of it is within the limit on words."""

    bank: Treebank
    sentences: int
    words: int
    kept_out: int  # Dev and test sentences that were dropped in that stretch.


@dataclass(frozen=True)
class Sieve:
    """What must stay out of a text. Any machine can `sift` a part of it, and one then makes `shards` of all parts."""

    held_out: list[str]  # The letters of the dev and test sentences,
    training: frozenset[int]  # and the marks of the training ones.

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        parts = [*corpus.dev.values(), *corpus.test.values()]
        held_out = {_letters(spelling) for part in parts for one in part for spelling in Spelt.of(one)}
        return cls(sorted(held_out), frozenset(_mark(_letters(Spelt.of(one).tokens)) for one in corpus.train))

    def sift(self, sentences: list[Spelt], before: Sequence[Spelt] = (), after: Sequence[Spelt] = ()) -> list[Sifted]:
        """A held-out sentence may begin in the text that comes `before` these sentences, or end `after` them."""
        run, own = [*before, *sentences, *after], slice(len(before), len(before) + len(sentences))
        tokens = [_letters(one.tokens) for one in run]
        words = [
            ours if one.words == one.tokens else _letters(one.words) for one, ours in zip(run, tokens, strict=True)
        ]
        leaks = _leaks(tokens, self.held_out) | (words != tokens and _leaks(words, self.held_out))
        return list(map(Sifted, (one.words for one in sentences), map(_mark, tokens[own]), leaks[own].tolist()))

    def shards(self, text: Iterable[Sifted], limit: int | None = None) -> Iterator[Cut]:
        """The new sentences, up to `limit` words. Shards are cut alike for any limit, so the last may go beyond it."""
        left, memory = math.inf if limit is None else limit, _Memory()
        held, size, sentences, words, kept_out = list[Words](), 0, 0, 0, 0
        for one in text:
            if one.is_leak:
                kept_out += left > 0
            elif one.mark not in self.training and memory.is_new(one.mark):
                held.append(one.words)
                size, left = size + len(one.words), left - len(one.words)
                if left >= 0:
                    sentences, words = len(held), size
                if size >= SHARD_WORDS:
                    yield Cut(Treebank.of_words(held), sentences, words, kept_out)
                    if left <= 0:
                        return
                    held, size, sentences, words, kept_out = [], 0, 0, 0, 0
        yield Cut(Treebank.of_words(held), sentences, words, kept_out)


class _Memory:
    """The marks of recent sentences. When the newer half is full, the older is forgotten."""

    def __init__(self) -> None:
        self._newer, self._older = set[int](), set[int]()

    def is_new(self, mark: int) -> bool:
        is_known = mark in self._newer or mark in self._older
        self._newer.add(mark)
        if len(self._newer) >= REMEMBERED:
            self._newer, self._older = set(), self._newer
        return not is_known


def nothing_new(sources: Iterable[str], limit: int | None = None) -> InputError:
    return InputError(
        f"--unlabelled: {', '.join(sources)} holds no sentence that is not already in the corpus's training, "
        f"dev or test data{f', within {limit:,} words' if limit else ''}. Give other text."
    )


@dataclass(frozen=True)
class Unlabelled:
    """A text that is small enough to hold in memory."""

    bank: Treebank
    kept_out: int  # How many sentences were dropped for being, or overlapping, dev or test sentences.
    licences: dict[str, str]  # By source.

    @classmethod
    def of(cls, sentences: list[Spelt], corpus: Corpus, licences: dict[str, str]) -> Self:
        """Repeated sentences and those of the training data are dropped too."""
        sieve = Sieve.of(corpus)
        cuts = list(sieve.shards(sieve.sift(sentences)))
        if not cuts[0].sentences:
            raise nothing_new(licences)
        return cls(concatenate([cut.bank for cut in cuts]), sum(cut.kept_out for cut in cuts), licences)

    @property
    def counts(self) -> dict[str, int]:
        return {"sentences": len(self.bank), "words": len(self.bank.heads), "kept_out": self.kept_out}


def is_treebank(path: Path) -> bool:
    return any(suffix.lower().startswith(".conll") for suffix in path.suffixes)


def read_words(path: Path, encoding: str, tokeniser: Callable[[], Tokeniser]) -> Iterator[Spelt]:
    """The sentences of raw text. Of a file whose name says that it is CoNLL-U or CoNLL-X, only the words are read.

    `tokeniser` may have to train one, so it is called only for text that is within the limit.
    """
    check_size(path, MAX_BYTES)
    sentences = conllu.read(path, encoding) if is_treebank(path) else tokeniser().segment(read_lines(path, encoding))
    return (Spelt.of(sentence) for sentence in sentences if sentence.words)


def _letters(words: Words) -> str:
    """What is left of a sentence however it is tokenised, punctuated, accented and capitalised."""
    return _NOT_LETTERS.sub("", unicodedata.normalize("NFKD", "".join(words)).casefold())


def _mark(letters: str) -> int:
    return int.from_bytes(hashlib.blake2b(letters.encode(), digest_size=8).digest())


def find_leaks(sentences: list[Words], held_out: Iterable[Words]) -> list[bool]:
    """Whether each of a text's consecutive sentences is held out, or overlaps a long one that is.

    The tokeniser may have ended sentences elsewhere than the annotators did, so those are sought in the running text.
    """
    return list(map(bool, _leaks(list(map(_letters, sentences)), map(_letters, held_out))))


def _leaks(squeezed: list[str], held_out: Iterable[str]) -> NDArray[np.bool_]:
    known, by_opening = set(held_out), defaultdict(list)
    for letters in known:
        if len(letters) >= LONG:
            by_opening[letters[:LONG]].append(letters)
    text, ends = "".join(squeezed), np.array(list(accumulate(map(len, squeezed))))
    leaks = np.array([letters in known for letters in squeezed], np.bool_)
    for start in range(len(text)):
        for letters in by_opening.get(text[start : start + LONG], ()):
            if text.startswith(letters, start):
                first, last = ends.searchsorted([start, start + len(letters) - 1], "right")
                leaks[first : last + 1] = True
    return leaks
