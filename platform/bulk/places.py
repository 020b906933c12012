"""Lists, reads and writes files that are on a disk or in an object store.

A *location* is a path or a URI. PyArrow is imported only for URIs, because the runtime may lack it.
"""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from arcsweep.errors import InputError
from arcsweep.files import partials
from arcsweep.files.hashes import file_hash
from arcsweep.files.opening import reading
from arcsweep.files.paths import printable
from arcsweep.files.writing import replacing
from platform.cli import NO_ROOM

# A local copy is named by this many characters from the end of its key, which can be too long for a file's name.
# The end is kept because it says what kind of file it is.
_COPY_NAME_LENGTH = 60


def is_uri(location: str) -> bool:
    return "://" in location


def absolute(location: str) -> str:
    """Return a location in a form that does not depend on the working folder, with no slash at its end."""
    if is_uri(location):
        return location.rstrip("/")
    return os.path.abspath(location)  # noqa: PTH100 (`Path.resolve` would follow links)


@cache
def _file_system_of(bucket_uri: str) -> Any:
    from pyarrow.fs import FileSystem

    file_system, _ = FileSystem.from_uri(bucket_uri)
    return file_system


@contextmanager
def _in_store(uri: str) -> Iterator[tuple[Any, str]]:
    """Yield a URI's PyArrow file system and its path there, and report the block's failures as bad input.

    A key is taken as it is written, even if it holds characters that mean something in a URI.
    """
    scheme, _, path = uri.partition("://")
    try:
        yield _file_system_of(f"{scheme}://{urlsplit(uri).netloc}/"), path
    except (OSError, ValueError) as error:
        raise InputError(f"{printable(uri)}: {error}") from None


def names_in(location: str) -> set[str]:
    """Return the paths of a folder's files within it, at any depth. A file gives only an empty path."""
    if is_uri(location):
        return _names_in_store(location)
    if os.path.isfile(location):  # noqa: PTH113 (pathlib's raises on a name that is too long)
        return {""}
    paths: set[str] = set()
    for folder, _, names in os.walk(location, followlinks=True):
        paths.update(Path(folder, name).relative_to(location).as_posix() for name in names)
    return paths


def _names_in_store(uri: str) -> set[str]:
    from pyarrow.fs import FileSelector

    with _in_store(uri) as (store, path):
        if store.get_file_info(path).is_file:
            return {""}
        entries = store.get_file_info(FileSelector(path, allow_not_found=True, recursive=True))
    return {entry.path.removeprefix(path).lstrip("/") for entry in entries if entry.is_file}


def is_file(location: str) -> bool:
    return names_in(location) == {""}


def content_hash(location: str) -> str:
    """Return the SHA-256 of a file's bytes, as they are stored."""
    if not is_uri(location):
        with reading(Path(location)):
            return file_hash(Path(location))
    with _in_store(location) as (store, path), store.open_input_stream(path, compression=None) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def fetched(location: str) -> Iterator[Path]:
    """Yield a path at which a file can be read: its own, or that of a copy. Errors about a copy name the original."""
    if not is_uri(location):
        yield Path(location)
        return
    from pyarrow.fs import LocalFileSystem, copy_files

    with partials.partial_folder(Path(tempfile.gettempdir())) as scratch:
        copy = scratch / Path(location).name[-_COPY_NAME_LENGTH:]
        with _in_store(location) as (store, path):
            copy_files(path, str(copy), store, LocalFileSystem())
        try:
            yield copy
        except InputError as error:
            raise InputError(str(error).replace(str(copy), location)) from None


@contextmanager
def publishing(location: str) -> Iterator[Path]:
    """Yield a path to write to. After the block, the file comes to its location whole, or not at all."""
    writing = _uploading(location) if is_uri(location) else replacing(Path(location))
    try:
        with writing as unfinished:
            yield unfinished
    except OSError as error:
        if error.errno in NO_ROOM:
            raise  # No other file could be written either.
        raise InputError(f"{printable(location)}: cannot be written: {error.strerror or error}.") from None


@contextmanager
def _uploading(uri: str) -> Iterator[Path]:
    from pyarrow.fs import LocalFileSystem, copy_files

    with partials.partial_folder(Path(tempfile.gettempdir())) as scratch:
        copy = scratch / "output"
        yield copy
        with _in_store(uri) as (store, path):
            copy_files(str(copy), path, LocalFileSystem(), store)


def delete(location: str) -> None:
    if not is_uri(location):
        Path(location).unlink(missing_ok=True)
        return
    with _in_store(location) as (store, path):
        store.delete_file(path)


def reclaim_partials(location: str) -> None:
    """Delete what killed jobs left half written in an output folder: this machine's at once, and others' when old."""
    if is_uri(location):
        return
    for path in list(Path(location).rglob(f"{partials.PREFIX}*")):
        if path.is_dir():
            partials.reclaim(path)
