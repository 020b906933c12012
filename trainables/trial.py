"""Ray Tune's trainable. It runs a pack of jobs: one long job, or many short ones.

Tune can limit a trial's checkpoints only by writing out all its trials after each. So this module keeps them itself.
"""

import json
import os
import shutil
import socket
import tempfile
import time
import traceback
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray import tune
from threadpoolctl import threadpool_limits

import trainables.device
from trainables.faults import is_disk_fault, is_machine_fault
from trainables.job import Outcome, TrialJob, Workplace
from trainables.memory import release_freed_memory
from trainables.shared import Shared
from trainables.storage import OUTCOME_FILE, Checkpoint, Storage


@dataclass(frozen=True)
class Order:
    """A job, with what it needs.

    Attributes:
        job: The job.
        data: The prepared data that it trains on.
        starts: Checkpoints of the same configuration. It continues the first that still exists.
        needed: The checkpoint of each trial that it `needs`, by its key.
        families: The family of each of those trials, by its key.
        deadline: When it should have ended, as `time.time` counts.
    """

    job: TrialJob
    data: Shared[Any]
    starts: list[Checkpoint]
    needed: dict[str, Checkpoint]
    families: dict[str, str]
    deadline: float | None = None


@dataclass(frozen=True)
class Pack:
    """The jobs of one Tune trial.

    Attributes:
        orders: The jobs, which are run in this order.
        storage: Where their checkpoints go.
        folder: The folder of the storage within which each job has a folder of its own.
        seconds: The time after which no further job is started. The driver hands the rest out again.
    """

    orders: list[Order]
    storage: Storage
    folder: str
    seconds: float


def run_pack(config: dict[str, Any]) -> None:
    """Run the jobs of `config["pack"]`, and report their outcomes to Tune.

    A fault of the disk or the storage is raised, for Tune to try again.
    """
    pack: Pack = ray.get(config["pack"])
    deadline = time.monotonic() + pack.seconds
    outcomes = []
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        needed = Path(scratch, "needed")
        for order in pack.orders:
            for key, checkpoint in order.needed.items():
                if not (needed / key).exists():
                    checkpoint.fetch(needed / key)
            outcome = _run(order, pack, Path(scratch, "checkpoint"), needed)
            outcomes.append(outcome.model_dump_json())
            if time.monotonic() > deadline:
                break
    release_freed_memory()
    tune.report({"outcomes": outcomes})


class _LatestCheckpoint:
    """A job's folder in the storage. Each checkpoint that is saved there replaces those before it."""

    def __init__(self, storage: Storage, folder: str) -> None:
        self._storage = storage
        self._folder = folder
        self._names = sorted(storage.names(folder))  # An attempt on a node that was lost may have left some.

    def newest_first(self) -> list[Checkpoint]:
        return [Checkpoint(self._storage, name) for name in reversed(self._names)]

    def save(self, files: Path, key: str, outcome: Outcome) -> Outcome:
        """Store the files with their outcome, and return the outcome with the checkpoint's name."""
        number = int(self._names[-1].rpartition("_")[2]) + 1 if self._names else 0
        name = f"{self._folder}/checkpoint_{number:06}"
        outcome = outcome.model_copy(update={"checkpoint": name})
        Checkpoint(self._storage, name).save(files, f'{{"{key}": {outcome.model_dump_json()}}}')
        for earlier in self._names:
            self._storage.delete(earlier)
        self._names = [name]
        return outcome


def _run(order: Order, pack: Pack, folder: Path, needed: Path) -> Outcome:
    """Run one job in `folder`, from where any earlier attempt got to, and return its last outcome."""
    started = time.monotonic()
    job = order.job
    latest = _LatestCheckpoint(pack.storage, f"{pack.folder}/{job.id}")
    restored = _restore([*latest.newest_first(), *order.starts], folder)
    outcomes: Iterable[Outcome] = [restored]
    if not job.is_done_at(restored.progress):
        outcomes = _train(order, order.data.get(), folder, needed)
    worker = _worker_facts()
    for reported in outcomes:
        times = {"seconds": reported.seconds or time.monotonic() - started, "ended": time.time()}
        outcome = reported.model_copy(update={**worker, **times, "began": restored.progress})
        if outcome.error:
            break
        outcome = latest.save(folder, job.key, outcome)
        if not job.is_done_at(outcome.progress):
            tune.report({"progress": outcome.progress, "job": f"{job.system} trial {job.key[:6]}"})
    return outcome


def _worker_facts() -> dict[str, Any]:
    """Return the fields of an `Outcome` that say where it was computed."""
    node_id = ray.get_runtime_context().get_node_id()
    return {"node": f"{socket.gethostname()}/{node_id[-8:]}", "process": os.getpid(), "gpu": bool(ray.get_gpu_ids())}


def _restore(checkpoints: list[Checkpoint], folder: Path) -> Outcome:
    """Fill the folder from the first checkpoint that is whole, and return the outcome that came with it."""
    for checkpoint in checkpoints:
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(FileNotFoundError, ValueError):  # It was deleted, or cut short.
            checkpoint.fetch(folder)
            (outcome,) = json.loads((folder / OUTCOME_FILE).read_bytes()).values()
            (folder / OUTCOME_FILE).unlink()
            return Outcome(**outcome)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return Outcome()


def _train(order: Order, data: Any, folder: Path, needed: Path) -> Iterator[Outcome]:
    """Yield a job's outcomes. Any exception but a fault of the disk becomes one, so the worker lives on."""
    started = time.thread_time()
    try:
        place = Workplace(folder, needed, order.families, trainables.device.device(), order.deadline)
        for fields in order.job.train(data, place):
            yield Outcome(**fields, cpu_seconds=time.thread_time() - started)
    except (Exception, SystemExit) as error:
        if is_disk_fault(error, folder):
            raise
        text = "".join(traceback.format_exception(error)).strip()
        encodable = text.encode(errors="backslashreplace").decode()
        yield Outcome(error=encodable, transient=is_machine_fault(error, has_gpu=bool(ray.get_gpu_ids())))
