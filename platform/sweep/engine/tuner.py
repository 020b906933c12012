"""Runs a search's jobs as Ray Tune trials, and writes their results to the journal.

A Tune trial is a *pack* of jobs. A searcher hands Tune the packs, and a callback records what comes back. Both, and the
scheduler, use Tune's interface for extensions, which may change in a minor release. So pyproject.toml pins Ray, and
tests/platform/sweep/engine/test_tune_interface.py checks what is used of it.
"""

import logging
import os
import pickle
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import ray
from ray import tune
from ray.exceptions import OutOfMemoryError, RayTaskError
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

# A Tuner slows with every trial that it has seen, so a new one takes over after the larger of these numbers of them.
TRIALS_A_TUNER = 1_000
TRIALS_A_TUNER_A_SLOT = 10
# A Tune trial costs the driver some 50 ms. So that it keeps up, packs last this long for each slot, within two limits.
PACK_SECONDS_A_SLOT = 0.1
LEAST_PACK_SECONDS = 2
MOST_PACK_SECONDS = 60
PRUNE_EVERY = 1_000  # The number of results after which the files of losers are deleted.
PRUNE_SECONDS = 300  # They are also deleted this often, since a few checkpoints may be large.
SLOTS_SECONDS = 2  # How often the cluster's size is looked up.
SLOW_SECONDS = 120  # A trial that takes this long between checkpoints says how far it is at each.
LULL_SECONDS = 1  # A worker that a result has freed has its next trial within this time.
_NEWEST_TRIALS = 8  # If any trial waits for a worker, one of the newest so many does.

log = logging.getLogger(__name__)


class Supervisor(Protocol):
    """What the sweep does, and decides, while its trials run."""

    def on_result(self, result: Result) -> None:
        """Take note of a result, which is in the journal."""

    def prune(self, is_running: bool) -> None:
        """Delete the files that are no longer needed. `is_running` says whether trials are under way."""

    def deadline(self) -> float | None:
        """Return when a trial that starts now should have ended, as `time.time` counts, if there is such a time."""

    def must_halt(self) -> bool:
        """Return whether the trials that are under way are to be given up."""

    def use_lull(self) -> None:
        """Do some of the driver's own work, now that no worker is waiting for a trial."""


@dataclass(frozen=True)
class Tuner:
    """Runs trials on the cluster.

    Attributes:
        capacity: The cluster.
        checkpoints: The sweep's checkpoints, and with them its journal.
        datasets: The data that jobs train on.
        supervisor: The sweep that the trials belong to.
    """

    capacity: Capacity
    checkpoints: Checkpoints
    datasets: Datasets
    supervisor: Supervisor

    def run(self, queue: Queue) -> None:
        """Run all of a queue's steps, and return when its search has ended."""
        os.environ["TUNE_MAX_PENDING_TRIALS_PG"] = "1000000"  # The feeder keeps count.
        logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
        while queue.prepare():
            self.supervisor.prune(False)
            self._run_one_tuner(queue)

    def _run_one_tuner(self, queue: Queue) -> None:
        """Run trials until the search ends or reaches a `Prepare`, or they are halted, or Tune has seen too many."""
        feeder = _Feeder(self, queue)
        halt = _Halt(self.supervisor)
        trainable = tune.with_resources(run_pack, lambda config: tune.PlacementGroupFactory([config["bundle"]]))
        tune_config = tune.TuneConfig(
            search_alg=feeder,
            scheduler=_OldestWithoutWorker(),  # type: ignore[no-untyped-call]
            num_samples=-1,
            reuse_actors=True,
            trial_dirname_creator=lambda trial: str(trial.trial_id),
        )
        run_config = tune.RunConfig(
            name=feeder.name,
            storage_path=f"{self.checkpoints.storage.root}/{FOLDER}",
            callbacks=[_Recorder(self, queue, feeder.packs)],
            failure_config=tune.FailureConfig(max_failures=RETRIES),
            stop=halt,
            verbose=0,
        )
        with _unwrapping_lack_of_memory():
            tune.Tuner(trainable, tune_config=tune_config, run_config=run_config).fit()
        if halt.has_halted:
            queue.abandon()


