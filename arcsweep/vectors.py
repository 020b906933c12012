"""Pretrained word vectors: a table of whole words, or one of pieces from which any word gets a vector."""

import logging
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.files.arrays import load_arrays, save_arrays
from arcsweep.files.hashes import digest
from arcsweep.files.text import DEFAULT_ENCODING
from arcsweep.files.vector_files import read_vector_table
from arcsweep.pickling import PicklesWithoutCaches
from arcsweep.treebank import Column, Floats, Ints

LOW_COVERAGE = 0.6  # If a smaller share of the words has a vector, the user is warned.
WORD_MARK = "▁"  # It opens a piece that begins a word.
LONGEST_PIECE = 16  # SentencePiece makes none with more characters.
NO_ROW = -1
_LOWER_DOTTED_I = "İ".lower()  # Python gives this Turkish letter a second dot, which no piece has.

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Vectors(PicklesWithoutCaches):
    """Pretrained word vectors.

    Attributes:
        keys: The words, with their accents composed.
        table: (n_keys, dim). Row `i` belongs to `keys[i]`. Half precision halves every model, and costs no accuracy
            that matters.
    """

    kind: ClassVar[str] = "words"  # A saved table records this.

    keys: list[str]
    table: NDArray[np.float16]

    @classmethod
    def none(cls) -> Self:
        """Return the empty table, which is that of a model trained without vectors."""
        return cls([], np.zeros((0, 0), np.float16))

    @property
    def dim(self) -> int:
        return int(self.table.shape[1])

    @property
    def words(self) -> list[str]:
        """The whole words that the table lists."""
        return self.keys

    @cached_property
    def _index(self) -> dict[str, int]:
        """Each key's row."""
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    @cached_property
    def digest(self) -> str:
        """A hash of the keys and the table."""
        return digest(self.keys, self.table)

    def describe(self) -> str:
        """Say how large the table is, in a few words."""
        return f"{len(self.keys):,} of {self.dim} dimensions"

    def key(self, form: str) -> str:
        """Return what a word is looked up as: itself with accents composed if the table has that, else lower case."""
        composed = unicodedata.normalize("NFC", form)
        return composed if composed in self._index else composed.lower()

    def __contains__(self, key: str) -> bool:
        """Return whether the word with this `key` has a vector."""
        return key in self._index

    def covers(self, keys: Sequence[str]) -> NDArray[np.bool_]:
        """Return (len(keys),): whether each key has a vector."""
        return np.not_equal(self._rows(keys), NO_ROW)

    def lookup(self, keys: Sequence[str]) -> Floats:
        """Return (len(keys), dim) vectors, with zeros for a key that has no vector."""
        return self._gather(self._rows(keys))

    def _rows(self, keys: Iterable[str]) -> Ints:
        """Return (n_keys,): each key's row, or `NO_ROW`."""
        return np.fromiter(map(self._index.get, keys, repeat(NO_ROW)), np.int32)

    def _gather(self, rows: Ints) -> Floats:
        """Return the (n_rows, width) values of (n_rows,) rows of the table. `NO_ROW` gives zeros."""
        is_found = rows != NO_ROW
        values = np.zeros((len(rows), self.table.shape[1]), np.float32)
        values[is_found] = self.table[rows[is_found]]
        return values

    def of_forms(self, forms: list[str]) -> Floats:
        """Return (len(forms), dim) vectors for words as they are written, with zeros for those that have none."""
        return self.lookup([self.key(form) for form in forms])

    def coverage(self, forms: Column) -> float:
        """Return the share of these words that have a vector."""
        return float(forms.map(lambda form: self.key(form) in self).mean())

    def check_coverage(self, forms: Column, part: str) -> None:
        """Warn if there are vectors, but few of these words have one. `part` names the words, such as `training`."""
        if not self.keys:
            return
        share = self.coverage(forms)
        if share < LOW_COVERAGE:
            log.warning("Only %.0f%% of the %s words have a vector. Are they for this language?", 100 * share, part)

    def restricted(self, forms: Iterable[str]) -> "Vectors":
        """Return the small table that treats these words as the whole one does."""
        keys = sorted({self.key(form) for form in forms} & self._index.keys())
        return Vectors(keys, self.table[self._rows(keys)])

    def save(self, path: Path) -> None:
        """Write one safetensors file, in which the keys are the bytes of a text that has one on each line."""
        key_bytes = np.frombuffer("\n".join(self.keys).encode(), np.uint8)
        save_arrays(path, {"table": self.table, "keys": key_bytes}, kind=self.kind)

    @staticmethod
    def load(path: Path) -> "Vectors":
        """Read the file that `save` wrote, for either kind of table."""
        arrays, facts = load_arrays(path)
        table_class = PieceVectors if facts.get("kind") == PieceVectors.kind else Vectors
        table = arrays["table"]
        lines = arrays["keys"].tobytes().decode().split("\n")
        return table_class(lines[: len(table)], table)  # An empty text still has one line.


