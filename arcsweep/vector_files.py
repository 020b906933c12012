"""Reads word vectors in GloVe's and word2vec's text formats, which fastText's `.vec` shares."""

import logging
import re
import unicodedata
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from arcsweep.errors import InputError
from arcsweep.files import DEFAULT_ENCODING, read_lines
from arcsweep.vectors import Vectors

LARGEST = float(np.finfo(np.float16).max)
_HEADER = re.compile(r"([0-9]+) ([0-9]+)")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|[-+]?(nan|inf)", re.IGNORECASE)

log = logging.getLogger(__name__)


def read_vectors(path: Path, encoding: str = DEFAULT_ENCODING) -> Vectors:
    """Read a whole file. Of two rows with one key, the first is kept."""
    rows: dict[str, bytes] = {}
    repeated = 0
    for key, row in _rows(path, encoding):
        kept = row.tobytes()
        repeated += rows.setdefault(unicodedata.normalize("NFC", key), kept) is not kept
    if not rows:
        raise InputError(f"{path}, line 1: the file holds no vectors.")
    if repeated:
        log.warning("%s: %d rows repeat an earlier key, and are ignored.", path, repeated)
    return Vectors(list(rows), np.frombuffer(b"".join(rows.values()), np.float16).reshape(len(rows), -1))


def _rows(path: Path, encoding: str) -> Iterator[tuple[str, NDArray[np.float16]]]:
    stripped = (line.replace("\t", " ").rstrip(" \r\n") for line in read_lines(path, encoding))
    lines = ((number, line) for number, line in enumerate(stripped, 1) if line)
    if (first := next(lines, None)) is None:
        return
    if header := _HEADER.fullmatch(first[1]):
        promised, dim = map(int, header.groups())
    else:
        fields = first[1].split(" ")[:0:-1]
        dim = next((count for count, field in enumerate(fields) if not _NUMBER.fullmatch(field)), len(fields))
        promised, lines = 0, (row for row in chain([first], lines))
    if not dim:
        raise InputError(f"{path}, line {first[0]}: expected a word followed by its numbers, separated by spaces.")
    count = 0
    for number, line in lines:
        count += 1
        yield _row(line, dim, f"{path}, line {number}")
    if count < promised:
        raise InputError(f"{path}, line 1: the header promises {promised:,} vectors, but {count:,} follow. Cut short?")


def _row(line: str, dim: int, where: str) -> tuple[str, NDArray[np.float16]]:
    key, *fields = line.rsplit(" ", dim)
    # A key may hold spaces and end in a whole number ("route 66"). A fraction there is one value too many.
    _, space, tail = key.rpartition(" ")
    if len(fields) < dim or (space and "." in tail and _NUMBER.fullmatch(tail)):
        raise InputError(f"{where}: found {line.count(' ')} numbers, but the file's vectors have {dim} dimensions.")
    try:
        row = np.array(fields, np.float64)
    except ValueError:
        bad = next(field for field in fields if not _NUMBER.fullmatch(field))
        raise InputError(f"{where}: {bad[:20]!r} is not a number. Expected a word and {dim} numbers.") from None
    if not abs(row).max() <= LARGEST:
        raise InputError(f"{where}: a value is not a number, or beyond ±{LARGEST:,.0f}. Correct or remove the row.")
    return key, row.astype(np.float16)
