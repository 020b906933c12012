"""Example trees, placed on a CSS grid. The browser sizes the grid, so words of any script keep clear of each other."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from arcsweep.evaluation.analysis.records import Shown, ShownArcs
from arcsweep.evaluation.metrics import relation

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
        directions = Counter(map(unicodedata.bidirectional, "".join(self.sentence.words)))
        return directions["R"] + directions["AL"] > directions["L"]

    def bands(self) -> Iterator[TreeBand]:
        """Yield each tree's band, from the top."""
        names = ["Gold", *self.systems]
        trees = [self.sentence.gold, *self.sentence.systems]
        name_row = 1
        for name, tree in zip(names, trees, strict=True):
            heads = {word: head for word, head in enumerate(tree.heads, 1) if self.sentence.scored[word - 1]}
            heights = _arc_heights(heads)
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


def _arc_heights(heads: dict[int, int]) -> dict[int, int]:
    """Return the height of each word's arc, from 1.

    An arc runs above the shorter ones that it overlaps. A word with no head has a stem, which rises above its own arcs.
    """
    heights = {}
    tallest_over_gap = defaultdict[int, int](int)  # Gap i lies between word i and word i + 1.
    shortest_first = sorted(heads, key=lambda word: (heads[word] <= 0, abs(heads[word] - word)))
    for word in shortest_first:
        head = heads[word]
        gaps = range(min(word, head), max(word, head)) if head > 0 else range(word - 1, word + 1)
        heights[word] = 1 + max(tallest_over_gap[gap] for gap in gaps)
        for gap in gaps:
            tallest_over_gap[gap] = heights[word]
    return heights
