"""A sweep's record: its settings, decisions and results, one JSON object a line. All else can be rebuilt from it."""

import json
import math
import os
from collections import ChainMap
from collections.abc import Iterable, Iterator
from numbers import Real
from pathlib import Path
from statistics import fmean
from typing import Any, Self

from pyarrow import ArrowException
from pydantic import BaseModel

from arcsweep.corpora.names import check_name
from arcsweep.errors import InputError, unknown_name
from arcsweep.results.sweep import SweepResult
from platform.store.formats import FORMAT, upgraded_entry
from platform.store.home import Home
from platform.sweep.spec.limits import Limits
from platform.sweep.spec.settings import Settings, Spec, StoredJob
from platform.sweep.spec.steering import Objective, TrialFigures
from trainables.job import Outcome, TrialJob
from trainables.storage import Storage
from trainables.trial_data import SIZE, SPEED

FILE = "journal.jsonl"
RESULT = "result.json"  # The file of the sweep's result, which lies beside the journal.
TREEBANKS = "treebanks.json"  # A run over several treebanks has this file in its folder, in place of a journal.
COPY = "journal"  # The copy is a folder with a file for each line, because an object store cannot append.


class Result(Outcome):
    """A job, with its outcome."""

    job: StoredJob

    @property
    def complete(self) -> bool:
        """Whether it was trained to the end of its schedule."""
        return self.progress >= 1 and not self.error

    @property
    def state(self) -> str:
        """How it ended, in the words that MLflow and `trials` show."""
        if self.error:
            return "failed"
        return "complete" if self.complete else "stopped early"

    @property
    def share_trained(self) -> float:
        """The share of its schedule that this job trained, without any that it found in a checkpoint."""
        return self.progress - self.began

    @property
    def speed(self) -> float:
        """The words a second that its model tags and parses, or 0 if it was not timed."""
        return self.metrics.get(SPEED, 0)

    @property
    def megabytes(self) -> float:
        """The size of its model's whole folder, or 0 if that was not measured."""
        return self.metrics.get(SIZE, 0)

    def shortfall(self, limits: Limits) -> float:
        """Return how far its model falls short of some limits, as a share from 0, within them, up to 1."""
        return limits.shortfall(self.speed, self.megabytes)

    def is_within(self, limits: Limits) -> bool:
        """Return whether its model is fast enough and small enough."""
        return not self.shortfall(limits)

    def mean(self, domains: list[str], metric: str) -> float:
        """Return the mean of one of its dev scores over some domains. It scores 0 for columns that it does not fill."""
        return fmean(self.scores[domain].get(metric, 0) for domain in domains)

    def worth(self, spec: Spec, domains: list[str]) -> float:
        """Return what a sweep searches for and chooses by: its metric's mean over some domains, or its objective."""
        return self.worth_by(spec.request.metric, spec.steering.objective, domains)

    def worth_by(self, metric: str, objective: Objective | None, domains: list[str]) -> float:
        """Return the same for a sweep whose data is not at hand."""
        if not objective:
            return self.mean(domains, metric)
        scores = {name: self.mean(domains, name) for name in self.scores[domains[0]]}
        figures = TrialFigures(scores, self.speed, self.megabytes)
        worth = objective(figures)
        if not isinstance(worth, Real) or math.isnan(worth):
            raise InputError(f"objective: it must return a number, and returned {worth!r} for {figures}.")
        return float(worth)


class Decision(BaseModel, frozen=True):
    """A search's choice of what to run next."""

    job: StoredJob
    reason: str  # Where the configuration came from, such as `portfolio`, or that it was `promoted`.
    began: float = 0  # The share of its schedule that an earlier job has trained.

    @classmethod
    def of(cls, job: TrialJob, reason: str, began: float = 0) -> Self:
        """Return the decision to run a job of any stage."""
        return cls.model_validate({"job": job, "reason": reason, "began": began})


class _JournalLines:
    """The journal's lines in a local file, and in any copy.

    Each line goes to the copy first. So the copy has all that the file has, and can stand in for it.

    Attributes:
        found: The whole lines that were there when it was opened.
    """

    def __init__(self, path: Path, copy: Storage | None) -> None:
        self._path = path
        self._copy = copy
        local = _whole_lines(path.read_bytes()) if path.exists() else b""
        self._local_size = len(local)
        self.found = local.splitlines()
        self._only_in_copy = b""
        if copy:
            later_files = sorted(copy.names(COPY))[len(self.found) :]
            self._only_in_copy = _whole_lines(b"".join(copy.read_all(later_files)))
            self.found += self._only_in_copy.splitlines()
        self._count = len(self.found)

    def check_owner(self) -> None:
        """Raise an OSError if another driver has written the next line of the copy."""
        has_written = self._count > len(self.found)  # Until then, the next line may be a write that was cut short.
        if self._copy and has_written and self._copy.holds(_copied_line(self._count)):
            raise OSError("another driver has resumed this sweep from its storage.")

    def append(self, lines: list[bytes]) -> None:
        """Add lines, each with its line end, and return once they are on the disk."""
        if self._copy:
            self.check_owner()
            for number, line in enumerate(lines, self._count):
                self._copy.write(_copied_line(number), line)
        with self._path.open("ab") as file:
            file.truncate(self._local_size)
            written = file.write(self._only_in_copy + b"".join(lines))
            file.flush()
            os.fsync(file.fileno())
        self._local_size += written
        self._count += len(lines)
        self._only_in_copy = b""


def _whole_lines(content: bytes) -> bytes:
    """Drop what follows the last line end, which is a write that was cut short."""
    return content[: content.rfind(b"\n") + 1]


def _copied_line(number: int) -> str:
    return f"{COPY}/{number:08}"


