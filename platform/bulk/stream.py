"""Parses files to standard output, as a stream."""

import gc
import logging
import signal
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from arcsweep.annotation.seen import sentence_key
from arcsweep.conllu import read
from arcsweep.errors import InputError
from arcsweep.files.rows import RowReader
from arcsweep.pipeline.completion import Completed
from arcsweep.pipeline.documents import File
from arcsweep.pipeline.parsing import Models, Parsing, write_conllu
from arcsweep.pipeline.picking import pick
from platform.bulk.sources import InputFile, InputListing

log = logging.getLogger(__name__)


class StdoutRun:
    """One run of `parse` that writes to stdout.

    A file that was given alone is parsed as it is read, and a fault in it ends the run. Of several files, a bad one is
    reported and gives no output, and the run raises its error only when the others are written.

    Args:
        listing: What the command line names.
        files: The inputs that were found there.
        parsing: What to write.
        models: The models to parse with.
        cores: How many cores parse.
    """

    def __init__(
        self, listing: InputListing, files: list[InputFile], parsing: Parsing, models: Models, cores: int
    ) -> None:
        self._parsing = parsing
        self._models = models
        self._cores = cores
        self._documents = _as_documents(files, listing.given, parsing)
        self._input_count = len(files) + len(listing.faults)
        self._bad_count = len(listing.faults)
        self._learnt_count = 0  # The sentences so far that a model learnt from, if any are being picked.
        self._on_fault = self._leave_out if self._input_count > 1 else None

    def write_all(self) -> None:
        """Parse every sentence, and write the result as it comes."""
        _prepare_process()
        self._parsing.write(self._models, self._documents, sys.stdout.buffer, self._cores, self._on_fault)
        self._check_none_left_out()

    def write_least_confident(self, count: int, exclude: Iterable[Path]) -> None:
        """Write the `count` sentences that are most worth annotating next, but none that a model or `exclude` has."""
        encoding = self._parsing.encoding
        excluded = {sentence_key(sentence.forms) for path in exclude for sentence in read(path, encoding)}
        learnt: set[str] = set()
        distinct_models = {id(model): model for model in self._models.values()}
        for model in distinct_models.values():
            if model.seen:
                learnt.update(model.seen.trained_on)
            else:
                log.warning("This model does not record its training sentences. Name their file with --exclude.")
        _prepare_process()
        batches = self._parsing.completed(self._models, self._documents, self._cores, self._on_fault)
        picked = pick(self._counting_learnt(chain.from_iterable(batches), learnt), count, excluded | learnt)
        write_conllu([picked], sys.stdout.buffer)
        if len(picked) < count and self._learnt_count:
            log.warning(
                "The model learnt from %s of these sentences, so it is sure of them and they are not picked. "
                "To find likely errors in annotated sentences, run `arcsweep audit FILE`.",
                f"{self._learnt_count:,}",
            )
        self._check_none_left_out()

    def _counting_learnt(self, sentences: Iterable[Completed], learnt: set[str]) -> Iterator[Completed]:
        for sentence in sentences:
            self._learnt_count += sentence_key(sentence.words) in learnt
            yield sentence

    def _leave_out(self, error: InputError) -> None:
        log.error("%s", error)
        self._bad_count += 1

    def _check_none_left_out(self) -> None:
        if self._bad_count:
            raise InputError(
                f"the output lacks {self._bad_count:,} of {self._input_count:,} files. "
                "Mend them, or pick the others with --include."
            )


def _as_documents(files: list[InputFile], given: Sequence[str], parsing: Parsing) -> list[File]:
    """Give each file the name under which it appears in the output.

    A file that was given alone has no name: it gets no `# newdoc`, and its rows go by their numbers alone. The
    exception is a table of words from a file that has no rows, since there only the file's name can name the document.
    """
    is_alone = len(given) == 1 and [file.location for file in files] == list(given)
    needs_name = parsing.table is not None and not isinstance(parsing.input, RowReader)
    if is_alone and not needs_name:
        return [File(Path(files[0].location), "")]
    return [File(Path(file.location), file.name) for file in files]


def _prepare_process() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # This ends the process quietly when its reader ends, as `head` will.
    gc.disable()  # `Parsing` collects garbage between batches.
