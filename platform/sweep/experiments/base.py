"""What an experiment provides, and what it is given to work with."""

import logging
import time
from dataclasses import dataclass, field
from typing import Any, ClassVar

from optuna.storages import JournalStorage

from arcsweep.results.sweep import SweepResult, Verdicts
from platform.sweep.engine.datasets import Datasets
from platform.sweep.engine.journal import Result
from platform.sweep.engine.steps import Steps
from platform.sweep.results.choice import Choice
from platform.sweep.results.examiner import Examiner
from platform.sweep.results.verdicts import Contest
from platform.sweep.spec.settings import Spec
from trainables.dataset import GOLD, Dataset, Gold
from trainables.job import TrialJob

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outline:
    """An experiment's part of the plan that is printed before a sweep."""

    cost: float = 0  # Roughly its CPU seconds on a large treebank, for estimating the time left.
    trials: dict[str, int] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)  # For `--dry-run --json`.


@dataclass
class Experiment:
    """A direct subclass in this folder takes part in every sweep that wants it. All its methods are optional."""

    order: ClassVar[int]  # Lower ones run first, and later ones may build on their results.

    spec: Spec
    trees: Gold = GOLD  # What it trains on. One experiment may run another on other trees.

    def is_wanted(self) -> bool:
        return True

    def check(self) -> None:
        """Refuse bad input, and say what the user may not expect."""

    def outline(self) -> Outline:
        return Outline()

    def preview(self) -> Outline:
        """Its outline in a dry run, which may take longer over it."""
        return self.outline()

    def time_share(self) -> float:
        """The share of --time-budget that the experiments before it must leave."""
        return 0

    def datasets(self) -> list[Dataset]:
        """What is to be prepared before the sweep's first trial."""
        return []

    def prepare(self, sweep: "Sweep") -> None:
        """Run any tasks that must come before the sweep's first trial, such as those that may find bad input."""

    def steps(self, sweep: "Sweep") -> Steps:
        yield from ()

    def candidates(self, sweep: "Sweep") -> list[Result]:
        """The trials that may win a domain."""
        return sweep.choice.finished(self.datasets())

    def groups(self, sweep: "Sweep") -> dict[str, list[Result]]:
        """Groups of candidates whose winners are tested too, by the name that each has in the result."""
        return {}

    def shipped(self, sweep: "Sweep") -> list[list[Result]]:
        """Groups of candidates whose winners are registered, even if they win no alias."""
        return []

    def spared(self, sweep: "Sweep") -> list[Result]:
        """Trials whose checkpoints it needs, though they may win nothing."""
        return []

    def report(self, sweep: "Sweep") -> dict[str, Any]:
        """Its sections of the result. They are asked for only if there is a winner."""
        return {}

    def show(self, result: SweepResult) -> None:
        """Print its sections."""


@dataclass
class Sweep:
    """A sweep under way."""

    experiments: list[Experiment]
    choice: Choice
    examiner: Examiner
    datasets: Datasets
    studies: JournalStorage
    budget: float | None  # In seconds.
    asked: set[str] = field(default_factory=set)  # The keys of the jobs so far, with those that the journal had.
    contests: dict[str, Contest] = field(default_factory=dict)  # For each group of candidates, once trials have ended,
    verdicts: dict[str, Verdicts] = field(default_factory=dict)  # and what each found.
    _started: float = field(default_factory=lambda: time.monotonic())
    _window: tuple[float, float] = (0, 0)  # When the present experiments began, and when they must end.

    def steps(self) -> Steps:
        begun = self._started
        for number, experiment in enumerate(self.experiments, 1):
            begun = time.monotonic() if experiment.time_share() else begun
            later = sum(one.time_share() for one in self.experiments[number:])
            self._window = begun, self._started + (1 - later) * (self.budget or 0)
            for step in experiment.steps(self):
                if isinstance(step, TrialJob):
                    self.asked.add(step.key)
                yield step

    def is_late(self, what: str, share: float = 1) -> bool:
        """Whether a search that may use this share of the present experiments' time has used it."""
        begun, end = self._window
        if self.budget is None or time.monotonic() <= begun + share * (end - begun):
            return False
        log.info("To keep to --time-budget, a search of %s is cut short.", what)
        return True

    def candidates(self) -> list[Result]:
        """Those that are fast enough. In a refit, the only one is the parser or mapper that the user named."""
        found = self.choice.fast(result for experiment in self.experiments for result in experiment.candidates(self))
        named = [job.key for job in self.choice.spec.settings.refit if job.stage != "sentiment"][-1:]
        return [result for result in found if not named or result.job.key in named]

    def prune(self, is_running: bool) -> None:
        """Delete the checkpoints that no experiment can need."""
        self.examiner.checkpoints.prune(self.choice.losers(self.spared()), is_running)

    def recovered(self, result: Result) -> Steps:
        """Run a trial again if its files were deleted, as they are when it seems that it can never be needed."""
        for part in self.choice.folds.every_fitted(result):
            if not self.examiner.checkpoints.storage.holds(str(part.checkpoint)):
                del self.choice.journal.results[part.job.id]
                yield part.job

    def spared(self) -> list[Result]:
        return [result for experiment in self.experiments for result in experiment.spared(self)]

    def groups(self) -> dict[str, list[Result]]:
        return {name: group for one in self.experiments for name, group in one.groups(self).items() if group}
