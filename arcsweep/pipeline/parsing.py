"""Parses files into CoNLL-U or a table, as a stream."""

import gc
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, BinaryIO, TypeVar

from arcsweep.annotation.keep import Keep
from arcsweep.files.markup import MarkupFormat
from arcsweep.files.paths import describe, is_idle
from arcsweep.files.rows import RowFormat, RowReader
from arcsweep.files.text import DEFAULT_ENCODING
from arcsweep.files.word_tables import WordTableWriter
from arcsweep.model import Model
from arcsweep.pipeline.bad_files import OnFault
from arcsweep.pipeline.batches import IsIdle
from arcsweep.pipeline.completion import Completed, annotated, complete
from arcsweep.pipeline.cores import map_on_cores
from arcsweep.pipeline.documents import DEFAULT, File, LazyBatch, PlacedSentence, by_domain
from arcsweep.pipeline.file_batches import file_batches, uncounted_batches
from arcsweep.pipeline.file_reader import FileReader
from arcsweep.pipeline.inputs import InputFormat
from arcsweep.pipeline.row_batches import row_batches
from arcsweep.pipeline.word_rows import column_types, word_table
from arcsweep.tokeniser import Tokeniser

log = logging.getLogger(__name__)

_LOST_GRAPH = (
    "the enhanced graph (DEPS and empty nodes) is left out, as it belongs to the old trees. "
    "Use --keep deps to keep it, or --enhanced for a new one."
)

Models = Mapping[str, Model]  # The model of each domain. That of `DEFAULT` parses texts that name none.
Result = TypeVar("Result")


@dataclass(frozen=True)
class Parsing:
    """All that decides the output, but for the models and the files.

    Attributes:
        input: How the files are laid out, or what reads their rows if they are tables.
        table: The kind of word table to write, or None for CoNLL-U.
        encoding: The encoding of the files.
        keep: What stays of the annotation that the input has.
        confidence: Whether CoNLL-U gets each word's confidence.
        morphology: Whether lemmas and features are predicted.
        enhanced: Whether the output has the enhanced graph.
    """

    input: InputFormat | MarkupFormat | RowReader = InputFormat.CONLLU
    table: RowFormat | None = None
    encoding: str = DEFAULT_ENCODING
    keep: Keep = field(default_factory=Keep)
    confidence: bool = False
    morphology: bool = True
    enhanced: bool = False

    def write(
        self, models: Models, files: Sequence[File], out: BinaryIO, cores: int = 1, on_fault: OnFault | None = None
    ) -> None:
        """Parse files, and write the result a batch at a time.

        Args:
            models: What parses them.
            files: The files, in order.
            out: Where the result goes.
            cores: How many cores parse.
            on_fault: What takes the error of a bad file, of which nothing is then written. With None it is raised.
        """
        if not self.table:
            write_conllu(self.completed(models, files, cores, on_fault), out)
            return
        writer = WordTableWriter(self.table, column_types(self.enhanced, bool(_synthetic_domains(models))))
        writer.write(self._map_batches(partial(self._to_table_part, writer), models, files, cores, on_fault), out)

    def completed(
        self, models: Models, files: Sequence[File], cores: int = 1, on_fault: OnFault | None = None
    ) -> Iterator[list[Completed]]:
        """Parse files as `write` does, and yield their sentences in CoNLL-U a batch at a time."""
        source = describe(files[0].path) if len(files) == 1 else "the input"
        has_warned = False
        for batch in self._map_batches(self._to_conllu, models, files, cores, on_fault):
            if not has_warned and any(sentence.lost_graph for sentence in batch):
                log.warning("%s: %s", source, _LOST_GRAPH)
                has_warned = True
            yield batch

    def _map_batches(
        self,
        parse: Callable[[Models, list[PlacedSentence]], Result],
        models: Models,
        files: Sequence[File],
        cores: int,
        on_fault: OnFault | None,
    ) -> Iterator[Result]:
        """Read the files in batches, and yield what `parse` makes of the sentences of each."""
        if not self.morphology:
            models = {domain: model.without_morphology() for domain, model in models.items()}
        tokenisers = {domain: model.tokeniser for domain, model in models.items()}

        def read_and_parse(batch: LazyBatch) -> Result:
            # Sentences form no reference cycles, so a caller may turn the collector off and leave the search to this.
            gc.collect(0)
            return parse(models, batch(tokenisers))

        input_is_idle = partial(is_idle, files[-1].path)
        batches = self._batches(files, tokenisers, input_is_idle, on_fault)
        return map_on_cores(read_and_parse, batches, cores, input_is_idle)

    def _batches(
        self,
        files: Sequence[File],
        tokenisers: Mapping[str, Tokeniser],
        input_is_idle: IsIdle,
        on_fault: OnFault | None,
    ) -> Iterator[LazyBatch]:
        if isinstance(self.input, RowReader):
            return row_batches(files, self.input, self.encoding, tokenisers, input_is_idle, on_fault)
        needs_documents = self.table or files[0].name or on_fault
        if isinstance(self.input, InputFormat) and not needs_documents:
            return uncounted_batches(files[0].path, self.input, self.encoding, tokenisers[DEFAULT], input_is_idle)
        reader = FileReader(self.input, self.encoding, tokenisers[DEFAULT], self.keep.arcs, on_fault)
        return file_batches(files, reader, input_is_idle)

    def _to_conllu(self, models: Models, placed: list[PlacedSentence]) -> list[Completed]:
        return self._parse_by_domain(complete, models, placed)

    def _to_table_part(self, writer: WordTableWriter, models: Models, placed: list[PlacedSentence]) -> Any:
        parsed = self._parse_by_domain(annotated, models, placed)
        return writer.encode(word_table(placed, parsed, self.enhanced, _synthetic_domains(models)))

    def _parse_by_domain(
        self, parse: Callable[..., Iterable[Result]], models: Models, placed: list[PlacedSentence]
    ) -> list[Result]:
        """Apply `complete` or `annotated` to a batch, with the model of each sentence's domain."""
        source = placed[0].document.source if placed else ""
        return by_domain(
            [item.sentence for item in placed],
            [item.document.domain for item in placed],
            lambda domain, sentences: parse(
                models[domain], sentences, self.keep, self.confidence, source, self.enhanced
            ),
        )


def _synthetic_domains(models: Models) -> set[str]:
    """Return the domains whose models were trained on synthetic data."""
    return {domain for domain, model in models.items() if model.manifest.synthetic}


def write_conllu(batches: Iterable[list[Completed]], out: BinaryIO) -> None:
    """Write parsed sentences as UTF-8, and flush after each batch."""
    for batch in batches:
        out.write("".join(sentence.text for sentence in batch).encode())
        out.flush()
