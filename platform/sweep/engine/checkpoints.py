"""Trials' files: those that a job starts from, and those that are no longer needed."""

from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass

import arcsweep
from arcsweep.errors import InputError
from arcsweep.family import SKIPPED_EPOCHS
from platform.store.home import Home
from platform.sweep.engine.journal import Journal, Result, sweeps_in
from platform.sweep.spec.settings import Settings
from trainables.job import TrialJob
from trainables.storage import Checkpoint, Storage

FOLDER = "trials"  # A checkpoint's name is `trials/TUNER/JOB/checkpoint_NUMBER`.


@dataclass(frozen=True)
class Checkpoints:
    """The checkpoints of one sweep."""

    journal: Journal
    storage: Storage
    earlier: dict[str, Checkpoint]  # Other sweeps' checkpoints, by job id.

    def of(self, result: Result) -> Checkpoint:
        """Return the checkpoint that a trial left."""
        return Checkpoint(self.storage, str(result.checkpoint))

    def starts_of(self, job: TrialJob) -> list[Checkpoint]:
        """Return what a job may start from: another sweep's result, or else its own trial that was stopped early."""
        starts = []
        if job.id in self.earlier:
            starts.append(self.earlier[job.id])
        stopped = self.journal.furthest.get(job.key)
        if stopped and stopped.checkpoint:
            starts.append(self.of(stopped))
        return starts

    def needed_by(self, job: TrialJob) -> dict[str, Checkpoint]:
        """Return the checkpoints of the trials that a job needs, by their keys."""
        return {key: self.of(self.journal.furthest[key]) for key in job.needs}

    def prune(self, losers: Container[str], is_running: bool) -> None:
        """Delete the files of the trials with these keys, and if none is running, all that belongs to no result."""
        self.journal.check_owner()
        results = [result for result in self.journal.results.values() if result.checkpoint]
        kept = {_job_folder(result) for result in results if result.job.key not in losers}
        lost = {_job_folder(result) for result in results if result.job.key in losers}
        tuners_with_kept = {_parent(folder) for folder in kept}
        for tuner in self.storage.names(FOLDER):
            if not is_running and tuner not in tuners_with_kept:
                self.storage.delete(tuner)
                continue
            for folder in self.storage.names(tuner):
                may_be_in_use = is_running and folder not in lost
                if folder not in kept and not may_be_in_use:
                    self.storage.delete(folder)
        self.storage.delete_unused_encoders()


def earlier_checkpoints(home: Home, settings: Settings) -> dict[str, Checkpoint]:
    """Return the checkpoints of the home's other sweeps that this one may take over, by job id."""
    checkpoints: dict[str, Checkpoint] = {}
    if settings.refit:  # Its purpose is to train again.
        return checkpoints
    for other, journal in sweeps_in(home):
        folder_name = journal.path.parent.name
        if folder_name != settings.name and _may_share(other, settings):
            with suppress(InputError, OSError):  # Its storage may be out of reach.
                storage = Storage(home.storage(settings.request.storage, folder_name))
                checkpoints |= _surviving_checkpoints(journal, storage)
    return checkpoints


def _may_share(other: Settings, own: Settings) -> bool:
    """Return whether another sweep's checkpoints are what this one would make, and lie where its workers can read."""
    return (
        other.version == arcsweep.__version__
        and other.request.storage == own.request.storage
        # A checkpoint holds its trial's intervals too, so both sweeps must take them over the same units.
        and other.request.holds_out == own.request.holds_out
        and other.measures_sizes == own.measures_sizes
    )


def _surviving_checkpoints(journal: Journal, storage: Storage) -> dict[str, Checkpoint]:
    folders = {folder for tuner in storage.names(FOLDER) for folder in storage.names(tuner)}
    return {
        result.job.id: Checkpoint(storage, str(result.checkpoint))
        for result in journal.results.values()
        if _job_folder(result) in folders and SKIPPED_EPOCHS not in result.metrics
    }


def _job_folder(result: Result) -> str:
    return _parent(str(result.checkpoint))


def _parent(name: str) -> str:
    return name.rpartition("/")[0]
