from functools import cache
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from arcsweep.annotation.trees import find_cycle
from arcsweep.decoders import decode_sparse
from arcsweep.parsers.linear.candidates import CandidateArcs
from arcsweep.parsers.lowrank.marginals import marginals
from arcsweep.treebank import NO_HEAD, Treebank

SCORES = st.integers(1, 6).flatmap(
    lambda size: arrays(float, (size + 1, size), elements=st.integers(-9, 9), fill=st.nothing())
)


@cache
def all_trees(size, decoder):
    def crosses(heads):
        spans = sorted(sorted(arc) for arc in enumerate(heads, 1))
        return any(a < c < b < d for (a, b), (c, d) in combinations(spans, 2))

    trees = (heads for heads in product(range(size + 1), repeat=size) if heads.count(0) == 1 and not find_cycle(heads))
    return np.array([heads for heads in trees if decoder != "eisner" or not crosses(heads)])


def decode(scores, decoder, kept=NO_HEAD):
    """`scores` is indexed [head, dependent - 1]. A kept arc is the only one listed for its word."""
    heads, words = np.indices(scores.shape)
    listed = (heads != words + 1) & ((kept == NO_HEAD) | (heads == kept))
    return decode_sparse(words[listed], heads[listed], scores[listed], decoder)


def assert_best(decoded, scores, trees):
    totals = scores[trees, np.arange(scores.shape[1])].sum(1)
    assert totals[(trees == decoded).all(1)].tolist() == [totals.max()]


@pytest.mark.parametrize("decoder", ["eisner", "chu-liu-edmonds"])
@given(SCORES)
def test_the_decoder_finds_a_best_tree(decoder, scores):
    assert_best(decode(scores, decoder), scores, all_trees(scores.shape[1], decoder))


@pytest.mark.parametrize("decoder", ["eisner", "chu-liu-edmonds"])
@given(SCORES, st.integers(0, 2**32))
def test_the_decoder_finds_a_best_tree_around_kept_arcs(decoder, scores, seed):
    """If no projective tree has the kept arcs, any tree will do for Eisner too."""
    rng, size = np.random.default_rng(seed), scores.shape[1]
    kept = np.where(rng.random(size) < 0.5, rng.choice(all_trees(size, "any")), NO_HEAD)
    own, any_kind = (
        trees[((trees == kept) | (kept == NO_HEAD)).all(1)]
        for trees in (all_trees(size, decoder), all_trees(size, "any"))
    )
    assert_best(decode(scores, decoder, kept), scores, own if len(own) else any_kind)


@pytest.mark.parametrize("decoder", ["eisner", "chu-liu-edmonds"])
def test_kept_arcs_may_force_two_roots_but_not_a_cycle(decoder):
    assert decode(np.zeros((4, 3)), decoder, np.array([0, 0, NO_HEAD])).tolist() in ([0, 0, 1], [0, 0, 2])
    with pytest.raises(ValueError, match="cycle"):
        decode(np.zeros((4, 3)), decoder, np.array([2, 1, NO_HEAD]))


@given(SCORES)
def test_marginals_are_those_of_a_sum_over_every_projective_tree(scores):
    size = scores.shape[1]
    bank, trees = Treebank.of_words([["word"] * size]), all_trees(size, "eisner")
    arcs = CandidateArcs.within_reach(bank, np.ones(size, bool), bank.heads)
    weights = np.exp(scores[trees, np.arange(size)].sum(1))
    total, shares = marginals(arcs, scores[arcs.heads, arcs.words].astype(np.float32), bank.starts, np.array([True]))
    assert total == pytest.approx(np.log(weights.sum()), abs=1e-4)
    assert shares == pytest.approx(weights @ (trees[:, arcs.words] == arcs.heads) / weights.sum(), abs=1e-5)
