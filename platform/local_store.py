"""The MLflow store in a home: a SQLite file, with a folder of artifacts beside it."""

import logging
import sqlite3
from contextlib import closing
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
