"""The two sorts of job.

A trial trains one configuration under Ray Tune, and leaves a checkpoint, a line in the journal and an MLflow run.
A task is any other work for the cluster, and returns its result to the driver.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from pydantic import BaseModel, model_validator

from arcsweep.config import Config
from arcsweep.family import capabilities
from arcsweep.files.hashes import digest
from trainables.dataset import RecordedDataset, Taught, dataset_record

T = TypeVar("T")

# The least share of a GPU that each kind of work asks for. `python -m benchmarks.gpu` prints what each one needs.
GPU_SHARES = {"fit": 1 / 8, "fit with encoder": 1 / 4, "parse": 1 / 8}
_PROGRESS_TOLERANCE = 1e-9  # Shares of a schedule are fractions such as a third, which floats hold inexactly.


def parsing_gpu_share(family: str) -> float:
    """Return the share of a GPU that parsing with a family's model asks for."""
    return GPU_SHARES["parse"] if capabilities(family).parses_on_gpu else 0


@dataclass(frozen=True)
class Workload:
    """The numbers of words that a trial learns from and is scored on, from which its cost is predicted."""

    gold_words: int
    labelled_words: int
    dev_words: int


@dataclass(frozen=True)
class Workplace:
    """Where a trial runs.

    Attributes:
        folder: Where to write the checkpoint. It starts as the checkpoint to continue, or empty.
        needed: A folder that holds the checkpoint of each of the job's `needs`, under its key.
        families: The family of each of those trials, by its key.
        device: `cpu` or `cuda`.
        deadline: When the trial should have ended, as `time.time` counts, if the sweep has a time budget.
    """

    folder: Path
    needed: Path
    families: dict[str, str]
    device: str
    deadline: float | None = None


class TrialJob(BaseModel, ABC, frozen=True):
    """One configuration to train.

    Attributes:
        stage: The name of the subclass in stored records.
        system: The section of the search space that the configuration comes from.
        family: The family of the model.
        dataset: What it learns from.
        data: A hash of the prepared data.
        config: The values of its `config_type`.
        seed: The seed of its training.
        until: The share of its schedule after which it stops.
        key: A hash of the inputs. It is the same for any `until`, and wherever the files lie.
    """

    stage: str
    system: str
    family: str
    dataset: RecordedDataset
    data: str
    config: dict[str, Any]
    seed: int
    until: float = 1.0
    key: str = ""

    @model_validator(mode="after")
    def _with_key(self) -> Self:
        if not self.key:
            inputs = self.model_dump(exclude={"dataset", "until", "key"})
            inputs["config"] = self.config_type().identity(self.config)
            vars(self)["key"] = digest(inputs)  # The model is frozen, so it cannot be assigned to.
        return self

    @abstractmethod
    def config_type(self) -> type[Config]:
        """Return the class that checks its `config`."""

    @abstractmethod
    def gpu_share(self) -> float:
        """Return one of `GPU_SHARES`, or 0 for work that a GPU does not help."""

    @abstractmethod
    def predicted_seconds(self, workload: Workload) -> float:
        """Predict the CPU time of the whole trial, whatever its `until`, on one core of a 2.6 GHz server."""

    @abstractmethod
    def train(self, data: Any, place: Workplace) -> Iterator[dict[str, Any]]:
        """Train the configuration.

        Args:
            data: What the driver prepared under the hash `self.data`.
            place: Its folders, its device and its deadline.

        Yields:
            The fields of an `Outcome`, whenever the place's folder holds a checkpoint.
        """

    @property
    def base(self) -> str | None:
        """The key of the trial over whose files this one lays its own, to make a model."""
        return None

    @property
    def needs(self) -> tuple[str, ...]:
        """The keys of the trials whose files this one reads."""
        return ()

    @property
    def follows(self) -> str | None:
        """The key of the trial that made its data, or the hash of a model that existed already and did."""
        trees = self.dataset.trees
        return trees.teacher if isinstance(trees, Taught) else None

    @property
    def variant(self) -> str:
        """The kind of model: a parser's system, or a mapper's method. Runs are named by it, and costs measured."""
        return self.system

    @property
    def league(self) -> tuple[object, ...]:
        """The name of its *league*: the trials that differ from it only in searched keys.

        A sweep keeps the checkpoints of each league's best trials, and deletes the others'.
        """
        return self.stage, self.system, self.data, self.seed

    @property
    def id(self) -> str:
        """The name of this job: its configuration's key, and how far that is trained."""
        return f"{self.key}@{self.until:.3f}"

    def is_done_at(self, progress: float) -> bool:
        """Return whether training that has reached this share of its schedule has gone as far as the job asks."""
        return progress >= self.until - _PROGRESS_TOLERANCE

    def but(self, **changes: Any) -> Self:
        """Return a copy with these fields changed, and the key that follows from them."""
        return self.model_validate(dict(self) | {"key": ""} | changes)

    def needing(self, keys: Sequence[str]) -> Self:
        """Return the same job with other trials in place of its `needs`."""
        return self

    def params(self) -> dict[str, Any]:
        """Return what sets this trial apart, by the names that MLflow shows."""
        own = self.model_dump(exclude={"dataset", "data", "config", "until", "key"})
        record = dataset_record(self.dataset)
        trees = {"subset": 0} | record.pop("trees")
        dataset = {name: value for name, value in record.items() if value is not None}
        return {**own, **trees, **dataset, **self.config}

    def unused(self) -> set[str]:
        """Return the keys of its config that play no part in this trial."""
        return set()


class Outcome(BaseModel, ser_json_inf_nan="constants"):
    """What a trial reports.

    Attributes:
        progress: The share of its training that the job reached.
        began: The share of its training that it found done in a checkpoint.
        scores: The scores on each dev set, as `all_scores` gives them, by every metric that the corpus allows.
        margins: The intervals on each dev set, as `Tally.margins` gives them. A stored trial may have none.
        counts: For each passage of a fold: its words, its right heads, and its right heads with right labels.
        further_counts: For each further metric of a fold, its `Hits` by passage.
        metrics: The model's own figures, its speed and its size.
        picked: For an ensemble, the places of its members among its job's `needs`.
        history: The figures of each step of training.
        checkpoint: The name of its checkpoint within the sweep's storage.
        error: The traceback or the cause, if it failed.
        transient: Whether the error was the machine's, so that a resumed sweep tries again.
        seconds: How long it took by the clock.
        cpu_seconds: The CPU time of the work itself, without Tune or the storage.
        ended: When it ended, in seconds since the epoch.
        node: The host's name, and the end of Ray's id for the node.
        process: The id of the worker's process.
        gpu: Whether Ray gave it a share of a GPU.
    """

    progress: float = 0
    began: float = 0
    scores: dict[str, dict[str, float]] = {}
    margins: dict[str, dict[str, float]] = {}
    counts: list[tuple[int, int, int]] = []
    further_counts: dict[str, tuple[list[int], list[int]]] = {}
    metrics: dict[str, float] = {}
    picked: list[int] = []
    history: list[dict[str, float]] = []
    checkpoint: str | None = None
    error: str | None = None
    transient: bool = False
    seconds: float = 0
    cpu_seconds: float = 0
    ended: float = 0
    node: str = ""
    process: int = 0
    gpu: bool = False


class TaskJob(ABC, Generic[T]):
    """Work for one of Ray's workers that is no trial. Its result is a `T`."""

    def gpu_share(self) -> float:
        """Return one of `GPU_SHARES`, or 0 for work that a GPU does not help."""
        return 0

    @abstractmethod
    def run(self, device: str) -> T:
        """Do the work on `cpu` or `cuda`, and return its result."""
