"""Writes files and folders so that a crash leaves nothing half-made."""

import errno
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from safetensors import SafetensorError

from arcsweep.files.partials import partial_folder

UNWRITABLE = (OSError, SafetensorError)  # The errors that saving a part of a model raises, as on a full disk.


@contextmanager
def replacing(target: Path, shared: bool = False) -> Iterator[Path]:
    """Give a temporary name for a file or a new folder, and rename it to `target` once it is whole.

    Args:
        target: The final path. Its parent folders are made if need be.
        shared: Whether `target` is a folder that is named by its content. If another process makes it first, that
            copy serves.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    with partial_folder(target.parent) as scratch:
        partial = scratch / target.name
        yield partial
        _follow_umask(partial)
        try:
            partial.replace(target)
        except OSError as error:
            was_made_by_another = shared and error.errno == errno.ENOTEMPTY
            if not was_made_by_another:
                raise


def _follow_umask(made: Path) -> None:
    """Give a file, or all of a folder, the modes of new ones. safetensors writes 0600, and copies keep old modes."""
    # A new folder shows the umask. To read it directly would mean setting it, for every thread.
    probe = made.with_name(uuid.uuid4().hex)
    probe.mkdir()
    folder_mode = stat.S_IMODE(probe.stat().st_mode)
    file_mode = folder_mode & 0o666
    for path in [made, *made.rglob("*")]:
        with suppress(OSError):  # Some file systems have no modes.
            path.chmod(folder_mode if path.is_dir() else file_mode)
