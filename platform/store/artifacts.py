"""Finds and deletes files in MLflow's artifact store, which may be a folder, a server or an object store."""

from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

# MLflow's client cannot delete files. Only the repositories of its plug-in interface can, and this function, which
# finds the one for a URI, is not documented. pyproject.toml pins the release, and tests/platform/store checks it.
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository


def local_path(location: str) -> Path | None:
    """Return the path that an artifact location names, or None if it is not on this machine."""
    parts = urlsplit(location)
    if not parts.scheme:
        return Path(location)
    if parts.scheme == "file":
        return Path(url2pathname(parts.path))
    return None


def delete_artifacts(location: str, path: str | None = None) -> None:
    """Delete everything at an artifact location, or only the file or folder `path` within it."""
    get_artifact_repository(location).delete_artifacts(path)
