"""The columns of a parse. Each field of `Tree` defines one, for CoNLL-U, JSON, MLflow and the scorer alike."""

from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple, get_args

from arcsweep.annotation.layout import STANDARD_NAMES
from arcsweep.annotation.provenance import signed
from arcsweep.annotation.sentence import Sentence, blank_word


def _column(key: str, heading: str = "", meaning: str | None = None, **options: Any) -> Any:
    """Make a field of `Tree`. `ColumnDefinition` explains the arguments, and `options` go to `dataclasses.field`."""
    return field(metadata={"key": key, "heading": heading, "meaning": meaning}, **options)


@dataclass(frozen=True, slots=True)
class Tree:
    """A parsed sentence. Each field is a list with an item for each word.

    A field whose default is None may be left out, and is then `_` for every word.
    """

    words: list[str] = _column("form", "FORM")
    upos: list[str] = _column("upos", "UPOS")
    xpos: list[str] = _column("xpos", "XPOS")
    heads: list[int] = _column("head", "HEAD", "The `id` of the head, or 0 for the root.")
    labels: list[str] = _column("deprel", "DEPREL")
    confidence: list[float] = _column("confidence", meaning="The probability that the head is right.")
    vectors: list[str] = _column("vector", meaning="`trained`, `mapped` or `unknown`.")
    lemmas: list[str] = _column("lemma", "LEMMA", "`_` if the model predicts none.", default=None)
    feats: list[str] = _column("feats", "FEATS", "As in CoNLL-U, such as `Case=Nom|Number=Sing`, or `_`.", default=None)

    is_synthetic: ClassVar[bool] = False  # Whether its model was trained on synthetic data.

    def __post_init__(self) -> None:
        for name in MORPHOLOGY:
            if getattr(self, name) is None:
                object.__setattr__(self, name, ["_"] * len(self.words))

    def to_conllu(self) -> str:
        """Return the sentence's lines, signed as a parser's, and the blank one that ends it."""
        if not self.words:
            return ""
        rows = [blank_word(word_id, "_") for word_id in range(1, len(self.words) + 1)]
        for name, column in COLUMNS.items():
            if column.heading:
                for row, value in zip(rows, getattr(self, name), strict=True):
                    row[column.place] = _as_cell(value)
        return str(signed(Sentence(rows), given=Sentence(), synthetic=self.is_synthetic))


def _as_cell(value: object) -> str:
    """Spell a value so that it holds no tab or line end, and is not empty."""
    return " ".join(str(value).split()) or "_"


class ColumnDefinition(NamedTuple):
    """What one field of `Tree` says of its column."""

    kind: type  # The type of one word's value.
    key: str  # The column's key in JSON.
    heading: str  # The column's heading in CoNLL-U, or "" if it has no column there.
    meaning: str | None  # The column's description in the server's schema, if it needs one.

    @property
    def place(self) -> int:
        """The column's index among those of CoNLL-U."""
        return STANDARD_NAMES.index(self.heading)


# Every column, by the name of its field.
COLUMNS = {column.name: ColumnDefinition(get_args(column.type)[0], **column.metadata) for column in fields(Tree)}
# The columns that a treebank or a model need not have, by name, with their places in CoNLL-U.
MORPHOLOGY = {column.name: COLUMNS[column.name].place for column in fields(Tree) if column.default is None}
