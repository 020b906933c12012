"""Lets a resumed sweep be told where its files now are. Their hashes then show whether they are the same files."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from arcsweep.corpora.custom import name_after
from arcsweep.corpora.names import language_in, slug
from platform.sweep.spec.inputs import Inputs
from platform.sweep.spec.request import Request
from trainables.dataset import PARENT
from trainables.job import TrialJob

_PATH_OPTIONS = {"train", "dev", "test", "vectors", "encoder", "unlabelled", "teacher", "parent", "also"}


def may_move(option: str, before: Request, now: Request) -> bool:
    """Whether a new value of this option can be a new place for the same data."""
    if option == "corpus":
        return bool(before.corpus_file and now.corpus_file)
    return option in _PATH_OPTIONS and bool(getattr(before, option))


def keeping_names(before: Request, now: Request, inputs: Inputs) -> tuple[Request, Inputs]:
    """A corpus's name and language may come from a file's name. They stay as they were if the file is renamed."""
    corpus = inputs.corpus
    name, language = corpus.name, corpus.language
    if before.training_files[:1] != now.training_files[:1]:
        name = before.corpus_name or name_after(before.training_files[0])
        language = before.language or language_in(name_after(before.training_files[0]))
    elif before.corpus_file and now.corpus_file and name == slug(now.corpus_file.stem):
        name = before.corpus_name or slug(before.corpus_file.stem)
    if name != corpus.name:
        now = now.model_copy(update={"corpus_name": name})
    if language != corpus.language:
        now = now.model_copy(update={"language": language or None})
    return now, replace(inputs, corpus=replace(corpus, name=name, language=language))


def keeping_vector_names(inputs: Inputs, jobs: Iterable[TrialJob]) -> Inputs:
    """Stored trials name their vectors by the path that those then had. Only a sweep's first table can move."""
    named = {job.dataset.vectors for job in jobs if Path(job.dataset.vectors).is_absolute()}
    first, *others = inputs.tables
    if first == PARENT or first in named or not (lost := named - inputs.tables.keys()):
        return inputs
    return replace(inputs, tables={min(lost): inputs.tables[first]} | {name: inputs.tables[name] for name in others})
