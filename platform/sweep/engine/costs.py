"""Rough estimates of what a fit costs, from which the time left is worked out."""

from arcsweep.nn.portions import epoch_share
from platform.sweep.spec.settings import Spec
from trainables.dataset import Dataset, Subset

ENCODER_COST = 6  # Roughly how many times slower a small encoder makes a fit.


def relative_cost(spec: Spec, dataset: Dataset) -> float:
    """Return the cost of a trial on a dataset, as a multiple of one fit on all the gold trees.

    Any model-labelled trees are left out. `labelled_text_cost` gives their factor.
    """
    cost = 1.0
    if isinstance(dataset.trees, Subset):
        cost = dataset.trees.sentences / len(spec.inputs.train)
    cost *= 1 + dataset.also
    if dataset.encoder:
        cost *= ENCODER_COST
    if spec.inputs.folds and dataset.fold is None:  # It is fitted once for each fold.
        cost *= len(spec.inputs.folds)
    return cost


def labelled_text_cost(spec: Spec, labelled_words: int) -> float:
    """Return how many times dearer a fit is made by so many model-labelled words."""
    gold_words = len(spec.inputs.train.heads)
    return (1 + labelled_words / gold_words) * epoch_share(gold_words, labelled_words)
