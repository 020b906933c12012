"""Matrix products in 16-bit integers, which most processors multiply twice as fast as floats.

Each row of the inputs and each column of the weights has its own scale, set so that no sum can overflow. Integer sums
do not depend on their order, so a word's result does not depend on the words that share its batch.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic
from numpy.typing import NDArray

from arcsweep.compiled import in_place
from arcsweep.treebank import Floats

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]
# A tile of sums is held in registers: `ROWS` rows of `_VECTORS` registers, each with `_LANES` sums.
_LANES, _VECTORS = (16, 4) if "+avx512bw" in _FEATURES else (8, 2) if "+avx2" in _FEATURES else (4, 2)
ROWS, COLUMNS = 4, _LANES * _VECTORS
_INPUT_LIMIT, _COLUMN_LIMIT = 2**12, 2**19  # Of an input, and of a column's absolute values together.

Shorts = NDArray[np.int16]
Room = tuple[Shorts, Floats, Floats]  # For the inputs in integers, the scale of each row, and the outputs.


class QuantisedLinear(NamedTuple):
    """A layer's weights in the order in which they are read: (panels, pairs of inputs, `COLUMNS`, 2)."""

    panels: Shorts
    scales: Floats
    bias: Floats

    @classmethod
    def of(cls, weights: Floats, bias: Floats) -> Self:
        """From (outputs, inputs) weights. Outputs that are always 0 fill the last panel."""
        extra = -len(weights) % COLUMNS
        wide = np.pad(weights, [(0, extra), (0, weights.shape[1] % 2)])
        sizes = np.abs(wide)
        scales = np.maximum(sizes.max(1) / (2**15 - 1), sizes.sum(1) / (_COLUMN_LIMIT - wide.shape[1])) + 1e-30
        whole = np.rint(wide / scales[:, None]).astype(np.int16).reshape(-1, COLUMNS, wide.shape[1] // 2, 2)
        return cls(whole.transpose(0, 2, 1, 3).copy(), scales.astype(np.float32), np.pad(bias, (0, extra)))


def _write_tile(context: Any, inputs: Any, panel: Any, factors: Any, scales: Any, bias: Any, out: Any) -> Any:
    """`out = inputs @ panel * factors * scales + bias` for the first `ROWS` rows and `COLUMNS` columns of its arrays.

    It is written as LLVM's portable vectors. LLVM makes each product of pairs one instruction, where there is one.
    """

    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        inputs, panel, factors, scales, bias, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, values, strict=True)
        )
        long, size = ir.IntType(32), cgutils.intp_t
        sums, pairs, floats = (
            ir.VectorType(*one) for one in [(long, _LANES), (ir.IntType(16), 2 * _LANES), (ir.FloatType(), _LANES)]
        )

        def at(array: Any, kind: Any, row: Any, offset: Any) -> Any:
            start = builder.mul(size(row) if isinstance(row, int) else row, builder.extract_value(array.strides, 0))
            pointer = builder.gep(builder.bitcast(array.data, cgutils.voidptr_t), [builder.add(start, offset)])
            return builder.bitcast(pointer, kind.as_pointer())

        def load(array: Any, kind: Any, row: Any, offset: Any) -> Any:
            return builder.load(at(array, kind, row, offset), align=2)

        def lanes(vector: Any, places: Any) -> Any:
            return builder.shuffle_vector(vector, vector, sums(list(places)))

        def spread(value: Any, kind: Any) -> Any:
            return lanes(builder.insert_element(kind(None), value, long(0)), [0] * _LANES)

        def widened(vector: Any) -> Any:
            return builder.sext(builder.bitcast(vector, pairs), ir.VectorType(long, 2 * _LANES))

        offsets = [size(4 * _LANES * vector) for vector in range(_VECTORS)]
        totals = [[cgutils.alloca_once_value(builder, sums(None)) for _ in offsets] for _ in range(ROWS)]
        with cgutils.for_range(builder, builder.extract_value(panel.shape, 0)) as loop:
            columns = [widened(load(panel, pairs, loop.index, offset)) for offset in offsets]
            for row in range(ROWS):
                pair = widened(spread(load(inputs, long, row, builder.mul(loop.index, size(4))), sums))
                for total, column in zip(totals[row], columns, strict=True):
                    products = builder.mul(pair, column)
                    added = builder.add(*(lanes(products, range(odd, 2 * _LANES, 2)) for odd in (0, 1)))
                    builder.store(builder.add(builder.load(total), added), total)
        for row in range(ROWS):
            factor = spread(load(factors, ir.FloatType(), row, size(0)), floats)
            for total, offset in zip(totals[row], offsets, strict=True):
                scale = builder.fmul(factor, load(scales, floats, 0, offset))
                scaled = builder.fmul(builder.sitofp(builder.load(total), floats), scale)
                builder.store(
                    builder.fadd(scaled, load(bias, floats, 0, offset)), at(out, floats, row, offset), align=4
                )

    return types.none(inputs, panel, factors, scales, bias, out), write


_tile: Callable[..., None] = intrinsic(_write_tile)


def multiply(inputs: Floats, layer: QuantisedLinear) -> Floats:
    """The layer's outputs for each row of `inputs`. Padding follows them, and may follow the inputs' columns."""
    room = room_for(len(inputs), layer)
    multiply_into(inputs, layer, *room)
    return room[2]


def room_for(count: int, layer: QuantisedLinear) -> Room:
    """For the product of up to `count` rows."""
    rows = count + -count % ROWS
    whole = np.zeros((rows, 2 * layer.panels.shape[1]), np.int16)
    return whole, np.zeros(rows, np.float32), np.empty((rows, len(layer.bias)), np.float32)


@in_place
def multiply_into(inputs: Floats, layer: QuantisedLinear, whole: Shorts, factors: Floats, out: Floats) -> None:
    size = min(inputs.shape[1], whole.shape[1])
    for row in range(len(inputs)):
        largest = np.uint32(0)
        for place in range(size):  # Positive floats are in the order of their bits, and integers' maxima vectorise.
            largest = max(largest, np.uint32(np.float32(inputs[row, place]).view(np.uint32) & 0x7FFF_FFFF))
        factors[row] = np.uint32(largest).view(np.float32) / _INPUT_LIMIT + 1e-30
        inverse = np.float32(1) / factors[row]
        for place in range(size):
            whole[row, place] = np.int32(np.rint(inputs[row, place] * inverse))
    for number in range(len(layer.panels)):
        first = number * COLUMNS
        for row in range(0, len(inputs), ROWS):
            _tile(
                whole[row:],
                layer.panels[number],
                factors[row:],
                layer.scales[first:],
                layer.bias[first:],
                out[row:, first:],
            )
