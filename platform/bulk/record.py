"""An output folder's `_arcsweep.json`, which says how its files were made, and from what."""

import json
import time
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, Self

from pydantic import BaseModel

from arcsweep.errors import InputError
from arcsweep.files.paths import printable
from arcsweep.files.stored import Stored
from arcsweep.pipeline.parsing import Parsing
from platform.bulk.places import fetched, publishing
from platform.bulk.upgrades import upgraded

RECORD = "_arcsweep.json"  # Readers of a Parquet folder pass over a name that starts with an underscore.
_SAVING_SHARE = 1 / 20  # The most of a run's time that may go on saving the record.


class InputEntry(BaseModel, frozen=True):
    """What the record knows of one input file.

    Attributes:
        location: The file's absolute path or URI.
        sha256: The hash of the bytes that its output was made from. It is None unless that output is known to be done.
        output_sha256: The hash of its output as that was written, which shows whether it has been edited since.
        lexicon: The digest of the `--lexicon` that its output was made with, if there was one.
    """

    location: str
    sha256: str | None = None
    output_sha256: str | None = None
    lexicon: str | None = None


class FolderRecord(Stored, frozen=True):
    """The content of `_arcsweep.json`.

    Attributes:
        options: The fields of the `Parsing` that filled the folder.
        models: The hash of each domain's model folder.
        inputs: An entry for each input file, by its name.
    """

    format: int = 4
    options: dict[str, Any]
    models: dict[str, str]
    inputs: dict[str, InputEntry] = {}

    @classmethod
    def of(cls, parsing: Parsing, models: Mapping[str, str]) -> Self:
        """Return the record of a folder that has no output yet."""
        options = json.loads(json.dumps(asdict(parsing)))  # In this form they can be compared with stored ones.
        if isinstance(options["input"], dict):
            del options["input"]["delimiter"]  # A file's rows are the same whether its delimiter was given or found.
        return cls(options=options, models=dict(models))

    @classmethod
    def read(cls, content: dict[str, Any], where: object) -> Self:
        return super().read(upgraded(content), where)

    def differences(self, other: "FolderRecord") -> list[str]:
        """Return the names of the settings in which two runs differ."""
        ours = self.options | {"models": self.models}
        theirs = other.options | {"models": other.models}
        return [name for name, value in ours.items() if theirs.get(name) != value]


def load_record(out: str) -> FolderRecord:
    """Read the record of an output folder."""
    location = f"{out}/{RECORD}"
    with fetched(location) as path:
        try:
            return FolderRecord.read(dict(json.loads(path.read_bytes())), printable(location))
        except InputError:
            raise
        except (OSError, LookupError, TypeError, ValueError):
            raise InputError(f"{printable(location)} is damaged. Name a new folder with --out.") from None


def save_record(out: str, record: FolderRecord) -> None:
    """Replace the record of an output folder, whole or not at all."""
    with publishing(f"{out}/{RECORD}") as unfinished:
        unfinished.write_text(json.dumps(record.model_dump(), indent=2), encoding="ascii")


class RecordKeeper:
    """Keeps a folder's record up to date during a run. It leaves the entries of other runs, which may be going on."""

    def __init__(self, out: str) -> None:
        self._out = out
        self._entries: dict[str, InputEntry] = {}
        self._is_saved = True
        self._next_save_time = 0.0

    def note(self, entries: Mapping[str, InputEntry]) -> None:
        """Change some entries. The first change is saved at once, and later ones when that costs little."""
        self._entries |= entries
        self._is_saved = False
        if time.monotonic() >= self._next_save_time:
            self.save()

    def save(self) -> None:
        """Write any unsaved entries over those that the record has now."""
        if self._is_saved:
            return
        started = time.monotonic()
        record = load_record(self._out)
        save_record(self._out, record.model_copy(update={"inputs": record.inputs | self._entries}))
        self._is_saved = True
        seconds = time.monotonic() - started
        self._next_save_time = started + seconds / _SAVING_SHARE
