"""Runs a search's jobs as Ray Tune trials, and writes their results to the journal."""

import logging
import os
import pickle
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.exceptions import RayTaskError
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from platform.sweep.engine.capacity import RETRIES, Capacity
from platform.sweep.engine.checkpoints import FOLDER, Checkpoints
from platform.sweep.engine.datasets import Datasets
from platform.sweep.engine.journal import Result
from platform.sweep.engine.queue import Queue
from trainables.job import Outcome, TrialJob
from trainables.trial import Order, Pack, run_pack

# A Tuner slows with every trial that it has seen, so a new one takes over after this many, or ten for each slot.
TRIALS_A_TUNER = 1_000
# A Tune trial costs the driver some 50 ms. Packs last this long for each slot, and 2 to 60 s, so that it keeps up.
PACK_SECONDS_A_SLOT = 0.1
PRUNE_EVERY = 1_000  # Results.
SLOTS_SECONDS = 2
SLOW_SECONDS = 120  # A trial that takes this long between checkpoints says how far it is at each.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tuner:
    capacity: Capacity
    checkpoints: Checkpoints
    datasets: Datasets
    on_result: Callable[[Result], None]
    prune: Callable[[bool], None]  # It is told whether trials are running.

    def run(self, queue: Queue) -> None:
        os.environ["TUNE_MAX_PENDING_TRIALS_PG"] = "1000000"  # The feeder keeps count.
        logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
        while queue.prepare():
            self.prune(False)
            feeder = _Feeder(self, queue)
            tune.Tuner(
                tune.with_resources(run_pack, lambda config: tune.PlacementGroupFactory([config["bundle"]])),
                tune_config=tune.TuneConfig(
                    search_alg=feeder,
                    scheduler=_NewestFirst(),  # type: ignore[no-untyped-call]
                    num_samples=-1,
                    reuse_actors=True,
                    trial_dirname_creator=lambda trial: str(trial.trial_id),
                ),
                run_config=tune.RunConfig(
                    name=feeder.name,
                    storage_path=f"{self.checkpoints.storage.root}/{FOLDER}",
                    callbacks=[_Recorder(self, queue, feeder.packs)],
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
    def __init__(self, tuner: Tuner, queue: Queue) -> None:
        super().__init__()
        self.name, self._tuner, self._queue, self._given = uuid.uuid4().hex[:8], tuner, queue, 0
        self.packs: dict[str, tuple[list[TrialJob], Any]] = {}  # By running trial, with the pack in the object store.
        self._slots, self._counted = tuner.capacity.slots(), time.monotonic()

    def suggest(self, trial_id: str) -> Any:
        tuner, checkpoints = self._tuner, self._tuner.checkpoints
        if time.monotonic() > self._counted + SLOTS_SECONDS:
            self._slots, self._counted = tuner.capacity.slots(), time.monotonic()
        if self._given >= max(TRIALS_A_TUNER, 10 * self._slots) or not self._queue.has_trials():
            return Searcher.FINISHED
        seconds = min(max(PACK_SECONDS_A_SLOT * self._slots, 2), 60)
        if len(self.packs) >= self._slots or not (jobs := self._queue.take(seconds, self._slots)):
            return None
        orders = [Order(job, tuner.datasets.shared[job.data], *checkpoints.needed_by(job)) for job in jobs]
        pack = ray.put(Pack(orders, checkpoints.storage, f"{FOLDER}/{self.name}", 2 * seconds))
        self.packs[trial_id], self._given = (jobs, pack), self._given + 1
        return {"pack": pack, "bundle": {"CPU": 1, "GPU": tuner.capacity.gpus_for(jobs[0])}}

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        """Tune requires this method. Results reach the search through `_Recorder` and the journal."""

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

    def __init__(self, tuner: Tuner, queue: Queue, packs: dict[str, tuple[list[TrialJob], Any]]) -> None:
        self._tuner, self._queue, self._packs, self._unpruned = tuner, queue, packs, 0
        self._fault: OSError | None = None

    def on_trial_result(
        self, iteration: int, trials: list[Trial], trial: Trial, result: dict[str, Any], **info: Any
    ) -> None:
        if result["time_this_iter_s"] > SLOW_SECONDS and "progress" in result:
            log.info("The %s is %.0f%% trained.", result["job"], 100 * result["progress"])

    def on_trial_complete(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        jobs, outcomes = self._packs.pop(trial.trial_id)[0], trial.last_result["outcomes"]
        self._queue.hand_back(jobs[len(outcomes) :])
        self._record(jobs, list(map(Outcome.model_validate_json, outcomes)))

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        jobs, path = self._packs.pop(trial.trial_id)[0], trial.pickled_error_file  # A callback gets it no other way.
        if isinstance(error := path and pickle.loads(Path(path).read_bytes()), RayTaskError):
            self._fault = OSError(f"a trial could not read or write its files: {error.cause}")
        elif len(jobs) > 1:  # Only the job that ended the process is to fail.
            self._queue.hand_back(jobs, alone=True)
        else:
            cause = f"its process was lost or would not start {1 + RETRIES} times, perhaps for want of memory"
            self._record(jobs, [Outcome(error=cause, transient=True, ended=time.time())])

    def on_step_end(self, iteration: int, trials: list[Trial], **info: Any) -> None:
        if self._fault:  # Raised where it arose, Tune would pass on only the exception's text.
            raise self._fault
        if self._unpruned >= PRUNE_EVERY:
            self._unpruned = 0
            self._tuner.prune(True)

    def _record(self, jobs: list[TrialJob], outcomes: list[Outcome]) -> None:
        results = [Result.model_validate(dict(outcome, job=job)) for job, outcome in zip(jobs, outcomes, strict=False)]
        try:
            self._tuner.checkpoints.journal.add(*results)
        except OSError as error:
            self._fault = self._fault or error
            return
        for result in results:
            self._queue.end(result.job, None if result.error else result.seconds)
            self._tuner.on_result(result)
        self._unpruned += len(results)
