"""Files that must outlive a node, in a folder or an object store: checkpoints, shards and the journal's copy."""

import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from pyarrow.fs import FileSelector, FileSystem, FileType

from trainables.encoder_files import LinkedEncoders

OUTCOME_FILE = "outcome.json"
_READING_THREADS = 16
_COPY_BYTES = 2**20

_file_system_and_path = cache(FileSystem.from_uri)


@dataclass(frozen=True)
class Storage:
    """A folder, by its path or URI. The names of files within it have slashes."""

    root: str

    def holds(self, name: str) -> bool:
        """Return whether there is a file or a folder of this name."""
        return bool(self._files.get_file_info(self._path(name)).type != FileType.NotFound)

    def names(self, folder: str) -> list[str]:
        """Return the names of what is directly in a folder, each with the folder's name before it."""
        entries = self._files.get_file_info(FileSelector(self._path(folder), allow_not_found=True))
        return [f"{folder}/{entry.base_name}" for entry in entries]

    def read(self, name: str) -> bytes:
        with self._files.open_input_file(self._path(name)) as file:
            return bytes(file.read())

    def read_all(self, names: list[str]) -> list[bytes]:
        """Read many files side by side, since an object store is slow to answer for each."""
        with ThreadPoolExecutor(_READING_THREADS) as pool:
            return list(pool.map(self.read, names))

    def write(self, name: str, content: bytes) -> None:
        with self._create(name) as file:
            file.write(content)

    def publish(self, name: str, content: bytes) -> None:
        """Write a file that is either whole or absent, as any is in an object store."""
        if not self._is_local:
            self.write(name, content)
            return
        partial = f"{name}.{uuid.uuid4().hex}"
        self.write(partial, content)
        self._files.move(self._path(partial), self._path(name))

    def upload(self, source: Path, folder: str) -> None:
        """Copy all the files of a local folder into a folder of the storage. A disk keeps equal encoders once."""
        for path in source.rglob("*"):
            if path.is_file():
                with path.open("rb") as original, self._create(f"{folder}/{path.relative_to(source)}") as copy:
                    shutil.copyfileobj(original, copy, _COPY_BYTES)
        if self._is_local:
            self._encoder_files.share(Path(self._path(folder)))

    def download(self, folder: str, target: Path) -> None:
        """Copy all the files of a folder of the storage into a local folder, over any that it has.

        Raises:
            FileNotFoundError: The storage has no such folder.
        """
        source = self._path(folder)
        for entry in self._files.get_file_info(FileSelector(source, recursive=True)):
            if entry.is_file:
                path = target / PurePosixPath(entry.path).relative_to(source)
                path.parent.mkdir(parents=True, exist_ok=True)
                with self._files.open_input_file(entry.path) as original, path.open("wb") as copy:
                    shutil.copyfileobj(original, copy, _COPY_BYTES)

    def delete(self, name: str) -> None:
        """Delete a file or a whole folder, if it exists."""
        path = self._path(name)
        with suppress(FileNotFoundError):
            if self._files.get_file_info(path).is_file:
                self._files.delete_file(path)
            else:
                self._files.delete_dir(path)

    def delete_unused_encoders(self) -> None:
        """Free the space of the encoders whose checkpoints have all been deleted."""
        if self._is_local:
            self._encoder_files.delete_unused()

    @property
    def _encoder_files(self) -> LinkedEncoders:
        return LinkedEncoders.beside(Path(self._path("")))

    @property
    def _files(self) -> Any:
        files, _ = _file_system_and_path(self.root)
        return files

    @property
    def _is_local(self) -> bool:
        return bool(self._files.type_name == "local")

    def _path(self, name: str) -> str:
        _, root = _file_system_and_path(self.root)
        return f"{root}/{name}"

    def _create(self, name: str) -> Any:
        path = self._path(name)
        if self._is_local:  # An object store has no folders to make.
            self._files.create_dir(str(PurePosixPath(path).parent))
        return self._files.open_output_stream(path, compression=None)


@dataclass(frozen=True)
class Checkpoint:
    """A trial's files. Its outcome is written last, so a checkpoint that has one is whole."""

    storage: Storage
    name: str

    def save(self, folder: Path, outcome: str) -> None:
        """Store the files of a local folder, and then the JSON of their outcome."""
        self.storage.upload(folder, self.name)
        self.storage.write(f"{self.name}/{OUTCOME_FILE}", outcome.encode())

    def fetch(self, folder: Path) -> None:
        """Copy the files into a folder, over any that it has. Raises FileNotFoundError if they were deleted."""
        self.storage.download(self.name, folder)
