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
from platform.bulk.sources import InputFile

ATTEMPTS = 3  # How often a file is parsed if it keeps changing meanwhile.
# The subfolder for copies of outputs that were replaced. It is hidden, so readers of the folder pass over it.
REPLACED = ".replaced"
_MAX_NAME_BYTES = 255  # Nearly every file system has this limit.
_KEPT_NAME_BYTES = 200  # How much is kept of a name that has to be changed.


class FileOutcome(NamedTuple):
    """What came of parsing one input file."""

    name: str  # The input's name.
    sha256: str | None = None  # The hash of the bytes that were parsed.
    output_sha256: str | None = None
    is_set_aside: bool = False  # Whether the earlier output was copied to `REPLACED`.
    fault: str = ""  # Why there is no new output. It is empty if there is one.


class _FileState(NamedTuple):
    modified_ns: int  # The time of the last change reveals an edit that has been undone.
    sha256: str


class _InputChanged(InputError):
    """What was parsed may be partly the old file and partly the new one."""


@dataclass(frozen=True)
class FolderJob:
    """How each input file becomes a file in an output folder. A cluster's workers each get a copy.

    Attributes:
        out: The folder's absolute path or URI.
        parsing: What to write.
        outdated: For each input whose output is to be replaced, by its name, the hash that the output was written
            with. It is None where that is not known.
    """

    out: str
    parsing: Parsing
    outdated: Mapping[str, str | None] = field(default_factory=dict)

    def output_of(self, file: InputFile, tag: str = "") -> str:
        """Return the path of a file's output within the folder. A `tag` goes before its suffix."""
        *folders, name = file.name.split("/")
        suffix = f"{tag}.{self.parsing.table or 'conllu'}"
        parts = [_usable_name(folder) for folder in folders]
        return "/".join([*parts, _usable_name(name, suffix)])

    def run(self, file: InputFile, models: Models, cores: int = 1) -> FileOutcome:
        """Parse one file, and start again if it changes meanwhile. Bad input is reported in the result."""
        fault = ""
        for _ in range(ATTEMPTS):  # The runtime runs this too, and has no Tenacity.
            try:
                return self._parse(file, models, cores)
            except _InputChanged as error:
                fault = str(error)
            except InputError as error:
                return FileOutcome(file.name, fault=str(error))
        return FileOutcome(file.name, fault=fault)

    def withdraw(self, file: InputFile) -> None:
        """Move a file's output to `REPLACED`."""
        location = self._output_location(file)
        with fetched(location) as output:
            self._keep_copy(file, output, _state_of(output).sha256)
        delete(location)

    def _output_location(self, file: InputFile) -> str:
        return f"{self.out}/{self.output_of(file)}"

    def _parse(self, file: InputFile, models: Models, cores: int) -> FileOutcome:
        with fetched(file.location) as path:
            before = _state_of(path)
            with publishing(self._output_location(file)) as unfinished:
                with unfinished.open("wb") as stream:
                    self.parsing.write(models, [File(path, file.name)], stream, cores)
                if _state_of(path) != before:
                    message = f"{describe(path)}: it keeps changing while it is parsed. Wait until it is whole."
                    raise _InputChanged(message)
                output_sha256 = file_hash(unfinished)
                is_set_aside = self._set_aside_if_edited(file, output_sha256)
        return FileOutcome(file.name, before.sha256, output_sha256, is_set_aside)

    def _set_aside_if_edited(self, file: InputFile, new_sha256: str) -> bool:
        """Copy a file's present output to `REPLACED` if it may hold someone's corrections, and return whether so."""
        if file.name not in self.outdated:
            return False
        with fetched(self._output_location(file)) as output:
            sha256 = _state_of(output).sha256
            if sha256 in (self.outdated[file.name], new_sha256):
                return False
            self._keep_copy(file, output, sha256)
        return True

    def _keep_copy(self, file: InputFile, output: Path, sha256: str) -> None:
        """Copy an output to `REPLACED`. The start of its hash goes into its name, so no copy replaces another."""
        name = self.output_of(file, tag=f".{sha256[:8]}")
        with publishing(f"{self.out}/{REPLACED}/{name}") as copy:
            shutil.copyfile(output, copy)


def _state_of(path: Path) -> _FileState:
    with reading(path):
        return _FileState(path.stat().st_mtime_ns, file_hash(path))


def _usable_name(name: str, suffix: str = "") -> str:
    """Add a suffix to a name. One that is not UTF-8 or would be too long is tidied, cut and told apart by its hash."""
    is_utf8 = printable(name) == name
    if is_utf8 and len((name + suffix).encode()) <= _MAX_NAME_BYTES:
        return name + suffix
    start = name.encode(errors="ignore")[:_KEPT_NAME_BYTES].decode(errors="ignore")
    return f"{start}~{digest(name)}{suffix}"
