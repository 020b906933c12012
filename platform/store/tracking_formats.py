"""Reads what earlier releases logged to MLflow as if this one had logged it.

A run's tag gives the format of the settings and jobs that it holds, and `formats.py` upgrades those. The other facts
here were added within a format, so they are filled in wherever they are absent.
"""

import json
from collections.abc import Callable, Iterable
from typing import Any

from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion, RegisteredModel

from arcsweep.errors import InputError
from arcsweep.results.sweep import SweepResult
from platform.store.formats import FORMAT, upgraded_job, upgraded_settings

FORMAT_TAG = "arcsweep.format"
JOBS_TAG = "arcsweep.jobs"  # The tag of a trial's run that holds its job, after those that it builds on.
SWEPT_TAG = "arcsweep.swept"  # The tag of a registered model that says when a sweep last offered it a version.


def check_format(run: Run) -> None:
    """Refuse a run that a newer release logged."""
    if _format(run) > FORMAT:
        raise InputError(f"sweep {run.info.run_name} was logged by a newer release. Upgrade Arcsweep.")


def settings_of(sweep: Run, stored: dict[str, Any]) -> dict[str, Any]:
    """Return a sweep's settings in the present format, given its parent run and that run's file of settings."""
    return upgraded_settings(stored, _format(sweep))


def jobs_of(trial: Run) -> list[dict[str, Any]]:
    """Return the jobs of a trial's run in the present format. The last is its own."""
    return [upgraded_job(job, _format(trial)) for job in json.loads(trial.data.tags[JOBS_TAG])]


def params_of(sweep: Run, result: SweepResult) -> dict[str, str]:
    """Return the parameters of a sweep's parent run, with all that this release logs."""
    params = dict(sweep.data.params)
    params.setdefault("corpus_option", params["corpus"])
    if "train_sentences" not in params:
        counts = [_gold_sentences(winner.config) for winner in result.domains.values()]
        params["train_sentences"] = str(max(counts, default=0))
    return params


def last_swept(model: RegisteredModel, versions_of: Callable[[str], Iterable[ModelVersion]]) -> int:
    """Return when a sweep last offered a model a version, in milliseconds. Without a tag, its newest version says."""
    if SWEPT_TAG in model.tags:
        return int(model.tags[SWEPT_TAG])
    return max((int(version.creation_timestamp) for version in versions_of(model.name)), default=0)


def has_full_description(version: ModelVersion, card: str) -> bool:
    """Return whether a version has our whole description or a user's, and not just the card that it once was given."""
    return bool(version.description) and version.description != card


def is_corpus_without_sample(sweeps: Iterable[Run], name: str, source: str, train_hash: str) -> bool:
    """Return whether a corpus is the one that these sweeps ran on, when no sample of their sentences was kept.

    Args:
        sweeps: The parent runs of the sweeps that registered models under `name`.
        name: The name that the corpus would take.
        source: The corpus's path or published name.
        train_hash: The hash of its training trees.
    """
    for sweep in sweeps:
        params = sweep.data.params
        their_source = params.get("train", params.get("corpus_option", name))
        if their_source == source or sweep.data.tags["arcsweep.data.train"] == train_hash:
            return True
    return False


def _format(run: Run) -> int:
    return int(run.data.tags[FORMAT_TAG])


def _gold_sentences(config: dict[str, Any]) -> int:
    """Return the number of sentences that a winner learnt from, less the model-labelled ones."""
    return int(config.get("sentences", 0) - config.get("model_labelled", {}).get("sentences", 0))
