"""Example trees, placed on a CSS grid. The browser sizes the grid, so words of any script keep clear of each other."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from arcsweep.annotation.plain import is_right_to_left
from arcsweep.annotation.trees import arc_heights, relation
from arcsweep.evaluation.analysis.records import Shown, ShownArcs

LEGEND = (
    "A wrong head has a dashed orange arc, and a wrong label is orange and underlined. "
    "Words that are not scored, such as punctuation, have no arc."
)


class DrawnArc(NamedTuple):
    """An arc's place, by the lines of the grid. A word takes two columns, so that one line runs through its middle."""

    label: str
    row: int
    columns: tuple[int, int]
    classes: str  # The CSS classes that say which end has the arrow, and what is wrong.


class TreeBand(NamedTuple):
    """The rows of the grid that one tree takes: one for its name, some for its arcs, and one for the words."""

    name: str
    name_row: int
    arcs: list[DrawnArc]
    word_row: int


@dataclass(frozen=True)
class TreeDrawing:
    """A sentence's gold tree with each system's below it, as `templates/trees.html` draws them."""

    sentence: Shown
    systems: Sequence[str]  # The name of each of the sentence's parses.
    marked: Collection[int]  # The words to highlight, counted from 1.
    caption: str

    @property
    def is_right_to_left(self) -> bool:
        return is_right_to_left("".join(self.sentence.words))

    def bands(self) -> Iterator[TreeBand]:
        """Yield each tree's band, from the top."""
        names = ["Gold", *self.systems]
        trees = [self.sentence.gold, *self.sentence.systems]
        name_row = 1
        for name, tree in zip(names, trees, strict=True):
            heads = {word: head for word, head in enumerate(tree.heads, 1) if self.sentence.scored[word - 1]}
            heights = arc_heights(heads)
            word_row = name_row + 1 + max(heights.values(), default=0)
            arcs = [self._arc(tree, word, row=word_row - heights[word]) for word in heads]
            yield TreeBand(name, name_row, arcs, word_row)
            name_row = word_row + 1

    def _arc(self, tree: ShownArcs, word: int, row: int) -> DrawnArc:
        head = tree.heads[word - 1]
        label = relation(tree.labels[word - 1])
        classes = []
        if head <= 0:
            classes.append("stem")
        elif word < head:
            classes.append("back")
        if head != self.sentence.gold.heads[word - 1]:
            classes.append("head")
        if label != relation(self.sentence.gold.labels[word - 1]):
            classes.append("label")
        columns = (2 * min(word, head), 2 * max(word, head)) if head > 0 else (2 * word, 2 * word + 1)
        return DrawnArc(label, row, columns, " ".join(classes))
