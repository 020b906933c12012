"""What every trainable does around its own work."""

import os
import socket
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import ray
from ray import tune
from threadpoolctl import threadpool_limits

from trainables.job import Job

# Works on a job's data in a folder that starts as a copy of the checkpoint that it continues, if any. What the folder
# holds at each yield becomes a checkpoint.
Work = Callable[[Job, Any, Path], Iterator[dict[str, Any]]]


def device() -> str:
    """The GPU that Ray gave this trial, if torch can use it."""
    if not ray.get_gpu_ids():
        return "cpu"
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def run_trial(config: dict[str, Any], works: Mapping[str, Work], data: Mapping[str, Any]) -> None:
    """Tune's function trainable. An exception becomes the trial's result, so that its worker lives on for the next.

    Args:
        config: the `job`, the checkpoint to `start` from, and the `outcome` if that checkpoint is the job's end.
        works: by stage.
        data: by its hash.
    """
    started, worker = time.monotonic(), f"{socket.gethostname()}:{os.getpid()}"
    job = Job.model_validate_json(config["job"])
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        try:
            if checkpoint := tune.get_checkpoint() or (config["start"] and tune.Checkpoint(config["start"])):
                checkpoint.to_directory(folder)
            known = config["outcome"]
            for outcome in [known] if known else works[job.stage](job, data[job.data], Path(folder)):
                outcome = {"seconds": time.monotonic() - started, "worker": worker} | outcome
                tune.report({"outcome": outcome}, checkpoint=tune.Checkpoint.from_directory(folder))
        except Exception as error:
            tune.report({"outcome": {"error": "".join(traceback.format_exception(error)).strip(), "worker": worker}})
