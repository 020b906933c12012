"""Graph parsers decode around the arcs that they are given."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from arcsweep.annotation.trees import find_cycle, has_crossing_arcs
from arcsweep.family import Training, capabilities, find_family
from arcsweep.model.arcs import parse_tagged
from arcsweep.parsers.graph.shortlist import CANDIDATES, Shortlist
from arcsweep.treebank import NO_HEAD, Column, Treebank
from benchmarks.torch_decoding import list_block


def listed(kept, chances):
    shortlist = Shortlist.empty(replace(Treebank.of_words([["a"] * len(kept)]), heads=np.array(kept, np.int32)))
    list_block(shortlist, 0, 0, chances)
    return shortlist


@given(st.integers(1, 5).flatmap(lambda n: st.lists(st.integers(-n, n), min_size=n, max_size=n)), st.booleans())
def test_the_tree_is_the_best_that_keeps_the_given_heads(drawn, projective):
    kept, size = [max(head, NO_HEAD) for head in drawn], len(drawn)
    chances = np.random.default_rng(np.abs(drawn)).integers(-9, 0, (size, size + 1)).astype(np.float32)
    options = product(*(range(size + 1) if head == NO_HEAD else [head] for head in kept))
    assume(trees := [heads for heads in options if heads.count(0) == 1 and not find_cycle(heads)])
    trees = [heads for heads in trees if projective and not has_crossing_arcs(heads)] or trees
    totals = {heads: chances[range(size), heads].sum() for heads in trees}
    heads, confidence = listed(kept, chances).trees("eisner" if projective else "chu-liu-edmonds")
    assert totals[tuple(heads)] == max(totals.values())
    assert confidence == pytest.approx(
        np.where((np.array(kept) < 0) & (size > 1), np.exp(chances[range(size), heads]), 1)
    )


def test_a_long_sentence_lists_each_words_likeliest_heads_and_can_reach_a_kept_root():
    size, root = 3 * CANDIDATES, 50
    chances = -np.random.default_rng(0).random((size, size + 1), np.float32)
    chances[:, root] = -99
    shortlist = listed([0 if word == root else NO_HEAD for word in range(1, size + 1)], chances)
    for place in set(range(size)) - {root - 1}:
        others = [node for node in np.argsort(-chances[place]) if node not in (place, place + 1, root)]
        found = shortlist.heads[slice(*shortlist.arc_starts[place : place + 2])]
        assert set(found) == set(list(dict.fromkeys([root, place, *others]))[:CANDIDATES])
    heads = shortlist.trees("eisner")[0].tolist()
    assert (heads.count(0), heads.index(0) + 1, find_cycle(heads)) == (1, root, [])


@pytest.mark.parametrize("name", ["biaffine", "compact"])
def test_given_heads_and_labels_stay_and_the_rest_are_filled_in(name, sample, small_biaffine):
    family, keys = find_family(name), small_biaffine | {"min_steps": 0} if name == "biaffine" else {}
    *_, fit = family.fit(
        family.config_type(**keys, epochs=1), Training(sample.train.select(np.arange(9)), sample.vectors)
    )
    bank, places = sample.dev, np.arange(len(sample.dev.heads))
    is_kept, is_named = places % 3 > 0, places % 3 != 1  # A label with no head is not kept.
    given = replace(
        bank, heads=np.where(is_kept, bank.heads, NO_HEAD), labels=Column.of(np.where(is_named, "mine", "_").tolist())
    )
    arcs = parse_tagged(fit.parser, given, keep_arcs=True)[1]
    assert capabilities(name).keeps_arcs
    assert (arcs.heads == bank.heads)[is_kept].all()
    assert not (fit.parser.parse(bank.words_alone()).heads == bank.heads)[is_kept].all()
    assert [label == "mine" for label in arcs.labels.tolist()] == (is_kept & is_named).tolist()
    assert "_" not in arcs.labels.tolist()
    assert all(heads.count(0) == 1 and not find_cycle(heads) for heads in bank.split(arcs.heads.tolist()))
