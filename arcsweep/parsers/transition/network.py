"""The transition parser's network in torch, and the form in which it reads a treebank's words."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from arcsweep.nn.dropout import dropout
from arcsweep.nn.vocabulary import NOTHING, RESERVED, ROOT, UNKNOWN
from arcsweep.nn.weights import initial_word_table
from arcsweep.parsers.transition.config import TransitionConfig
from arcsweep.parsers.transition.lexicon import TransitionLexicon
from arcsweep.parsers.transition.system import LABELLED_NODES, NODES, SHIFT
from arcsweep.treebank import Column
from arcsweep.vectors import Vectors

_BUFFER_FRONT = 3  # The place of the buffer's first word among the nodes that a decision looks at.


class TransitionNetwork(nn.Module):
    """Chen and Manning's network: one hidden layer over the words, tags and labels of the nodes around a decision.

    A tag's embedding is the sum of its UPOS's and its XPOS's. The hidden layer's weights are `from_words`, `from_tags`
    and `from_labels`, each of the shape (dim, slots, hidden), with a slot for each node that is read.
    """

    def __init__(self, config: TransitionConfig, lexicon: TransitionLexicon, vectors: Vectors) -> None:
        super().__init__()
        self.config = config
        word_table, vector_scale = initial_word_table(lexicon.words, vectors, config.vector_scale)
        self.vector_scale = nn.Buffer(torch.tensor([vector_scale]))
        self.words = nn.Parameter(word_table)
        self.upos = _normal(0.2, RESERVED + len(lexicon.upos), config.tag_dim)
        self.xpos = _normal(0.2, RESERVED + len(lexicon.xpos), config.tag_dim)
        self.labels = _normal(0.3, len(lexicon.labels) + 1, config.tag_dim)  # The last row is for no label.

        trained_dim = word_table.shape[1]
        if config.projected_dim:
            fixed_dim = vectors.dim if config.fixed_vectors else 0
            spread = 1 / math.sqrt(2 * trained_dim)
            self.project = _normal(spread, trained_dim, config.projected_dim)
            self.project_fixed = _normal(spread, fixed_dim, config.projected_dim)
            self.features = _normal(0.05, 1 + len(lexicon.features), config.projected_dim)

        word_dim = config.projected_dim or trained_dim
        word_slots = len(config.word_nodes)
        spread = 1 / math.sqrt(word_slots * word_dim + (NODES + LABELLED_NODES) * config.tag_dim)
        self.from_words = _normal(spread, word_dim, word_slots, config.hidden)
        self.from_tags = _normal(spread, config.tag_dim, NODES, config.hidden)
        self.from_labels = _normal(spread, config.tag_dim, LABELLED_NODES, config.hidden)
        self.hidden_bias = nn.Parameter(torch.zeros(config.hidden))
        self.output = _normal(1 / math.sqrt(config.hidden), len(lexicon.moves), config.hidden)
        self.output_bias = nn.Parameter(torch.zeros(len(lexicon.moves)))

    def embed(self, rows: Tensor, fixed: Tensor, features: Tensor) -> Tensor:
        """Make the vectors that the hidden layer sees for some words.

        Args:
            rows: (words,). Each word's row in the table of trained vectors.
            fixed: (words, fixed_dim). Its pretrained vector, which has no columns unless the config uses those.
            features: (words, kinds). The ids of its spelling's features.

        Returns:
            (words, word_dim).
        """
        trained = self.words.index_select(0, rows)
        if not self.config.projected_dim:
            return trained
        spelt = self.features.index_select(0, features.flatten()).view(*features.shape, -1).sum(1)
        return trained @ self.project + (fixed * self.vector_scale) @ self.project_fixed + spelt

    def forward(self, embedded: Tensor, words: Tensor, upos: Tensor, xpos: Tensor, labels: Tensor) -> Tensor:
        """Score the moves of some decisions.

        Args:
            embedded: (distinct words, word_dim), from `embed`.
            words: (decisions, word_slots). The row of `embedded` in each slot.
            upos: (decisions, NODES). The row of each node's UPOS.
            xpos: (decisions, NODES). The row of each node's XPOS.
            labels: (decisions, LABELLED_NODES). The row of the label of each node that is already attached.

        Returns:
            (decisions, moves), in float32. A shift scores -inf where the buffer is empty.
        """
        inputs_and_weights = (
            (_side_by_side(embedded, words), self.from_words),
            (_side_by_side(self.upos, upos) + _side_by_side(self.xpos, xpos), self.from_tags),
            (_side_by_side(self.labels, labels), self.from_labels),
        )
        hidden: Tensor = self.hidden_bias
        for inputs, weights in inputs_and_weights:
            matrix = weights.transpose(0, 1).flatten(0, 1)  # (slots × dim, hidden)
            hidden = hidden + dropout(inputs, self.config.input_dropout, self.training) @ matrix
        hidden = hidden**3 if self.config.activation == "cube" else hidden.relu()
        hidden = dropout(hidden, self.config.dropout, self.training)
        scores = nn.functional.linear(hidden, self.output, self.output_bias).float()
        is_buffer_empty = upos[:, _BUFFER_FRONT] == NOTHING
        scores[:, SHIFT].masked_fill_(is_buffer_empty, -math.inf)
        return scores


class TransitionInputs:
    """A table of the arguments of `TransitionNetwork.embed`, for the distinct forms of a treebank.

    Its entries are each form as it is, then each form with its trained vector hidden by word dropout, then the root,
    and last the absence of a node.
    """

    def __init__(
        self, config: TransitionConfig, lexicon: TransitionLexicon, vectors: Vectors, forms: Column, device: str
    ) -> None:
        keys = [vectors.key(form) for form in forms.values]
        rows = np.concatenate([lexicon.word_rows(keys), np.full(len(keys), UNKNOWN), [ROOT, NOTHING]])
        fixed, features = lexicon.additions(config, vectors, forms.values)
        columns = (rows, _for_every_entry(fixed), _for_every_entry(features))
        self._columns = [torch.from_numpy(column).to(device) for column in columns]
        self._forms = forms
        self._device = device

    def node_entries(self, is_hidden: NDArray[np.bool_]) -> Tensor:
        """Find the entry of each node of the treebank.

        Args:
            is_hidden: (words,). Whether each word's trained vector is hidden.

        Returns:
            (words + 2,). The last two are the entries of the root and of no node.
        """
        form_count = len(self._forms.values)
        of_words = np.where(is_hidden, form_count + self._forms.codes, self._forms.codes)
        entries = np.append(of_words, [2 * form_count, 2 * form_count + 1])
        return torch.from_numpy(entries).to(self._device)

    def look_up(self, entries: Tensor) -> list[Tensor]:
        """Return the three arguments of `TransitionNetwork.embed`, with a row for each of these (entries,)."""
        return [column.index_select(0, entries) for column in self._columns]


def _for_every_entry(by_form: NDArray[np.generic]) -> NDArray[np.generic]:
    """Turn (forms, width) into (entries, width): the rows twice over, and zeros for the root and for no node."""
    return np.pad(np.tile(by_form, (2, 1)), [(0, 2), (0, 0)])


def _normal(spread: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(spread * torch.randn(shape))


def _side_by_side(table: Tensor, rows: Tensor) -> Tensor:
    """Look up (decisions, slots) rows in a table of (rows, dim), and return (decisions, slots × dim)."""
    return table.index_select(0, rows.flatten()).view(len(rows), -1)
