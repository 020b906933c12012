"""The vectors of a packed encoder's pieces."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.files.arrays import load_arrays, save_arrays
from arcsweep.treebank import Floats, Ints

INTEGERS_FILE = "pieces.npy"
INDEX_FILE = "piece_rows.safetensors"
_LARGEST_INTEGER = 127


@dataclass(frozen=True, eq=False)
class PieceTable:
    """Vectors in 8-bit integers, for some of an encoder's pieces. A saved table is mapped from its file, not read.

    Attributes:
        rows: (n_pieces,). Each piece's row. One that was dropped has that of the unknown piece.
        integers: (n_kept, dim).
        scales: (n_kept,). What each row is multiplied by.
    """

    rows: Ints
    integers: NDArray[np.int8]
    scales: Floats

    @classmethod
    def of(cls, vectors: Floats, is_kept: NDArray[np.bool_], unknown_id: int) -> Self:
        """Quantise those of (n_pieces, dim) vectors that the (n_pieces,) `is_kept` flags. It flags the unknown one."""
        kept = vectors[is_kept]
        scales = np.maximum(kept.max(1), -kept.min(1)) / _LARGEST_INTEGER + np.float32(1e-30)
        kept /= scales[:, None]
        rows = np.cumsum(is_kept, dtype=np.int32) - 1
        return cls(np.where(is_kept, rows, rows[unknown_id]), np.rint(kept, out=kept).astype(np.int8), scales)

    def vectors(self, ids: Ints) -> Floats:
        """Return the (..., dim) vectors of an array of ids."""
        rows = self.rows[ids]
        vectors: Floats = self.integers[rows] * self.scales[rows][..., None]
        return vectors

    def save(self, folder: Path) -> None:
        np.save(folder / INTEGERS_FILE, self.integers)
        save_arrays(folder / INDEX_FILE, {"rows": self.rows, "scales": self.scales})

    @classmethod
    def load(cls, folder: Path) -> Self:
        index, _ = load_arrays(folder / INDEX_FILE)
        return cls(index["rows"], np.asarray(np.load(folder / INTEGERS_FILE, mmap_mode="r")), index["scales"])
