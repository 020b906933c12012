"""Example trees. The browser lays them out on a grid, so that words of any script keep clear of each other."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from arcsweep.evaluation.analysis import Arcs, Shown, relation
from dashboards.report.blocks import Block, Note
from dashboards.report.markup import Markup
from dashboards.report.records import ReportedSweep

KEY = (
    "A wrong head has a dashed orange arc, and a wrong label is orange and underlined. "
    "Words that are not scored, such as punctuation, have no arc."
)


class Arc(NamedTuple):
    """Rows and columns are the grid's lines. A word takes two columns, so that one line runs through its middle."""

    label: str
    row: int
    columns: tuple[int, int]
    classes: str  # Which end has the arrow, and what is wrong.


class Band(NamedTuple):
    """One tree: a row for its name, rows for its arcs, and one for the words."""

    name: str
    name_row: int
    arcs: list[Arc]
    word_row: int


@dataclass(frozen=True)
class Drawing:
    """A sentence's gold tree, and each system's below it."""

    sentence: Shown
    systems: Sequence[str]
    marked: Collection[int]  # Words, from 1.
    caption: str

    @property
    def is_right_to_left(self) -> bool:
        kinds = Counter(map(unicodedata.bidirectional, "".join(self.sentence.words)))
        return kinds["R"] + kinds["AL"] > kinds["L"]

    def bands(self) -> Iterator[Band]:
        sentence, top = self.sentence, 1
        for name, tree in zip(["Gold", *self.systems], [sentence.gold, *sentence.systems], strict=True):
            heads = {word: head for word, head in enumerate(tree.heads, 1) if sentence.scored[word - 1]}
            levels = _levels(heads)
            bottom = top + 1 + max(levels.values(), default=0)
            yield Band(name, top, [self._arc(tree, word, bottom - levels[word]) for word in heads], bottom)
            top = bottom + 1

    def _arc(self, tree: Arcs, word: int, row: int) -> Arc:
        gold, head, label = self.sentence.gold, tree.heads[word - 1], relation(tree.labels[word - 1])
        classes = ["stem" if head <= 0 else "back" if word < head else ""]
        classes += ["head"] * (head != gold.heads[word - 1]) + ["label"] * (label != relation(gold.labels[word - 1]))
        columns = (2 * min(word, head), 2 * max(word, head)) if head > 0 else (2 * word, 2 * word + 1)
        return Arc(label, row, columns, " ".join(classes).strip())


def _levels(heads: dict[int, int]) -> dict[int, int]:
    """Each arc runs above the shorter ones that it overlaps. A word with no head has a stem, above its own arcs."""
    tallest, levels = Counter[int](), {}
    for word in sorted(heads, key=lambda word: (heads[word] <= 0, abs(heads[word] - word))):
        gaps = range(*sorted((word, heads[word]))) if heads[word] > 0 else range(word - 1, word + 1)
        levels[word] = 1 + max(tallest[gap] for gap in gaps)
        tallest |= Counter(dict.fromkeys(gaps, levels[word]))
    return levels


def helped_and_hurt(sweep: ReportedSweep) -> list[Block]:
    drawings = []
    for effect in ("helped", "hurt") if sweep.domains else ():
        for found in sweep.exhibits.get(effect, []):
            sentence = Shown.model_validate(found | {"systems": [found["unmapped"], found["mapped"]]})
            mapped = [word for word, vector in enumerate(found["vectors"], 1) if vector == "mapped"]
            drawings.append(Drawing(sentence, ["Unmapped", "Mapped"], mapped, f"The mapper {effect}."))
    note = Note(f"Short dev sentences in which the mapper changed the most heads. Mapped words are highlighted. {KEY}")
    return [note, Markup.of("trees.html", drawings=drawings)] if drawings else []
