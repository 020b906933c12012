"""Opens users' files, which may be compressed, and says in one way why a file cannot be read."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

from fsspec.core import OpenFile
from fsspec.implementations.local import LocalFileSystem

from arcsweep.errors import InputError
from arcsweep.files.kinds import OPENING_BYTES, check_kind
from arcsweep.files.paths import STDIN, describe

# The errors that opening and unpacking raise. An impossible name gives ValueError, and an encrypted zip RuntimeError.
UNREADABLE = (OSError, EOFError, LookupError, ValueError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


def open_file(path: Path, mode: str, **text_options: str) -> AbstractContextManager[Any]:
    """Open a file, which is compressed if its name says so.

    Args:
        path: The path, taken as it is written. `fsspec.open` would take it for a URL, in which `::` and `*` have
            meanings.
        mode: A mode as for `open`, such as `rb` or `wt`.
        **text_options: Any of `encoding`, `errors` and `newline`, as for `open`.
    """
    file = OpenFile(LocalFileSystem(), str(path.absolute()), mode, compression="infer", **text_options)
    return cast(AbstractContextManager[Any], file)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to open or unpack `path` within the block into an `InputError` that names the file."""
    try:
        _check_zip_has_one_file(path)
        yield
    except InputError:
        raise
    except FileNotFoundError:  # For a name with brackets, fsspec's own message is about glob patterns.
        raise InputError(f"{describe(path)}: cannot be read: there is no such file.") from None
    except UNREADABLE as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{describe(path)}: cannot be read: {cause}.") from None


def _check_zip_has_one_file(path: Path) -> None:
    """Refuse a zip of several files, of which fsspec would take the first in silence."""
    if path.suffix.lower() != ".zip" or not path.is_file():
        return
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
    if len(members) != 1:
        raise InputError(f"{path}: a zip must hold one file and no folder. Unpack the one that you mean.")


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """Open a file, which may be compressed, for its unpacked bytes."""
    with reading(path), open_file(path, "rb") as file:
        yield file


@contextmanager
def open_seekable(path: Path, kind: str) -> Iterator[BinaryIO]:
    """Open a file that has its index at the end, and so cannot come through a pipe. A message calls it `kind`."""
    if path == STDIN or path.is_fifo():
        raise InputError(f"{describe(path)}: {kind} cannot be read from a pipe. Name a file.")
    with open_bytes(path) as file:
        check_kind(path, file.read(OPENING_BYTES), allow_workbook=True)
        file.seek(0)
        yield file


def check_size(path: Path, limit: int) -> None:
    """Refuse a file that unpacks to more bytes than `limit`, before any of it is held in memory. Pipes pass."""
    with reading(path):
        if path == STDIN or not path.is_file():
            return
    with open_bytes(path) as file:
        file.seek(limit)
        if file.read(1):
            raise InputError(f"{path}: larger than the limit of {limit >> 20:,} MiB, unpacked. Is it the right file?")
