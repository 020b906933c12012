"""What `--licence` states about the user's own files."""

from collections.abc import Iterable
from pathlib import Path

from arcsweep.corpora import Corpus
from arcsweep.corpora.custom import NAMED_VECTORS
from arcsweep.errors import InputError, unknown_name
from arcsweep.licences import GLOVE_LICENCE, NOT_STATED, VECTORS_IN
from platform.sweep.spec.request import Request


def as_stated(licences: dict[str, str], request: Request) -> dict[str, str]:
    """The licences that were found for some files, by their names, but for those that `--licence FILE=NAME` states."""
    stated = {licence.file: licence.name for licence in request.licence}
    return {file: stated.get(file, found) for file, found in licences.items()}


def corpus_licences(corpus: Corpus, request: Request) -> dict[str, str]:
    """A `--licence` that names no file is that of the whole corpus."""
    overall = [licence.name for licence in request.licence if not licence.file]
    if not overall:
        return as_stated(corpus.licences, request)
    if not (request.train or request.corpus_file):
        raise InputError(f"--licence is for your own files, and the corpus {corpus.name} has its own. Leave it out.")
    if len(set(overall)) > 1:
        raise InputError("--licence was given twice for the corpus. Say which file each is for, as FILE=NAME.")
    return as_stated(dict.fromkeys(corpus.licences, overall[0]), request)


def vector_licences(vectors: str, request: Request) -> dict[str, str]:
    """Those of a table of vectors, given by its name or its path."""
    if vectors in NAMED_VECTORS:
        return GLOVE_LICENCE if vectors == "glove" else {}
    stated = as_stated({Path(vectors).name: NOT_STATED}, request)
    return {VECTORS_IN + file: licence for file, licence in stated.items()}


def check_stated_files(request: Request, files: Iterable[str]) -> None:
    """Refuse a `--licence` for a file that the sweep does not learn from."""
    known = list(files)
    for licence in request.licence:
        if licence.file and licence.file not in known:
            raise InputError(f"--licence: {unknown_name('file', licence.file, known)}")
