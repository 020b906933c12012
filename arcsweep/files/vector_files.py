"""Word vectors in GloVe's and word2vec's text formats, which fastText's `.vec` shares, and in word2vec's binary one."""

import codecs
import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arcsweep.errors import InputError
from arcsweep.files.opening import open_bytes, open_file
from arcsweep.files.paths import describe
from arcsweep.files.text import DEFAULT_ENCODING, check_no_nul, read_lines
from arcsweep.files.writing import replacing

LARGEST = float(np.finfo(np.float16).max)
MAX_DIM = 10_000
MAX_TABLE_BYTES = 4 * 2**30  # The keys, and two bytes a value. Google's three million news vectors take 1.7 GiB.
MAX_BINARY_KEY_BYTES = 10_000
_HEADER = re.compile(r" ?([0-9]{1,18}) ([0-9]{1,18})")
_NUMBER = re.compile(r"[-+]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?|nan|inf)", re.IGNORECASE | re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
# How files begin that are often mistaken for vector files.
_MODELS = {
    b"\xba\x16\x4f\x2f": "a fastText .bin model, not a table of vectors. Give the .vec file that goes with it",
    b"\x80": "a Python pickle, as gensim's save() writes. Export the vectors with save_word2vec_format()",
}
_CUT = "\ud800"  # Stands for half a character. No text decodes to it.

Rows = Iterator[tuple[str, NDArray[Any], str]]  # A key, its values, and where they are.

log = logging.getLogger(__name__)


def read_vector_table(path: Path, encoding: str = DEFAULT_ENCODING) -> tuple[list[str], NDArray[np.float16]]:
    """Read a whole file. Of two rows with one key, the first is kept."""
    keys: dict[str, None] = {}
    table, key_bytes, repeated = bytearray(), 0, 0
    for key, row, where in (_binary_rows if _is_binary(path) else _text_rows)(path, encoding):
        if not abs(row).max() <= LARGEST:
            raise InputError(f"{where}: a value is not a number, or beyond ±{LARGEST:,.0f}. Correct or remove the row.")
        if (composed := unicodedata.normalize("NFC", key)) in keys:
            repeated += 1
            continue
        keys[composed] = None
        table += row.astype(np.float16).tobytes()
        key_bytes += len(key)
        _check_shape(len(row), len(table) + key_bytes, where)
    if not keys:
        raise InputError(f"{describe(path)}, line 1: the file holds no vectors.")
    if repeated:
        log.warning("%s: %d rows repeat an earlier key, and are ignored.", describe(path), repeated)
    return list(keys), np.frombuffer(table, np.float16).reshape(len(keys), -1)


def write_vectors(path: Path, words: Sequence[str], table: ArrayLike) -> None:
    """Write word2vec's text format in single precision, compressed if the name says so. Row `i` is for `words[i]`.

    Other tools end a key at the first space, so spaces, tabs and line ends in a word become `_`.
    """
    rows = np.asarray(table, np.float32)
    if rows.ndim != 2 or len(rows) != len(words):
        raise InputError(f"expected a row for each of the {len(words):,} words, but the table has shape {rows.shape}.")
    line = "%s" + " %.9g" * rows.shape[1] + "\n"
    try:
        with (
            replacing(path.absolute()) as partial,
            open_file(partial, "wt", encoding="utf-8", newline="") as file,
        ):
            file.write(f"{len(rows)} {rows.shape[1]}\n")
            for word, row in zip(words, rows, strict=True):
                file.write(line % (re.sub(r"[ \t\r\n]", "_", word), *row.tolist()))
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}. Name a file in a writable folder.") from None


def _check_shape(dim: int, size: int, where: str) -> None:
    if not 0 < dim <= MAX_DIM:
        raise InputError(f"{where}: expected a word followed by 1 to {MAX_DIM:,} numbers, separated by spaces.")
    if size > MAX_TABLE_BYTES:
        raise InputError(f"{where}: the vectors need over {MAX_TABLE_BYTES >> 20:,} MiB. Keep the most frequent words.")


def _is_binary(path: Path) -> bool:
    """Names do not tell: text is saved as `.bin`, and gensim publishes binaries as `.gz`. A pipe is taken for text."""
    if not path.is_file():
        return False
    with open_bytes(path) as file:
        start = file.read(2**20)
    if what := next((what for magic, what in _MODELS.items() if start.startswith(magic)), None):
        raise InputError(f"{path}: this is {what}.")
    first, _, rest = start.decode("latin-1").partition("\n")
    header = _HEADER.fullmatch(first)
    if not header or _count_numbers(_tidy(rest.partition("\n")[0])) >= int(header[2]):
        return False
    return bool(_CONTROL.search(rest)) or ".bin" in path.suffixes


