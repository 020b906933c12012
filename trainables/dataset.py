"""Names what a parser learns from. `trial_data.py` has the arrays that a dataset is prepared into.

There are five kinds of dataset, and each has only the fields that it can vary. What a kind cannot vary is a constant of
its class, so any dataset can be asked for its `trees`, `vectors`, `encoder`, `parent`, `has_start` and `also`.
"""

from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeFloat, PlainSerializer, PlainValidator

from arcsweep.config import Config

PARENT = "parent"  # The name of the vectors of the model that is fine-tuned.
_STARTED = "borrowed"  # What a record has under `parent` for a dataset whose parsers have a starting model.
NO_VECTORS = "none"  # The name of the empty table of vectors.


class _TreeSelection(Config):
    def select(self, count: int, seed: int) -> NDArray[np.int64]:
        """Choose among the corpus's annotated training sentences.

        Args:
            count: The number of training sentences in the corpus.
            seed: The sweep's seed.

        Returns:
            (n_selected,). The indices of the sentences that are used, in the file's order.
        """
        return np.arange(count)


class Gold(_TreeSelection):
    """All the annotated training trees."""


class Subset(_TreeSelection):
    """A random sample of the trees. The samples of one `subset` number are nested: a larger one holds the smaller."""

    sentences: int
    subset: int = 0

    def select(self, count: int, seed: int) -> NDArray[np.int64]:
        shuffled = np.random.default_rng([seed, self.subset]).permutation(count)
        return np.sort(shuffled[: self.sentences])


class Taught(_TreeSelection):
    """All the annotated trees, and those that another parser gave to a text."""

    teacher: str  # The key of that parser's job, or the hash of its files.


Trees = Gold | Subset | Taught
GOLD = Gold()


class VectorTable(Config):
    """The parser reads words through a table of vectors."""

    name: str  # A name or a path.


class PretrainedEncoder(Config):
    """The parser reads words through a pretrained encoder."""

    name: str  # A name or a path.


WordSource = VectorTable | PretrainedEncoder


class _DatasetKind(Config):
    """The two choices that go with every kind of dataset."""

    # Whether its parsers begin with the weights of the starting model of --borrow.
    has_start: ClassVar[bool] = False

    # The tagger's place among the search space's taggers. A parser that needs no tags has None.
    tagger: int | None = None
    # The fold that is held out, if this is a part of a cross-validated trial.
    fold: int | None = None

    def in_fold(self, fold: int | None) -> Self:
        """Return the same dataset with this fold held out, or with None, the dataset that it is a part of."""
        return self.model_copy(update={"fold": fold})


class _NewParser(_DatasetKind):
    """A dataset for a parser that has only the corpus's labels, tokeniser and rules, and may read words in any way."""

    parent: ClassVar[None] = None

    words: WordSource = VectorTable(name=NO_VECTORS)

    @property
    def vectors(self) -> str:
        """The name or the path of the table of vectors."""
        return self.words.name if isinstance(self.words, VectorTable) else NO_VECTORS

    @property
    def encoder(self) -> str | None:
        """The name or the path of the encoder, if the parser reads words through one."""
        return self.words.name if isinstance(self.words, PretrainedEncoder) else None


class _FromParent(_DatasetKind):
    """A dataset for the model of --from. It has all the gold trees, and that model's own vectors."""

    trees: ClassVar[Gold] = GOLD
    vectors: ClassVar[str] = PARENT
    encoder: ClassVar[None] = None
    is_taught: ClassVar[bool] = False
    is_borrowing: ClassVar[bool] = True


class FreshDataset(_NewParser):
    """Annotated trees, for a new parser."""

    is_taught: ClassVar[bool] = False

    trees: Gold | Subset = GOLD
    also: NonNegativeFloat = 0  # The number of words of related treebanks that are added for each gold word.

    @property
    def is_borrowing(self) -> bool:
        """Whether its models owe anything to another model's weights, or to another treebank."""
        return self.also > 0


