"""What the compact family does beyond the contract of all families."""

import os
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import arcsweep
from arcsweep.annotation.blocks import MAX_WORDS
from arcsweep.annotation.trees import find_cycle
from arcsweep.evaluation.scoring import tally
from arcsweep.family import Training
from arcsweep.mapper.config import THRESHOLDS, MapperConfig
from arcsweep.model import Model
from arcsweep.model.manifest import Manifest
from arcsweep.nn.spelling import KINDS, ngrams_of
from arcsweep.parsers.graph.compact.config import CompactConfig
from arcsweep.parsers.graph.compact.parser import CompactParser
from arcsweep.parsers.graph.compact.quick_quantising import quantised_both_ways
from arcsweep.parsers.graph.compact.recurrence import cpu_bilstm
from arcsweep.parsers.graph.integer.products import QuantisedLinear, multiply
from arcsweep.parsers.graph.scorer import bilstm
from arcsweep.tokeniser.training import fit_tokeniser
from arcsweep.treebank import NO_HEAD, Column, concatenate
from benchmarks.compact import TorchParser

SMALL = {"word_dim": 33, "lstm": 21, "arc_dim": 19, "label_dim": 17, "epochs": 9, "learning_rate": 2e-2}  # All odd.


@pytest.fixture(scope="module")
def fit(sample):
    def start(keys=(), **training):
        training = {"bank": sample.train.select(np.arange(30)), "vectors": sample.vectors} | training
        return CompactParser.fit(CompactConfig(**SMALL | dict(keys)), Training(**training))

    return start


@pytest.fixture(scope="module")
def parser(fit):
    return list(fit())[-1].parser


@pytest.fixture(scope="module")
def folder(parser, sample, tmp_path_factory):
    folder, tokeniser = tmp_path_factory.mktemp("compact") / "model", fit_tokeniser(sample.corpus.train[:5])
    Model(Manifest(family="compact"), sample.vectors, tokeniser, None, parser).save(folder)
    return folder


def las(parser, gold):
    arcs = parser.parse(gold.words_alone())
    return tally(gold, replace(gold, heads=arcs.heads, labels=arcs.labels)).scores()["las"]


@settings(max_examples=40)
@given(st.integers(0, 9), st.integers(1, 700), st.integers(1, 150), st.sampled_from([1e-20, 1, 1e20]), st.booleans())
def test_integer_products_are_near_exact_ones_and_never_overflow(rows, size, outputs, scale, is_extreme):
    rng = np.random.default_rng(0)
    draw = np.ones if is_extreme else lambda shape: rng.normal(size=shape)
    inputs, weights, bias = (
        np.float32(one) for one in (scale * draw((rows, size)), draw((outputs, size)), scale * draw(outputs))
    )
    found = multiply(inputs, QuantisedLinear.of(weights, bias))[:rows, :outputs]
    exact = inputs.astype(float) @ weights.T + bias
    np.testing.assert_allclose(found, exact, rtol=1e-3, atol=2e-3 * scale * size**0.5)


def test_products_are_right_on_a_processor_with_narrow_registers():
    code = (
        "import numpy as np; from arcsweep.parsers.graph.integer.products import *\n"
        "x, w = np.random.default_rng(0).normal(size=(2, 37, 37)).astype('f')\n"
        "print(COLUMNS, abs(multiply(x, QuantisedLinear.of(w, w[0]))[:37, :37] - x @ w.T - w[0]).max() < 0.02)"
    )
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert done.stdout.split() == ["8", "True"], done.stderr


@given(st.lists(st.text("abé", max_size=7), min_size=2, max_size=2))
def test_two_words_share_just_the_ngrams_that_they_have_in_common(words):
    starts, hashes = ngrams_of(words, 4)
    found = [set(hashes[start + KINDS : end]) for start, end in pairwise(starts)]
    listed = [
        {(word[at : at + n], at == 0, at + n == len(word)) for n in (2, 3, 4) for at in range(len(word) - n + 1)}
        for word in words
    ]
    assert [len(found[0]), len(found[0] & found[1])] == [len(listed[0]), len(listed[0] & listed[1])]


@pytest.mark.parametrize("layers", [1, 3])
def test_it_parses_as_its_torch_network_does(fit, sample, layers):
    parser = list(fit({"layers": layers, "epochs": 4}))[-1].parser
    long = replace(sample.dev, starts=sample.dev.starts[[0, 9, -1]]).select(np.array([0]))
    bank = concatenate([sample.dev, long]).words_alone()
    ours, theirs = parser.parse(bank), TorchParser(parser).parse(bank)
    for name in ("heads", "labels"):
        assert np.mean(np.array(getattr(ours, name).tolist()) == getattr(theirs, name).tolist()) > 0.995
    assert np.mean(np.array(ours.tags[1].tolist()) == theirs.tags[1].tolist()) > 0.995
    assert np.quantile(abs(ours.confidence - theirs.confidence), 0.99) < 2e-3


def test_a_model_tags_and_parses_without_torch(folder, sample):
    code = (
        "import arcsweep, sys; model = arcsweep.load(sys.argv[1]); (tree,) = model.parse([sys.argv[2:]])\n"
        "from arcsweep.parsers.ensemble.parser import EnsembleParser; from arcsweep.treebank import Treebank\n"
        "EnsembleParser.of([model.parser] * 2).parse(Treebank.of_words([sys.argv[2:]]))\n"
        "print(*tree.xpos, 'torch' in sys.modules)"
    )
    first = sample.train.select(np.array([0]))
    line = [sys.executable, "-c", code, folder, *first.forms.tolist()]
    assert subprocess.check_output(line, text=True).split() == [*first.xpos.tolist(), "False"]


