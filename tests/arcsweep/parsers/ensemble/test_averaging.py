"""An ensemble's trees are the best under the mean of its members' log probabilities."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import log_softmax, softmax

from arcsweep.annotation.trees import find_cycle, has_crossing_arcs
from arcsweep.parsers.ensemble.averaging import mean_shortlist
from arcsweep.parsers.graph.shortlist import CANDIDATES, Shortlist
from arcsweep.treebank import NO_HEAD, Treebank
from benchmarks.torch_decoding import list_block


def random_members(count, size, seed):
    """Return (count, size, size + 1) log probabilities of heads."""
    scores = 3 * np.random.default_rng(seed).normal(size=(count, size, size + 1))
    scores[:, range(size), range(1, size + 1)] = -np.inf
    return np.float32(log_softmax(scores, 2))


def listed(kept, log_probabilities):
    shortlist = Shortlist.empty(replace(Treebank.of_words([["a"] * len(kept)]), heads=np.array(kept, np.int32)))
    list_block(shortlist, 0, 0, log_probabilities)
    return shortlist


def arcs_of(shortlist, place):
    arcs = slice(*shortlist.arc_starts[place : place + 2])
    return dict(zip(shortlist.heads[arcs].tolist(), shortlist.log_probabilities[arcs].tolist(), strict=True))


@given(
    st.integers(1, 5).flatmap(lambda size: st.lists(st.integers(-2 * size, size), min_size=size, max_size=size)),
    st.integers(1, 4),
    st.booleans(),
)
def test_the_tree_is_the_best_under_the_mean_that_keeps_the_given_heads(drawn, count, projective):
    kept = [max(head, NO_HEAD) for head in drawn]
    size = len(kept)
    options = product(*(range(size + 1) if head == NO_HEAD else [head] for head in kept))
    assume(trees := [heads for heads in options if heads.count(0) == 1 and not find_cycle(heads)])
    trees = [heads for heads in trees if projective and not has_crossing_arcs(heads)] or trees
    members = random_members(count, size, np.abs(drawn))
    mean = members.mean(0)
    best = max(trees, key=lambda heads: mean[range(size), heads].sum())

    shortlist = mean_shortlist([listed(kept, member) for member in members])
    heads, confidence = shortlist.trees("eisner" if projective else "chu-liu-edmonds")
    assert tuple(heads) == best
    expected = np.where(np.array(kept) == NO_HEAD, softmax(mean, 1)[range(size), best], 1)
    assert confidence == pytest.approx(expected, abs=1e-5)


def test_a_head_that_a_member_left_out_counts_as_its_least_likely_choice():
    size = 3 * CANDIDATES
    shortlists = [listed([NO_HEAD] * size, member) for member in random_members(3, size, 0)]
    mean = mean_shortlist(shortlists)
    assert len(mean.heads) == size * CANDIDATES
    for place in range(size):
        always_listed = {min(place, 1), place}  # The anchor, and the node before.
        lists = [arcs_of(shortlist, place) for shortlist in shortlists]
        floors = [min(arcs[head] for head in arcs.keys() - always_listed) for arcs in lists]
        union = sorted(set().union(*lists))
        scores = [np.mean([arcs.get(head, floor) for arcs, floor in zip(lists, floors, strict=True)]) for head in union]
        expected = dict(zip(union, log_softmax(scores), strict=True))
        others = sorted(expected.keys() - always_listed, key=expected.get, reverse=True)
        wanted = [*always_listed, *others][:CANDIDATES]
        assert arcs_of(mean, place) == pytest.approx({head: expected[head] for head in wanted}, abs=1e-4)