class TaughtDataset(_NewParser):
    """Annotated and model-labelled trees, for a new parser."""

    also: ClassVar[float] = 0
    is_taught: ClassVar[bool] = True
    is_borrowing: ClassVar[bool] = False

    trees: Taught


class StartedDataset(_NewParser):
    """Annotated trees, for a new parser that begins with the weights of the starting model, and has its encoder."""

    trees: ClassVar[Gold] = GOLD
    has_start: ClassVar[bool] = True
    is_taught: ClassVar[bool] = False
    is_borrowing: ClassVar[bool] = True

    also: NonNegativeFloat = 0  # The number of words of related treebanks that are added for each gold word.


class TunedDataset(_FromParent):
    """The trees on which the model of --from is fine-tuned."""

    parent: ClassVar[Literal["tuned"]] = "tuned"

    also: NonNegativeFloat = 0  # The number of words of related treebanks that are added for each gold word.


class UntouchedDataset(_FromParent):
    """The dev sets on which the model of --from is scored as it is, with no training."""

    parent: ClassVar[Literal["untouched"]] = "untouched"
    also: ClassVar[float] = 0


Dataset = FreshDataset | TaughtDataset | StartedDataset | TunedDataset | UntouchedDataset


def dataset_of(trees: Trees, words: WordSource, tagger: int | None) -> FreshDataset | TaughtDataset:
    """Return the dataset of the right kind for a new parser that learns from these trees."""
    if isinstance(trees, Taught):
        return TaughtDataset(trees=trees, words=words, tagger=tagger)
    return FreshDataset(trees=trees, words=words, tagger=tagger)


def with_related(dataset: Dataset, weight: float) -> Dataset:
    """Return a dataset with `weight` words of related treebanks for each gold word.

    Raises:
        ValueError: Its kind takes no related trees.
    """
    return type(dataset).model_validate(dict(dataset) | {"also": weight})


def with_encoder(dataset: Dataset, name: str) -> Dataset:
    """Return a dataset whose words are read through this encoder.

    Raises:
        ValueError: Its kind has no choice of how words are read.
    """
    return type(dataset).model_validate(dict(dataset) | {"words": PretrainedEncoder(name=name)})


def dataset_record(dataset: Dataset) -> dict[str, Any]:
    """Return a dataset as the journal and MLflow store it, with the same flat keys for every kind."""
    return {
        "trees": dataset.trees.model_dump(),
        "vectors": dataset.vectors,
        "encoder": dataset.encoder,
        "tagger": dataset.tagger,
        "parent": _STARTED if dataset.has_start else dataset.parent,
        "also": dataset.also or None,
        "fold": dataset.fold,
    }


def read_dataset(record: Dataset | dict[str, Any]) -> Dataset:
    """Return the dataset that `dataset_record` stored. A dataset is returned as it is.

    Raises:
        ValueError: The record's values make no dataset of any kind.
    """
    if isinstance(record, Dataset):
        return record
    fields = {"tagger": record["tagger"], "fold": record["fold"]}
    if record["also"]:
        fields["also"] = record["also"]
    kind: type[Dataset]
    if record["parent"] == _STARTED:
        kind = StartedDataset
        fields["words"] = PretrainedEncoder(name=record["encoder"])
    elif record["parent"]:
        kind = TunedDataset if record["parent"] == TunedDataset.parent else UntouchedDataset
    else:
        kind = TaughtDataset if "teacher" in record["trees"] else FreshDataset
        fields["trees"] = record["trees"]
        if record["encoder"]:
            fields["words"] = PretrainedEncoder(name=record["encoder"])
        else:
            fields["words"] = VectorTable(name=record["vectors"])
    dataset = kind.model_validate(fields)
    if dataset_record(dataset) != record:
        raise ValueError(f"no kind of dataset has these values: {record}")
    return dataset


# The type of a pydantic field that holds a dataset, and is stored as its record.
RecordedDataset = Annotated[Dataset, PlainValidator(read_dataset), PlainSerializer(dataset_record)]
