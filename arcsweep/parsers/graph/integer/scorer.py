"""The layers of a trained `GraphScorer`, run without torch.

A sentence's *nodes* are its root and then its words, and a node's *state* is the vector that these layers read.
`multiply` pads its result with rows and columns, which is why results are cut to size here.
"""

import numpy as np

from arcsweep.files.arrays import Arrays
from arcsweep.parsers.graph.integer.kernels import gelu, list_arcs
from arcsweep.parsers.graph.integer.products import QuantisedLinear, multiply
from arcsweep.parsers.graph.shortlist import Shortlist
from arcsweep.treebank import Floats, Ints

_NO_DISTANCE_BIAS = np.zeros(1, np.float32)


def linear_layer(weights: Arrays, name: str, suffix: str = "") -> QuantisedLinear:
    """Quantise one of a network's linear layers. An LSTM's have a suffix, such as `_ih_l0`."""
    return QuantisedLinear.of(weights[f"{name}.weight{suffix}"], weights[f"{name}.bias{suffix}"])


class IntegerScorer:
    """Scores heads, labels and tags from the states of nodes.

    Attributes:
        label_dim: The size of the vectors from `as_labelled_word` and `as_labelled_head`.
        n_tags: The number of pairs of tags.
        inflection_dim: The size of the vectors from `inflections`.
    """

    def __init__(self, weights: Arrays, inflects: bool) -> None:
        self._arc_word = linear_layer(weights, "arc_word.0")
        self._arc_head = linear_layer(weights, "arc_head.0")
        self._biaffine = linear_layer(weights, "biaffine")
        self._distances = weights.get("distances", _NO_DISTANCE_BIAS)
        self._label_word = linear_layer(weights, "label_word.0")
        self._label_head = linear_layer(weights, "label_head.0")
        *hidden_layers, last_layer = [name for name in ("labeller.0", "labeller.2") if f"{name}.bias" in weights]
        self._hidden_labellers = [linear_layer(weights, name) for name in hidden_layers]
        self._labeller = linear_layer(weights, last_layer)
        self._n_labels = len(weights[f"{last_layer}.bias"])
        self._tagger = linear_layer(weights, "tagger")
        self._inflection = linear_layer(weights, "inflection.0") if inflects else None
        self.label_dim = len(weights["label_word.0.bias"])
        self.n_tags = len(weights["tagger.bias"])
        self.inflection_dim = len(self._inflection.bias) if self._inflection else 0

    def list_heads(self, states: Floats, node_starts: Ints, sentences: Ints, shortlist: Shortlist) -> None:
        """Put the likeliest heads of some sentences' words in the shortlist.

        Args:
            states: (n_nodes, width). The states of the sentences' nodes. The longest sentence comes first.
            node_starts: (n_sentences + 1,). Where each sentence's nodes start.
            sentences: (n_sentences,). The index of each sentence in the shortlist's treebank.
            shortlist: It is filled in.
        """
        as_word = multiply(gelu(multiply(states, self._arc_word)), self._biaffine)
        as_head = gelu(multiply(states, self._arc_head))
        list_arcs(as_word, as_head, self._distances, node_starts, sentences, shortlist)

    def as_labelled_word(self, states: Floats) -> Floats:
        """Return the (n_nodes, label_dim) vectors of nodes as the dependents of labelled arcs."""
        return gelu(multiply(states, self._label_word))[: len(states), : self.label_dim]

    def as_labelled_head(self, states: Floats) -> Floats:
        """Return the (n_nodes, label_dim) vectors of nodes as the heads of labelled arcs."""
        return gelu(multiply(states, self._label_head))[: len(states), : self.label_dim]

    def label_logits(self, as_word: Floats, as_head: Floats) -> Floats:
        """Return (n_words, n_labels) logits, from the (n_words, label_dim) vectors of each word and of its head."""
        inputs = np.hstack([as_word, as_head, as_word * as_head])
        for layer in self._hidden_labellers:
            inputs = gelu(multiply(inputs, layer))
        return multiply(inputs, self._labeller)[: len(as_word), : self._n_labels]

    def score_labels(self, word_states: Floats, head_states: Floats) -> Floats:
        """Return (n_words, n_labels) logits, from the (n_words, width) states of words and of their heads."""
        return self.label_logits(self.as_labelled_word(word_states), self.as_labelled_head(head_states))

    def score_tags(self, states: Floats) -> Floats:
        """Return (n_nodes, n_tags) logits, from (n_nodes, width) states."""
        return multiply(states, self._tagger)[: len(states), : self.n_tags]

    def inflections(self, word_states: Floats) -> Floats:
        """Return the `inflections` of `GraphOutputs`, from (n_words, width) states."""
        if not self._inflection:
            return word_states[:, :0]
        return gelu(multiply(word_states, self._inflection))[: len(word_states)]
