"""What is done to MLflow's SQLite file directly. pyproject.toml pins the release whose tables these are."""

import logging
import math
import sqlite3
import sys
import uuid
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import psutil

NETWORK_FILE_SYSTEMS = {"afs", "beegfs", "ceph", "cifs", "gpfs", "lustre", "nfs", "nfs4", "smb3", "smbfs", "sshfs"}
# Where MLflow keeps the absolute location of files.
_LOCATIONS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}

log = logging.getLogger(__name__)


def warn_if_on_network(home: Path) -> None:
    mounts = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    kind = next((mounts[folder] for folder in (home, *home.parents) if folder in mounts), "").removeprefix("fuse.")
    if kind in NETWORK_FILE_SYSTEMS:
        log.warning(
            "%s is on %s, where SQLite can be corrupted. Give --home a local folder, or --tracking-uri a server.",
            *(home, kind),
        )


def relocate(database: Path, old: str, new: str) -> None:
    """Point a store that was moved or copied at its own artifacts, in one transaction. `old` and `new` are URIs."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        for table, column in _LOCATIONS.items():
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE instr({column} || '/', :old || '/') = 1",
                {"old": old, "new": new},
            )
    log.info("This home has moved. Its store now uses %s.", new)


@dataclass(frozen=True)
class RunRecord:
    """A run that has ended. Times are in milliseconds."""

    name: str
    start: int
    end: int
    status: str
    tags: dict[str, str]
    params: dict[str, str]
    metrics: list[tuple[str, float, int]]  # A key, a value and a step, in the order of the steps.


def insert_runs(database: Path, experiment: str, runs: list[RunRecord]) -> list[str]:
    """Add new runs in one transaction, and return their ids. MLflow's client takes over ten times as long."""
    ids = [uuid.uuid4().hex for _ in runs]
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        for run_id, run in zip(ids, runs, strict=True):
            connection.execute(
                "INSERT INTO runs (run_uuid, name, status, start_time, end_time, experiment_id, artifact_uri, "
                "source_type, source_name, entry_point_name, source_version, user_id, lifecycle_stage) "
                "SELECT ?, ?, ?, ?, ?, experiment_id, artifact_location || ?, 'UNKNOWN', '', '', '', 'unknown', "
                "'active' FROM experiments WHERE experiment_id = ?",
                (run_id, run.name, run.status, run.start, run.end, f"/{run_id}/artifacts", experiment),
            )
            for table, pairs in {"tags": run.tags | {"mlflow.runName": run.name}, "params": run.params}.items():
                rows = [(run_id, key, value) for key, value in pairs.items()]
                connection.executemany(f"INSERT INTO {table} (run_uuid, key, value) VALUES (?, ?, ?)", rows)
            points = [(run_id, key, *_stored(value), step, run.end) for key, value, step in run.metrics]
            for table in ("metrics", "latest_metrics"):
                columns = "run_uuid, key, value, is_nan, step, timestamp"
                connection.executemany(f"REPLACE INTO {table} ({columns}) VALUES (?, ?, ?, ?, ?, ?)", points)
    return ids


def _stored(value: float) -> tuple[float, bool]:
    """As MLflow stores a metric: NaN is a flag, and an infinity is the largest number."""
    return (0, True) if math.isnan(value) else (max(-sys.float_info.max, min(value, sys.float_info.max)), False)
