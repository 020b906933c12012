"""Streams a file of unlabelled text, in any input format, as passages of bounded size."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from arcsweep import conllu
from arcsweep.annotation.sentence import Sentence
from arcsweep.corpora.texts import TextPassage
from arcsweep.corpora.unlabelled import SpeltSentence
from arcsweep.files.text import DEFAULT_ENCODING, read_lines
from arcsweep.pipeline.inputs import InputFormat, read_words_given

PASSAGE_WORDS = 2_000
_WORD_CHARACTERS = 6  # The usual length of a word, with its space.
_STOPS = tuple(".!?。")


def read_passages(
    path: Path, input_format: InputFormat = InputFormat.TEXT, encoding: str = DEFAULT_ENCODING
) -> Iterator[TextPassage]:
    """Stream a file as passages of about `PASSAGE_WORDS` words.

    A file whose name says that it is CoNLL-U or CoNLL-X is read as such, whatever `input_format` is. Only its words
    are taken.
    """
    if _is_named_as_treebank(path) or input_format == InputFormat.CONLLU:
        return _passages_of_sentences(conllu.read(path, encoding))
    lines = read_lines(path, encoding)
    if input_format == InputFormat.TEXT:
        return _passages_of_text(lines)
    if input_format == InputFormat.LINES:
        return _passages_of_text(_as_paragraphs(lines))
    return _passages_of_sentences(read_words_given(lines, input_format, str(path)))


def _is_named_as_treebank(path: Path) -> bool:
    return any(suffix.lower().startswith(".conll") for suffix in path.suffixes)


def _as_paragraphs(lines: Iterable[str]) -> Iterator[str]:
    """Put a blank line after each line, so that no sentence runs on from one to the next."""
    for line in lines:
        yield line
        yield "\n"


def _passages_of_sentences(sentences: Iterable[Sentence]) -> Iterator[TextPassage]:
    pending: list[SpeltSentence] = []
    word_count = 0
    for sentence in sentences:
        if not sentence.words:
            continue
        pending.append(SpeltSentence.of(sentence))
        word_count += len(sentence.words)
        if word_count >= PASSAGE_WORDS:
            yield TextPassage(pending, word_count)
            pending = []
            word_count = 0
    if pending:
        yield TextPassage(pending, word_count)


def _passages_of_text(lines: Iterable[str]) -> Iterator[TextPassage]:
    pending: list[str] = []
    character_count = 0
    for line in lines:
        if pending or not line.isspace():
            pending.append(line.rstrip("\r\n") + "\n")
            character_count += len(pending[-1])
        if _ends_passage(line, character_count):
            yield TextPassage("".join(pending), character_count // _WORD_CHARACTERS)
            pending = []
            character_count = 0
    if pending:
        yield TextPassage("".join(pending), 1 + character_count // _WORD_CHARACTERS)


def _ends_passage(line: str, character_count: int) -> bool:
    """Say whether a passage of so many characters ends with this line.

    A full passage ends at a blank line. If none comes, a line that ends a sentence will do, and at last any line.
    """
    fullness = character_count / (_WORD_CHARACTERS * PASSAGE_WORDS)
    if line.isspace():
        return fullness >= 1
    if fullness >= 4 and line.rstrip().endswith(_STOPS):
        return True
    return fullness >= 16
