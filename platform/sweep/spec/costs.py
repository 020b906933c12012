"""Predicts what each part of a sweep costs, in CPU seconds on one core of a 2.6 GHz server.

The predictions depend on nothing but the spec, so a plan that is counted in them is the same on every run.
"""

import math
from collections.abc import Iterable
from dataclasses import replace

from arcsweep.tagger.jackknife import MOST_FOLDS
from arcsweep.tokeniser.advice import MOST_TRAINING_WORDS
from platform.sweep.spec.settings import Spec
from trainables.dataset import Dataset, Subset, UntouchedDataset
from trainables.job import TrialJob, Workload

STARTING_SECONDS = 20  # Reading the input, starting Ray, and the workers' imports.
_TOKENISER_SECONDS_A_WORD = 1.5e-4
_FINISHING_SECONDS = 6  # Starting workers for the test, and writing the result.
_FINISHING_SECONDS_A_DOMAIN = 3  # Registering a domain's models.
_FINISHING_SECONDS_A_DEV_WORD = 4e-4  # Several models parse dev, and a test set of about its size.
_ADVICE_SECONDS_A_WORD = 2.5e-3  # For each training word, with eight layers of XLM-R base. It includes choosing on dev.
_ADVICE_TIME_SHARE = 0.1  # The most of a time budget that is kept for advisers.


def workload_of(spec: Spec, dataset: Dataset) -> Workload:
    """Return about how many words one fit on a dataset has. In cross-validation, that is the fit of one fold."""
    inputs = spec.inputs
    gold_words = len(inputs.train.heads) * (1 + dataset.also)
    if isinstance(dataset.trees, Subset):
        gold_words *= dataset.trees.sentences / len(inputs.train)
    labelled_words = inputs.unlabelled.words if inputs.unlabelled and dataset.is_taught else 0
    dev_words = sum(len(bank.heads) for bank in inputs.dev.values())
    workload = Workload(round(gold_words), labelled_words, dev_words)
    if inputs.folds and dataset.fold in (None, *inputs.folds):
        held_out = dev_words // len(inputs.folds)
        return replace(workload, gold_words=max(workload.gold_words - held_out, 1), dev_words=held_out)
    return workload


def fit_seconds(spec: Spec, job: TrialJob) -> float:
    """Return the cost of a job's whole schedule. In cross-validation, that is the cost of one fold."""
    return job.predicted_seconds(workload_of(spec, job.dataset))


def fits_in_a_trial(spec: Spec) -> int:
    """Return the number of fits that one trial takes, which is that of the folds in cross-validation."""
    return len(spec.inputs.folds) or 1


def trial_seconds(spec: Spec, job: TrialJob) -> float:
    """Return the cost of a job's whole schedule, with all its folds."""
    return fit_seconds(spec, job) * fits_in_a_trial(spec)


def tagger_seconds(spec: Spec, dataset: Dataset) -> float:
    """Return the cost of one of the taggers that a dataset needs."""
    workload = workload_of(spec, dataset)
    return spec.spaces.taggers[dataset.tagger or 0].training_seconds(workload.gold_words, workload.labelled_words)


def tagging_seconds(spec: Spec, datasets: Iterable[Dataset]) -> float:
    """Return the cost of all the taggers that some datasets need, with those of the jackknife."""
    fits = 1 if spec.request.gold_tags else 1 + (len(spec.inputs.folds) or MOST_FOLDS)
    costs: dict[object, float] = {}
    for dataset in datasets:
        if dataset.tagger is not None and not isinstance(dataset, UntouchedDataset):
            own_trees = dataset.trees if spec.request.sizes else None  # Otherwise a subset has the corpus's tagger.
            shared_by = dataset.vectors, dataset.tagger, dataset.is_taught, own_trees
            costs[shared_by] = max(costs.get(shared_by, 0), fits * tagger_seconds(spec, dataset))
    return sum(costs.values())


def preparing_time(spec: Spec, datasets: Iterable[Dataset]) -> float:
    """Return the seconds by the clock before a sweep's first trial, on the cores that it was planned for."""
    tokeniser = _TOKENISER_SECONDS_A_WORD * len(spec.inputs.train.heads)
    return STARTING_SECONDS + max(tokeniser, (tokeniser + tagging_seconds(spec, datasets)) / spec.settings.cores)


def advice_words(spec: Spec) -> int:
    """Return the most training words that a winner's adviser may learn from."""
    budget = spec.request.time_budget
    if not budget:
        return MOST_TRAINING_WORDS
    seconds = _ADVICE_TIME_SHARE * budget / _count_tokenisers(spec)
    return min(math.ceil(seconds / _ADVICE_SECONDS_A_WORD), MOST_TRAINING_WORDS)


def _advice_time(spec: Spec) -> float:
    """Return the seconds that a time budget keeps for advisers. A budget of work does not count them."""
    may_advise = any(system.capabilities.has_encoder for system in spec.systems.values())
    if not (may_advise and spec.request.time_budget):
        return 0
    return _ADVICE_SECONDS_A_WORD * min(advice_words(spec) * _count_tokenisers(spec), len(spec.inputs.train.heads))


def _count_tokenisers(spec: Spec) -> int:
    return len(spec.inputs.corpus.members) or 1


def finishing_time(spec: Spec) -> float:
    """Return the seconds by the clock after a sweep's last trial, in which it tests and registers its winners."""
    dev_words = sum(len(bank.heads) for bank in spec.inputs.dev.values())
    of_domains = _FINISHING_SECONDS_A_DOMAIN * len(spec.domains)
    return _FINISHING_SECONDS + of_domains + _FINISHING_SECONDS_A_DEV_WORD * dev_words + _advice_time(spec)
