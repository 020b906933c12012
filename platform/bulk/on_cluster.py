"""Shares the files of an output folder among the nodes of a cluster, with Ray Data.

Each row of the dataset stands for one file. Rows hold JSON, because Arrow cannot hold a name that is not UTF-8.
"""

import json
import logging
import socket
import warnings
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from arcsweep.errors import InputError
from arcsweep.family import capabilities
from arcsweep.files.arrays import Arrays, as_folder, read_folder
from arcsweep.lexicon import Lexicon
from arcsweep.model import Model
from arcsweep.model.loading import load
from platform.bulk.job import FileOutcome, FolderJob
from platform.bulk.loading import LoadedModels
from platform.bulk.places import names_in
from platform.bulk.record import RECORD
from platform.bulk.sources import InputFile
from platform.cluster import connection
from trainables.shared import Shared

if TYPE_CHECKING:
    from ray.data import ActorPoolStrategy, Dataset

GPU_SHARE = 0.25  # A worker takes only this much of a GPU, as reading and tokenising on one core cannot keep one busy.
MAX_TASKS = 2_000  # If there are more files than this, each task has several.
RETRIES = 4  # How often a file is tried again after its process or its node was lost.

log = logging.getLogger(__name__)


def run_on_cluster(job: FolderJob, files: list[InputFile], loaded: LoadedModels, address: str) -> Iterator[FileOutcome]:
    """Run a job on each file, on the cluster at `address`, and yield the outcomes as they come."""
    with connection.connect(address, worker_logs=True):
        from ray.exceptions import RayError

        gpus = _gpus_for_each_worker(loaded)
        log.info("Parsing on the cluster's %s.", "GPUs" if gpus else "cores")
        _configure_ray_data()
        results = _results(job, files, loaded, gpus)
        try:
            for row in results.iter_rows():
                outcome = FileOutcome(*json.loads(row["outcome"]))
                if row["is_fatal"]:
                    raise InputError(outcome.fault)
                yield outcome
        except RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise SystemExit(f"error: the job failed on the cluster: {cause} A new run skips what is done.") from None


def _gpus_for_each_worker(loaded: LoadedModels) -> float:
    """Return `GPU_SHARE` if a model and the cluster can use a GPU, or else 0. Refuse a cluster that has no core."""
    from platform.cluster.placement import can_place

    wants_gpu = any(capabilities(model.network_family).parses_on_gpu for model in loaded.models.values())
    if wants_gpu and can_place({"CPU": 1, "GPU": GPU_SHARE}, joined=True, if_unknown=False):
        return GPU_SHARE
    if not can_place({"CPU": 1}, joined=True, if_unknown=True):
        raise InputError("no node of the cluster has a core, and its autoscaler can launch none. Start a worker.")
    return 0.0


def _configure_ray_data() -> None:
    """Keep Ray Data quiet, and let it wait for as long as a file takes."""
    from ray.data import DataContext

    context = DataContext.get_current()
    context.enable_progress_bars = False
    context.print_on_execution_start = False
    context.execution_no_progress_timeout_s = -1  # One file can take hours.
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")  # Nothing else sets a limit on retries.


def _results(job: FolderJob, files: list[InputFile], loaded: LoadedModels, gpus: float) -> "Dataset":
    """Return a lazy dataset with a row from `_ParsingWorker` for each file."""
    import ray.data

    tasks = min(len(files), MAX_TASKS)
    model_files = {domain: Shared.of(read_folder(folder)) for domain, folder in loaded.folders.items()}
    lexicon = Shared.of(loaded.lexicon) if loaded.lexicon else None
    rows = [{"file": json.dumps(file)} for file in files]
    results: Dataset = ray.data.from_items(rows, override_num_blocks=tasks).map(
        _ParsingWorker,
        fn_constructor_args=(job, model_files, lexicon),
        compute=_worker_pool(tasks, gpus),
        num_cpus=1,
        num_gpus=gpus,
        max_task_retries=RETRIES,
    )
    return results


def _worker_pool(tasks: int, gpus: float) -> "ActorPoolStrategy":
    """Start with as many workers as the cluster has room for, and let it grow to one for each task."""
    import ray.data

    room = connection.cores()
    if gpus:
        room = min(room, int(ray.cluster_resources().get("GPU", 0) / gpus))
    initial_size = max(min(room, tasks), 1)
    return ray.data.ActorPoolStrategy(
        min_size=1, initial_size=initial_size, max_size=tasks, max_tasks_in_flight_per_actor=1
    )


class _ParsingWorker:
    """An actor that parses files. Its models come through Ray's object store, so it needs no home and no MLflow."""

    def __init__(
        self, job: FolderJob, model_files: Mapping[str, Shared[Arrays]], lexicon: Shared[Lexicon] | None = None
    ) -> None:
        self._job = job
        self._model_files = model_files
        self._lexicon = lexicon
        self._models: dict[str, Model] = {}

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        """Parse a row's file. The result has its `outcome`, and `is_fatal` if this worker can parse no file at all."""
        from trainables.device import UnusableGpu

        if not self._models:
            try:
                self._check_folder_is_visible()
                self._models = self._load_models()
            except (InputError, UnusableGpu) as error:
                return {"outcome": json.dumps(FileOutcome("", fault=str(error))), "is_fatal": True}
        file = InputFile(*json.loads(row["file"]))
        with threadpool_limits(1):
            outcome = self._job.run(file, self._models)
        return {"outcome": json.dumps(outcome), "is_fatal": False}

    def _check_folder_is_visible(self) -> None:
        if not names_in(f"{self._job.out}/{RECORD}"):
            raise InputError(
                f"the node {socket.gethostname()} does not see {self._job.out}. "
                "Keep the input and --out in S3, or in a shared folder."
            )

    def _load_models(self) -> dict[str, Model]:
        from trainables.device import device

        models = {}
        for domain, files in self._model_files.items():
            with as_folder(files.get()) as folder:
                model = load(folder, device())
            models[domain] = model.with_lexicon(self._lexicon.get()) if self._lexicon else model
        return models
