"""What a word's letters say of it: its form, shape, prefixes and suffixes."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, groupby, repeat
from typing import Self

import numpy as np

from arcsweep.treebank import Column, Ints


class _Kinds(dict[int, str]):
    """For `str.translate`. It holds ASCII, and works the rest out."""

    def __missing__(self, code: int) -> str:
        letter = chr(code)
        return "X" if letter.isupper() else "x" if letter.isalpha() else "0" if letter.isdigit() else letter


_KINDS = _Kinds({code: _Kinds()[code] for code in range(128)})


@lru_cache(4096)
def _shape(kinds: str) -> str:
    return "s" + "".join(kind * min(len(list(run)), 2) for kind, run in groupby(kinds))


def features_of(forms: list[str]) -> list[list[str]]:
    """A list for each kind of feature, with an item for each word. The first kind is the word itself."""
    words = list(map(unicodedata.normalize, repeat("NFC"), forms))
    lower = list(map(str.lower, words))
    return [
        ["w" + word for word in lower],
        [_shape(word[:20].translate(_KINDS)) for word in words],
        *([name + word[:size] for word in lower] for name, size in (("p", 1), ("q", 3))),
        *([name + word[start:] for word in lower] for name, start in (("1", -1), ("2", -2), ("3", -3), ("4", -4))),
    ]


@dataclass(frozen=True)
class Spelling:
    """The features that training kept. They count from 1, and any other is 0."""

    features: list[str]

    @classmethod
    def of(cls, forms: Column, min_count: int, whole_words: bool) -> Self:
        counts, frequencies = Counter[str](), np.bincount(forms.codes).tolist()
        for kind in features_of(forms.values)[not whole_words :]:
            for feature, count in zip(kind, frequencies, strict=True):
                counts[feature] += count
        return cls(sorted(feature for feature, count in counts.items() if count >= min_count))

    def ids(self, forms: list[str]) -> Ints:
        """(len(forms), kinds)."""
        kinds = features_of(forms)
        found = np.fromiter(map(self._index.get, chain.from_iterable(kinds), repeat(0)), np.int32)
        return found.reshape(len(kinds), len(forms)).T

    @cached_property
    def _index(self) -> dict[str, int]:
        return {feature: number for number, feature in enumerate(self.features, 1)}
