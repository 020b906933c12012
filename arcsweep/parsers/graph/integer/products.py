"""Matrix products in 16-bit integers, which most processors multiply twice as fast as floats.

Each row of the inputs and each column of the weights has its own scale, set so that no sum can overflow. Integer sums
do not depend on their order, so a word's result does not depend on the words that share its batch.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import in_place
from arcsweep.parsers.graph.integer.tile import COLUMNS, ROWS, multiply_tile
from arcsweep.treebank import Floats

# The largest size of an input, as an integer.
_INPUT_LIMIT = 2**12
# The largest size of a weight, as an integer.
WEIGHT_LIMIT = 2**15 - 1
# The largest sum of the sizes of one output's weights. Times `_INPUT_LIMIT`, it fits a 32-bit sum.
COLUMN_LIMIT = 2**19

Shorts = NDArray[np.int16]
# The last three arguments of `multiply_into`.
ProductBuffers = tuple[Shorts, Floats, Floats]


class QuantisedLinear(NamedTuple):
    """A linear layer with its weights as integers, in the order in which they are read.

    A *panel* holds the weights of `COLUMNS` outputs. Outputs that are always 0 fill the last one.

    Attributes:
        panels: (n_panels, pairs of inputs, COLUMNS, 2).
        scales: (n_panels × COLUMNS,). What each output's integer weights are to be multiplied by.
        bias: (n_panels × COLUMNS,).
    """

    panels: Shorts
    scales: Floats
    bias: Floats

    @classmethod
    def of(cls, weights: Floats, bias: Floats) -> Self:
        """Quantise (n_outputs, n_inputs) weights, which have an (n_outputs,) bias."""
        extra_outputs = -len(weights) % COLUMNS
        padded = np.pad(weights, [(0, extra_outputs), (0, weights.shape[1] % 2)])
        n_inputs = padded.shape[1]
        sizes = np.abs(padded)
        # Rounding may add up to 1 to each weight, so the sum's limit is lowered by their number.
        scales = np.maximum(sizes.max(1) / WEIGHT_LIMIT, sizes.sum(1) / (COLUMN_LIMIT - n_inputs)) + 1e-30
        integers = np.rint(padded / scales[:, None]).astype(np.int16)
        panels = integers.reshape(-1, COLUMNS, n_inputs // 2, 2).transpose(0, 2, 1, 3).copy()
        return cls(panels, scales.astype(np.float32), np.pad(bias.astype(np.float32), (0, extra_outputs)))


def multiply(inputs: Floats, layer: QuantisedLinear) -> Floats:
    """Apply a layer to each row of `inputs`.

    Args:
        inputs: (n_rows, n_inputs). Columns of padding may follow, as in the result of another product.
        layer: The layer's quantised weights and its bias.

    Returns:
        At least (n_rows, n_outputs). Rows and columns of padding make up whole tiles.
    """
    integer_inputs, input_scales, outputs = buffers_for(len(inputs), layer)
    multiply_into(inputs, layer, integer_inputs, input_scales, outputs)
    return outputs


def buffers_for(most_rows: int, layer: QuantisedLinear) -> ProductBuffers:
    """Return the arrays that `multiply_into` needs, to apply this layer to up to so many rows."""
    padded_rows = most_rows + -most_rows % ROWS
    integer_inputs = np.zeros((padded_rows, 2 * layer.panels.shape[1]), np.int16)
    input_scales = np.zeros(padded_rows, np.float32)
    outputs = np.empty((padded_rows, len(layer.bias)), np.float32)
    return integer_inputs, input_scales, outputs


@in_place
def multiply_into(
    inputs: Floats, layer: QuantisedLinear, integer_inputs: Shorts, input_scales: Floats, outputs: Floats
) -> None:
    """Put in `outputs` what `multiply` would return. The last three arguments must come from `buffers_for`."""
    n_inputs = min(inputs.shape[1], integer_inputs.shape[1])
    for row in range(len(inputs)):
        # Positive floats are in the order of their bits, and a maximum of integers vectorises.
        largest_bits = np.uint32(0)
        for place in range(n_inputs):
            unsigned_bits = np.uint32(np.float32(inputs[row, place]).view(np.uint32) & 0x7FFF_FFFF)
            largest_bits = max(largest_bits, unsigned_bits)
        input_scales[row] = np.uint32(largest_bits).view(np.float32) / _INPUT_LIMIT + 1e-30
        inverse_scale = np.float32(1) / input_scales[row]
        for place in range(n_inputs):
            integer_inputs[row, place] = np.int32(np.rint(inputs[row, place] * inverse_scale))

    for panel in range(len(layer.panels)):
        column = panel * COLUMNS
        for row in range(0, len(inputs), ROWS):
            multiply_tile(
                integer_inputs[row:].ctypes.data,
                integer_inputs.strides[0],
                layer.panels[panel].ctypes.data,
                layer.panels.shape[1],
                input_scales[row:].ctypes.data,
                layer.scales[column:].ctypes.data,
                layer.bias[column:].ctypes.data,
                outputs[row:, column:].ctypes.data,
                outputs.strides[0],
            )
