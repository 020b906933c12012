"""Parses files into CoNLL-U or a table, as a stream."""

import gc
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, BinaryIO

from arcsweep.annotation.keep import Keep
from arcsweep.files.paths import describe, is_idle
from arcsweep.files.rows import RowFormat, RowReader
from arcsweep.files.text import DEFAULT_ENCODING
from arcsweep.model import Model
from arcsweep.pipeline import word_tables
from arcsweep.pipeline.batches import map_on_cores
from arcsweep.pipeline.completion import Completed, annotated, complete
from arcsweep.pipeline.documents import DEFAULT, Batch, File, by_domain, file_batches, row_batches, uncounted_batches
from arcsweep.pipeline.inputs import InputFormat
from arcsweep.tokeniser import Tokeniser

log = logging.getLogger(__name__)

_LOST_GRAPH = (
    "the enhanced graph (DEPS and empty nodes) is left out, as it belongs to the old trees. Use --keep deps to keep it."
)
Models = Mapping[str, Model]  # By domain. `DEFAULT` is for texts that name none.


@dataclass(frozen=True)
class Parsing:
    """All that decides the output, but for the models and the files."""

    input: InputFormat | RowReader = InputFormat.CONLLU
    table: RowFormat | None = None  # What to write in place of CoNLL-U.
    encoding: str = DEFAULT_ENCODING
    keep: Keep = field(default_factory=Keep)
    confidence: bool = False
    morphology: bool = True

    def write(self, models: Models, files: Sequence[File], out: BinaryIO, cores: int = 1) -> None:
        if self.table:
            word_tables.write(self._parts(models, files, cores), self.table, out, bool(_synthetic(models)))
        else:
            write_conllu(self.completed(models, files, cores), out)

    def completed(self, models: Models, files: Sequence[File], cores: int = 1) -> Iterator[list[Completed]]:
        """The sentences in CoNLL-U, a batch at a time."""
        source = describe(files[0].path) if len(files) == 1 else "the input"
        has_warned = False
        for part in self._parts(models, files, cores):
            if not has_warned and any(parsed.lost_graph for parsed in part):
                log.warning("%s: %s", source, _LOST_GRAPH)
                has_warned = True
            yield part

    def _parts(self, models: Models, files: Sequence[File], cores: int) -> Iterator[Any]:
        models = models if self.morphology else {name: one.without_morphology() for name, one in models.items()}
        idle = partial(is_idle, files[-1].path)
        if isinstance(self.input, RowReader):
            batches = row_batches(files, self.input, self.encoding, _tokenisers(models), idle)
        elif self.table or files[0].name:
            batches = file_batches(files, self.input, self.encoding, models[DEFAULT].tokeniser, idle)
        else:
            batches = uncounted_batches(files[0].path, self.input, self.encoding, models[DEFAULT].tokeniser, idle)
        return map_on_cores(partial(self._parse, models), batches, cores, idle)

    def _parse(self, models: Models, batch: Batch) -> Any:
        gc.collect(0)  # Sentences form no reference cycles, so a caller may leave the search for some to this.
        placed = batch(_tokenisers(models))
        sentences, domains = [one.sentence for one in placed], [one.document.domain for one in placed]
        options = self.keep, self.confidence, placed[0].document.source if placed else ""
        if not self.table:
            return by_domain(sentences, domains, lambda domain, own: complete(models[domain], own, *options))
        parsed = by_domain(sentences, domains, lambda domain, own: annotated(models[domain], own, *options))
        return word_tables.encode(word_tables.table_of(placed, parsed, _synthetic(models)), self.table)


def _tokenisers(models: Models) -> dict[str, Tokeniser]:
    return {domain: model.tokeniser for domain, model in models.items()}


def _synthetic(models: Models) -> set[str]:
    """The domains whose models were trained on synthetic data."""
    return {domain for domain, model in models.items() if model.manifest.synthetic}


def write_conllu(parts: Iterable[list[Completed]], out: BinaryIO) -> None:
    for part in parts:
        out.write("".join(parsed.text for parsed in part).encode())
        out.flush()
