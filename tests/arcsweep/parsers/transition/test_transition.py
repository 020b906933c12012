import math
from copy import deepcopy
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
import torch

from arcsweep.annotation.trees import find_cycle
from arcsweep.errors import InputError
from arcsweep.evaluation.scoring import tally
from arcsweep.family import Training
from arcsweep.mapper.config import THRESHOLDS, MapperConfig
from arcsweep.nn.vocabulary import UNKNOWN
from arcsweep.parsers.transition.config import TransitionConfig
from arcsweep.parsers.transition.decoder import BEAM_MARGIN
from arcsweep.parsers.transition.lexicon import TransitionLexicon
from arcsweep.parsers.transition.network import TransitionInputs, TransitionNetwork
from arcsweep.parsers.transition.parser import TransitionParser
from arcsweep.parsers.transition.reachable import reachable_trees
from arcsweep.parsers.transition.system import oracle
from arcsweep.treebank import Column, Treebank

SMALL = {"hidden": 32, "tag_dim": 8, "epochs": 3, "min_steps": 0, "learning_rate": 0.01}
RICH = {"projection": 12, "fixed_vectors": True, "spelling": True, "word_slots": "near"}


class PlainState:
    """Arc-standard, with Chen and Manning's features spelt out. Words count from 1, and None is no node."""

    def __init__(self, size, label_count):
        self.stack, self.buffer, self.label_count = [0], list(range(1, size + 1)), label_count
        self.heads, self.labels, self.confidence = [0] * size, [label_count] * size, [1] * size

    def undecided(self):
        while len(self.stack) < 3 and self.buffer:
            self.apply(0)
        return len(self.stack) > 2

    def apply(self, move):
        if move == 0:
            self.stack.append(self.buffer.pop(0))
        else:
            dependent = self.stack.pop(-2 if move <= self.label_count else -1)
            self.heads[dependent - 1], self.labels[dependent - 1] = self.stack[-1], (move - 1) % self.label_count

    def weigh(self, move, chances):
        """Each of the top two words is attached by this move, or passed over."""
        for side, word in enumerate(self.stack[-2:]):
            moves = range(1 + side * self.label_count, 1 + (side + 1) * self.label_count)
            self.confidence[word - 1] *= chances[moves].sum() if move in moves else 1 - chances[moves].sum()

    def child(self, word, side, rank):
        children = [child for child, head in enumerate(self.heads, 1) if head == word and (child - word) * side > 0]
        return [*children[::-side], None, None][rank]

    def features(self, first, total):
        """The nodes, numbered within a treebank of `total` words, and the labels."""
        nodes = [*self.stack[:-4:-1], *[*self.buffer, None, None, None][:3]]
        for word in nodes[:2]:
            nodes += [self.child(word, side, rank) for side in (-1, 1) for rank in (0, 1)]
            nodes += [self.child(self.child(word, side, 0), side, 0) for side in (-1, 1)]
        labels = [self.labels[node - 1] if node else self.label_count for node in nodes[6:]]
        return [total + 1 if node is None else first + node - 1 if node else total for node in nodes], labels


def projective_trees(size):
    for heads in product(range(size + 1), repeat=size):
        if heads.count(0) == 1 and not find_cycle(heads):
            spans = sorted(sorted(arc) for arc in enumerate(heads, 1))
            if not any(a < c < b < d for (a, b), (c, d) in combinations(spans, 2)):
                yield list(heads)


def bank_of(trees):
    heads = np.concatenate(trees).astype(np.int32)
    labels = Column.of("arc" if head else "top" for head in heads)
    return replace(Treebank.of_words([["word"] * len(tree) for tree in trees]), heads=heads, labels=labels)


def fit(sample, device="cpu", state=None, **settings):
    training = Training(sample.train.select(np.arange(150)), sample.vectors, device=device, state=state)
    return TransitionParser.fit(TransitionConfig(**SMALL | settings), training)


def uas(parser, bank):
    arcs = parser.parse(bank.without_arcs())
    return tally(bank, replace(bank, heads=arcs.heads, labels=arcs.labels)).scores()["uas"]


@pytest.fixture(scope="module")
def parser(sample):
    return list(fit(sample, min_count=1))[-1].parser


