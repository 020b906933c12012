"""What a kind of parser provides. Sweeps, the registry and the commands know nothing else about it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar, cast, runtime_checkable

import numpy as np

from arcsweep.config import Config
from arcsweep.errors import unknown_name
from arcsweep.mapper.config import MapperConfig, Thresholds
from arcsweep.treebank import Column, Floats, Ints, Treebank, concatenate
from arcsweep.vectors import Vectors

ENTRY_POINT = "arcsweep.families"
VECTOR_SOURCES = ["trained", "mapped", "unknown"]
PORTION_WORDS = 300_000  # About how many model-labelled words a student holds in memory at a time.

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
    labelled: Sequence[Treebank] = ()  # Model-labelled trees, in shards that may be read anew each time they are used,
    labelled_words: int = 0  # and the words in them all.
    start: Any = None  # One of the same kind, with the same shape and vectors, to fine-tune. It must not be changed.

    @property
    def words(self) -> int:
        """Of one pass over all the trees."""
        return len(self.bank.heads) + self.labelled_words

    def sample(self) -> Treebank:
        """The gold trees and one portion of the model-labelled ones, from which to list words, tags and labels."""
        shards = range(0, len(self.labelled), self.portion_count)
        return concatenate([self.bank, *(self.labelled[shard] for shard in shards)]) if shards else self.bank

    def portions(self, rng: np.random.Generator) -> Iterator[Treebank]:
        """One pass over all the trees, in bounded memory. Each portion has its share of the gold ones."""
        if not self.labelled:
            yield self.bank
            return
        gold, shards = (
            np.array_split(rng.permutation(len(one)), self.portion_count) for one in (self.bank, self.labelled)
        )
        for sentences, numbers in zip(gold, shards, strict=True):
            yield concatenate([self.bank.select(sentences), *(self.labelled[number] for number in numbers)])

    @property
    def portion_count(self) -> int:
        return max(min(-(-self.labelled_words // PORTION_WORDS), len(self.labelled)), 1)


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
    morphology: Mapping[str, Column] = field(default_factory=dict)  # Any of `lemmas` and `feats`, from such a parser.


@dataclass(frozen=True)
class Capabilities:
    """What a parser family needs and can do. Sweeps and commands go by this, and not by the family's name."""

    trains_on_gpu: bool = False  # Its `fit` gains from a GPU.
    parses_on_gpu: bool = False  # Its `load` takes a torch device as a third argument.
    needs_tags: bool = True  # If not, it is fitted on gold tags, and its `Arcs` have the UPOS and XPOS it predicts.
    has_encoder: bool = False  # It fine-tunes the `encoder` that its config names, and gets no word vectors.
    keeps_arcs: bool = False  # Its `parse` keeps the heads that its sentences come with, or it is `Completing`.
    takes_mapper: bool = False  # It is `Mappable`, and its config has `min_count`.
    can_teach: bool = False  # It is accurate enough to label raw text for others,
    can_be_taught: bool = False  # or it is worth training on such text.
    can_be_tuned: bool = False  # It has a `config` with a `learning_rate`, and its `fit` goes on from `training.start`.


class Parser(Protocol):
    """A parser family is a class like this, named by an entry point in the group `arcsweep.families`.

    It may also have the attribute `capabilities`.
    """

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


@runtime_checkable
class Completing(Protocol):
    """What a parser provides if it can keep given arcs, but its `parse` ignores them."""

    def parse_around_arcs(self, bank: Treebank) -> Arcs:
        """Words that have heads in `bank` keep them, and their labels unless those are `_`."""


@runtime_checkable
class Inflecting(Protocol):
    """What a parser also provides if its `Arcs` can have lemmas or features."""

    @property
    def morphology_columns(self) -> list[str]:
        """Those of `lemmas` and `feats` that it fills."""

    def without_morphology(self) -> Self:
        """The same parser, spared that work."""


class Mappable(Parser, WordMapping, Protocol):
    """A parser that a sweep can fit mappers to."""

    def fit_mapper(self, config: MapperConfig, thresholds: Thresholds, seed: int, device: str) -> Self:
        """The same parser with a mapper."""

    def save_mapping(self, folder: Path) -> None:
        """Write only the files in which the mappers of one parser differ."""


@cache
def _families() -> EntryPoints:
    return entry_points(group=ENTRY_POINT)


def family_names() -> list[str]:
    return sorted(_families().names)


def find_family(name: str) -> type[Parser]:
    if name not in family_names():
        raise unknown_name("parser family", name, family_names())
    return cast(type[Parser], _families()[name].load())


def capabilities(family: str) -> Capabilities:
    """A family's `capabilities`, overridden by its attributes `uses_gpu`, `keeps_arcs` and `uses_encoder`."""
    kind = find_family(family)
    found = getattr(kind, "capabilities", Capabilities())
    if "capabilities" not in vars(kind):  # These add trials to a sweep, so a subclass has to ask for them itself.
        found = replace(found, takes_mapper=False, can_be_taught=False, can_be_tuned=False)
    if (encoder := getattr(kind, "uses_encoder", found.has_encoder)) != found.has_encoder:
        found = replace(found, has_encoder=encoder, needs_tags=not encoder, parses_on_gpu=encoder, can_teach=encoder)
    gpu, arcs = getattr(kind, "uses_gpu", found.trains_on_gpu), getattr(kind, "keeps_arcs", found.keeps_arcs)
    return replace(found, trains_on_gpu=gpu, keeps_arcs=arcs)


def keeps_arcs(family: str) -> bool:
    return capabilities(family).keeps_arcs


def uses_gpu(family: str) -> bool:
    return capabilities(family).trains_on_gpu


def uses_encoder(family: str) -> bool:
    return capabilities(family).has_encoder


def load_parser(family: str, folder: Path, vectors: Vectors, device: str = "cpu") -> Parser:
    """A family that cannot parse on a GPU ignores `device`."""
    return find_family(family).load(folder, vectors, *[device] * capabilities(family).parses_on_gpu)
