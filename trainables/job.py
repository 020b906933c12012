"""The two sorts of job.

A trial trains one configuration under Ray Tune, and leaves a checkpoint, a line in the journal and an MLflow run.
A task is any other work for the cluster, and returns its result to the driver.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from pydantic import BaseModel, model_validator

from arcsweep.config import Config
from arcsweep.files import digest
from trainables.dataset import Dataset, Taught

T = TypeVar("T")

# The least share of a GPU that each kind of work asks for. `python -m benchmarks.gpu` prints what each one needs.
GPU_SHARES = {"fit": 1 / 8, "fit with encoder": 1 / 4, "parse": 1 / 8}


class TrialJob(BaseModel, ABC, frozen=True):
    """One configuration, to be trained up to the share `until` of its schedule."""

    cost: ClassVar[float]  # Roughly its seconds on a large treebank, for estimating the time left.

    stage: str  # Which subclass it is.
    system: str
    family: str
    dataset: Dataset
    data: str  # A hash of the prepared data.
    config: dict[str, Any]
    seed: int
    until: float = 1.0
    key: str = ""  # A hash of the inputs. It is the same for any `until`, and wherever the files lie.

    @model_validator(mode="after")
    def _with_key(self) -> Self:
        if not self.key:
            config = self.config_type().identity(self.config)
            vars(self)["key"] = digest(self.model_dump(exclude={"dataset", "until", "key"}) | {"config": config})
        return self

    @abstractmethod
    def config_type(self) -> type[Config]: ...

    @abstractmethod
    def gpu_share(self) -> float:
        """One of `GPU_SHARES`, or 0 for work that a GPU does not help."""

    @abstractmethod
    def train(self, data: Any, folder: Path, base: Path, device: str) -> Iterator[dict[str, Any]]:
        """Yield the fields of an `Outcome` whenever `folder` holds a checkpoint.

        `folder` starts as the checkpoint to continue, or empty. `base` holds the checkpoint of `self.base`, if any.
        """

    @property
    def base(self) -> str | None:
        """The key of the trial whose files this one needs, and lays its own over to make a model."""
        return None

    @property
    def follows(self) -> str | None:
        """The key of the trial that must be run first, or the hash of a model that existed already."""
        return self.base or (self.dataset.trees.teacher if isinstance(self.dataset.trees, Taught) else None)

    @property
    def variant(self) -> str:
        """The kind of model: a parser's system, or a mapper's method. Runs are named by it, and costs measured."""
        return self.system

    @property
    def league(self) -> tuple[object, ...]:
        """Trials with equal leagues differ only in searched keys, so only the best of them need keep their files."""
        return self.stage, self.system, self.data, self.seed

    @property
    def id(self) -> str:
        return f"{self.key}@{self.until:.3f}"

    def but(self, **changes: Any) -> Self:
        return self.model_validate(dict(self) | {"key": ""} | changes)

    def on_base(self, key: str) -> Self:
        """The same job with another `base`, if it has one."""
        return self

    def params(self) -> dict[str, Any]:
        """What sets this trial apart, by the names that MLflow shows."""
        dataset = {"subset": 0} | dict(self.dataset.trees) | self.dataset.model_dump(exclude={"trees"})
        own = self.model_dump(exclude={"dataset", "data", "config", "until", "key"})
        return own | {key: value for key, value in dataset.items() if value is not None} | self.config

    def unused(self) -> set[str]:
        """The keys of its config that play no part in this trial."""
        return set()


class Outcome(BaseModel, ser_json_inf_nan="constants"):
    """What a trial reports."""

    progress: float = 0  # The share of its training that the job reached,
    began: float = 0  # and the share that it found done in a checkpoint.
    scores: dict[str, dict[str, float]] = {}  # For each dev set, as `all_scores` gives them,
    margins: dict[str, dict[str, float]] = {}  # and as `Tally.margins` does. Before format 5 there were none.
    counts: list[tuple[int, int, int]] = []  # Of a fold: each passage's words, right heads, and right labels too.
    metrics: dict[str, float] = {}
    history: list[dict[str, float]] = []  # The figures of each step of training.
    checkpoint: str | None = None  # Relative to the sweep's storage.
    error: str | None = None
    transient: bool = False  # The error was the machine's, so a resumed sweep tries again.
    seconds: float = 0
    cpu_seconds: float = 0  # Of the work itself, without Tune or the storage.
    ended: float = 0
    node: str = ""
    process: int = 0
    gpu: bool = False  # Whether Ray gave it a share of one.


class TaskJob(ABC, Generic[T]):
    def gpu_share(self) -> float:
        return 0

    @abstractmethod
    def run(self, device: str) -> T: ...
