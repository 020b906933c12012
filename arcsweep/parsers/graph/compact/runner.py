"""A trained compact network, run without torch.

A sentence's *nodes* are its root and then its words. Sentences are run in *groups* of similar length, longest first.
`multiply` pads its result with rows and columns, which is why results are cut to size here.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arcsweep.files.arrays import Arrays
from arcsweep.nn.batching import cut_batches
from arcsweep.parsers.graph.compact.config import CompactConfig
from arcsweep.parsers.graph.integer.kernels import embed_words, run_lstm
from arcsweep.parsers.graph.integer.products import QuantisedLinear, multiply
from arcsweep.parsers.graph.integer.scorer import IntegerScorer, linear_layer
from arcsweep.parsers.graph.integer.tile import ROWS
from arcsweep.parsers.graph.prediction import ProjectedNodes
from arcsweep.parsers.graph.shortlist import Shortlist
from arcsweep.treebank import Floats, Ints, Treebank, spans, starts_of

# About how many nodes a group has. Their gates then stay in the processor's second cache.
GROUP_NODES = 256
_DIRECTIONS = ("rightward", "leftward")


class _LstmLayer(NamedTuple):
    """One layer of the BiLSTM. Each list has the weights of the rightward LSTM, and then those of the leftward."""

    from_inputs: list[QuantisedLinear]
    recurrent: list[QuantisedLinear]


class _Group(NamedTuple):
    """Some sentences that the BiLSTM has read together."""

    sentences: Ints  # (n_sentences,): their indices in the treebank.
    nodes: NDArray[np.intp]  # (n_nodes,): the indices of their nodes among all the treebank's.
    node_starts: Ints  # (n_sentences + 1,): where each sentence's nodes start in the group.
    states: Floats  # (n_nodes, 2 × lstm)


class CompactRunner:
    """The network's forward pass, with its matrices in 16-bit integers.

    Attributes:
        root: (2, gates). What the root adds to the gates of the first layer's two LSTMs.
        scorer: The layers above the BiLSTM.
    """

    def __init__(self, config: CompactConfig, weights: Arrays, inflects: bool) -> None:
        self._config = config
        self._weights = weights
        self._project = QuantisedLinear.of(weights["project"].T, np.zeros(config.word_dim, np.float32))
        self._lstm_layers = [
            _LstmLayer(
                [linear_layer(weights, f"{direction}.{depth}", "_ih_l0") for direction in _DIRECTIONS],
                [linear_layer(weights, f"{direction}.{depth}", "_hh_l0") for direction in _DIRECTIONS],
            )
            for depth in range(config.layers)
        ]
        self.scorer = IntegerScorer(weights, inflects)
        self.root = self._first_gates(weights["root"][None])[0]

    def words(self, trained: Floats, fixed: Floats, feature_starts: Ints, features: Ints) -> Floats:
        """Return what each of some forms adds to the gates of the first layer's two LSTMs.

        Args:
            trained: (n_forms, trained_dim). Their vectors in the trained space.
            fixed: (n_forms, vector_dim). Their pretrained vectors.
            feature_starts, features: Their spelling, as `CompactLexicon.spelt` gives it.

        Returns:
            (n_forms, 2, gates).
        """
        vectors = np.hstack([trained, fixed * self._weights["vector_scale"]])
        projected = multiply(vectors, self._project)
        return self._first_gates(embed_words(projected, self._weights["features"], feature_starts, features))

    def _first_gates(self, embedded: Floats) -> Floats:
        """Return the (n_forms, 2, gates) products of (n_forms, word_dim) embeddings and the first layer's weights."""
        gates = [multiply(embedded, weights)[: len(embedded)] for weights in self._lstm_layers[0].from_inputs]
        return np.stack(gates, 1)

    def project(self, bank: Treebank, tables: tuple[Floats, Floats], word_places: Ints) -> ProjectedNodes:
        """Run the network over some sentences. A word that has a head in `bank` gets no other in the shortlist.

        Args:
            bank: The sentences.
            tables: The two (rows, 2, gates) tables of a `WordTable`, whose place 0 is the root's.
            word_places: (n_words,). Each word's place in those tables.
        """
        scorer = self.scorer
        outputs = ProjectedNodes.empty(
            bank, scorer.label_logits, scorer.label_dim, scorer.n_tags, scorer.inflection_dim
        )
        node_starts, node_places = _lay_out_nodes(bank, word_places)
        for sentences, nodes, group_starts, states in self._groups(tables, node_places, node_starts):
            scorer.list_heads(states, group_starts, sentences, outputs.shortlist)
            outputs.as_word[nodes] = scorer.as_labelled_word(states)
            outputs.as_head[nodes] = scorer.as_labelled_head(states)
            outputs.tags[nodes] = scorer.score_tags(states)
            if scorer.inflection_dim:
                words, _ = spans(bank.starts, sentences)
                without_roots = np.delete(states, group_starts[:-1], 0)
                outputs.states[words] = scorer.inflections(without_roots)
        return outputs

    def read(self, bank: Treebank, tables: tuple[Floats, Floats], word_places: Ints) -> tuple[Shortlist, Floats]:
        """Return the words' likeliest heads, and the (n_nodes, 2 × lstm) states. The arguments are `project`'s."""
        node_starts, node_places = _lay_out_nodes(bank, word_places)
        shortlist = Shortlist.empty(bank)
        states = np.empty((len(node_places), 2 * self._config.lstm), np.float32)
        for group in self._groups(tables, node_places, node_starts):
            self.scorer.list_heads(group.states, group.node_starts, group.sentences, shortlist)
            states[group.nodes] = group.states
        return shortlist, states

    def _groups(self, tables: tuple[Floats, Floats], node_places: Ints, node_starts: Ints) -> Iterator[_Group]:
        """Run the BiLSTM over each group in turn. The last two arguments are from `_lay_out_nodes`."""
        node_counts = node_starts[1:] - node_starts[:-1]
        longest_first = np.argsort(-node_counts, kind="stable").astype(np.int32)
        sorted_nodes, sorted_starts = spans(node_starts, longest_first)
        for group in cut_batches(node_counts[longest_first], _group_size):
            nodes = sorted_nodes[sorted_starts[group.start] : sorted_starts[group.stop]]
            group_starts = sorted_starts[group.start : group.stop + 1] - sorted_starts[group.start]
            states = self._run_bilstm(tables, node_places[nodes], group_starts)
            yield _Group(longest_first[group], nodes, group_starts, states)

    def _run_bilstm(self, tables: tuple[Floats, Floats], places: Ints, node_starts: Ints) -> Floats:
        """Return the last layer's (n_nodes, 2 × lstm) states for one group.

        Args:
            tables: As for `project`.
            places: (n_nodes,). Each node's place in those tables.
            node_starts: (n_sentences + 1,). Where each sentence's nodes start.
        """
        n_nodes = len(places)
        states = np.empty((n_nodes, 2, self._config.lstm), np.float32)
        side_by_side = states.reshape(n_nodes, -1)
        first_layer, *later_layers = self._lstm_layers
        for direction, recurrent in enumerate(first_layer.recurrent):
            run_lstm(tables, places, direction, node_starts, recurrent, direction, states)
        in_turn = np.arange(n_nodes, dtype=np.int32)
        for layer in later_layers:
            # Both LSTMs' inputs are multiplied before either overwrites the states. Each is a table with one slot.
            gate_tables = [multiply(side_by_side, weights)[:, None] for weights in layer.from_inputs]
            for direction, gates in enumerate(gate_tables):
                run_lstm((gates, gates), in_turn, 0, node_starts, layer.recurrent[direction], direction, states)
        return side_by_side


def _lay_out_nodes(bank: Treebank, word_places: Ints) -> tuple[Ints, Ints]:
    """Put a root before each sentence's words, given their (n_words,) places in the tables of a `WordTable`.

    Returns:
        The (n_sentences + 1,) starts of the sentences' nodes, and the (n_nodes,) place of each node in the tables.
    """
    lengths = bank.lengths
    node_starts = starts_of(lengths + 1)
    word_nodes = np.arange(len(word_places)) + np.arange(1, len(bank) + 1).repeat(lengths)
    node_places = np.zeros(node_starts[-1], word_places.dtype)
    node_places[word_nodes] = word_places
    return node_starts, node_places


def _group_size(longest_nodes: int) -> int:
    """Return the number of sentences in a group whose longest has so many nodes. They fill whole tiles of a product."""
    return ROWS * (1 + GROUP_NODES // (ROWS * longest_nodes))
