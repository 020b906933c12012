"""The compact parser's network, in torch."""

import math

import torch
from torch import Tensor, nn

from arcsweep.morphology import Morphology
from arcsweep.nn.dropout import WindowDropout
from arcsweep.nn.weights import initial_word_table
from arcsweep.parsers.classes import Classes
from arcsweep.parsers.graph.compact.config import CompactConfig
from arcsweep.parsers.graph.compact.lexicon import CompactLexicon
from arcsweep.parsers.graph.compact.recurrence import cpu_bilstm
from arcsweep.parsers.graph.scorer import GraphScorer, bilstm
from arcsweep.vectors import Vectors

REACH = 20  # Each distance from a word to its head, up to so many words, has its own learnt bias.


class CompactNetwork(GraphScorer):
    """A small BiLSTM that tags and parses. It reads each word's trained vector, pretrained vector and spelling."""

    def __init__(
        self,
        config: CompactConfig,
        lexicon: CompactLexicon,
        classes: Classes,
        morphology: Morphology,
        vectors: Vectors,
        dropout: float = 0,
    ) -> None:
        super().__init__()
        self.config = config
        self.lexicon = lexicon
        self.classes = classes

        word_table, vector_scale = initial_word_table(lexicon.words, vectors, root_mean_square=0.5)
        self.words = nn.Parameter(word_table)
        self.vector_scale = nn.Buffer(torch.tensor([vector_scale]))
        joined_dim = word_table.shape[1] + vectors.dim
        self.project = nn.Parameter(torch.randn(joined_dim, config.word_dim) / math.sqrt(joined_dim))
        self.features = nn.Parameter(0.1 * torch.randn(max(len(lexicon.features), 1), config.word_dim))
        self.root = nn.Parameter(torch.randn(config.word_dim))

        self.rightward = _lstm_layers(config)
        self.leftward = _lstm_layers(config)
        self.add_scoring_layers(
            classes,
            morphology,
            width=2 * config.lstm,
            arc_dim=config.arc_dim,
            label_dim=config.label_dim,
            drop=WindowDropout(dropout),
            reach=REACH,
        )

    def embed(self, is_word: Tensor, rows: Tensor, fixed: Tensor, features: Tensor, feature_starts: Tensor) -> Tensor:
        """Make each node's vector, before any context is read. The arguments are the fields of a `CompactBatch`.

        Args:
            is_word: (sentences, words).
            rows: (all words,).
            fixed: (all words, dim).
            features: (features,).
            feature_starts: (all words,).

        Returns:
            (sentences, nodes, word_dim). Padding gets the root's vector.
        """
        joined = torch.cat([self.words.index_select(0, rows), fixed * self.vector_scale], 1)
        projected = joined @ self.project
        words = projected + nn.functional.embedding_bag(features, self.features, feature_starts, mode="sum")
        table = torch.cat([self.root[None], nn.functional.layer_norm(words, words.shape[1:])]).to(projected.dtype)
        word_numbers = is_word.flatten().cumsum(0).view_as(is_word)  # From 1, since the table's row 0 is the root.
        node_rows = nn.functional.pad(word_numbers.masked_fill(~is_word, 0), (1, 0))
        return table.index_select(0, node_rows.flatten()).view(*node_rows.shape, -1)

    def context(self, nodes: Tensor, is_word: Tensor) -> Tensor:
        """Run the BiLSTM's layers.

        Args:
            nodes: (sentences, nodes, word_dim), from `embed`.
            is_word: (sentences, words).

        Returns:
            (sentences, nodes, 2 × lstm).
        """
        nodes = self.drop.forward(nodes)
        run_layer = cpu_bilstm if self.training and nodes.is_cpu else bilstm
        for rightward, leftward in zip(self.rightward, self.leftward, strict=True):
            nodes = self.drop.forward(run_layer(rightward, leftward, nodes, is_word))
        return nodes


def _lstm_layers(config: CompactConfig) -> nn.ModuleList:
    """Make the LSTMs of one direction. Each layer but the first reads both directions of the layer below."""
    layers = nn.ModuleList()
    for layer in range(config.layers):
        input_dim = 2 * config.lstm if layer else config.word_dim
        lstm = nn.LSTM(input_dim, config.lstm, batch_first=True)
        forget_gates = slice(config.lstm, 2 * config.lstm)
        lstm.get_parameter("bias_ih_l0").data[forget_gates] += 1  # They start nearly open.
        layers.append(lstm)
    return layers
