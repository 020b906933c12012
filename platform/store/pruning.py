"""Deletes versions and what killed sweeps left behind, and says which versions must stay."""

import time
from collections.abc import Container
from contextlib import suppress
from functools import partial

from mlflow.entities import LoggedModel
from mlflow.entities.model_registry import ModelVersion, RegisteredModel

from platform.cluster.scratch import reclaim_scratch
from platform.store.aliases import Aliases
from platform.store.artifacts import delete_artifacts
from platform.store.registration import logged_model_id, registering_lock
from platform.store.registry import Registry
from platform.store.tracking import every_page, search_runs

ABANDONED_SECONDS = 3600  # A logged model that has had no version for this long will never get one.
SERVED_SECONDS = 24 * 3600  # For so long after a server has marked a version, it is taken to be still served.
_SERVED_TAG = "arcsweep.served"
_MODEL_PARAMS = {"--from": "parent", "--teacher": "teacher"}  # Each option that names a model, and its parameter.


def mark_served(registry: Registry, version: ModelVersion) -> None:
    """Note that a server still serves this version, though its alias has moved on."""
    registry.client.set_model_version_tag(version.name, version.version, _SERVED_TAG, str(int(time.time())))


def reasons_to_keep(registry: Registry, model: RegisteredModel) -> dict[str, str]:
    """Return the reason to keep each version, by number, without which a server, a rollback or a resume would fail."""
    reasons = {}
    for version in registry.versions(model.name):
        if time.time() - int(version.tags.get(_SERVED_TAG, 0)) < SERVED_SECONDS:
            reasons[str(version.version)] = "a server has served it within a day, in place of a newer version"
    prefix = f"models:/{model.name}/"
    for option, param in _MODEL_PARAMS.items():
        for run in search_runs(registry.client, registry.experiment, f"params.{param} LIKE '{prefix}%'"):
            uri = run.data.params[param]
            if uri.startswith(prefix):  # In LIKE, a name's `_` matches any character.
                sweep = run.data.tags["arcsweep.sweep"]
                reasons[uri.removeprefix(prefix)] = f"sweep {sweep} has it as {option}, and needs it to be resumed"
    for alias in model.aliases:
        if previous := Aliases(registry).previous_holder(model.name, alias):
            reasons[str(previous.version)] = f"a rollback of {alias} returns to it"
    return reasons


def delete_version(registry: Registry, version: ModelVersion) -> None:
    """Delete a version and its files."""
    location = registry.location(version)
    registry.client.delete_model_version(version.name, version.version)
    _delete_logged_model(registry, logged_model_id(version), location)


def reclaim(registry: Registry, own_runs: Container[str] = ()) -> int:
    """Delete the scratch folders of killed sweeps, and the models that they logged but never registered.

    Args:
        registry: The store.
        own_runs: The ids of runs for which no other process can be registering a model.

    Returns:
        The number of models that were deleted.
    """
    reclaim_scratch()
    client = registry.client
    with registering_lock(registry):
        logged = list(every_page(partial(client.search_logged_models, [registry.experiment])))
        registered = {version.source for version in every_page(client.search_model_versions)}
        unregistered = [model for model in logged if model.model_uri not in registered]
        abandoned = [model for model in unregistered if _is_abandoned(registry, model, own_runs)]
        for model in abandoned:
            _delete_logged_model(registry, model.model_id, model.artifact_location)
    return len(abandoned)


def _is_abandoned(registry: Registry, model: LoggedModel, own_runs: Container[str]) -> bool:
    """Return whether a logged model that has no version is a sweep's, and is not being registered at this moment."""
    if not model.source_run_id:
        return False
    runs = search_runs(registry.client, registry.experiment, f"run_id = '{model.source_run_id}'")
    # A sweep names a logged model after a domain that its run was scored on. Any other is a user's.
    if not any(f"dev/{model.name}/uas" in run.data.metrics for run in runs):
        return False
    if registry.database:  # The lock keeps out all who use the home's own store, but not other machines on a server.
        return True
    is_old = time.time() - model.creation_timestamp / 1000 > ABANDONED_SECONDS
    return is_old or model.source_run_id in own_runs


def _delete_logged_model(registry: Registry, model_id: str, location: str) -> None:
    delete_artifacts(location)
    with suppress(OSError):  # MLflow leaves this folder empty, if the files were in the home.
        (registry.home.artifacts / "models" / model_id).rmdir()
    registry.client.delete_logged_model(model_id)
