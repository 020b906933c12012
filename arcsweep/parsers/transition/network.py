"""The transition parser's network, in torch."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from arcsweep.nn.training import DIM_WITHOUT_VECTORS as DIM_WITHOUT_VECTORS
from arcsweep.nn.training import dropout, initial_words
from arcsweep.nn.vocabulary import NOTHING, RESERVED, ROOT, UNKNOWN
from arcsweep.parsers.transition.config import TransitionConfig
from arcsweep.parsers.transition.lexicon import TransitionLexicon
from arcsweep.parsers.transition.system import LABELLED_NODES, NODES, SHIFT
from arcsweep.treebank import Column
from arcsweep.vectors import Vectors

_BUFFER_FRONT = 3  # Its place among the nodes.


class Network(nn.Module):
    """A tag's embedding is the sum of its UPOS's and its XPOS's. Hidden weights are (dim, slots, hidden)."""

    def __init__(self, config: TransitionConfig, lexicon: TransitionLexicon, vectors: Vectors) -> None:
        super().__init__()
        self.config = config
        words, scale = initial_words(lexicon.words, vectors, config.vector_scale)
        self.vector_scale, dim = nn.Buffer(torch.tensor([scale])), words.shape[1]
        self.words = nn.Parameter(words)
        self.upos = _normal(0.2, RESERVED + len(lexicon.upos), config.tag_dim)
        self.xpos = _normal(0.2, RESERVED + len(lexicon.xpos), config.tag_dim)
        self.labels = _normal(0.3, len(lexicon.labels) + 1, config.tag_dim)
        if size := config.projected_dim:
            self.project = _normal(1 / math.sqrt(2 * dim), dim, size)
            self.project_fixed = _normal(1 / math.sqrt(2 * dim), vectors.dim * config.fixed_vectors, size)
            self.features = _normal(0.05, 1 + len(lexicon.features), size)
        dim, slots = size or dim, len(config.word_nodes)
        spread = 1 / math.sqrt(slots * dim + (NODES + LABELLED_NODES) * config.tag_dim)
        self.from_words = _normal(spread, dim, slots, config.hidden)
        self.from_tags = _normal(spread, config.tag_dim, NODES, config.hidden)
        self.from_labels = _normal(spread, config.tag_dim, LABELLED_NODES, config.hidden)
        self.hidden_bias = nn.Parameter(torch.zeros(config.hidden))
        self.output = _normal(1 / math.sqrt(config.hidden), 1 + 2 * len(lexicon.labels), config.hidden)
        self.output_bias = nn.Parameter(torch.zeros(len(self.output)))

    def embed(self, rows: torch.Tensor, fixed: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        """(words, dim), from each word's trained row, its pretrained vector and its (words, kinds) spelling."""
        trained = self.words.index_select(0, rows)
        if not self.config.projected_dim:
            return trained
        spelt = self.features.index_select(0, features.flatten()).view(*features.shape, -1).sum(1)
        return trained @ self.project + (fixed * self.vector_scale) @ self.project_fixed + spelt

    def forward(
        self, embedded: torch.Tensor, words: torch.Tensor, upos: torch.Tensor, xpos: torch.Tensor, labels: torch.Tensor
    ) -> torch.Tensor:
        """(decisions, moves) scores from (decisions, slots) rows, `words` of `embedded`. An illegal shift is -inf."""
        inputs = (
            (_embed(embedded, words), self.from_words),
            (_embed(self.upos, upos) + _embed(self.xpos, xpos), self.from_tags),
            (_embed(self.labels, labels), self.from_labels),
        )
        hidden: torch.Tensor = self.hidden_bias
        for seen, weights in inputs:
            matrix = weights.transpose(0, 1).flatten(0, 1)
            hidden = hidden + dropout(seen, self.config.input_dropout * self.training) @ matrix
        hidden = hidden**3 if self.config.activation == "cube" else hidden.relu()
        hidden = dropout(hidden, self.config.dropout * self.training)
        scores = nn.functional.linear(hidden, self.output, self.output_bias).float()
        scores[:, SHIFT].masked_fill_(upos[:, _BUFFER_FRONT] == NOTHING, -math.inf)
        return scores


class Words:
    """A treebank's words as the inputs of `Network.embed`.

    Each form has two numbers: one for itself, and one for when its trained vector is hidden. The last two are the
    root's and no node's.
    """

    def __init__(
        self, config: TransitionConfig, lexicon: TransitionLexicon, vectors: Vectors, forms: Column, device: str
    ) -> None:
        keys = [vectors.key(form) for form in forms.values]
        rows = np.concatenate([lexicon.word_rows(keys), [UNKNOWN] * len(keys), [ROOT, NOTHING]])
        fixed, features = (
            np.pad(np.tile(part, (2, 1)), [(0, 2), (0, 0)]) for part in lexicon.additions(config, vectors, forms.values)
        )
        self._forms, self._device = forms, device
        self._inputs = [torch.from_numpy(part).to(device) for part in (rows, fixed, features)]

    def shown(self, hidden: NDArray[np.bool_]) -> torch.Tensor:
        """The number of each node."""
        count = len(self._forms.values)
        numbers = np.append(self._forms.codes + count * hidden, [2 * count, 2 * count + 1])
        return torch.from_numpy(numbers).to(self._device)

    def inputs(self, numbers: torch.Tensor) -> list[torch.Tensor]:
        return [part.index_select(0, numbers) for part in self._inputs]


def _normal(spread: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(spread * torch.randn(shape))


def _embed(table: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    return table.index_select(0, rows.flatten()).view(len(rows), -1)
