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

LOW_COVERAGE = 0.6

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Vectors(PicklesWithoutCaches):
    """Row `i` of `table` belongs to `keys[i]`. Half precision halves every model and costs no accuracy that matters."""

    keys: list[str]
    table: NDArray[np.float16]

    @classmethod
    def none(cls) -> Self:
        """The table of a model trained without vectors."""
        return cls([], np.zeros((0, 0), np.float16))

    @property
    def dim(self) -> int:
        return int(self.table.shape[1])

    @cached_property
    def index(self) -> dict[str, int]:
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    @cached_property
    def digest(self) -> str:
        return digest(self.keys, self.table)

    def key(self, form: str) -> str:
        """What a word is looked up as: itself with accents composed if the table has that, else in lower case."""
        composed = unicodedata.normalize("NFC", form)
        return composed if composed in self.index else composed.lower()

    def rows(self, keys: Iterable[str]) -> Ints:
        """Each key's row, or -1."""
        return np.fromiter(map(self.index.get, keys, repeat(-1)), np.int32)

    def lookup(self, keys: Sequence[str]) -> Floats:
        """(len(keys), dim), with zeros for a key that has no vector."""
        rows = self.rows(keys)
        found, present = np.zeros((len(keys), self.dim), np.float32), rows >= 0
        found[present] = self.table[rows[present]]
        return found

    def of_forms(self, forms: list[str]) -> Floats:
        return self.lookup(list(map(self.key, forms)))

    def coverage(self, forms: Column) -> float:
        """The share of these words that have a vector."""
        return float(forms.map(lambda form: self.key(form) in self.index).mean())

    def check_coverage(self, forms: Column, part: str) -> None:
        """Warn if there are vectors, but few of these words have one."""
        if self.keys and (share := self.coverage(forms)) < LOW_COVERAGE:
            log.warning("Only %.0f%% of the %s words have a vector. Are they for this language?", 100 * share, part)

    def restricted(self, forms: Iterable[str]) -> "Vectors":
        """The small table that treats these words as the whole one does."""
        keys = sorted({self.key(form) for form in forms} & self.index.keys())
        return Vectors(keys, self.table[self.rows(keys)])

    def save(self, path: Path) -> None:
        save_arrays(path, {"table": self.table, "keys": np.frombuffer("\n".join(self.keys).encode(), np.uint8)})

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, _ = load_arrays(path)
        return cls(arrays["keys"].tobytes().decode().split("\n")[: len(arrays["table"])], arrays["table"])


def read_vectors(path: Path, encoding: str = DEFAULT_ENCODING) -> Vectors:
    """Read a whole file of vectors in GloVe's, fastText's or word2vec's format."""
    return Vectors(*read_vector_table(path, encoding))
