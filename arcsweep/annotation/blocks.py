"""Turns the lines of a CoNLL-U, CoNLL-U Plus or CoNLL-X file into sentences, one for each block of lines."""

import logging
import re
from collections.abc import Iterable, Iterator

from arcsweep.annotation.layout import STANDARD, Layout
from arcsweep.annotation.sentence import ID, NonWordLine, Sentence
from arcsweep.errors import InputError
from arcsweep.files.text import check_no_nul

MAX_WORDS = 10_000  # The most words that a sentence may have.
_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]+[-.][0-9]+")

log = logging.getLogger(__name__)


def read_blocks(
    lines: Iterable[str], source: str, first_line: int = 1, layout: Layout = STANDARD
) -> Iterator[Sentence]:
    """Yield a sentence for each block of lines between blank ones. IDs are checked, but HEAD is not.

    A block of comments alone gives a sentence with no words.

    Args:
        lines: The lines, with or without their line ends.
        source: The name of their file, for messages.
        first_line: The number of the first of them in that file.
        layout: The columns that they have, until a `# global.columns` comment declares others.
    """
    sentence = Sentence(line=first_line, layout=layout)
    for number, raw_line in enumerate(lines, first_line):
        line = raw_line.rstrip("\r\n").lstrip("\ufeff")  # Files that were joined keep their byte-order marks.
        if not line or line.isspace():
            if sentence.words or sentence.non_word_lines:
                yield sentence
            sentence = Sentence(line=number + 1, layout=layout)
            continue
        if line[0] == "#" and layout.is_comment(line):
            layout = Layout.declared(line, source, number) or layout
            sentence.non_word_lines.append((len(sentence.words), line))
            continue

        next_id = str(len(sentence.words) + 1)
        cells = layout.read(line, next_id, source, number)
        if sentence.words and cells[ID] != next_id and _opens_sentence(cells[ID]):
            log.warning("%s, line %d: IDs restart with no blank line before. Read as a new sentence.", source, number)
            comments = _take_closing_comments(sentence)
            yield sentence
            sentence = Sentence(non_word_lines=comments, line=number - len(comments))
            next_id = "1"
        if sentence.layout is not layout:
            _change_layout(sentence, layout, f"{source}, line {number}")
        is_word = cells[ID] == next_id
        if is_word:
            sentence.words.append(cells)
        else:
            _check_is_range_or_empty_node(cells[ID], next_id, f"{source}, line {number}")
            sentence.non_word_lines.append((len(sentence.words), "\t".join(cells)))
        if len(sentence.words) > MAX_WORDS:
            raise InputError(f"{source}, line {number}: a sentence may have at most {MAX_WORDS:,} words. Split it.")
    if sentence.words or sentence.non_word_lines:
        yield sentence


def _opens_sentence(node_id: str) -> bool:
    """Return whether the ID can come first: word `1`, a multiword token like `1-2`, or an empty node like `0.1`."""
    return node_id == "1" or node_id.startswith(("1-", "0."))


def _take_closing_comments(sentence: Sentence) -> list[NonWordLine]:
    """Remove the comments that follow a sentence's last word, and return them as those that open the next."""
    comments = []
    while sentence.non_word_lines:
        words_before, line = sentence.non_word_lines[-1]
        if words_before < len(sentence.words) or line[0] != "#":
            break
        sentence.non_word_lines.pop()
        comments.append((0, line))
    return comments[::-1]


def _change_layout(sentence: Sentence, layout: Layout, where: str) -> None:
    """Give a sentence the columns that one of its comments declared, unless it already has rows in other columns."""
    has_range_or_empty_node = any(not line.startswith("#") for _, line in sentence.non_word_lines)
    if sentence.words or has_range_or_empty_node:
        raise InputError(f"{where}: the columns change in mid-sentence. Move global.columns.")
    sentence.layout = layout


def _check_is_range_or_empty_node(node_id: str, next_id: str, where: str) -> None:
    if not _RANGE_OR_EMPTY_NODE.fullmatch(node_id):
        check_no_nul(node_id, where)  # A NUL suggests the wrong encoding, which has a more helpful message.
        raise InputError(
            f"{where}: expected ID {next_id}, found {node_id[:20]!r}. "
            "Number each sentence's words from 1, with no blank line between them."
        )
