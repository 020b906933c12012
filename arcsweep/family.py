"""What a kind of parser provides. Sweeps, the registry and the commands know nothing else about it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar, cast, runtime_checkable

from arcsweep.config import Config
from arcsweep.errors import unknown_name
from arcsweep.treebank import Column, Floats, Ints, Treebank
from arcsweep.vectors import Vectors

ENTRY_POINT = "arcsweep.families"
VECTOR_SOURCES = ["trained", "mapped", "unknown"]

P = TypeVar("P", covariant=True)


@dataclass(frozen=True)
class Training:
    """What a parser is fitted on. `bank` has the tags that the parser will meet; `vectors` may be empty."""

    bank: Treebank
    vectors: Vectors
    seed: int = 0
    device: str = "cpu"
    state: Path | None = None  # A folder for what a fit needs to go on later. A fit continues from what it finds there.
    encoder: Path | None = None  # A copy of the encoder that the config names, to be used in its place.


@dataclass(frozen=True)
class Fit(Generic[P]):
    """A parser as it stands after a share `progress` of its training, with figures to record, such as the loss.

    `history` has the figures of each step so far, if steps are too short to be worth a yield each.
    """

    parser: P
    progress: float
    metrics: dict[str, float] = field(default_factory=dict)
    history: list[dict[str, float]] = field(default_factory=list)


@dataclass(frozen=True)
class Arcs:
    """For each word: its head, its label, the probability that the head is right, and one of `VECTOR_SOURCES`."""

    heads: Ints
    labels: Column
    confidence: Floats
    sources: Column
    tags: tuple[Column, Column] | None = None  # UPOS and XPOS, from a parser that tags.


class Parser(Protocol):
    """A parser family is a class like this, named by an entry point in the group `arcsweep.families`."""

    config_type: ClassVar[type[Config]]

    @classmethod
    def fit(cls, config: Any, training: Training) -> Iterator[Fit[Self]]:
        """Train, yielding wherever training could stop or be checkpointed. The last yield has a progress of 1."""

    def save(self, folder: Path) -> None:
        """Write all but the vectors into an existing folder, without pickle."""

    @classmethod
    def load(cls, folder: Path, vectors: Vectors) -> Self: ...

    def parse(self, bank: Treebank) -> Arcs:
        """One tree with one root for each of these tagged sentences, which number about `CHUNK_WORDS` words at most."""


@runtime_checkable
class WordMapping(Protocol):
    """What a parser also provides if it can give unseen words mapped vectors."""

    def unmapped(self) -> Parser:
        """The same parser without its mapper."""

    def embed(self, forms: list[str]) -> tuple[Floats, Column]:
        """The (len(forms), dim) vectors that the parser sees, and one of `VECTOR_SOURCES` for each."""

    def vocabulary(self) -> list[str]:
        """The words with trained vectors."""


@cache
def _families() -> EntryPoints:
    return entry_points(group=ENTRY_POINT)


def family_names() -> list[str]:
    return sorted(_families().names)


def find_family(name: str) -> type[Parser]:
    if name not in family_names():
        raise unknown_name("parser family", name, family_names())
    return cast(type[Parser], _families()[name].load())


def keeps_arcs(family: str) -> bool:
    """Whether a family's `parse` keeps the heads that its sentences come with. It says so with `keeps_arcs = True`."""
    return getattr(find_family(family), "keeps_arcs", False)


def uses_gpu(family: str) -> bool:
    """Whether a family's `fit` gains from a GPU. It says so with `uses_gpu = True`."""
    return getattr(find_family(family), "uses_gpu", False)


def uses_encoder(family: str) -> bool:
    """Whether a family fine-tunes the `encoder` that its config names. It says so with `uses_encoder = True`.

    It then needs no vectors and no tagger: it is fitted on gold tags, and its `Arcs` have tags. Its `load` takes a
    torch device as a third argument.
    """
    return getattr(find_family(family), "uses_encoder", False)


def load_parser(family: str, folder: Path, vectors: Vectors, device: str = "cpu") -> Parser:
    """Only a family that uses an encoder parses anywhere but on the CPU."""
    return find_family(family).load(folder, vectors, *[device] * uses_encoder(family))
