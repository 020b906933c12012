"""Shares a job's files among the nodes of a cluster, with Ray Data."""

import json
import logging
import socket
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from arcsweep.errors import InputError
from arcsweep.family import capabilities
from arcsweep.files.arrays import Arrays, as_folder, read_folder
from arcsweep.model import Model
from arcsweep.model.loading import load
from arcsweep.pipeline.parsing import Models
from platform.bulk.job import Job, Outcome
from platform.bulk.places import names_in
from platform.bulk.record import RECORD
from platform.bulk.sources import Source
from platform.cluster import connection
from trainables.shared import Shared

GPU_SHARE = 0.25  # Reading and tokenising on one core cannot keep a GPU busy.
MOST_TASKS = 2_000  # Beyond so many files, a task has several.
RETRIES = 4  # For a file whose process or node was lost.

log = logging.getLogger(__name__)


class _Worker:
    """The models come through Ray's object store, so nodes need neither the home nor MLflow."""

    def __init__(self, job: Job, folders: Mapping[str, Shared[Arrays]]) -> None:
        self._job, self._folders, self._models = job, folders, dict[str, Model]()

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        """Parse the row's source. Rows hold JSON, because Arrow cannot hold a name that is not UTF-8."""
        from trainables.device import UnusableGpu

        try:
            self._models = self._models or self._load()
        except (InputError, UnusableGpu) as error:
            return {"outcome": json.dumps(Outcome("", fault=str(error))), "is_fatal": True}
        with threadpool_limits(1):
            outcome = self._job.run(Source(*json.loads(row["source"])), self._models)
        return {"outcome": json.dumps(outcome), "is_fatal": False}

    def _load(self) -> dict[str, Model]:
        from trainables.device import device

        if not names_in(f"{self._job.out}/{RECORD}"):
            raise InputError(
                f"the node {socket.gethostname()} does not see {self._job.out}. "
                "Keep the input and --out in S3, or in a shared folder."
            )
        models = {}
        for domain, files in self._folders.items():
            with as_folder(files.get()) as folder:
                models[domain] = load(folder, device())
        return models


def run_on_cluster(
    job: Job, sources: list[Source], folders: Mapping[str, Path], models: Models, address: str
) -> Iterator[Outcome]:
    """What `Job.run` returns for each file, as they end."""
    with connection.connect(address, worker_logs=True):
        import ray.data
        from ray.exceptions import RayError

        from platform.cluster.placement import can_place

        wants_gpu = any(capabilities(model.manifest.family).parses_on_gpu for model in models.values())
        gpus = GPU_SHARE * (wants_gpu and can_place({"CPU": 1, "GPU": GPU_SHARE}, joined=True, if_unknown=False))
        if not (gpus or can_place({"CPU": 1}, joined=True, if_unknown=True)):
            raise InputError("no node of the cluster has a core, and its autoscaler can launch none. Start a worker.")
        log.info("Parsing on the cluster's %s.", "GPUs" if gpus else "cores")
        context, tasks = ray.data.DataContext.get_current(), min(len(sources), MOST_TASKS)
        context.enable_progress_bars = context.print_on_execution_start = False
        context.execution_no_progress_timeout_s = -1  # One file can take hours.
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")  # Nothing else sets a limit on retries.
        now = min(connection.cores(), ray.cluster_resources().get("GPU", 0) / gpus) if gpus else connection.cores()
        pool = ray.data.ActorPoolStrategy(
            min_size=1, initial_size=max(min(int(now), tasks), 1), max_size=tasks, max_tasks_in_flight_per_actor=1
        )
        shared = {domain: Shared.of(read_folder(folder)) for domain, folder in folders.items()}
        rows = [{"source": json.dumps(source)} for source in sources]
        results = ray.data.from_items(rows, override_num_blocks=tasks).map(
            _Worker,
            fn_constructor_args=(job, shared),
            compute=pool,
            num_cpus=1,
            num_gpus=gpus,
            max_task_retries=RETRIES,
        )
        try:
            for row in results.iter_rows():
                outcome = Outcome(*json.loads(row["outcome"]))
                if row["is_fatal"]:
                    raise InputError(outcome.fault)
                yield outcome
        except RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise SystemExit(f"error: the job failed on the cluster: {cause} A new run skips what is done.") from None
