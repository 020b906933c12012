"""A simulation: our search beside random search, Optuna's TPE, and TPE with Hyperband, on recorded fits.

    python -m benchmarks.search --out search.png

No parser is trained. A configuration gets the learning curve and the cost of the nearest one in `recorded/fits.jsonl`,
and time is simulated. Ours runs through the product's own search code, with a portfolio that is made without the corpus
that it searches. Regret is the LAS by which the best whole fit so far trails the best in the table.
"""

import heapq
import math
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from statistics import fmean, median
from typing import Annotated, Any, NamedTuple

import numpy as np
import optuna
import typer
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.stats import spearmanr

from arcsweep.results.tables import Table
from benchmarks.portfolio import lineups_of
from benchmarks.recorded_fits import SYSTEM, CurveStop, RecordedFit, default_space, recorded_fits
from benchmarks.simulation import DOMAIN, SimulatedMachine, Trained
from platform.cli import new_app, reporting
from platform.sweep.search.allocation import Allocation
from platform.sweep.search.clock import Costs, WallClock, never
from platform.sweep.search.guided import GuidedSearch, Start
from platform.sweep.search.study import Studies
from search_spaces.portfolio import Portfolio
from search_spaces.space import Range
from trainables.dataset import FreshDataset
from trainables.job import TrialJob, Workload
from trainables.parser import FitParser

LEAST_FITS = 20  # A corpus is searched only if the table has so many fits on it.
# For each number of workers, the time that a search gets, in median fits. The best fits take two or three.
HORIZONS = {2: 16, 64: 6}
STOPS = np.array([1 / 9, 1 / 3, 2 / 3, 1])  # The shares of training at which a fit was scored.
TIMES = np.linspace(0, 1, 61)  # The shares of the time at which regret is read.
OURS = "Ours"
WITHOUT_PORTFOLIO = "Ours, without the portfolio"

app = new_app()


@dataclass(frozen=True)
class Task:
    """The recorded fits on one corpus, which answer for any configuration."""

    fits: list[RecordedFit]
    others: list[RecordedFit]  # Those on other corpora.

    @property
    def best_las(self) -> float:
        return max(fit.las for fit in self.fits)

    def nearest(self, config: dict[str, Any]) -> RecordedFit:
        return self.fits[int(np.square(self._places - _place_of(config)).sum(1).argmin())]

    def train(self, job: TrialJob) -> Trained:
        """Return what a job reports: until its end, the score of its averaged weights."""
        stop = self.nearest(job.config).curve[int(np.abs(STOPS - job.until).argmin())]
        return Trained(stop.las if job.until == 1 else stop.averaged_las, stop.seconds)

    @cached_property
    def _places(self) -> NDArray[np.float64]:
        return np.array([_place_of(default_space().complete(fit.config)) for fit in self.fits])


def _place_of(config: dict[str, Any]) -> NDArray[np.float64]:
    """Return a config's place in the default space. Each key runs from 0 to 1, and those that set the cost to 3."""
    place = []
    for key, given in default_space().keys.items():
        span = given if isinstance(given, Range) else Range.check({"low": min(given), "high": max(given)}, key)
        scale = math.log if span.log else float
        weight = 3 if key in ("epochs", "lstm", "layers") else 1
        place.append(weight * (scale(config[key]) - scale(span.low)) / (scale(span.high) - scale(span.low)))
    return np.array(place)


class Run(NamedTuple):
    """What one search achieved."""

    finishes: list[tuple[float, float]]  # When each whole fit ended, and its LAS.
    busy_seconds: float


