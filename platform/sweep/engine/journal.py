"""A sweep's record: its settings and every trial's result, one JSON object a line. All else can be rebuilt from it."""

import json
import os
from collections import ChainMap
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import Any

from pyarrow import ArrowException

from arcsweep.corpora.names import check_name
from arcsweep.errors import InputError, unknown_name
from platform.store.formats import FORMAT, upgraded_entry
from platform.store.home import Home
from platform.sweep.spec.settings import Settings, StoredJob
from trainables.job import Outcome, TrialJob
from trainables.storage import Storage
from trainables.trial_data import SPEED

FILE, RESULT = "journal.jsonl", "result.json"
COPY = "journal"  # A folder with a file for each line, because an object store cannot append.


class Result(Outcome):
    job: StoredJob

    @property
    def complete(self) -> bool:
        return self.progress >= 1 and not self.error

    @property
    def state(self) -> str:
        return "failed" if self.error else "complete" if self.complete else "stopped early"

    @property
    def speed(self) -> float:
        """In words a second."""
        return self.metrics.get(SPEED, 0)

    def reaches(self, speed: float | None) -> bool:
        return self.speed >= (speed or 0)

    def mean(self, domains: list[str], metric: str) -> float:
        return fmean(self.scores[domain][metric] for domain in domains)


class Journal:
    """`results` holds each job's result by its id, and `latest` each configuration's furthest by its key.

    The folds of a cross-validated trial are not in `latest`. `furthest` has both.

    With a `copy`, each line goes there first. So the copy has all that the folder has, and can stand in for it. A
    driver that finds another's line there has been replaced, and stops.
    """

    def __init__(self, folder: Path, copy: Storage | None = None) -> None:
        self.path, self._copy = folder / FILE, copy
        self.settings: Settings | None = None
        self.results: dict[str, Result] = {}
        self.latest: dict[str, Result] = {}
        self._parts: dict[str, Result] = {}
        content = self.path.read_bytes() if self.path.exists() else b""
        self._size = content.rfind(b"\n") + 1  # What follows the last line end is a write that was cut short.
        lines = content[: self._size].splitlines()
        copied = b"".join(copy.read_all(sorted(copy.names(COPY))[len(lines) :])) if copy else b""
        self._unwritten = copied[: copied.rfind(b"\n") + 1]
        self._lines = self._inherited = len(lines := lines + self._unwritten.splitlines())
        for number, line in enumerate(lines, 1):
            try:
                self._replay(upgraded_entry(json.loads(line)))
            except (ValueError, KeyError, TypeError) as error:
                raise InputError(f"{self.path}, line {number}: the journal cannot be read: {error}") from None

    @property
    def furthest(self) -> ChainMap[str, Result]:
        return ChainMap(self.latest, self._parts)

    def start(self, settings: Settings) -> None:
        """Record the settings from here on."""
        self._append([{"settings": settings.model_dump(mode="json")}])

    def add(self, *results: Result) -> None:
        self._append([{"result": result.model_dump(mode="json")} for result in results])

    def successes(self, jobs: Iterable[TrialJob]) -> list[Result]:
        return [result for job in jobs if (result := self.results.get(job.id)) and not result.error]

    def chain(self, job: TrialJob) -> list[TrialJob]:
        """A job, after those that it builds on."""
        before = self.latest.get(job.follows or "")
        return [*(self.chain(before.job) if before else []), job]

    def check_owner(self) -> None:
        """Before this driver's first line, what it finds may be a write that was cut short."""
        if self._copy and self._lines > self._inherited and self._copy.holds(f"{COPY}/{self._lines:08}"):
            raise OSError("another driver has resumed this sweep from its storage.")

    def _replay(self, entry: dict[str, Any]) -> None:
        if entry["format"] > FORMAT:
            raise ValueError(f"its format is {entry['format']}, and this release reads {FORMAT}. Upgrade Arcsweep.")
        if "settings" in entry:
            self.settings = Settings.model_validate(entry["settings"])
            results, self.results, self.latest, self._parts = self.results, {}, {}, {}
            for result in results.values():
                if not result.transient:
                    self._hold(result)
        else:
            self._hold(Result.model_validate(entry["result"]))

    def _hold(self, result: Result) -> None:
        self.results[result.job.id] = result
        held = self.latest if result.job.dataset.fold is None else self._parts
        if result.job.until >= held.get(result.job.key, result).job.until:
            held[result.job.key] = result

    def _append(self, contents: list[dict[str, object]]) -> None:
        entries = [{"format": FORMAT, **content} for content in contents]
        lines = [json.dumps(entry).encode() + b"\n" for entry in entries]
        if self._copy:
            self.check_owner()
            for number, line in enumerate(lines, self._lines):
                self._copy.write(f"{COPY}/{number:08}", line)
        with self.path.open("ab") as file:
            file.truncate(self._size)
            size = file.write(self._unwritten + b"".join(lines))
            file.flush()
            os.fsync(file.fileno())
        self._size, self._lines, self._unwritten = self._size + size, self._lines + len(lines), b""
        for entry in entries:
            self._replay(entry)


def open_journal(home: Home, storage: str | None, sweep: str) -> Journal:
    """`storage` is the option of that name."""
    try:
        return Journal(home.sweep(sweep), Storage(home.storage(storage, sweep)) if storage else None)
    except (OSError, ArrowException) as error:
        raise InputError(f"the journal of {sweep} cannot be read. Check --home and --storage: {error}") from None


def find_journal(home: Home, storage: str | None, sweep: str) -> tuple[Journal, Settings]:
    """That of a sweep that must exist. If the home has it, it knows its own storage."""
    known = Journal(home.sweep(check_name("sweep", sweep))).settings
    journal = open_journal(home, known.request.storage if known else storage, sweep)
    if journal.settings is None:
        missing = unknown_name("sweep", sweep, sorted(path.name for path in home.sweep("").glob("*")))
        raise InputError(f"{missing} If its home is lost, give its --storage.")
    return journal, journal.settings
