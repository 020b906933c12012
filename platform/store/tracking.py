"""Opens the MLflow store, and searches it a page at a time."""

import logging
import sqlite3
from collections.abc import Callable, Iterator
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
STORE_ERRORS = (MlflowException, OSError, sqlite3.OperationalError)  # What a store that is down or full raises.


def store_uri(home: Home, uri: str | None) -> str:
    """Return the tracking URI that was given, or else that of the home's own database."""
    return uri or f"sqlite:///{home.database}"


def is_own_store(home: Home, uri: str | None) -> bool:
    """Return whether a tracking URI means the home's own database."""
    return store_uri(home, uri) == store_uri(home, None)


def open_store(home: Home, uri: str | None, create: bool = False) -> tuple[MlflowClient, str]:
    """Open a store, which becomes the one that MLflow's own functions use.

    Args:
        home: The home folder.
        uri: The value of --tracking-uri.
        create: Whether to create the home's database if it has none.

    Returns:
        A client, and the id of our experiment.
    """
    if not (uri or create or home.database.exists()):
        raise InputError(
            f"{home.root} holds no sweep yet. Run `python -m platform.sweep --domain all`, or correct --home."
        )
    location = store_uri(home, uri)
    if location.startswith("databricks"):
        raise InputError(
            "Databricks is not supported: it names experiments and models in its own way. "
            "Give --tracking-uri an MLflow server or a database, or unset MLFLOW_TRACKING_URI."
        )
    if create and is_own_store(home, uri):
        warn_if_on_network(home.root)
    logging.getLogger("mlflow").setLevel(logging.CRITICAL)  # It logs the traceback of errors that it also raises.
    mlflow.set_tracking_uri(location)
    mlflow.set_registry_uri(location)
    try:
        home.root.mkdir(parents=True, exist_ok=True)
        with FileLock(home.root / "mlflow.lock"):  # Two processes that create one database race on its schema.
            client = MlflowClient()
            return client, _open_experiment(client, home, location)
    except Exception as error:  # Each kind of database fails in its own ways.
        raise InputError(
            f"the MLflow store cannot be opened. Check --home and --tracking-uri. The cause: {error}"
        ) from None


def _open_experiment(client: MlflowClient, home: Home, location: str) -> str:
    """Return the id of our experiment, after creating it, restoring it or following its move if need be."""
    artifacts = home.artifacts.as_uri()
    experiment = client.get_experiment_by_name(EXPERIMENT)
    if not experiment:
        is_server = location.startswith("http")  # A server decides where files go.
        tags = {"mlflow.experimentKind": "custom_model_development"}
        return client.create_experiment(EXPERIMENT, None if is_server else artifacts, tags)
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    has_moved = experiment.artifact_location != artifacts and home.artifacts.is_dir()
    if has_moved and is_own_store(home, location):
        relocate(home.database, experiment.artifact_location, artifacts)
    return str(experiment.experiment_id)


def every_page(search: Callable[..., Any]) -> Iterator[Any]:
    """Yield all that one of the client's searches finds. It is called with a `page_token`."""
    token = None
    while True:
        page = search(page_token=token)
        yield from page
        token = page.token
        if not token:
            return


def search_runs(client: MlflowClient, experiment: str, condition: str) -> Iterator[Run]:
    """Yield the runs that meet a search condition, newest first."""
    return every_page(partial(client.search_runs, [experiment], condition))
