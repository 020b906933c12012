"""Runs a search's jobs as Ray Tune trials, and writes their results to the journal."""

import logging
import os
import pickle
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ray import tune
from ray.exceptions import RayTaskError
from ray.tune.execution.experiment_state import _ExperimentCheckpointManager
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from platform.sweep.capacity import Capacity
from platform.sweep.checkpoints import FOLDER, Checkpoints
from platform.sweep.journal import Result
from platform.sweep.steps import Cursor, Steps, Wait
from trainables.common import Work, run_trial
from trainables.job import Job

RETRIES = 4  # For a trial whose process, node or storage failed.
# A Tuner slows with every trial that it has seen, so a new one takes over after this many, or ten for each slot.
TRIALS_A_TUNER = 1_000
SLOTS_SECONDS = 2
SLOW_SECONDS = 120  # A trial that takes this long between checkpoints says how far it is at each.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Runner:
    checkpoints: Checkpoints
    capacity: Capacity
    on_result: Callable[[Result], None]

    def run(self, steps: Steps, works: Mapping[str, Work], data: Mapping[str, Any]) -> None:
        """Jobs that the journal already holds are not run again."""
        os.environ["TUNE_MAX_PENDING_TRIALS_PG"] = "1000000"  # The feeder keeps count.
        logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
        # With `num_to_keep`, Tune would write out all its trials after every checkpoint, and has no setting against it.
        _ExperimentCheckpointManager.on_trial_checkpoint = lambda self, trial: None  # type: ignore[method-assign]
        cursor, share = Cursor(steps, self.checkpoints.journal.results), self.capacity.gpu_share
        trainable = tune.with_resources(
            tune.with_parameters(run_trial, works=works, data=data),
            lambda config: tune.PlacementGroupFactory([{"CPU": 1, "GPU": share * config["gpu"]}]),
        )
        while cursor.peek() is not None:
            self.checkpoints.prune()
            tune.Tuner(
                trainable,
                tune_config=tune.TuneConfig(
                    search_alg=_Feeder(self, cursor),
                    scheduler=_NewestFirst(),  # type: ignore[no-untyped-call]
                    num_samples=-1,
                    reuse_actors=True,
                    trial_dirname_creator=lambda trial: str(trial.trial_id),
                ),
                run_config=tune.RunConfig(
                    name=uuid.uuid4().hex[:8],
                    storage_path=self.checkpoints.storage.location(FOLDER),
                    callbacks=[_Recorder(self)],
                    checkpoint_config=tune.CheckpointConfig(num_to_keep=1),
                    failure_config=tune.FailureConfig(max_failures=RETRIES),
                    verbose=0,
                ),
            ).fit()


class _Transient:
    """Tune pickles its searcher and callbacks. The journal is the record, so they give it nothing to keep."""

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def get_state(self) -> dict[str, Any]:
        return {}


class _Feeder(_Transient, Searcher):
    def __init__(self, runner: Runner, cursor: Cursor) -> None:
        super().__init__()
        self._runner, self._cursor = runner, cursor
        self._slots, self._counted = runner.capacity.slots(), time.monotonic()
        self._given = self._ended = 0

    def suggest(self, trial_id: str) -> Any:
        if time.monotonic() > self._counted + SLOTS_SECONDS:
            self._slots, self._counted = self._runner.capacity.slots(), time.monotonic()
        if (job := self._cursor.peek()) is None or self._given >= max(TRIALS_A_TUNER, 10 * self._slots):
            return Searcher.FINISHED
        if isinstance(job, Wait) or self._given - self._ended >= self._slots:
            return None
        self._cursor.take(job)
        self._given += 1
        return {"job": job.model_dump_json(), "gpu": job.uses_gpu, "starts": self._runner.checkpoints.starts(job)}

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        self._ended += 1

    def set_search_properties(self, metric: str | None, mode: str | None, config: dict[str, Any], **spec: Any) -> bool:
        return True

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class _NewestFirst(FIFOScheduler):
    """Tune hands a freed worker to the oldest waiting trial, and kills the one that was starting for it.

    With short trials no new worker would ever finish starting. The newest trial has none to lose.
    """

    def choose_trial_to_run(self, tune_controller: Any) -> Trial | None:
        return next((trial for trial in reversed(tune_controller.get_trials()) if trial.status == Trial.PENDING), None)


class _Recorder(_Transient, tune.Callback):
    """A failure of the disk or the storage is no job's result. It stops the sweep, which can then be resumed."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._fault: OSError | None = None

    def on_trial_result(
        self, iteration: int, trials: list[Trial], trial: Trial, result: dict[str, Any], **info: Any
    ) -> None:
        if result["time_this_iter_s"] > SLOW_SECONDS and (progress := result["outcome"].get("progress")):
            job = Job.model_validate_json(trial.config["job"])
            log.info("The %s trial %s is %.0f%% trained.", job.system, job.key[:6], 100 * progress)

    def on_trial_complete(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        place = trial.checkpoint and "/".join(PurePosixPath(trial.checkpoint.path).parts[-4:])
        self._record(trial, checkpoint=place, **trial.last_result["outcome"])

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        path = trial.pickled_error_file  # Tune gives a callback the error in no other way.
        if isinstance(error := path and pickle.loads(Path(path).read_bytes()), RayTaskError):
            self._fault = OSError(f"a trial could not read or write its files: {error.cause}")
        else:
            cause = f"its process was lost or would not start {1 + RETRIES} times, perhaps for want of memory"
            self._record(trial, error=cause, transient=True)

    def on_step_end(self, iteration: int, trials: list[Trial], **info: Any) -> None:
        if self._fault:  # From the other two, Tune would pass on only the text of an exception.
            raise self._fault

    def _record(self, trial: Trial, **outcome: Any) -> None:
        result = Result(job=Job.model_validate_json(trial.config["job"]), **outcome)
        try:
            self._runner.checkpoints.journal.add(result)
            self._runner.on_result(result)
        except OSError as error:
            self._fault = self._fault or error
