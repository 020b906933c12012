"""Copies a sweep's journal to MLflow: a parent run, and a child run for each configuration."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from mlflow.artifacts import load_dict
from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException

import arcsweep
from arcsweep.corpora import Corpus
from arcsweep.errors import InputError
from arcsweep.files import digest
from platform.home import Home
from platform.registry import Registry
from platform.sweep.journal import Journal, Result
from platform.sweep.outbox import Outbox
from platform.sweep.plan import Plan
from platform.sweep.settings import Request, Settings
from platform.tracking import STORE_ERRORS, search_runs

FORMAT = 2  # Version 1 has no encoders or teachers, and reads as it is.
_SETTINGS = "settings.json"
_PRIVATE = {"tracking_uri", "storage", "address", "inherited"}  # Where it ran, which can hold passwords.


def code_version() -> dict[str, str]:
    """The release, and the commit if this was installed from git or runs in its checkout."""
    origin = json.loads(distribution("arcsweep").read_text("direct_url.json") or "{}")
    commit = origin.get("vcs_info", {}).get("commit_id", "")
    if ((root := Path(arcsweep.__file__).parents[1]) / ".git").exists():
        command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        commit = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return {"arcsweep.version": arcsweep.__version__} | ({"mlflow.source.git.commit": commit} if commit else {})


def recorded_settings(home: Home, now: Request, run_id: str) -> Settings:
    """The settings of a trial's sweep, with that trial's jobs as the ones to refit."""
    client = Registry.open(home, now.tracking_uri).client
    try:
        tags = client.get_run(run_id).data.tags
    except MlflowException as error:
        raise InputError(f"--refit: {error.message}. Copy a run's id from the MLflow UI.") from None
    if "arcsweep.jobs" not in tags:
        raise InputError(f"--refit: run {run_id} is not a trial. Give the id of one of a sweep's child runs.")
    settings = load_dict(f"runs:/{tags['mlflow.parentRunId']}/{_SETTINGS}")
    settings["request"] |= now.model_dump(include=_PRIVATE)
    return Settings.model_validate(settings | {"refit": json.loads(tags["arcsweep.jobs"])})


def _numbers(value: object, path: str = "") -> Iterator[tuple[str, float]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if key != "config":
                yield from _numbers(item, f"{path}/{key}")
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield path.removeprefix("/"), value


class Runs:
    """A thread logs each result, so trials never wait for MLflow.

    At the start and after every failure it looks at what the store holds, so that nothing is logged twice.
    """

    def __init__(self, registry: Registry, plan: Plan, journal: Journal) -> None:
        self.registry, self._client, self._experiment = registry, registry.client, registry.experiment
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
        self.ids: dict[str, str] = {}  # By job key. The parent's is empty.
        self._logged: set[str] = set()  # Job ids.
        self._look()
        self._outbox = Outbox(self._look)
        self.patiently = self._outbox.patiently
        self.patiently(lambda: self._begin(settings, corpus))
        for result in journal.latest.values():
            self.add(result)

    @property
    def parent(self) -> str:
        return self.ids[""]

    def add(self, result: Result) -> None:
        self._outbox.put(lambda: self._log_result(result))

    def catch_up(self) -> None:
        """Wait until every result is in the store."""
        self._outbox.flush()

    def finish(self, outcome: dict[str, Any], folder: Path) -> None:
        """Every number in the result becomes a metric of the parent run, named by its path in the JSON."""
        self.log(self.parent, dict(_numbers(outcome)))
        for path in (folder / "result.json", folder / "exhibits.json", folder / "predictions"):
            if path.exists():
                self._client.log_artifact(self.parent, str(path))
        self._client.set_terminated(self.parent, "FINISHED" if outcome["domains"] else "FAILED")

    def abandon(self) -> None:
        """End the parent run early, if the store answers. What it lacks comes when the sweep is resumed."""
        self._outbox.close()
        with suppress(*STORE_ERRORS):
            self._client.set_terminated(self.parent, "KILLED")

    def _look(self) -> None:
        found = search_runs(self._client, self._experiment, f"tags.`arcsweep.id` = '{self._tags['arcsweep.id']}'")
        for run in found:
            self.ids[run.data.tags.get("arcsweep.key", "")] = run.info.run_id
            if run.info.status != "RUNNING":
                self._logged.add(run.data.tags.get("arcsweep.job", ""))

    def _begin(self, settings: Settings, corpus: Corpus) -> None:
        if "" not in self.ids:
            title = settings.name + " (synthetic)" * corpus.synthetic
            self.ids[""] = self._client.create_run(self._experiment, tags=self._tags, run_name=title).info.run_id
        if not self._client.get_run(self.parent).data.params:
            params = settings.request.model_dump(mode="json", exclude_none=True, exclude=_PRIVATE)
            params["corpus_option"] = params.get("corpus", "gum-ewt")
            params |= {"corpus": corpus.name, "search": settings.search, "batch": settings.batch}
            self.log(self.parent, params=params)
        self._client.update_run(self.parent, "RUNNING")
        self._client.log_dict(self.parent, settings.model_dump(mode="json", exclude={"request": _PRIVATE}), _SETTINGS)

    def log(self, run: str, metrics: dict[str, float] | None = None, params: dict[str, Any] | None = None) -> None:
        now = int(time.time() * 1000)
        points = [Metric(key, value, now, 0) for key, value in (metrics or {}).items()]
        self._client.log_batch(run, points, [Param(key, str(value)) for key, value in (params or {}).items()])

    def _log_result(self, result: Result) -> None:
        """Its times are the trial's own, so a record that comes late or twice is the same record."""
        job, ended = result.job, int(result.ended * 1000)
        if job.id in self._logged:
            return
        if job.key not in self.ids:
            kind = job.config["method"] if job.stage == "mapper" else job.system
            kind += "-taught" * bool(job.portion.teacher)
            tags = self._tags | {"mlflow.parentRunId": self.parent, "arcsweep.key": job.key}
            tags["arcsweep.jobs"] = json.dumps(
                [step.model_dump(exclude={"until"}) for step in self._journal.chain(job)]
            )
            self.ids[job.key] = self._client.create_run(
                self._experiment, ended - int(result.seconds * 1000), tags, f"{job.stage}-{kind}-{job.key[:6]}"
            ).info.run_id
        metrics = {
            f"dev/{domain}/{name}": score for domain, scores in result.scores.items() for name, score in scores.items()
        }
        if result.scores:
            metrics |= {f"dev_{name}": result.mean(self._domains, name) for name in ("uas", "las")}
        metrics |= result.metrics | {"seconds": result.seconds}
        points = [Metric(key, value, ended, round(100 * result.progress)) for key, value in metrics.items()]
        for step, figures in enumerate(result.history, 1):
            points += [Metric(f"steps/{key}", value, ended, step) for key, value in figures.items()]
        params = job.model_dump(exclude={"portion", "data", "config", "until"}, exclude_none=True)
        params |= job.portion.model_dump(exclude_none=True) | job.config
        state = "failed" if result.error else "complete" if result.complete else "stopped early"
        tags = {"arcsweep.state": state, "arcsweep.node": result.node}
        tags["arcsweep.job"] = "" if result.transient else job.id  # The job that need not be logged again.
        if result.error:
            tags["arcsweep.error"] = result.error[-4000:]
        self._client.log_batch(
            self.ids[job.key],
            points,
            [Param(key, str(value)) for key, value in params.items()],
            [RunTag(key, value) for key, value in tags.items()],
        )
        self._client.set_terminated(self.ids[job.key], "FAILED" if result.error else "FINISHED", ended)
        self._logged.add(job.id)
