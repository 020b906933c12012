"""Where a sweep keeps what must outlive a node: its checkpoints, and with `--storage` a copy of its journal."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, Self

from pyarrow.fs import FileSelector, FileSystem, FileType

from platform.home import Home

_READERS = 16


@dataclass(frozen=True)
class Storage:
    """A sweep's folder, by its path or URI. Names within it have slashes."""

    root: str

    @classmethod
    def of(cls, home: Home, parent: str | None, sweep: str) -> Self:
        return cls(f"{parent.rstrip('/')}/{sweep}" if parent else str(home.sweep(sweep)))

    def location(self, name: str) -> str:
        return f"{self.root}/{name}"

    def holds(self, name: str) -> bool:
        files, base = self._place
        return bool(files.get_file_info(f"{base}/{name}").type != FileType.NotFound)

    def names(self, folder: str) -> list[str]:
        files, base = self._place
        found = files.get_file_info(FileSelector(f"{base}/{folder}", allow_not_found=True))
        return [f"{folder}/{one.base_name}" for one in found]

    def read(self, names: list[str]) -> list[bytes]:
        files, base = self._place

        def one(name: str) -> bytes:
            with files.open_input_stream(f"{base}/{name}") as file:
                return bytes(file.read())

        with ThreadPoolExecutor(_READERS) as pool:
            return list(pool.map(one, names))

    def write(self, name: str, content: bytes) -> None:
        files, base = self._place
        if files.type_name == "local":  # An object store has no folders to make.
            files.create_dir(str(PurePosixPath(base, name).parent))
        with files.open_output_stream(f"{base}/{name}") as file:
            file.write(content)

    def delete(self, name: str) -> None:
        files, base = self._place
        with suppress(FileNotFoundError):
            is_file = files.get_file_info(path := f"{base}/{name}").is_file
            (files.delete_file if is_file else files.delete_dir)(path)

    @cached_property
    def _place(self) -> tuple[Any, str]:
        files, base = FileSystem.from_uri(self.root)
        return files, base
