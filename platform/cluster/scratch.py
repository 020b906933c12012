"""Temporary folders that can be reclaimed after their owner is killed."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

# The paths of Ray's sockets start with the parent folder's, and may have 103 bytes in all.
_MAX_PARENT_BYTES = 20
_PREFIX = "arc-"
_LOCK_FILE = "lock"
_MARKER_FILE = "arcsweep-scratch"  # It tells our folders from others with the same prefix.


@contextmanager
def scratch() -> Iterator[Path]:
    """Make a folder with a short path, which is locked during the block and deleted after it."""
    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=_parent(), ignore_cleanup_errors=True) as name:
        folder = Path(name)
        with FileLock(folder / _LOCK_FILE):
            (folder / _MARKER_FILE).touch()
            yield folder


def reclaim_scratch() -> None:
    """Delete the scratch folders whose owners are gone."""
    for folder in _parent().glob(f"{_PREFIX}*"):
        with suppress(OSError):  # The folder is locked, or is another user's.
            if (folder / _MARKER_FILE).exists():
                with FileLock(folder / _LOCK_FILE, blocking=False):
                    shutil.rmtree(folder)


def _parent() -> Path:
    """Return the system's temporary folder, or `/tmp` if its path is too long for Ray."""
    usual = tempfile.gettempdir()
    return Path(usual if len(os.fsencode(usual)) <= _MAX_PARENT_BYTES else "/tmp")
