"""Hashed features of a word's letters: its form, shape, prefixes, suffixes and n-grams.

Models store these hashes, so they must never change.
"""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import in_place, leaf
from arcsweep.treebank import Column, Ints

# Every word has one feature of each kind. The last four kinds are its last 1 to 4 letters.
_WHOLE_WORD, _SHAPE, _FIRST_1, _FIRST_3, _LAST_1 = range(5)
KINDS = 8
# A longer word's shape is that of its start.
SHAPE_LETTERS = 20
# A longer word's n-grams are those of its end.
NGRAM_LETTERS = 30

CodePoints = NDArray[np.uint32]
Hashes = NDArray[np.int64]
Offsets = NDArray[np.int64]


def _letter_class(letter: str) -> str:
    if letter.isupper():
        return "X"
    if letter.isalpha():
        return "x"
    return "0" if letter.isdigit() else letter


class _LetterClasses(dict[int, str]):
    """A table for `str.translate`, which works out the class of any character that it does not hold."""

    def __missing__(self, code: int) -> str:
        return _letter_class(chr(code))


_LETTER_CLASSES = _LetterClasses({code: _letter_class(chr(code)) for code in range(128)})


def features_of(forms: list[str]) -> Hashes:
    """Return the (n_forms, KINDS) hashes of each form's lower case, shape, first 1 and 3 letters and last 1 to 4."""
    codes, edges = _code_points(forms)
    return _features(codes, edges)


def ngrams_of(forms: list[str], longest: int) -> tuple[Offsets, Hashes]:
    """Hash each form's `features_of`, and then its runs of 2 to `longest` letters.

    Returns:
        (n_forms + 1,) `starts` and flat `hashes`. Form `i` has `hashes[starts[i]:starts[i + 1]]`.
    """
    codes, edges = _code_points(forms)
    starts = np.zeros(len(forms) + 1, np.int64)
    hashes = np.empty(len(forms) * KINDS + len(codes) * longest, np.int64)
    _fill_ngrams(_features(codes, edges), codes, edges, longest, starts, hashes)
    return starts, hashes[: starts[-1]]


@dataclass(frozen=True)
class Spelling:
    """Numbers the features that training kept from 1. Any other feature is 0.

    Attributes:
        features: Their hashes, in ascending order.
    """

    features: list[int]

    @classmethod
    def of(cls, forms: Column, min_count: int, whole_words: bool) -> Self:
        """Keep the features that these words have `min_count` times. `whole_words` lets a form itself be one."""
        first_kind = _WHOLE_WORD if whole_words else _SHAPE
        hashes, counts = np.unique(features_of(forms.values)[forms.codes, first_kind:], return_counts=True)
        return cls(hashes[counts >= min_count].tolist())

    def ids(self, forms: list[str]) -> Ints:
        """Return the (n_forms, KINDS) numbers of each form's features."""
        return self.numbers(features_of(forms))

    def numbers(self, hashes: Hashes) -> Ints:
        """Return the number of each hash, in the shape of `hashes`."""
        places = self._known.searchsorted(hashes, "right") - 1
        return np.where(self._known[places] == hashes, places, 0).astype(np.int32)

    @cached_property
    def _known(self) -> Hashes:
        return np.array([-1, *self.features], np.int64)


def _code_points(forms: list[str]) -> tuple[CodePoints, Offsets]:
    """Lay out all the words in lower case, and then the classes of all their letters, for the compiled loops.

    Returns:
        Flat `codes` and (2 × n_forms + 1,) `edges`. Word `i` is `codes[edges[i]:edges[i + 1]]`, and the classes of its
        letters are the run `n_forms + i`.
    """
    words = [unicodedata.normalize("NFC", form) for form in forms]
    lowered = [word.lower() for word in words]
    text = "".join(lowered) + "".join(words).translate(_LETTER_CLASSES)
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    lengths = np.fromiter(map(len, ["", *lowered, *words]), np.int64)
    return codes, lengths.cumsum()


def _features(codes: CodePoints, edges: Offsets) -> Hashes:
    hashes = np.empty((len(edges) // 2, KINDS), np.int64)
    _fill_features(codes, edges, hashes)
    return hashes


@leaf
def _fnv_step(state: int, code: int) -> int:
    """Make a step of FNV-1a, kept to 63 bits. It multiplies unsigned, as the compiler assumes no signed overflow."""
    product = (np.uint64(state) ^ np.uint64(code)) * np.uint64(0x100000001B3)
    return int(np.int64(product & np.uint64(0x7FFF_FFFF_FFFF_FFFF)))


@leaf
def _hash(kind: int, codes: CodePoints, start: int, end: int) -> int:
    """Return the hash of `codes[start:end]` as a feature of this kind."""
    state = _fnv_step(0x4BF29CE484222325, kind)
    for place in range(start, end):
        state = _fnv_step(state, codes[place])
    return state


@in_place
def _fill_features(codes: CodePoints, edges: Offsets, hashes: Hashes) -> None:
    """Fill in the (n_forms, KINDS) `hashes`, from the results of `_code_points`."""
    n_forms = len(hashes)
    for word in range(n_forms):
        start = edges[word]
        end = edges[word + 1]
        hashes[word, _WHOLE_WORD] = _hash(_WHOLE_WORD, codes, start, end)
        hashes[word, _FIRST_1] = _hash(_FIRST_1, codes, start, min(start + 1, end))
        hashes[word, _FIRST_3] = _hash(_FIRST_3, codes, start, min(start + 3, end))
        for kind in range(_LAST_1, KINDS):
            n_letters = kind - _LAST_1 + 1
            hashes[word, kind] = _hash(kind, codes, max(end - n_letters, start), end)

        # A shape is the classes of the letters, with each run of one class cut to two.
        shape_start = edges[n_forms + word]
        shape_end = min(shape_start + SHAPE_LETTERS, edges[n_forms + word + 1])
        shape = _hash(_SHAPE, codes, 0, 0)
        for place in range(shape_start, shape_end):
            if place < shape_start + 2 or codes[place] != codes[place - 1] or codes[place] != codes[place - 2]:
                shape = _fnv_step(shape, codes[place])
        hashes[word, _SHAPE] = shape


@in_place
def _fill_ngrams(
    features: Hashes, codes: CodePoints, edges: Offsets, longest: int, starts: Offsets, hashes: Hashes
) -> None:
    """Fill in `starts` and `hashes`, which are the results of `ngrams_of`. `features` is (n_forms, KINDS)."""
    count = 0
    for word in range(len(features)):
        start = edges[word]
        end = edges[word + 1]
        for kind in range(KINDS):
            hashes[count + kind] = features[word, kind]
        count += KINDS
        for ngram_start in range(max(start, end - NGRAM_LETTERS), end):
            for ngram_end in range(ngram_start + 2, min(ngram_start + longest, end) + 1):
                # An n-gram that begins or ends its word differs from the same letters inside one.
                ngram_kind = KINDS + (ngram_start == start) + 2 * (ngram_end == end)
                hashes[count] = _hash(ngram_kind, codes, ngram_start, ngram_end)
                count += 1
        starts[word + 1] = count
