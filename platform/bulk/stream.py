"""Parses files to standard output, as a stream."""

import gc
import logging
import signal
import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from arcsweep.annotation.seen import sentence_key
from arcsweep.conllu import read
from arcsweep.pipeline.documents import File
from arcsweep.pipeline.inputs import InputFormat
from arcsweep.pipeline.parsing import Models, Parsing, write_conllu
from arcsweep.pipeline.picking import pick
from platform.bulk.sources import InputFile

log = logging.getLogger(__name__)


def as_documents(files: list[InputFile], given: list[str], parsing: Parsing) -> list[File]:
    """Give each file the name under which it appears in the output.

    A file that was given alone has no name: it gets no `# newdoc`, and its rows go by their numbers alone. The
    exception is a table of words from a file that has no rows, since there only the file's name can name the document.
    """
    is_alone = len(given) == 1 and [file.location for file in files] == given
    needs_name = parsing.table is not None and isinstance(parsing.input, InputFormat)
    if is_alone and not needs_name:
        return [File(Path(files[0].location), "")]
    return [File(Path(file.location), file.name) for file in files]


def write_all(parsing: Parsing, models: Models, documents: list[File], cores: int) -> None:
    """Parse every sentence, and write the result to stdout as it comes."""
    _prepare_process()
    parsing.write(models, documents, sys.stdout.buffer, cores)


def write_least_confident(
    parsing: Parsing, models: Models, documents: list[File], cores: int, count: int, exclude: Iterable[Path]
) -> None:
    """Write the `count` sentences that are most worth annotating next, but none that a model or `exclude` has."""
    excluded = {sentence_key(sentence.forms) for path in exclude for sentence in read(path, parsing.encoding)}
    distinct_models = {id(model): model for model in models.values()}
    for model in distinct_models.values():
        if model.seen:
            excluded.update(model.seen.trained_on)
        else:
            log.warning("This model does not record its training sentences. Name their file with --exclude.")
    _prepare_process()
    sentences = chain.from_iterable(parsing.completed(models, documents, cores))
    write_conllu([pick(sentences, count, excluded)], sys.stdout.buffer)


def _prepare_process() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # This ends the process quietly when its reader ends, as `head` will.
    gc.disable()  # `Parsing` collects garbage between batches.
