"""What a graph parser's network predicts, in a form that needs no torch."""

from typing import NamedTuple

from arcsweep.treebank import Floats, Ints


class GraphPrediction(NamedTuple):
    """The predictions for some words, before the classes are given their names.

    Attributes:
        heads: (n_words,).
        confidence: (n_words,). The probability of each head.
        labels: (n_words,). The number of each word's label.
        tags: (n_words,). The number of each word's tag.
        states: (n_words, width). The states from which lemmas and features are predicted. The width is 0 if none are.
    """

    heads: Ints
    confidence: Floats
    labels: Ints
    tags: Ints
    states: Floats
