"""Turns a recorded trial into the spec of a `--refit`, on the data that it had or on other data."""

import time
from typing import Any

from arcsweep.errors import InputError
from platform.store.home import Home
from platform.sweep.spec.limits import Limits
from platform.sweep.spec.option_values import NO_BORROWING
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec, sweep_name
from platform.sweep.spec.resuming import EXTENDING, check_options, repeated_spec
from platform.sweep.spec.settings import Settings, Spec
from search_spaces.presets import USUAL_LEAD
from trainables.dataset import FreshDataset, VectorTable
from trainables.ensemble import FitEnsemble
from trainables.job import TrialJob
from trainables.mapper import FitMapper
from trainables.sentiment import FitSentiment

_DATA_OPTIONS = {"corpus", "train", "dev", "vectors", "lexicon"}
# The options that say something of a corpus, and so do not carry over to another.
_OF_THE_CORPUS = _DATA_OPTIONS | {
    "test",
    "domain",
    "joint",
    "folds",
    "corpus_name",
    "language",
    "licence",
    "holds_out",
    "irregular_forms",
    "detects_samples",
}


def refit_spec(home: Home, recorded: Settings, typed: dict[str, Any]) -> Spec:
    """Return a new sweep that runs only the jobs `recorded.refit`.

    Args:
        home: Where caches and registered models are.
        recorded: The settings of the sweep that the jobs come from.
        typed: The options that the user typed. They may name the same data in a new place, or other data.
    """
    if "space" in typed:
        raise InputError("--refit trains one configuration, and searches nothing. Leave out --space.")
    cleared = {field: Request.model_fields[field].get_default() for field in EXTENDING}
    request = recorded.request.model_copy(update=cleared | {"name": typed.get("name")})
    recorded = recorded.model_copy(update={"request": request, "measures_sizes": True, "lead": USUAL_LEAD})
    try:
        spec = repeated_spec(home, recorded, typed, recorded.refit)
    except InputError:
        if not _DATA_OPTIONS & typed.keys():
            raise
        spec = _on_other_data(home, recorded, typed)
    name = sweep_name(spec.request, spec.inputs)
    *built_on, named = spec.settings.refit
    jobs = [*built_on, _with_limits(named, spec.request.limits)]
    return spec.with_settings(name=name, refit=jobs, started=time.time(), trials={}, work=None, spent=0, left_out=[])


def _with_limits(job: TrialJob, limits: Limits) -> TrialJob:
    """Return an ensemble's job with these limits in place of its old sweep's. No other job has any."""
    if not isinstance(job, FitEnsemble):
        return job
    return job.but(config=job.config | {"least_speed": limits.words_per_second, "most_megabytes": limits.megabytes})


def _on_other_data(home: Home, recorded: Settings, typed: dict[str, Any]) -> Spec:
    if any(isinstance(job, FitSentiment) or not _is_plain(job) for job in recorded.refit):
        raise InputError(
            "--refit: only a trial that learnt from its corpus alone can be trained on other data, and this one was "
            "taught, fine-tuned, given a related treebank, or is a sentiment model. Start a new sweep."
        )
    left_behind = {"space", "parent", "also", "teacher", "unlabelled", "unlabelled_words", "unlabelled_input", "sizes"}
    if "corpus" in typed or "train" in typed:
        left_behind |= _OF_THE_CORPUS
    options = recorded.request.model_dump(exclude=left_behind, exclude_defaults=True)
    request = Request.check(options | {"borrow": NO_BORROWING} | typed, "sweep")
    of_the_new_data = _OF_THE_CORPUS | {"encoding"}
    check_options(recorded, request, typed.keys() - of_the_new_data)
    spec = new_spec(home, request)
    sections = {name: section for name, section in recorded.sections.items() if name != "vectors"}
    spec = spec.with_settings(sections=sections)

    jobs: dict[str, TrialJob] = {}  # By the keys that they had.
    for job in recorded.refit:
        jobs[job.key] = _moved(job, spec).needing([jobs[key].key for key in job.needs])
    return spec.with_settings(refit=list(jobs.values()))


def _is_plain(job: TrialJob) -> bool:
    return isinstance(job.dataset, FreshDataset) and not job.dataset.is_borrowing


def _moved(job: TrialJob, spec: Spec) -> TrialJob:
    """Return a job with all the trees of a new sweep's corpus in place of its own, and that corpus's vectors."""
    assert isinstance(job.dataset, FreshDataset)
    name, vectors = next(iter(spec.inputs.tables.items()))
    if isinstance(job, FitMapper) and not vectors.keys:
        raise InputError(
            f"--refit: a mapper needs vectors. Name some with --vectors, or refit its parser, {job.parser}."
        )
    dataset = FreshDataset(
        words=job.dataset.words if job.dataset.encoder else VectorTable(name=name), tagger=job.dataset.tagger
    )
    config = job.config
    if isinstance(job, FitEnsemble):
        config = config | {"domains": [] if spec.inputs.folds else spec.domains}
    return job.but(dataset=dataset, data=spec.data_hash(dataset), config=config)
