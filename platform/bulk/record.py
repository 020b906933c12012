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

RECORD = "_arcsweep.json"  # Readers of a Parquet folder pass over a name that starts so.
_WORK_FOR_EACH_SAVE = 20  # A large record is saved only after so many times as long as its last saving took.


class Input(BaseModel, frozen=True):
    location: str
    sha256: str | None = None  # Of the bytes that its output was made from, if that is known.
    output_sha256: str | None = None  # Of its output as it was written, which shows whether that has been edited.


class FolderRecord(Stored, frozen=True):
    format: int = 2
    options: dict[str, Any]
    models: dict[str, str]  # The hash of each domain's.
    inputs: dict[str, Input] = {}  # By their names.

    @classmethod
    def of(cls, parsing: Parsing, models: Mapping[str, str]) -> Self:
        """The record of a folder that has no output yet."""
        return cls(options=_without_delimiter(json.loads(json.dumps(asdict(parsing)))), models=dict(models))

    @classmethod
    def read(cls, content: dict[str, Any], where: object) -> Self:
        return super().read(_from_format_1(content) if content.get("format") == 1 else content, where)

    def differences(self, other: "FolderRecord") -> list[str]:
        """The names of the settings in which two runs differ."""
        ours, theirs = self.options | {"models": self.models}, other.options | {"models": other.models}
        return [name for name, value in ours.items() if theirs.get(name) != value]


def _without_delimiter(options: dict[str, Any]) -> dict[str, Any]:
    """A file's rows are the same whether its delimiter was given or found."""
    if not isinstance(options["input"], dict):
        return options
    return options | {"input": {key: value for key, value in options["input"].items() if key != "delimiter"}}


def _from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """It held no hashes of the inputs, so nothing shows that any of its output is current."""
    options = {name: content[name] for name in ("input", "table", "encoding", "confidence", "morphology")}
    options["keep"] = content["keep"] | {"lemmas": False, "feats": False}
    inputs = {name: {"location": location} for name, location in dict(content.get("inputs", {})).items()}
    return {"options": _without_delimiter(options), "models": content["models"], "inputs": inputs}


def load_record(out: str) -> FolderRecord:
    location = f"{out}/{RECORD}"
    with fetched(location) as path:
        try:
            return FolderRecord.read(dict(json.loads(path.read_bytes())), printable(location))
        except InputError:
            raise
        except (OSError, LookupError, TypeError, ValueError):
            raise InputError(f"{printable(location)} is damaged. Name a new folder with --out.") from None


def save_record(out: str, record: FolderRecord) -> None:
    with publishing(f"{out}/{RECORD}") as partial:
        partial.write_text(json.dumps(record.model_dump(), indent=2), encoding="ascii")


class Recorder:
    """Keeps a folder's record up to date during a run. It leaves the entries of other runs, which may be going on."""

    def __init__(self, out: str) -> None:
        self._out = out
        self._inputs: dict[str, Input] = {}
        self._is_saved = True
        self._next_save = 0.0

    def note(self, inputs: Mapping[str, Input]) -> None:
        """Change some entries. The first change is saved at once, and later ones when that costs little."""
        self._inputs |= inputs
        self._is_saved = False
        if time.monotonic() >= self._next_save:
            self.save()

    def save(self) -> None:
        if self._is_saved:
            return
        started = time.monotonic()
        record = load_record(self._out)
        save_record(self._out, record.model_copy(update={"inputs": record.inputs | self._inputs}))
        self._is_saved = True
        self._next_save = started + _WORK_FOR_EACH_SAVE * (time.monotonic() - started)
