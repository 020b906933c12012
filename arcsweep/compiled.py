"""The one way in which loops are compiled.

A model's first tree waits for its loops to compile, so those that parse are written to compile quickly. numba compiles
each NumPy function that a loop calls, anew for each type: `np.zeros` takes as long as a small loop, and assigning one
array to part of another takes seconds, for the sake of its error message. So their arrays are made in Python.
"""

import logging
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])
_FAST_MATH = {"reassoc", "contract", "nsz"}

log = logging.getLogger(__name__)


def compiled(function: F, **options: object) -> F:
    """Compile with numba on first use, and cache the result. Sums may be reordered, so that they vectorise."""
    jit = partial(numba.njit, **{"nogil": True, "fastmath": _FAST_MATH, "no_cfunc_wrapper": True, **options})
    try:
        return cast(F, jit(cache=True)(function))
    except RuntimeError:  # There is nowhere to write, as in a read-only container. Each process compiles anew.
        return cast(F, jit(cache=False)(function))


def in_place(function: F) -> F:
    """For a loop that fills the arrays that it is given, and allocates none.

    It counts no references, and does not check divisions for zero.
    """
    return compiled(function, _nrt=False, error_model="numpy")


def leaf(function: F, **options: object) -> F:
    """For a small function that compiled loops call, and that allocates nothing. Python runs it uncompiled."""
    register_jitable(fastmath=_FAST_MATH, no_cfunc_wrapper=True, _nrt=False, forceinline=True, **options)(function)
    return function


def vectorised(function: F) -> F:
    """A leaf that divides. It does not check for zero, which would keep its loops from being vectorised."""
    return leaf(function, error_model="numpy")


def inlined(function: F) -> F:
    """For one that returns a view of an array, which a leaf cannot. A large leaf is compiled twice, and this once."""
    return compiled(function, inline="always")


class _Announcer(event.Listener):
    """numba tells it of each function that is not in the cache, whoever's it is."""

    def on_start(self, started: Any) -> None:
        if str(started.data["dispatcher"].py_func.__module__).startswith("arcsweep."):
            _announce()

    def on_end(self, ended: Any) -> None:
        pass


@cache
def _announce() -> None:
    log.warning("Compiling Arcsweep's loops for this processor. It takes some seconds, and numba then caches them.")


event.register("numba:compile", _Announcer())