@pytest.mark.parametrize("size", range(1, 7))
def test_the_oracle_rebuilds_every_projective_tree(size):
    trees = list(projective_trees(size))
    assert len(trees) == math.comb(3 * size - 2, size - 1) // size
    bank = bank_of(trees)
    labels = np.where(bank.heads, np.random.default_rng(size).integers(3, size=len(bank.heads)), 3).astype(np.int32)
    decisions = zip(*(part.tolist() for part in oracle(bank.starts, bank.heads, labels, 3)), strict=True)
    for number, (heads, tree_labels) in enumerate(zip(trees, bank.split(labels.tolist()), strict=True)):
        state = PlainState(size, 3)
        while state.undecided():
            nodes, node_labels, move = next(decisions)
            assert (nodes, node_labels) == state.features(number * size, len(labels))
            state.apply(move)
        assert (state.heads, state.labels) == (heads, tree_labels)
    assert next(decisions, None) is None


def test_the_oracle_refuses_crossing_arcs():
    bank = bank_of([[3, 4, 0, 3]])
    with pytest.raises(ValueError, match="projective"):
        oracle(bank.starts, bank.heads, np.zeros(4, np.int32), 1)


def test_trees_out_of_reach_are_lifted_joined_or_skipped_and_counted():
    bank, changes = reachable_trees(bank_of([[3, 4, 0, 3], [0, 0, 2], [2, 0, -1], [2, 0]]))
    assert bank.split(bank.heads.tolist()) == [[3, 3, 0, 3], [0, 1, 2], [2, 0]]
    assert bank.split(bank.labels.tolist())[1] == ["top", "dep", "arc"]
    assert changes == {"skipped_sentences": 1, "lifted_sentences": 1}
    with pytest.raises(InputError, match="two or more words"):
        reachable_trees(bank_of([[0], [-1, 0]]))


def plain_search(log_chances, size, label_count, width):
    """The best of each kind of move continues a parse. The beam keeps those that are near the best."""
    beam = [(0, PlainState(size, label_count))]
    for _ in range(2 * size - 1):
        grown = []
        for total, state in beam:
            options = [(0, 0)]
            if len(state.stack) > 2:
                gains = log_chances(state)
                moves = [0, *(start + gains[start : start + label_count].argmax() for start in (1, 1 + label_count))]
                options = [(gains[move], move) for move in moves]
            for gain, move in options:
                if gain > -math.inf:
                    grown.append((total + gain, after := deepcopy(state)))
                    if len(state.stack) > 2:
                        after.weigh(move, np.exp(gains))
                    after.apply(move)
        grown.sort(key=lambda parse: -parse[0])
        beam = [parse for parse in grown[:width] if parse[0] > grown[0][0] - BEAM_MARGIN]
    return beam[0][1]


@pytest.mark.parametrize("settings", [{"activation": "cube"}, {}, {"beam": 3}, RICH, RICH | {"beam": 2}], ids=str)
def test_the_compiled_decoder_agrees_with_the_torch_model(sample, settings):
    """Random weights make every feature matter, and reach states that a trained parser never would."""
    config, rng = TransitionConfig(**SMALL | settings), np.random.default_rng(0)
    lexicon, bank = (
        TransitionLexicon.of(sample.train, sample.vectors, 1, config.spelling),
        sample.dev.select(np.arange(20)),
    )
    network = TransitionNetwork(config, lexicon, sample.vectors).eval().requires_grad_(False)
    weights = {name: rng.normal(0, 0.3, one.shape).astype(np.float32) for name, one in network.state_dict().items()}
    network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    parser = TransitionParser(config, lexicon, weights, sample.vectors)

    words = TransitionInputs(config, lexicon, sample.vectors, bank.forms, "cpu")
    embedded = network.embed(*words.look_up(words.node_entries(np.zeros(len(bank.heads), bool))))
    upos, xpos = (torch.from_numpy(row).long() for row in lexicon.tag_rows(bank))
    heads, labels, confidence = [], [], []

    def log_chances(state):
        nodes, node_labels = (torch.tensor([part]) for part in state.features(len(heads), len(bank.heads)))
        scores = network(embedded, nodes[:, config.word_nodes], upos[nodes], xpos[nodes], node_labels)
        return scores[0].log_softmax(0).numpy()

    for size in bank.lengths.tolist():
        state = plain_search(log_chances, size, len(lexicon.labels), config.beam)
        heads, confidence = heads + state.heads, confidence + state.confidence
        labels += [[*lexicon.labels, "root"][label] for label in state.labels]
    for _ in ("with new rows", "with the rows that it kept"):
        arcs = parser.parse(bank.without_arcs())
        assert (arcs.heads.tolist(), arcs.labels.tolist()) == (heads, labels)
        assert arcs.confidence == pytest.approx(confidence, abs=0.02)  # The decoder leaves out negligible moves.


