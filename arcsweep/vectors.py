"""A table of pretrained word vectors."""

import logging
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.files.arrays import load_arrays, save_arrays
from arcsweep.files.hashes import digest
from arcsweep.files.text import DEFAULT_ENCODING
from arcsweep.files.vector_files import read_vector_table
from arcsweep.pickling import PicklesWithoutCaches
from arcsweep.treebank import Column, Floats, Ints

LOW_COVERAGE = 0.6  # If a smaller share of the words has a vector, the user is warned.

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Vectors(PicklesWithoutCaches):
    """Pretrained word vectors.

    Attributes:
        keys: The words, with their accents composed.
        table: (n_keys, dim). Row `i` belongs to `keys[i]`. Half precision halves every model, and costs no accuracy
            that matters.
    """

    keys: list[str]
    table: NDArray[np.float16]

    @classmethod
    def none(cls) -> Self:
        """Return the empty table, which is that of a model trained without vectors."""
        return cls([], np.zeros((0, 0), np.float16))

    @property
    def dim(self) -> int:
        return int(self.table.shape[1])

    @cached_property
    def index(self) -> dict[str, int]:
        """Each key's row."""
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    @cached_property
    def digest(self) -> str:
        """A hash of the keys and the table."""
        return digest(self.keys, self.table)

    def key(self, form: str) -> str:
        """Return what a word is looked up as: itself with accents composed if the table has that, else lower case."""
        composed = unicodedata.normalize("NFC", form)
        return composed if composed in self.index else composed.lower()

    def rows(self, keys: Iterable[str]) -> Ints:
        """Return (n_keys,): each key's row, or -1 if it has none."""
        return np.fromiter(map(self.index.get, keys, repeat(-1)), np.int32)

    def lookup(self, keys: Sequence[str]) -> Floats:
        """Return (len(keys), dim) vectors, with zeros for a key that has no vector."""
        rows = self.rows(keys)
        has_vector = rows >= 0
        vectors = np.zeros((len(keys), self.dim), np.float32)
        vectors[has_vector] = self.table[rows[has_vector]]
        return vectors

    def of_forms(self, forms: list[str]) -> Floats:
        """Return (len(forms), dim) vectors for words as they are written, with zeros for those that have none."""
        return self.lookup([self.key(form) for form in forms])

    def coverage(self, forms: Column) -> float:
        """Return the share of these words that have a vector."""
        return float(forms.map(lambda form: self.key(form) in self.index).mean())

    def check_coverage(self, forms: Column, part: str) -> None:
        """Warn if there are vectors, but few of these words have one. `part` names the words, such as `training`."""
        if not self.keys:
            return
        share = self.coverage(forms)
        if share < LOW_COVERAGE:
            log.warning("Only %.0f%% of the %s words have a vector. Are they for this language?", 100 * share, part)

    def restricted(self, forms: Iterable[str]) -> "Vectors":
        """Return the small table that treats these words as the whole one does."""
        keys = sorted({self.key(form) for form in forms} & self.index.keys())
        return Vectors(keys, self.table[self.rows(keys)])

    def save(self, path: Path) -> None:
        """Write one safetensors file, in which the keys are the bytes of a text that has one on each line."""
        key_bytes = np.frombuffer("\n".join(self.keys).encode(), np.uint8)
        save_arrays(path, {"table": self.table, "keys": key_bytes})

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the file that `save` wrote."""
        arrays, _ = load_arrays(path)
        table = arrays["table"]
        lines = arrays["keys"].tobytes().decode().split("\n")
        return cls(lines[: len(table)], table)  # An empty text still has one line.


def read_vectors(path: Path, encoding: str = DEFAULT_ENCODING) -> Vectors:
    """Read a whole file of vectors in GloVe's, fastText's or word2vec's format."""
    return Vectors(*read_vector_table(path, encoding))
