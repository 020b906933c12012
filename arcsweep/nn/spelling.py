"""What a word's letters say of it: its form, shape, prefixes and suffixes."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import in_place, leaf
from arcsweep.treebank import Column, Ints

KINDS = 8  # The word in lower case, its shape, its first 1 and 3 letters, and its last 1 to 4.
SHAPE_LETTERS = 20
NGRAM_LETTERS = 30  # A longer word's n-grams are those of its end.

Codes = NDArray[np.uint32]
Hashes = NDArray[np.int64]


class _Classes(dict[int, str]):
    """For `str.translate`. It holds ASCII, and works the rest out."""

    def __missing__(self, code: int) -> str:
        letter = chr(code)
        return "X" if letter.isupper() else "x" if letter.isalpha() else "0" if letter.isdigit() else letter


_CLASSES = _Classes({code: _Classes()[code] for code in range(128)})


def features_of(forms: list[str]) -> Hashes:
    """(len(forms), KINDS). Models store these hashes, so they must never change."""
    return _hashes(*_letters(forms))


def ngrams_of(forms: list[str], longest: int) -> tuple[Hashes, Hashes]:
    """Where each form's hashes start, and them all: its `features_of`, then its runs of 2 to `longest` letters."""
    codes, edges = _letters(forms)
    starts, found = np.zeros(len(forms) + 1, np.int64), np.empty(len(forms) * KINDS + len(codes) * longest, np.int64)
    _with_ngrams(_hashes(codes, edges), codes, edges, longest, starts, found)
    return starts, found[: starts[-1]]


def _letters(forms: list[str]) -> tuple[Codes, NDArray[np.int64]]:
    """All the words in lower case and then the classes of their letters, and where each starts, and the last ends."""
    words = [unicodedata.normalize("NFC", form) for form in forms]
    lower = list(map(str.lower, words))
    text = "".join(lower) + "".join(words).translate(_CLASSES)
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    return codes, np.fromiter(map(len, ["", *lower, *words]), np.int64).cumsum()


@leaf
def _mixed(found: int, code: int) -> int:
    """A step of FNV-1a, kept to 63 bits. It multiplies unsigned, because the compiler assumes no signed overflow."""
    product = (np.uint64(found) ^ np.uint64(code)) * np.uint64(0x100000001B3)
    return int(np.int64(product & np.uint64(0x7FFF_FFFF_FFFF_FFFF)))


@leaf
def _hash(kind: int, codes: Codes, start: int, end: int) -> int:
    found = _mixed(0x4BF29CE484222325, kind)
    for place in range(start, end):
        found = _mixed(found, codes[place])
    return found


def _hashes(codes: Codes, edges: NDArray[np.int64]) -> Hashes:
    _fill_hashes(codes, edges, found := np.empty((len(edges) // 2, KINDS), np.int64))
    return found


@in_place
def _fill_hashes(codes: Codes, edges: NDArray[np.int64], found: Hashes) -> None:
    """A shape cuts runs of one class to two."""
    count = len(found)
    for word in range(count):
        start, end = edges[word], edges[word + 1]
        found[word, 0] = _hash(0, codes, start, end)
        found[word, 2] = _hash(2, codes, start, min(start + 1, end))
        found[word, 3] = _hash(3, codes, start, min(start + 3, end))
        for size in range(1, 5):
            found[word, 3 + size] = _hash(3 + size, codes, max(end - size, start), end)
        start, shape = edges[count + word], _hash(1, codes, 0, 0)
        for place in range(start, min(start + SHAPE_LETTERS, edges[count + word + 1])):
            if place < start + 2 or codes[place] != codes[place - 1] or codes[place] != codes[place - 2]:
                shape = _mixed(shape, codes[place])
        found[word, 1] = shape


@in_place
def _with_ngrams(
    kinds: Hashes, codes: Codes, edges: NDArray[np.int64], longest: int, starts: Hashes, found: Hashes
) -> None:
    """An n-gram that begins or ends its word differs from the same letters inside one."""
    count = 0
    for word in range(len(kinds)):
        start, end = edges[word], edges[word + 1]
        for kind in range(KINDS):
            found[count + kind] = kinds[word, kind]
        count += KINDS
        for first in range(max(start, end - NGRAM_LETTERS), end):
            for last in range(first + 2, min(first + longest, end) + 1):
                found[count] = _hash(KINDS + (first == start) + 2 * (last == end), codes, first, last)
                count += 1
        starts[word + 1] = count


@dataclass(frozen=True)
class Spelling:
    """The hashes of the features that training kept, in order. They count from 1, and any other is 0."""

    features: list[int]

    @classmethod
    def of(cls, forms: Column, min_count: int, whole_words: bool) -> Self:
        found, counts = np.unique(features_of(forms.values)[forms.codes, 0 if whole_words else 1 :], return_counts=True)
        return cls(found[counts >= min_count].tolist())

    def ids(self, forms: list[str]) -> Ints:
        """(len(forms), KINDS)."""
        return self.numbers(features_of(forms))

    def numbers(self, found: Hashes) -> Ints:
        known = self._known
        places = known.searchsorted(found, "right") - 1
        return np.where(known[places] == found, places, 0).astype(np.int32)

    @cached_property
    def _known(self) -> Hashes:
        return np.array([-1, *self.features], np.int64)
