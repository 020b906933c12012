"""Runs a search's jobs as Ray Tune trials, and writes their results to the journal."""

import logging
import math
import os
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import ray
from pyarrow.fs import FileType
from ray import tune
from ray.tune.experiment import Trial
from ray.tune.search import Searcher

from arcsweep.family import uses_gpu
from platform.sweep.journal import Journal, Result
from platform.sweep.steps import Cursor, Steps, Wait
from trainables.common import Work, run_trial
from trainables.job import Job

RETRIES = 2  # For a trial whose process or node was lost.
MOST_TRIALS_A_GPU = 8


@dataclass(frozen=True)
class Runner:
    journal: Journal
    storage: str  # A folder or URI.
    earlier: dict[str, tuple[Result, str]]  # Other sweeps' results and checkpoints, by job id.
    on_result: Callable[[Result], None]

    def run(self, steps: Steps, works: Mapping[str, Work], data: Mapping[str, Any]) -> None:
        """Jobs that the journal already holds are not run again."""
        resources = ray.cluster_resources()
        slots, gpus = max(int(resources.get("CPU", 1)), 1), resources.get("GPU", 0)
        share = math.floor(10_000 / min(math.ceil(slots / gpus), MOST_TRIALS_A_GPU)) / 10_000 if gpus else 0
        cursor = Cursor(steps, self.journal.results)
        if cursor.peek() is None:
            return
        os.environ["TUNE_MAX_PENDING_TRIALS_PG"] = str(slots)
        logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
        trainable = tune.with_parameters(run_trial, works=works, data=data)
        tune.Tuner(
            tune.with_resources(
                trainable, lambda config: tune.PlacementGroupFactory([{"CPU": 1, "GPU": share * config["gpu"]}])
            ),
            tune_config=tune.TuneConfig(
                search_alg=_Feeder(self, cursor, slots),
                num_samples=-1,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: str(trial.trial_id),
            ),
            run_config=tune.RunConfig(
                name=uuid.uuid4().hex[:8],
                storage_path=self.storage,
                callbacks=[_Recorder(self.journal, self.on_result)],
                checkpoint_config=tune.CheckpointConfig(num_to_keep=1),
                failure_config=tune.FailureConfig(max_failures=RETRIES),
                verbose=0,
            ),
        ).fit()

    def trial_config(self, job: Job) -> dict[str, Any]:
        """A trial starts from another sweep's result for the job, else from its last rung or its parser, if any."""
        config = {"job": job.model_dump_json(), "gpu": job.stage != "parser" or uses_gpu(job.family), "outcome": None}
        if job.id in self.earlier and _exists((found := self.earlier[job.id])[1]):
            return config | {"start": found[1], "outcome": found[0].model_dump(exclude={"job", "checkpoint", "worker"})}
        before = self.journal.latest.get(job.parser or job.key)
        start = self.location(before) if before and before.checkpoint else None
        return config | {"start": start if start and _exists(start) else None}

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


def _exists(location: str) -> bool:
    checkpoint: Any = tune.Checkpoint(location)
    return bool(checkpoint.filesystem.get_file_info(checkpoint.path).type != FileType.NotFound)


class _Transient:
    """Tune pickles its searcher and callbacks. The journal is the record, so they give it nothing to keep."""

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def get_state(self) -> dict[str, Any]:
        return {}


class _Feeder(_Transient, Searcher):
    def __init__(self, runner: Runner, cursor: Cursor, slots: int) -> None:
        super().__init__()
        self._runner, self._cursor, self._free = runner, cursor, slots

    def suggest(self, trial_id: str) -> Any:
        if not self._free or isinstance(job := self._cursor.peek(), Wait):
            return None
        if job is None:
            return Searcher.FINISHED
        self._cursor.take(job)
        self._free -= 1
        return self._runner.trial_config(job)

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        self._free += 1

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