def run_ours(has_portfolio: bool, task: Task, workers: int, seconds: float, seed: int) -> Run:
    space = default_space()
    words = task.fits[0].words
    portfolio = Portfolio({SYSTEM: lineups_of(task.others)} if has_portfolio else {})

    def starts_for(longest: float) -> list[Start]:
        return [Start(config, "portfolio") for config in portfolio.configs(SYSTEM, words, longest) or [{"epochs": 30}]]

    machine = SimulatedMachine(workers, task.train)
    costs = Costs(lambda job: [job], lambda job: job.predicted_seconds(Workload(words, 0, 0)))
    clock = WallClock(costs, seconds, never, machine, machine.journal)
    search = GuidedSearch(
        space=space,
        count=math.inf,
        job_for=lambda config: FitParser(
            system=SYSTEM, family=SYSTEM, dataset=FreshDataset(), data="", config=config, seed=0
        ),
        score_of=lambda result: result.mean([DOMAIN], "las"),
        study=Studies(storage=None).start("simulated", space, seed),
        starts_for=starts_for,
    )
    machine.run(Allocation([search], machine.journal, clock).steps(replays=False), halts_at=1.03 * seconds)
    results = machine.journal.results.values()
    finishes = [(result.ended, result.mean([DOMAIN], "las")) for result in results if result.complete]
    busy_seconds = sum(min(ends, seconds) - min(begins, seconds) for begins, ends in machine.busy_spans)
    return Run(finishes, busy_seconds)


def run_optuna(study_for: Callable[[int], optuna.Study], task: Task, workers: int, seconds: float, seed: int) -> Run:
    """Search as a script of Optuna's would. Each worker asks for a trial, and reports at every recorded stop.

    No worker is ever idle. So the search is not simulated beyond the table's best fit, after which its regret stays 0.
    """
    study = study_for(seed)
    distributions = default_space().distributions()
    events: list[tuple[float, int, int, optuna.Trial, list[CurveStop]]] = []  # When, which trial, and at which stop.
    finishes = []

    def start(now: float) -> None:
        trial = study.ask(distributions)
        curve = task.nearest(trial.params).curve
        heapq.heappush(events, (now + curve[0].seconds, trial.number, 0, trial, curve))

    for _ in range(workers):
        start(0)
    while events[0][0] <= seconds:
        now, number, stop, trial, curve = heapq.heappop(events)
        trial.report(curve[stop].las, round(9 * STOPS[stop]))
        if stop == len(curve) - 1:
            finishes.append((now, curve[stop].las))
            study.tell(trial, curve[stop].las)
            if curve[stop].las == task.best_las:
                break
        elif trial.should_prune():
            study.tell(trial, state=optuna.trial.TrialState.PRUNED)
        else:
            next_report = now + curve[stop + 1].seconds - curve[stop].seconds
            heapq.heappush(events, (next_report, number, stop + 1, trial, curve))
            continue
        start(now)
    return Run(finishes, workers * seconds)


def _study(sampler: Callable[..., optuna.samplers.BaseSampler], prunes: bool, seed: int) -> optuna.Study:
    pruner = optuna.pruners.HyperbandPruner(1, 9, reduction_factor=3) if prunes else optuna.pruners.NopPruner()
    return optuna.create_study(study_name=str(seed), direction="maximize", sampler=sampler(seed=seed), pruner=pruner)


METHODS: dict[str, Callable[[Task, int, float, int], Run]] = {
    OURS: partial(run_ours, True),
    WITHOUT_PORTFOLIO: partial(run_ours, False),
    "Random search": partial(run_optuna, partial(_study, optuna.samplers.RandomSampler, False)),
    "TPE": partial(run_optuna, partial(_study, optuna.samplers.TPESampler, False)),
    "TPE with Hyperband": partial(run_optuna, partial(_study, optuna.samplers.TPESampler, True)),
}


@cache
def _tasks() -> list[Task]:
    fits = recorded_fits()
    tasks = []
    for corpus, words in sorted({(fit.corpus, fit.words) for fit in fits}):
        own = [fit for fit in fits if (fit.corpus, fit.words) == (corpus, words)]
        if len(own) >= LEAST_FITS:
            tasks.append(Task(own, [fit for fit in fits if fit.corpus != corpus]))
    return tasks


