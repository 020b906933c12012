"""Compiled pieces of a network with one hidden layer, for one input at a time.

An index is cast to `np.uint32` in hot loops, because numba checks a signed one for being negative.

numba's cache does not notice a change here in the loops that call these. After one, delete `__pycache__`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from arcsweep.compiled import inlined, leaf
from arcsweep.treebank import Floats

# An output layer is padded to a multiple of this many classes, which fill whole vector registers.
_CLASS_MULTIPLE = 32


@inlined
def word_row(tables: tuple[Floats, Floats], place: int, slot: int) -> Floats:
    """Return a word's (hidden,) row for one slot, from the two (rows, slots, hidden) tables of a `WordTable`."""
    kept, new = tables
    row: Floats = kept[place, slot] if place < len(kept) else new[place - len(kept), slot]
    return row


def _define_memcpy(
    typing_context: Any, target: Any, source: Any, target_address: Any, source_address: Any, n_bytes: Any
) -> Any:
    """Copy bytes between two addresses. The arrays are given only so that unlike ones fail to compile."""

    def write(context: Any, builder: Any, signature: Any, arguments: list[Any]) -> None:
        _, _, to_address, from_address, size = arguments
        pointer = ir.IntType(8).as_pointer()
        memcpy = builder.module.declare_intrinsic("llvm.memcpy", [pointer, pointer, size.type])
        is_volatile = ir.IntType(1)(0)
        builder.call(
            memcpy, [builder.inttoptr(to_address, pointer), builder.inttoptr(from_address, pointer), size, is_volatile]
        )

    if target.dtype == source.dtype and target.layout == source.layout == "C":
        return types.void(target, source, types.uintp, types.uintp, types.intp), write
    return None


_memcpy: Callable[..., None] = intrinsic(_define_memcpy)


@inlined
def copy_into(target: NDArray[Any], source: NDArray[Any]) -> None:
    """Copy between contiguous arrays of one type and shape.

    A loop would be vectorised wherever it is used, which compiles slowly.
    """
    _memcpy(target, source, target.ctypes.data, source.ctypes.data, target.nbytes)


@leaf
def add_both(hidden: Floats, first: Floats, second: Floats) -> None:
    """Add two (hidden,) rows to `hidden`, in one pass."""
    for unit in range(len(hidden)):
        hidden[unit] += first[unit] + second[unit]


@leaf
def score_classes(
    hidden: Floats, is_cube: bool, output: Floats, bias: Floats, active: NDArray[np.uint32], scores: Floats
) -> None:
    """Activate the hidden layer and apply the output layer. ReLU leaves most rows of the output matrix unread.

    Args:
        hidden: (hidden,). The sums before the activation. It may be overwritten.
        is_cube: Whether the activation is the cube, and not ReLU.
        output: (hidden, n_classes).
        bias: (n_classes,).
        active: (hidden,). Scratch space, for listing the units that ReLU lets through.
        scores: (n_classes,). It is filled in.
    """
    n_active = 0
    for unit in range(len(hidden)):
        active[np.uint32(n_active)] = unit
        n_active += is_cube | (hidden[unit] > 0)  # An inactive unit's entry is overwritten. This needs no branch.
    if is_cube:
        for unit in range(len(hidden)):
            hidden[unit] *= hidden[unit] * hidden[unit]
    copy_into(scores, bias)
    # Four units are added in each pass over the scores, and then the rest one by one.
    for place in range(0, n_active - 3, 4):
        i, j, k, m = active[place], active[place + 1], active[place + 2], active[place + 3]
        at_i, at_j, at_k, at_m = hidden[i], hidden[j], hidden[k], hidden[m]
        for column in range(len(scores)):
            scores[column] += (
                at_i * output[i, column]
                + at_j * output[j, column]
                + at_k * output[k, column]
                + at_m * output[m, column]
            )
    for place in range(n_active - n_active % 4, n_active):
        i = active[place]
        at_i = hidden[i]
        for column in range(len(scores)):
            scores[column] += at_i * output[i, column]


@leaf
def argmax_between(scores: Floats, start: int, end: int) -> int:
    """Return the first place of the highest of `scores[start:end]`. It is in that range even if all are NaN."""
    best_place = start
    highest = scores[start]
    for place in range(start + 1, end):
        if scores[np.uint32(place)] > highest:
            best_place = place
            highest = scores[np.uint32(place)]
    return best_place


def padded_to_registers(output: Floats, bias: Floats) -> tuple[Floats, Floats]:
    """Add classes that score 0 to a (hidden, n_classes) matrix and its bias, until rows are whole vector registers."""
    extra_classes = -len(bias) % _CLASS_MULTIPLE
    return np.ascontiguousarray(np.pad(output, [(0, 0), (0, extra_classes)])), np.pad(bias, (0, extra_classes))