class PieceVectors(Vectors):
    """Gives any word a vector: the row of the longest piece that it begins with, and then of the longest it ends with.

    The `keys` are an encoder's pieces, as `as_piece` writes them. A word is not cut as the encoder would cut it. That
    parses no better, and would need the encoder's tokenizer.
    """

    kind = "pieces"

    @property
    def dim(self) -> int:
        return 2 * super().dim

    @cached_property
    def words(self) -> list[str]:
        """The pieces that begin a word, without their mark. Many of them are whole words."""
        return [piece[1:] for piece in self.keys if piece.startswith(WORD_MARK)]

    def describe(self) -> str:
        return f"{self.dim} dimensions from {len(self.keys):,} pieces"

    def key(self, form: str) -> str:
        return unicodedata.normalize("NFC", form).lower()

    def __contains__(self, key: str) -> bool:
        """Every letter that the encoder knows is a piece, so only words of other scripts have no vector."""
        letters = as_piece(key)
        return letters[:1] in self._openings or letters[-1:] in self._index

    def covers(self, keys: Sequence[str]) -> NDArray[np.bool_]:
        return np.fromiter(map(self.__contains__, keys), np.bool_, len(keys))

    def lookup(self, keys: Sequence[str]) -> Floats:
        return self._gather(self.piece_rows(keys).ravel()).reshape(len(keys), self.dim)

    def piece_rows(self, keys: Sequence[str]) -> Ints:
        """Return (len(keys), 2): the rows of each word's first and last piece. Either may be `NO_ROW`."""
        return np.fromiter(chain.from_iterable(map(self._first_and_last, keys)), np.int32).reshape(len(keys), 2)

    def _first_and_last(self, key: str) -> tuple[int, int]:
        letters = as_piece(key)
        openings = self._openings
        if letters in openings:
            return openings[letters], openings[letters]
        opening = letters[:LONGEST_PIECE]
        while opening and opening not in openings:
            opening = opening[:-1]
        index = self._index
        ending = letters[-LONGEST_PIECE:]
        while ending and ending not in index:
            ending = ending[1:]
        return openings.get(opening, NO_ROW), index.get(ending, NO_ROW)

    @cached_property
    def _openings(self) -> dict[str, int]:
        """The row that stands for some letters at the start of a word. It is that of the marked piece, if there is one.

        The others serve too, because in a script without spaces most words were never seen after one.
        """
        marked = {piece[1:]: row for piece, row in self._index.items() if piece.startswith(WORD_MARK)}
        return self._index | marked

    def restricted(self, forms: Iterable[str]) -> "Vectors":
        """Return the whole table. It is small, and a parser is timed fairly only if it looks words up in all of it."""
        return self


def as_piece(text: str) -> str:
    """Write a word or a piece as `PieceVectors` compares them: in lower case and NFKC, with a mark for each space."""
    plain = unicodedata.normalize("NFKC", text).lower()
    return plain.replace(_LOWER_DOTTED_I, "i").replace(" ", WORD_MARK)


def read_vectors(path: Path, encoding: str = DEFAULT_ENCODING) -> Vectors:
    """Read a whole file of vectors in GloVe's, fastText's or word2vec's format."""
    return Vectors(*read_vector_table(path, encoding))
