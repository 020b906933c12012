"""Swapped sentences are compared with a plain reading of the trees that they were made from."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from arcsweep.nn.swapping import Subtrees
from arcsweep.treebank import NO_HEAD, Column, Treebank


def random_trees(rng):
    """Forty random trees, many with crossing arcs. The first lacks one head, and some arcs lack a label."""
    trees = []
    for length in rng.integers(2, 9, 40):
        order = rng.permutation(length)
        heads = np.zeros(length, np.int32)
        for place, word in enumerate(order[1:], 1):
            heads[word] = 1 + rng.choice(order[:place])
        trees.append(heads)
    trees[0][0] = NO_HEAD
    bank = Treebank.of_words([["word"] * len(heads) for heads in trees])
    labels = Column.of(rng.choice(["obj", "nmod", "_"], len(bank.heads), p=[0.45, 0.45, 0.1]))
    return replace(bank, heads=np.concatenate(trees), labels=labels)


def nested(words, heads, top):
    """A subtree as its top word, and the subtrees to its left and to its right."""
    dependents = [place for place, head in enumerate(heads) if head == top + 1]
    left = tuple(nested(words, heads, place) for place in dependents if place < top)
    right = tuple(nested(words, heads, place) for place in dependents if place > top)
    return words[top], left, right


def sentences(starts, words, heads):
    return list(zip(np.split(words, starts[1:-1]), np.split(heads, starts[1:-1]), strict=True))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("rate", [0.3, 1])
def test_each_new_tree_is_an_old_one_in_which_whole_subtrees_gave_way_to_their_like(seed, rate):
    rng = np.random.default_rng(seed)
    bank = random_trees(rng)
    labels = bank.labels.tolist()
    old_sentences = sentences(bank.starts, np.arange(len(bank.heads)), bank.heads)
    subtree_at = {word: nested(words, heads, top) for words, heads in old_sentences for top, word in enumerate(words)}
    hangs_from_right = {
        word: heads[place] > place + 1 for words, heads in old_sentences for place, word in enumerate(words)
    }
    counts = Counter()

    def check(old, new):
        if old[0] != new[0]:
            assert new == subtree_at[new[0]]
            assert labels[old[0]] == labels[new[0]] != "_"
            assert hangs_from_right[old[0]] == hangs_from_right[new[0]]
            counts["swaps"] += 1
            return
        for side in (1, 2):
            for pair in zip(old[side], new[side], strict=True):
                check(*pair)

    def size(subtree):
        return 1 + sum(map(size, subtree[1] + subtree[2]))

    new_sentences = sentences(*Subtrees.of(bank).swapped(rate, rng))
    assert np.array_equal(new_sentences[0], old_sentences[0])
    for (old_words, old_heads), (words, heads) in zip(old_sentences[1:], new_sentences[1:], strict=True):
        (root,) = np.flatnonzero(heads == 0)
        tree = nested(words, heads, root)
        assert size(tree) == len(words)
        assert [tree[0]] == list(old_words[old_heads == 0])
        check(subtree_at[tree[0]], tree)
    assert counts["swaps"] > 10


def test_at_a_rate_of_zero_the_sentences_stay_as_they_are():
    rng = np.random.default_rng(0)
    bank = random_trees(rng)
    swapped = Subtrees.of(bank).swapped(0, rng)
    assert np.array_equal(swapped.starts, bank.starts)
    assert np.array_equal(swapped.words, np.arange(len(bank.heads)))
    assert np.array_equal(swapped.heads, bank.heads)


def test_sentences_of_one_word_have_nothing_to_swap():
    bank = replace(Treebank.of_words([["Yes"], ["No"]]), heads=np.zeros(2, np.int32))
    swapped = Subtrees.of(bank).swapped(1, np.random.default_rng(0))
    assert swapped.words.tolist() == [0, 1]
