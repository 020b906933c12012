"""Temporary folders that can be reclaimed after their owner is killed."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_LONGEST_PARENT = 24  # Ray's socket paths start with it, and may have 103 bytes in all.
_MARK = "arcsweep-scratch"


def _parent() -> Path:
    return Path(tempfile.gettempdir() if len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_PARENT else "/tmp")


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder with a short path, which holds a lock for as long as this process uses it."""
    made = tempfile.TemporaryDirectory(prefix="arc-", dir=_parent(), ignore_cleanup_errors=True)
    with made as folder, FileLock(Path(folder, "lock")):
        Path(folder, _MARK).touch()
        yield Path(folder)


def reclaim_scratch() -> None:
    """Delete the folders whose owners are gone."""
    for folder in _parent().glob("arc-*"):
        with suppress(OSError):  # It is locked, or another user's.
            if (folder / _MARK).exists():
                with FileLock(folder / "lock", blocking=False):
                    shutil.rmtree(folder)
