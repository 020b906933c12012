"""The innermost loop of an integer matrix product, written in LLVM's portable vectors.

It computes one *tile* of the product, `ROWS` by `COLUMNS`, whose sums stay in registers. LLVM makes each multiplication
and addition of pairs one instruction where the processor has one, which it does not do for a loop that numba compiles.

numba's cache does not notice a change here in the loops that call this. After one, delete `__pycache__`.
"""

from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from arcsweep.compiled import target_features


def _register_layout() -> tuple[int, int]:
    """Return the number of sums that a register holds, and the number of registers for each row of a tile."""
    features = target_features()
    if "avx512bw" in features:
        return 16, 4
    if "avx2" in features:
        return 8, 2
    return 4, 2


_LANES, _REGISTERS = _register_layout()
ROWS = 4
COLUMNS = _LANES * _REGISTERS

_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)
_FLOAT = ir.FloatType()
_SUMS = ir.VectorType(_INT32, _LANES)
_PAIRS = ir.VectorType(ir.IntType(16), 2 * _LANES)
_WIDE_PAIRS = ir.VectorType(_INT32, 2 * _LANES)
_FLOATS = ir.VectorType(_FLOAT, _LANES)
# A pair of 16-bit integers, a sum and a float each take this many bytes.
_ITEM_BYTES = 4

# A value in the code that is being written.
Value = Any


class _TileWriter:
    """Writes the LLVM instructions that compute one tile.

    Its methods take the arguments of `multiply_tile`, each as the LLVM value that will hold it when the code runs.
    """

    def __init__(self, builder: Any) -> None:
        self._builder = builder

    def sum_products(self, inputs: Value, inputs_stride: Value, panel: Value, n_pairs: Value) -> list[list[Value]]:
        """Write the loop over the pairs of inputs, and return its sums, indexed [row][register]."""
        builder = self._builder
        before = builder.block
        loop = builder.append_basic_block("tile.loop")
        after = builder.append_basic_block("tile.after")
        builder.branch(loop)

        builder.position_at_end(loop)
        pair = self._loop_variable(_INT64(0), before)
        old_sums = [[self._loop_variable(_SUMS(None), before) for _ in range(_REGISTERS)] for _ in range(ROWS)]
        weights_row = self._offset(panel, pair, _INT64(_ITEM_BYTES * COLUMNS))
        weights = [self._widen(self._load(address, _PAIRS)) for address in self._registers(weights_row)]
        inputs_column = self._offset(inputs, pair, _INT64(_ITEM_BYTES))
        new_sums = []
        for row in range(ROWS):
            two_inputs = self._load(self._offset(inputs_column, _INT64(row), inputs_stride), _INT32)
            repeated = self._widen(self._broadcast(two_inputs, _SUMS))
            row_sums = []
            for old_sum, register in zip(old_sums[row], weights, strict=True):
                new_sum = builder.add(old_sum, self._add_pairs(builder.mul(repeated, register)))
                old_sum.add_incoming(new_sum, loop)
                row_sums.append(new_sum)
            new_sums.append(row_sums)
        next_pair = builder.add(pair, _INT64(1))
        pair.add_incoming(next_pair, loop)
        builder.cbranch(builder.icmp_signed("<", next_pair, n_pairs), loop, after)

        builder.position_at_end(after)
        return new_sums

    def store(
        self, sums: list[list[Value]], input_scales: Value, weight_scales: Value, bias: Value, out: Value, stride: Value
    ) -> None:
        """Write the code that turns the sums into floats, scales them, adds the bias and stores them."""
        builder = self._builder
        for row, row_sums in enumerate(sums):
            input_scale = self._load(self._offset(input_scales, _INT64(row), _INT64(_ITEM_BYTES)), _FLOAT)
            repeated = self._broadcast(input_scale, _FLOATS)
            out_row = self._offset(out, _INT64(row), stride)
            addresses = zip(
                self._registers(weight_scales), self._registers(bias), self._registers(out_row), strict=True
            )
            for total, (scales_address, bias_address, out_address) in zip(row_sums, addresses, strict=True):
                scales = builder.fmul(repeated, self._load(scales_address, _FLOATS))
                scaled = builder.fmul(builder.sitofp(total, _FLOATS), scales)
                outputs = builder.fadd(scaled, self._load(bias_address, _FLOATS))
                builder.store(outputs, builder.inttoptr(out_address, _FLOATS.as_pointer()), align=4)

    def _loop_variable(self, first_value: Value, before: Any) -> Value:
        """Start a variable that has `first_value` when the loop is entered from the block `before`."""
        variable = self._builder.phi(first_value.type)
        variable.add_incoming(first_value, before)
        return variable

    def _offset(self, address: Value, index: Value, stride: Value) -> Value:
        return self._builder.add(address, self._builder.mul(index, stride))

    def _registers(self, address: Value) -> list[Value]:
        """Return the address of each register's part of a tile's row that starts at `address`."""
        return [self._builder.add(address, _INT64(_ITEM_BYTES * _LANES * number)) for number in range(_REGISTERS)]

    def _load(self, address: Value, value_type: Any) -> Value:
        return self._builder.load(self._builder.inttoptr(address, value_type.as_pointer()), align=2)

    def _lanes(self, vector: Value, places: Iterable[int]) -> Value:
        return self._builder.shuffle_vector(vector, vector, _SUMS(list(places)))

    def _broadcast(self, scalar: Value, vector_type: Any) -> Value:
        """Return a vector with `scalar` in every lane."""
        return self._lanes(self._builder.insert_element(vector_type(None), scalar, _INT32(0)), [0] * _LANES)

    def _widen(self, vector: Value) -> Value:
        """Read a register as 16-bit integers, and return them in 32 bits."""
        return self._builder.sext(self._builder.bitcast(vector, _PAIRS), _WIDE_PAIRS)

    def _add_pairs(self, products: Value) -> Value:
        """Return the sum of each even lane and the odd one after it."""
        even = self._lanes(products, range(0, 2 * _LANES, 2))
        odd = self._lanes(products, range(1, 2 * _LANES, 2))
        return self._builder.add(even, odd)


def _define_multiply_tile(
    typing_context: Any,
    inputs: Any,
    inputs_stride: Any,
    panel: Any,
    n_pairs: Any,
    input_scales: Any,
    weight_scales: Any,
    bias: Any,
    out: Any,
    out_stride: Any,
) -> Any:
    """Compute `out = inputs @ panel * input_scales * weight_scales + bias`. Only compiled loops can call it.

    Each array is given by its address, and a stride is the number of bytes from one of its rows to the next.

    Args:
        inputs: (ROWS, 2 × n_pairs) of int16.
        panel: (n_pairs, COLUMNS, 2) of int16, contiguous. There is at least one pair.
        input_scales: (ROWS,) of float32.
        weight_scales, bias: (COLUMNS,) of float32.
        out: (ROWS, COLUMNS) of float32.
    """

    def write(context: Any, builder: Any, signature: Any, arguments: list[Value]) -> None:
        writer = _TileWriter(builder)
        sums = writer.sum_products(*arguments[:4])
        writer.store(sums, *arguments[4:])

    return types.void(*[types.uint64] * 9), write


multiply_tile: Callable[..., None] = intrinsic(_define_multiply_tile)
