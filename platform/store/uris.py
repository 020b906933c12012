"""Lets `arcsweep.load` open a `models:/` URI. The library finds this through an entry point, and imports no MLflow."""

import os
from pathlib import Path

from platform.cli import DEFAULT_HOME
from platform.store.home import Home


def folder_of(uri: str) -> Path:
    """Return the folder of a registered model, in the store that MLflow is set to use or else in the home's."""
    import mlflow  # It must come after `platform.cli`, which turns its telemetry off.

    from platform.store.registry import Registry

    tracking_uri = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else None
    has_own_registry = mlflow.get_registry_uri() != mlflow.get_tracking_uri()
    registry_uri = mlflow.get_registry_uri() if has_own_registry else None
    home = Home.at(Path(os.environ.get("ARCSWEEP_HOME") or DEFAULT_HOME))
    try:
        registry = Registry.open(home, tracking_uri)
        return registry.folder(registry.resolve(uri))
    finally:  # Opening a store makes it MLflow's own, and the program may log its runs elsewhere.
        mlflow.set_tracking_uri(tracking_uri)  # type: ignore[arg-type]
        mlflow.set_registry_uri(registry_uri)  # type: ignore[arg-type]
