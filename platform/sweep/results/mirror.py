"""Copies a sweep's journal to MLflow: a parent run, and a child run for each configuration."""

import json
import re
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from mlflow.artifacts import load_dict
from mlflow.entities import Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException

import arcsweep
from arcsweep.errors import InputError
from arcsweep.files.hashes import digest
from arcsweep.results import error_tables
from arcsweep.results.sweep import SweepResult
from platform.store.database import RunRecord, insert_runs
from platform.store.formats import FORMAT
from platform.store.outbox import Outbox
from platform.store.pages import HAS_WON, NOTE, WINNER
from platform.store.registry import Registry
from platform.store.tracking import STORE_ERRORS, search_runs
from platform.sweep.engine.journal import RESULT, Journal, Result
from platform.sweep.results.overview import headline, sweep_description, winners
from platform.sweep.spec.request import Request
from platform.sweep.spec.settings import Settings, Spec
from trainables.dataset import Taught
from trainables.job import TrialJob

BATCH = 1_000  # The most runs in one transaction, which keeps other writers waiting.
_NOT_IN_KEYS = re.compile(r"[^\w./ -]")  # A family may name a metric in a way that MLflow refuses.
_SETTINGS = "settings.json"
_WRITTEN = "arcsweep.described"  # A tag with the hash of the description that a sweep gave the run.
_PAUSED = "arcsweep.paused"  # A tag of the parent run, in milliseconds.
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


