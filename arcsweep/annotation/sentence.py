"""A sentence of CoNLL-U as it is held in memory, and the places of its columns."""

from dataclasses import dataclass, field
from operator import itemgetter

from arcsweep.annotation.layout import STANDARD, Layout

ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(10)


@dataclass(slots=True)
class Sentence:
    """One block of a file, with all that is needed to write it back. A block of comments alone has no words."""

    words: list[list[str]] = field(default_factory=list)  # The ten standard columns, then any others.
    others: list[tuple[int, str]] = field(default_factory=list)  # Comments, ranges, empty nodes: (words before, line).
    line: int = 1
    layout: Layout = STANDARD
    document: str = field(default="", compare=False)  # Equal for the gold sentences of one document.
    passage: int | None = field(default=None, compare=False)  # The number of its passage, once a split has fixed that.

    @property
    def forms(self) -> list[str]:
        return [word[FORM] for word in self.words]

    def comment(self, key: str) -> str | None:
        """The value of a `# key = value` comment."""
        pairs = (line[1:].partition("=") for _, line in self.others if line.startswith("#"))
        return next((value.strip() for name, _, value in pairs if name.strip() == key), None)

    def line_of(self, word: int) -> int:
        """The line in the file of the word with this index."""
        return self.line + word + sum(before <= word for before, _ in self.others)

    def __str__(self) -> str:
        placed = sorted([*self.others, *enumerate(map("\t".join, self.words))], key=itemgetter(0))
        lines = [line for _, line in placed]
        return "\n".join(lines if self.layout.is_standard else map(self.layout.arrange, lines)) + "\n\n"
