"""Streams the rows of a file of word vectors.

It reads GloVe's and word2vec's text formats, which fastText's `.vec` shares, and word2vec's binary one.
"""

import codecs
import logging
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arcsweep.errors import InputError
from arcsweep.files.opening import open_bytes
from arcsweep.files.paths import describe
from arcsweep.files.text import check_no_nul, read_lines

MAX_DIM = 10_000
MAX_TABLE_BYTES = 4 * 2**30  # The keys, and two bytes a value. Google's three million news vectors take 1.7 GiB.
MAX_BINARY_KEY_BYTES = 10_000

_HEADER = re.compile(r" ?(?P<count>[0-9]{1,18}) (?P<dim>[0-9]{1,18})")
_NUMBER = re.compile(r"[-+]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?|nan|inf)", re.IGNORECASE | re.ASCII)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f]")
# The first bytes of files that are often mistaken for vector files, with what they are.
_OTHER_FILES = {
    b"\xba\x16\x4f\x2f": "a fastText .bin model, not a table of vectors. Give the .vec file that goes with it",
    b"\x80": "a Python pickle, as gensim's save() writes. Export the vectors with save_word2vec_format()",
}
_HALF_CHARACTER = "\ud800"  # This stands for a character that was cut in two. No text decodes to it.
_MARK_CUT_KEYS = "arcsweep.mark_cut_keys"  # The name under which `_mark_cut_key` handles errors of decoding.

log = logging.getLogger(__name__)


class VectorRow(NamedTuple):
    key: str
    values: NDArray[Any]  # (dim,)
    where: str  # Its place, for messages, such as `glove.txt, line 3`.


def read_vector_rows(path: Path, encoding: str) -> Iterator[VectorRow]:
    """Stream the rows of a file in any of the formats. It may be compressed."""
    return _binary_rows(path, encoding) if _is_binary(path) else _text_rows(path, encoding)


def check_shape(dim: int, table_bytes: int, where: str) -> None:
    """Refuse vectors that have no dimensions or too many, and a table that would take too much memory."""
    if not 0 < dim <= MAX_DIM:
        raise InputError(f"{where}: expected a word followed by 1 to {MAX_DIM:,} numbers, separated by spaces.")
    if table_bytes > MAX_TABLE_BYTES:
        raise InputError(f"{where}: the vectors need over {MAX_TABLE_BYTES >> 20:,} MiB. Keep the most frequent words.")


def _is_binary(path: Path) -> bool:
    """Tell word2vec's binary format by a file's first bytes. A pipe is taken for text.

    The name does not tell: text is saved as `.bin`, and gensim publishes binaries as `.gz`.
    """
    if not path.is_file():
        return False
    with open_bytes(path) as file:
        start = file.read(2**20)
    for first_bytes, description in _OTHER_FILES.items():
        if start.startswith(first_bytes):
            raise InputError(f"{path}: this is {description}.")
    first_line, _, rest = start.decode("latin-1").partition("\n")
    header = _HEADER.fullmatch(first_line)
    if not header:
        return False
    second_line = _tidy(rest.partition("\n")[0])
    if _count_numbers(second_line) >= int(header["dim"]):
        return False
    return bool(_CONTROL_CHARACTER.search(rest)) or ".bin" in path.suffixes


def _tidy(line: str) -> str:
    """Return a line with one space between its fields, and nothing after the last."""
    line = line.replace("\t", " ").rstrip(" \r\n")
    return re.sub("  +", " ", line) if "  " in line else line


def _count_numbers(line: str) -> int:
    """Return how many numbers end a line. Its first field is a key, whatever it looks like."""
    _, *fields = line.split(" ")
    for count, field in enumerate(reversed(fields)):
        if not _NUMBER.fullmatch(field):
            return count
    return len(fields)


def _mark_cut_key(error: UnicodeError) -> tuple[str, int]:
    """Decode the end of a key that word2vec cut at a number of bytes. Bad bytes anywhere else are still an error."""
    if isinstance(error, UnicodeDecodeError) and error.object[error.end : error.end + 1] in (b" ", b"\t"):
        return _HALF_CHARACTER, error.end
    raise error


codecs.register_error(_MARK_CUT_KEYS, _mark_cut_key)


