"""The MLflow run that stands for a whole sweep. It has the settings and the result, and trials are its children."""

import json
import shutil
import subprocess
import time
from collections.abc import Iterable, Mapping
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from mlflow.artifacts import load_dict
from mlflow.entities import Metric, Param, Run
from mlflow.exceptions import MlflowException

import arcsweep
from arcsweep.errors import InputError
from arcsweep.files.hashes import digest
from arcsweep.results import error_tables
from arcsweep.results.sweep import SweepResult
from platform.store.formats import FORMAT
from platform.store.registry import Registry
from platform.store.tracking_formats import FORMAT_TAG, JOBS_TAG, jobs_of, settings_of
from platform.sweep.engine.journal import RESULT
from platform.sweep.results.examiner import PREDICTIONS
from platform.sweep.results.overview import headline
from platform.sweep.results.trial_runs import numbers_in
from platform.sweep.spec.request import DEFAULT_CORPUS, Request
from platform.sweep.spec.settings import Settings, Spec

SWEEP_ID_TAG = "arcsweep.id"
_PAUSED_TAG = "arcsweep.paused"  # The milliseconds since the run's start in which no driver ran the sweep.
_SETTINGS_FILE = "settings.json"
_PRIVATE_OPTIONS = {"tracking_uri", "storage", "address", "inherited"}  # They say where it ran, and can hold passwords.


class ParentRun:
    """A sweep's own run.

    Attributes:
        id: The run's id. It is empty until the run has been found in the store, or `begin` has made it.
        tags: The tags that it shares with all its children.
    """

    def __init__(self, registry: Registry, spec: Spec) -> None:
        self.id = ""
        self.tags = _sweep_tags(spec)
        self._client = registry.client
        self._experiment = registry.experiment
        self._spec = spec
        self._paused: int | None = None

    def begin(self, last_trial_ended: float) -> None:
        """Create the run or set it running again, and log the settings. It is safe to call again.

        Args:
            last_trial_ended: When the journal's last trial ended, in seconds since the epoch, or 0 if it has none.
        """
        settings = self._spec.settings
        if not self.id:
            title = f"{settings.name} (synthetic)" if self._spec.inputs.corpus.synthetic else settings.name
            self.id = self._client.create_run(self._experiment, tags=self.tags, run_name=title).info.run_id
            self._paused = 0
        run = self._client.get_run(self.id)
        if self._paused is None:
            self._paused = _now() - _end_without_pauses(run, last_trial_ended)
        if not run.data.params:  # MLflow lets no parameter change, though a resumed sweep's options may.
            self._log_params(self._options())
        self._log_params({"train_sentences": len(self._spec.inputs.train)})
        if self._paused:
            self._client.set_tag(self.id, _PAUSED_TAG, self._paused)
        self._client.update_run(self.id, "RUNNING")
        public = settings.model_dump(mode="json", exclude={"request": _PRIVATE_OPTIONS})
        self._client.log_dict(self.id, public, _SETTINGS_FILE)

    def log_result(self, result: SweepResult, folder: Path) -> None:
        """Log the files in the sweep's folder, and every number of the result as a metric named by its path."""
        self._log_metrics(headline(result).items())  # MLflow lists metrics in the order in which they came.
        self._log_metrics(numbers_in(result.as_json()))
        for name in ("exhibits.json", error_tables.FILE, PREDICTIONS, RESULT):
            if (folder / name).exists():
                self._client.log_artifact(self.id, str(folder / name))

    def end(self, status: str) -> None:
        """End the run. MLflow shows the time from start to end as the duration, so the end is earlier by any pauses."""
        self._client.set_terminated(self.id, status, _now() - (self._paused or 0))

    def _options(self) -> dict[str, Any]:
        settings = self._spec.settings
        options = settings.request.model_dump(mode="json", exclude_none=True, exclude=_PRIVATE_OPTIONS)
        options["corpus_option"] = options.get("corpus", DEFAULT_CORPUS)
        return options | {"corpus": self._spec.inputs.corpus.name, "search": settings.search, "batch": settings.batch}

    def _log_params(self, params: Mapping[str, object]) -> None:
        self._client.log_batch(self.id, params=[Param(key, str(value)) for key, value in params.items()])

    def _log_metrics(self, metrics: Iterable[tuple[str, float]]) -> None:
        self._client.log_batch(self.id, metrics=[Metric(key, value, _now(), 0) for key, value in metrics])


def recorded_settings(registry: Registry, present: Request, run_id: str) -> Settings:
    """Return the settings of a trial's sweep, with that trial's jobs as the ones to refit.

    Args:
        registry: The store.
        present: The request that asks for the refit. It gives the options that are never logged.
        run_id: The trial's run.
    """
    try:
        trial = registry.client.get_run(run_id)
    except MlflowException as error:
        remedy = "Give a key that `python -m platform.trials` prints, or a run's id from the MLflow UI."
        raise InputError(f"--refit: {error.message}. {remedy}") from None
    if JOBS_TAG not in trial.data.tags:
        raise InputError(f"--refit: run {run_id} is not a trial. Give the id of one of a sweep's child runs.")
    sweep = registry.client.get_run(trial.data.tags["mlflow.parentRunId"])
    settings = settings_of(sweep, load_dict(f"{sweep.info.artifact_uri}/{_SETTINGS_FILE}"))
    settings["request"] |= present.model_dump(include=_PRIVATE_OPTIONS)
    return Settings.model_validate(settings | {"refit": jobs_of(trial)})


def _sweep_tags(spec: Spec) -> dict[str, str]:
    settings = spec.settings
    tags = {
        FORMAT_TAG: str(FORMAT),
        "arcsweep.sweep": settings.name,
        SWEEP_ID_TAG: digest(settings.name, settings.started),  # Two homes may use one name on one server.
        "arcsweep.corpus": spec.inputs.corpus.name,
        "arcsweep.synthetic": str(spec.inputs.corpus.synthetic).lower(),
        "arcsweep.version": arcsweep.__version__,
    }
    tags |= {f"arcsweep.data.{part}": part_hash for part, part_hash in settings.data.items()}
    if commit := _git_commit():
        tags["mlflow.source.git.commit"] = commit
    return tags


def _git_commit() -> str:
    """Return the commit, if Arcsweep was installed from git, or runs in its checkout on a machine with git."""
    root = Path(arcsweep.__file__).parents[1]
    if (root / ".git").exists() and shutil.which("git"):
        command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()
    origin = json.loads(distribution("arcsweep").read_text("direct_url.json") or "{}")
    return str(origin.get("vcs_info", {}).get("commit_id", ""))


def _end_without_pauses(run: Run, last_trial_ended: float) -> int:
    """Return when a sweep would have stopped if it had never paused, in milliseconds."""
    times = [run.info.start_time, run.info.end_time or 0]
    if run.info.status == "RUNNING":  # Its driver was killed, and is taken to have worked until its last trial.
        times.append(int(1000 * last_trial_ended) - int(run.data.tags.get(_PAUSED_TAG, 0)))
    return int(max(times))


def _now() -> int:
    """Return the time in milliseconds since the epoch, as MLflow counts it."""
    return int(time.time() * 1000)
