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

_READERS = 16
_open = cache(FileSystem.from_uri)


@dataclass(frozen=True)
class Storage:
    """A folder, by its path or URI. Names within it have slashes."""

    root: str

    def holds(self, name: str) -> bool:
        files, base = _open(self.root)
        return bool(files.get_file_info(f"{base}/{name}").type != FileType.NotFound)

    def names(self, folder: str) -> list[str]:
        files, base = _open(self.root)
        found = files.get_file_info(FileSelector(f"{base}/{folder}", allow_not_found=True))
        return [f"{folder}/{one.base_name}" for one in found]

    def read(self, names: list[str]) -> list[bytes]:
        files, base = _open(self.root)

        def one(name: str) -> bytes:
            with files.open_input_file(f"{base}/{name}") as file:
                return bytes(file.read())

        with ThreadPoolExecutor(_READERS) as pool:
            return list(pool.map(one, names))

    def write(self, name: str, content: bytes) -> None:
        with self.create(name) as file:
            file.write(content)

    def publish(self, name: str, content: bytes) -> None:
        """Write a file that is either whole or absent, as any is in an object store."""
        files, base = _open(self.root)
        self.write(first := f"{name}.{uuid.uuid4().hex}" if files.type_name == "local" else name, content)
        if first != name:
            files.move(f"{base}/{first}", f"{base}/{name}")

    def create(self, name: str) -> Any:
        files, base = _open(self.root)
        if files.type_name == "local":  # An object store has no folders to make.
            files.create_dir(str(PurePosixPath(base, name).parent))
        return files.open_output_stream(f"{base}/{name}", compression=None)

    def delete(self, name: str) -> None:
        files, base = _open(self.root)
        with suppress(FileNotFoundError):
            is_file = files.get_file_info(path := f"{base}/{name}").is_file
            (files.delete_file if is_file else files.delete_dir)(path)


@dataclass(frozen=True)
class Checkpoint:
    """A trial's files. Its outcome is written last, so a checkpoint that has one is whole."""

    storage: Storage
    name: str

    def save(self, folder: Path, outcome: str) -> None:
        for path in filter(Path.is_file, folder.rglob("*")):
            with path.open("rb") as source, self.storage.create(f"{self.name}/{path.relative_to(folder)}") as copy:
                shutil.copyfileobj(source, copy, 2**20)
        self.storage.write(f"{self.name}/outcome.json", outcome.encode())

    def fetch(self, folder: Path) -> None:
        """Copy the files into a folder, over any that it has. Raises FileNotFoundError if they were deleted."""
        files, base = _open(self.storage.root)
        for one in files.get_file_info(FileSelector(base := f"{base}/{self.name}", recursive=True)):
            if one.is_file:
                (path := folder / PurePosixPath(one.path).relative_to(base)).parent.mkdir(parents=True, exist_ok=True)
                with files.open_input_file(one.path) as source, path.open("wb") as copy:
                    shutil.copyfileobj(source, copy, 2**20)
