"""Ray Tune's trainable. It runs a pack of jobs: one long job, or many short ones."""

import json
import os
import re
import shutil
import socket
import tempfile
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray import tune
from threadpoolctl import threadpool_limits

import trainables.device
from arcsweep.files.writing import UNWRITABLE
from trainables.job import Outcome, TrialJob
from trainables.shared import Shared
from trainables.storage import Checkpoint, Storage

_DISK_FAULT = re.compile("No space left|quota exceeded|Read-only file system|Input/output error")
_MACHINE_FAULT = re.compile("MemoryError:|out of memory|ALLOC_FAILED|UnusableGpu:")  # Of Python, NumPy, torch or CUDA.


@dataclass(frozen=True)
class Order:
    """A job, with what it needs."""

    job: TrialJob
    data: Shared[Any]
    starts: list[Checkpoint]  # Of the same configuration. It continues the first that still exists.
    base: Checkpoint | None


@dataclass(frozen=True)
class Pack:
    orders: list[Order]
    storage: Storage
    folder: str  # Each job's checkpoints go in a folder of its own within this.
    seconds: float  # After this long it starts no further job, and the driver hands the rest out again.


def run_pack(config: dict[str, Any]) -> None:
    """Reports each job's outcome. A fault of the disk or the storage is raised, for Tune to try again."""
    pack: Pack = ray.get(config["pack"])
    deadline, outcomes = time.monotonic() + pack.seconds, []
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        for order in pack.orders:
            if not (base := Path(scratch, f"base-{order.job.base}")).exists() and order.base:
                order.base.fetch(base)
            outcomes.append(_run(order, pack, Path(scratch, "checkpoint"), base).model_dump_json())
            if time.monotonic() > deadline:
                break
    tune.report({"outcomes": outcomes})


def _run(order: Order, pack: Pack, folder: Path, base: Path) -> Outcome:
    """Tune can limit a trial's checkpoints only by writing out all its trials after each. So they are kept here."""
    started, job, storage = time.monotonic(), order.job, pack.storage
    own = sorted(storage.names(place := f"{pack.folder}/{job.id}"), reverse=True)  # From an attempt on a lost node.
    before = _restore([*(Checkpoint(storage, name) for name in own), *order.starts], folder)
    node = f"{socket.gethostname()}/{ray.get_runtime_context().get_node_id()[-8:]}"
    facts = {"node": node, "process": os.getpid(), "gpu": bool(ray.get_gpu_ids()), "began": before.progress}
    outcomes = [before] if before.progress >= job.until - 1e-9 else _train(job, order.data.get(), folder, base)
    for number, found in enumerate(outcomes, int(own[0][-6:]) + 1 if own else 0):
        name = None if found.error else f"{place}/checkpoint_{number:06}"
        times = {"seconds": found.seconds or time.monotonic() - started, "ended": time.time()}
        outcome = found.model_copy(update=facts | times | {"checkpoint": name})
        if name:
            Checkpoint(storage, name).save(folder, f'{{"{job.key}": {outcome.model_dump_json()}}}')
            while own:
                storage.delete(own.pop())
            own.append(name)
            if outcome.progress < job.until - 1e-9:
                tune.report({"progress": outcome.progress, "job": f"{job.system} trial {job.key[:6]}"})
    return outcome


def _restore(checkpoints: list[Checkpoint], folder: Path) -> Outcome:
    """Fill the folder from the first checkpoint that is whole, and return the outcome that came with it."""
    for checkpoint in checkpoints:
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(FileNotFoundError, ValueError):  # It was deleted, or cut short.
            checkpoint.fetch(folder)
            (outcome,) = json.loads((folder / "outcome.json").read_bytes()).values()
            (folder / "outcome.json").unlink()
            return Outcome(**outcome)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return Outcome()


def _train(job: TrialJob, data: Any, folder: Path, base: Path) -> Iterator[Outcome]:
    """Any exception but a fault of the disk becomes the job's outcome, and the worker lives on for the next."""
    started = time.thread_time()
    try:
        for fields in job.train(data, folder, base, trainables.device.device()):
            yield Outcome(**fields, cpu_seconds=time.thread_time() - started)
    except (Exception, SystemExit) as error:
        if isinstance(error, UNWRITABLE) and _DISK_FAULT.search(str(error)):
            raise
        is_machines = bool(_MACHINE_FAULT.search(f"{type(error).__name__}: {error}"))
        text = "".join(traceback.format_exception(error)).strip()
        yield Outcome(error=text.encode(errors="backslashreplace").decode(), transient=is_machines)
