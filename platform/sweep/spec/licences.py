"""The licences of what a sweep learns from: those that were found, and those that `--licence` states."""

from pathlib import Path
from typing import Self

from arcsweep.config import Config
from arcsweep.corpora import Corpus
from arcsweep.corpora.custom import NAMED_VECTORS
from arcsweep.corpora.licence_files import source_names
from arcsweep.corpora.licences import GLOVE_LICENCE, NOT_STATED, VECTORS_IN
from arcsweep.corpora.piece_vectors import PIECES, PIECES_LICENCE
from arcsweep.errors import InputError, unknown_name
from platform.sweep.spec.inputs import Inputs
from platform.sweep.spec.request import Request
from trainables.dataset import PARENT


class Licences(Config):
    """Each field gives licences by their source. A sweep records them, so they stay the same if its files move."""

    corpus: dict[str, str]
    # The licences of the treebanks of `--also`.
    related: dict[str, str]
    # The licences of the texts of `--unlabelled`.
    text: dict[str, str]
    # The licences of each table of vectors, by the table's name or path.
    vectors: dict[str, dict[str, str]]
    # The licence of the file of `--lexicon`.
    lexicon: dict[str, str] = {}

    @classmethod
    def of(cls, request: Request, inputs: Inputs) -> Self:
        """Gather the licences of a sweep's data. Raise `InputError` for a `--licence` that fits none of it."""
        related_files = inputs.related.files if inputs.related else []
        text_files = inputs.unlabelled.own_files if inputs.unlabelled else []
        tables = [name for name in inputs.tables if name != PARENT]
        vector_files = [Path(name) for name in tables if name not in NAMED_VECTORS]
        lexicon_files = [request.lexicon] if request.lexicon else []
        own_files = {*inputs.corpus.licensed_files, *related_files, *text_files, *vector_files, *lexicon_files}
        _check_stated(request, own_files)
        related = inputs.related.licences if inputs.related else {}
        text = inputs.unlabelled.licences if inputs.unlabelled else {}
        return cls(
            corpus=_of_corpus(request, inputs.corpus) | _stated(request, inputs.corpus.licensed_files),
            related=related | _stated(request, related_files),
            text=text | _stated(request, text_files),
            vectors={name: _of_vectors(request, name) for name in tables},
            lexicon={f"the lexicon in {file.name}": _stated_for(request, file) for file in lexicon_files},
        )


def _stated(request: Request, files: list[Path]) -> dict[str, str]:
    """Return the licences that `--licence FILE=NAME` gives some files, by the files' names as sources."""
    names = source_names(files)
    return {names[file]: licence.name for licence in request.licence for file in names if licence.is_for(file)}


def _stated_for(request: Request, file: Path) -> str:
    return _stated(request, [file]).get(file.name, NOT_STATED)


def _of_corpus(request: Request, corpus: Corpus) -> dict[str, str]:
    """Return the corpus's own licences, unless a `--licence` that names no file replaces them all."""
    overall = {licence.name for licence in request.licence if not licence.file}
    if not overall:
        return corpus.licences
    if not (request.train or request.corpus_file):
        raise InputError(f"--licence is for your own files, and the corpus {corpus.name} has its own. Leave it out.")
    if len(overall) > 1:
        raise InputError("--licence was given twice for the corpus. Say which file each is for, as FILE=NAME.")
    return dict.fromkeys(corpus.licences, overall.pop())


def _of_vectors(request: Request, table: str) -> dict[str, str]:
    if table in NAMED_VECTORS:
        return {"glove": GLOVE_LICENCE, PIECES: PIECES_LICENCE}.get(table, {})
    file = Path(table)
    return {VECTORS_IN + file.name: _stated_for(request, file)}


def _check_stated(request: Request, files: set[Path]) -> None:
    """Refuse a `--licence FILE=NAME` unless it is for exactly one of the files that the sweep learns from."""
    for licence in request.licence:
        if not licence.file:
            continue
        matches = [file for file in files if licence.is_for(file)]
        if not matches:
            raise InputError(f"--licence: {unknown_name('file', licence.file, sorted(file.name for file in files))}")
        if len(matches) > 1:
            raise InputError(f"--licence: several files are called {licence.file}. Give the path of one.")