def _now() -> int:
    return int(time.time() * 1000)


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
        self._legs = defaultdict[str, dict[str, Result]](dict)  # By key and id. A trial may be stopped and continued.
        for result in journal.results.values():
            self._legs[result.job.key][result.job.id] = result
        self._paused: int | None = None  # The milliseconds since the parent run's start in which no driver ran it.
        self._look()
        self._outbox = Outbox(self._look)
        self.patiently = self._outbox.patiently
        self.patiently(lambda: self._begin(spec))
        self.add(*journal.latest.values())

    @property
    def parent(self) -> str:
        return self.ids[""]

    def add(self, *results: Result) -> None:
        for result in results:
            self._legs[result.job.key][result.job.id] = result
        self._waiting += results
        self._outbox.put(self._log_waiting)

    def catch_up(self) -> None:
        """Wait until every result is in the store."""
        self._outbox.flush()

    def finish(self, result: SweepResult, folder: Path) -> None:
        """Every number in the result becomes a metric of the parent run, named by its path in the JSON."""
        for metrics in (headline(result).items(), _numbers(result.as_json())):  # MLflow lists them as they came.
            self._log(self.parent, [Metric(key, value, _now(), 0) for key, value in metrics], {}, {})
        for path in (folder / name for name in ("exhibits.json", error_tables.FILE, "predictions", RESULT)):
            if path.exists():
                self._client.log_artifact(self.parent, str(path))
        self._describe(self.parent, sweep_description(result, self._experiment, self.ids))
        self._mark_winners(result)
        self._end("FINISHED" if result.domains else "FAILED")

    def abandon(self) -> None:
        """End the parent run early, if the store answers. What it lacks comes when the sweep is resumed."""
        self._outbox.close()
        with suppress(*STORE_ERRORS):
            self._end("KILLED")

    def _end(self, status: str) -> None:
        """MLflow shows the time from start to end as the duration, so the end is earlier by any pauses."""
        self._client.set_terminated(self.parent, status, _now() - (self._paused or 0))

    def _describe(self, run: str, text: str) -> None:
        """A description that a user wrote or edited stays."""
        tags = self._client.get_run(run).data.tags
        if not tags.get(NOTE) or tags.get(_WRITTEN) == digest(tags[NOTE]):
            self._log(run, [], {}, {NOTE: text, _WRITTEN: digest(text)})

    def _mark_winners(self, result: SweepResult) -> None:
        """A sweep that was extended may have had others."""
        won = winners(result, self._experiment)
        for run in search_runs(self._client, self._experiment, f"{self._own} and {HAS_WON}"):
            if run.data.tags["arcsweep.key"] not in won:
                self._describe(run.info.run_id, "")
                self._client.delete_tag(run.info.run_id, WINNER)
        for key, (domains, text) in won.items():
            self._client.set_tag(self.ids[key], WINNER, domains)
            self._describe(self.ids[key], text)

    @property
    def _own(self) -> str:
        return f"tags.`arcsweep.id` = '{self._tags['arcsweep.id']}'"

    def _look(self) -> None:
        for run in search_runs(self._client, self._experiment, self._own):
            self.ids[run.data.tags.get("arcsweep.key", "")] = run.info.run_id
            if run.info.status != "RUNNING":
                self._logged.add(run.data.tags.get("arcsweep.job", ""))

    def _begin(self, spec: Spec) -> None:
        settings, corpus = spec.settings, spec.inputs.corpus
        if "" not in self.ids:
            title = settings.name + " (synthetic)" * corpus.synthetic
            self.ids[""] = self._client.create_run(self._experiment, tags=self._tags, run_name=title).info.run_id
            self._paused = 0
        parent = self._client.get_run(self.parent)
        if self._paused is None:
            self._paused = _now() - self._worked_until(parent)
        if not parent.data.params:
            params = settings.request.model_dump(mode="json", exclude_none=True, exclude=_PRIVATE)
            params["corpus_option"] = params.get("corpus", "gum-ewt")
            params |= {"corpus": corpus.name, "search": settings.search, "batch": settings.batch}
            self._log(self.parent, [], params, {})
        self._log(self.parent, [], {"train_sentences": len(spec.inputs.train)}, {})  # Earlier releases left it out.
        if self._paused:
            self._client.set_tag(self.parent, _PAUSED, self._paused)
        self._client.update_run(self.parent, "RUNNING")
        self._client.log_dict(self.parent, settings.model_dump(mode="json", exclude={"request": _PRIVATE}), _SETTINGS)

    def _worked_until(self, parent: Run) -> int:
        """When the sweep would have stopped, but for its pauses. A driver that was killed worked to its last trial."""
        last = int(1000 * max((one.ended for one in self._journal.results.values()), default=0))
        last -= int(parent.data.tags.get(_PAUSED, 0))
        return int(max(parent.info.start_time, parent.info.end_time or 0, last * (parent.info.status == "RUNNING")))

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
        job = result.job
        legs = [one for one in list(self._legs[job.key].values()) if one.job.until < job.until] + [result]
        start, seconds = int(1000 * (legs[0].ended - legs[0].seconds)), sum(one.seconds for one in legs)
        chain = [step.model_dump(exclude={"until"}) for step in self._journal.chain(job)]
        tags = self._tags | {"mlflow.parentRunId": self.parent, "arcsweep.key": job.key}
        tags |= {"arcsweep.jobs": json.dumps(chain), "arcsweep.state": result.state, "arcsweep.node": result.node}
        tags["arcsweep.job"] = "" if result.transient else job.id  # The job that need not be logged again.
        tags |= {"arcsweep.error": result.error[-4000:]} if result.error else {}
        logged = max((len(one.history) for one in legs[:-1] if one.job.id in self._logged), default=0)
        return RunRecord(
            f"{job.stage}-{job.variant}{'-taught' * isinstance(job.dataset.trees, Taught)}-{job.key[:6]}",
            start,
            start + int(1000 * seconds),
            "FAILED" if result.error else "FINISHED",
            tags,
            {key: str(value) for key, value in job.params().items() if key not in job.unused()},
            [(_NOT_IN_KEYS.sub("_", key), value, step) for key, value, step in self._metrics(result, seconds, logged)],
        )

    def _metrics(self, result: Result, seconds: float, logged: int) -> Iterator[tuple[str, float, int]]:
        """A step is an epoch, and the first `logged` are in the store already.

        A finished trial with no curve has the step 100, which follows any that earlier releases gave it.
        """
        last = {f"dev_{name}": result.mean(self._domains, name) for name in ("las", "uas") if result.scores}
        last |= result.metrics | {"seconds": seconds} | dict(_numbers(result.scores, "dev"))
        for step, figures in list(enumerate(result.history, 1))[logged:]:
            yield from ((f"steps/{key}", value, step) for key, value in figures.items())
            if "loss" in figures and step < len(result.history):
                yield "loss", figures["loss"], step
        yield from ((key, value, len(result.history) or 100 * result.complete) for key, value in last.items())
