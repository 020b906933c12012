"""What an experiment provides."""

from collections.abc import Callable, Set
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from arcsweep.results.sweep import SweepResult
from platform.sweep.engine.datasets import Datasets
from platform.sweep.engine.journal import Decision, Journal, Result
from platform.sweep.engine.steps import Steps
from platform.sweep.search.clock import Clock
from platform.sweep.search.rounds import Claim
from platform.sweep.spec.settings import Spec
from trainables.dataset import Dataset

if TYPE_CHECKING:
    from platform.sweep.experiments.running import RunningSweep


@dataclass(frozen=True)
class Plan:
    """What an experiment means to do, as far as that is known before any trial."""

    # The datasets to prepare before the sweep's first trial. The trials on them are candidates, which may win a domain.
    datasets: list[Dataset] = field(default_factory=list)
    # The datasets whose trials are candidates, if not all of `datasets` are.
    contending: list[Dataset] | None = None
    # What the timetable of a dry run calls it.
    title: str = "further trials"
    # Its predicted CPU seconds. That much time is kept for it, unless it has a `time_share`.
    cost: float = 0
    # The most trials of each kind, for the printed plan.
    trials: dict[str, int] = field(default_factory=dict)
    # Its further lines of the printed plan. A tab separates a line's heading from its text.
    lines: list[str] = field(default_factory=list)
    # Its further keys of `--dry-run --json`.
    facts: dict[str, Any] = field(default_factory=dict)
    # Its weight in the division of the time, if it can use any amount. The search of parsers has 1.
    time_share: float = 0
    # The predicted seconds by the clock that it needs for a first model. A shorter time budget is refused.
    least_seconds: float = 0
    # Whether its jobs are run however late it is, and after --stop, because the winners need them.
    is_essential: bool = False
    # Whether it is done on top of a budget of work, and so takes none of it. It does share a time budget.
    is_extra: bool = False
    # Whether its work would be lost if a better parser were found afterwards. Leftover time is then not searched in.
    settles_parsers: bool = False
    # Returns its first decisions, which a dry run shows.
    preview: Callable[[Journal, Clock], list[Decision]] | None = None
    # Runs the tasks that must come before the sweep's first trial, such as those that may find bad input.
    setup: Callable[[Datasets], None] | None = None
    # Makes a more exact plan, which only a dry run takes the time for.
    for_dry_run: Callable[[], "Plan"] | None = None

    def claim(self, spec: Spec) -> Claim:
        """Return what it asks of the time."""
        if self.is_extra and not spec.request.time_budget:
            return Claim(share=0, seconds=0)
        return Claim(self.time_share, self.cost / spec.settings.cores)


@dataclass(frozen=True)
class Nominees:
    """The trials that an experiment wants tested, registered or kept, beyond each domain's winner."""

    # Groups of candidates whose winners are tested too, by the name under which `sweep.verdicts` has each.
    groups: dict[str, list[Result]] = field(default_factory=dict)
    # Groups of candidates whose winners are registered, even if they win no alias.
    shipped: list[list[Result]] = field(default_factory=list)
    # Trials whose checkpoints it needs, though they may win nothing.
    spared: list[Result] = field(default_factory=list)
    # Trials whose checkpoints are only kept for a later run. Unlike the `spared`, they are never trained again.
    kept: list[Result] = field(default_factory=list)


@dataclass
class Experiment:
    """A part of a sweep. Every direct subclass in this folder takes part in the sweeps that want it.

    A subclass sets `needs` and `gives`, and overrides the methods that it has a use for:

    - before any trial, `is_wanted`, `check` and `plan`;
    - while trials run, `steps` and `nominees`;
    - once the winners are tested, `report` and `show`.
    """

    # The names of what it builds on, such as "parsers". It runs after every experiment that gives one of them.
    needs: ClassVar[Set[str]]
    # The names of what it adds to the sweep, for other experiments to need.
    gives: ClassVar[Set[str]]

    spec: Spec

    def is_wanted(self) -> bool:
        """Return whether it takes part in this sweep. If not, no other method is called."""
        return True

    def check(self) -> None:
        """Raise `InputError` for bad input, and log what the user may not expect."""

    def plan(self) -> Plan:
        """Return what it means to do. This may be called several times."""
        return Plan()

    def steps(self, sweep: "RunningSweep") -> Steps:
        """Yield its jobs, and a `Wait` before it reads their results."""
        yield from ()

    def nominees(self, sweep: "RunningSweep") -> Nominees:
        """Return the trials that it singles out among those that have finished. This is called again and again."""
        return Nominees()

    def report(self, sweep: "RunningSweep") -> dict[str, Any]:
        """Return its sections of the sweep's result. This is called only if there is a winner."""
        return {}

    def show(self, result: SweepResult) -> None:
        """Print its sections of the result."""


def plans_of(experiments: list[Experiment], is_dry: bool = False) -> list[Plan]:
    """Return each experiment's plan. In a dry run, that is its more exact plan if it has one."""
    plans = [experiment.plan() for experiment in experiments]
    return [plan.for_dry_run() if is_dry and plan.for_dry_run else plan for plan in plans]
