"""Trees that know where they came from: from raw text, or from a model that was trained on synthetic data."""

from dataclasses import InitVar, dataclass
from operator import attrgetter
from typing import Any, ClassVar

from arcsweep.annotation.sentence import FORM, ID, MISC, Sentence, surface_tokens
from arcsweep.columns import COLUMNS, Tree
from arcsweep.model.tree_writer import TreeWriter
from arcsweep.tokeniser.spacing import NO_SPACE_AFTER, word_offsets

_columns = attrgetter(*COLUMNS)  # It returns a tree's columns as a tuple, in the order of its fields.


class _AnyTree(Tree):
    """A tree that equals any other with the same columns, whatever its class. A plain dataclass would not."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and _columns(self) == _columns(other)


class SyntheticTree(_AnyTree):
    """A tree from a model that was trained on synthetic data. Its CoNLL-U says so."""

    is_synthetic: ClassVar[bool] = True

    @staticmethod
    def of(tree: Tree) -> "SyntheticTree":
        """Return the same tree, marked as synthetic."""
        return SyntheticTree(*_columns(tree))


@dataclass(frozen=True, eq=False)
class TextTree(_AnyTree):
    """The tree of a sentence that was cut from raw text.

    It keeps that `sentence` as an attribute but not as a field, so its fields and its `repr` are those of any tree.
    """

    sentence: InitVar[Sentence] = None  # With a default, `dataclasses.replace` keeps it.

    def __post_init__(self, sentence: Sentence) -> None:
        Tree.__post_init__(self)
        vars(self)["sentence"] = sentence  # The class is frozen, so plain assignment is refused.

    @staticmethod
    def of(tree: Tree, sentence: Sentence) -> "TextTree":
        """Join a tree to the sentence that the tokeniser cut for it. A synthetic tree stays synthetic."""
        tree_class = SyntheticTextTree if tree.is_synthetic else TextTree
        return tree_class(*_columns(tree), sentence)  # type: ignore[call-arg]

    @property
    def offsets(self) -> list[tuple[int, int]]:
        """Each word's start and end in the text. The words of a contraction, such as French `du`, all span it."""
        return word_offsets(vars(self)["sentence"])

    def text_of(self, first: int, last: int) -> str:
        """Return that text, with one space for each gap. A contraction is spelt as it was, unless it is cut."""
        pieces = []
        for token, words in surface_tokens(vars(self)["sentence"]):
            if meant := [word[FORM] for word in words if first <= int(word[ID]) <= last]:
                pieces.append(token[FORM] if len(meant) == len(words) else " ".join(meant))
                pieces.append("" if NO_SPACE_AFTER in token[MISC].split("|") else " ")
        return "".join(pieces).rstrip(" ")

    def to_conllu(self) -> str:
        """Return the sentence as `parse --input text` writes it, with its text, multiword tokens and spacing."""
        return str(TreeWriter(synthetic=self.is_synthetic).annotate(vars(self)["sentence"], self))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle and copy the sentence too. The default would keep only the fields."""
        return type(self), (*_columns(self), vars(self)["sentence"])


class SyntheticTextTree(TextTree):
    """A synthetic model's tree of a sentence that was cut from raw text."""

    is_synthetic: ClassVar[bool] = True
