"""Parses one input file into its file in an output folder."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from arcsweep.errors import InputError
from arcsweep.files.hashes import digest, file_hash
from arcsweep.files.opening import reading
from arcsweep.files.paths import describe, printable
from arcsweep.pipeline.documents import File
from arcsweep.pipeline.parsing import Models, Parsing
from platform.bulk.places import delete, fetched, publishing
from platform.bulk.sources import Source

ATTEMPTS = 3  # At a file that changes while it is parsed.
REPLACED = ".replaced"  # Readers of a folder pass over a hidden one.
_LONGEST_NAME = 255  # In bytes, on nearly every file system.
_KEPT_BYTES = 200  # Of a name that has to be changed.


class Outcome(NamedTuple):
    name: str  # Of the source.
    sha256: str | None = None  # Of the bytes that were parsed.
    output_sha256: str | None = None
    is_set_aside: bool = False  # Whether the earlier output was copied to `REPLACED`.
    fault: str = ""  # Why there is no new output, if there is none.


class _Version(NamedTuple):
    sha256: str
    modified: int  # It shows an edit that has been undone.


class _InputChanged(InputError):
    """What was parsed may be partly the old file and partly the new one."""


@dataclass(frozen=True)
class Job:
    out: str
    parsing: Parsing
    # The names of the sources whose output is to be replaced, each with the hash that it was written with, if known.
    outdated: Mapping[str, str | None] = field(default_factory=dict)

    def output_of(self, source: Source, tag: str = "") -> str:
        """The path of a source's output within the folder. A `tag` goes before its suffix."""
        *folders, name = source.name.split("/")
        return "/".join([*map(_usable, folders), _usable(name, f"{tag}.{self.parsing.table or 'conllu'}")])

    def run(self, source: Source, models: Models, cores: int = 1) -> Outcome:
        """Parse one file, and start again if it changes meanwhile. Bad input is reported in the result."""
        for _ in range(ATTEMPTS):
            try:
                return self._parse(source, models, cores)
            except InputError as error:
                fault = str(error)
                if not isinstance(error, _InputChanged):
                    break
        return Outcome(source.name, fault=fault)

    def _parse(self, source: Source, models: Models, cores: int) -> Outcome:
        with fetched(source.location) as path:
            version = _version_of(path)
            with publishing(f"{self.out}/{self.output_of(source)}") as partial:
                with partial.open("wb") as out:
                    self.parsing.write(models, [File(path, source.name)], out, cores)
                if _version_of(path) != version:
                    raise _InputChanged(
                        f"{describe(path)}: it keeps changing while it is parsed. Wait until it is whole."
                    )
                output_sha256 = file_hash(partial)
                is_set_aside = source.name in self.outdated and self._set_aside_if_edited(source, output_sha256)
        return Outcome(source.name, version.sha256, output_sha256, is_set_aside)

    def _set_aside_if_edited(self, source: Source, new_sha256: str) -> bool:
        """Copy a source's present output to `REPLACED` if it may hold someone's corrections, and say whether it may."""
        with fetched(f"{self.out}/{self.output_of(source)}") as present:
            sha256 = _version_of(present).sha256
            if sha256 in (self.outdated[source.name], new_sha256):
                return False
            self._keep_copy(source, present, sha256)
        return True

    def withdraw(self, source: Source) -> None:
        """Move a source's output to `REPLACED`."""
        output = f"{self.out}/{self.output_of(source)}"
        with fetched(output) as present:
            self._keep_copy(source, present, _version_of(present).sha256)
        delete(output)

    def _keep_copy(self, source: Source, output: Path, sha256: str) -> None:
        with publishing(f"{self.out}/{REPLACED}/{self.output_of(source, f'.{sha256[:8]}')}") as copy:
            shutil.copyfile(output, copy)


def _version_of(path: Path) -> _Version:
    with reading(path):
        return _Version(modified=path.stat().st_mtime_ns, sha256=file_hash(path))


def _usable(name: str, suffix: str = "") -> str:
    """Add a suffix to a name. One that is not UTF-8 or would be too long is tidied, cut and told apart by its hash."""
    if printable(name) == name and len((name + suffix).encode()) <= _LONGEST_NAME:
        return name + suffix
    start = name.encode(errors="ignore")[:_KEPT_BYTES].decode(errors="ignore")
    return f"{start}~{digest(name)}{suffix}"
