"""Trials' files: those that a job starts from, and those that are no longer needed."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ray.tune import Checkpoint

import arcsweep
from arcsweep.errors import InputError
from platform.home import Home
from platform.sweep.journal import Journal, Result
from platform.sweep.settings import Settings
from platform.sweep.storage import Storage
from trainables.job import Job

FOLDER = "trials"  # It holds a folder for each Tuner, and that one for each trial.


@dataclass(frozen=True)
class Checkpoints:
    journal: Journal
    storage: Storage
    earlier: dict[str, str]  # The locations of other sweeps' checkpoints, by job id.
    losers: Callable[[], list[Result]]

    def starts(self, job: Job) -> list[str]:
        """Another sweep's result for the job, then its own last rung or its parser."""
        before = self.journal.latest.get(job.parser or job.key)
        own = before and before.checkpoint and self.storage.location(before.checkpoint)
        return [location for location in (self.earlier.get(job.id), own) if location]

    def restore(self, result: Result, folder: Path) -> None:
        """Copy a result's checkpoint into a folder, over its parser's if it is a mapper's."""
        if result.job.parser:
            self.restore(self.journal.latest[result.job.parser], folder)
        Checkpoint(self.storage.location(str(result.checkpoint))).to_directory(folder)

    def prune(self) -> None:
        """Delete what losers, failed and interrupted trials, and Tune itself left. No trial may be running."""
        self.journal.check_owner()
        losers = {result.job.key for result in self.losers()}
        kept = {
            str(folder)
            for result in self.journal.results.values()
            if result.checkpoint and not result.error and result.job.key not in losers
            for folder in PurePosixPath(result.checkpoint).parents
        }
        for tuner in self.storage.names(FOLDER):
            for name in self.storage.names(tuner) if tuner in kept else [tuner]:
                if name not in kept:
                    self.storage.delete(name)


def earlier_checkpoints(home: Home, settings: Settings) -> dict[str, str]:
    """Those of the home's other sweeps. A refit wants its own, and another release's may differ."""
    found, parent = {}, settings.request.storage
    for folder in [] if settings.refit else sorted(set(home.sweep("").glob("*")) - {home.sweep(settings.name)}):
        with suppress(InputError, OSError):
            journal, storage = Journal(folder), Storage.of(home, parent, folder.name)
            if (other := journal.settings) and (other.version, other.request.storage) == (arcsweep.__version__, parent):
                held = {name for tuner in storage.names(FOLDER) for name in storage.names(tuner)}
                for job, result in journal.results.items():
                    if result.checkpoint and not result.error and result.checkpoint.rpartition("/")[0] in held:
                        found[job] = storage.location(result.checkpoint)
    return found
