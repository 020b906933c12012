"""Batching by length, under both rules for cutting."""

from functools import partial

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from arcsweep.nn.batching import batches_by_length, cut_batches, cut_by_words

LENGTHS = st.lists(st.integers(1, 50), max_size=40).map(lambda lengths: np.array(lengths, np.int32))


def flattened(batches):
    return [index for batch in batches for index in batch.tolist()]


@given(LENGTHS, st.integers(1, 100))
def test_batches_of_so_many_words_hold_each_sentence_once_in_order_of_length(lengths, words):
    batches = batches_by_length(lengths, partial(cut_by_words, words=words))
    assert flattened(batches) == sorted(range(len(lengths)), key=lambda index: lengths[index])
    for batch in batches:
        assert len(batch)
        assert lengths[batch[1:]].sum() < words


@given(LENGTHS, st.integers(50, 200))
def test_every_batch_but_the_last_has_as_many_sentences_as_its_longest_allows(lengths, cells):
    cut = partial(cut_batches, count_for=lambda length: cells // length)
    batches = batches_by_length(lengths, cut, sort_keys=-lengths)
    assert flattened(batches) == sorted(range(len(lengths)), key=lambda index: -lengths[index])
    for batch in batches[:-1]:
        assert len(batch) == cells // lengths[batch].max()
