"""Each member's part in an ensemble's parse, and the mean of those parts."""

from collections.abc import Callable, Sequence

import numpy as np

from arcsweep.parsers.ensemble.averaging import mean_shortlist
from arcsweep.parsers.graph.prediction import Nodes, Words
from arcsweep.parsers.graph.voting import Voter
from arcsweep.treebank import Floats, Ints, Treebank

# How many words have their labels and tags scored at a time. Their states then stay in the processor's second cache.
BLOCK_WORDS = 256


class Ballot:
    """A member's `GraphOutputs` for some sentences. Its network runs once, and they then serve any ensemble.

    Attributes:
        shortlist: Each word's likeliest heads.
        sources: Where each word's vector came from.
    """

    def __init__(self, member: Voter, bank: Treebank) -> None:
        self._member = member
        self._nodes = Nodes.of(bank)
        self.shortlist, self._states, self.sources = member.read(bank)

    def label_logits(self, words: Words, heads: Ints) -> Floats:
        head_nodes = self._nodes.of_roots[words] + heads
        return self._in_blocks(self._member.score_labels, self._nodes.of_words[words], head_nodes)

    def tag_logits(self, words: Words) -> Floats:
        return self._in_blocks(self._member.score_tags, self._nodes.of_words[words])

    def inflections(self, words: Words) -> Floats:
        return self._member.inflections(self._states[self._nodes.of_words[words]])

    def _in_blocks(self, score: Callable[..., Floats], *node_lists: np.ndarray) -> Floats:
        """Score the states of some lists of nodes, each (n,), and return (n, n_classes)."""
        blocks = (slice(first, first + BLOCK_WORDS) for first in range(0, len(node_lists[0]) or 1, BLOCK_WORDS))
        return np.concatenate([score(*(self._states[nodes[block]] for nodes in node_lists)) for block in blocks])


class MeanOfBallots:
    """An ensemble's `GraphOutputs`. Lemmas and features are the first member's.

    A word's logits differ from its log probabilities by a constant, so their means rank the classes alike.
    """

    def __init__(self, ballots: Sequence[Ballot]) -> None:
        self._ballots = ballots
        self.shortlist = mean_shortlist([ballot.shortlist for ballot in ballots])

    def label_logits(self, words: Words, heads: Ints) -> Floats:
        return np.asarray(np.mean([ballot.label_logits(words, heads) for ballot in self._ballots], axis=0))

    def tag_logits(self, words: Words) -> Floats:
        return np.asarray(np.mean([ballot.tag_logits(words) for ballot in self._ballots], axis=0))

    def inflections(self, words: Words) -> Floats:
        return self._ballots[0].inflections(words)
