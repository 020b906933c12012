"""CoNLL-U and CoNLL-X files."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path

import numpy as np

from arcsweep.errors import InputError
from arcsweep.files import DEFAULT_ENCODING, check_size, describe, read_lines
from arcsweep.treebank import NO_HEAD, Column, Treebank, starts_of
from arcsweep.trees import Tree, find_cycle

ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(10)
MAX_WORDS = 10_000
MAX_GOLD_BYTES = 2**30  # Annotated files are held in memory. Files to parse are streamed, and have no limit.
_PADDING = re.compile(r" (?:(?![^\t])|(?<![^\t] ))")  # A space at the end or the start of a cell.
_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]+[-.][0-9]+")

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Sentence:
    """One block of a file, with all that is needed to write it back. A block of comments alone has no words."""

    words: list[list[str]] = field(default_factory=list)  # Ten columns each.
    others: list[tuple[int, str]] = field(default_factory=list)  # Comments, ranges, empty nodes: (words before, line).
    line: int = 1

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
        lines = sorted([*self.others, *enumerate(map("\t".join, self.words))], key=itemgetter(0))
        return "\n".join([line for _, line in lines]) + "\n\n"


def read(path: Path, encoding: str = DEFAULT_ENCODING) -> Iterator[Sentence]:
    """Stream the blocks of a file. Heads are not looked at."""
    return read_blocks(read_lines(path, encoding), describe(path))


def read_blocks(lines: Iterable[str], source: str, first_line: int = 1) -> Iterator[Sentence]:
    """Stream the blocks in these lines. Errors name `source`."""
    sentence = Sentence(line=first_line)
    for number, raw in enumerate(lines, first_line):
        line = raw.rstrip("\r\n").lstrip("\ufeff")  # Files that were joined keep their byte-order marks.
        if not line or line.isspace():
            if sentence.words or sentence.others:
                yield sentence
            sentence = Sentence(line=number + 1)
            continue
        if line[0] == "#":
            sentence.others.append((len(sentence.words), line))
            continue
        columns = line.split("\t")
        if len(columns) != 10 or "" in columns or (" " in line and _PADDING.search(line)):
            columns = _mend(columns, f"{source}, line {number}")
        if sentence.words and (columns[ID] == "1" or columns[ID].startswith(("1-", "0."))):
            log.warning("%s, line %d: IDs restart with no blank line before. Read as a new sentence.", source, number)
            comments, others = [], sentence.others
            while others and others[-1][0] == len(sentence.words) and others[-1][1][0] == "#":
                comments.append((0, others.pop()[1]))
            yield sentence
            sentence = Sentence(others=comments[::-1], line=number - len(comments))
        if columns[ID] == str(len(sentence.words) + 1):
            sentence.words.append(columns)
        elif _RANGE_OR_EMPTY_NODE.fullmatch(columns[ID]):
            sentence.others.append((len(sentence.words), "\t".join(columns)))
        else:
            raise InputError(
                f"{source}, line {number}: expected ID {len(sentence.words) + 1}, found {columns[ID][:20]!r}. "
                "Number each sentence's words from 1, with no blank line between them."
            )
        if len(sentence.words) > MAX_WORDS:
            raise InputError(f"{source}, line {number}: a sentence may have at most {MAX_WORDS:,} words. Split it.")
    if sentence.words or sentence.others:
        yield sentence


def _mend(columns: list[str], where: str) -> list[str]:
    """Ten filled columns from a line with spaces for tabs, trailing tabs, or empty or padded cells."""
    if len(columns) == 1 and len(spaced := re.split(" +", columns[0].strip(" "))) == 10 and spaced[ID][0].isdigit():
        return spaced
    if len(columns) < 10 or "".join(columns[10:]).strip():
        cause = (
            "If it is plain text, parse it with --input text. If not, put tabs between the columns."
            if len(columns) == 1
            else "Is the line cut short, or a tab astray?"
        )
        raise InputError(f"{where}: expected 10 columns separated by tabs, found {len(columns)}. {cause}")
    if not columns[FORM]:
        raise InputError(f"{where}: the FORM column is empty. Write the word there, or _.")
    return [cell.strip(" ") or (index in (FORM, LEMMA) and cell) or "_" for index, cell in enumerate(columns[:10])]


def read_gold(path: Path, encoding: str = DEFAULT_ENCODING) -> list[Sentence]:
    """Read the annotated sentences of a file, checking that their heads could belong to trees."""
    check_size(path, MAX_GOLD_BYTES)
    sentences = [sentence for sentence in read(path, encoding) if sentence.words]
    if not sentences:
        raise InputError(f"{describe(path)}, line 1: the file holds no sentences.")
    for sentence in sentences:
        check_heads(sentence, describe(path))
    return sentences


def check_heads(sentence: Sentence, source: str) -> None:
    """Refuse heads outside the sentence, and cycles. `_` means not annotated, and several roots are allowed."""
    size = len(sentence.words)
    for index, word in enumerate(sentence.words):
        if word[HEAD] != "_" and not (word[HEAD].isdecimal() and len(word[HEAD]) < 9 and int(word[HEAD]) <= size):
            raise InputError(
                f"{source}, line {sentence.line_of(index)}: HEAD {word[HEAD][:20]!r} is out of range. "
                f"The sentence has {size} words: use 0 to {size}, or _."
            )
    if cycle := find_cycle([_head(word) for word in sentence.words]):
        name = sentence.comment("sent_id")
        raise InputError(
            f"{source}, line {sentence.line_of(cycle[0] - 1)}: the heads of words {' and '.join(map(str, cycle))} "
            f"form a cycle{f' in sentence {name}' if name else ''}. Correct one of them."
        )


def _head(word: list[str]) -> int:
    return NO_HEAD if word[HEAD] == "_" else int(word[HEAD])


def to_treebank(sentences: Sequence[Sentence]) -> Treebank:
    """The annotation of sentences that have passed `check_heads`. `ROOT` and `root` are one label."""
    words = [word for sentence in sentences for word in sentence.words]
    forms, upos, xpos = (Column.of(word[column] for word in words) for column in (FORM, UPOS, XPOS))
    labels = Column.of("root" if word[DEPREL].lower() == "root" else word[DEPREL] for word in words)
    starts = starts_of([len(sentence.words) for sentence in sentences])
    return Treebank(starts, forms, upos, xpos, np.fromiter(map(_head, words), np.int32), labels)


def unannotated(sentence: Sentence) -> Sentence:
    """A copy with only what a parser is given: its words and multiword tokens, and its id and text."""
    words = [[word[ID], word[FORM], *"_" * 8] for word in sentence.words]
    others = [(before, line) for before, line in sentence.others if re.match(r"# *(sent_id|text) *=", line)]
    for before, line in sentence.others:
        if token := re.match(r"[0-9]+-[0-9]+\t[^\t]*", line):
            others.append((before, token[0] + "\t_" * 8))
    return Sentence(words, others, sentence.line)


def annotate(sentence: Sentence, tree: Tree, confidence: bool = False) -> Sentence:
    """A copy of a sentence with a tree's tags and arcs. DEPS would be stale, so it becomes `_`.

    With `confidence`, MISC also gets each word's `Confidence` and `Vector`.
    """
    predicted = zip(sentence.words, tree.upos, tree.xpos, tree.heads, tree.labels, strict=True)
    words = [
        [word[ID], word[FORM], word[LEMMA], upos, xpos, word[FEATS], str(head), label, "_", word[MISC]]
        for word, upos, xpos, head, label in predicted
    ]
    if confidence:
        for word, chance, source in zip(words, tree.confidence, tree.vectors, strict=True):
            kept = [
                item
                for item in word[MISC].split("|")
                if item != "_" and not item.startswith(("Confidence=", "Vector="))
            ]
            word[MISC] = "|".join([*kept, f"Confidence={chance:.4f}", f"Vector={source}"])
    return Sentence(words, sentence.others, sentence.line)
