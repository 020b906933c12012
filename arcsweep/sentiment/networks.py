"""The two encoders, and the network around them. An encoder turns (nodes, dim) word vectors into (nodes, hidden)."""

import torch
from torch import nn

from arcsweep.nn.training import dropout
from arcsweep.sentiment.batch import Batch
from arcsweep.sentiment.config import SentimentConfig
from arcsweep.sentiment.sst import LABELS

_ROW_MULTIPLE = 32


class _Linear(nn.Linear):
    """Rounds the number of rows up: on a CPU, torch compiles a new bfloat16 product for each shape that it meets."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return super().forward(nn.functional.pad(input, (0, 0, 0, -len(input) % _ROW_MULTIPLE)))[: len(input)]


class TreeLSTM(nn.Module):
    """The child-sum Tree-LSTM of Tai, Socher and Manning 2015. The gates are input, output, then update."""

    def __init__(self, dim: int, hidden: int) -> None:
        super().__init__()
        self.gates_from_word = _Linear(dim, 3 * hidden)
        self.gates_from_children = _Linear(hidden, 3 * hidden, bias=False)
        self.forget_from_word = _Linear(dim, hidden)
        self.forget_from_child = _Linear(hidden, hidden, bias=False)

    def forward(self, inputs: torch.Tensor, batch: Batch) -> torch.Tensor:
        # All that depends on the words alone is one product for the whole batch.
        gates = self.gates_from_word(inputs).split(batch.sizes)
        forgets = self.forget_from_word(inputs.index_select(0, batch.heads)).split(batch.sizes[:-1])
        state, memory = _cell(gates[0], 0)
        states = [state]
        for own, forget, heads in zip(gates[1:], forgets, batch.heads_by_level, strict=True):
            kept = (forget + self.forget_from_child(state)).sigmoid() * memory
            children = self.gates_from_children(_sum_by_head(state, heads, len(own)))
            state, memory = _cell(own + children, _sum_by_head(kept, heads, len(own)))
            states.append(state)
        return torch.cat(states)


def _cell(gates: torch.Tensor, kept: torch.Tensor | int) -> tuple[torch.Tensor, torch.Tensor]:
    admit, emit, update = gates.chunk(3, 1)
    memory = admit.sigmoid() * update.tanh() + kept
    return emit.sigmoid() * memory.tanh(), memory


def _sum_by_head(values: torch.Tensor, heads: torch.Tensor, size: int) -> torch.Tensor:
    return values.new_zeros(size, values.shape[1]).index_add_(0, heads, values)


class Bag(nn.Module):
    """A hidden layer over the mean vector of a node's words. A sentence's result does not depend on its parse."""

    def __init__(self, dim: int, hidden: int) -> None:
        super().__init__()
        self.layer = _Linear(dim, hidden)

    def forward(self, inputs: torch.Tensor, batch: Batch) -> torch.Tensor:
        levels = nn.functional.pad(inputs, (0, 1), value=1).split(batch.sizes)  # The last column counts the words.
        sums = [levels[0]]
        for own, heads in zip(levels[1:], batch.heads_by_level, strict=True):
            sums.append(own.index_add(0, heads, sums[-1]))
        totals, counts = torch.cat(sums).split(inputs.shape[1], 1)
        return torch.relu(self.layer(totals / counts))


class Network(nn.Module):
    """A word's vector is its pretrained one plus a trained offset. Offset 0 is for unseen words, and stays zero."""

    def __init__(self, config: SentimentConfig, words: int, dim: int) -> None:
        super().__init__()
        self.config = config
        self.offsets = nn.Parameter(torch.zeros(1 + words, dim))
        self.encoder = {"tree-lstm": TreeLSTM, "bag": Bag}[config.model](dim, config.hidden)
        self.output = _Linear(config.hidden, LABELS if config.classes == "fine" else 2)

    def forward(self, pretrained: torch.Tensor, rows: torch.Tensor, batch: Batch) -> torch.Tensor:
        """(nodes, classes) scores, from each node's pretrained vector and offset row."""
        offsets = nn.functional.embedding(rows, self.offsets, sparse=True)
        inputs = dropout(pretrained + offsets, self.config.input_dropout * self.training)
        states = dropout(self.encoder(inputs, batch), self.config.dropout * self.training)
        scores: torch.Tensor = self.output(states)
        return scores.float()
