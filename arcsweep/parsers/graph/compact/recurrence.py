"""A layer of the BiLSTM for training on a CPU, with its gradient.

torch's own LSTM is slow on the few sentences of a small batch. This one multiplies by its weights with the integer
kernel that parsing uses, which is right to about four digits, and its recurrence skips padding.

The two compiled loops are `_run_forward` and `_run_backward`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import float32
from torch import Tensor, nn

from arcsweep.compiled import in_place, vectorised
from arcsweep.parsers.graph.compact.quick_quantising import quantised_both_ways
from arcsweep.parsers.graph.integer.kernels import sigmoid, tanh
from arcsweep.parsers.graph.integer.products import (
    ProductBuffers,
    QuantisedLinear,
    buffers_for,
    multiply,
    multiply_into,
)
from arcsweep.treebank import Floats, Ints

_ONE = float32(1)


def cpu_bilstm(rightward: nn.Module, leftward: nn.Module, nodes: Tensor, is_word: Tensor) -> Tensor:
    """Return what `scorer.bilstm` does, for sentences that come longest first. The states of padding are zero."""
    node_counts = (is_word.sum(1) + 1).int().numpy()
    states = []
    for direction, lstm in enumerate([rightward, leftward]):
        input_weights, recurrent_weights, input_bias, recurrent_bias = lstm.parameters()
        bias = input_bias + recurrent_bias
        states.append(_run_lstm(nodes, input_weights, recurrent_weights, bias, node_counts, direction))
    return torch.cat(states, 2)


class _ForwardPass(NamedTuple):
    """What the gradient needs of an LSTM's pass over a batch. A batch has sentences × nodes *rows*.

    Attributes:
        node_counts: (sentences,). It never rises.
        direction: 0 for rightward, or 1 for leftward.
        bias: (4 × size,).
        gates: At least (rows, 4 × size). The gates' inputs, then their activations, and at last their gradients.
        cells: (sentences, nodes, size). The cell after each node.
        earlier_states: (sentences, nodes, size). The state in which each node was read.
    """

    node_counts: Ints
    direction: int
    bias: Floats
    gates: Floats
    cells: Floats
    earlier_states: Floats


class _CpuLstm(torch.autograd.Function):
    """One LSTM, from (sentences, nodes, width) vectors to (sentences, nodes, size) states."""

    @staticmethod
    def forward(
        saved: Any,
        nodes: Tensor,
        input_weights: Tensor,
        recurrent_weights: Tensor,
        bias: Tensor,
        node_counts: Ints,
        direction: int,
    ) -> Tensor:
        n_sentences, n_nodes, _ = nodes.shape
        size = recurrent_weights.shape[1]
        from_inputs, saved.to_inputs = quantised_both_ways(input_weights.detach().numpy())
        from_state, saved.to_state = quantised_both_ways(recurrent_weights.detach().numpy())
        gates = multiply(nodes.detach().flatten(0, 1).numpy(), from_inputs)
        cells, earlier_states, states = np.zeros((3, n_sentences, n_nodes, size), float32)
        saved.forward_pass = _ForwardPass(node_counts, direction, bias.detach().numpy(), gates, cells, earlier_states)
        saved.save_for_backward(nodes)
        cell, hidden = np.zeros((2, n_sentences, size), float32)
        _run_forward(saved.forward_pass, from_state, states, cell, hidden, buffers_for(n_sentences, from_state))
        return torch.from_numpy(states)

    @staticmethod
    def backward(saved: Any, state_gradients: Tensor) -> tuple[Tensor | None, ...]:
        (nodes,) = saved.saved_tensors
        forward_pass: _ForwardPass = saved.forward_pass
        n_sentences, n_nodes, size = forward_pass.cells.shape
        n_rows = n_sentences * n_nodes
        cell_gradient = np.zeros((n_sentences, size), float32)
        step_gradient = np.zeros((n_sentences, 4 * size), float32)
        buffers = buffers_for(n_sentences, saved.to_state)
        incoming = state_gradients.contiguous().numpy()
        _run_backward(forward_pass, saved.to_state, incoming, cell_gradient, step_gradient, buffers)

        of_gates = torch.from_numpy(forward_pass.gates[:n_rows, : 4 * size])
        of_nodes = torch.from_numpy(multiply(forward_pass.gates, saved.to_inputs)[:n_rows, : nodes.shape[2]])
        of_input_weights = of_gates.T @ nodes.flatten(0, 1)
        of_recurrent_weights = of_gates.T @ torch.from_numpy(forward_pass.earlier_states).flatten(0, 1)
        return of_nodes.view_as(nodes), of_input_weights, of_recurrent_weights, of_gates.sum(0), None, None


_run_lstm: Callable[..., Tensor] = _CpuLstm.apply


@in_place
def _run_forward(
    forward_pass: _ForwardPass,
    recurrent: QuantisedLinear,
    states: Floats,
    cell: Floats,
    hidden: Floats,
    buffers: ProductBuffers,
) -> None:
    """Fill in the pass and the (sentences, nodes, size) `states`. `cell` and `hidden` are (sentences, size) zeros."""
    node_counts, direction, bias, gates, cells, earlier_states = forward_pass
    n_nodes = cells.shape[1]
    n_unfinished, size = cell.shape
    integer_inputs, input_scales, from_state = buffers
    for step in range(node_counts[0]):
        while node_counts[n_unfinished - 1] <= step:
            n_unfinished -= 1
        multiply_into(hidden[:n_unfinished], recurrent, integer_inputs, input_scales, from_state)
        for sentence in range(n_unfinished):
            node = node_counts[sentence] - 1 - step if direction else step
            for unit in range(size):
                earlier_states[sentence, node, unit] = hidden[sentence, unit]
            node_gates = gates[sentence * n_nodes + node]
            for gate in range(4 * size):
                node_gates[gate] += from_state[sentence, gate] + bias[gate]
            _step_forward(node_gates, cell[sentence], hidden[sentence])
            for unit in range(size):
                cells[sentence, node, unit] = cell[sentence, unit]
                states[sentence, node, unit] = hidden[sentence, unit]


@vectorised
def _step_forward(gates: Floats, cell: Floats, hidden: Floats) -> None:
    """Advance the (size,) `cell` and `hidden` by one node, and turn the (4 × size,) `gates` into their activations."""
    size = len(cell)
    input_gate = gates
    forget_gate = gates[size:]
    candidate = gates[2 * size :]
    output_gate = gates[3 * size :]
    for gate in range(2 * size):
        gates[gate] = sigmoid(gates[gate])
    for unit in range(size):
        candidate[unit] = tanh(candidate[unit])
    for unit in range(size):
        output_gate[unit] = sigmoid(output_gate[unit])
    for unit in range(size):
        cell[unit] = forget_gate[unit] * cell[unit] + input_gate[unit] * candidate[unit]
    for unit in range(size):
        hidden[unit] = output_gate[unit] * tanh(cell[unit])


@in_place
def _run_backward(
    forward_pass: _ForwardPass,
    backwards: QuantisedLinear,
    state_gradients: Floats,
    cell_gradient: Floats,
    step_gradient: Floats,
    buffers: ProductBuffers,
) -> None:
    """Replace the activations in the pass's `gates` by the gradients of the gates' inputs, which are zero for padding.

    `state_gradients` is (sentences, nodes, size). `cell_gradient` is (sentences, size) and
    `step_gradient` is (sentences, 4 × size). Both start at zero, and carry the gradient from step to step.
    """
    node_counts, direction, _, gates, cells, _ = forward_pass
    n_sentences, n_nodes, size = cells.shape
    integer_inputs, input_scales, from_later_step = buffers
    n_begun = 0
    for step in range(node_counts[0] - 1, -1, -1):
        while n_begun < n_sentences and node_counts[n_begun] > step:
            n_begun += 1
        multiply_into(step_gradient[:n_begun], backwards, integer_inputs, input_scales, from_later_step)
        for sentence in range(n_begun):
            node = node_counts[sentence] - 1 - step if direction else step
            hidden_gradient = from_later_step[sentence]
            for unit in range(size):
                hidden_gradient[unit] += state_gradients[sentence, node, unit]
            earlier_node = node if step == 0 else node + 2 * direction - 1
            _step_backward(
                gates[sentence * n_nodes + node],
                cells[sentence, node],
                cells[sentence, earlier_node],
                float32(step > 0),
                hidden_gradient,
                cell_gradient[sentence],
                step_gradient[sentence],
            )
    for sentence in range(n_sentences):
        for node in range(node_counts[sentence], n_nodes):
            for gate in range(4 * size):
                gates[sentence * n_nodes + node, gate] = 0


@vectorised
def _step_backward(
    gates: Floats,
    cell: Floats,
    earlier_cell: Floats,
    has_earlier_cell: float32,
    hidden_gradient: Floats,
    cell_gradient: Floats,
    gate_gradients: Floats,
) -> None:
    """Take the gradient back through one node.

    Args:
        gates: (4 × size,). The activations, which are replaced by `gate_gradients`.
        cell, earlier_cell: (size,). The cell after and before the node.
        has_earlier_cell: 0 at the first node that was read, before which the cell was zero, and otherwise 1.
        hidden_gradient: (size,). The gradient of the node's state.
        cell_gradient: (size,). That of `cell` through later nodes, which becomes that of `earlier_cell`.
        gate_gradients: (4 × size,). It is filled in.
    """
    size = len(cell)
    input_gate = gates
    forget_gate = gates[size:]
    candidate = gates[2 * size :]
    output_gate = gates[3 * size :]
    of_input = gate_gradients
    of_forget = gate_gradients[size:]
    of_candidate = gate_gradients[2 * size :]
    of_output = gate_gradients[3 * size :]
    for unit in range(size):
        squashed = tanh(cell[unit])
        through_output = hidden_gradient[unit] * output_gate[unit]
        of_output[unit] = through_output * squashed * (_ONE - output_gate[unit])
        cell_gradient[unit] += through_output * (_ONE - squashed * squashed)
    for unit in range(size):
        of_input[unit] = cell_gradient[unit] * candidate[unit] * input_gate[unit] * (_ONE - input_gate[unit])
    for unit in range(size):
        of_candidate[unit] = cell_gradient[unit] * input_gate[unit] * (_ONE - candidate[unit] * candidate[unit])
    for unit in range(size):
        cell_gradient[unit] *= forget_gate[unit]
        of_forget[unit] = cell_gradient[unit] * earlier_cell[unit] * has_earlier_cell * (_ONE - forget_gate[unit])
    for gate in range(4 * size):
        gates[gate] = gate_gradients[gate]
