"""What a kind of parser provides. Sweeps, the registry and the commands know nothing else about it."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from pathlib import Path
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar, cast, runtime_checkable

import numpy as np

from arcsweep.config import Config
from arcsweep.errors import InputError, unknown_name
from arcsweep.scores import AnalysisScores, ArcScores, LabelScores
from arcsweep.treebank import Column, Floats, Ints, Treebank, concatenate
from arcsweep.vectors import Vectors

ENTRY_POINT = "arcsweep.families"
ENSEMBLE = "ensemble"  # The family of a model made of trained parsers. It is not among those that can be trained.
VECTOR_SOURCES = ["trained", "mapped", "unknown"]
SKIPPED_EPOCHS = "skipped_epochs"  # The metric by which a fit says that it trained less, to keep its deadline.
PORTION_WORDS = 300_000  # About how many model-labelled words a student holds in memory at a time.

_ENSEMBLE_CLASS = EntryPoint(ENSEMBLE, "arcsweep.parsers.ensemble.parser:EnsembleParser", ENTRY_POINT)

# A family that sets one of these class attributes means these capabilities. It is refused, and not misread.
_REFUSED_ATTRIBUTES = {
    "uses_gpu": "trains_on_gpu=True",
    "uses_encoder": "has_encoder=True, parses_on_gpu=True, can_teach=True, needs_tags=False",
    "keeps_arcs": "keeps_arcs=True",
}

P = TypeVar("P", covariant=True)


@dataclass(frozen=True)
class Training:
    """What a parser is fitted on.

    Attributes:
        bank: The gold trees, with the tags that the parser will meet when it parses.
        vectors: Pretrained word vectors. They may be empty.
        seed: The seed of all random choices.
        device: The torch device to train on.
        state: A folder for what a fit needs to go on later. A fit continues from what it finds there.
        encoder: A copy of the encoder that the config names, to be used in its place.
        labelled: Model-labelled trees, in shards that may be read anew each time they are used.
        labelled_words: The number of words in all those shards.
        start: A parser to fine-tune, of the same kind and with the same shape and vectors. It must not be changed.
        keeps_outputs: Whether the new parser also predicts the labels, tags, features and lemmas of `start`.
        deadline: When the fit should have ended, as `time.time` counts. A family may train less in order to keep it.
    """

    bank: Treebank
    vectors: Vectors
    seed: int = 0
    device: str = "cpu"
    state: Path | None = None
    encoder: Path | None = None
    labelled: Sequence[Treebank] = ()
    labelled_words: int = 0
    start: Any = None
    deadline: float | None = None
    keeps_outputs: bool = True

    @property
    def words(self) -> int:
        """The number of words in one pass over the gold and the model-labelled trees."""
        return len(self.bank.heads) + self.labelled_words

    @property
    def portion_count(self) -> int:
        """The number of portions in one pass. There is at least one, and a shard is never divided."""
        wanted = math.ceil(self.labelled_words / PORTION_WORDS)
        return max(min(wanted, len(self.labelled)), 1)

    def sample(self) -> Treebank:
        """Return the gold trees and one portion of the model-labelled ones, to list words, tags and labels from."""
        if not self.labelled:
            return self.bank
        shards = [self.labelled[number] for number in range(0, len(self.labelled), self.portion_count)]
        return concatenate([self.bank, *shards])

    def portions(self, rng: np.random.Generator) -> Iterator[Treebank]:
        """Yield one pass over all the trees, in bounded memory. Each portion has its share of the gold trees."""
        if not self.labelled:
            yield self.bank
            return
        gold_groups = np.array_split(rng.permutation(len(self.bank)), self.portion_count)
        shard_groups = np.array_split(rng.permutation(len(self.labelled)), self.portion_count)
        for sentences, shard_numbers in zip(gold_groups, shard_groups, strict=True):
            yield concatenate([self.bank.select(sentences), *(self.labelled[number] for number in shard_numbers)])


@dataclass(frozen=True)
class Fit(Generic[P]):
    """A parser as it stands at some point of its training.

    Attributes:
        parser: The parser so far.
        progress: The share of the training that is done, from 0 to 1.
        metrics: Figures to record, such as the loss.
        history: The figures of each step so far, if steps are too short to be worth a yield each.
    """

    parser: P
    progress: float
    metrics: dict[str, float] = field(default_factory=dict)
    history: list[dict[str, float]] = field(default_factory=list)


@dataclass(frozen=True)
class Arcs:
    """What a parser predicts for the words of a treebank. Each column has one item a word.

    Attributes:
        heads: (n_words,). Heads count from 1 within their sentence, and 0 is the root.
        labels: The label of each word's arc.
        confidence: (n_words,). The probability that the head is right.
        sources: Where each word's vector came from, as one of `VECTOR_SOURCES`.
        tags: UPOS and XPOS, from a parser that tags.
        morphology: Any of `lemmas` and `feats`, from a parser that tags.
        arc_scores: The scores of other heads and labels, by which a tree that breaks a rule is mended. Without them,
            it is mended by the confidences and by what is usual in the treebank.
        label_scores: The scores of other labels alone, from a parser that has no `arc_scores`.
        analysis_scores: The scores of other tags and features, from a parser that tags. Without them, its tags stay.
    """

    heads: Ints
    labels: Column
    confidence: Floats
    sources: Column
    tags: tuple[Column, Column] | None = None
    morphology: Mapping[str, Column] = field(default_factory=dict)
    arc_scores: ArcScores | None = field(default=None, compare=False, repr=False)
    label_scores: LabelScores | None = field(default=None, compare=False, repr=False)
    analysis_scores: AnalysisScores | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Capabilities:
    """What a parser family needs and can do. Sweeps and commands go by this, and not by the family's name."""

    trains_on_gpu: bool = False  # Its `fit` gains from a GPU.
    parses_on_gpu: bool = False  # Its `load` takes a torch device as a third argument.
    needs_tags: bool = True  # If not, it is fitted on gold tags, and its `Arcs` have the UPOS and XPOS it predicts.
    has_encoder: bool = False  # It fine-tunes the `encoder` that its config names, and gets no word vectors.
    keeps_arcs: bool = False  # Its `parse` keeps the heads that its sentences come with, or it is `Completing`.
    takes_mapper: bool = False  # It is `Mappable`, and its config has `min_count`.
    can_teach: bool = False  # It is accurate enough to label raw text for other parsers.
    can_be_taught: bool = False  # It is worth training on text that another parser has labelled.
    can_be_tuned: bool = False  # It has a `config` with a `learning_rate`, and its `fit` goes on from `training.start`.
    can_be_narrowed: bool = False  # It needs no tags, and is `Narrowing`, so it can learn from a joint corpus.
    can_vote: bool = False  # It is a `Voter`, so several of its parsers can make an ensemble.


