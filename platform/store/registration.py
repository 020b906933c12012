"""Adds a model to the registry as a new version."""

import json
import tempfile
import time
import warnings
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import mlflow
from filelock import BaseFileLock, FileLock
from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.models.model import ModelInfo

import arcsweep
from arcsweep.evaluation.metrics import metrics_in
from arcsweep.files.arrays import Arrays, as_folder
from arcsweep.model.manifest import Manifest
from platform.cluster.scratch import scratch
from platform.store.descriptions import version_description
from platform.store.locks import create_model
from platform.store.pages import NOTE
from platform.store.registry import CORPUS_TAG, DOMAIN_TAG, Registry, model_name, uri_of
from platform.store.tracking_formats import SWEPT_TAG, has_full_description
from platform.store.version_tags import FRONT_TAG, SIZE_TAG, SPEED_TAG

_WRAPPER = Path(__file__).with_name("pyfunc.py")


def register(
    registry: Registry,
    manifest: Manifest,
    files: Arrays,
    run_id: str,
    card: str,
    costs: Mapping[str, str] | None = None,
) -> ModelVersion:
    """Add a version that holds no alias yet. A run's model is registered again only if it has new scores.

    Args:
        registry: The store.
        manifest: The model's manifest, which names its corpus and domain.
        files: The files of its folder.
        run_id: The run of the trial that trained it.
        card: A few sentences that open its description.
        costs: Its `cost_tags`.

    Returns:
        The new version, or the one that the run has already.
    """
    client = registry.client
    name = model_name(manifest.corpus, manifest.domain)
    create_model(client, name, {CORPUS_TAG: manifest.corpus, DOMAIN_TAG: manifest.domain})
    client.set_registered_model_tag(name, SWEPT_TAG, int(time.time() * 1000))
    tags = _identifying_tags(manifest)
    for version in reversed(registry.versions(name)):
        if version.run_id == run_id and tags.items() <= version.tags.items():
            return _described(client, version, manifest, card)
    tags |= _further_tags(manifest)
    tags |= costs or {}
    with registering_lock(registry):
        logged = _log_model(client, manifest.domain, files, run_id)
        version = client.create_model_version(name, logged.model_uri, run_id, tags, model_id=logged.model_id)
    return _described(client, version, manifest, card)


def cost_tags(words_per_second: float, megabytes: float) -> dict[str, str]:
    """Return the tags with a model's speed and size. A figure that is 0 was not measured, and gets none."""
    tags = {}
    if words_per_second:
        tags[SPEED_TAG] = f"{words_per_second:.0f}"
    if megabytes:
        tags[SIZE_TAG] = f"{megabytes:.2f}"
    return tags


def mark_front(registry: Registry, name: str, sweep: str, front: Container[str]) -> None:
    """Tag the versions of a model that are on a sweep's front, given by their URIs.

    Any that were on it before the sweep was extended lose the tag.
    """
    for version in registry.versions(name):
        is_marked = version.tags.get(FRONT_TAG) == sweep
        if uri_of(version) in front and not is_marked:
            registry.client.set_model_version_tag(name, version.version, FRONT_TAG, sweep)
        elif uri_of(version) not in front and is_marked:
            registry.client.delete_model_version_tag(name, version.version, FRONT_TAG)


def registering_lock(registry: Registry) -> BaseFileLock:
    """Return the lock that this home's sweeps hold while a model of theirs is logged but has no version yet."""
    return FileLock(registry.home.root / "registering.lock")


def logged_model_id(version: ModelVersion) -> str:
    """Return the id of the logged model that holds a version's files."""
    return str(version.source).removeprefix("models:/")


def _identifying_tags(manifest: Manifest) -> dict[str, str]:
    """Return the tags by which a run's model is known to be registered already."""
    tags = {
        f"{split}_{metric}": f"{score:.2f}"
        for split, scores in manifest.scores.items()
        for metric, score in scores.items()
    }
    tags["family"] = manifest.family
    tags["synthetic"] = str(manifest.synthetic).lower()
    tags["gold_tags"] = str(manifest.config.get("gold_tags", False)).lower()
    if "model_labelled" in manifest.config:
        tags["model_labelled"] = "true"
    return tags


def _further_tags(manifest: Manifest) -> dict[str, str]:
    """Return the tags with a model's intervals, the hashes of the sets that it was scored on, and its parent."""
    tags = {}
    for split, margins in manifest.margins.items():
        for metric in metrics_in(margins):
            tags[f"{split}_{metric}_margin"] = f"{margins[metric]:.2f}"
        tags[f"{split}_sentences"] = f"{margins['sentences']:.0f}"
    for key in ("dev_set", "test_set"):
        if key in manifest.data:
            tags[key] = manifest.data[key]
    if manifest.parent:
        tags["parent"] = manifest.parent["model"]
    return tags


def _log_model(client: MlflowClient, name: str, files: Arrays, run_id: str) -> ModelInfo:
    """Log a model's files with their wrapper, as an output of a run."""
    with _reclaimable_temporary_files() as temporary, as_folder(files) as unpacked, _reopened(client, run_id):
        folder = unpacked.rename(temporary / "model")  # MLflow keeps the folder's name.
        # MLflow warns that it cannot check the wrapper's input, which the wrapper does itself. It overrides filters.
        with warnings.catch_warnings(record=True):
            logged: ModelInfo = mlflow.pyfunc.log_model(
                name=name,
                python_model=str(_WRAPPER),
                artifacts={"model": str(folder)},
                pip_requirements=[f"arcsweep=={arcsweep.__version__}"],
            )
    return logged


@contextmanager
def _reclaimable_temporary_files() -> Iterator[Path]:
    """Make a scratch folder the default place for temporary files during the block, and give its path.

    MLflow makes temporary copies of a model and has no option for where. In a scratch folder, they can be reclaimed
    after a kill. `tempfile.tempdir` is the standard library's documented setting for that default.
    """
    usual = tempfile.tempdir
    with scratch() as folder:
        tempfile.tempdir = str(folder)
        try:
            yield folder
        finally:
            tempfile.tempdir = usual


@contextmanager
def _reopened(client: MlflowClient, run_id: str) -> Iterator[None]:
    """Make a run that has ended the active one during the block, and then give it back its own end and status."""
    before = client.get_run(run_id).info
    try:
        with mlflow.start_run(run_id):
            yield
    finally:
        client.set_terminated(run_id, before.status, before.end_time)


def _described(client: MlflowClient, version: ModelVersion, manifest: Manifest, card: str) -> ModelVersion:
    """Give a version and its logged model their description and their link, but keep what a user wrote."""
    text = version_description(manifest, str(version.version), card)
    link = json.dumps([{"name": version.name, "version": str(version.version)}])
    with suppress(MlflowException):  # A user may have deleted the logged model, which leaves its files.
        logged = client.get_logged_model(logged_model_id(version))
        client.set_logged_model_tags(logged.model_id, {"mlflow.modelVersions": link, NOTE: text} | logged.tags)
    if has_full_description(version, card):
        return version
    return client.update_model_version(version.name, version.version, text)
