"""Sentences in Parquet files on shared storage, read one file at a time."""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from arcsweep.corpora.parquet import read_parquet, write_parquet
from arcsweep.files.hashes import digest
from arcsweep.treebank import Treebank
from trainables.storage import Storage


class Shard(NamedTuple):
    """The first sentences of a file, which is named by the hash of all its words."""

    name: str
    sentences: int
    words: int


@dataclass(frozen=True)
class Shards(Sequence[Treebank]):
    """Each folder of the storage holds the same sentences with other annotation, under the same names."""

    storage: Storage
    folder: str
    parts: tuple[Shard, ...]
    read: set[int] = field(default_factory=set, init=False, compare=False)  # The numbers of those read so far.

    def __len__(self) -> int:
        return len(self.parts)

    def __getitem__(self, number: Any) -> Any:
        bank, wanted = self.whole(number), self.parts[number].sentences
        return bank.select(np.arange(wanted)) if wanted < len(bank) else bank

    @property
    def sentences(self) -> int:
        return sum(part.sentences for part in self.parts)

    @property
    def words(self) -> int:
        return sum(part.words for part in self.parts)

    @property
    def digest(self) -> str:
        return digest(self.folder, self.parts)

    def within(self, folder: str) -> Self:
        return replace(self, folder=folder)

    def only(self, numbers: Iterable[int]) -> Self:
        return replace(self, parts=tuple(self.parts[number] for number in numbers))

    def missing(self) -> list[int]:
        """The numbers of those that are not written yet."""
        held = set(self.storage.names(self.folder) if self.parts else ())
        return [number for number in range(len(self)) if self._file(number) not in held]

    def holds(self, number: int) -> bool:
        return self.storage.holds(self._file(number))

    def whole(self, number: int) -> Treebank:
        """All of a file's sentences."""
        name = self._file(number)
        self.read.add(number)
        with tempfile.TemporaryDirectory() as scratch:
            (path := Path(scratch, "shard")).write_bytes(self.storage.read([name])[0])
            return read_parquet(path)

    def write(self, number: int, bank: Treebank) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            write_parquet(bank, path := Path(scratch, "shard"))
            self.storage.publish(self._file(number), path.read_bytes())

    def _file(self, number: int) -> str:
        return f"{self.folder}/{self.parts[number].name}.parquet"


NO_SHARDS = Shards(Storage(""), "", ())