def _filled_lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Stream the lines that are not blank, tidied, each after its number."""
    for number, raw_line in enumerate(read_lines(path, encoding, errors=_MARK_CUT_KEYS, allow_nul=True), 1):
        if line := _tidy(raw_line):
            yield number, line


def _text_rows(path: Path, encoding: str) -> Iterator[VectorRow]:
    """Stream the rows of a text file, which may open with a header that gives their number and dimensions."""
    source = describe(path)
    lines = _filled_lines(path, encoding)
    first_number, first_line = next(lines, (0, ""))
    first_line = first_line.removeprefix("\ufeff")
    if not first_line:
        return
    first_place = f"{source}, line {first_number}"
    check_no_nul(first_line.rpartition(" ")[2], first_place)
    if header := _HEADER.fullmatch(first_line):
        promised = int(header["count"])
        dim = int(header["dim"])
    else:
        promised = 0
        dim = _count_numbers(first_line)
        lines = chain([(first_number, first_line)], lines)
    check_shape(dim, 2 * promised * dim, first_place)

    count = 0
    cut_key_places = []
    for number, line in lines:
        count += 1
        row = _text_row(line, dim, f"{source}, line {number}")
        if _HALF_CHARACTER in row.key:
            cut_key_places.append(row.where)
        else:
            yield row
    if cut_key_places:
        log.warning(
            "%s: the key is cut in mid-character, or needs another --encoding. Keys skipped for this: %d.",
            cut_key_places[0],
            len(cut_key_places),
        )
    if count < promised:
        raise InputError(
            f"{first_place}: the header promises {promised:,} vectors, but {count:,} follow. "
            "Fetch the file again or, if you shortened it, remove the header."
        )


def _text_row(line: str, dim: int, where: str) -> VectorRow:
    key, *fields = line.rsplit(" ", dim)
    key = key.lstrip(" ")
    # A key may hold spaces and end in digits ("route 66"). Any other number there is one value too many.
    _, space, end_of_key = key.rpartition(" ")
    has_extra_value = space and not end_of_key.isdigit() and _NUMBER.fullmatch(end_of_key)
    if len(fields) < dim or has_extra_value:
        raise InputError(
            f"{where}: found {line.count(' ')} values after the word, but the file's vectors have {dim} dimensions. "
            "Correct or remove the row."
        )
    try:
        return VectorRow(key, np.array(fields, np.float64), where)
    except ValueError:
        bad_field = next(field for field in fields if not _NUMBER.fullmatch(field))
        raise InputError(f"{where}: {bad_field[:20]!r} is not a number. Expected a word and {dim} numbers.") from None


def _binary_rows(path: Path, encoding: str) -> Iterator[VectorRow]:
    """Stream rows that are each a key, a space and little-endian floats. Some writers add a line end."""
    damaged_keys = 0
    with open_bytes(path) as file:
        promised, dim = map(int, file.readline().split())
        check_shape(dim, 2 * promised * dim, f"{path}, line 1")
        mismatch = (
            f"the file does not hold the {promised:,} binary vectors of {dim} dimensions that its header promises"
        )
        for number in range(1, promised + 1):
            where = f"{path}, vector {number}"
            raw_key = _read_binary_key(file)
            # With the mark of a failed decoding, a key that is cut in mid-character cannot pass for a shorter word.
            key = raw_key.decode(encoding, "replace").lstrip("\n")
            values = file.read(4 * dim)
            if len(values) < 4 * dim or "\n" in key or len(raw_key) == MAX_BINARY_KEY_BYTES:
                raise InputError(f"{where}: {mismatch}. Is it cut short? Fetch it again.")
            if "\ufffd" in key:
                damaged_keys += 1
            yield VectorRow(key, np.frombuffer(values, "<f4"), where)
        if file.read(16).strip():
            raise InputError(f"{path}, vector {promised + 1}: {mismatch}, but more. Correct the header.")
    if damaged_keys:
        log.warning(
            "%s: %d keys are cut in mid-character, or need another --encoding. They match no word.", path, damaged_keys
        )


def _read_binary_key(file: BinaryIO) -> bytearray:
    """Read up to the next space, the end of the file, or `MAX_BINARY_KEY_BYTES`."""
    key = bytearray()
    while len(key) < MAX_BINARY_KEY_BYTES:
        byte = file.read(1)
        if byte in (b" ", b""):
            break
        key += byte
    return key
