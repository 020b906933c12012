"""A sentence of CoNLL-U as it is held in memory, and the places of its columns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import itemgetter

from arcsweep.annotation.layout import STANDARD, Layout

ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(10)

# A line that is not a word, after the number of words that come before it in its sentence.
NonWordLine = tuple[int, str]
NEW_PARAGRAPH: NonWordLine = (0, "# newpar")


@dataclass(slots=True)
class Sentence:
    """One block of a file, with all that is needed to write it back. A block of comments alone has no words.

    Attributes:
        words: Each word's cells: those of the ten standard columns, then those of any others.
        non_word_lines: The comments, multiword tokens and empty nodes, each after the number of words before it.
        line: The number of the block's first line in its file.
        layout: The columns that its file has.
        document: A name that the gold sentences of one document share.
        passage: The number of its passage, once a split has fixed that.
    """

    words: list[list[str]] = field(default_factory=list)
    non_word_lines: list[NonWordLine] = field(default_factory=list)
    line: int = 1
    layout: Layout = STANDARD
    document: str = field(default="", compare=False)
    passage: int | None = field(default=None, compare=False)

    @property
    def forms(self) -> list[str]:
        return [word[FORM] for word in self.words]

    def comment(self, key: str) -> str | None:
        """Return the value of the first `# key = value` comment, or None if there is none."""
        for _, line in self.non_word_lines:
            if line.startswith("#"):
                name, _, value = line[1:].partition("=")
                if name.strip() == key:
                    return value.strip()
        return None

    def line_of(self, word: int) -> int:
        """Return the number of the line in the file that holds the word with this index."""
        lines_above = sum(words_before <= word for words_before, _ in self.non_word_lines)
        return self.line + word + lines_above

    def __str__(self) -> str:
        """Return the block as CoNLL-U, with the blank line that ends it."""
        word_lines = enumerate(map("\t".join, self.words))
        # The sort is stable, so each line that is not a word comes just before the word that has its number.
        lines = [line for _, line in sorted([*self.non_word_lines, *word_lines], key=itemgetter(0))]
        if not self.layout.is_standard:
            lines = [self.layout.arrange(line) for line in lines]
        return "\n".join(lines) + "\n\n"


def blank_word(index: int | str, form: str, misc: str = "_") -> list[str]:
    """Return the ten cells of a word that has no annotation."""
    return [str(index), form, "_", "_", "_", "_", "_", "_", "_", misc]


def has_column(sentence: Sentence, place: int) -> bool:
    """Return whether any word has a value in the column at this place."""
    return any(word[place] != "_" for word in sentence.words)


def opens_paragraph(sentence: Sentence) -> bool:
    """Return whether a comment says that the sentence opens a paragraph or a document."""
    return any(line.startswith(("# newpar", "# newdoc")) for _, line in sentence.non_word_lines)


def surface_tokens(sentence: Sentence) -> Iterator[tuple[list[str], list[list[str]]]]:
    """Yield each token's cells, with those of its words. A token of one word has that word's own list of cells."""
    multiword_tokens = {}
    for words_before, line in sentence.non_word_lines:
        if line[0] != "#":
            cells = line.split("\t")
            if "-" in cells[ID]:
                multiword_tokens[words_before] = cells
    start = 0
    while start < len(sentence.words):
        token = multiword_tokens.get(start, sentence.words[start])
        last_id = int(token[ID].rpartition("-")[2])
        end = max(last_id, start + 1)
        yield token, sentence.words[start:end]
        start = end
