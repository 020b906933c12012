"""Hidden folders for files that are half written, and how those of killed processes are reclaimed.

A process locks `NAME.lock` before it makes the folder `NAME`, and holds the lock until the folder is gone. So a folder
whose lock is free has no owner.
"""

import shutil
import socket
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

PREFIX = ".partial-"
_LOCK_SUFFIX = ".lock"
_PATIENCE_SECONDS = 10  # A process that is looking for abandoned folders may hold a new lock for a moment.


@contextmanager
def partial_folder(parent: Path) -> Iterator[Path]:
    """Give a new, empty folder in `parent`, and delete it afterwards.

    If this process is killed, the next one on this machine that writes in `parent` deletes it.
    """
    _reclaim_once(parent)
    folder = parent / f"{_prefix_of_this_machine()}{uuid.uuid4().hex}"
    with _owning(folder, patience=_PATIENCE_SECONDS):
        folder.mkdir(mode=0o700)
        yield folder


def reclaim(folder: Path) -> None:
    """Delete a partial folder, unless a running process is writing in it or it is another user's."""
    with suppress(OSError), _owning(folder, patience=0):
        pass


@contextmanager
def _owning(folder: Path, patience: float) -> Iterator[None]:
    """Hold a partial folder's lock, and at the end delete both. `patience` is how many seconds to wait for it."""
    lock = folder.with_name(folder.name + _LOCK_SUFFIX)
    with FileLock(lock, timeout=patience):
        try:
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            lock.unlink(missing_ok=True)


@lru_cache(maxsize=256)
def _reclaim_once(parent: Path) -> None:
    """Listing a large folder for every file that is written in it would be slow."""
    for lock in list(parent.glob(f"{_prefix_of_this_machine()}*{_LOCK_SUFFIX}")):
        reclaim(lock.with_suffix(""))


def _prefix_of_this_machine() -> str:
    """Some shared file systems do not show one machine's locks to another."""
    return f"{PREFIX}{zlib.crc32(socket.gethostname().encode()):08x}-"
