"""A sweep's record: its settings and every trial's result, one JSON object a line. All else can be rebuilt from it."""

import json
import os
import time
from pathlib import Path
from statistics import fmean
from typing import Any

from pyarrow import ArrowException
from pydantic import BaseModel, Field

from arcsweep.errors import InputError
from platform.home import Home
from platform.sweep.settings import Settings
from platform.sweep.storage import Storage
from trainables.job import Job, Scores

FORMAT = 2  # Version 1 has no encoders or teachers, and reads as it is.
FILE = "journal.jsonl"
COPY = "journal"  # A folder with a file for each line, because an object store cannot append.


class Result(BaseModel):
    job: Job
    progress: float = 0  # The share of its training that the job reached,
    began: float = 0  # and the share that it found done in a checkpoint.
    scores: Scores = {}  # On dev.
    metrics: dict[str, float] = {}
    history: list[dict[str, float]] = []  # The figures of each step of training.
    checkpoint: str | None = None  # Relative to the sweep's storage.
    error: str | None = None
    transient: bool = False  # The error was the machine's, so a resumed sweep tries again.
    seconds: float = 0
    cpu_seconds: float = 0  # Of the work itself, without Tune or the storage.
    ended: float = Field(default_factory=time.time)
    node: str = ""
    process: int = 0
    gpu: bool = False  # Whether Ray gave it a share of one.

    @property
    def complete(self) -> bool:
        return self.progress >= 1 and not self.error

    def mean(self, domains: list[str], metric: str = "uas") -> float:
        return fmean(self.scores[domain][metric] for domain in domains)


class Journal:
    """`results` holds each job's result by its id, and `latest` each configuration's furthest by its key.

    With a `copy`, each line goes there first. So the copy has all that the folder has, and can stand in for it. A
    driver that finds another's line there has been replaced, and stops.
    """

    def __init__(self, folder: Path, copy: Storage | None = None) -> None:
        self.path, self._copy = folder / FILE, copy
        self.settings: Settings | None = None
        self.results: dict[str, Result] = {}
        self.latest: dict[str, Result] = {}
        content = self.path.read_bytes() if self.path.exists() else b""
        self._size = content.rfind(b"\n") + 1  # What follows the last line end is a write that was cut short.
        lines = content[: self._size].splitlines()
        copied = b"".join(copy.read(sorted(copy.names(COPY))[len(lines) :])) if copy else b""
        self._unwritten = copied[: copied.rfind(b"\n") + 1]
        self._lines = self._inherited = len(lines := lines + self._unwritten.splitlines())
        for number, line in enumerate(lines, 1):
            try:
                self._replay(json.loads(line))
            except (ValueError, KeyError, TypeError) as error:
                raise InputError(f"{self.path}, line {number}: the journal cannot be read: {error}") from None

    def start(self, settings: Settings) -> None:
        """Record the settings from here on."""
        self._append({"settings": settings.model_dump(mode="json")})

    def add(self, result: Result) -> None:
        self._append({"result": result.model_dump(mode="json")})

    def chain(self, job: Job) -> list[Job]:
        """A job, after those that it builds on."""
        before = job.parser or job.parses or job.portion.teacher
        return [*(self.chain(self.latest[before].job) if before else []), job]

    def check_owner(self) -> None:
        """Before this driver's first line, what it finds may be a write that was cut short."""
        if self._copy and self._lines > self._inherited and self._copy.holds(f"{COPY}/{self._lines:08}"):
            raise OSError("another driver has resumed this sweep from its storage.")

    def _replay(self, entry: dict[str, Any]) -> None:
        if entry["format"] > FORMAT:
            raise ValueError(f"its format is {entry['format']}, and this release reads {FORMAT}. Upgrade Arcsweep.")
        if "settings" in entry:
            self.settings = Settings.model_validate(entry["settings"])
            results, self.results, self.latest = self.results, {}, {}
            for result in results.values():
                if not result.transient:
                    self._hold(result)
        else:
            self._hold(Result.model_validate(entry["result"]))

    def _hold(self, result: Result) -> None:
        self.results[result.job.id] = result
        if result.job.until >= self.latest.get(result.job.key, result).job.until:
            self.latest[result.job.key] = result

    def _append(self, content: dict[str, object]) -> None:
        entry = {"format": FORMAT, **content}
        line = json.dumps(entry).encode() + b"\n"
        if self._copy:
            self.check_owner()
            self._copy.write(f"{COPY}/{self._lines:08}", line)
        with self.path.open("ab") as file:
            file.truncate(self._size)
            size = file.write(self._unwritten + line)
            file.flush()
            os.fsync(file.fileno())
        self._size, self._lines, self._unwritten = self._size + size, self._lines + 1, b""
        self._replay(entry)


def open_journal(home: Home, storage: str | None, sweep: str) -> Journal:
    """`storage` is the option of that name."""
    try:
        return Journal(home.sweep(sweep), Storage.of(home, storage, sweep) if storage else None)
    except (OSError, ArrowException) as error:
        raise InputError(f"the journal of {sweep} cannot be read. Check --home and --storage: {error}") from None
