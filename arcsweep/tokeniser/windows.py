"""Cuts long texts into windows and joins short ones, so that the classifiers always get about as much at a time."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from arcsweep.tokeniser.characters import EDGE_BREAKS, PARAGRAPH_BREAK
from arcsweep.tokeniser.cleaning import PlainText
from arcsweep.tokeniser.labels import GAP, READING
from arcsweep.tokeniser.sequences import Array

WINDOW = 2**15  # The number of characters that are labelled at a time.
MARGIN = 2**11  # The number of characters of context that are read on each side of a window.

Piece = tuple[int, str]  # A label, and the text from the character that has it up to the next labelled one.


class TextWindow(NamedTuple):
    """A part of a text that is to be labelled, with its context."""

    text_number: int
    text: str  # The part, with its margins.
    start: int  # Where the part starts in `text`.
    end: int  # Where the part ends in `text`.


class Stretch(NamedTuple):
    """A labelled part of a text."""

    text_number: int
    text: str
    labels: Array  # (len(text),)
    readings: list[tuple[int, str]]  # The offset and the words of each token that its words do not spell, in order.


class WindowBatch:
    """Some windows as one plain text, with paragraph breaks between them.

    Attributes:
        text: The plain texts of the windows, joined.
        edges: (n_windows + 1,) the offsets of the breaks: that before each window, and that after the last.
        token_starts: (n_starts,) the offsets at which the writer started a token by a zero-width space.
        mended_lines: (n_mends,) the offsets at which a line began, before a word was mended.
    """

    def __init__(self, windows: list[TextWindow], clean: Callable[[str], PlainText]) -> None:
        self._windows = windows
        self._plain_texts = [clean(window.text) for window in windows]
        lengths = (len(plain.text) + len(PARAGRAPH_BREAK) for plain in self._plain_texts)
        self._origins = list(accumulate(lengths, initial=0))
        self.text = PARAGRAPH_BREAK.join(plain.text for plain in self._plain_texts)
        self.edges = np.array(self._origins) - len(PARAGRAPH_BREAK)
        self.token_starts = self._in_batch(plain.token_starts for plain in self._plain_texts)
        self.mended_lines = self._in_batch(plain.mended_lines for plain in self._plain_texts)

    def _in_batch(self, offsets_by_window: Iterable[list[int]]) -> Array:
        """Return offsets in the windows' plain texts as one array of offsets in the batch."""
        pairs = zip(self._origins, offsets_by_window, strict=False)
        return np.array([origin + offset for origin, offsets in pairs for offset in offsets], np.intp)

    def stretches(self, labels: Array, readings: dict[int, str]) -> Iterator[Stretch]:
        """Yield each window's share of what was found in the batch, in its own text and without its margins.

        Args:
            labels: (len(self.text) + 1,) the label at each offset.
            readings: The words of the tokens that they do not spell, by the token's offset.
        """
        offsets = sorted(readings)
        for window, plain, origin in zip(self._windows, self._plain_texts, self._origins, strict=False):
            part = slice(window.start, window.end)
            own_labels = plain.source_labels(labels[origin : origin + len(plain.text) + 1])
            first = bisect_left(offsets, origin + plain.plain_offset(window.start))
            last = bisect_left(offsets, origin + plain.plain_offset(window.end))
            own_readings = [
                (plain.source_offset(offset - origin) - window.start, readings[offset])
                for offset in offsets[first:last]
            ]
            yield Stretch(window.text_number, window.text[part], own_labels[part], own_readings)


def window_batches(texts: Iterable[Iterable[str]], clean: Callable[[str], PlainText]) -> Iterator[WindowBatch]:
    """Gather the windows of texts, each given in pieces, into batches. Even an empty text has one window."""
    held = []
    size = 0
    for text_number, lines in enumerate(texts):
        for window in _windows(text_number, lines):
            held.append(window)
            size += len(window.text) + EDGE_BREAKS
            if size >= WINDOW:
                yield WindowBatch(held, clean)
                held = []
                size = 0
    if held:
        yield WindowBatch(held, clean)


def _windows(text_number: int, lines: Iterable[str]) -> Iterator[TextWindow]:
    """Yield the overlapping windows of one text. They are the same however the text was cut into `lines`."""
    held = []
    size = 0  # The number of characters that are held.
    start = 0  # The first of them that no window has covered.
    for line in lines:
        held.append(line)
        size += len(line)
        if size < start + WINDOW + MARGIN:
            continue
        text = "".join(held)
        while start + WINDOW + MARGIN <= size:
            margin = min(start, MARGIN)
            yield TextWindow(text_number, text[start - margin : start + WINDOW + MARGIN], margin, margin + WINDOW)
            start += WINDOW
        held = [text[start - MARGIN :]]
        size -= start - MARGIN
        start = MARGIN
    yield TextWindow(text_number, "".join(held), start, size)


def pieces(stretches: Iterable[Stretch]) -> Iterator[Piece]:
    """Cut one text before each labelled character. A piece may span stretches.

    The first piece is a gap, which may be empty. A token's `READING` is a piece of its own, just before the token.
    """
    open_label = GAP
    open_parts = []  # The text so far of the piece that has not ended.
    for stretch in stretches:
        (cuts,) = stretch.labels.nonzero()
        text = stretch.text
        continuation, *texts = [text[start:end] for start, end in pairwise([0, *cuts.tolist(), len(text)])]
        open_parts.append(continuation)
        if not texts:
            continue
        yield open_label, "".join(open_parts)
        new_pieces = list(zip(stretch.labels[cuts].tolist(), texts, strict=True))
        for offset, reading in reversed(stretch.readings):
            new_pieces.insert(cuts.searchsorted(offset), (READING, reading))
        open_label, last_text = new_pieces.pop()
        open_parts = [last_text]
        yield from new_pieces
    yield open_label, "".join(open_parts)
