"""Hidden folders for files that are half written, and how those of killed processes are reclaimed.

A process locks `NAME.lock` before it makes the folder `NAME`, and holds the lock until the folder is gone. So a folder
whose lock is free has no owner. Some shared file systems have no locks, and some do not show one machine's to another.
So a folder that has no lock, or is another machine's, counts as abandoned only when it has long been unchanged.
"""

import shutil
import socket
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

PREFIX = ".partial-"
ABANDONED_SECONDS = 24 * 3600
_LOCK_SUFFIX = ".lock"
_PATIENCE_SECONDS = 10  # A process that is looking for abandoned folders may hold a new lock for a moment.


@contextmanager
def partial_folder(parent: Path) -> Iterator[Path]:
    """Give a new, empty folder in `parent`, and delete it afterwards.

    If this process is killed, the next one on this machine that writes in `parent` deletes it.
    """
    _reclaim_once(parent)
    folder = parent / f"{_prefix_of_this_machine()}{uuid.uuid4().hex}"
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(_lock_of(folder), timeout=_PATIENCE_SECONDS))
        except (OSError, NotImplementedError):  # The file system has no locks. The folder's name is unique anyway.
            _lock_of(folder).unlink(missing_ok=True)
        stack.callback(_delete, folder)
        folder.mkdir(mode=0o700)
        yield folder


def reclaim(folder: Path) -> None:
    """Delete a partial folder, unless a running process may be writing in it or it is another user's."""
    with suppress(OSError, NotImplementedError):
        if folder.name.startswith(_prefix_of_this_machine()) and _lock_of(folder).exists():
            with FileLock(_lock_of(folder), timeout=0):
                _delete(folder)
        elif time.time() - _last_change(folder) > ABANDONED_SECONDS:
            _delete(folder)


def _lock_of(folder: Path) -> Path:
    return folder.with_name(folder.name + _LOCK_SUFFIX)


def _last_change(folder: Path) -> float:
    return max(path.stat().st_mtime for path in [folder, *folder.rglob("*")])


def _delete(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    _lock_of(folder).unlink(missing_ok=True)


@lru_cache(maxsize=256)
def _reclaim_once(parent: Path) -> None:
    """Reclaim this machine's partial folders in `parent`, only once, since to list a large folder is slow."""
    names = {path.name.removesuffix(_LOCK_SUFFIX) for path in parent.glob(f"{_prefix_of_this_machine()}*")}
    for name in names:
        reclaim(parent / name)


def _prefix_of_this_machine() -> str:
    """Return how the names of this machine's partial folders begin."""
    return f"{PREFIX}{zlib.crc32(socket.gethostname().encode()):08x}-"
