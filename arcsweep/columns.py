"""The columns of a parse. Each field of `Tree` defines one, for CoNLL-U, JSON, MLflow and the scorer alike."""

from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple, get_args

from arcsweep.annotation.layout import STANDARD_NAMES
from arcsweep.annotation.provenance import signed
from arcsweep.annotation.sentence import Sentence


def _column(key: str, heading: str = "", meaning: str | None = None, **options: Any) -> Any:
    return field(metadata={"key": key, "heading": heading, "meaning": meaning}, **options)


@dataclass(frozen=True, slots=True)
class Tree:
    """A parsed sentence, with an item a word in each list. A column that may be left out is then `_` throughout."""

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
        """The sentence's lines, signed as a parser's, and the blank one that ends it."""
        if not self.words:
            return ""
        rows = [[str(number), *"_" * 9] for number in range(1, len(self.words) + 1)]
        for name, column in COLUMNS.items():
            if column.heading:
                for row, value in zip(rows, getattr(self, name), strict=True):
                    row[column.place] = " ".join(str(value).split()) or "_"
        return str(signed(Sentence(rows), Sentence(), synthetic=self.is_synthetic))


class Definition(NamedTuple):
    kind: type  # Of one word's value.
    key: str  # In JSON.
    heading: str  # In CoNLL-U, if it has a column there.
    meaning: str | None

    @property
    def place(self) -> int:
        """Among the columns of CoNLL-U."""
        return STANDARD_NAMES.index(self.heading)


COLUMNS = {one.name: Definition(get_args(one.type)[0], **one.metadata) for one in fields(Tree)}
# Those that a treebank or a model need not have, with their places in CoNLL-U.
MORPHOLOGY = {one.name: COLUMNS[one.name].place for one in fields(Tree) if one.default is None}
