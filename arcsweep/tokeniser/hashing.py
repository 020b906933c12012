"""Hashes of spans of text, and of the features that are made from them.

Saved weights, counts and lexicons are indexed by these hashes, so any change to them needs a new model format.
"""

import re
from functools import cache

import numpy as np

from arcsweep.compiled import in_place
from arcsweep.tokeniser.sequences import Array

BASE = 0x2545F4914F6CDD1B  # The base of the polynomial that hashes spans. It is odd, so it has an inverse.
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_TEMPLATE_PART = re.compile(r"(?P<column>[a-z_]+)(?P<offset>-?\d)")


class SpanHasher:
    """Hashes any span of a sequence in constant time, as a polynomial in `BASE` modulo 2**64.

    Equal spans have equal hashes wherever they are. Every method takes `starts` and `ends`, each (n_spans,), and
    returns (n_spans,) hashes.

    Attributes:
        powers: (len(values),). Item `i` is `BASE ** (i + 1)`, by which a span's item `i` is multiplied.
    """

    def __init__(self, values: Array) -> None:
        powers, inverse_powers = _powers(len(values).bit_length())
        self.powers: Array = powers[: len(values)]
        self._inverse_powers = inverse_powers[: len(values)]
        self._prefix_sums = np.zeros(len(values) + 1, np.int64)
        (values * self.powers).cumsum(out=self._prefix_sums[1:])

    def __call__(self, starts: Array, ends: Array) -> Array:
        """Hash whole spans. One that runs past the end of the sequence stops there."""
        sums = self._prefix_sums.take(ends, mode="clip") - self._prefix_sums[starts]
        hashes: Array = sums * self._inverse_powers[starts]
        return hashes

    def first(self, starts: Array, ends: Array, size: Array | int) -> Array:
        """Hash the first `size` items of each span, or all that it has."""
        return self(starts, np.minimum(starts + size, ends))

    def last(self, starts: Array, ends: Array, size: Array | int) -> Array:
        """Hash the last `size` items of each span, or all that it has."""
        return self(np.maximum(ends - size, starts), ends)


@cache
def _powers(bits: int) -> Array:
    """Return (2, 2**bits): the powers of `BASE` from the first on, and those of its inverse."""
    bases = np.array([[BASE], [pow(BASE, -1, 2**64)]], np.uint64).view(np.int64)
    return bases.repeat(2**bits, 1).cumprod(1)


def hash_features(columns: dict[str, Array], templates: str, places: Array) -> Array:
    """Hash the features that some templates make at some places of a sequence.

    Args:
        columns: Facts about the sequence, by name. Each is (n_items,), of whole numbers or flags.
        templates: Templates with white space between them. `a-1,b0` joins column `a` one place back with column `b`
            here. A template's position among the others is part of its hashes.
        places: (n_places,) indices into the columns. An offset that leads past either end reads the item at that end.

    Returns:
        (n_templates, n_places) hashes of 32 bits.
    """
    table = np.array(list(columns.values()), np.int64).view(np.uint64)
    parts = _parse_templates(tuple(columns), templates)
    n_templates = parts[-1, 0] + 1
    features = np.empty((n_templates, len(places)), np.uint32)
    _hash_parts(table, parts, places, np.empty(len(places), np.uint64), features)
    return features


@cache
def _parse_templates(column_names: tuple[str, ...], templates: str) -> Array:
    """Return (n_parts, 3): for each part of each template, the template's number, the column's, and the offset."""
    parts = []
    for number, template in enumerate(templates.split()):
        for column, offset in _TEMPLATE_PART.findall(template):
            parts.append((number, column_names.index(column), int(offset)))
    return np.array(parts)


@in_place
def _hash_parts(table: Array, parts: Array, places: Array, states: Array, features: Array) -> None:
    """Fill `features` by mixing each part of a template in turn into a running hash.

    Args:
        table: (n_columns, n_items) values.
        parts: (n_parts, 3), from `_parse_templates`.
        places: (n_places,) indices of items.
        states: (n_places,) room for the running hashes.
        features: (n_templates, n_places) room for the result.
    """
    last_item = table.shape[1] - 1
    for part in range(len(parts)):
        template = parts[part, 0]
        column = table[parts[part, 1]]
        offset = parts[part, 2]
        if part == 0 or template != parts[part - 1, 0]:
            states[:] = np.uint64(template + 1) * _MIXER
        for example in range(len(places)):
            item = min(max(places[example] + offset, 0), last_item)
            value = column[np.uint64(item)]  # An unsigned index spares numba the test for a negative one.
            states[example] = (states[example] ^ (states[example] >> np.uint64(29)) ^ value) * _MIXER
            features[template, example] = states[example] >> np.uint64(32)
