"""Streams files and folders of unlabelled text as passages, each of which can be cut into words on its own."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from arcsweep import conllu
from arcsweep.corpora.unlabelled import Sieve, Sifted, Spelt, is_treebank
from arcsweep.errors import InputError
from arcsweep.files import DEFAULT_ENCODING, read_lines
from arcsweep.pipeline.inputs import InputFormat, read_words_given
from arcsweep.tokeniser import Tokeniser

PASSAGE_WORDS = 2_000
STRETCH_WORDS = 50_000
_WORD_CHARACTERS = 6  # With its space.
_STOPS = tuple(".!?。")
_ROUGH_BREAK = re.compile(r"(?<=[.!?。])\s+|\n\s*\n")
_ROUGH_WORD = re.compile(r"\w+|\S")
_LEAST_LINES = 20  # From which to judge how a text is laid out.


@dataclass(frozen=True)
class Passage:
    content: str | list[Spelt]  # Raw text, or sentences that came cut into words.
    words: int  # Raw text's are reckoned from its length, since some scripts have no spaces.

    def sentences(self, cut: Callable[[str], Iterable[Spelt]]) -> list[Spelt]:
        return list(cut(self.content)) if isinstance(self.content, str) else self.content

    @property
    def looks_horizontal(self) -> bool:
        """Whether it is raw text with no blank lines, most of whose lines end in a stop that stands alone."""
        lines = self.content.splitlines() if isinstance(self.content, str) else []
        stops = sum(line.endswith((" .", " ?", " !")) for line in lines)
        return len(lines) >= _LEAST_LINES and all(lines) and 2 * stops > len(lines)


@dataclass(frozen=True)
class Stretch:
    """Consecutive passages, with their neighbours, into which a held-out sentence may reach."""

    before: list[Passage]
    own: list[Passage]
    after: list[Passage]

    def sift(self, sieve: Sieve, cut: Callable[[str], Iterable[Spelt]]) -> list[Sifted]:
        parts = self.own, self.before, self.after
        return sieve.sift(*([one for passage in part for one in passage.sentences(cut)] for part in parts))


def stretches(passages: Iterable[Passage]) -> Iterator[Stretch]:
    before, own, size = list[Passage](), list[Passage](), 0
    for passage in passages:
        if size >= STRETCH_WORDS:
            yield Stretch(before, own, [passage])
            before, own, size = own[-1:], [], 0
        own.append(passage)
        size += passage.words
    yield Stretch(before, own, [])


def tokenised(tokeniser: Tokeniser, text: str) -> Iterator[Spelt]:
    return map(Spelt.of, tokeniser.segment([text]))


def roughly_cut(text: str) -> Iterator[Spelt]:
    """For counting sentences and words where no tokeniser has been trained."""
    return (Spelt(words, words) for words in map(_ROUGH_WORD.findall, _ROUGH_BREAK.split(text)) if words)


def files_in(source: Path) -> Iterator[Path]:
    """The file itself, or a folder's files at any depth, by name. Hidden ones and links to folders are left out."""
    if source.is_fifo():
        raise InputError(f"{source}: the text is read more than once, so it cannot be a pipe. Name a file.")
    if not source.is_dir():
        yield source
        return
    try:
        paths = sorted(source.iterdir())
    except OSError as error:
        raise InputError(f"{source}: cannot be read: {error.strerror}.") from None
    for path in paths:
        if not (path.name.startswith((".", "__MACOSX")) or (path.is_symlink() and path.is_dir())):
            yield from files_in(path)


def read_passages(
    path: Path, input_format: InputFormat = InputFormat.TEXT, encoding: str = DEFAULT_ENCODING
) -> Iterator[Passage]:
    """A file whose name says that it is CoNLL-U or CoNLL-X is read as such, and gives only its words."""
    if is_treebank(path) or input_format == InputFormat.CONLLU:
        return _of_sentences(conllu.read(path, encoding))
    lines = read_lines(path, encoding)
    if input_format == InputFormat.TEXT:
        return _of_text(lines)
    if input_format == InputFormat.LINES:
        return _of_text(part for line in lines for part in (line, "\n"))
    return _of_sentences(read_words_given(lines, input_format, str(path)))


def _of_sentences(sentences: Iterable[conllu.Sentence]) -> Iterator[Passage]:
    held, words = list[Spelt](), 0
    for sentence in (one for one in sentences if one.words):
        held.append(Spelt.of(sentence))
        if (words := words + len(sentence.words)) >= PASSAGE_WORDS:
            yield Passage(held, words)
            held, words = [], 0
    if held:
        yield Passage(held, words)


def _of_text(lines: Iterable[str]) -> Iterator[Passage]:
    """A passage ends at a blank line. If none comes, a line that ends a sentence will do, and at last any line."""
    held, size = list[str](), 0
    for line in lines:
        if held or not line.isspace():
            held.append(line.rstrip("\r\n") + "\n")
            size += len(held[-1])
        fullness = size / (_WORD_CHARACTERS * PASSAGE_WORDS)
        if fullness >= 16 or (fullness >= 1 and line.isspace()) or (fullness >= 4 and line.rstrip().endswith(_STOPS)):
            yield Passage("".join(held), size // _WORD_CHARACTERS)
            held, size = [], 0
    if held:
        yield Passage("".join(held), 1 + size // _WORD_CHARACTERS)
