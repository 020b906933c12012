"""What the compiled loops need of numba. A failure here means that a new numba must not be allowed yet."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from numba.core.errors import NumbaError

from arcsweep.compiled import in_place
from arcsweep.nn.layers import copy_into


def allocate(size):
    return np.zeros(size).sum()


def copy(target, source):
    copy_into(target, source)


def test_a_loop_that_works_in_place_runs_without_numbas_reference_counts():
    """Only those counts can free a new array, so without them numba must refuse to make one."""
    assert numba.njit(allocate)(3) == 0
    with pytest.raises(NumbaError):
        in_place(allocate)(3)


def test_copying_fills_just_its_target_and_refuses_unlike_arrays():
    rows, compiled_copy = np.zeros((3, 2, 2), np.int32), in_place(copy)
    compiled_copy(rows[1], np.array([[1, 2], [3, 4]], np.int32))
    assert rows.ravel().tolist() == [0, 0, 0, 0, 1, 2, 3, 4, 0, 0, 0, 0]
    for source in (np.zeros((2, 2)), np.zeros((2, 4), np.int32)[:, ::2]):
        with pytest.raises(NumbaError):
            compiled_copy(rows[1], source)


@pytest.mark.parametrize("settings", [{}, {"NUMBA_CPU_FEATURES": "+avx2,-fma"}, {"NUMBA_ENABLE_AVX": "0"}])
def test_the_target_features_are_those_that_numba_keys_its_cache_by(settings):
    script = (
        "from arcsweep.compiled import target_features; from numba.core.registry import cpu_target\n"
        "flags = cpu_target.target_context.codegen().magic_tuple()[2].split(',')\n"
        "assert target_features() == {flag[1:] for flag in flags if flag.startswith('+')}"
    )
    subprocess.run([sys.executable, "-c", script], env=os.environ | settings, check=True)
