"""Finds each word's best bundles or scripts, among those that its tag allows."""

from collections.abc import Sequence

import numpy as np

from arcsweep.compiled import in_place
from arcsweep.scores import Indices
from arcsweep.treebank import Floats, Ints


class ClassRanker:
    """An output layer, cut into a small one for each group of tags. A word is scored by its own group's alone."""

    def __init__(self, allowed_by_tag: Sequence[list[int]], groups: Ints, weights: Floats, bias: Floats) -> None:
        """Cut the layer.

        Args:
            allowed_by_tag: The classes that each tag allows.
            groups: (n_tags,). The group of each tag, numbered from 0.
            weights: (n_classes, width).
            bias: (n_classes,).
        """
        self._groups = groups
        self._biases = np.full((len(groups), len(bias)), -np.inf, np.float32)
        for tag, allowed in enumerate(allowed_by_tag):
            self._biases[tag, allowed] = bias[allowed]
        self._layers = []
        for group in range(groups.max() + 1):
            classes = np.flatnonzero(np.isfinite(self._biases[groups == group]).any(0)).astype(np.int32)
            self._layers.append((classes, weights[classes].T.copy()))

    def best(self, states: Floats, tags: Ints, count: int) -> tuple[Ints, Floats]:
        """Find the best classes of some words.

        Args:
            states: (n_words, width).
            tags: (n_words,). The number of each word's tag.
            count: The number of classes for each word.

        Returns:
            The (n_words, count) classes, best first, and their logits. If a word has fewer classes, -inf follows them.
        """
        classes = np.zeros((len(tags), count), np.int32)
        logits = np.full((len(tags), count), -np.inf, np.float32)
        groups = self._groups[tags]
        for group in np.unique(groups).tolist():
            rows = np.flatnonzero(groups == group)
            listed, weights = self._layers[group]
            _keep_best(states[rows] @ weights, listed, self._biases, tags, rows, classes, logits)
        return classes, logits


@in_place
def _keep_best(
    products: Floats, listed: Ints, biases: Floats, tags: Ints, rows: Indices, classes: Ints, logits: Floats
) -> None:
    """Keep each word's best classes in order, by insertion.

    Args:
        products: (n_rows, n_listed). The words' scores, without the bias.
        listed: (n_listed,). The numbers of the classes.
        biases: (n_tags, n_classes). It is -inf where a tag does not allow a class.
        tags: (n_words,).
        rows: (n_rows,). The words' rows in `tags` and in the next two arrays.
        classes, logits: The results of `ClassRanker.best`, which are filled in here.
    """
    for word in range(len(rows)):
        row = rows[word]
        for choice in range(len(listed)):
            logit = products[word, choice] + biases[tags[row], listed[choice]]
            place = classes.shape[1] - 1
            if logit > logits[row, place]:
                while place and logit > logits[row, place - 1]:
                    classes[row, place] = classes[row, place - 1]
                    logits[row, place] = logits[row, place - 1]
                    place -= 1
                classes[row, place] = listed[choice]
                logits[row, place] = logit
