"""`python -m platform.trials`: a sweep's trials, with their settings and dev scores."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any, Self

import typer

from arcsweep.columns import MORPHOLOGY
from arcsweep.corpora import SOURCE
from arcsweep.errors import InputError
from arcsweep.evaluation.metrics import DEFINITIONS, title_of, with_attachment
from arcsweep.results.tables import Table
from platform.cli import DEFAULT_HOME, HomeOption, new_app, reporting
from platform.store.home import Home

if TYPE_CHECKING:
    from platform.sweep.engine.journal import Result

app = new_app()


@dataclass(frozen=True)
class _ListedTrial:
    """One trial. Its fields are the keys that `--json` prints."""

    key: str
    state: str
    dev_uas: float | None  # The mean over the domains, or None for a trial that scored none.
    dev_las: float | None
    dev: dict[str, dict[str, float]]  # The scores, by domain and metric.
    margins: dict[str, dict[str, float]]  # Half of each score's 95% interval, and each domain's number of sentences.
    params: dict[str, Any]
    metrics: dict[str, float]
    seconds: float
    error: str | None

    @classmethod
    def of(cls, result: "Result") -> Self:
        domains = [domain for domain in result.scores if domain != SOURCE]
        return cls(
            key=result.job.key,
            state=result.state,
            dev_uas=result.mean(domains, "uas") if domains else None,
            dev_las=result.mean(domains, "las") if domains else None,
            dev=result.scores,
            margins=result.margins,
            params=result.job.params(),
            metrics=result.metrics,
            seconds=result.seconds,
            error=result.error,
        )

    def rank(self, metrics: Iterable[str]) -> tuple[float, ...]:
        """Return a key that sorts complete trials first, and among them the best by these metrics in turn."""
        return (self.state != "complete", *(-(self.mean(metric) or 0) for metric in metrics))

    def mean(self, metric: str) -> float | None:
        """Return the mean of a score over the domains, or None if it has no such score."""
        scores = [scores[metric] for domain, scores in self.dev.items() if domain != SOURCE and metric in scores]
        return fmean(scores) if scores else None

    def columns(self, params: Iterable[str], metrics: Sequence[str]) -> dict[str, Any]:
        """Return a row with these parameters and scores, for each domain and as a mean, named as in MLflow."""
        row: dict[str, Any] = {"key": self.key, "state": self.state}
        row |= {f"dev_{metric}": self.mean(metric) for metric in with_attachment(*metrics)}
        for name in params:
            row[name] = self.params.get(name)
        for domain, scores in self.dev.items():
            row |= {f"dev/{domain}/{metric}": scores[metric] for metric in metrics if metric in scores}
        row["seconds"] = self.seconds
        row["error"] = self.error.splitlines()[-1] if self.error else self.error
        return row


@app.command()
@reporting
def trials(
    sweep: Annotated[str | None, typer.Argument(help="Default: the latest to start.", show_default=False)] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with every column.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
    storage: Annotated[
        str | None, typer.Option(envvar="ARCSWEEP_STORAGE", help="The sweep's --storage, if this home lacks it.")
    ] = None,
    home: HomeOption = DEFAULT_HOME,
) -> None:
    """List a sweep's trials, best on dev first. The sweep may still be running.

    There is a table for each system and stage, with the keys in which its trials differ.
    """
    from platform.sweep.engine.journal import find_journal  # Optuna loads slowly.

    if as_csv and as_json:
        raise InputError("give either --csv or --json.")
    home_folder = Home.at(home)
    journal, settings = find_journal(home_folder, storage, sweep or _latest_sweep(home_folder))
    listed = [_ListedTrial.of(result) for result in journal.latest.values()]
    listed.sort(key=lambda trial: trial.rank(settings.request.metrics))
    if as_json:
        print(json.dumps([asdict(trial) for trial in listed]))
    elif as_csv:
        print(_full_table(listed).csv(), end="")
    else:
        print(_opening_line(settings.name, listed, settings.request.metric))
        for title, group in _by_system_and_stage(listed).items():
            print(f"\n{title}:")
            _short_table(group, settings.request.metric).print()


def _latest_sweep(home: Home) -> str:
    """Return the name of the home's sweep that started last."""
    journals = list(home.sweep("").glob("*/journal.jsonl"))
    if not journals:
        raise InputError(f"{home.root} holds no sweep. Run `python -m platform.sweep --domain all`, or correct --home.")
    return max(journals, key=_start_time).parent.name


def _start_time(journal: Path) -> float:
    """Return the time at which a journal's sweep started, or 0 if its first line is not yet whole."""
    with journal.open("rb") as file:
        first_line = file.readline()
    if not first_line.endswith(b"\n"):
        return 0
    return float(json.loads(first_line)["settings"]["started"])


def _opening_line(sweep: str, listed: list[_ListedTrial], metric: str) -> str:
    line = f"Sweep {sweep} has {len(listed):,} trials. Scores are on dev, and UAS and LAS leave out punctuation."
    best_margins = listed[0].margins if listed else {}
    intervals = [
        f"{domain} ± {margins[metric]:.2f} on {margins['sentences']:,.0f} sentences"
        for domain, margins in best_margins.items()
        if metric in margins
    ]
    if intervals:
        line += f" The best trial's 95% intervals of {title_of(metric)}: {', '.join(intervals)}."
    return line


def _by_system_and_stage(listed: list[_ListedTrial]) -> dict[str, list[_ListedTrial]]:
    """Group the trials, under the titles of their tables."""
    groups = defaultdict(list)
    for trial in listed:
        groups[f"{trial.params['system']}, {trial.params['stage']} trials"].append(trial)
    return groups


def _full_table(listed: list[_ListedTrial]) -> Table:
    """Return a table with every parameter, score and metric, none of them rounded."""
    scored = {name for trial in listed for scores in trial.dev.values() for name in scores}
    metrics = [name for name in with_attachment(*MORPHOLOGY, *DEFINITIONS) if name in scored]
    rows = [trial.columns(trial.params, metrics) | trial.metrics for trial in listed]
    headings = list(dict.fromkeys(name for row in rows for name in row))
    cells = []
    for row in rows:
        cells.append(["" if row.get(name) is None else str(row[name]) for name in headings])
    return Table(headings, cells)


def _short_table(listed: list[_ListedTrial], metric: str) -> Table:
    """Return a table with the parameters in which the trials differ, and each domain's score in one metric."""
    params = dict.fromkeys(name for trial in listed for name in trial.params)
    varied = [name for name in params if len({str(trial.params.get(name)) for trial in listed}) > 1]
    accuracies = [name for name in listed[0].metrics if name.endswith("dev_accuracy")]  # Sentiment models have no UAS.
    rows = []
    for trial in listed:
        rows.append(trial.columns(varied, [metric]) | {name: trial.metrics.get(name) for name in accuracies})
    headings = list(dict.fromkeys(name for row in rows for name, value in row.items() if value is not None))
    cells = [[_short_text(row.get(name), is_param=name in varied) for name in headings] for row in rows]
    return Table(headings, cells)


def _short_text(value: object, is_param: bool) -> str:
    """Write a parameter to four significant figures, and any other number to two decimals."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.4g}" if is_param else f"{value:.2f}"
    return str(value)


if __name__ == "__main__":
    app()
