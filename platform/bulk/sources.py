"""Finds the files that a command line means, on this machine or in an object store, and names them."""

import logging
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import filterfalse
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from pathspec import PathSpec

from arcsweep.errors import InputError
from arcsweep.files.paths import STDIN, describe, printable
from platform.bulk.places import absolute, is_uri, names_in

# In a folder, names that start so are passed over. Excel keeps a `~$` file beside each workbook that is open.
_HIDDEN_PREFIXES = (".", "__MACOSX", "~$")
# Spark and others leave markers such as `_SUCCESS` beside their Parquet files.
_MARKER_PREFIXES = ("_",)

log = logging.getLogger(__name__)


class InputFile(NamedTuple):
    """One file to parse."""

    location: str  # Its path or URI.
    name: str  # The name of its document, and of its output in an output folder. It may hold slashes.


class _Found(NamedTuple):
    file: InputFile
    was_named: bool  # Whether the command line named this very file, and not a folder that holds it.


class ListingFault(NamedTuple):
    """A file or a folder that could not be listed."""

    given: str  # The location on the command line that is it, or that holds it.
    message: str


class InputListing:
    """The files that a command line means. A file or folder that cannot be listed hides no other.

    Args:
        given: The paths and URIs of files and folders. `-` is standard input.
        out: The output folder, if there is one. The files in it are no input.
        include: Patterns as in `.gitignore`. If there are any, a folder gives only the files that they match.

    Attributes:
        faults: What could not be listed, in order.
    """

    def __init__(self, given: Sequence[str], out: str | None, include: Sequence[str] = ()) -> None:
        self.given = given
        self.faults: list[ListingFault] = []
        self._out = out
        self._include = include
        self._patterns = _patterns_of(include)
        self._found: list[_Found] = []
        for location in given:
            self._found += self._list_store(location) if is_uri(location) else self._list_disk(location)

    @property
    def fully_listed(self) -> list[str]:
        """The given locations that have no fault. A file that was not found in one of them is really gone."""
        faulty = {fault.given for fault in self.faults}
        return [location for location in self.given if location not in faulty]

    def files(self, skip_markers: bool = False) -> list[InputFile]:
        """Return the files to parse.

        A file is named by its path within the folder that was given, or else by its last part. If two would share a
        name, all are named by their paths from the folder that holds them all.

        Args:
            skip_markers: Whether to pass over a folder's files whose names start with `_`.
        """
        if self._include and self._found and all(found.was_named for found in self._found):
            raise InputError("--include picks among the files of a folder. Name a folder, and put the glob in quotes.")
        by_location = {}
        for file, was_named in self._found:
            is_marker = skip_markers and _has_prefix(file.name, _MARKER_PREFIXES)
            is_picked = was_named or (self._patterns.match_file(file.name) and not is_marker)
            if is_picked and not self._is_in_out(file):
                by_location[absolute(file.location)] = file
        if not by_location:
            raise InputError(self._why_no_files())
        files = list(by_location.values())
        are_names_distinct = len({file.name for file in files}) == len(files)
        return files if are_names_distinct else _named_from_common_folder(files)

    def names_showing_format(self) -> list[str]:
        """Return the names whose suffixes show the input's format. Those of a folder's markers are left out."""
        named = {file.location for file, was_named in self._found if was_named}
        return [
            file.name for file in self.files() if file.location in named or not _has_prefix(file.name, _MARKER_PREFIXES)
        ]

    def report_faults(self) -> None:
        """Log why each file or folder could not be listed."""
        for fault in self.faults:
            log.error("%s", fault.message)

    def _why_no_files(self) -> str:
        if self.faults:
            return "\n".join(fault.message for fault in self.faults)
        wanted = f"that --include {' '.join(self._include)} matches" if self._include else "to parse"
        return f"{printable(self.given[0])} holds no file {wanted}. Hidden files, and those in --out, are left out."

    def _is_in_out(self, file: InputFile) -> bool:
        if not self._out:
            return False
        return absolute(file.location).startswith(f"{absolute(self._out)}/")

    def _list_store(self, location: str) -> Iterator[_Found]:
        if not self._out:
            raise InputError(f"{location}: an object store is read only into a folder. Give --out.")
        uri = location.rstrip("/")
        try:
            names = names_in(uri)
        except InputError as error:
            self.faults.append(ListingFault(location, str(error)))
            return
        if not names:
            self.faults.append(ListingFault(location, f"{uri}: cannot be read: there is no such file."))
        for name in sorted(names, key=PurePosixPath):
            if not name:  # The URI is that of a file.
                yield _Found(InputFile(uri, uri.rpartition("/")[2]), was_named=True)
            elif not _has_prefix(name, _HIDDEN_PREFIXES):
                yield _Found(InputFile(f"{uri}/{name}", name), was_named=False)

    def _list_disk(self, location: str) -> Iterator[_Found]:
        path = Path(location)
        try:
            mode = stat.S_IFIFO if path == STDIN else path.stat().st_mode
        except OSError as error:
            self._note_unreadable(location, error)
            return
        if stat.S_ISDIR(mode):
            for file in sorted(self._walk(location)):
                yield _Found(InputFile(str(file), file.relative_to(path).as_posix()), was_named=False)
        elif self._out and stat.S_ISFIFO(mode):
            raise InputError("--out gets a file for each input file, so it cannot take a pipe. Name files or folders.")
        else:
            yield _Found(InputFile(location, path.name), was_named=True)

    def _walk(self, location: str) -> Iterator[Path]:
        """Yield a folder's files at any depth. Hidden ones, pipes and links to folders are left out."""
        for folder, subfolders, names in os.walk(location, onerror=partial(self._note_unreadable, location)):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith(_HIDDEN_PREFIXES))
            files = (Path(folder, name) for name in names if not name.startswith(_HIDDEN_PREFIXES))
            yield from filterfalse(_is_pipe_or_stdout, files)

    def _note_unreadable(self, location: str, error: OSError) -> None:
        cause = "there is no such file" if isinstance(error, FileNotFoundError) else error.strerror
        self.faults.append(ListingFault(location, f"{describe(Path(error.filename))}: cannot be read: {cause}."))


def _patterns_of(include: Sequence[str]) -> PathSpec[Any]:
    """Return what matches the names of the files that --include picks. With no pattern, that is all of them."""
    try:
        return PathSpec.from_lines("gitignore", include or ["*"])
    except ValueError as error:
        raise InputError(f"--include: {error}. Give a glob such as '*.html'.") from None


def _named_from_common_folder(files: list[InputFile]) -> list[InputFile]:
    """Name each file by its path from the deepest folder that holds them all. A URI's scheme counts as a folder."""
    paths = ["/" + absolute(file.location).replace("://", "/").lstrip("/") for file in files]
    common = os.path.commonpath(paths)
    return [InputFile(file.location, os.path.relpath(path, common)) for file, path in zip(files, paths, strict=True)]


def _has_prefix(name: str, prefixes: tuple[str, ...]) -> bool:
    """Return whether a file's own name, or that of a folder on its path, starts with one of the prefixes."""
    return any(part.startswith(prefixes) for part in name.split("/"))


def _is_pipe_or_stdout(file: Path) -> bool:
    """Return whether reading a file might never end. `parse . > all.conllu` would go on until the disk was full."""
    with suppress(OSError):
        return file.is_fifo() or os.path.samestat(file.stat(), os.fstat(sys.stdout.fileno()))
    return False
