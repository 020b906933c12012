"""Unlabelled text as a stream of passages, each of which can be cut into words on its own.

`arcsweep.pipeline.text_passages` reads the passages from files.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from arcsweep.corpora.unlabelled import Sieve, SiftedSentence, SpeltSentence
from arcsweep.errors import InputError
from arcsweep.tokeniser import Tokeniser

STRETCH_WORDS = 50_000  # About how many words one worker sifts at a time.
_ROUGH_BREAK = re.compile(r"(?<=[.!?。])\s+|\n\s*\n")
_ROUGH_WORD = re.compile(r"\w+|\S")
_FEWEST_LINES = 20  # Fewer lines than this do not show how a text is laid out.

Segmenter = Callable[[str], Iterable[SpeltSentence]]  # It cuts raw text into sentences and words.


@dataclass(frozen=True)
class TextPassage:
    """A piece of unlabelled text that begins and ends between two sentences."""

    content: str | list[SpeltSentence]  # Raw text, or sentences that came cut into words.
    words: int  # The number of words. For raw text it is reckoned from the length, since some scripts have no spaces.

    def sentences(self, segment: Segmenter) -> list[SpeltSentence]:
        """Return its sentences. `segment` is called only if it is raw text."""
        return list(segment(self.content)) if isinstance(self.content, str) else self.content

    @property
    def looks_horizontal(self) -> bool:
        """Whether it is raw text with no blank lines, most of whose lines end in a stop that stands alone."""
        if not isinstance(self.content, str):
            return False
        lines = self.content.splitlines()
        lines_with_stops = sum(line.endswith((" .", " ?", " !")) for line in lines)
        return len(lines) >= _FEWEST_LINES and all(lines) and lines_with_stops > len(lines) / 2


@dataclass(frozen=True)
class TextStretch:
    """Consecutive passages to sift, with the neighbouring passages into which a held-out sentence may reach."""

    before: list[TextPassage]
    own: list[TextPassage]
    after: list[TextPassage]

    def sift(self, sieve: Sieve, segment: Segmenter) -> list[SiftedSentence]:
        """Cut its own passages into sentences, and mark those that overlap dev or test data."""

        def sentences_of(passages: list[TextPassage]) -> list[SpeltSentence]:
            return [sentence for passage in passages for sentence in passage.sentences(segment)]

        return sieve.sift(sentences_of(self.own), before=sentences_of(self.before), after=sentences_of(self.after))


def stretches(passages: Iterable[TextPassage]) -> Iterator[TextStretch]:
    """Group passages into stretches of about `STRETCH_WORDS` words, each with one neighbour on either side."""
    before: list[TextPassage] = []
    own: list[TextPassage] = []
    own_words = 0
    for passage in passages:
        if own_words >= STRETCH_WORDS:
            yield TextStretch(before, own, after=[passage])
            before = own[-1:]
            own = []
            own_words = 0
        own.append(passage)
        own_words += passage.words
    yield TextStretch(before, own, after=[])


def tokenised(tokeniser: Tokeniser, text: str) -> Iterator[SpeltSentence]:
    """Cut raw text into sentences and words with a trained tokeniser."""
    return map(SpeltSentence.of, tokeniser.segment([text]))


def roughly_cut(text: str) -> Iterator[SpeltSentence]:
    """Cut raw text by patterns alone, well enough to count sentences and words before a tokeniser is trained."""
    for sentence in _ROUGH_BREAK.split(text):
        if words := _ROUGH_WORD.findall(sentence):
            yield SpeltSentence(words, words)


def files_in(source: Path) -> Iterator[Path]:
    """Yield a file itself, or a folder's files at any depth by name. Hidden ones and links to folders are left out."""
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
        is_hidden = path.name.startswith((".", "__MACOSX"))
        if is_hidden or (path.is_symlink() and path.is_dir()):
            continue
        yield from files_in(path)
