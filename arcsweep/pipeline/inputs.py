"""The forms in which sentences come to be parsed."""

import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import chain

from arcsweep.annotation.blocks import MAX_WORDS, read_blocks
from arcsweep.annotation.checks import check_forms
from arcsweep.annotation.sentence import Sentence, blank_word
from arcsweep.errors import InputError
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.sentences import add_id_and_text

_HORIZONTAL_WORD = re.compile(r"[^ \t\r\n]+")


class InputFormat(StrEnum):
    CONLLU = "conllu"
    TEXT = "text"
    LINES = "lines"
    HORIZONTAL = "horizontal"
    VERTICAL = "vertical"


def read_sentences(
    lines: Iterable[str], input_format: InputFormat, source: str, tokeniser: Tokeniser, max_words: int = MAX_WORDS
) -> Iterator[Sentence]:
    """Stream the sentences in lines that keep their line ends. Errors name `source`.

    A given sentence of more than `max_words` words is refused. Raw text never is: the tokeniser splits long stretches.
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
    """The sentences of horizontal or vertical input, which needs no tokeniser."""
    return (_horizontal if input_format == InputFormat.HORIZONTAL else _vertical)(lines, source, max_words)


def _too_long(source: str, line: int, max_words: int, remedy: str) -> InputError:
    return InputError(f"{source}, line {line}: a sentence may have at most {max_words:,} words. {remedy}")


def _form(word: str) -> str:
    """Spaces of any kind inside a word become plain ones, so that none breaks a line."""
    return " ".join(word.split())


def _horizontal(lines: Iterable[str], source: str, max_words: int) -> Iterator[Sentence]:
    """A sentence a line. A no-break space is a space inside a word, and a blank line opens a paragraph."""
    new_paragraph = True
    for number, line in enumerate(lines, 1):
        sentence = Sentence(others=[(0, "# newpar")] if new_paragraph else [], line=number)
        for form in filter(None, (_form(match[0]) for match in _HORIZONTAL_WORD.finditer(line))):
            if len(sentence.words) == max_words:
                raise _too_long(source, number, max_words, "Put each sentence on a line of its own.")
            sentence.words.append(blank_word(len(sentence.words) + 1, form))
        new_paragraph = not sentence.words
        if sentence.words:
            yield sentence


def _vertical(lines: Iterable[str], source: str, max_words: int) -> Iterator[Sentence]:
    """A word a line, up to any tab. A blank line ends a sentence, and a second one opens a paragraph."""
    sentence = Sentence(others=[(0, "# newpar")])
    for number, line in enumerate(chain(lines, [""]), 1):
        if form := _form(line.lstrip().partition("\t")[0]):
            if len(sentence.words) == max_words:
                raise _too_long(source, sentence.line, max_words, "Put a blank line after each sentence.")
            sentence.words.append(blank_word(len(sentence.words) + 1, form))
        elif sentence.words:
            yield sentence
            sentence = Sentence(line=number + 1)
        else:
            sentence = Sentence(others=[(0, "# newpar")], line=number + 1)
