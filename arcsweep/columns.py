"""The columns of a parse. Each field of `Tree` defines one, for CoNLL-U, JSON, MLflow and the scorer alike."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple, get_args, overload

from arcsweep.annotation.layout import STANDARD_NAMES
from arcsweep.annotation.provenance import signed
from arcsweep.annotation.sentence import Sentence, blank_word
from arcsweep.views.picture import draw
from arcsweep.views.words import Word


def _column(key: str, heading: str = "", meaning: str | None = None, is_derived: bool = False, **options: Any) -> Any:
    """Make a field of `Tree`. `ColumnDefinition` explains the arguments, and `options` go to `dataclasses.field`."""
    return field(metadata={"key": key, "heading": heading, "meaning": meaning, "is_derived": is_derived}, **options)


@dataclass(frozen=True, slots=True)
class Tree:
    """A parsed sentence. Each field is a list with an item for each word, and the tree itself is a sequence of `Word`s.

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
    deps: list[str] = _column(
        "deps", "DEPS", "The enhanced graph, as in `2:nsubj|5:nsubj`.", is_derived=True, default=None
    )

    is_synthetic: ClassVar[bool] = False  # Whether its model was trained on synthetic data.

    def __post_init__(self) -> None:
        for name in _OPTIONAL:
            if getattr(self, name) is None:
                object.__setattr__(self, name, ["_"] * len(self.words))

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[Word]:
        return (Word(self, word_id) for word_id in range(1, len(self) + 1))

    @overload
    def __getitem__(self, index: int) -> Word: ...

    @overload
    def __getitem__(self, index: slice) -> list[Word]: ...

    def __getitem__(self, index: int | slice) -> Word | list[Word]:
        """Index the words from 0, as in any list."""
        ids = range(1, len(self) + 1)[index]
        return Word(self, ids) if isinstance(ids, int) else [Word(self, word_id) for word_id in ids]

    @property
    def root(self) -> Word:
        """The word that has no head."""
        return self[self.heads.index(0)]

    def text_of(self, first: int, last: int) -> str:
        """Return the text from one word to another, both included and given by their ids."""
        return " ".join(self.words[first - 1 : last])

    def _repr_html_(self) -> str:
        """A notebook shows this picture. As HTML it scrolls, where a wide image would be shrunk."""
        return f'<div style="overflow-x: auto">{draw(self)}</div>'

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
    is_derived: bool  # Whether it is worked out from the other columns, and only on request.

    @property
    def place(self) -> int:
        """The column's index among those of CoNLL-U."""
        return STANDARD_NAMES.index(self.heading)


# Every column, by the name of its field.
COLUMNS = {column.name: ColumnDefinition(get_args(column.type)[0], **column.metadata) for column in fields(Tree)}
_OPTIONAL = [column.name for column in fields(Tree) if column.default is None]
# The columns that a treebank or a model need not have, by name, with their places in CoNLL-U.
MORPHOLOGY = {name: COLUMNS[name].place for name in _OPTIONAL if not COLUMNS[name].is_derived}


def written_columns(enhanced: bool) -> dict[str, ColumnDefinition]:
    """Return the columns that a table or a reply has, by their names. The enhanced graph must be asked for."""
    return {name: column for name, column in COLUMNS.items() if enhanced or not column.is_derived}
