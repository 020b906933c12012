"""What every trainable does around its own work."""

import json
import os
import shutil
import socket
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import ray
from ray import tune
from threadpoolctl import threadpool_limits

from arcsweep.files import UNWRITABLE
from trainables.job import Job

# Works on a job's data in a folder that starts as a copy of the checkpoint that it continues, if any. What the folder
# holds at each yield becomes a checkpoint.
Work = Callable[[Job, Any, Path], Iterator[dict[str, Any]]]

OUTCOME_FILE = "outcome.json"


def device() -> str:
    """The GPU that Ray gave this trial, if torch can use it."""
    if not ray.get_gpu_ids():
        return "cpu"
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def run_trial(config: dict[str, Any], works: Mapping[str, Work], data: Mapping[str, Any]) -> None:
    """Tune's function trainable.

    An exception in the work becomes the trial's result, and the worker lives on for the next. A failure of the disk or
    the storage says nothing of the job, so it is raised, and Tune tries again.

    Args:
        config: the `job`, and the checkpoints that it `starts` from. It takes the first that still exists.
        works: by stage.
        data: by its hash.
    """
    started, job = time.monotonic(), Job.model_validate_json(config["job"])
    node = f"{socket.gethostname()}/{ray.get_runtime_context().get_node_id()[-8:]}"
    place = {"node": node, "process": os.getpid(), "gpu": bool(ray.get_gpu_ids())}
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        folder = Path(scratch, "checkpoint")
        before = _restore([tune.get_checkpoint(), *map(tune.Checkpoint, config["starts"])], folder).get(job.key, {})
        place["began"] = began = before.get("progress", 0)
        is_done = began >= job.until - 1e-9
        for outcome in [before] if is_done else _outcomes(works[job.stage](job, data[job.data], folder)):
            outcome = {"seconds": time.monotonic() - started} | outcome
            (folder / OUTCOME_FILE).write_text(json.dumps({job.key: outcome}), encoding="utf-8")
            checkpoint = None if "error" in outcome else tune.Checkpoint.from_directory(folder)
            tune.report({"outcome": outcome | place}, checkpoint=checkpoint)


def _restore(checkpoints: list[Any], folder: Path) -> dict[str, dict[str, Any]]:
    """Returns the outcome that came with the checkpoint, under its job's key."""
    for checkpoint in filter(None, checkpoints):
        with suppress(FileNotFoundError):  # It was pruned.
            checkpoint.to_directory(folder)
            outcome = json.loads((folder / OUTCOME_FILE).read_bytes())
            (folder / OUTCOME_FILE).unlink()
            return dict(outcome)
        shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return {}


def _outcomes(work: Iterator[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    started = time.thread_time()
    try:
        yield from (outcome | {"cpu_seconds": time.thread_time() - started} for outcome in work)
    except UNWRITABLE:
        raise
    except Exception as error:
        lacked_memory = type(error).__name__.endswith("MemoryError")  # Python's, NumPy's or torch's.
        yield {"error": "".join(traceback.format_exception(error)).strip(), "transient": lacked_memory}
