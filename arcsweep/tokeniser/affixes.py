"""The edits that turn a token into its words: one at its start and one at its end, around a stem that is copied."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import regex

from arcsweep.tokeniser.characters import Array, Characters, Spans

MIN_STEM = 2  # Letters that a word must share with its token, for the edits around it to be tried on other tokens.

Reading = tuple[str, tuple[str, ...]]  # A token and its words.


class Affix(NamedTuple):
    """Letters at one end of a token, and what they stand for. Spanish "-lo" is `Affix("lo", "\\tlo")`."""

    written: str = ""
    read: str = ""  # A tab parts two words.
    stemless: bool = False  # It is all that is left of its token, as French "du" is.

    @property
    def spells(self) -> bool:
        return self.read.replace("\t", "") == self.written


class Affixes:
    """Those of one end of a token, as arrays. The first is the empty affix."""

    def __init__(self, items: Sequence[Affix]) -> None:
        self.items = items
        self.lengths, self.hashes = np.array([_measure(affix.written) for affix in items]).T
        self._sizes, self._order = np.unique(self.lengths), self.hashes.argsort(kind="stable")
        self.stemless = np.array([affix.stemless for affix in items])
        self.spells = np.array([affix.spells for affix in items])
        # The word that touches the stem is part of the stem's word: an opening's last, and a closing's first.
        read = [affix.read.split("\t") for affix in items]
        self.words = np.array([len(words) - 1 for words in read])  # How many each adds.
        self.cuts = [np.cumsum([_measure(word)[0] for word in words[:-1]], dtype=int) for words in read]
        self.first_words, self.near_words, self.last_words, self.later_words = np.array(
            [[_bare_hash(part) for part in (words[:1], words[-2:-1], words[-1:], words[1:])] for words in read]
        ).T

    def find(self, edge: Callable[[Array, Array], Array], sizes: Array) -> tuple[Array, Array]:
        """(token, affix) pairs. `edge` hashes so many letters at this end of the tokens, whose lengths are `sizes`."""
        tokens, fitting = (sizes[:, None] >= self._sizes).nonzero()
        found, rows = equal_pairs(edge(tokens, self._sizes[fitting]), self.hashes[self._order])
        return tokens[found], self._order[rows]


def equal_pairs(values: Array, ordered: Array) -> tuple[Array, Array]:
    """Every (i, j) at which `values[i] == ordered[j]`."""
    first = ordered.searchsorted(values)
    sizes = ordered.searchsorted(values, "right") - first
    return np.arange(len(values)).repeat(sizes), np.arange(sizes.sum()) + (first + sizes - sizes.cumsum()).repeat(sizes)


@lru_cache(maxsize=2**12)
def _measure(letters: str) -> tuple[int, int]:
    """The length and the hash that they have in a text."""
    codes = Characters.of(letters).codes[1:-1]
    return (len(codes), int(Spans(codes)(np.array([0]), np.array([len(codes)]))[0])) if letters else (0, 0)


def _bare_hash(words: list[str]) -> int:
    """Treebanks mark with `_` the side on which a word is bound. It is the same word without."""
    return _measure("".join(words).replace("_", ""))[1]


def learn_affixes(readings: Collection[Reading]) -> dict[Reading, tuple[Affix, Affix]]:
    """The opening and closing of each multiword token. Its stem is in the word that the fewest of them share."""
    shared = Counter(word for _, words in readings for word in words)
    return {
        (token, words): _around(token, words, min(words, key=lambda word: (shared[word], -len(word))))
        for token, words in readings
    }


def _around(token: str, words: tuple[str, ...], main: str) -> tuple[Affix, Affix]:
    index, letters, sought = words.index(main), regex.findall(r"\X", token), regex.findall(r"\X", main)

    def stem_at(start: int) -> list[str]:
        return [a for a, _ in takewhile(lambda pair: pair[0] == pair[1], zip(letters[start:], sought, strict=False))]

    start = max(range(1, len(letters)) if index else [], key=lambda start: len(stem_at(start)), default=0)
    stem = stem_at(start)
    ending = "".join(sought[len(stem) :])
    opening = Affix("".join(letters[:start]), "\t".join([*words[:index], ""]))
    closing = Affix("".join(letters[start + len(stem) :]), "\t".join([ending, *words[index + 1 :]]))
    if len(stem) >= MIN_STEM and all(affix.written or not affix.read for affix in (opening, closing)):
        return opening, closing
    return Affix(), Affix(token, "\t".join(words), stemless=True)
