"""Reads the lines of users' text files, in the encoding that they name."""

import io
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TextIO, cast

from arcsweep.errors import InputError
from arcsweep.files.kinds import OPENING_BYTES, check_kind
from arcsweep.files.opening import open_file, reading
from arcsweep.files.paths import STDIN, describe

DEFAULT_ENCODING = "utf-8-sig"
MAX_LINE_CHARACTERS = 16 * 2**20


def read_lines(
    path: Path, encoding: str = DEFAULT_ENCODING, *, errors: str = "strict", allow_nul: bool = False
) -> Iterator[str]:
    """Stream the lines of a text file, with their line ends. A PDF, a Word document or the like is refused.

    Args:
        path: The file, which may be compressed. `-` is standard input.
        encoding: The file's encoding. No other is tried.
        errors: The name of a codec error handler.
        allow_nul: Whether a line may hold NUL. A reader that allows it in words calls `check_no_nul` on its other
            fields.
    """
    source = describe(path)
    lines_read = 0
    with reading(path), _open_text(path, encoding, errors) as file:
        check_kind(path, _first_bytes(file))
        try:
            while line := file.readline(MAX_LINE_CHARACTERS + 1):
                lines_read += 1
                if len(line) > MAX_LINE_CHARACTERS:
                    raise InputError(f"{source}, line {lines_read}: longer than {MAX_LINE_CHARACTERS:,} characters.")
                if "\0" in line and not allow_nul:
                    check_no_nul(line, f"{source}, line {lines_read}")
                yield line
        except UnicodeError:
            raise InputError(
                f"{source}, line {lines_read + 1} or later: the bytes are not {encoding.removesuffix('-sig')} text. "
                "Name the file's encoding with --encoding, such as cp1252, utf-16 or utf-16-le."
            ) from None


def check_no_nul(text: str, where: str) -> None:
    """Refuse a text that holds NUL, in a message that begins with `where`.

    UTF-16 and UTF-32 with no byte-order mark can decode as UTF-8, with NULs between the characters.
    """
    if "\0" in text:
        raise InputError(
            f"{where}: found a NUL character. The file may be UTF-16 with no byte-order mark. "
            "Name its encoding with --encoding, such as utf-16-le, or remove the character."
        )


def _first_bytes(file: TextIO) -> bytes:
    """Return a file's first bytes without taking them, so a pipe loses none. An unbuffered stream gives none."""
    peek = getattr(file.buffer, "peek", None)
    return peek(OPENING_BYTES)[:OPENING_BYTES] if peek else b""


def _open_text(path: Path, encoding: str, errors: str) -> AbstractContextManager[TextIO]:
    if path == STDIN:
        cast(io.TextIOWrapper, sys.stdin).reconfigure(encoding=encoding, errors=errors, newline="")
        return nullcontext(sys.stdin)
    return open_file(path, "rt", encoding=encoding, errors=errors, newline="")
