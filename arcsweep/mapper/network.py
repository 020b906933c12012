"""The mapper's network, and its loss and gradient.

The code uses only what NumPy and torch spell alike, so it runs on `xp=numpy`, or on `xp=torch` with a GPU's tensors.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from types import ModuleType
from typing import Any

import numpy as np

from arcsweep.mapper.config import MapperConfig
from arcsweep.treebank import Floats

Array = Any
Layers = list[tuple[Array, Array]]

# Each activation, and its slope given its output.
_ACTIVATIONS: dict[str, tuple[Callable[[ModuleType, Array], Array], Callable[[Array], Array]]] = {
    "hardtanh": (lambda xp, z: xp.clip(z, -1, 1, out=z), lambda a: abs(a) < 1),
    "tanh": (lambda xp, z: xp.tanh(z), lambda a: 1 - a * a),
    "sigmoid": (lambda xp, z: (1 + xp.tanh(z / 2)) / 2, lambda a: a * (1 - a)),
    "relu": (lambda xp, z: xp.clip(z, 0, None, out=z), lambda a: a > 0),
}


def widths(config: MapperConfig, source_dim: int, target_dim: int) -> list[int]:
    return [source_dim, *[config.hidden] * config.layers, target_dim]


def unpack(flat: Array, sizes: list[int]) -> Layers:
    """Each layer's (inputs, outputs) matrix and its bias, as views of one flat vector."""
    layers, start = [], 0
    for inputs, outputs in pairwise(sizes):
        block = flat[start : start + (inputs + 1) * outputs].reshape(inputs + 1, outputs)
        layers.append((block[:-1], block[-1]))
        start += (inputs + 1) * outputs
    return layers


def starting_point(sizes: list[int], seed: int) -> Floats:
    """Small random weights. From the paper's zeros, only the last bias would ever get a gradient."""
    rng = np.random.default_rng(seed)
    flat = np.zeros(sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes)), np.float32)
    for matrix, _ in unpack(flat, sizes):
        matrix[:] = rng.normal(0, 0.5 / math.sqrt(len(matrix)), matrix.shape)
    return flat


def dropout_masks(config: MapperConfig, words: int, seed: int) -> list[Array]:
    """For each hidden layer, which units each word keeps: (words, hidden). None without dropout.

    L-BFGS compares values and gradients across steps, so a fit draws its masks once.
    """
    rng, layers = np.random.default_rng([seed, 1]), config.layers if config.dropout else 0
    return [rng.random((words, config.hidden), np.float32) >= config.dropout for _ in range(layers)]


def forward(
    config: MapperConfig, layers: Layers, inputs: Array, xp: ModuleType = np, masks: Sequence[Array] = ()
) -> list[Array]:
    """The input of each layer, then the network's output."""
    values = [inputs]
    for depth, (matrix, bias) in enumerate(layers, 1):
        summed = values[-1] @ matrix
        summed += bias
        values.append(_ACTIVATIONS[config.activation][0](xp, summed) if depth < len(layers) else summed)
        if depth <= len(masks):
            values[-1] *= masks[depth - 1]
    if config.residual:
        values[-1] += inputs
    return values


def loss_and_gradient(
    config: MapperConfig, flat: Array, initial: Array, trained: Array, xp: ModuleType = np, masks: Sequence[Array] = ()
) -> tuple[float, Array]:
    """The paper's objective summed over words, less its λ1 term, which the optimiser handles.

    Args:
        flat: all parameters.
        initial: (words, source_dim).
        trained: (words, target_dim).
        masks: as from `dropout_masks`.
    """
    sizes = widths(config, initial.shape[1], trained.shape[1])
    gradient = config.l2 * flat
    layers, slopes = unpack(flat, sizes), unpack(gradient, sizes)
    loss = float(flat @ gradient) / 2
    block = 512 if xp is np else len(initial)  # On a CPU, a block's hidden layer stays in cache.
    for start in range(0, len(initial), block):
        kept = [mask[start : start + block] for mask in masks]
        *values, mapped = forward(config, layers, initial[start : start + block], xp, kept)
        error = mapped - trained[start : start + block]
        absolute, squared = config.alpha * xp.sign(error), (1 - config.alpha) * error
        loss += float(((absolute + squared) * error).sum())
        back = absolute + 2 * squared
        for depth in reversed(range(len(layers))):
            matrix_slope, bias_slope = slopes[depth]
            matrix_slope += values[depth].T @ back
            bias_slope += back.sum(0)
            if depth:
                back = back @ layers[depth][0].T
                back *= _ACTIVATIONS[config.activation][1](values[depth])
                if kept:
                    back *= kept[depth - 1]
    return loss, gradient