def _tidy(line: str) -> str:
    """With one space between fields, and nothing after the last."""
    line = line.replace("\t", " ").rstrip(" \r\n")
    return re.sub("  +", " ", line) if "  " in line else line


def _count_numbers(line: str) -> int:
    """How many numbers end a line. Its first field is a key, whatever it looks like."""
    fields = line.split(" ")[:0:-1]
    return next((count for count, field in enumerate(fields) if not _NUMBER.fullmatch(field)), len(fields))


def _mark_cut_key(error: UnicodeError) -> tuple[str, int]:
    """word2vec cuts long keys at a number of bytes. Bytes that fail to decode anywhere else are still an error."""
    if isinstance(error, UnicodeDecodeError) and error.object[error.end : error.end + 1] in (b" ", b"\t"):
        return _CUT, error.end
    raise error


codecs.register_error(__name__, _mark_cut_key)


def _text_rows(path: Path, encoding: str) -> Rows:
    name = describe(path)
    tidied = enumerate(map(_tidy, read_lines(path, encoding, errors=__name__, allow_nul=True)), 1)
    lines: Iterator[tuple[int, str]] = ((number, line) for number, line in tidied if line)
    start, first = next(lines, (0, ""))
    if not (first := first.removeprefix("\ufeff")):
        return
    check_no_nul(first.rpartition(" ")[2], f"{name}, line {start}")
    if header := _HEADER.fullmatch(first):
        promised, dim = map(int, header.groups())
    else:
        promised, dim, lines = 0, _count_numbers(first), chain([(start, first)], lines)
    _check_shape(dim, 2 * promised * dim, f"{name}, line {start}")
    count, cut = 0, []
    for number, line in lines:
        count += 1
        where = f"{name}, line {number}"
        key, row = _text_row(line, dim, where)
        if _CUT in key:
            cut.append(where)
        else:
            yield key, row, where
    if cut:
        log.warning(
            "%s: the key is cut in mid-character, or needs another --encoding. Keys skipped for this: %d.",
            cut[0],
            len(cut),
        )
    if count < promised:
        raise InputError(
            f"{name}, line {start}: the header promises {promised:,} vectors, but {count:,} follow. "
            "Fetch the file again or, if you shortened it, remove the header."
        )


def _text_row(line: str, dim: int, where: str) -> tuple[str, NDArray[np.float64]]:
    key, *fields = line.rsplit(" ", dim)
    key = key.lstrip(" ")
    # A key may hold spaces and end in digits ("route 66"). Any other number there is one value too many.
    _, space, tail = key.rpartition(" ")
    if len(fields) < dim or (space and not tail.isdigit() and _NUMBER.fullmatch(tail)):
        raise InputError(
            f"{where}: found {line.count(' ')} values after the word, but the file's vectors have {dim} dimensions. "
            "Correct or remove the row."
        )
    try:
        return key, np.array(fields, np.float64)
    except ValueError:
        bad = next(field for field in fields if not _NUMBER.fullmatch(field))
        raise InputError(f"{where}: {bad[:20]!r} is not a number. Expected a word and {dim} numbers.") from None


def _binary_rows(path: Path, encoding: str) -> Rows:
    """Each row is a key, a space and little-endian floats. Some writers add a line end."""
    damaged = 0
    with open_bytes(path) as file:
        promised, dim = map(int, file.readline().split())
        _check_shape(dim, 2 * promised * dim, f"{path}, line 1")
        mismatch = (
            f"the file does not hold the {promised:,} binary vectors of {dim} dimensions that its header promises"
        )
        for number in range(1, promised + 1):
            raw = b"".join(islice(iter(lambda: file.read(1), b" "), MAX_BINARY_KEY_BYTES))
            key, values = raw.decode(encoding, "replace").lstrip("\n"), file.read(4 * dim)
            if len(values) < 4 * dim or "\n" in key or len(raw) == MAX_BINARY_KEY_BYTES:
                raise InputError(f"{path}, vector {number}: {mismatch}. Is it cut short? Fetch it again.")
            damaged += "\ufffd" in key  # With the mark, a key cut in mid-character cannot pass for a shorter word.
            yield key, np.frombuffer(values, "<f4"), f"{path}, vector {number}"
        if file.read(16).strip():
            raise InputError(f"{path}, vector {promised + 1}: {mismatch}, but more. Correct the header.")
    if damaged:
        log.warning(
            "%s: %d keys are cut in mid-character, or need another --encoding. They match no word.", path, damaged
        )
