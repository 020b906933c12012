"""Cuts a stream of input into batches of about `CHUNK_WORDS` words.

A batch also ends early whenever more input would have to be waited for, so that a pipe gets its answers at once.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

from arcsweep.annotation.blocks import read_blocks
from arcsweep.annotation.checks import check_forms
from arcsweep.annotation.layout import STANDARD, Layout
from arcsweep.annotation.sentence import Sentence
from arcsweep.pipeline.inputs import InputFormat, read_sentences
from arcsweep.tokeniser import Tokeniser
from arcsweep.treebank import CHUNK_WORDS

BATCH_CHARACTERS = 400_000  # So many characters of CoNLL-U hold about `CHUNK_WORDS` words.
_LONGEST_BATCH = 10 * BATCH_CHARACTERS

Item = TypeVar("Item")
IsIdle = Callable[[], bool]  # It says whether more input would have to be waited for.


@dataclass(frozen=True)
class _UnreadBlocks:
    """Whole blocks of CoNLL-U. Reading them is a third of the work, so it is left to the core that parses them."""

    lines: Iterable[str]
    source: str  # The file's name, for messages.
    first_line: int  # The number of the first of the lines in that file.
    layout: Layout  # The columns that are in force at that line.

    def __iter__(self) -> Iterator[Sentence]:
        for sentence in read_blocks(self.lines, self.source, self.first_line, self.layout):
            check_forms(sentence, self.source)
            yield sentence


def read_batches(
    lines: Iterator[str], input_format: InputFormat, source: str, tokeniser: Tokeniser, is_idle: IsIdle
) -> Iterator[Iterable[Sentence]]:
    """Stream the sentences of one input in batches.

    Args:
        lines: The input's lines, with their line ends.
        input_format: How they are laid out.
        source: The input's name, for messages.
        tokeniser: What cuts raw text. Other formats do not use it.
        is_idle: Whether the next line would have to be waited for.
    """
    if input_format == InputFormat.CONLLU:
        return _conllu_batches(lines, source, is_idle)
    return grouped(read_sentences(lines, input_format, source, tokeniser), size_of, is_idle)


def _conllu_batches(lines: Iterator[str], source: str, is_idle: IsIdle) -> Iterator[Iterable[Sentence]]:
    """Cut CoNLL-U at blank lines, and look at no more of it than its declarations of columns."""
    pending: list[str] = []
    character_count = 0
    first_line = 1
    first_layout = STANDARD
    layout = STANDARD
    for line in lines:
        pending.append(line)
        character_count += len(line)
        if "global.columns" in line:
            line_number = first_line + len(pending) - 1
            layout = Layout.declared(line, source, line_number) or layout
        elif line.isspace() and (character_count >= BATCH_CHARACTERS or is_idle()):
            yield _UnreadBlocks(pending, source, first_line, first_layout)
            first_line += len(pending)
            first_layout = layout
            pending = []
            character_count = 0
        if character_count > _LONGEST_BATCH:  # With no blank lines, only reading finds the sentences, or the fault.
            break
    rest = _UnreadBlocks(chain(pending, lines), source, first_line, first_layout)
    yield from grouped(rest, size_of, is_idle)


def size_of(sentence: Sentence) -> int:
    """Return what a sentence counts for in a batch. Its other lines count as words, so that no batch is endless."""
    return len(sentence.words) + len(sentence.non_word_lines)


def grouped(items: Iterable[Item], count_words: Callable[[Item], int], is_idle: IsIdle) -> Iterator[list[Item]]:
    """Gather items into batches, given a function that says how many words an item has."""
    batch = []
    word_count = 0
    for item in items:
        batch.append(item)
        word_count += count_words(item)
        if word_count >= CHUNK_WORDS or is_idle():
            yield batch
            batch = []
            word_count = 0
    if batch:
        yield batch
