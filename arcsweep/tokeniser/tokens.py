"""A text's tokens as arrays, for the choices that are made once they are known."""

import numpy as np

from arcsweep.tokeniser.characters import GAP, PARAGRAPH, TOKEN, Array, Characters, next_where


class Tokens:
    """A paragraph break counts as one, so every real token has a neighbour on each side."""

    def __init__(self, text: Characters, labels: Array) -> None:
        self.text, self.spans = text, text.spans
        self.starts = np.flatnonzero((labels >= TOKEN) & (labels != GAP) | (text.kinds == PARAGRAPH))
        self.ends = next_where(labels >= TOKEN)[self.starts]
        self.forms = self.spans(self.starts, self.ends)
        _, rank, shape_spans = text.shapes
        self.shapes = shape_spans(rank[self.starts], rank[self.ends - 1] + 1)

    def begin(self, at: Array, letters: Array | int) -> Array:
        """The hashes of so many first letters of these tokens."""
        return self.spans.first(self.starts[at], self.ends[at], letters)

    def end(self, at: Array, letters: Array | int) -> Array:
        return self.spans.last(self.starts[at], self.ends[at], letters)
