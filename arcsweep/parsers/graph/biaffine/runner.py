"""The layers above a biaffine parser's encoder, run without torch.

A sentence's *nodes* are its root and then its words. `multiply` pads its result, which is why results are cut to size.
"""

import numpy as np

from arcsweep.family import VECTOR_SOURCES
from arcsweep.files.arrays import Arrays
from arcsweep.nn.pieces import PieceCutter, PieceVocabulary, SentencePieces, batches_by_pieces
from arcsweep.nn.stored_encoders import StoredEncoder
from arcsweep.parsers.graph.biaffine.config import BiaffineConfig
from arcsweep.parsers.graph.integer.kernels import run_lstm
from arcsweep.parsers.graph.integer.products import multiply
from arcsweep.parsers.graph.integer.scorer import IntegerScorer, linear_layer
from arcsweep.parsers.graph.prediction import Nodes, ProjectedNodes
from arcsweep.parsers.graph.shortlist import Shortlist
from arcsweep.parsers.graph.voting import Reading
from arcsweep.scores import log_softmax
from arcsweep.treebank import Column, Floats, Ints, Treebank, spans, starts_of

_DIRECTIONS = ("rightward", "leftward")


def cutter_for(config: BiaffineConfig, vocabulary: PieceVocabulary) -> PieceCutter:
    """Return what cuts words as a parser with this config reads them."""
    return PieceCutter(vocabulary, config.pieces, config.pooling, config.skip_word_marks)


class BiaffineRunner:
    """The forward pass of an encoder and its `BiaffineLayers`.

    Attributes:
        scorer: The layers above the BiLSTM.
    """

    def __init__(self, config: BiaffineConfig, encoder: StoredEncoder, weights: Arrays, inflects: bool) -> None:
        self._encoder = encoder
        self._cutter = cutter_for(config, encoder.vocabulary)
        self._lstm_size = config.lstm
        self._root = weights["root"]
        self._mix = np.exp(log_softmax(weights.get("mix", np.zeros(1, np.float32))[None]))[0]
        self._from_inputs = [linear_layer(weights, direction, "_ih_l0") for direction in _DIRECTIONS]
        self._recurrent = [linear_layer(weights, direction, "_hh_l0") for direction in _DIRECTIONS]
        self._merge = linear_layer(weights, "merge")
        self.scorer = IntegerScorer(weights, inflects)

    def read(self, bank: Treebank) -> Reading:
        """Run the network over some sentences. A word that has a head in `bank` gets no other in the shortlist."""
        sentences = self._cutter.cut(bank)
        node_starts = starts_of(bank.lengths + 1)
        shortlist = Shortlist.empty(bank)
        states = np.empty((node_starts[-1], len(self._root)), np.float32)
        for batch in batches_by_pieces(sentences, self._encoder.batch_words):
            longest_first = batch[np.argsort(-bank.lengths[batch], kind="stable")].astype(np.int32)
            nodes, batch_starts = spans(node_starts, longest_first)
            batch_states = self._states([sentences[index] for index in longest_first], batch_starts)
            self.scorer.list_heads(batch_states, batch_starts, longest_first, shortlist)
            states[nodes] = batch_states
        return Reading(shortlist, states, self._sources(sentences))

    def project(self, bank: Treebank, reading: Reading) -> ProjectedNodes:
        """Return all that a parse is made from, given what `read` found in these sentences."""
        nodes = Nodes.of(bank)
        return ProjectedNodes(
            reading.shortlist,
            nodes,
            as_word=self.scorer.as_labelled_word(reading.states),
            as_head=self.scorer.as_labelled_head(reading.states),
            tags=self.scorer.score_tags(reading.states),
            states=self.scorer.inflections(reading.states[nodes.of_words]),
            labeller=self.scorer.label_logits,
        )

    def _states(self, sentences: list[SentencePieces], node_starts: Ints) -> Floats:
        """Return the (n_nodes, width) states of sentences, the longest first, whose nodes start at `node_starts`."""
        by_layer = self._encoder.words(self._cutter.batch(sentences))
        words = (by_layer * self._mix[:, None]).sum(1)
        first_words = node_starts[:-1] - np.arange(len(sentences))
        nodes: Floats = np.insert(words, first_words, self._root, axis=0)
        context = np.empty((len(nodes), 2, self._lstm_size), np.float32)
        in_turn = np.arange(len(nodes), dtype=np.int32)
        for direction, recurrent in enumerate(self._recurrent):
            gates = multiply(nodes, self._from_inputs[direction])[:, None]  # A table with one slot.
            run_lstm((gates, gates), in_turn, 0, node_starts, recurrent, direction, context)
        merged = multiply(context.reshape(len(nodes), -1), self._merge)
        return nodes + merged[: len(nodes), : len(self._root)]

    def _sources(self, sentences: list[SentencePieces]) -> Column:
        """Say where each word's vector came from, given the pieces of each word of each sentence."""
        unknown_piece = self._encoder.vocabulary.unknown_id
        has_unknown_piece = [unknown_piece in word for sentence in sentences for word in sentence]
        sources = np.where(has_unknown_piece, VECTOR_SOURCES.index("unknown"), VECTOR_SOURCES.index("trained"))
        return Column(VECTOR_SOURCES, sources.astype(np.int32))
