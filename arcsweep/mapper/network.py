"""The mapper's network, its loss and gradient, and its fit.

The code uses only what NumPy and torch spell alike, so it runs on `xp=numpy`, or on `xp=torch` with a GPU's tensors.
All of the network's parameters are held in one *flat* vector.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from itertools import pairwise
from types import ModuleType
from typing import NamedTuple

import numpy as np

from arcsweep.mapper.config import MapperConfig
from arcsweep.mapper.lbfgs import Array, minimise
from arcsweep.treebank import Floats

# On a CPU, words are run so many at a time, so that their hidden layer stays in the cache.
_CPU_BLOCK_WORDS = 512

# Each layer's (inputs, outputs) matrix and (outputs,) bias.
MapperLayers = list[tuple[Array, Array]]


class _Activation(NamedTuple):
    """A function, which may overwrite its input, and its derivative in terms of its output."""

    apply: Callable[[ModuleType, Array], Array]
    derivative: Callable[[Array], Array]


_ACTIVATIONS = {
    "hardtanh": _Activation(lambda xp, sums: xp.clip(sums, -1, 1, out=sums), lambda output: abs(output) < 1),
    "tanh": _Activation(lambda xp, sums: xp.tanh(sums), lambda output: 1 - output * output),
    "sigmoid": _Activation(lambda xp, sums: (1 + xp.tanh(sums / 2)) / 2, lambda output: output * (1 - output)),
    "relu": _Activation(lambda xp, sums: xp.clip(sums, 0, None, out=sums), lambda output: output > 0),
}


def widths(config: MapperConfig, source_dim: int, target_dim: int) -> list[int]:
    """Return the size of the input, of each hidden layer and of the output."""
    hidden = [config.hidden for _ in range(config.layers)]
    return [source_dim, *hidden, target_dim]


def unpack(flat: Array, sizes: list[int]) -> MapperLayers:
    """Return the layers of a network with these `widths`, as views of its flat vector."""
    layers = []
    start = 0
    for inputs, outputs in pairwise(sizes):
        end = start + (inputs + 1) * outputs
        block = flat[start:end].reshape(inputs + 1, outputs)
        layers.append((block[:-1], block[-1]))
        start = end
    return layers


def starting_point(sizes: list[int], seed: int) -> Floats:
    """Return a flat vector of small random weights. From the paper's zeros, only the last bias would get a gradient."""
    rng = np.random.default_rng(seed)
    flat = np.zeros(sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes)), np.float32)
    for matrix, _ in unpack(flat, sizes):
        matrix[:] = rng.normal(0, 0.5 / math.sqrt(len(matrix)), matrix.shape)
    return flat


def dropout_masks(config: MapperConfig, n_words: int, seed: int) -> list[Array]:
    """Return for each hidden layer which units each word keeps, as (n_words, hidden). Without dropout there are none.

    L-BFGS compares values and gradients across steps, so a fit draws its masks once.
    """
    if not config.dropout:
        return []
    rng = np.random.default_rng([seed, 1])
    return [rng.random((n_words, config.hidden), np.float32) >= config.dropout for _ in range(config.layers)]


def forward(
    config: MapperConfig, layers: MapperLayers, inputs: Array, xp: ModuleType = np, masks: Sequence[Array] = ()
) -> list[Array]:
    """Run the network on (n_words, source_dim) inputs. `masks` are those words' rows of the `dropout_masks`.

    Returns:
        The (n_words, width) input of each layer, and then the network's (n_words, target_dim) output.
    """
    values = [inputs]
    for depth, (matrix, bias) in enumerate(layers):
        output = values[-1] @ matrix
        output += bias
        if depth < len(layers) - 1:
            output = _ACTIVATIONS[config.activation].apply(xp, output)
            if masks:
                output *= masks[depth]
        values.append(output)
    if config.residual:
        values[-1] += inputs
    return values


def loss_and_gradient(
    config: MapperConfig, flat: Array, initial: Array, trained: Array, xp: ModuleType = np, masks: Sequence[Array] = ()
) -> tuple[float, Array]:
    """Compute the paper's objective summed over words, less its λ1 term, which the optimiser handles.

    Args:
        config: The network's shape, and the weights of the objective's terms.
        flat: (n_parameters,).
        initial: (n_words, source_dim).
        trained: (n_words, target_dim).
        xp: The module that the arrays belong to.
        masks: As `dropout_masks` gives them.

    Returns:
        The loss, and its (n_parameters,) gradient.
    """
    sizes = widths(config, initial.shape[1], trained.shape[1])
    layers = unpack(flat, sizes)
    gradient = config.l2 * flat
    layer_gradients = unpack(gradient, sizes)
    loss = float(flat @ gradient) / 2
    block_words = _CPU_BLOCK_WORDS if xp is np else len(initial)
    for start in range(0, len(initial), block_words):
        block = slice(start, start + block_words)
        block_masks = [mask[block] for mask in masks]
        *layer_inputs, mapped = forward(config, layers, initial[block], xp, block_masks)
        error = mapped - trained[block]
        # Multiplied by the error, these are the loss's absolute term and its squared term.
        absolute = config.alpha * xp.sign(error)
        squared = (1 - config.alpha) * error
        loss += float(((absolute + squared) * error).sum())

        by_output = absolute + 2 * squared  # The loss's gradient with respect to the output of the layer at hand.
        for depth in reversed(range(len(layers))):
            matrix_gradient, bias_gradient = layer_gradients[depth]
            matrix_gradient += layer_inputs[depth].T @ by_output
            bias_gradient += by_output.sum(0)
            if depth:
                matrix, _ = layers[depth]
                by_output = by_output @ matrix.T
                by_output *= _ACTIVATIONS[config.activation].derivative(layer_inputs[depth])
                if block_masks:
                    by_output *= block_masks[depth - 1]
    return loss, gradient


def fit(config: MapperConfig, initial: Floats, trained: Floats, seed: int, device: str) -> Floats:
    """Return the flat vector of a network that maps (n_words, source_dim) rows to (n_words, target_dim) ones."""
    xp = np if device == "cpu" else import_module("torch")
    on_device = partial(xp.asarray, device=device)
    sizes = widths(config, initial.shape[1], trained.shape[1])
    masks = [on_device(mask) for mask in dropout_masks(config, len(initial), seed)]
    objective = partial(
        loss_and_gradient, config, initial=on_device(initial), trained=on_device(trained), xp=xp, masks=masks
    )
    flat, _ = minimise(objective, on_device(starting_point(sizes, seed)), config.l1, config.iterations, xp)
    for matrix, _ in unpack(flat, sizes)[1:]:  # After the fit, no unit is dropped.
        matrix *= 1 - config.dropout
    return np.asarray(xp.asarray(flat, device="cpu"))
