"""Reads finished sweeps back from the tracking store."""

from functools import partial
from typing import Any

from mlflow.artifacts import load_dict
from mlflow.entities import Run

from arcsweep.errors import InputError, unknown_name
from dashboards.report.records import Sweep, Trial
from dashboards.result import SweepResult
from platform.store.formats import FORMAT
from platform.store.registry import Registry
from platform.store.tracking import search_runs


def read_sweeps(registry: Registry, corpus: str | None, name: str | None) -> list[Sweep]:
    """One corpus's sweeps, or the one with this name, newest first. The default corpus is the latest sweep's."""
    runs = list(search_runs(registry.client, registry.experiment, "metrics.`trials/finished` > 0"))
    if not runs:
        raise InputError("no sweep in this store has finished. Run `python -m platform.sweep --domain all`.")
    for kind, wanted in (("sweep", name), ("corpus", corpus)):
        names = [run.data.tags[f"arcsweep.{kind}"] for run in runs]
        if wanted and wanted not in names:
            raise unknown_name(kind, wanted, dict.fromkeys(names))
        if wanted or kind == "corpus":
            runs = [run for run, found in zip(runs, names, strict=True) if found == (wanted or names[0])]
    return [sweep for run in runs if (sweep := _sweep(registry, run))]


def _sweep(registry: Registry, run: Run) -> Sweep | None:
    """The result's shape comes from its file, and its numbers from the run's metrics."""
    if int(run.data.tags["arcsweep.format"]) > FORMAT:
        raise InputError(f"sweep {run.info.run_name} was logged by a newer release. Upgrade Arcsweep.")
    files = {file.path for file in registry.client.list_artifacts(run.info.run_id)}
    result, exhibits = (
        load_dict(f"{run.info.artifact_uri}/{name}") if name in files else {}
        for name in ("result.json", "exhibits.json")
    )
    if not result:  # It has logged its metrics, and is about to log its files.
        return None
    trials = partial(_trials, registry, run.info.run_id)
    typed = SweepResult.model_validate(_with_metrics(result, run.data.metrics))
    return Sweep(run.info.run_id, run.data.params, typed, exhibits, trials)


def _with_metrics(value: Any, metrics: dict[str, float], path: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _with_metrics(item, metrics, f"{path}/{key}") for key, item in value.items()}
    if isinstance(value, list):
        return [_with_metrics(item, metrics, f"{path}/{index}") for index, item in enumerate(value)]
    return type(value)(metrics.get(path[1:], value)) if type(value) in (int, float) else value


def _trials(registry: Registry, parent: str) -> list[Trial]:
    """A mapper says nothing without its parser, so it is left out if a user has deleted that run."""
    condition = f"tags.`mlflow.parentRunId` = '{parent}' and tags.`arcsweep.state` = 'complete'"
    runs = reversed(list(search_runs(registry.client, registry.experiment, condition)))
    trials = {(key := run.data.tags["arcsweep.key"]): Trial(key, run.data.params, run.data.metrics) for run in runs}
    return [trial for trial in trials.values() if trial.params.get("parser", trial.key) in trials]
