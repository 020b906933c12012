"""Cuts long texts into windows and joins short ones, so that the classifiers always get about as much at a time."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from arcsweep.tokeniser.characters import EDGE_BREAKS, GAP, READING, Array

WINDOW = 2**15  # Characters labelled at a time,
MARGIN = 2**11  # and the context that is read on each side of them.
_BREAK = "\n\n"


class Stretch(NamedTuple):
    """A labelled part of a text."""

    number: int  # Of the text.
    text: str
    labels: Array
    readings: list[tuple[int, str]]  # The words of tokens that they do not spell, after their offsets, in order.


class Batch:
    """Windows as one text, with a paragraph break at each of the `edges`."""

    def __init__(self, windows: list[tuple[int, str, int, int]]) -> None:
        """Each window is its text's number, its characters, and the start and end of the part to label."""
        self._windows, self.text = windows, _BREAK.join(window[1] for window in windows)
        self._starts = list(accumulate((len(window[1]) + len(_BREAK) for window in windows), initial=0))
        self.edges = np.array(self._starts) - len(_BREAK)

    def cut(self, labels: Array, readings: dict[int, str]) -> Iterator[Stretch]:
        offsets = sorted(readings)
        for (number, _, start, end), origin in zip(self._windows, self._starts, strict=False):
            start, end = origin + start, origin + end
            own = offsets[bisect_left(offsets, start) : bisect_left(offsets, end)]
            yield Stretch(number, self.text[start:end], labels[start:end], [(at - start, readings[at]) for at in own])


def window_batches(texts: Iterable[Iterable[str]]) -> Iterator[Batch]:
    """Every text has at least one window."""
    held, size = [], 0
    for number, lines in enumerate(texts):
        for window in _windows(lines):
            held.append((number, *window))
            size += len(window[0]) + EDGE_BREAKS
            if size >= WINDOW:
                yield Batch(held)
                held, size = [], 0
    if held:
        yield Batch(held)


def _windows(lines: Iterable[str]) -> Iterator[tuple[str, int, int]]:
    """Overlapping windows, with the part of each to label. They are the same however the text was cut into `lines`."""
    held, size, start = list[str](), 0, 0
    for line in lines:
        held.append(line)
        size += len(line)
        if size >= start + WINDOW + MARGIN:
            text = "".join(held)
            while start + WINDOW + MARGIN <= size:
                left = max(start - MARGIN, 0)
                yield text[left : start + WINDOW + MARGIN], start - left, start - left + WINDOW
                start += WINDOW
            held, size, start = [text[start - MARGIN :]], size - start + MARGIN, MARGIN
    yield "".join(held), start, size


def pieces(stretches: Iterable[Stretch]) -> Iterator[tuple[int, str]]:
    """One text, cut before each labelled character. A piece may span stretches."""
    label, held = GAP, list[str]()
    for _, text, labels, readings in stretches:
        (cuts,) = labels.nonzero()
        first, *rest = (text[a:b] for a, b in pairwise([0, *cuts.tolist(), len(text)]))
        held.append(first)
        if rest:
            yield label, "".join(held)
            found = list(zip(labels[cuts].tolist(), rest, strict=True))
            for offset, reading in reversed(readings):
                found.insert(cuts.searchsorted(offset), (READING, reading))
            label, *held = found.pop()
            yield from found
    yield label, "".join(held)
