"""The tree of a sentence that was cut from raw text."""

from dataclasses import InitVar, dataclass
from operator import attrgetter
from typing import Any, Self

from arcsweep.columns import COLUMNS, Tree
from arcsweep.conllu import Sentence, annotate
from arcsweep.tokeniser import word_offsets

_columns = attrgetter(*COLUMNS)


@dataclass(frozen=True, eq=False)
class TextTree(Tree):
    """It has the fields of any tree, and equals any tree that has the same values in them."""

    sentence: InitVar[Sentence] = None  # With a default, `dataclasses.replace` keeps it.

    def __post_init__(self, sentence: Sentence) -> None:
        Tree.__post_init__(self)
        vars(self)["sentence"] = sentence

    @classmethod
    def of(cls, tree: Tree, sentence: Sentence) -> Self:
        return cls(*_columns(tree), sentence)  # type: ignore[call-arg]

    @property
    def offsets(self) -> list[tuple[int, int]]:
        """Each word's start and end in the text. The words of a contraction, such as French `du`, all span it."""
        return word_offsets(vars(self)["sentence"])

    def to_conllu(self) -> str:
        """The sentence as `parse --input text` writes it, with its text, multiword tokens and spacing."""
        return str(annotate(vars(self)["sentence"], self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and _columns(self) == _columns(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return TextTree, (*_columns(self), vars(self)["sentence"])
