"""`python -m platform.trials`: a sweep's trials, with their settings and dev scores."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arcsweep.columns import MORPHOLOGY
from arcsweep.corpora import SOURCE
from arcsweep.errors import InputError
from arcsweep.results.tables import Table
from platform.cli import DEFAULT_HOME, HomeOption, new_app, print_table, reporting
from platform.store.home import Home

if TYPE_CHECKING:
    from platform.sweep.engine.journal import Result

app = new_app()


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
    journal, settings = find_journal(Home.at(home), storage, sweep or _latest(Home.at(home)))
    found = [_trial(one, [name for name in one.scores if name != SOURCE]) for one in journal.latest.values()]
    chosen_by = [f"dev_{metric}" for metric in settings.request.metrics]
    found.sort(key=lambda trial: (trial["state"] != "complete", *(-(trial[name] or 0) for name in chosen_by)))
    if as_json:
        print(json.dumps(found))
    elif as_csv:
        rows = [_columns(trial, trial["params"], ("uas", "las", *MORPHOLOGY)) | trial["metrics"] for trial in found]
        names = list(dict.fromkeys(name for row in rows for name in row))
        cells = [["" if row.get(name) is None else str(row[name]) for name in names] for row in rows]
        print(Table(names, cells).csv(), end="")
    else:
        margins = found[0]["margins"] if found else {}
        sets = [f"{name} ± {one['las']:.2f} on {one['sentences']:,.0f} sentences" for name, one in margins.items()]
        intervals = f" The best trial's 95% intervals of LAS: {', '.join(sets)}." * bool(sets)
        print(f"Sweep {settings.name} has {len(found):,} trials. Scores are on dev, without punctuation.{intervals}")
        for kind in dict.fromkeys(map(_kind, found)):
            print(f"\n{kind}:")
            _print([trial for trial in found if _kind(trial) == kind], settings.request.metric)


def _latest(home: Home) -> str:
    def started(name: str) -> float:
        with (home.sweep(name) / "journal.jsonl").open("rb") as file:
            return float(json.loads(line)["settings"]["started"]) if (line := file.readline()).endswith(b"\n") else 0

    if not (names := [path.parent.name for path in home.sweep("").glob("*/journal.jsonl")]):
        raise InputError(f"{home.root} holds no sweep. Run `python -m platform.sweep --domain all`, or correct --home.")
    return max(names, key=started)


def _trial(result: "Result", domains: list[str]) -> dict[str, Any]:
    means = {f"dev_{metric}": result.mean(domains, metric) if domains else None for metric in ("uas", "las")}
    facts = {"dev": result.scores, "margins": result.margins, "params": result.job.params(), "metrics": result.metrics}
    return {
        "key": result.job.key,
        "state": result.state,
        **means,
        **facts,
        "seconds": result.seconds,
        "error": result.error,
    }


def _kind(trial: dict[str, Any]) -> str:
    return "{system}, {stage} trials".format(**trial["params"])


def _columns(trial: dict[str, Any], keys: Iterable[str], metrics: Iterable[str]) -> dict[str, Any]:
    """They have the names that MLflow gives them."""
    first = {name: trial[name] for name in ("key", "state", "dev_uas", "dev_las")}
    scores = {
        f"dev/{domain}/{name}": one[name] for domain, one in trial["dev"].items() for name in metrics if name in one
    }
    last = {"seconds": trial["seconds"], "error": trial["error"] and trial["error"].splitlines()[-1]}
    return first | {key: trial["params"].get(key) for key in keys} | scores | last


def _print(trials: list[dict[str, Any]], metric: str) -> None:
    keys = dict.fromkeys(key for trial in trials for key in trial["params"])
    varied = [key for key in keys if len({str(trial["params"].get(key)) for trial in trials}) > 1]
    own = [name for name in trials[0]["metrics"] if name.endswith("dev_accuracy")]  # Sentiment models have no UAS.
    rows = [_columns(one, varied, [metric]) | {name: one["metrics"].get(name) for name in own} for one in trials]
    names = list(dict.fromkeys(name for row in rows for name in row if row[name] is not None))

    def text(name: str, value: object) -> object:
        return f"{value:{'.4g' if name in varied else '.2f'}}" if isinstance(value, float) else value

    print_table(names, [["" if row.get(name) is None else text(name, row[name]) for name in names] for row in rows])


if __name__ == "__main__":
    app()
