"""The transition parser's network, in torch."""

import math

import numpy as np
import torch
from torch import nn

from arcsweep.training import dropout
from arcsweep.transition.config import TransitionConfig
from arcsweep.transition.lexicon import NOTHING, RESERVED, Lexicon
from arcsweep.transition.system import LABELLED_NODES, NODES, SHIFT
from arcsweep.vectors import Vectors

DIM_WITHOUT_VECTORS = 50
_BUFFER_FRONT = 3  # Its place among the nodes.


class Network(nn.Module):
    """A tag's embedding is the sum of its UPOS's and its XPOS's. Hidden weights are (dim, slots, hidden)."""

    def __init__(self, config: TransitionConfig, lexicon: Lexicon, vectors: Vectors) -> None:
        super().__init__()
        self.config = config
        dim = vectors.dim or DIM_WITHOUT_VECTORS
        words = _normal(0.5 * config.vector_scale, RESERVED + len(lexicon.words), dim)
        scale = 1.0
        if len(covered := np.flatnonzero(vectors.rows(lexicon.words) >= 0)):
            initial = vectors.lookup(lexicon.words)[covered]
            scale = config.vector_scale / (float(np.sqrt(np.mean(initial**2))) or 1.0)
            words.data[RESERVED + covered] = torch.from_numpy(scale * initial)
        self.vector_scale = nn.Buffer(torch.tensor([scale]))
        self.words = words
        self.upos = _normal(0.2, RESERVED + len(lexicon.upos), config.tag_dim)
        self.xpos = _normal(0.2, RESERVED + len(lexicon.xpos), config.tag_dim)
        self.labels = _normal(0.3, len(lexicon.labels) + 1, config.tag_dim)
        spread = 1 / math.sqrt(NODES * dim + (NODES + LABELLED_NODES) * config.tag_dim)
        self.from_words = _normal(spread, dim, NODES, config.hidden)
        self.from_tags = _normal(spread, config.tag_dim, NODES, config.hidden)
        self.from_labels = _normal(spread, config.tag_dim, LABELLED_NODES, config.hidden)
        self.hidden_bias = nn.Parameter(torch.zeros(config.hidden))
        self.output = _normal(1 / math.sqrt(config.hidden), 1 + 2 * len(lexicon.labels), config.hidden)
        self.output_bias = nn.Parameter(torch.zeros(len(self.output)))

    def forward(
        self, words: torch.Tensor, upos: torch.Tensor, xpos: torch.Tensor, labels: torch.Tensor
    ) -> torch.Tensor:
        """(decisions, moves) scores from (decisions, slots) embedding rows. An illegal shift scores -inf."""
        inputs = (
            (_embed(self.words, words), self.from_words),
            (_embed(self.upos, upos) + _embed(self.xpos, xpos), self.from_tags),
            (_embed(self.labels, labels), self.from_labels),
        )
        hidden: torch.Tensor = self.hidden_bias
        for embedded, weights in inputs:
            hidden = hidden + embedded @ weights.transpose(0, 1).flatten(0, 1)
        hidden = hidden**3 if self.config.activation == "cube" else hidden.relu()
        hidden = dropout(hidden, self.config.dropout * self.training)
        scores = nn.functional.linear(hidden, self.output, self.output_bias).float()
        scores[:, SHIFT].masked_fill_(words[:, _BUFFER_FRONT] == NOTHING, -math.inf)
        return scores


def _normal(spread: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(spread * torch.randn(shape))


def _embed(table: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    return table.index_select(0, rows.flatten()).view(len(rows), -1)
