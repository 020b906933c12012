"""Opens the MLflow store."""

import logging
from collections.abc import Iterator

import mlflow
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from arcsweep.errors import InputError
from platform.home import Home

EXPERIMENT = "arcsweep"


def store_uri(home: Home, uri: str | None) -> str:
    return uri or f"sqlite:///{home.root / 'mlflow.db'}"


def open_store(home: Home, uri: str | None, create: bool = False) -> tuple[MlflowClient, str]:
    """A client, and the id of our experiment. The store becomes the one that MLflow's own functions use."""
    if not (uri or create or (home.root / "mlflow.db").exists()):
        raise InputError(
            f"{home.root} holds no sweep yet. Run `python -m platform.sweep --domain all`, or correct --home."
        )
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    location = store_uri(home, uri)
    mlflow.set_tracking_uri(location)
    mlflow.set_registry_uri(location)
    try:
        home.root.mkdir(parents=True, exist_ok=True)
        with FileLock(home.root / "mlflow.lock"):  # Two processes that create one database race on its schema.
            client = MlflowClient()
            if experiment := client.get_experiment_by_name(EXPERIMENT):
                if experiment.lifecycle_stage == "deleted":
                    client.restore_experiment(experiment.experiment_id)
                return client, experiment.experiment_id
            artifacts = None if location.startswith("http") else (home.root / "artifacts").as_uri()
            return client, client.create_experiment(
                EXPERIMENT, artifacts, {"mlflow.experimentKind": "custom_model_development"}
            )
    except (MlflowException, OSError) as error:
        raise InputError(
            f"the MLflow store cannot be opened. Check --home and --tracking-uri. The cause: {error}"
        ) from None


def search_runs(client: MlflowClient, experiment: str, condition: str) -> Iterator[Run]:
    """From every page, newest first."""
    token = None
    while token != "":
        yield from (page := client.search_runs([experiment], condition, page_token=token))
        token = page.token or ""
