"""`platform.sweep.run`: the sweep command as a Python function."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas
from optuna.samplers import BaseSampler

from arcsweep.evaluation.metrics import DEFINITIONS
from arcsweep.model import Model
from arcsweep.results.sweep import SweepResult
from platform.store.home import Home
from platform.sweep.driver import run_planned
from platform.sweep.driver.launch import RESUMABLE, SweepInterrupted
from platform.sweep.driver.planning import Planner
from platform.sweep.driver.treebanks.plan import RunPlan
from platform.sweep.driver.treebanks.running import RunOutcome, run_treebanks
from platform.sweep.engine.journal import Result, find_journal
from platform.sweep.spec.flags import from_environment
from platform.sweep.spec.options import OPTION_GROUPS, Invocation
from platform.sweep.spec.request import Request
from platform.sweep.spec.steering import Objective, Steering
from platform.sweep.summary import why_no_winner

__all__ = ["FinishedSweep", "FinishedTreebanks", "NoWinnerError", "SweepInterrupted", "run"]

_MLFLOW_VARIABLES = ("MLFLOW_TRACKING_URI", "MLFLOW_HTTP_REQUEST_MAX_RETRIES")  # A sweep sets them.
_REPEATABLE = ("also", "arms", "licence", "unlabelled")  # A program may give each as one value, or as a list.


class NoWinnerError(RuntimeError):
    """A sweep ended, and none of its trials could win."""


class _Winners(Mapping[str, Model]):
    """Each domain's winning model, which is loaded from the registry when it is asked for."""

    def __init__(self, home: Home, tracking_uri: str | None, result: SweepResult) -> None:
        self._home = home
        self._tracking_uri = tracking_uri
        self._uris = {domain: str(winner.model) for domain, winner in result.domains.items()}

    def __getitem__(self, domain: str) -> Model:
        from platform.store.registry import Registry  # MLflow loads slowly.

        registry = Registry.open(self._home, self._tracking_uri)
        return registry.load(registry.resolve(self._uris[domain]))

    def __iter__(self) -> Iterator[str]:
        return iter(self._uris)

    def __len__(self) -> int:
        return len(self._uris)

    def __repr__(self) -> str:
        return repr(self._uris)


@dataclass(frozen=True)
class FinishedSweep:
    """What `run` returns.

    Attributes:
        result: What the command prints with `--json`, as typed objects.
        trials: A row for each trial, the best first: its key, state, mean dev scores, speed, size and settings.
        models: Each domain's winning model.
    """

    result: SweepResult
    trials: pandas.DataFrame
    models: Mapping[str, Model]


@dataclass(frozen=True)
class FinishedTreebanks:
    """What `run` returns for several treebanks.

    Attributes:
        name: The name by which they are resumed together.
        sweeps: Each treebank's sweep, by its name as it was listed. One that --stop left with no model is missing.
    """

    name: str
    sweeps: dict[str, FinishedSweep]


def run(
    *, sampler: BaseSampler | None = None, objective: Objective | None = None, **options: Any
) -> FinishedSweep | FinishedTreebanks:
    """Run a sweep, on the Ray that this process has started or joined, or else on one of its own.

    Args:
        sampler: Any of Optuna's samplers, in place of the default.
        objective: A function from a trial's `TrialFigures` to a number, which is maximised in place of the metric.
        options: The command's options, with `_` for `-`, such as `time_budget="20m"`. `--from` is `parent`.

    Raises:
        InputError: An option or a file is wrong.
        SweepInterrupted: The sweep was interrupted, or something that it depends on failed. It can be resumed.
        NoWinnerError: Every trial failed, or none was within the limits.

    Of several treebanks, all are swept before the failure of one is raised.
    """
    typed = {name: _as_typed(name, value) for name, value in options.items() if value is not None}
    of_this_run = {name: typed.pop(name) for name in ("home", "resume", "refit") if name in typed}
    invocation = Invocation.check(from_environment([Invocation]) | of_this_run, "sweep")
    recorded_groups = [group for group in OPTION_GROUPS if group is not Invocation]
    inherited = {name: value for name, value in from_environment(recorded_groups).items() if name not in typed}
    request = Request.given(typed, inherited)
    home = Home.at(invocation.home)
    with _environment_kept(), ExitStack() as connections:
        planner = Planner(home, invocation, typed, connections, Steering(sampler, objective))
        if plan := RunPlan.asked_for(planner, request):
            return _finished_treebanks(planner, plan.record.request, run_treebanks(plan, connections))
        planned, result = run_planned(planner, planner.plan(request))
    if not result.domains:
        raise NoWinnerError(why_no_winner(result, home))
    return _finished(planner, planned.spec.request, result)


def _finished_treebanks(planner: Planner, request: Request, outcome: RunOutcome) -> FinishedTreebanks:
    if outcome.failures:
        raise SweepInterrupted(outcome.why_failed(), RESUMABLE)
    if outcome.no_winner or not outcome.results:
        raise NoWinnerError("\n".join(outcome.no_winner) or f"No treebank has a model yet. To go on: {outcome.resume}")
    sweeps = {treebank: _finished(planner, request, result) for treebank, result in outcome.results.items()}
    return FinishedTreebanks(outcome.name, sweeps)


def _finished(planner: Planner, request: Request, result: SweepResult) -> FinishedSweep:
    journal, _ = find_journal(planner.home, request.storage, result.sweep)
    domains = list(result.domains)
    worth = partial(Result.worth_by, metric=result.metric, objective=planner.steering.objective, domains=domains)
    trials = sorted(journal.latest.values(), key=lambda trial: _rank(trial, worth), reverse=True)
    frame = pandas.DataFrame([_row(trial, domains) for trial in trials])
    return FinishedSweep(result, frame, _Winners(planner.home, request.tracking_uri, result))


@contextmanager
def _environment_kept() -> Iterator[None]:
    """Put back MLflow's variables. A later sweep of another home would take the store there for the user's wish."""
    before = {name: os.environ[name] for name in _MLFLOW_VARIABLES if name in os.environ}
    try:
        yield
    finally:
        for name in _MLFLOW_VARIABLES:
            os.environ.pop(name, None)
        os.environ.update(before)


def _as_typed(name: str, value: Any) -> Any:
    """Return an option's value as the command line gives it: a path as text, and a repeatable one as a list."""
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, list | tuple):
        return [os.fspath(item) if isinstance(item, os.PathLike) else item for item in value]
    return [value] if name in _REPEATABLE else value


def _rank(result: Result, worth: Callable[[Result], float]) -> tuple[bool, float]:
    is_scored = result.complete and bool(result.scores)
    return is_scored, worth(result) if result.scores else 0


def _row(result: Result, domains: list[str]) -> dict[str, Any]:
    scores = result.scores.get(domains[0], {})
    return {
        "key": result.job.key,
        "state": result.state,
        **{f"dev_{metric}": result.mean(domains, metric) for metric in DEFINITIONS if metric in scores},
        **result.metrics,
        "seconds": result.seconds,
        **result.job.params(),
        "error": result.error,
    }
