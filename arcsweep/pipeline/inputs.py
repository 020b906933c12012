"""The formats in which sentences come to be parsed."""

import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import chain

from arcsweep.annotation.blocks import MAX_WORDS, read_blocks
from arcsweep.annotation.checks import check_forms
from arcsweep.annotation.sentence import NEW_PARAGRAPH, Sentence, blank_word
from arcsweep.errors import InputError
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.sentences import add_id_and_text

_HORIZONTAL_WORD = re.compile(r"[^ \t\r\n]+")


class InputFormat(StrEnum):
    """How an input is laid out."""

    CONLLU = "conllu"
    TEXT = "text"  # Raw text.
    LINES = "lines"  # Raw text with one sentence a line.
    HORIZONTAL = "horizontal"  # One sentence a line, with spaces between its words.
    VERTICAL = "vertical"  # One word a line, with a blank line after each sentence.


def read_sentences(
    lines: Iterable[str], input_format: InputFormat, source: str, tokeniser: Tokeniser, max_words: int = MAX_WORDS
) -> Iterator[Sentence]:
    """Stream the sentences of an input in any format.

    Args:
        lines: The input's lines, with their line ends.
        input_format: How they are laid out.
        source: The input's name, for messages.
        tokeniser: What cuts raw text. Other formats do not use it.
        max_words: A given sentence of more words is refused. Raw text never is, as the tokeniser splits long stretches.
    """
    if input_format == InputFormat.TEXT:
        yield from tokeniser.segment(lines)
    elif input_format == InputFormat.LINES:
        yield from tokeniser.segment_lines(lines)
    elif input_format == InputFormat.CONLLU:
        for sentence in read_blocks(lines, source):
            if len(sentence.words) > max_words:
                raise _too_long(source, sentence.line, max_words, "Split it.")
            check_forms(sentence, source)
            yield sentence
    else:
        for number, sentence in enumerate(read_words_given(lines, input_format, source, max_words), 1):
            yield add_id_and_text(sentence, number, " ".join(sentence.forms))


def read_words_given(
    lines: Iterable[str], input_format: InputFormat, source: str, max_words: int = MAX_WORDS
) -> Iterator[Sentence]:
    """Stream the sentences of horizontal or vertical input, which needs no tokeniser. They get no id or text."""
    if input_format == InputFormat.HORIZONTAL:
        return _read_horizontal(lines, source, max_words)
    return _read_vertical(lines, source, max_words)


def _read_horizontal(lines: Iterable[str], source: str, max_words: int) -> Iterator[Sentence]:
    """Read a sentence a line. A no-break space is a space inside a word, and a blank line opens a paragraph."""
    opens_paragraph = True
    for line_number, line in enumerate(lines, 1):
        sentence = Sentence(non_word_lines=[NEW_PARAGRAPH] if opens_paragraph else [], line=line_number)
        for match in _HORIZONTAL_WORD.finditer(line):
            form = _with_plain_spaces(match[0])
            if not form:
                continue
            if len(sentence.words) == max_words:
                raise _too_long(source, line_number, max_words, "Put each sentence on a line of its own.")
            sentence.words.append(blank_word(len(sentence.words) + 1, form))
        opens_paragraph = not sentence.words
        if sentence.words:
            yield sentence


def _read_vertical(lines: Iterable[str], source: str, max_words: int) -> Iterator[Sentence]:
    """Read a word a line, up to any tab. A blank line ends a sentence, and a second one opens a paragraph."""
    sentence = Sentence(non_word_lines=[NEW_PARAGRAPH])
    for line_number, line in enumerate(chain(lines, [""]), 1):  # The added blank line ends the last sentence.
        form = _with_plain_spaces(line.lstrip().partition("\t")[0])
        if form:
            if len(sentence.words) == max_words:
                raise _too_long(source, sentence.line, max_words, "Put a blank line after each sentence.")
            sentence.words.append(blank_word(len(sentence.words) + 1, form))
        elif sentence.words:
            yield sentence
            sentence = Sentence(line=line_number + 1)
        else:
            sentence = Sentence(non_word_lines=[NEW_PARAGRAPH], line=line_number + 1)


def _with_plain_spaces(word: str) -> str:
    """Turn spaces of any kind inside a word into plain ones, so that none breaks a line, and drop those around it."""
    return " ".join(word.split())


def _too_long(source: str, line: int, max_words: int, remedy: str) -> InputError:
    return InputError(f"{source}, line {line}: a sentence may have at most {max_words:,} words. {remedy}")
