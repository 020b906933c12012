"""Reads raw text through a pretrained encoder, and finds the piece that each character is in."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from arcsweep.nn.pieces import PieceBatch, PieceVocabulary, ids_around_text
from arcsweep.nn.stored_encoders import StoredEncoder
from arcsweep.tokeniser.characters import PARAGRAPH, SPACE, Characters
from arcsweep.tokeniser.sequences import Array, changes, last_where, next_where

WINDOW_PIECES = 192  # The most pieces in a window. A piece costs more in a longer one.
WINDOWS_AT_ONCE = 64  # The most in one call of the encoder. It bounds memory.
MARGIN_SHARE = 8  # One part in so many of a window, at each end, is only context for the rest.
LONGEST_PIECE = 12  # Items that are further into a piece, or further from its end, all count as so far.


class _Paragraph(NamedTuple):
    """A paragraph as an encoder's pieces."""

    ids: list[int]  # There is at least one.
    piece_of_item: Array  # (n_items,) places in `ids`.


class _Window(NamedTuple):
    """Some pieces that the encoder is given together."""

    ids: list[int]  # With the special ones around them.
    reads: Array  # (n_reads,) the places in `ids` of those that are not just context.


@dataclass(frozen=True)
class PieceStates:
    """What an encoder made of a text. Each paragraph is read alone, so that no text's states depend on another's.

    Attributes:
        vectors: (n_pieces, width) each piece's state, as the mean of the layers that the encoder gives.
        paragraph_starts: (n_paragraphs,) the first piece of each paragraph.
        piece_of_item: (n_items,) the piece that each item starts in. It means nothing for white space.
        columns: (n_items,) facts for `hash_features`. They are each item's `code`, the id of its `piece`, and how many
            items of that piece are `before` it and `after` it.
    """

    vectors: Array
    paragraph_starts: Array
    piece_of_item: Array
    columns: dict[str, Array]

    @classmethod
    def read(cls, encoder: StoredEncoder, source: str, text: Characters) -> Self:
        """Encode a text that has some visible character. `text` holds the items of `source`."""
        piece_of_item = np.zeros(len(text.kinds), np.intp)
        paragraphs = []
        starts = [0]
        for before, end in pairwise(np.flatnonzero(text.kinds == PARAGRAPH).tolist()):
            if end > before + 1:
                paragraph = _cut_into_pieces(encoder.vocabulary, _spell_items(source, text, before + 1, end))
                piece_of_item[before + 1 : end] = starts[-1] + paragraph.piece_of_item
                paragraphs.append(paragraph.ids)
                starts.append(starts[-1] + len(paragraph.ids))
        vectors = np.concatenate([encoder.words(batch).mean(1) for batch in _batches(encoder.vocabulary, paragraphs)])

        items = np.arange(len(text.kinds))
        opens_piece = changes(np.where(text.kinds <= SPACE, -1, piece_of_item))
        columns = {
            "code": text.codes,
            "piece": np.concatenate(paragraphs)[piece_of_item],
            "before": np.minimum(items - last_where(opens_piece), LONGEST_PIECE),
            "after": np.minimum(next_where(opens_piece) - items - 1, LONGEST_PIECE),
        }
        return cls(vectors, np.array(starts[:-1]), piece_of_item, columns)

    def times(self, matrix: Array) -> Array:
        """Return the (n_pieces, n) product of the states and a (width, n) matrix.

        It is found paragraph by paragraph, since BLAS rounds a row differently among more rows.
        """
        return np.concatenate([part @ matrix for part in np.split(self.vectors, self.paragraph_starts[1:])])


def _spell_items(source: str, text: Characters, start: int, end: int) -> list[str]:
    """Return the composed characters of the items from `start` up to `end`. Any gap is one plain space."""
    spans = pairwise(text.offsets[start : end + 1].tolist())
    items = (source[first:last] for first, last in spans)
    return [" " if item.isspace() else unicodedata.normalize("NFC", item) for item in items]


def _cut_into_pieces(vocabulary: PieceVocabulary, items: list[str]) -> _Paragraph:
    # Some tokenizers mark a word's start by the space before it, and none can take a lone surrogate.
    spelt = " " + "".join(items).encode(errors="replace").decode()
    encoding = vocabulary.backend.encode(spelt, add_special_tokens=False)
    ids = [piece if vocabulary.is_ordinary[piece] else vocabulary.unknown_id for piece in encoding.ids]
    piece_starts = np.array([start for start, _ in encoding.offsets], np.intp)
    item_starts = np.cumsum([1, *map(len, items[:-1])])
    piece_of_item = np.maximum(piece_starts.searchsorted(item_starts, "right") - 1, 0)
    return _Paragraph(ids or [vocabulary.unknown_id], piece_of_item)


def _batches(vocabulary: PieceVocabulary, paragraphs: list[list[int]]) -> Iterator[PieceBatch]:
    """Lay paragraphs out for an encoder, so that each piece is read once and in order, as if it were a word."""
    windows = list(_windows(vocabulary, paragraphs))
    for first in range(0, len(windows), WINDOWS_AT_ONCE):
        batch = windows[first : first + WINDOWS_AT_ONCE]
        read_windows = np.arange(len(batch), dtype=np.int32).repeat([len(window.reads) for window in batch])
        read_places = np.concatenate([window.reads for window in batch], dtype=np.int32)
        read_starts = np.arange(len(read_places) + 1, dtype=np.int32)
        yield PieceBatch([window.ids for window in batch], read_windows, read_places, read_starts)


def _windows(vocabulary: PieceVocabulary, paragraphs: list[list[int]]) -> Iterator[_Window]:
    """Cut each paragraph into windows that overlap by their margins."""
    opening, closing = ids_around_text(vocabulary.backend)
    room = min(vocabulary.window, WINDOW_PIECES) - len(opening) - len(closing)
    margin = room // MARGIN_SHARE
    for ids in paragraphs:
        unread = 0
        while unread < len(ids):
            start = max(unread - margin, 0)
            end = start + room
            read_end = len(ids) if end >= len(ids) else end - margin
            reads = np.arange(unread, read_end) - start + len(opening)
            yield _Window([*opening, *ids[start:end], *closing], reads)
            unread = read_end
