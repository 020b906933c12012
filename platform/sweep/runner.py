"""Runs a search's jobs as Ray Tune trials, and writes their results to the journal."""

import logging
import math
import os
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial
from ray.tune.search import Searcher

from platform.sweep.journal import Journal, Result
from platform.sweep.search import Steps, Wait
from trainables.common import Work, run_trial
from trainables.job import Job, TrialData

RETRIES = 2  # For a trial whose process or node was lost.
MOST_TRIALS_A_GPU = 8


@dataclass(frozen=True)
class Runner:
    journal: Journal
    storage: str  # A folder or URI.
    data: TrialData

    def run(self, steps: Steps, work: Work, on_result: Callable[[Result], None]) -> None:
        """Jobs that the journal already holds are not run again."""
        resources = ray.cluster_resources()
        slots, gpus = max(int(resources.get("CPU", 1)), 1), resources.get("GPU", 0)
        share = 1 / min(math.ceil(slots / gpus), MOST_TRIALS_A_GPU) if gpus else 0
        feeder = _Feeder(self, steps, slots)
        if feeder.peek() is None:
            return
        os.environ["TUNE_MAX_PENDING_TRIALS_PG"] = str(slots)
        logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
        trainable = tune.with_parameters(run_trial, work=work, data=self.data)
        tune.Tuner(
            tune.with_resources(trainable, {"cpu": 1, "gpu": math.floor(share * 10_000) / 10_000}),
            tune_config=tune.TuneConfig(
                search_alg=feeder,
                num_samples=-1,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: str(trial.trial_id),
            ),
            run_config=tune.RunConfig(
                name=uuid.uuid4().hex[:8],
                storage_path=self.storage,
                callbacks=[_Recorder(self.journal, on_result)],
                checkpoint_config=tune.CheckpointConfig(num_to_keep=2),
                failure_config=tune.FailureConfig(max_failures=RETRIES),
                verbose=0,
            ),
        ).fit()

    def location(self, result: Result) -> str:
        return f"{self.storage}/{result.checkpoint}"

    def restore(self, result: Result, folder: Path) -> None:
        """Copy a result's checkpoint into a folder, over its parser's if it is a mapper's."""
        if result.job.parser:
            self.restore(self.journal.latest[result.job.parser], folder)
        tune.Checkpoint(self.location(result)).to_directory(folder)

    def discard(self, result: Result) -> None:
        """Delete a trial's files, if it still has any."""
        checkpoint: Any = tune.Checkpoint(self.location(result))
        with suppress(FileNotFoundError):
            checkpoint.filesystem.delete_dir(str(PurePosixPath(checkpoint.path).parent))


class _Transient:
    """Tune pickles its searcher and callbacks. The journal is the record, so they give it nothing to keep."""

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def get_state(self) -> dict[str, Any]:
        return {}


class _Feeder(_Transient, Searcher):
    def __init__(self, runner: Runner, steps: Steps, slots: int) -> None:
        super().__init__()
        self._runner, self._steps, self._slots = runner, steps, slots
        self._step: Job | Wait | None = Wait([])
        self._running: dict[str, str] = {}  # Job ids, by Tune's trial ids.

    def peek(self) -> Job | Wait | None:
        """The first step that is not done or under way."""
        done = self._runner.journal.results
        while self._step is not None:
            if isinstance(self._step, Wait):
                if any(job.id not in done for job in self._step.jobs):
                    break
            elif self._step.id not in done and self._step.id not in self._running.values():
                break
            self._step = next(self._steps, None)
        return self._step

    def suggest(self, trial_id: str) -> Any:
        if len(self._running) >= self._slots or isinstance(job := self.peek(), Wait):
            return None
        if job is None:
            return Searcher.FINISHED
        self._running[trial_id] = job.id
        earlier = self._runner.journal.latest.get(job.parser or job.key)
        return {"job": job.model_dump_json(), "start": earlier and self._runner.location(earlier)}

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        del self._running[trial_id]

    def set_search_properties(self, metric: str | None, mode: str | None, config: dict[str, Any], **spec: Any) -> bool:
        return True

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class _Recorder(_Transient, tune.Callback):
    def __init__(self, journal: Journal, on_result: Callable[[Result], None]) -> None:
        self._journal, self._on_result = journal, on_result

    def on_trial_complete(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        place = trial.checkpoint and "/".join(PurePosixPath(trial.checkpoint.path).parts[-3:])
        self._record(trial, checkpoint=place, **trial.last_result["outcome"])

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        self._record(trial, error=str(trial.get_error() or "the trial's process was lost"))

    def _record(self, trial: Trial, **outcome: Any) -> None:
        result = Result(job=Job.model_validate_json(trial.config["job"]), **outcome)
        self._journal.add(result)
        self._on_result(result)
