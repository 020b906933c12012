"""Files that are on a disk or in an object store, by their absolute paths or URIs."""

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

_COPY_NAME_LENGTH = 60  # A key can be longer than a file's name may be. Its end says what kind of file it is.


def is_uri(location: str) -> bool:
    return "://" in location


def absolute(location: str) -> str:
    return location.rstrip("/") if is_uri(location) else os.path.abspath(location)  # noqa: PTH100 (it keeps links)


@cache
def _bucket(uri: str) -> Any:
    from pyarrow.fs import FileSystem  # The runtime may lack it.

    return FileSystem.from_uri(uri)[0]


@contextmanager
def _in_store(uri: str) -> Iterator[tuple[Any, str]]:
    """Give a URI's PyArrow file system and its path there. A key is taken as it is written, whatever it holds."""
    scheme, _, path = uri.partition("://")
    try:
        yield _bucket(f"{scheme}://{urlsplit(uri).netloc}/"), path
    except (OSError, ValueError) as error:
        raise InputError(f"{printable(uri)}: {error}") from None


def names_in(location: str) -> set[str]:
    """The paths of a folder's files within it, at any depth. A file gives only an empty path."""
    if is_uri(location):
        return _names_in_store(location)
    if os.path.isfile(location):  # noqa: PTH113 (pathlib's raises on a name that is too long)
        return {""}
    walked = os.walk(location, followlinks=True)
    return {Path(folder, name).relative_to(location).as_posix() for folder, _, names in walked for name in names}


def _names_in_store(uri: str) -> set[str]:
    from pyarrow.fs import FileSelector

    with _in_store(uri) as (store, path):
        if store.get_file_info(path).is_file:
            return {""}
        found = store.get_file_info(FileSelector(path, allow_not_found=True, recursive=True))
    return {entry.path.removeprefix(path).lstrip("/") for entry in found if entry.is_file}


def is_file(location: str) -> bool:
    return names_in(location) == {""}


def content_hash(location: str) -> str:
    """The SHA-256 of a file's bytes, as they are stored."""
    if not is_uri(location):
        with reading(Path(location)):
            return file_hash(Path(location))
    with _in_store(location) as (store, path), store.open_input_stream(path, compression=None) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def fetched(location: str) -> Iterator[Path]:
    """Give the file itself, or a copy on this machine. Errors about it name its location."""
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
    """Give a name to write to. The file comes to its location whole, or not at all."""
    try:
        with _uploading(location) if is_uri(location) else replacing(Path(location)) as partial:
            yield partial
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
    if not is_uri(location):
        for found in list(Path(location).rglob(f"{partials.PREFIX}*")):
            if found.is_dir():
                partials.reclaim(found)
