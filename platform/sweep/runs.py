"""Copies a sweep's journal to MLflow: a parent run, and a child run for each configuration."""

import json
import subprocess
import time
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from mlflow.artifacts import load_dict
from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException

import arcsweep
from arcsweep.errors import InputError
from arcsweep.files import digest
from platform.home import Home
from platform.registry import Registry
from platform.sweep.journal import Journal, Result
from platform.sweep.plan import Plan
from platform.sweep.settings import Settings
from platform.tracking import search_runs

FORMAT = 1
_SETTINGS = "settings.json"
_PRIVATE = {"tracking_uri", "storage", "address"}  # These can hold passwords.


def code_version() -> dict[str, str]:
    """The release, and the commit if this was installed from git or runs in its checkout."""
    origin = json.loads(distribution("arcsweep").read_text("direct_url.json") or "{}")
    commit = origin.get("vcs_info", {}).get("commit_id", "")
    if ((root := Path(arcsweep.__file__).parents[1]) / ".git").exists():
        command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        commit = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return {"arcsweep.version": arcsweep.__version__} | ({"mlflow.source.git.commit": commit} if commit else {})


def recorded_settings(home: Home, tracking_uri: str | None, run_id: str) -> Settings:
    """The settings of a trial's sweep, with that trial's jobs as the ones to refit."""
    client = Registry.open(home, tracking_uri).client
    try:
        tags = client.get_run(run_id).data.tags
    except MlflowException as error:
        raise InputError(f"--refit: {error.message}. Copy a run's id from the MLflow UI.") from None
    if "arcsweep.jobs" not in tags:
        raise InputError(f"--refit: run {run_id} is not a trial. Give the id of one of a sweep's child runs.")
    settings = load_dict(f"runs:/{tags['mlflow.parentRunId']}/{_SETTINGS}")
    settings["request"]["tracking_uri"] = tracking_uri
    return Settings.model_validate(settings | {"refit": json.loads(tags["arcsweep.jobs"])})


def _numbers(value: object, path: str = "") -> Iterator[tuple[str, float]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if key != "config":
                yield from _numbers(item, f"{path}/{key}")
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield path.removeprefix("/"), value


class Runs:
    """Finds what an earlier attempt at the sweep logged, so that nothing is logged twice."""

    def __init__(self, registry: Registry, plan: Plan, journal: Journal) -> None:
        self._client, self._experiment = registry.client, registry.experiment
        self._journal, self._domains = journal, plan.inputs.corpus.domains
        settings, corpus = plan.settings, plan.inputs.corpus
        self._tags = {
            "arcsweep.format": str(FORMAT),
            "arcsweep.sweep": settings.name,
            "arcsweep.id": digest(settings.name, settings.started),  # Two homes may use one name on one server.
            "arcsweep.corpus": corpus.name,
            "arcsweep.synthetic": str(corpus.synthetic).lower(),
            **{f"arcsweep.data.{part}": found for part, found in settings.data.items()},
            **code_version(),
        }
        found = list(search_runs(self._client, self._experiment, f"tags.`arcsweep.id` = '{self._tags['arcsweep.id']}'"))
        self.ids: dict[str, str] = {run.data.tags.get("arcsweep.key", ""): run.info.run_id for run in found}
        self._logged = {run.data.tags.get("arcsweep.job") for run in found if run.info.status != "RUNNING"}
        if "" not in self.ids:
            title = settings.name + " (synthetic)" * corpus.synthetic
            self.ids[""] = self._client.create_run(self._experiment, tags=self._tags, run_name=title).info.run_id
            params = settings.request.model_dump(mode="json", exclude_none=True, exclude=_PRIVATE)
            params["corpus_option"] = params.get("corpus", "gum-ewt")
            self.log(
                self.parent, params=params | {"corpus": corpus.name, "search": settings.search, "batch": settings.batch}
            )
        self._client.update_run(self.parent, "RUNNING")
        self._client.log_dict(self.parent, settings.model_dump(mode="json", exclude={"request": _PRIVATE}), _SETTINGS)

    @property
    def parent(self) -> str:
        return self.ids[""]

    def catch_up(self) -> None:
        for result in self._journal.latest.values():
            if result.job.id not in self._logged:
                self.log_result(result)

    def log_outcome(self, outcome: dict[str, Any]) -> None:
        """Every number in the result becomes a metric of the parent run, named by its path in the JSON."""
        self.log(self.parent, dict(_numbers(outcome)))

    def finish(self, status: str, folder: Path) -> None:
        """Log the sweep's files, and end its run."""
        for path in (folder / "result.json", folder / "exhibits.json", folder / "predictions"):
            if path.exists():
                self._client.log_artifact(self.parent, str(path))
        self._client.set_terminated(self.parent, status)

    def log(
        self,
        run: str,
        metrics: dict[str, float] | None = None,
        params: dict[str, Any] | None = None,
        tags: dict[str, str] | None = None,
        step: int = 0,
    ) -> None:
        now = int(time.time() * 1000)
        points = [Metric(key, value, now, step) for key, value in (metrics or {}).items()]
        values = [Param(key, str(value)) for key, value in (params or {}).items()]
        self._client.log_batch(run, points, values, [RunTag(key, value) for key, value in (tags or {}).items()])

    def log_result(self, result: Result) -> None:
        job = result.job
        if job.key not in self.ids:
            kind = job.config["method"] if job.stage == "mapper" else job.system
            tags = self._tags | {"mlflow.parentRunId": self.parent, "arcsweep.key": job.key}
            tags["arcsweep.jobs"] = json.dumps(
                [step.model_dump(exclude={"until"}) for step in self._journal.chain(job)]
            )
            began = int((time.time() - result.seconds) * 1000)
            self.ids[job.key] = self._client.create_run(
                self._experiment, began, tags, f"{job.stage}-{kind}-{job.key[:6]}"
            ).info.run_id
        metrics = {
            f"dev/{domain}/{name}": score for domain, scores in result.scores.items() for name, score in scores.items()
        }
        if result.scores:
            metrics |= {f"dev_{name}": result.mean(self._domains, name) for name in ("uas", "las")}
        params = job.model_dump(exclude={"portion", "data", "config", "until"}, exclude_none=True)
        params |= job.portion.model_dump(exclude_none=True) | job.config
        state = "failed" if result.error else "complete" if result.complete else "stopped early"
        tags = {"arcsweep.job": job.id, "arcsweep.state": state, "arcsweep.worker": result.worker}
        if result.error:
            tags["arcsweep.error"] = result.error[-4000:]
        self.log(
            self.ids[job.key],
            metrics | result.metrics | {"seconds": result.seconds},
            params,
            tags,
            round(100 * result.progress),
        )
        steps = [(step, *figure) for step, figures in enumerate(result.history, 1) for figure in figures.items()]
        now = int(time.time() * 1000)
        self._client.log_batch(
            self.ids[job.key], [Metric(f"steps/{key}", value, now, step) for step, key, value in steps]
        )
        self._client.set_terminated(self.ids[job.key], "FAILED" if result.error else "FINISHED")
        self._logged.add(job.id)
