"""Finds the files that a command line means, on this machine or in an object store, and names them."""

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from arcsweep.corpora.texts import files_in
from arcsweep.errors import InputError
from arcsweep.files.paths import STDIN, describe
from platform.bulk.places import absolute, is_uri, names_in

# In a folder, names that start so are passed over. Excel keeps a `~$` file beside each workbook that is open.
_HIDDEN_PREFIXES = (".", "__MACOSX", "~$")
# Spark and others leave markers such as `_SUCCESS` beside their Parquet files.
_MARKER_PREFIXES = ("_",)


class InputFile(NamedTuple):
    """One file to parse."""

    location: str  # Its path or URI.
    name: str  # The name of its document, and of its output in an output folder. It may hold slashes.


class _Found(NamedTuple):
    file: InputFile
    was_named: bool  # Whether the command line named this very file, and not a folder that holds it.


class InputListing:
    """The files that a command line means. Each folder is listed once, when its files are first needed.

    Args:
        given: The paths and URIs of files and folders. `-` is standard input.
        out: The output folder, if there is one. The files in it are no input.
    """

    def __init__(self, given: Sequence[str], out: str | None) -> None:
        self.given = given
        self._out = out

    def files(self, skip_markers: bool = False) -> list[InputFile]:
        """Return the files to parse.

        A file is named by its path within the folder that was given, or else by its last part. If two would share a
        name, all are named by their paths from the folder that holds them all.

        Args:
            skip_markers: Whether to pass over a folder's files whose names start with `_`.
        """
        by_location = {}
        for file, was_named in self._found:
            is_skipped = skip_markers and not was_named and _has_prefix(file.name, _MARKER_PREFIXES)
            if not is_skipped and not self._is_in_out(file):
                by_location[absolute(file.location)] = file
        if not by_location:
            raise InputError(f"{self.given[0]} holds no file to parse. Hidden files, and those in --out, are left out.")
        files = list(by_location.values())
        are_names_distinct = len({file.name for file in files}) == len(files)
        return files if are_names_distinct else _named_from_common_folder(files)

    def names_showing_format(self) -> list[str]:
        """Return the names whose suffixes show the input's format. Those of a folder's markers are left out."""
        # Unlike `os.path.isdir`, pathlib's test raises an error on a name that is too long.
        if not any(is_uri(location) or os.path.isdir(location) for location in self.given):  # noqa: PTH112
            return list(self.given)
        return [file.name for file in self.files() if not _has_prefix(file.name, _MARKER_PREFIXES)]

    @cached_property
    def _found(self) -> list[_Found]:
        found: list[_Found] = []
        for location in self.given:
            found += self._list_store(location) if is_uri(location) else self._list_disk(location)
        return found

    def _is_in_out(self, file: InputFile) -> bool:
        if not self._out:
            return False
        return absolute(file.location).startswith(f"{absolute(self._out)}/")

    def _list_store(self, location: str) -> Iterator[_Found]:
        if not self._out:
            raise InputError(f"{location}: an object store is read only into a folder. Give --out.")
        uri = location.rstrip("/")
        names = names_in(uri)
        if not names:
            raise InputError(f"{uri}: cannot be read: there is no such file.")
        for name in sorted(names, key=PurePosixPath):
            if not name:  # The URI is that of a file.
                yield _Found(InputFile(uri, uri.rpartition("/")[2]), was_named=True)
            elif not _has_prefix(name, _HIDDEN_PREFIXES):
                yield _Found(InputFile(f"{uri}/{name}", name), was_named=False)

    def _list_disk(self, location: str) -> Iterator[_Found]:
        path = Path(location)
        mode = _file_mode(path)
        if stat.S_ISDIR(mode):
            for file in files_in(path):
                name = file.relative_to(path).as_posix()
                if not _has_prefix(name, _HIDDEN_PREFIXES) and not _is_stdout(file):
                    yield _Found(InputFile(str(file), name), was_named=False)
        elif self._out and stat.S_ISFIFO(mode):
            raise InputError("--out gets a file for each input file, so it cannot take a pipe. Name files or folders.")
        else:
            yield _Found(InputFile(location, path.name), was_named=True)


def _named_from_common_folder(files: list[InputFile]) -> list[InputFile]:
    """Name each file by its path from the deepest folder that holds them all. A URI's scheme counts as a folder."""
    paths = ["/" + absolute(file.location).replace("://", "/").lstrip("/") for file in files]
    common = os.path.commonpath(paths)
    return [InputFile(file.location, os.path.relpath(path, common)) for file, path in zip(files, paths, strict=True)]


def _has_prefix(name: str, prefixes: tuple[str, ...]) -> bool:
    """Return whether a file's own name, or that of a folder on its path, starts with one of the prefixes."""
    return any(part.startswith(prefixes) for part in name.split("/"))


def _file_mode(path: Path) -> int:
    """Return a path's `st_mode`. Standard input counts as a pipe."""
    if path == STDIN:
        return stat.S_IFIFO
    try:
        return path.stat().st_mode
    except OSError as error:
        cause = "there is no such file" if isinstance(error, FileNotFoundError) else error.strerror
        raise InputError(f"{describe(path)}: cannot be read: {cause}.") from None


def _is_stdout(file: Path) -> bool:
    """Return whether the output goes to this file. `parse . > all.conllu` would read it until the disk was full."""
    with suppress(OSError):
        return os.path.samestat(file.stat(), os.fstat(sys.stdout.fileno()))
    return False
