"""Opens the MLflow store, and supplies what its client lacks."""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import mlflow
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from arcsweep.errors import InputError
from platform.store.database import relocate, warn_if_on_network
from platform.store.home import Home

EXPERIMENT = "arcsweep"
STORE_ERRORS = (MlflowException, OSError, sqlite3.OperationalError)
STALE_LOCK_SECONDS = 30


def store_uri(home: Home, uri: str | None) -> str:
    return uri or f"sqlite:///{home.database}"


def open_store(home: Home, uri: str | None, create: bool = False) -> tuple[MlflowClient, str]:
    """A client, and the id of our experiment. The store becomes the one that MLflow's own functions use."""
    if not (uri or create or home.database.exists()):
        raise InputError(
            f"{home.root} holds no sweep yet. Run `python -m platform.sweep --domain all`, or correct --home."
        )
    if (location := store_uri(home, uri)).startswith("databricks"):
        raise InputError(
            "Databricks is not supported: it names experiments and models in its own way. "
            "Give --tracking-uri an MLflow server or a database, or unset MLFLOW_TRACKING_URI."
        )
    is_own = location == store_uri(home, None)
    if create and is_own:
        warn_if_on_network(home.root)
    logging.getLogger("mlflow").setLevel(logging.CRITICAL)  # It logs the traceback of errors that it also raises.
    mlflow.set_tracking_uri(location)
    mlflow.set_registry_uri(location)
    try:
        home.root.mkdir(parents=True, exist_ok=True)
        with FileLock(home.root / "mlflow.lock"):  # Two processes that create one database race on its schema.
            client, artifacts = MlflowClient(), home.artifacts.as_uri()
            if experiment := client.get_experiment_by_name(EXPERIMENT):
                if experiment.lifecycle_stage == "deleted":
                    client.restore_experiment(experiment.experiment_id)
                if is_own and experiment.artifact_location != artifacts and home.artifacts.is_dir():
                    relocate(home.database, experiment.artifact_location, artifacts)
                return client, experiment.experiment_id
            tags = {"mlflow.experimentKind": "custom_model_development"}
            return client, client.create_experiment(
                EXPERIMENT, None if location.startswith("http") else artifacts, tags
            )
    except Exception as error:  # Each kind of database fails in its own ways.
        raise InputError(
            f"the MLflow store cannot be opened. Check --home and --tracking-uri. The cause: {error}"
        ) from None


def every_page(search: Callable[..., Any]) -> Iterator[Any]:
    token = None
    while token != "":
        yield from (page := search(page_token=token))
        token = page.token or ""


def search_runs(client: MlflowClient, experiment: str, condition: str) -> Iterator[Run]:
    """Newest first."""
    return every_page(partial(client.search_runs, [experiment], condition))


@contextmanager
def reopened(client: MlflowClient, run_id: str) -> Iterator[None]:
    """Make a run that has ended the active one for a while. MLflow would then give it a new end and status."""
    before = client.get_run(run_id).info
    try:
        with mlflow.start_run(run_id):
            yield
    finally:
        client.set_terminated(run_id, before.status, before.end_time)


def create_model(client: MlflowClient, name: str, tags: dict[str, str]) -> bool:
    """Whether this call made it. Of any number that try at once, one does."""
    try:
        client.create_registered_model(name, tags)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
        return False
    return True


@contextmanager
def locked(client: MlflowClient, name: str) -> Iterator[None]:
    """A lock across machines, for a few calls. It is an empty registered model, since MLflow has no other."""
    lock, seen = f"arcsweep-lock.{name}", dict[int, float]()
    while not create_model(client, lock, {}):
        for model in client.search_registered_models(f"name = '{lock}'"):
            if time.monotonic() > seen.setdefault(model.creation_timestamp, time.monotonic() + STALE_LOCK_SECONDS):
                client.delete_registered_model(lock)  # Its holder was killed.
        time.sleep(0.2)
    try:
        yield
    finally:
        client.delete_registered_model(lock)