def _regrets(task: Task, run: Run, seconds: float) -> list[float]:
    """Return the regret at each of `TIMES`. Before any fit has ended, it is that of the table's worst."""
    scores = [fit.las for fit in task.fits]
    best_by = [max([min(scores), *(las for ended, las in run.finishes if ended <= time)]) for time in seconds * TIMES]
    return [task.best_las - best for best in best_by]


def _simulate_once(method: str, workers: int, seed: int) -> tuple[list[float], float]:
    """Return a search's regret at each of `TIMES`, and its workers' busy share. The seeds take the corpora in turn."""
    task = _tasks()[seed % len(_tasks())]
    seconds = HORIZONS[workers] * median(fit.seconds for fit in task.fits)
    run = METHODS[method](task, workers, seconds, seed)
    return _regrets(task, run, seconds), run.busy_seconds / workers / seconds


def _simulate(method: str, workers: int, seeds: int) -> tuple[NDArray[np.float64], float]:
    """Return a method's mean regret at each of `TIMES`, and the mean share of the time that its workers were busy."""
    with ProcessPoolExecutor() as pool:
        runs = list(pool.map(partial(_simulate_once, method, workers), range(seeds)))
    regrets, busy_shares = zip(*runs, strict=True)
    return np.mean(regrets, axis=0), fmean(busy_shares)


def _print_rank_correlations() -> None:
    """Print how well the scores at each early stop rank the whole fits, on every corpus of the table."""
    fits = recorded_fits()
    rows = []
    for corpus, words in sorted({(fit.corpus, fit.words) for fit in fits}):
        own = [fit for fit in fits if (fit.corpus, fit.words) == (corpus, words)]
        row = [f"{corpus}, {words:,} words", str(len(own))]
        for stop in range(len(STOPS) - 1):
            for score in ("las", "averaged_las"):
                early = [getattr(fit.curve[stop], score) for fit in own]
                row.append(f"{spearmanr(early, [fit.las for fit in own]).statistic:.2f}")
        rows.append(row)
    headings = [f"{share}, {weights}" for share in ("1/9", "1/3", "2/3") for weights in ("plain", "averaged")]
    print("Spearman's correlation of the final LAS with that at a share of training, by the weights that are scored:\n")
    Table(["Corpus", "Fits", *headings], rows).print()


@app.command()
@reporting
def main(
    seeds: int = 20, out: Annotated[Path, typer.Option(help="Where to draw regret against time.")] = Path("search.png")
) -> None:
    _print_rank_correlations()
    figure = Figure(figsize=(10, 4), layout="constrained")
    rows = []
    for workers, axes in zip(HORIZONS, figure.subplots(1, len(HORIZONS), sharey=True), strict=True):
        simulated = {method: _simulate(method, workers, seeds) for method in METHODS}
        target = min(
            regrets[-1] for method, (regrets, _) in simulated.items() if method not in (OURS, WITHOUT_PORTFOLIO)
        )
        for method, (regrets, busy) in simulated.items():
            reached = TIMES[regrets <= target + 1e-9]
            when = f"{reached[0]:.0%}" if len(reached) else "never"
            rows.append(
                [str(workers), method, f"{regrets[len(TIMES) // 3]:.2f}", f"{regrets[-1]:.2f}", when, f"{busy:.0%}"]
            )
            axes.plot(HORIZONS[workers] * TIMES, regrets, label=method)
        axes.set(
            title=f"{workers} workers, simulated", xlabel="Time, in median fits", ylabel="Regret in LAS", ylim=(0, 4)
        )
    figure.axes[0].legend()
    figure.savefig(out, dpi=110)
    print(f"\nA simulation over {seeds} seeds. The target is the least final regret of the three other methods.\n")
    headings = ["Workers", "Search", "Regret at a third", "Final regret", "Reaches the target at", "Workers busy"]
    Table(headings, rows).print()


if __name__ == "__main__":
    app()
