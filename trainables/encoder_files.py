"""Keeps one copy on disk of each file of an encoder, however many checkpoints have it.

The trials and folds of a home share a table of pieces and, if it is frozen, the whole encoder. Equal files are hard
links to one another. So a checkpoint is whole by itself, and deleting one takes nothing from another.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from arcsweep.files.hashes import file_hash
from arcsweep.nn.stored_encoders import ENCODER_FOLDER

FOLDER = "encoders.shared"  # It lies beside the folders of the sweeps, none of which can have that name.


@dataclass(frozen=True)
class LinkedEncoders:
    """A folder that has a link to each of those files, named by its hash."""

    folder: Path

    @classmethod
    def beside(cls, sweep_folder: Path) -> Self:
        return cls(sweep_folder.parent / FOLDER)

    def share(self, checkpoint: Path) -> None:
        """Replace each file of a checkpoint's encoders by a link to an equal one, if there is any."""
        for path in list(checkpoint.rglob(f"{ENCODER_FOLDER}/*")):
            with suppress(OSError):  # Where there are no hard links, or another process came first, the copy stays.
                self._share_file(path)

    def delete_unused(self) -> None:
        """Delete the files that no checkpoint has any longer."""
        for path in self.folder.glob("*"):
            with suppress(FileNotFoundError):  # Another sweep may be doing the same.
                if path.stat().st_nlink == 1:
                    path.unlink()

    def _share_file(self, path: Path) -> None:
        shared = self.folder / file_hash(path)
        if not shared.exists():
            self.folder.mkdir(exist_ok=True)
            shared.hardlink_to(path)
            return
        link = path.with_name(shared.name)
        link.hardlink_to(shared)
        link.replace(path)