@pytest.mark.parametrize("value", [0, 1e30, -1e30, math.nan])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("beam", [1, 4])
def test_any_weights_give_one_tree_with_one_root(sample, parser, value, beam):
    weights = {name: array * np.float32(value) for name, array in parser.weights.items()}
    broken = replace(parser, config=TransitionConfig(**SMALL, beam=beam), weights=weights)
    for heads in sample.dev.split(broken.parse(sample.dev.without_arcs()).heads.tolist()):
        assert heads.count(0) == 1
        assert not find_cycle(heads)


@pytest.mark.parametrize("stop", [1, 2, 3])
def test_a_fit_that_is_stopped_and_continued_equals_one_that_ran_through(sample, parser, tmp_path, stop):
    first = fit(sample, state=tmp_path, min_count=1)
    assert [next(first).progress for _ in range(stop)][-1] == stop / 3
    rest = list(fit(sample, state=tmp_path, min_count=1))
    assert [found.progress for found in rest] == ([2 / 3, 1] if stop == 1 else [1])
    np.testing.assert_equal(rest[-1].parser.weights, parser.weights)


def test_the_unknown_vector_is_trained_even_when_every_word_is_kept(sample, parser):
    frozen = list(fit(sample, min_count=1, epochs=1, vector_learning_rate=0))[-1].parser
    assert np.abs(parser.weights["words"][UNKNOWN] - frozen.weights["words"][UNKNOWN]).max() > 0.01
    np.testing.assert_allclose(frozen.embed(["the"])[0], frozen.initial_vectors(["the"]), rtol=1e-6)


@pytest.mark.parametrize("name", THRESHOLDS)
def test_thresholds_choose_the_words_that_are_kept_learnt_from_and_mapped(sample, name):
    thresholds, seen = THRESHOLDS[name], sample.train.select(np.arange(150)).forms.tolist()
    parser = next(fit(sample, min_count=thresholds.parser)).parser
    mapped = parser.fit_mapper(MapperConfig(method="knn"), thresholds)
    counts = {key: seen.count(key) for key in sample.vectors.keys}
    assert set(parser.vocabulary()) == {key for key, count in counts.items() if count >= thresholds.parser}
    assert len(mapped.mapper.weights["shifts"]) == sum(count >= thresholds.training for count in counts.values())

    vectors, sources = mapped.embed([*counts, "no-vector"])
    rare = np.array([count < thresholds.mapping for count in counts.values()])
    assert sources.tolist() == [*np.where(rare, "mapped", "trained"), "unknown"]
    expected = np.where(rare[:, None], mapped.mapper(parser.initial_vectors([*counts])), parser.embed([*counts])[0])
    np.testing.assert_allclose(vectors, [*expected, parser.weights["words"][UNKNOWN]], atol=1e-5)
    assert "mapped" not in mapped.unmapped().embed([*counts])[1].tolist()


def test_a_mapper_is_saved_with_its_parser(sample, parser, tmp_path):
    mapped = parser.fit_mapper(MapperConfig(hidden=8, iterations=5), THRESHOLDS["tinf"])
    mapped.save(tmp_path)
    loaded = TransitionParser.load(tmp_path, sample.vectors)
    np.testing.assert_array_equal(loaded.embed(sample.vectors.keys)[0], mapped.embed(sample.vectors.keys)[0])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_training_on_cuda_is_as_good_and_continues_on_a_cpu(sample, parser, tmp_path):
    *_, last = fit(sample, "cuda", min_count=1)
    next(fit(sample, "cuda", tmp_path, min_count=1))
    *_, continued = fit(sample, "cpu", tmp_path, min_count=1)
    assert min(uas(last.parser, sample.dev), uas(continued.parser, sample.dev)) > uas(parser, sample.dev) - 5