@contextmanager
def _unwrapping_lack_of_memory() -> Iterator[None]:
    """Raise Ray's own error if it kills a trial's worker to free memory. Tune does not expect that, and gives up."""
    try:
        yield
    except RuntimeError as error:
        if isinstance(error.__cause__, OutOfMemoryError):
            raise error.__cause__ from None
        raise


class _OpenPack(NamedTuple):
    """A pack that Tune has been given, and that has not ended."""

    jobs: list[TrialJob]
    reference: Any  # The pack stays in the object store for as long as this reference is held.


class _Stateless:
    """Tune pickles its searcher and callbacks. The journal is the record, so they give it nothing to keep."""

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def get_state(self) -> dict[str, Any]:
        return {}


class _Feeder(_Stateless, Searcher):
    """The searcher that gives Tune the queue's next pack whenever a slot is free.

    Attributes:
        name: The name of this Tuner's folder of checkpoints.
        packs: The open packs, by the id of their Tune trial.
    """

    def __init__(self, tuner: Tuner, queue: Queue) -> None:
        super().__init__()
        self.name = uuid.uuid4().hex[:8]
        self.packs: dict[str, _OpenPack] = {}
        self._tuner = tuner
        self._queue = queue
        self._packs_given = 0
        self._slots = tuner.capacity.slots()
        self._slots_counted = time.monotonic()

    def suggest(self, trial_id: str) -> Any:
        """Return the config of a new Tune trial, None if there is none yet, or `FINISHED` if there will be no more."""
        slots = self._present_slots()
        has_seen_enough = self._packs_given >= max(TRIALS_A_TUNER, TRIALS_A_TUNER_A_SLOT * slots)
        if has_seen_enough or not self._queue.has_trials():
            return Searcher.FINISHED
        if len(self.packs) >= slots:
            return None
        seconds = min(max(PACK_SECONDS_A_SLOT * slots, LEAST_PACK_SECONDS), MOST_PACK_SECONDS)
        jobs = self._queue.take(seconds, slots)
        if not jobs:
            return None
        if not self._tuner.capacity.has_gpu_for(jobs[0], (pack.jobs[0] for pack in self.packs.values())):
            self._queue.hand_back(jobs)
            return None
        orders = [self._order(job) for job in jobs]
        reference = ray.put(Pack(orders, self._tuner.checkpoints.storage, f"{FOLDER}/{self.name}", 2 * seconds))
        self.packs[trial_id] = _OpenPack(jobs, reference)
        self._packs_given += 1
        return {"pack": reference, "bundle": {"CPU": 1, "GPU": self._tuner.capacity.gpus_for(jobs[0])}}

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        """Do nothing. Results reach the search through `_Recorder` and the journal."""

    def set_search_properties(self, metric: str | None, mode: str | None, config: dict[str, Any], **spec: Any) -> bool:
        """Accept whatever Tune offers, since the search has its own metric and space."""
        return True

    def save(self, checkpoint_path: str) -> None:
        """Leave the file that Tune expects, with nothing in it."""
        Path(checkpoint_path).touch()

    def _present_slots(self) -> int:
        if time.monotonic() > self._slots_counted + SLOTS_SECONDS:
            self._slots = self._tuner.capacity.slots()
            self._slots_counted = time.monotonic()
        return self._slots

    def _order(self, job: TrialJob) -> Order:
        checkpoints = self._tuner.checkpoints
        return Order(
            job=job,
            data=self._tuner.datasets.shared[job.data],
            starts=checkpoints.starts_of(job),
            needed=checkpoints.needed_by(job),
            families={key: checkpoints.journal.furthest[key].job.family for key in job.needs},
            deadline=self._tuner.supervisor.deadline(),
        )


class _Halt(_Stateless, tune.Stopper):
    """The stopper that ends every trial at once, when the sweep says so."""

    def __init__(self, supervisor: Supervisor) -> None:
        self.has_halted = False
        self._supervisor = supervisor

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        self.has_halted = self.has_halted or self._supervisor.must_halt()
        return self.has_halted


