"""Reads finished sweeps back from the tracking store, and keeps the report about them there."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow.artifacts import load_dict
from mlflow.entities import Run
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from arcsweep.errors import InputError, unknown_name
from arcsweep.results.counts import COUNTS, SentenceCounts
from arcsweep.results.error_tables import FILE, SweepErrors
from arcsweep.results.sweep import SweepResult
from dashboards.report.records import AliasHolder, ReportedSweep, TrialRun
from platform.store.formats import FORMAT, upgraded_settings
from platform.store.registry import Registry, model_name, uri_of
from platform.store.tracking import search_runs


def read_sweeps(registry: Registry, corpus: str | None, name: str | None) -> list[ReportedSweep]:
    """One corpus's sweeps, or the one with this name, newest first.

    The default corpus is the latest sweep's. It is a synthetic one only in a store that has no other.
    """
    runs = list(search_runs(registry.client, registry.experiment, "metrics.`trials/finished` > 0"))
    if not runs:
        raise InputError("no sweep in this store has finished. Run `python -m platform.sweep --domain all`.")
    if not (name or corpus):
        runs = [run for run in runs if run.data.tags["arcsweep.synthetic"] == "false"] or runs
    for kind, wanted in (("sweep", name), ("corpus", corpus)):
        names = [run.data.tags[f"arcsweep.{kind}"] for run in runs]
        if wanted and wanted not in names:
            raise unknown_name(kind, wanted, dict.fromkeys(names))
        if wanted or kind == "corpus":
            runs = [run for run, found in zip(runs, names, strict=True) if found == (wanted or names[0])]
    return [sweep for run in runs if (sweep := _sweep(registry, run))]


def log_report(registry: Registry, runs: set[str], files: dict[str, bytes]) -> None:
    """It takes the place of the one that each run had."""
    with TemporaryDirectory() as scratch:
        for name, content in files.items():
            Path(scratch, name).write_bytes(content)
        for run in map(registry.client.get_run, runs):
            artifacts = get_artifact_repository(run.info.artifact_uri)
            for old in artifacts.list_artifacts("report"):
                if Path(old.path).name not in files:
                    artifacts.delete_artifacts(old.path)
            artifacts.log_artifacts(scratch, "report")


def _sweep(registry: Registry, run: Run) -> ReportedSweep | None:
    """The result's shape comes from its file, and its numbers from the run's metrics."""
    if int(run.data.tags["arcsweep.format"]) > FORMAT:
        raise InputError(f"sweep {run.info.run_name} was logged by a newer release. Upgrade Arcsweep.")
    files = {file.path for file in registry.client.list_artifacts(run.info.run_id)}
    result, exhibits, settings, errors = (
        load_dict(f"{run.info.artifact_uri}/{name}") if name in files else {}
        for name in ("result.json", "exhibits.json", "settings.json", FILE)
    )
    if not result:  # It has logged its metrics, and is about to log its files.
        return None
    trials = partial(_trials, registry, run.info.run_id)
    typed = SweepResult.model_validate(_with_metrics(result, run.data.metrics))
    recorded: dict[str, Any] = {
        "errors": SweepErrors.read(errors, f"{FILE} of sweep {typed.sweep}") if errors else None,
        "settings": upgraded_settings(settings, int(run.data.tags["arcsweep.format"])),
        "read_holder": partial(_holder, registry, typed.corpus),
        "read_counts": partial(_counts, registry, run),
    }
    return ReportedSweep(run.info.run_id, run.data.params, typed, exhibits, trials, **recorded)


def _holder(registry: Registry, corpus: str, domain: str, alias: str) -> AliasHolder | None:
    """A user may have deleted the whole registered model."""
    name = model_name(corpus, domain)
    if not (registry.client.search_registered_models(f"name = '{name}'") and (held := registry.holder(name, alias))):
        return None
    return AliasHolder(uri_of(held), registry.manifest(held))


def _counts(registry: Registry, run: Run) -> dict[str, SentenceCounts]:
    paths = [file.path for file in registry.client.list_artifacts(run.info.run_id, "predictions")]
    found = {Path(path).name: load_dict(f"{run.info.artifact_uri}/{path}") for path in paths if path.endswith(COUNTS)}
    return {
        name.removesuffix(COUNTS): SentenceCounts.read(content, f"{name} of sweep {run.info.run_name}")
        for name, content in found.items()
    }


def _with_metrics(value: Any, metrics: dict[str, float], path: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _with_metrics(item, metrics, f"{path}/{key}") for key, item in value.items()}
    if isinstance(value, list):
        return [_with_metrics(item, metrics, f"{path}/{index}") for index, item in enumerate(value)]
    return type(value)(metrics.get(path[1:], value)) if type(value) in (int, float) else value


def _trials(registry: Registry, parent: str) -> list[TrialRun]:
    """A mapper says nothing without its parser, so it is left out if a user has deleted that run."""
    condition = f"tags.`mlflow.parentRunId` = '{parent}'"
    runs = reversed(list(search_runs(registry.client, registry.experiment, condition)))
    trials = {}
    for data in (run.data for run in runs if "arcsweep.key" in run.data.tags):
        key, state, error = (data.tags.get(f"arcsweep.{name}", "") for name in ("key", "state", "error"))
        trials[key] = TrialRun(key, data.params, data.metrics, state, error)
    return [trial for trial in trials.values() if trial.params.get("parser", trial.key) in trials]
