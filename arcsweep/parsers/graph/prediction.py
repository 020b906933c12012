"""From what a graph parser's network computes to a parse, without torch.

A sentence's *nodes* are its root and then its words, so a head's number is the index of its node in the sentence.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol, Self

import numpy as np

from arcsweep.decoders import Decoder
from arcsweep.family import Arcs
from arcsweep.morphology.prediction import Inflector, NetworkAnalyses
from arcsweep.parsers.classes import Classes
from arcsweep.parsers.graph.shortlist import Shortlist
from arcsweep.scores import Indices, highest, log_softmax
from arcsweep.treebank import Column, Floats, Ints, Treebank

Words = Indices | slice  # Some words of the sentences that a network has read.
EVERY_WORD = slice(None)


class GraphOutputs(Protocol):
    """What a network, or an ensemble, makes of some sentences before any tree is chosen."""

    @property
    def shortlist(self) -> Shortlist:
        """Each word's likeliest heads."""

    def label_logits(self, words: Words, heads: Ints) -> Floats:
        """Return the (n, n_labels) logits of the arcs to n words from their (n,) heads."""

    def tag_logits(self, words: Words) -> Floats:
        """Return (n, n_tags) logits."""

    def inflections(self, words: Words) -> Floats:
        """Return the (n, width) states from which lemmas and features are predicted. The width is 0 if none are."""


class Nodes(NamedTuple):
    """Where the words of some sentences are among all their nodes. Both arrays are (n_words,)."""

    of_words: Indices
    of_roots: Indices  # The root of each word's sentence.

    @classmethod
    def of(cls, bank: Treebank) -> Self:
        of_roots: Indices = np.repeat(bank.starts[:-1] + np.arange(len(bank)), bank.lengths)
        return cls(np.add(of_roots, bank.positions), of_roots)


@dataclass(frozen=True)
class ProjectedNodes:
    """The `GraphOutputs` of one network, which fills in the arrays as it reads the sentences.

    Attributes:
        shortlist: Each word's likeliest heads.
        nodes: Where each word is in the arrays.
        as_word: (n_nodes, label_dim). Each node's vector as the dependent of a labelled arc.
        as_head: (n_nodes, label_dim). Its vector as the head of one.
        tags: (n_nodes, n_tags) logits.
        states: (n_words, width). What `inflections` returns.
        labeller: A function from the (n, label_dim) vectors of words and of their heads to (n, n_labels) logits.
    """

    shortlist: Shortlist
    nodes: Nodes
    as_word: Floats
    as_head: Floats
    tags: Floats
    states: Floats
    labeller: Callable[[Floats, Floats], Floats]

    @classmethod
    def empty(
        cls, bank: Treebank, labeller: Callable[[Floats, Floats], Floats], label_dim: int, n_tags: int, width: int
    ) -> Self:
        n_nodes = len(bank.heads) + len(bank)
        as_word, as_head = np.empty((2, n_nodes, label_dim), np.float32)
        tags = np.empty((n_nodes, n_tags), np.float32)
        states = np.empty((len(bank.heads), width), np.float32)
        return cls(Shortlist.empty(bank), Nodes.of(bank), as_word, as_head, tags, states, labeller)

    def label_logits(self, words: Words, heads: Ints) -> Floats:
        return self.labeller(self.as_word[self.nodes.of_words[words]], self.as_head[self.nodes.of_roots[words] + heads])

    def tag_logits(self, words: Words) -> Floats:
        return self.tags[self.nodes.of_words[words]]

    def inflections(self, words: Words) -> Floats:
        return self.states[words]


class Predicting(Protocol):
    """The parts of a graph parser that turn its network's outputs into a parse."""

    @property
    def classes(self) -> Classes: ...

    @property
    def decoder(self) -> Decoder: ...

    @property
    def inflector(self) -> Inflector: ...


def best_parse(parser: Predicting, given: Treebank, outputs: GraphOutputs, sources: Column) -> Arcs:
    """Find each sentence's best tree, and then its labels, tags, lemmas and features.

    Args:
        parser: What the outputs are of.
        given: The sentences that were read. A word that has a head here keeps its label, unless that is `_`.
        outputs: What the network made of them.
        sources: Where each word's vector came from.
    """
    classes = parser.classes
    heads, confidence = outputs.shortlist.trees(parser.decoder)
    labels = classes.best_labels(outputs.label_logits(EVERY_WORD, heads), heads)
    tags = outputs.tag_logits(EVERY_WORD).argmax(1).astype(np.int32)
    return Arcs(
        heads=heads,
        labels=classes.named_labels(given, labels),
        confidence=confidence,
        sources=sources,
        tags=classes.named_tags(tags),
        morphology=parser.inflector.columns(given.forms, tags, outputs.inflections(EVERY_WORD)),
        arc_scores=_GraphArcScores(classes, outputs),
        analysis_scores=NetworkAnalyses(parser.inflector, given.forms, partial(_read, outputs)),
    )


def _read(outputs: GraphOutputs, words: Indices) -> tuple[Floats, Floats]:
    return outputs.tag_logits(words), outputs.inflections(words)


@dataclass(frozen=True)
class _GraphArcScores:
    """A graph parser's `ArcScores`."""

    classes: Classes
    outputs: GraphOutputs

    @property
    def labels(self) -> list[str]:
        return self.classes.labels

    def best_heads(self, words: Indices, count: int) -> tuple[Ints, Floats]:
        heads, log_probabilities = self.outputs.shortlist.padded(words)
        take_best = partial(np.take_along_axis, indices=highest(log_probabilities, count), axis=1)
        return take_best(heads), take_best(log_probabilities)

    def label_scores(self, words: Indices, heads: Ints) -> Floats:
        is_root_label = np.arange(len(self.labels)) < self.classes.root_labels
        suits_head = is_root_label == (heads == 0)[:, None]
        return log_softmax(np.where(suits_head, self.outputs.label_logits(words, heads), -np.inf))
