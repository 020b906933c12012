"""Reads finished sweeps back from the tracking store, and keeps the report about them there."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow.artifacts import load_dict
from mlflow.entities import Run

from arcsweep.errors import InputError, unknown_name
from arcsweep.results.counts import COUNTS, SentenceCounts
from arcsweep.results.error_tables import FILE, SweepErrors
from arcsweep.results.sweep import SweepResult
from dashboards.report.records import AliasHolder, ReportedSweep, TrialRun
from platform.store.artifacts import delete_artifacts
from platform.store.registry import Registry, model_name, uri_of
from platform.store.tracking import search_runs
from platform.store.tracking_formats import check_format, params_of, settings_of
from search_spaces.catalogue import catalogue

_REPORT_FOLDER = "report"


def read_sweeps(registry: Registry, corpus: str | None, name: str | None) -> list[ReportedSweep]:
    """Return one corpus's sweeps, or the one with this name, newest first. There is at least one.

    The default corpus is the latest sweep's. It is a synthetic one only in a store that has no other.
    """
    runs = list(search_runs(registry.client, registry.experiment, "metrics.`trials/finished` > 0"))
    if not runs:
        raise InputError("no sweep in this store has finished. Run `python -m platform.sweep --domain all`.")
    if name:
        runs = _runs_of("sweep", name, runs)
    elif not corpus:
        runs = [run for run in runs if run.data.tags["arcsweep.synthetic"] == "false"] or runs
    runs = _runs_of("corpus", corpus or runs[0].data.tags["arcsweep.corpus"], runs)
    sweeps_or_none = [_read_sweep(registry, run) for run in runs]
    sweeps = [sweep for sweep in sweeps_or_none if sweep]
    if not sweeps:
        unfinished = runs[0].data.tags["arcsweep.sweep"]
        raise InputError(
            f"sweep {unfinished} has not logged its result. Wait for it, or if it was stopped, "
            f"run `python -m platform.sweep --resume {unfinished}`."
        )
    return sweeps


def log_report(registry: Registry, runs: set[str], files: dict[str, bytes]) -> None:
    """Store a report's files with each of these runs, in place of the report that it had."""
    client = registry.client
    with TemporaryDirectory() as scratch:
        for name, content in files.items():
            Path(scratch, name).parent.mkdir(exist_ok=True)
            Path(scratch, name).write_bytes(content)
        for run_id in runs:
            location = client.get_run(run_id).info.artifact_uri
            for old in client.list_artifacts(run_id, _REPORT_FOLDER):
                delete_artifacts(location, old.path)
            client.log_artifacts(run_id, scratch, _REPORT_FOLDER)


def _runs_of(kind: str, name: str, runs: list[Run]) -> list[Run]:
    """Return the runs of the sweep or the corpus with this name. `kind` says which of the two it is."""
    tag = f"arcsweep.{kind}"
    matching = [run for run in runs if run.data.tags[tag] == name]
    if not matching:
        raise unknown_name(kind, name, dict.fromkeys(run.data.tags[tag] for run in runs))
    return matching


def _read_sweep(registry: Registry, run: Run) -> ReportedSweep | None:
    """Read a sweep from the files of its parent run. Return None if it has logged its metrics, but not yet those."""
    check_format(run)
    logged = {file.path for file in registry.client.list_artifacts(run.info.run_id)}
    if "result.json" not in logged:
        return None
    result = SweepResult.read(_load_json(run, "result.json"))
    errors = None
    if FILE in logged:
        errors = SweepErrors.read(_load_json(run, FILE), f"{FILE} of sweep {result.sweep}")
    return ReportedSweep(
        run=run.info.run_id,
        params=params_of(run, result),
        result=result,
        exhibits=_load_json(run, "exhibits.json") if "exhibits.json" in logged else {},
        read_trials=partial(_read_trials, registry, run.info.run_id),
        errors=errors,
        catalogue=catalogue(),
        settings=settings_of(run, _load_json(run, "settings.json") if "settings.json" in logged else {}),
        read_holder=partial(_read_holder, registry, result.corpus),
        read_counts=partial(_read_counts, registry, run),
        read_curve=partial(_read_curve, registry),
    )


def _load_json(run: Run, path: str) -> dict[str, Any]:
    return load_dict(f"{run.info.artifact_uri}/{path}")


def _read_holder(registry: Registry, corpus: str, domain: str, alias: str) -> AliasHolder | None:
    name = model_name(corpus, domain)
    if not registry.client.search_registered_models(f"name = '{name}'"):  # A user may have deleted the whole model.
        return None
    version = registry.holder(name, alias)
    return AliasHolder(uri_of(version), registry.manifest(version)) if version else None


def _read_counts(registry: Registry, run: Run) -> dict[str, SentenceCounts]:
    """Return the test counts of each domain's winner."""
    counts = {}
    for file in registry.client.list_artifacts(run.info.run_id, "predictions"):
        name = Path(file.path).name
        if name.endswith(COUNTS):
            where = f"{name} of sweep {run.info.run_name}"
            counts[name.removesuffix(COUNTS)] = SentenceCounts.read(_load_json(run, file.path), where)
    return counts


def _read_curve(registry: Registry, trial: TrialRun) -> list[float]:
    by_epoch = {point.step: point.value for point in registry.client.get_metric_history(trial.run, "steps/dev_las")}
    return [by_epoch[epoch] for epoch in sorted(by_epoch)]


def _read_trials(registry: Registry, parent: str) -> list[TrialRun]:
    """Return a sweep's trials, oldest first.

    A mapper says nothing without its parser, so it is left out if a user has deleted that run.
    """
    runs = list(search_runs(registry.client, registry.experiment, f"tags.`mlflow.parentRunId` = '{parent}'"))
    trials = {}
    for run in reversed(runs):
        tags = run.data.tags
        if key := tags.get("arcsweep.key"):
            state = tags.get("arcsweep.state", "")
            error = tags.get("arcsweep.error", "")
            trials[key] = TrialRun(key, run.data.params, run.data.metrics, state, error, run.info.run_id)
    return [trial for trial in trials.values() if trial.params.get("parser", trial.key) in trials]
