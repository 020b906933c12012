"""The files that a command line means, on this machine or in an object store, and the names of their documents."""

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from arcsweep.corpora.texts import files_in
from arcsweep.errors import InputError
from arcsweep.files.paths import STDIN, describe
from platform.bulk.places import absolute, is_uri, names_in


class Source(NamedTuple):
    location: str  # A path or a URI.
    name: str


def sources_of(given: Sequence[str], out: str | None, is_parquet: bool = False) -> list[Source]:
    """A file is named by its path within the folder that was given, or else by its last part.

    If two would share a name, all are named by their paths from the folder that holds them all.
    """
    hidden: tuple[str, ...] = (".", "__MACOSX", "~$")  # Excel keeps the last beside a workbook that is open.
    if is_parquet:
        hidden += ("_",)  # Spark and others leave such as `_SUCCESS` beside their files.
    found = {absolute(source.location): source for location in given for source in _listed(location, out, hidden)}
    if out:
        found = {path: source for path, source in found.items() if not path.startswith(f"{absolute(out)}/")}
    if not found:
        raise InputError(f"{given[0]} holds no file to parse. Hidden files, and those in --out, are left out.")
    if len({source.name for source in found.values()}) == len(found):
        return list(found.values())
    paths = [f"/{path.replace('://', '/').lstrip('/')}" for path in found]
    common = os.path.commonpath(paths)
    return [
        Source(source.location, os.path.relpath(path, common))
        for source, path in zip(found.values(), paths, strict=True)
    ]


def file_names(given: Sequence[str], out: str | None) -> list[str]:
    """The names that show the input's format. In a folder, markers such as Spark's `_SUCCESS` are left out."""
    if not any(is_uri(location) or os.path.isdir(location) for location in given):  # noqa: PTH112 (pathlib's may raise)
        return list(given)
    return [source.name for source in sources_of(given, out) if not _is_hidden(source.name, ("_",))]


def _is_hidden(name: str, prefixes: tuple[str, ...]) -> bool:
    """Whether a file's own name, or that of a folder on its path, starts with one of the prefixes."""
    return any(part.startswith(prefixes) for part in name.split("/"))


def _listed(location: str, out: str | None, hidden: tuple[str, ...]) -> Iterator[Source]:
    def is_shown(name: str) -> bool:
        return not _is_hidden(name, hidden)

    if is_uri(location):
        if not out:
            raise InputError(f"{location}: an object store is read only into a folder. Give --out.")
        uri = location.rstrip("/")
        for name in filter(is_shown, _stored(uri)):
            yield Source(f"{uri}/{name}", name) if name else Source(uri, uri.rpartition("/")[2])
        return
    path = Path(location)
    try:
        mode = stat.S_IFIFO if path == STDIN else path.stat().st_mode
    except OSError as error:
        cause = "there is no such file" if isinstance(error, FileNotFoundError) else error.strerror
        raise InputError(f"{describe(path)}: cannot be read: {cause}.") from None
    if stat.S_ISDIR(mode):
        for file in files_in(path):
            if is_shown(name := file.relative_to(path).as_posix()) and not _is_stdout(file):
                yield Source(str(file), name)
    elif out and stat.S_ISFIFO(mode):
        raise InputError("--out gets a file for each input file, so it cannot take a pipe. Name files or folders.")
    else:
        yield Source(location, path.name)


def _is_stdout(file: Path) -> bool:
    """As in `parse . > all.conllu`, which would read its own output until the disk was full."""
    with suppress(OSError):
        return os.path.samestat(file.stat(), os.fstat(sys.stdout.fileno()))
    return False


def _stored(uri: str) -> list[str]:
    if not (names := sorted(names_in(uri), key=PurePosixPath)):
        raise InputError(f"{uri}: cannot be read: there is no such file.")
    return names
