"""The decorators with which all loops are compiled by numba.

A model's first tree waits for its loops to compile, so those that parse are written to compile quickly. numba compiles
each NumPy function that a loop calls, anew for each type: `np.zeros` takes as long as a small loop, and assigning one
array to part of another takes seconds, for the sake of its error message. So their arrays are made in Python.
"""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
from numba.core import event  # This is numba's documented Event API.
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# These let sums be reordered, so that they vectorise. Infinities and NaNs keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz"}
# The one option in use that numba's reference does not list. Without it, every view of an array changes a reference
# count atomically, which slows the parsers' inner loops, and no listed option turns that off. numba's version has an
# upper bound for its sake, and tests/arcsweep/test_compiled.py fails if its meaning changes.
_NO_REFERENCE_COUNTS = {"_nrt": False}

log = logging.getLogger(__name__)


def compiled(function: Function, **options: object) -> Function:
    """Compile a function on its first use, and cache the result. `options` are those of `numba.njit`."""
    options = {"nogil": True, "fastmath": _FAST_MATH, **options}
    njit = cast(Any, numba.njit)
    try:
        return cast(Function, njit(function, cache=True, **options))
    except RuntimeError:  # There is nowhere to write, as in a read-only container. Each process compiles anew.
        return cast(Function, njit(function, cache=False, **options))


def exact(function: Function) -> Function:
    """Compile a loop that may allocate arrays, and whose arithmetic must be done exactly in the order written."""
    return compiled(function, fastmath=False)


def in_place(function: Function) -> Function:
    """Compile a loop that fills the arrays that it is given, and allocates none. It checks no division for zero."""
    return compiled(function, error_model="numpy", **_NO_REFERENCE_COUNTS)


def in_place_exact(function: Function) -> Function:
    """Compile a loop that allocates no array, and whose arithmetic must be done exactly in the order written."""
    return compiled(function, fastmath=False, **_NO_REFERENCE_COUNTS)


def leaf(function: Function, **options: object) -> Function:
    """Let compiled loops call a small function that allocates no array. Python runs it uncompiled."""
    register_jitable(fastmath=_FAST_MATH, forceinline=True, **_NO_REFERENCE_COUNTS, **options)(function)
    return function


def vectorised(function: Function) -> Function:
    """Make a `leaf` that divides. It does not check for zero, which would keep its loops from being vectorised."""
    return leaf(function, error_model="numpy")


def inlined(function: Function) -> Function:
    """Have numba paste a function's body into the loops that call it.

    Unlike a `leaf`, it may return a view of an array. It also suits a large function, which as a leaf would be compiled
    twice.
    """
    return compiled(function, inline="always")


def target_features() -> set[str]:
    """Return the names of the processor's features that numba compiles for, such as `avx2`.

    They are the host's, unless numba's settings `NUMBA_CPU_FEATURES` or `NUMBA_ENABLE_AVX` say otherwise.
    """
    settings = cast(Any, numba.config)
    if settings.CPU_FEATURES is not None:
        return {flag[1:] for flag in settings.CPU_FEATURES.split(",") if flag.startswith("+")}
    try:
        host = llvmlite.binding.get_host_cpu_features()
    except RuntimeError:  # LLVM cannot tell on this system.
        return set()
    features = {name for name, is_present in host.items() if is_present}
    return features if settings.ENABLE_AVX else {name for name in features if not name.startswith("avx")}


class _CompilationListener(event.Listener):
    """Warns of the wait when numba starts to compile one of our functions, which it does only if none is cached."""

    def on_start(self, started: Any) -> None:
        module = str(started.data["dispatcher"].py_func.__module__)
        if module.startswith("arcsweep."):
            _warn_once()

    def on_end(self, ended: Any) -> None:
        pass


@cache
def _warn_once() -> None:
    log.warning("Compiling Arcsweep's loops for this processor. It takes some seconds, and numba then caches them.")


event.register("numba:compile", _CompilationListener())