class Parser(Protocol):
    """A parser family is a class like this, named by an entry point in the group `arcsweep.families`.

    It may also have the class attribute `capabilities`. Without it, it has the defaults of `Capabilities`.
    """

    config_type: ClassVar[type[Config]]

    @classmethod
    def fit(cls, config: Any, training: Training) -> Iterator[Fit[Self]]:
        """Train, yielding wherever training could stop or be checkpointed. The last yield has a progress of 1."""

    def save(self, folder: Path) -> None:
        """Write all but the vectors into an existing folder, without pickle."""

    @classmethod
    def load(cls, folder: Path, vectors: Vectors) -> Self:
        """Read what `save` wrote. The vectors are those that the parser was fitted with."""

    def parse(self, bank: Treebank) -> Arcs:
        """Return a tree with one root for each tagged sentence. A call gets about `CHUNK_WORDS` words at most."""


@runtime_checkable
class Costed(Protocol):
    """What a family's config also provides if sweeps are to plan their time by it."""

    def training_seconds(self, gold_words: int, labelled_words: int) -> float:
        """Predict the CPU time of a fit on so many gold and model-labelled words, on one core of a 2.6 GHz server."""


@runtime_checkable
class WordMapping(Protocol):
    """What a parser also provides if it can give unseen words mapped vectors."""

    def unmapped(self) -> Parser:
        """Return the same parser without its mapper."""

    def embed(self, forms: list[str]) -> tuple[Floats, Column]:
        """Return the (len(forms), dim) vectors that the parser sees, and one of `VECTOR_SOURCES` for each."""

    def vocabulary(self) -> list[str]:
        """Return the words that have trained vectors."""


