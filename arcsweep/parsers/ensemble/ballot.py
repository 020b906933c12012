"""One member's part in an ensemble's parse."""

import numpy as np

from arcsweep.decoders import positions_of
from arcsweep.family import Arcs
from arcsweep.parsers.graph.voting import Voter
from arcsweep.treebank import Floats, Ints, Treebank


class Ballot:
    """A member's scores for some sentences. Its network runs once, and they then serve any ensemble that it is in.

    Attributes:
        shortlist: Each word's likeliest heads.
        sources: Where each word's vector came from.
    """

    def __init__(self, member: Voter, bank: Treebank) -> None:
        self._member = member
        self._bank = bank
        # Both are (n_words,): the row of the states for the root of each word's sentence, and for the word itself.
        self._root_nodes = np.repeat(bank.starts[:-1] + np.arange(len(bank)), bank.lengths)
        self._word_nodes = self._root_nodes + positions_of(bank)
        self.shortlist, self._states, self.sources = member.read(bank)

    def label_logits(self, heads: Ints, words: slice = slice(None)) -> Floats:
        """Return the (n_chosen, n_labels) logits of the labels of some `words`, given all the (n_words,) heads."""
        head_nodes = self._root_nodes[words] + heads[words]
        return self._member.score_labels(self._states[self._word_nodes[words]], self._states[head_nodes])

    def tag_logits(self, words: slice) -> Floats:
        """Return the (n_chosen, n_tags) logits of the tags of some words."""
        return self._member.score_tags(self._states[self._word_nodes[words]])

    def inflect(self, arcs: Arcs) -> Arcs:
        """Add the member's lemmas and features to a parse of the sentences, to suit that parse's tags."""
        return self._member.inflect(self._bank, arcs, self._states[self._word_nodes])