class _OldestWithoutWorker(FIFOScheduler):
    """The scheduler that gives a freed worker to the oldest waiting trial that has none starting.

    A search asks for its most promising trials first, so they must run in order. But Tune would give the worker to
    the oldest of all, and kill any that was starting for it. With short trials, no new worker would ever get to start.
    """

    def choose_trial_to_run(self, tune_controller: Any) -> Trial | None:
        pending = [trial for trial in tune_controller.get_trials() if trial.status == Trial.PENDING]
        waiting: list[Trial] = [trial for trial in pending if not _has_worker(tune_controller, trial)]
        restarted = [trial for trial in waiting if trial.num_failures]  # Tune has moved these to the end of its list.
        return next(iter(restarted or waiting), None)


def _has_worker(tune_controller: Any, trial: Trial) -> bool:
    """Return whether Ray has found a place for a trial's worker. Tune has no public way to ask this."""
    actor = tune_controller._trial_to_actor.get(trial)
    return actor is not None and bool(tune_controller._actor_manager.is_actor_started(actor))


class _Recorder(_Stateless, tune.Callback):
    """The callback that writes each pack's results to the journal, and tells the queue.

    A failure of the disk or the storage is no job's result. It stops the sweep, which can then be resumed.
    """

    def __init__(self, tuner: Tuner, queue: Queue, packs: dict[str, _OpenPack]) -> None:
        self._tuner = tuner
        self._queue = queue
        self._packs = packs
        self._results_since_pruning = 0
        self._last_pruned = time.monotonic()
        self._last_result = time.monotonic()
        self._fault: OSError | None = None

    def on_trial_result(
        self, iteration: int, trials: list[Trial], trial: Trial, result: dict[str, Any], **info: Any
    ) -> None:
        if result["time_this_iter_s"] > SLOW_SECONDS and "progress" in result:
            log.info("The %s is %.0f%% trained.", result["job"], 100 * result["progress"])

    def on_trial_complete(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        jobs = self._packs.pop(trial.trial_id).jobs
        outcomes = [Outcome.model_validate_json(text) for text in trial.last_result["outcomes"]]
        self._queue.hand_back(jobs[len(outcomes) :])  # The pack ran out of time before it began these.
        self._record(jobs[: len(outcomes)], outcomes)

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        jobs = self._packs.pop(trial.trial_id).jobs
        error = _error_of(trial)
        if isinstance(error, RayTaskError):  # A pack raises only the faults of the disk and the storage.
            self._fault = OSError(f"a trial could not read or write its files: {error.cause}")
        elif trial.num_failures <= RETRIES:
            # Tune does not restart a trial if the idle worker that it reused for it had died.
            self._queue.hand_back(jobs)
        elif len(jobs) > 1:  # Only the job that ended the process is to fail.
            self._queue.hand_back(jobs, alone=True)
        else:
            cause = f"its process was lost or would not start {1 + RETRIES} times, perhaps for want of memory"
            self._record(jobs, [Outcome(error=cause, transient=True, ended=time.time())])

    def on_step_end(self, iteration: int, trials: list[Trial], **info: Any) -> None:
        if self._fault:  # If it were raised where it arose, Tune would pass on only the exception's text.
            raise self._fault
        if self._results_since_pruning >= PRUNE_EVERY or time.monotonic() > self._last_pruned + PRUNE_SECONDS:
            self._results_since_pruning = 0
            self._last_pruned = time.monotonic()
            self._tuner.supervisor.prune(True)
        none_waits = all(trial.status != Trial.PENDING for trial in trials[-_NEWEST_TRIALS:])
        if none_waits or time.monotonic() > self._last_result + LULL_SECONDS:  # On a cluster, some always wait.
            self._tuner.supervisor.use_lull()

    def _record(self, jobs: list[TrialJob], outcomes: list[Outcome]) -> None:
        results = [Result.model_validate(dict(outcome, job=job)) for job, outcome in zip(jobs, outcomes, strict=True)]
        try:
            self._tuner.checkpoints.journal.add(*results)
        except OSError as error:
            self._fault = self._fault or error
            return
        for result in results:
            self._queue.end(result.job, None if result.error else result.seconds)
            self._tuner.supervisor.on_result(result)
        self._results_since_pruning += len(results)
        self._last_result = time.monotonic()


def _error_of(trial: Trial) -> object:
    """Return the exception that ended a trial, if Tune kept one.

    A callback is not given it. `Trial.get_pickled_error` reads the storage, to which Tune copies the file only later.
    """
    path = trial.pickled_error_file
    return pickle.loads(Path(path).read_bytes()) if path else None
