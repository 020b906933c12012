"""What each word adds to a hidden layer from each slot. With these tables, a network's first layer is a few sums."""

from collections.abc import Callable
from itertools import repeat
from threading import Lock
from typing import Any

import numpy as np

from arcsweep.treebank import Column, Floats, Ints

COMMON_WORDS = 3_000


def common_words(forms: Column) -> list[str]:
    """The most frequent, which make up most of any text."""
    return [forms.values[code] for code in np.argsort(-np.bincount(forms.codes), kind="stable")[:COMMON_WORDS]]


def common_to_both(old: list[str], new: list[str]) -> list[str]:
    """The common words of a fine-tuned model: those of the new corpus, and then as many old ones as fit."""
    return list(dict.fromkeys([*new, *old]))[:COMMON_WORDS]


def project(embedded: Floats, weights: Floats) -> Floats:
    """(items, dim) and (dim, slots, hidden) give what each item adds from each slot: (items, slots, hidden)."""
    return (embedded @ weights.reshape(len(weights), -1)).reshape(len(embedded), *weights.shape[1:])


class WordTable:
    """A common word's row is kept once it has been met. Other rows are made for each call, so memory is bounded."""

    def __init__(self, common: list[str], first_row: Floats) -> None:
        """`first_row` is (slots, hidden). It has place 0, and belongs to no word."""
        self._common, self._places, self._lock = set(common), dict[str, int](), Lock()
        self._rows = np.empty((1 + len(common), *first_row.shape), np.float32)
        self._rows[0], self._notes = first_row, np.zeros(len(self._rows), np.int32)

    def __reduce__(self) -> tuple[Any, ...]:
        return WordTable, (list(self._common), self._rows[0])

    def look_up(
        self, forms: list[str], make: Callable[[list[str]], tuple[Floats, Ints]]
    ) -> tuple[tuple[Floats, Floats], Ints, Ints]:
        """Two tables, each word's place in the two together, and its note. `make` gives words' rows and notes."""
        places = np.fromiter(map(self._places.get, forms, repeat(0)), np.int32, len(forms))
        missing, notes = np.flatnonzero(places == 0), self._notes[places]
        if not len(missing):
            return (self._rows, self._rows), places, notes
        new = [forms[index] for index in missing.tolist()]
        rows, notes[missing] = make(new)
        places[missing] = len(self._rows) + np.arange(len(new))
        with self._lock:
            for index, form in enumerate(new):
                if form in self._common and form not in self._places:
                    place = 1 + len(self._places)
                    self._rows[place], self._notes[place] = rows[index], notes[missing[index]]
                    self._places[form] = place
        return (self._rows, rows), places, notes
