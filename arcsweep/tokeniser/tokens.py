"""A text's tokens and words as arrays, for the choices that are made once they are known."""

import numpy as np

from arcsweep.tokeniser.characters import PARAGRAPH, Characters
from arcsweep.tokeniser.labels import GAP, NOTHING, TOKEN
from arcsweep.tokeniser.sequences import Array, next_where


class TokenArrays:
    """The tokens of a text. A paragraph break counts as one, so every real token has a neighbour on each side.

    Attributes:
        text: The items of the text.
        starts: (n_tokens,) the item at which each token starts.
        ends: (n_tokens,) the item after each token's last.
        forms: (n_tokens,) the hash of each token's characters.
        shapes: (n_tokens,) the hash of each token's shape.
    """

    def __init__(self, text: Characters, labels: Array) -> None:
        """Find the tokens that (n_items,) labels mark in a text."""
        is_boundary = labels >= TOKEN
        self.text = text
        self.starts = np.flatnonzero((is_boundary & (labels != GAP)) | (text.kinds == PARAGRAPH))
        self.ends = next_where(is_boundary)[self.starts]
        self.forms = text.spans(self.starts, self.ends)
        self.shapes = text.shapes.of_spans(self.starts, self.ends)

    def __len__(self) -> int:
        return len(self.starts)

    def prefixes(self, indices: Array, letters: Array | int) -> Array:
        """Return (n,) hashes of so many first letters of the tokens with these (n,) indices."""
        return self.text.spans.first(self.starts[indices], self.ends[indices], letters)

    def suffixes(self, indices: Array, letters: Array | int) -> Array:
        """Return (n,) hashes of so many last letters of the tokens with these (n,) indices."""
        return self.text.spans.last(self.starts[indices], self.ends[indices], letters)


def word_spans(labels: Array) -> tuple[Array, Array]:
    """Return the (n_words,) starts and ends of the words that (n_items,) labels mark. A gap is never a word."""
    is_boundary = labels != NOTHING
    starts = np.flatnonzero(is_boundary & (labels != GAP))
    return starts, next_where(is_boundary)[starts]
