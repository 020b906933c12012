"""Copies a sweep's journal to MLflow: a parent run, and a child run for each configuration."""

import json
import subprocess
import time
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from mlflow.entities import Metric, Param, Run, RunTag

import arcsweep
from arcsweep.files import digest
from platform.registry import Registry
from platform.sweep.journal import Journal, Result
from platform.sweep.plan import Plan

FORMAT = 1
_PRIVATE = {"tracking_uri", "storage", "address"}  # These can hold passwords.


def code_version() -> dict[str, str]:
    """The release, and the commit if this was installed from git or runs in its checkout."""
    origin = json.loads(distribution("arcsweep").read_text("direct_url.json") or "{}")
    commit = origin.get("vcs_info", {}).get("commit_id", "")
    if ((root := Path(arcsweep.__file__).parents[1]) / ".git").exists():
        command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        commit = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return {"arcsweep.version": arcsweep.__version__} | ({"mlflow.source.git.commit": commit} if commit else {})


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
        found = list(self._search(f"tags.`arcsweep.id` = '{self._tags['arcsweep.id']}'"))
        self.ids: dict[str, str] = {run.data.tags.get("arcsweep.key", ""): run.info.run_id for run in found}
        self._logged = {run.data.tags.get("arcsweep.job") for run in found if run.info.status != "RUNNING"}
        if "" not in self.ids:
            title = settings.name + " (synthetic)" * corpus.synthetic
            self.ids[""] = self._client.create_run(self._experiment, tags=self._tags, run_name=title).info.run_id
            params = settings.request.model_dump(mode="json", exclude_none=True, exclude=_PRIVATE)
            self.log(
                self.parent, params=params | {"corpus": corpus.name, "search": settings.search, "batch": settings.batch}
            )
        self._client.update_run(self.parent, "RUNNING")

    @property
    def parent(self) -> str:
        return self.ids[""]

    def catch_up(self) -> None:
        for result in self._journal.latest.values():
            if result.job.id not in self._logged:
                self._log_result(result)
                self._logged.add(result.job.id)

    def finish(self, status: str, folder: Path) -> None:
        """Log the sweep's files, and end its run."""
        self._client.log_dict(
            self.parent, self._journal.settings.sections if self._journal.settings else {}, "space.json"
        )
        for path in (folder / "result.json", folder / "predictions"):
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

    def _log_result(self, result: Result) -> None:
        job = result.job
        if job.key not in self.ids:
            kind = job.config["method"] if job.stage == "mapper" else job.family
            tags = self._tags | {"mlflow.parentRunId": self.parent, "arcsweep.key": job.key}
            began = int((time.time() - result.seconds) * 1000)
            self.ids[job.key] = self._client.create_run(
                self._experiment, began, tags, f"{job.stage}-{kind}-{job.key[:6]}"
            ).info.run_id
        metrics = {
            f"dev/{domain}/{name}": score for domain, scores in result.scores.items() for name, score in scores.items()
        }
        if result.scores:
            metrics |= {f"dev_{name}": result.mean(self._domains, name) for name in ("uas", "las")}
        params = (
            job.model_dump(include={"stage", "family", "seed", "parser", "thresholds"}, exclude_none=True) | job.config
        )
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
        self._client.set_terminated(self.ids[job.key], "FAILED" if result.error else "FINISHED")

    def _search(self, condition: str) -> Iterator[Run]:
        token = None
        while token != "":
            yield from (page := self._client.search_runs([self._experiment], condition, page_token=token))
            token = page.token or ""
