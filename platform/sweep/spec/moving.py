"""Lets a resumed sweep be told where its files have gone. Their hashes then show whether they are the same files."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from arcsweep.corpora.custom import name_after
from arcsweep.corpora.names import language_in, slug
from platform.sweep.spec.inputs import Inputs
from platform.sweep.spec.request import Request
from trainables.dataset import PARENT
from trainables.job import TrialJob

_PATH_OPTIONS = {"train", "dev", "test", "vectors", "lexicon", "encoder", "unlabelled", "teacher", "parent", "also"}


def may_move(option: str, before: Request, now: Request) -> bool:
    """Return whether a new value of this option can be a new place for the same data."""
    if option == "corpus":
        return bool(before.corpus_file and now.corpus_file)
    return option in _PATH_OPTIONS and bool(getattr(before, option))


def keeping_names(before: Request, now: Request, inputs: Inputs) -> tuple[Request, Inputs]:
    """Keep a corpus's name and language as they were, if they came from the name of a file that has been renamed.

    Args:
        before: The request as it was recorded.
        now: The same request with the new paths.
        inputs: The data that was read from the new paths.

    Returns:
        `now` and `inputs`, both with the name and the language that the sweep began with.
    """
    corpus = inputs.corpus
    name = corpus.name
    language = corpus.language
    if before.training_files[:1] != now.training_files[:1]:
        after_old_file = name_after(before.training_files[0])
        name = before.corpus_name or after_old_file
        language = before.language or language_in(after_old_file)
    elif before.corpus_file and now.corpus_file and name == slug(now.corpus_file.stem):
        name = before.corpus_name or slug(before.corpus_file.stem)
    if name != corpus.name:
        now = now.model_copy(update={"corpus_name": name})
    if language != corpus.language:
        now = now.model_copy(update={"language": language or None})
    return now, replace(inputs, corpus=replace(corpus, name=name, language=language))


def keeping_vector_names(inputs: Inputs, jobs: Iterable[TrialJob]) -> Inputs:
    """Give a table of vectors that has moved the name by which stored jobs know it, which is the path that it had.

    Only a sweep's first table can move, since only that one comes from an option.
    """
    stored_paths = {job.dataset.vectors for job in jobs if Path(job.dataset.vectors).is_absolute()}
    lost_paths = stored_paths - inputs.tables.keys()
    first, *others = inputs.tables
    if first == PARENT or first in stored_paths or not lost_paths:
        return inputs
    renamed = {min(lost_paths): inputs.tables[first]}
    return replace(inputs, tables=renamed | {name: inputs.tables[name] for name in others})
