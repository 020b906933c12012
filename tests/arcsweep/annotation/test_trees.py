from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from arcsweep.annotation.trees import find_cycle, has_crossing_arcs, lift
from arcsweep.treebank import CHUNK_WORDS, Treebank, concatenate


def ancestors(heads, word):
    found = []
    while word > 0 and len(found) <= len(heads):
        found.append(word := heads[word - 1])
    return found


def offending(heads):
    return [
        word
        for word, head in enumerate(heads, 1)
        if any(head not in ancestors(heads, inner) for inner in range(min(word, head) + 1, max(word, head)))
    ]


def plain_lift(heads):
    heads = list(heads)
    while words := offending(heads):
        _, word = min((abs(word - heads[word - 1]), word) for word in words)
        heads[word - 1] = ancestors(heads, word)[1]
    return heads


@st.composite
def trees(draw):
    order = draw(st.permutations(range(1, draw(st.integers(1, 14)) + 1)))
    heads = {word: draw(st.sampled_from(order[:place] or [0])) for place, word in enumerate(order)}
    return [heads[word] for word in sorted(heads)]


def test_find_cycle_on_every_choice_of_heads_for_four_words():
    for heads in product(range(-1, 5), repeat=4):
        cycles = [sorted(set(ancestors(heads, word))) for word in range(1, 5) if word in ancestors(heads, word)]
        assert find_cycle(heads) in (cycles or [[]])


@given(trees())
def test_lift_follows_its_definition(heads):
    lifted = lift(heads)
    assert lifted == plain_lift(heads)
    assert lifted.count(0) == 1
    assert all(head in ancestors(heads, word) for word, head in enumerate(lifted, 1))


def test_select_takes_whole_sentences_in_the_order_given(sample):
    chosen = sample.train.select(np.array([7, 2, 7]))
    for name in ("forms", "upos", "xpos", "heads", "labels"):
        sentences = sample.train.split(getattr(sample.train, name).tolist())
        assert chosen.split(getattr(chosen, name).tolist()) == [sentences[7], sentences[2], sentences[7]]


@given(st.lists(st.integers(1, CHUNK_WORDS), min_size=1, max_size=4))
def test_chunks_are_bounded_and_make_up_the_treebank(lengths):
    bank = Treebank.of_words([[str(number)] * length for number, length in enumerate(lengths)])
    chunks = list(bank.chunks())
    assert all(0 < len(chunk.heads) < 2 * CHUNK_WORDS for chunk in chunks)
    joined = concatenate(chunks)
    assert (joined.lengths.tolist(), joined.forms.tolist()) == (lengths, bank.forms.tolist())


@given(trees())
def test_arcs_cross_only_in_trees_that_are_not_projective(heads):
    assert has_crossing_arcs(heads) == bool(offending(heads))