class Journal:
    """The journal in a sweep's folder, which may have a `copy` in the sweep's storage.

    Attributes:
        path: Its file.
        settings: The settings that were recorded last, or None if the sweep has not begun.
        results: Each job's result, by the job's id.
        latest: Each configuration's furthest result, by its key. The folds of a cross-validated trial are left out.
        decisions: What searches chose under a time budget, by the job's id.
    """

    def __init__(self, folder: Path, copy: Storage | None = None) -> None:
        self.path = folder / FILE
        self.settings: Settings | None = None
        self.results: dict[str, Result] = {}
        self.latest: dict[str, Result] = {}
        self.decisions: dict[str, Decision] = {}
        self._latest_parts: dict[str, Result] = {}
        self._lines = _JournalLines(self.path, copy)
        for number, line in enumerate(self._lines.found, 1):
            try:
                self._replay(upgraded_entry(json.loads(line)))
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise InputError(f"{self.path}, line {number}: the journal cannot be read: {error}") from None

    @property
    def furthest(self) -> ChainMap[str, Result]:
        """The same as `latest`, but with the folds of cross-validated trials too."""
        return ChainMap(self.latest, self._latest_parts)

    def start(self, settings: Settings) -> None:
        """Record the settings from here on. Failures that were the machine's are forgotten, to be tried again."""
        self._append([{"settings": settings.model_dump(mode="json")}])

    def add(self, *results: Result) -> None:
        """Record results, and return once they are on the disk."""
        self._append([{"result": result.model_dump(mode="json")} for result in results])

    def decide(self, decision: Decision) -> None:
        """Record a decision before its job starts."""
        self._append([{"decision": decision.model_dump(mode="json")}])

    def unfinished(self) -> list[Decision]:
        """Return the decisions whose jobs have no result."""
        return [decision for job_id, decision in self.decisions.items() if job_id not in self.results]

    def successes(self, jobs: Iterable[TrialJob]) -> list[Result]:
        """Return the results of those of the jobs that have ended without an error."""
        ended = [self.results[job.id] for job in jobs if job.id in self.results]
        return [result for result in ended if not result.error]

    def members(self, result: Result) -> list[TrialJob]:
        """Return the jobs that a trial picked among its `needs`. One that picks none is its own only member."""
        return [self.latest[result.job.needs[place]].job for place in result.picked] or [result.job]

    def chain(self, job: TrialJob) -> list[TrialJob]:
        """Return a job, after those that it builds on."""
        earlier = [self.latest[key].job for key in job.needs or [job.follows] if key in self.latest]
        return [*(link for needed in earlier for link in self.chain(needed)), job]

    def check_owner(self) -> None:
        """Raise an OSError if another driver has resumed this sweep from its storage. This one must then stop."""
        self._lines.check_owner()

    def _append(self, contents: list[dict[str, object]]) -> None:
        entries = [{"format": FORMAT, **content} for content in contents]
        self._lines.append([json.dumps(entry).encode() + b"\n" for entry in entries])
        for entry in entries:
            self._replay(entry)

    def _replay(self, entry: dict[str, Any]) -> None:
        if "decision" in entry:
            decision = Decision.model_validate(entry["decision"])
            self.decisions[decision.job.id] = decision
            return
        if "result" in entry:
            self._hold(Result.model_validate(entry["result"]))
            return
        self.settings = Settings.model_validate(entry["settings"])
        lasting = [result for result in self.results.values() if not result.transient]
        self.results = {}
        self.latest = {}
        self._latest_parts = {}
        for result in lasting:
            self._hold(result)

    def _hold(self, result: Result) -> None:
        job = result.job
        self.results[job.id] = result
        by_key = self.latest if job.dataset.fold is None else self._latest_parts
        if job.key not in by_key or job.until >= by_key[job.key].job.until:
            by_key[job.key] = result


def sweeps_in(home: Home) -> Iterator[tuple[Settings, Journal]]:
    """Yield the settings and the journal of each of a home's sweeps, by name. Any that cannot be read is left out."""
    for folder in sorted(home.sweep("").glob("*")):
        try:
            journal = Journal(folder)
        except (InputError, OSError):
            continue
        if journal.settings:
            yield journal.settings, journal


def open_journal(home: Home, storage: str | None, sweep: str) -> Journal:
    """Open the journal of a sweep, which need not exist yet. `storage` is the value of --storage."""
    try:
        copy = Storage(home.storage(storage, sweep)) if storage else None
        return Journal(home.sweep(sweep), copy)
    except (OSError, ArrowException) as error:
        raise InputError(f"the journal of {sweep} cannot be read. Check --home and --storage: {error}") from None


def stored_results(home: Home, storage: str | None, sweep: str) -> Iterator[SweepResult]:
    """Yield a sweep's result from its storage, and from the home, if they have one."""
    for option in dict.fromkeys([storage, None]):
        folder = Storage(home.storage(option, sweep))
        if folder.holds(RESULT):
            yield SweepResult.read(json.loads(folder.read(RESULT)))


def find_journal(home: Home, storage: str | None, sweep: str) -> tuple[Journal, Settings]:
    """Open the journal of a sweep that must exist. `storage` is used only if the home has lost the sweep."""
    recorded = Journal(home.sweep(check_name("sweep", sweep))).settings
    journal = open_journal(home, recorded.request.storage if recorded else storage, sweep)
    if (home.sweep(sweep) / TREEBANKS).exists():
        raise InputError(f"the sweep {sweep} is of several treebanks. Name one of theirs, as {sweep}-TREEBANK.")
    if journal.settings is None:
        missing = unknown_name("sweep", sweep, sorted(path.name for path in home.sweep("").glob("*")))
        raise InputError(f"{missing} If its home is lost, give its --storage.")
    return journal, journal.settings
