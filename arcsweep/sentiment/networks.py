"""The sentiment network, and its two encoders. An encoder gives each node a state from the vectors of its words."""

import torch
from torch import Tensor, nn

from arcsweep.nn.dropout import dropout
from arcsweep.sentiment.batch import TreeBatch
from arcsweep.sentiment.config import SentimentConfig
from arcsweep.sentiment.sst import LABELS

_ROW_MULTIPLE = 32


class _PaddedLinear(nn.Linear):
    """A linear layer that rounds its number of rows up, so that it meets few shapes.

    On a CPU, torch compiles a new bfloat16 product for each shape.
    """

    def forward(self, input: Tensor) -> Tensor:
        extra_rows = -len(input) % _ROW_MULTIPLE
        padded = nn.functional.pad(input, (0, 0, 0, extra_rows))
        return super().forward(padded)[: len(input)]


class TreeLSTM(nn.Module):
    """The child-sum Tree-LSTM of Tai, Socher and Manning 2015. The three `gates` are input, output and update."""

    def __init__(self, dim: int, hidden: int) -> None:
        super().__init__()
        self.gates_from_word = _PaddedLinear(dim, 3 * hidden)
        self.gates_from_children = _PaddedLinear(hidden, 3 * hidden, bias=False)
        self.forget_from_word = _PaddedLinear(dim, hidden)
        self.forget_from_child = _PaddedLinear(hidden, hidden, bias=False)

    def forward(self, inputs: Tensor, batch: TreeBatch) -> Tensor:
        """Turn the (nodes, dim) word vectors of a batch into its (nodes, hidden) states, a level at a time."""
        # All that depends on the words alone is one product for the whole batch.
        word_gates = self.gates_from_word(inputs).split(batch.sizes)
        head_forgets = self.forget_from_word(inputs.index_select(0, batch.heads)).split(batch.sizes[:-1])
        state, memory = _lstm_cell(word_gates[0], 0)
        states = [state]
        for own_gates, head_forget, heads in zip(word_gates[1:], head_forgets, batch.heads_by_level, strict=True):
            # Here `state` and `memory` are still those of the level below, which holds this level's children.
            kept_memory = (head_forget + self.forget_from_child(state)).sigmoid() * memory
            child_gates = self.gates_from_children(_sum_by_head(state, heads, len(own_gates)))
            state, memory = _lstm_cell(own_gates + child_gates, _sum_by_head(kept_memory, heads, len(own_gates)))
            states.append(state)
        return torch.cat(states)


def _lstm_cell(gates: Tensor, kept_memory: Tensor | int) -> tuple[Tensor, Tensor]:
    """Compute the states and the memories of one level.

    Args:
        gates: (nodes, 3 × hidden), before their activations.
        kept_memory: (nodes, hidden): what each node keeps of its children's memories. It is 0 for the deepest level.

    Returns:
        The states and the memories, each (nodes, hidden).
    """
    input_gate, output_gate, update = gates.chunk(3, 1)
    memory = input_gate.sigmoid() * update.tanh() + kept_memory
    return output_gate.sigmoid() * memory.tanh(), memory


def _sum_by_head(values: Tensor, heads: Tensor, head_count: int) -> Tensor:
    """Add up (children, hidden) values by their (children,) heads, into (head_count, hidden)."""
    return values.new_zeros(head_count, values.shape[1]).index_add_(0, heads, values)


class Bag(nn.Module):
    """A hidden layer over the mean vector of a node's words. A sentence's result does not depend on its parse."""

    def __init__(self, dim: int, hidden: int) -> None:
        super().__init__()
        self.layer = _PaddedLinear(dim, hidden)

    def forward(self, inputs: Tensor, batch: TreeBatch) -> Tensor:
        """Turn the (nodes, dim) word vectors of a batch into its (nodes, hidden) states."""
        with_counts = nn.functional.pad(inputs, (0, 1), value=1)  # Summing this column of ones counts the words.
        levels = with_counts.split(batch.sizes)
        sums = [levels[0]]
        for level, heads in zip(levels[1:], batch.heads_by_level, strict=True):
            sums.append(level.index_add(0, heads, sums[-1]))
        totals, counts = torch.cat(sums).split(inputs.shape[1], 1)
        return torch.relu(self.layer(totals / counts))


_ENCODERS = {"tree-lstm": TreeLSTM, "bag": Bag}


class SentimentNetwork(nn.Module):
    """Word vectors, an encoder, and a layer that classes each node.

    A word's vector is its pretrained one plus a trained offset. Offset 0 is for unseen words, and stays zero.
    """

    def __init__(self, config: SentimentConfig, word_count: int, dim: int) -> None:
        super().__init__()
        self.config = config
        self.offsets = nn.Parameter(torch.zeros(1 + word_count, dim))
        self.encoder = _ENCODERS[config.model](dim, config.hidden)
        self.output = _PaddedLinear(config.hidden, LABELS if config.classes == "fine" else 2)

    def forward(self, pretrained: Tensor, offset_rows: Tensor, batch: TreeBatch) -> Tensor:
        """Score the classes of each node.

        Args:
            pretrained: (nodes, dim). The pretrained vector of each node's own word.
            offset_rows: (nodes,). That word's row of `offsets`.
            batch: The nodes' levels and heads.

        Returns:
            (nodes, classes), in float32.
        """
        offsets = nn.functional.embedding(offset_rows, self.offsets, sparse=True)
        inputs = dropout(pretrained + offsets, self.config.input_dropout, self.training)
        states = dropout(self.encoder(inputs, batch), self.config.dropout, self.training)
        scores: Tensor = self.output(states)
        return scores.float()
