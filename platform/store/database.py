"""What is done to MLflow's SQLite file directly.

MLflow has no call that changes where files are, and its client takes over ten times as long to add a run. Its tables
are no public interface, so pyproject.toml pins its release, and tests/platform/store/test_mlflow_internals.py compares
what is done here with what MLflow does itself.
"""

import logging
import math
import sqlite3
import sys
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

NETWORK_FILE_SYSTEMS = {"afs", "beegfs", "ceph", "cifs", "gpfs", "lustre", "nfs", "nfs4", "smb3", "smbfs", "sshfs"}
_BUSY_SECONDS = 60  # How long to wait for another writer.
# The column of each table in which MLflow keeps the absolute location of files.
_LOCATIONS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunRecord:
    """A run that has ended. Times are in milliseconds."""

    name: str
    start: int
    end: int
    status: str
    tags: dict[str, str]
    params: dict[str, str]
    metrics: list[tuple[str, float, int]]  # Each is a key, a value and a step. They are in the order of the steps.


def warn_if_on_network(home: Path) -> None:
    """Warn if a home is on a network file system, whose locks SQLite cannot rely on."""
    mounts = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    enclosing = (mounts[folder] for folder in (home, *home.parents) if folder in mounts)
    file_system = next(enclosing, "").removeprefix("fuse.")
    if file_system in NETWORK_FILE_SYSTEMS:
        log.warning(
            "%s is on %s, where SQLite can be corrupted. Give --home a local folder, or --tracking-uri a server.",
            home,
            file_system,
        )


def relocate(database: Path, old: str, new: str) -> None:
    """Point a store that was moved or copied at its own artifacts, in one transaction. `old` and `new` are URIs."""
    with _transaction(database) as connection:
        for table, column in _LOCATIONS.items():
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE instr({column} || '/', :old || '/') = 1",
                {"old": old, "new": new},
            )
    log.info("This home has moved. Its store now uses %s.", new)


def insert_runs(database: Path, experiment: str, runs: list[RunRecord]) -> list[str]:
    """Add new runs to the experiment with this id in one transaction, and return their ids."""
    with _transaction(database) as connection:
        return [_insert_run(connection, experiment, run) for run in runs]


@contextmanager
def _transaction(database: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(database, timeout=_BUSY_SECONDS)) as connection, connection:
        yield connection


def _insert_run(connection: sqlite3.Connection, experiment: str, run: RunRecord) -> str:
    run_id = uuid.uuid4().hex
    connection.execute(
        "INSERT INTO runs (run_uuid, name, status, start_time, end_time, experiment_id, artifact_uri, "
        "source_type, source_name, entry_point_name, source_version, user_id, lifecycle_stage) "
        "SELECT ?, ?, ?, ?, ?, experiment_id, artifact_location || ?, 'UNKNOWN', '', '', '', 'unknown', "
        "'active' FROM experiments WHERE experiment_id = ?",
        (run_id, run.name, run.status, run.start, run.end, f"/{run_id}/artifacts", experiment),
    )
    tags = run.tags | {"mlflow.runName": run.name}
    for table, pairs in (("tags", tags), ("params", run.params)):
        rows = [(run_id, key, value) for key, value in pairs.items()]
        connection.executemany(f"INSERT INTO {table} (run_uuid, key, value) VALUES (?, ?, ?)", rows)
    points = [(run_id, key, *_value_and_nan_flag(value), step, run.end) for key, value, step in run.metrics]
    for table in ("metrics", "latest_metrics"):  # The second has one row for a key, which each later step replaces.
        columns = "run_uuid, key, value, is_nan, step, timestamp"
        connection.executemany(f"REPLACE INTO {table} ({columns}) VALUES (?, ?, ?, ?, ?, ?)", points)
    return run_id


def _value_and_nan_flag(value: float) -> tuple[float, bool]:
    """Return a metric as MLflow stores it: NaN is a flag, and an infinity is the largest number."""
    if math.isnan(value):
        return 0, True
    return max(-sys.float_info.max, min(value, sys.float_info.max)), False
