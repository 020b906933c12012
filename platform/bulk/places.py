"""Files that are on a disk or in an object store, by their absolute paths or URIs."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from pyarrow.fs import FileSelector, FileSystem, LocalFileSystem, copy_files

from arcsweep.errors import InputError
from arcsweep.files import replacing

_LOCAL = LocalFileSystem()
_bucket = cache(FileSystem.from_uri)


@contextmanager
def _opened(location: str) -> Iterator[tuple[FileSystem, str]]:
    """A key is taken as it is written, whatever characters it holds."""
    scheme, is_uri, path = location.partition("://")
    try:
        yield (_bucket(f"{scheme}://{urlsplit(location).netloc}/")[0], path) if is_uri else (_LOCAL, location)
    except (OSError, ValueError) as error:
        raise InputError(f"{location}: {error}") from None


def changed_in(location: str, recursive: bool = True) -> dict[str, float]:
    """When each of a folder's files last changed, by its path within it. A file is its own folder's, with no name."""
    with _opened(location) as (files, path):
        found = [files.get_file_info(path)]
        if not found[0].is_file:
            found = files.get_file_info(FileSelector(path, allow_not_found=True, recursive=recursive))
    return {one.path.removeprefix(path).lstrip("/"): one.mtime_ns / 1e9 for one in found if one.is_file}


def changed(locations: Iterable[str]) -> dict[str, float]:
    """The same for some files, by their locations. It asks once for each folder."""
    folders = {location.rpartition("/")[0] for location in locations}
    found = {f"{folder}/{name}": time for folder in folders for name, time in changed_in(folder or "/", False).items()}
    return defaultdict(float, found)


@contextmanager
def fetched(location: str) -> Iterator[Path]:
    """The file itself, or a copy on this machine. Errors about it name its location."""
    with tempfile.TemporaryDirectory() as scratch:
        with _opened(location) as (files, path):
            copy = Path(path) if files is _LOCAL else Path(scratch, Path(path).name)
            if files is not _LOCAL:
                copy_files(path, str(copy), files, _LOCAL)
        try:
            yield copy
        except InputError as error:
            raise InputError(str(error).replace(str(copy), location)) from None


@contextmanager
def publishing(location: str) -> Iterator[Path]:
    """A name to write to. The file comes to its location whole, or not at all."""
    if "://" not in location:
        with replacing(Path(location)) as partial:
            yield partial
        return
    with tempfile.TemporaryDirectory() as scratch:
        yield (copy := Path(scratch, "output"))
        with _opened(location) as (files, path):
            copy_files(str(copy), path, _LOCAL, files)