def test_the_longest_sentence_gets_a_tree(folder):
    (tree,) = arcsweep.load(folder).parse([["a"] * MAX_WORDS])
    assert (len(tree.heads), tree.heads.count(0), find_cycle(tree.heads)) == (MAX_WORDS, 1, [])


def test_a_fit_that_is_stopped_and_continued_ends_as_one_that_ran_through(fit, tmp_path):
    *_, whole = fit({"epochs": 3})
    next(fit({"epochs": 3}, state=tmp_path))
    continued = list(fit({"epochs": 3}, state=tmp_path))
    assert [one.progress for one in continued] == [2 / 3, 1]
    np.testing.assert_equal(continued[-1].parser.weights, whole.parser.weights)


def test_it_learns_from_trees_of_which_none_is_whole(fit, sample):
    bank = sample.train.select(np.arange(40))
    is_blank = np.arange(len(bank.heads)) % 2 == 0
    labels = Column.of(np.where(is_blank, "_", bank.labels.tolist()).tolist())
    *_, last = fit(bank=replace(bank, heads=np.where(is_blank, NO_HEAD, bank.heads), labels=labels))
    assert las(last.parser, sample.dev) > 70


def test_it_learns_from_labelled_shards_a_few_at_a_time(fit, sample, monkeypatch):
    monkeypatch.setattr("arcsweep.family.PORTION_WORDS", 150)
    gold, shards = (
        sample.train.select(np.arange(2)),
        [sample.train.select(np.arange(at, at + 8)) for at in range(2, 42, 8)],
    )
    *_, alone = fit(bank=gold)
    *_, taught = fit({"epochs": 25}, bank=gold, labelled=shards, labelled_words=sum(len(one.heads) for one in shards))
    assert las(taught.parser, sample.dev) > las(alone.parser, sample.dev) + 10


def test_a_mapper_gives_unseen_words_vectors_that_the_network_reads(parser, sample, tmp_path):
    mapped = parser.fit_mapper(MapperConfig(method="linear"), THRESHOLDS["t3"])
    mapped.save(tmp_path)
    loaded, bank = CompactParser.load(tmp_path, sample.vectors), sample.dev.words_alone()
    before, after = loaded.unmapped().parse(bank), loaded.parse(bank)
    assert {*zip(before.sources.tolist(), after.sources.tolist(), strict=True)} >= {("unknown", "mapped")}
    np.testing.assert_array_equal(after.confidence, mapped.parse(bank).confidence)
    np.testing.assert_array_equal(before.confidence, parser.parse(bank).confidence)
    assert (after.confidence != before.confidence).any()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_training_on_cuda_is_as_good(fit, parser, sample):
    assert las(list(fit(device="cuda"))[-1].parser, sample.dev) > las(parser, sample.dev) - 5


@pytest.mark.parametrize(("size", "lengths"), [(1, [1]), (21, [8, 8, 5, 2, 1]), (64, [3] * 9)])
def test_the_lstm_that_trains_on_a_cpu_has_the_states_and_gradients_of_torchs(size, lengths):
    torch.manual_seed(0)
    lstms = torch.nn.ModuleList(torch.nn.LSTM(7, size, batch_first=True) for _ in range(2))
    nodes = torch.randn(len(lengths), lengths[0] + 1, 7, requires_grad=True)
    is_node = torch.arange(lengths[0] + 1) <= torch.tensor(lengths)[:, None]
    weights = torch.randn(*is_node.shape, 2 * size)

    def states_and_gradients(layer):
        states = layer(*lstms, nodes, is_node[:, 1:]) * is_node[..., None]
        return [states, *torch.autograd.grad((states * weights).sum(), [nodes, *lstms.parameters()])]

    for ours, theirs in zip(states_and_gradients(cpu_bilstm), states_and_gradients(bilstm), strict=True):
        assert (ours - theirs).norm() < 2e-3 * theirs.norm()


@settings(max_examples=20)
@given(st.integers(1, 700), st.integers(1, 150), st.sampled_from([1e-20, 1, 1e10]), st.booleans())
def test_weights_quantised_for_training_multiply_both_ways_and_never_overflow(outputs, inputs, scale, is_extreme):
    rng = np.random.default_rng(0)
    draw = np.ones if is_extreme else lambda shape: rng.normal(size=shape)
    weights = np.float32(scale * draw((outputs, inputs)))
    for layer, matrix in zip(quantised_both_ways(weights), [weights.T, weights], strict=True):
        rows = np.float32(draw((3, len(matrix))))
        found = multiply(rows, layer)[:3, : matrix.shape[1]]
        np.testing.assert_allclose(found, rows @ matrix, rtol=2e-3, atol=5e-3 * scale * len(matrix) ** 0.5)


@pytest.mark.parametrize(
    ("epochs", "gold", "words", "passes"),
    [(None, 5_000, 5_000, 30), (None, 360_000, 360_000, 11), (8, 360_000, 360_000, 8), (8, 5_000, 20_000, 4)],
)
def test_more_words_get_fewer_passes_unless_they_are_gold_and_epochs_is_set(epochs, gold, words, passes):
    assert CompactConfig(epochs=epochs).passes(gold, words) == passes