@runtime_checkable
class Completing(Protocol):
    """What a parser provides if it can keep given arcs, but its `parse` ignores them."""

    def parse_around_arcs(self, bank: Treebank) -> Arcs:
        """Parse so that words with heads in `bank` keep them, and keep their labels unless those are `_`."""


@runtime_checkable
class Inflecting(Protocol):
    """What a parser also provides if its `Arcs` can have lemmas or features."""

    @property
    def morphology_columns(self) -> list[str]:
        """The columns that it fills, out of `lemmas` and `feats`."""

    def without_morphology(self) -> Self:
        """Return the same parser, which predicts neither lemmas nor features."""


@cache
def _families() -> EntryPoints:
    return entry_points(group=ENTRY_POINT)


def family_names() -> list[str]:
    """Return the names of the installed families that can be trained, in alphabetical order."""
    return sorted(_families().names)


def find_family(name: str) -> type[Parser]:
    """Import the class of the family with this name, which may also be `ENSEMBLE`."""
    if name == ENSEMBLE:
        return cast(type[Parser], _ENSEMBLE_CLASS.load())
    if name not in family_names():
        raise unknown_name("parser family", name, family_names())
    return cast(type[Parser], _families()[name].load())


def capabilities(family: str) -> Capabilities:
    """Return what the family with this name says that it needs and can do."""
    parser_class = find_family(family)
    for attribute, meaning in _REFUSED_ATTRIBUTES.items():
        if hasattr(parser_class, attribute):
            raise InputError(
                f"the parser family {family!r} sets `{attribute}`, which Arcsweep does not read. Remove it. "
                f"If it is true, give the class `capabilities = Capabilities({meaning})`."
            )
    declared = getattr(parser_class, "capabilities", Capabilities())
    if "capabilities" in vars(parser_class):
        return declared
    # These add trials to a sweep, so a subclass has to ask for them itself.
    return replace(declared, takes_mapper=False, can_be_taught=False, can_be_tuned=False, can_be_narrowed=False)


def families_with(capability: str) -> list[str]:
    """Return the names of the families that have a capability, such as `keeps_arcs`.

    This imports every family. One that needs a package that is not installed is left out.
    """
    names = []
    for name in family_names():
        try:
            if getattr(capabilities(name), capability):
                names.append(name)
        except ModuleNotFoundError:
            continue
    return names


def most_demanding(families: Iterable[str]) -> str:
    """Return the first of some families that has an encoder, or else the first. Where it runs, so do the others."""
    return max(families, key=lambda family: capabilities(family).has_encoder)


def any_of_families_with(capability: str) -> str:
    """Name the families that have a capability as alternatives, for a message: `first, second or third`."""
    names = families_with(capability)
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} or {names[-1]}"


def load_parser(family: str, folder: Path, vectors: Vectors, device: str = "cpu") -> Parser:
    """Open a saved parser of the named family. A family that cannot parse on a GPU ignores `device`."""
    parser_class: Any = find_family(family)
    if capabilities(family).parses_on_gpu or family == ENSEMBLE:  # An ensemble hands the device to its members.
        return cast(Parser, parser_class.load(folder, vectors, device))
    return cast(Parser, parser_class.load(folder, vectors))
