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
    """The part of one file that is used, which is its first sentences."""

    name: str  # The hash of all the file's words.
    sentences: int
    words: int


@dataclass(frozen=True)
class Shards(Sequence[Treebank]):
    """A sequence of treebanks, each of which is read from the storage when it is asked for.

    Attributes:
        storage: Where the files are.
        folder: Their folder. Each folder holds the same sentences with other annotation, under the same names.
        parts: The part of each file that is used.
        read: The numbers of the shards that have been read through this object.
    """

    storage: Storage
    folder: str
    parts: tuple[Shard, ...]
    read: set[int] = field(default_factory=set, init=False, compare=False)

    def __len__(self) -> int:
        return len(self.parts)

    def __getitem__(self, number: Any) -> Any:
        bank = self.whole(number)
        wanted = self.parts[number].sentences
        return bank.select(np.arange(wanted)) if wanted < len(bank) else bank

    @property
    def sentences(self) -> int:
        return sum(part.sentences for part in self.parts)

    @property
    def words(self) -> int:
        return sum(part.words for part in self.parts)

    @property
    def digest(self) -> str:
        """A hash of the sentences and their annotation, wherever the storage is."""
        return digest(self.folder, self.parts)

    def within(self, folder: str) -> Self:
        """Return the same sentences with the annotation of another folder."""
        return replace(self, folder=folder)

    def only(self, numbers: Iterable[int]) -> Self:
        """Return the shards that have these numbers."""
        return replace(self, parts=tuple(self.parts[number] for number in numbers))

    def missing(self) -> list[int]:
        """Return the numbers of the shards that are not written yet."""
        if not self.parts:
            return []
        written = set(self.storage.names(self.folder))
        return [number for number in range(len(self)) if self._file(number) not in written]

    def holds(self, number: int) -> bool:
        """Return whether a shard is written."""
        return self.storage.holds(self._file(number))

    def whole(self, number: int) -> Treebank:
        """Read all of a file's sentences, even those beyond the part that is used."""
        name = self._file(number)
        self.read.add(number)
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "shard")
            path.write_bytes(self.storage.read(name))
            return read_parquet(path)

    def write(self, number: int, bank: Treebank) -> None:
        """Store a shard's file, so that it is either whole or absent."""
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "shard")
            write_parquet(bank, path)
            self.storage.publish(self._file(number), path.read_bytes())

    def _file(self, number: int) -> str:
        return f"{self.folder}/{self.parts[number].name}.parquet"


NO_SHARDS = Shards(Storage(""), "", ())
