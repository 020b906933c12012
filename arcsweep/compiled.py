"""The one way in which loops are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F, **options: object) -> F:
    """Compile with numba on first use, and cache the result. Sums may be reordered, so that they vectorise."""
    jit = partial(numba.njit, nogil=True, fastmath={"reassoc", "contract", "nsz"}, **options)
    try:
        return cast(F, jit(cache=True)(function))
    except RuntimeError:  # There is nowhere to write, as in a read-only container. Each process compiles anew.
        return cast(F, jit(cache=False)(function))


def leaf(function: F) -> F:
    """For a small function that compiled loops call, and that allocates nothing. It counts no references."""
    return compiled(function, _nrt=False, forceinline=True)


def vectorised(function: F) -> F:
    """A leaf that divides. It does not check for zero, which would keep its loops from being vectorised."""
    return compiled(function, _nrt=False, forceinline=True, error_model="numpy")


def inlined(function: F) -> F:
    """For one that returns a view of an array, which a leaf cannot."""
    return compiled(function, inline="always")
