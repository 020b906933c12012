"""Text with no annotation, for one parser to label and another to learn from. No dev or test sentence stays in it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from arcsweep import conllu
from arcsweep.conllu import FORM, Sentence
from arcsweep.corpora import Corpus
from arcsweep.errors import InputError
from arcsweep.files import check_size, read_lines
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.sentences import surface_tokens
from arcsweep.treebank import Treebank

MAX_BYTES = 32 * 2**20  # About five million words, which every trial holds in memory.
LONG = 20  # A sentence of this many letters and digits does not turn up inside another by chance.
_NOT_LETTERS = re.compile(r"-[lr][rsc]b-|[\W_]")  # The Penn Treebank writes brackets as -LRB- and the like.

Words = list[str]


class Spelt(NamedTuple):
    """A sentence in two spellings. The French token "des" may be the words "de les", and the tokeniser may be wrong."""

    words: Words
    tokens: Words

    @classmethod
    def of(cls, sentence: Sentence) -> Self:
        return cls(sentence.forms, [token[FORM] for token, _ in surface_tokens(sentence)])


@dataclass(frozen=True)
class Unlabelled:
    bank: Treebank
    kept_out: int  # How many sentences were dropped for being, or overlapping, dev or test sentences.
    licences: dict[str, str]  # By source.

    @classmethod
    def of(cls, sentences: list[Spelt], corpus: Corpus, licences: dict[str, str]) -> Self:
        """Repeated sentences and those of the training data are dropped too."""
        parts = [*corpus.dev.values(), *corpus.test.values()]
        held_out = [spelling for part in parts for one in part for spelling in Spelt.of(one)]
        leaks = np.logical_or(
            find_leaks([one.words for one in sentences], held_out),
            find_leaks([one.tokens for one in sentences], held_out),
        )
        seen, kept = {_letters(Spelt.of(one).tokens) for one in corpus.train}, []
        for index in np.flatnonzero(~leaks):
            if (letters := _letters(sentences[index].tokens)) not in seen:
                seen.add(letters)
                kept.append(sentences[index].words)
        if not kept:
            raise InputError(
                f"--unlabelled: {', '.join(licences)} holds no sentence that is not already in the corpus's training, "
                "dev or test data. Give other text."
            )
        return cls(Treebank.of_words(kept), int(leaks.sum()), licences)

    @property
    def counts(self) -> dict[str, int]:
        return {"sentences": len(self.bank), "words": len(self.bank.heads), "kept_out": self.kept_out}


def read_words(path: Path, encoding: str, tokeniser: Callable[[], Tokeniser]) -> Iterator[Spelt]:
    """The sentences of raw text. Of a file whose name says that it is CoNLL-U or CoNLL-X, only the words are read.

    `tokeniser` may have to train one, so it is called only for text that is within the limit.
    """
    check_size(path, MAX_BYTES)
    is_treebank = any(suffix.lower().startswith(".conll") for suffix in path.suffixes)
    sentences = conllu.read(path, encoding) if is_treebank else tokeniser().segment(read_lines(path, encoding))
    return (Spelt.of(sentence) for sentence in sentences if sentence.words)


def _letters(words: Words) -> str:
    """What is left of a sentence however it is tokenised, punctuated, accented and capitalised."""
    return _NOT_LETTERS.sub("", unicodedata.normalize("NFKD", "".join(words)).casefold())


def find_leaks(sentences: list[Words], held_out: Iterable[Words]) -> list[bool]:
    """Whether each of a text's consecutive sentences is held out, or overlaps a long one that is.

    The tokeniser may have ended sentences elsewhere than the annotators did, so those are sought in the running text.
    """
    known, by_opening = set(map(_letters, held_out)), defaultdict(list)
    for letters in known:
        if len(letters) >= LONG:
            by_opening[letters[:LONG]].append(letters)
    squeezed = list(map(_letters, sentences))
    text, ends = "".join(squeezed), np.array(list(accumulate(map(len, squeezed))))
    leaks = np.array([letters in known for letters in squeezed], np.bool_)
    for start in range(len(text)):
        for letters in by_opening.get(text[start : start + LONG], ()):
            if text.startswith(letters, start):
                first, last = ends.searchsorted([start, start + len(letters) - 1], "right")
                leaks[first : last + 1] = True
    return list(map(bool, leaks))
