import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from arcsweep.tokeniser.hashing import SpanHasher
from arcsweep.tokeniser.sequences import equal_pairs

small_numbers = st.lists(st.integers(1, 3), min_size=1, max_size=8)


@given(small_numbers)
def test_spans_have_equal_hashes_exactly_when_they_are_equal(values):
    starts, ends = np.triu_indices(len(values) + 1, 1)
    spans = [tuple(values[start:end]) for start, end in zip(starts, ends, strict=True)]
    hashes = SpanHasher(np.array(values))(starts, ends).tolist()
    assert len(set(spans)) == len(set(hashes)) == len(set(zip(spans, hashes, strict=True)))


@given(small_numbers, small_numbers.map(sorted))
def test_equal_pairs_are_those_that_a_double_loop_finds(values, ordered):
    expected = [(i, j) for i, value in enumerate(values) for j, other in enumerate(ordered) if value == other]
    assert list(zip(*equal_pairs(np.array(values), np.array(ordered)), strict=True)) == expected
