"""Reads and writes whole files of word vectors."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arcsweep.errors import InputError
from arcsweep.files.opening import open_file
from arcsweep.files.paths import describe
from arcsweep.files.text import DEFAULT_ENCODING
from arcsweep.files.vector_rows import check_shape, read_vector_rows
from arcsweep.files.writing import replacing

LARGEST = float(np.finfo(np.float16).max)

log = logging.getLogger(__name__)


def read_vector_table(path: Path, encoding: str = DEFAULT_ENCODING) -> tuple[list[str], NDArray[np.float16]]:
    """Read a whole file in any format that `read_vector_rows` knows. Of two rows with one key, the first is kept.

    Returns:
        The keys with their accents composed, and the (n_keys, dim) table of their vectors.
    """
    keys: dict[str, None] = {}  # An ordered set.
    table = bytearray()
    key_bytes = 0
    repeated = 0
    for key, values, where in read_vector_rows(path, encoding):
        is_in_range = abs(values).max() <= LARGEST  # This is false for NaN too.
        if not is_in_range:
            raise InputError(f"{where}: a value is not a number, or beyond ±{LARGEST:,.0f}. Correct or remove the row.")
        composed = unicodedata.normalize("NFC", key)
        if composed in keys:
            repeated += 1
            continue
        keys[composed] = None
        table += values.astype(np.float16).tobytes()
        key_bytes += len(key)
        check_shape(len(values), len(table) + key_bytes, where)
    if not keys:
        raise InputError(f"{describe(path)}, line 1: the file holds no vectors.")
    if repeated:
        log.warning("%s: %d rows repeat an earlier key, and are ignored.", describe(path), repeated)
    return list(keys), np.frombuffer(table, np.float16).reshape(len(keys), -1)


def write_vectors(path: Path, words: Sequence[str], table: ArrayLike) -> None:
    """Write word2vec's text format in single precision.

    Args:
        path: The file, which is compressed if its name says so.
        words: The keys. Other tools end a key at the first space, so spaces, tabs and line ends become `_`.
        table: (len(words), dim). Row `i` is for `words[i]`.
    """
    rows = np.asarray(table, np.float32)
    if rows.ndim != 2 or len(rows) != len(words):
        raise InputError(f"expected a row for each of the {len(words):,} words, but the table has shape {rows.shape}.")
    dim = rows.shape[1]
    line_format = "%s" + " %.9g" * dim + "\n"
    try:
        with replacing(path.absolute()) as partial, open_file(partial, "wt", encoding="utf-8", newline="") as file:
            file.write(f"{len(rows)} {dim}\n")
            for word, row in zip(words, rows, strict=True):
                key = re.sub(r"[ \t\r\n]", "_", word)
                file.write(line_format % (key, *row.tolist()))
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}. Name a file in a writable folder.") from None
