"""What a graph parser provides so that it can be a member of an ensemble.

A sentence's *nodes* are its root and then its words. A node's *state* is the vector from which a network scores its
arcs, labels and tags.
"""

from typing import NamedTuple, Protocol

from arcsweep.family import Inflecting, Parser
from arcsweep.morphology import Morphology
from arcsweep.parsers.graph.prediction import Predicting
from arcsweep.parsers.graph.shortlist import Shortlist
from arcsweep.treebank import Column, Floats, Treebank
from arcsweep.vectors import Vectors


class Reading(NamedTuple):
    """What a network makes of some sentences, before any tree is chosen.

    Attributes:
        shortlist: Each word's likeliest heads.
        states: (n_nodes, width). The states of each sentence's nodes in turn.
        sources: Where each word's vector came from.
    """

    shortlist: Shortlist
    states: Floats
    sources: Column


class Voter(Parser, Inflecting, Predicting, Protocol):
    """A parser whose family has the capability `can_vote`."""

    @property
    def morphology(self) -> Morphology: ...

    @property
    def vectors(self) -> Vectors: ...

    def read(self, bank: Treebank) -> Reading:
        """Run the network. A word that has a head in `bank` gets no other in the shortlist."""

    def score_labels(self, word_states: Floats, head_states: Floats) -> Floats:
        """Return the (n_words, n_labels) logits of some arcs' labels, from the (n_words, width) states of both ends."""

    def score_tags(self, word_states: Floats) -> Floats:
        """Return the (n_words, n_tags) logits of some words' tags, from their (n_words, width) states."""

    def inflections(self, word_states: Floats) -> Floats:
        """Return the states from which its `inflector` predicts, given some words' (n_words, width) states."""
