"""Trials' files: those that a job starts from, and those that are no longer needed."""

from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass

import arcsweep
from arcsweep.errors import InputError
from platform.store.home import Home
from platform.sweep.engine.journal import Journal, Result
from platform.sweep.spec.settings import Settings
from trainables.job import TrialJob
from trainables.storage import Checkpoint, Storage

FOLDER = "trials"  # It holds a folder for each Tuner, and that one for each job.


@dataclass(frozen=True)
class Checkpoints:
    journal: Journal
    storage: Storage
    earlier: dict[str, Checkpoint]  # Other sweeps' checkpoints, by job id.

    def of(self, result: Result) -> Checkpoint:
        return Checkpoint(self.storage, str(result.checkpoint))

    def needed_by(self, job: TrialJob) -> tuple[list[Checkpoint], Checkpoint | None]:
        """The checkpoints that a job may start from, and the one that it builds on.

        It may take over another sweep's result, or continue a trial of its own that was stopped early.
        """
        before, latest = self.journal.furthest.get(job.key), self.journal.furthest
        starts = [self.earlier.get(job.id), self.of(before) if before and before.checkpoint else None]
        return list(filter(None, starts)), self.of(latest[job.base]) if job.base else None

    def prune(self, losers: Container[str], is_running: bool) -> None:
        """Delete the files of the trials with these keys, and if none is running, all that belongs to no result."""
        self.journal.check_owner()
        is_kept = {_folder(one): one.job.key not in losers for one in self.journal.results.values() if one.checkpoint}
        used = {name.rpartition("/")[0] for name in is_kept if is_kept[name]}
        for tuner in self.storage.names(FOLDER):
            for name in self.storage.names(tuner) if is_running or tuner in used else [tuner]:
                if not is_kept.get(name, is_running):
                    self.storage.delete(name)


def _folder(result: Result) -> str:
    return str(result.checkpoint).rpartition("/")[0]


def _may_share(other: Settings, own: Settings) -> bool:
    """A checkpoint holds its trial's intervals too, so both sweeps must take them over the same units."""
    is_alike = other.request.storage == own.request.storage and other.request.holds_out == own.request.holds_out
    return is_alike and other.version == arcsweep.__version__


def earlier_checkpoints(home: Home, settings: Settings) -> dict[str, Checkpoint]:
    """Those of the home's other sweeps. A refit wants its own, and another release's may differ."""
    found, parent = dict[str, Checkpoint](), settings.request.storage
    for folder in [] if settings.refit else sorted(set(home.sweep("").glob("*")) - {home.sweep(settings.name)}):
        with suppress(InputError, OSError):
            journal, storage = Journal(folder), Storage(home.storage(parent, folder.name))
            if journal.settings and _may_share(journal.settings, settings):
                held = {name for tuner in storage.names(FOLDER) for name in storage.names(tuner)}
                results = (one for one in journal.results.values() if _folder(one) in held)
                found |= {one.job.id: Checkpoint(storage, str(one.checkpoint)) for one in results}
    return found
