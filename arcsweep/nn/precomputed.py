"""Tables of what each word adds to a hidden layer from each slot. With them, a network's first layer is a few sums."""

from collections.abc import Callable
from itertools import repeat
from threading import Lock
from typing import Any

import numpy as np

from arcsweep.treebank import Column, Floats, Ints

COMMON_WORDS = 3_000

# A function from forms to their (n_forms, slots, hidden) rows and their (n_forms,) notes.
RowMaker = Callable[[list[str]], tuple[Floats, Ints]]


def common_words(forms: Column) -> list[str]:
    """Return the most frequent forms, which make up most of any text."""
    by_frequency = np.argsort(-np.bincount(forms.codes), kind="stable")
    return [forms.values[code] for code in by_frequency[:COMMON_WORDS]]


def common_to_both(old: list[str], new: list[str]) -> list[str]:
    """Return the common words of a fine-tuned model: those of the new corpus, and then as many old ones as fit."""
    return list(dict.fromkeys([*new, *old]))[:COMMON_WORDS]


def project(embedded: Floats, weights: Floats) -> Floats:
    """Return what each item adds to the hidden layer from each slot.

    Args:
        embedded: (n_items, dim).
        weights: (dim, slots, hidden).

    Returns:
        (n_items, slots, hidden).
    """
    flat = embedded @ weights.reshape(len(weights), -1)
    return flat.reshape(len(embedded), *weights.shape[1:])


class WordTable:
    """A cache of words' rows, each with a *note*, which is a number that the caller wants kept with it.

    A common word's row is kept once it has been met. Other rows are made for each call, so memory is bounded.
    """

    def __init__(self, common: list[str], first_row: Floats) -> None:
        """Start with only `first_row`, which is (slots, hidden). It has place 0, and belongs to no word."""
        self._common = set(common)
        self._places: dict[str, int] = {}
        self._lock = Lock()
        self._rows = np.empty((1 + len(common), *first_row.shape), np.float32)
        self._rows[0] = first_row
        self._notes = np.zeros(len(self._rows), np.int32)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle it as an empty cache."""
        return WordTable, (list(self._common), self._rows[0])

    def look_up(self, forms: list[str], make_rows: RowMaker) -> tuple[tuple[Floats, Floats], Ints, Ints]:
        """Find the rows of some distinct forms, and make those that are not kept.

        Returns:
            Two (rows, slots, hidden) tables, which hold the kept rows and the new ones. `layers.word_row` reads them.
            The (n_forms,) place of each form, counted through the first table and on into the second.
            The (n_forms,) notes.
        """
        # This runs for every call to a parser, and `map` keeps the loop out of Python.
        places = np.fromiter(map(self._places.get, forms, repeat(0)), np.int32, len(forms))
        notes = self._notes[places]
        missing = np.flatnonzero(places == 0)
        if not len(missing):
            return (self._rows, self._rows), places, notes
        new_forms = [forms[index] for index in missing.tolist()]
        new_rows, new_notes = make_rows(new_forms)
        notes[missing] = new_notes
        places[missing] = len(self._rows) + np.arange(len(new_forms))
        self._keep_common(new_forms, new_rows, new_notes)
        return (self._rows, new_rows), places, notes

    def _keep_common(self, forms: list[str], rows: Floats, notes: Ints) -> None:
        with self._lock:
            for index, form in enumerate(forms):
                if form in self._common and form not in self._places:
                    place = 1 + len(self._places)
                    self._rows[place] = rows[index]
                    self._notes[place] = notes[index]
                    self._places[form] = place  # This comes last, because other threads read without the lock.
