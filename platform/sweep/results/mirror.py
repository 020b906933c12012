"""Copies a sweep's journal to MLflow: a parent run, and a child run for each configuration."""

import json
import re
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
from arcsweep.errors import InputError
from arcsweep.files import digest
from dashboards.result import SweepResult
from platform.store.database import RunRecord, insert_runs
from platform.store.formats import FORMAT
from platform.store.outbox import Outbox
from platform.store.registry import Registry
from platform.store.tracking import STORE_ERRORS, search_runs
from platform.sweep.engine.journal import RESULT, Journal, Result
from platform.sweep.spec.request import Request
from platform.sweep.spec.settings import Settings, Spec
from trainables.dataset import Taught
from trainables.job import TrialJob

BATCH = 1_000  # The most runs in one transaction, which keeps other writers waiting.
_NOT_IN_KEYS = re.compile(r"[^\w./ -]")  # A family may name a metric in a way that MLflow refuses.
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


def recorded_settings(registry: Registry, now: Request, run_id: str) -> Settings:
    """The settings of a trial's sweep, with that trial's jobs as the ones to refit."""
    try:
        tags = registry.client.get_run(run_id).data.tags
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


class Mirror:
    """A thread logs each result, so trials never wait for MLflow.

    At the start and after every failure it looks at what the store holds, so that nothing is logged twice.
    """

    def __init__(self, registry: Registry, spec: Spec, journal: Journal) -> None:
        self.registry, self._client, self._experiment = registry, registry.client, registry.experiment
        self._journal, self._domains = journal, spec.domains
        settings, corpus = spec.settings, spec.inputs.corpus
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
        self._waiting: list[Result] = []
        self._look()
        self._outbox = Outbox(self._look)
        self.patiently = self._outbox.patiently
        self.patiently(lambda: self._begin(spec))
        self.add(*journal.latest.values())

    @property
    def parent(self) -> str:
        return self.ids[""]

    def add(self, *results: Result) -> None:
        self._waiting += results
        self._outbox.put(self._log_waiting)

    def catch_up(self) -> None:
        """Wait until every result is in the store."""
        self._outbox.flush()

    def finish(self, result: SweepResult, folder: Path) -> None:
        """Every number in the result becomes a metric of the parent run, named by its path in the JSON."""
        now = int(time.time() * 1000)
        self._log(self.parent, [Metric(key, value, now, 0) for key, value in _numbers(result.as_json())], {}, {})
        for path in (folder / RESULT, folder / "exhibits.json", folder / "predictions"):
            if path.exists():
                self._client.log_artifact(self.parent, str(path))
        self._client.set_terminated(self.parent, "FINISHED" if result.domains else "FAILED")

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

    def _begin(self, spec: Spec) -> None:
        settings, corpus = spec.settings, spec.inputs.corpus
        if "" not in self.ids:
            title = settings.name + " (synthetic)" * corpus.synthetic
            self.ids[""] = self._client.create_run(self._experiment, tags=self._tags, run_name=title).info.run_id
        if not self._client.get_run(self.parent).data.params:
            params = settings.request.model_dump(mode="json", exclude_none=True, exclude=_PRIVATE)
            params["corpus_option"] = params.get("corpus", "gum-ewt")
            params |= {"corpus": corpus.name, "search": settings.search, "batch": settings.batch}
            self._log(self.parent, [], params, {})
        self._client.update_run(self.parent, "RUNNING")
        self._client.log_dict(self.parent, settings.model_dump(mode="json", exclude={"request": _PRIVATE}), _SETTINGS)

    def _log(self, run: str, metrics: list[Metric], params: dict[str, Any], tags: dict[str, str]) -> None:
        pairs = [Param(key, str(value)) for key, value in params.items()]
        self._client.log_batch(run, metrics, pairs, [RunTag(key, value) for key, value in tags.items()])

    def _log_waiting(self) -> None:
        """A home's own database takes all the new runs at once. A server takes three calls for each."""
        while batch := self._waiting[:BATCH]:
            new = {one.job.key: one for one in reversed(batch) if one.job.key not in self.ids}
            if database := self.registry.database:
                ids = insert_runs(database, self._experiment, list(map(self._record, new.values())))
                self.ids |= dict(zip(new, ids, strict=True))
                self._logged |= {result.job.id for result in new.values()}
            for result in batch:
                if result.job.id not in self._logged:
                    self._log_result(result.job, self._record(result))
                del self._waiting[0]

    def _log_result(self, job: TrialJob, run: RunRecord) -> None:
        if job.key not in self.ids:
            self.ids[job.key] = self._client.create_run(self._experiment, run.start, run.tags, run.name).info.run_id
        points = [Metric(key, value, run.end, step) for key, value, step in run.metrics]
        self._log(self.ids[job.key], points, run.params, run.tags)
        self._client.set_terminated(self.ids[job.key], run.status, run.end)
        self._logged.add(job.id)

    def _record(self, result: Result) -> RunRecord:
        """Its times are the trial's own, so a record that comes late or twice is the same record."""
        job, ended = result.job, int(result.ended * 1000)
        chain = [step.model_dump(exclude={"until"}) for step in self._journal.chain(job)]
        tags = self._tags | {"mlflow.parentRunId": self.parent, "arcsweep.key": job.key}
        tags |= {"arcsweep.jobs": json.dumps(chain), "arcsweep.state": result.state, "arcsweep.node": result.node}
        tags["arcsweep.job"] = "" if result.transient else job.id  # The job that need not be logged again.
        tags |= {"arcsweep.error": result.error[-4000:]} if result.error else {}
        last = dict(_numbers(result.scores, "dev")) | result.metrics | {"seconds": result.seconds}
        last |= {f"dev_{name}": result.mean(self._domains, name) for name in ("uas", "las") if result.scores}
        metrics = [(key, value, round(100 * result.progress)) for key, value in last.items()]
        for step, figures in enumerate(result.history, 1):
            metrics += [(f"steps/{key}", value, step) for key, value in figures.items()]
        return RunRecord(
            f"{job.stage}-{job.variant}{'-taught' * isinstance(job.dataset.trees, Taught)}-{job.key[:6]}",
            ended - int(result.seconds * 1000),
            ended,
            "FAILED" if result.error else "FINISHED",
            tags,
            {key: str(value) for key, value in job.params().items()},
            [(_NOT_IN_KEYS.sub("_", key), value, step) for key, value, step in metrics],
        )
