"""Reads the sentences of each of several files."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from arcsweep.annotation.checks import check_heads
from arcsweep.annotation.sentence import Sentence
from arcsweep.files.markup import MarkupFormat, visible_text
from arcsweep.files.paths import describe
from arcsweep.files.text import read_lines
from arcsweep.pipeline.bad_files import OnFault, all_or_nothing
from arcsweep.pipeline.inputs import InputFormat, read_sentences
from arcsweep.pipeline.markup import segment_markup
from arcsweep.tokeniser import Tokeniser

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FileReader:
    """How the files of one run become sentences.

    Attributes:
        format: How all of them are laid out.
        encoding: Their encoding.
        tokeniser: What cuts raw text and the text of markup. Other formats do not use it.
        checks_heads: Whether a file is bad if its heads could not belong to trees.
        on_fault: What takes the error of a bad file, which then has no sentences. With None the error is raised.
    """

    format: InputFormat | MarkupFormat
    encoding: str
    tokeniser: Tokeniser
    checks_heads: bool
    on_fault: OnFault | None

    def read_each(self, paths: Sequence[Path]) -> Iterable[Iterable[Sentence]]:
        """Return a stream of sentences for each file. No file is opened before it is needed."""
        if isinstance(self.format, MarkupFormat):
            return (self._read_markup(path, self.format) for path in paths)
        if self.format in (InputFormat.TEXT, InputFormat.LINES):
            texts = map(self._read_text, paths)
            return self.tokeniser.segment_streams(texts, presegmented=self.format == InputFormat.LINES)
        return (all_or_nothing(self._read_words(path, self.format), self.on_fault) for path in paths)

    def _read_text(self, path: Path) -> Iterator[str]:
        return all_or_nothing(read_lines(path, self.encoding), self.on_fault)

    def _read_markup(self, path: Path, markup: MarkupFormat) -> Iterator[Sentence]:
        source = "".join(self._read_text(path))
        visible = visible_text(source, markup)
        if visible.is_empty and source.strip():
            log.warning("%s: it has only markup and code, so the output has nothing of it.", describe(path))
        return segment_markup(source, visible, self.tokeniser)

    def _read_words(self, path: Path, input_format: InputFormat) -> Iterator[Sentence]:
        """Stream the sentences of a file that is cut into words already."""
        source = describe(path)
        for sentence in read_sentences(read_lines(path, self.encoding), input_format, source, self.tokeniser):
            if self.checks_heads:
                check_heads(sentence, source)
            yield sentence
