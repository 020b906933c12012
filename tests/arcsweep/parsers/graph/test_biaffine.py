"""What the biaffine family does beyond the contract of all families."""

import json
import pickle
import shutil
import subprocess
import sys
from copy import deepcopy
from dataclasses import replace
from itertools import accumulate, pairwise
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

import arcsweep
from arcsweep.annotation.blocks import MAX_WORDS
from arcsweep.annotation.trees import find_cycle
from arcsweep.decoders import decode_sparse
from arcsweep.errors import InputError
from arcsweep.evaluation.scoring import tally
from arcsweep.family import Training
from arcsweep.files.hashes import folder_hash
from arcsweep.model import Model
from arcsweep.model.arcs import parse_tagged
from arcsweep.model.manifest import Manifest
from arcsweep.nn.encoders import EncoderCopy, check_encoder
from arcsweep.nn.packed import PackedEncoder
from arcsweep.nn.pieces import PieceCutter, batches_by_pieces
from arcsweep.nn.torch_encoder import TorchEncoder
from arcsweep.parsers.graph.biaffine.config import BiaffineConfig
from arcsweep.parsers.graph.biaffine.parser import BiaffineParser
from arcsweep.tokeniser.training import fit_tokeniser
from arcsweep.treebank import Column, Treebank
from arcsweep.vectors import Vectors
from benchmarks.torch_biaffine import TorchBiaffine
from platform.store.home import Home
from platform.sweep.spec.models import Parent
from platform.sweep.spec.request import Request


def reads_of(batch):
    """For each word, the ids at which it is read."""
    ids = [batch.windows[window][place] for window, place in zip(batch.read_windows, batch.read_places, strict=True)]
    return [ids[start:end] for start, end in pairwise(batch.read_starts)]


@pytest.fixture(scope="module")
def small_biaffine(small_biaffine, tmp_path_factory):
    """The same encoder, with a piece of another script in place of its mask."""
    folder = shutil.copytree(small_biaffine["encoder"], tmp_path_factory.mktemp("cyrillic") / "encoder")
    pieces = transformers.AutoTokenizer.from_pretrained(folder).get_vocab()
    pieces["да"] = pieces.pop("[MASK]")
    transformers.BertTokenizer(pieces, do_lower_case=False, mask_token="[PAD]").save_pretrained(folder)
    return small_biaffine | {"encoder": str(folder)}


@pytest.fixture(scope="module")
def fit(sample, small_biaffine):
    def start(device="cpu", state=None, bank=None, **keys):
        training = Training(bank or sample.train.select(np.arange(30)), Vectors.none(), 0, device, state)
        return BiaffineParser.fit(BiaffineConfig(**small_biaffine | keys), training)

    return start


@pytest.fixture(scope="module")
def parser(fit):
    return list(fit())[-1].parser


@pytest.fixture(scope="module")
def folder(parser, sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("biaffine") / "Zoë's model [1]"
    Model(Manifest(family="biaffine"), Vectors.none(), fit_tokeniser(sample.corpus.train[:5]), None, parser).save(
        folder
    )
    return folder


@settings(max_examples=30)
@given(st.lists(st.lists(st.integers(1, 4), min_size=1, max_size=90), min_size=1, max_size=3))
def test_every_word_is_read_in_a_window_that_fits_with_its_context_around_it(parser, sizes):
    sentences = [
        [list(range(10 + end - size, 10 + end)) for size, end in zip(one, accumulate(one), strict=True)]
        for one in sizes
    ]
    batch, limit = PieceCutter(parser.encoder.vocabulary, 4).batch(sentences), parser.encoder.vocabulary.window
    assert max(map(len, batch.windows)) <= limit
    words = [(word, words[-1][-1]) for words in sentences for word in words]
    for (word, last_piece), number, place in zip(words, batch.read_windows, batch.read_places, strict=True):
        window = batch.windows[number]
        assert (window[place], window[0], window[-1]) == (word[0], 2, 3)  # Between [CLS] and [SEP].
        reach = limit // 5
        assert set(range(max(word[0] - reach, 10), min(word[0] + reach, last_piece) + 1)) <= set(window)


@pytest.mark.parametrize("most", [1, 3])
def test_a_word_that_is_read_beyond_its_first_piece_keeps_its_last_in_any_window(parser, most):
    vocabulary = parser.encoder.vocabulary
    bank = Treebank.of_words([["the", "éeeee,the", "ée", "é"] * 30, ["éee"]])
    words = [word for sentence in PieceCutter(vocabulary, 100).cut(bank) for word in sentence]
    ends, mean = (PieceCutter(vocabulary, most, pooling) for pooling in ("ends", "mean"))
    batch = ends.batch(ends.cut(bank))
    assert len(batch.windows) > len(bank)
    assert max(map(len, words)) > most == max(len(word) for word in ends.cut(bank)[0])
    assert reads_of(batch) == [[word[0 if most > 1 else -1], word[-1]] for word in words]
    assert reads_of(mean.batch(mean.cut(bank))) == [word[:-1][: most - 1] + word[-1:] for word in words]


def test_a_saved_parser_goes_on_reading_words_as_it_was_trained_to(fit, tmp_path):
    (trained,) = (stage.parser for stage in fit(pooling="ends", min_steps=0, epochs=1))
    trained.save(tmp_path)
    bank = Treebank.of_words([["the", "éee", "ée"]])
    chances = pytest.approx(BiaffineParser.load(tmp_path, Vectors.none()).parse(bank).confidence, abs=1e-6)
    assert trained.parse(bank).confidence == chances
    assert (
        replace(trained, config=trained.config.model_copy(update={"pooling": "first"})).parse(bank).confidence
        != chances
    )


def test_a_stored_parser_keeps_its_reading_when_it_is_fine_tuned_and_saved(exported, parser, sample, tmp_path):
    stored = arcsweep.load(exported / "biaffine").parser
    assert parser.config.skip_word_marks
    assert not stored.config.skip_word_marks
    asked = stored.config.model_copy(update={"skip_word_marks": True, "pooling": "ends", "epochs": 1, "min_steps": 0})
    *_, fit = BiaffineParser.fit(asked, Training(sample.train.select(np.arange(3)), Vectors.none(), start=stored))
    fit.parser.save(tmp_path)
    tuned = BiaffineParser.load(tmp_path, Vectors.none()).config
    assert (tuned.skip_word_marks, tuned.pooling) == (False, "first")


def test_a_copy_still_reads_special_tokens_as_text(parser):
    bank = Treebank.of_words([["[SEP]"]])
    assert PieceCutter(deepcopy(parser).encoder.vocabulary, 4).cut(bank) == PieceCutter(
        parser.encoder.vocabulary, 4
    ).cut(bank)


def test_a_model_without_hashes_refuses_another_models_layers(exported, folder, tmp_path):
    mixed = shutil.copytree(exported / "biaffine", tmp_path / "mixed")
    shutil.copy(folder / "parser/layers.safetensors", mixed / "parser")
    with pytest.raises(InputError, match=r"layers\.safetensors does not fit"):
        arcsweep.load(mixed)


def test_batches_hold_every_sentence_once_and_need_little_padding():
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 60, 2000)
    batches = list(batches_by_pieces([[[0]] * length for length in lengths], 400, rng))
    assert sorted(np.concatenate(batches)) == list(range(2000))
    assert max(lengths[batch].sum() for batch in batches) < 460
    assert sum(lengths[batch].max() * len(batch) for batch in batches) < 1.15 * lengths.sum()


def test_trees_are_the_best_under_all_the_torch_networks_scores(parser, sample):
    bank, network = sample.dev.select(np.arange(10)), TorchBiaffine(parser)
    for words, heads in zip(network.cutter.cut(bank), bank.split(parser.parse(bank).heads.tolist()), strict=True):
        scores = network.layers.arcs(*network.nodes([words]))[0].detach().numpy()
        arcs = np.nonzero(np.isfinite(scores))
        assert decode_sparse(*arcs, scores[arcs], "eisner").tolist() == heads
    ours, theirs = parser.parse(bank), network.parse(bank)
    assert (ours.labels.tolist(), ours.tags[1].tolist()) == (theirs.labels.tolist(), theirs.tags[1].tolist())
    assert ours.confidence == pytest.approx(theirs.confidence, abs=0.01)


def test_a_corpus_with_many_crossing_arcs_gets_the_decoder_that_can_make_them(fit, parser):
    bank = replace(Treebank.of_words([list("abcd")]), heads=np.array([3, 4, 0, 3], np.int32))
    assert next(fit(bank=bank, min_steps=0)).parser.config.decoder == "chu-liu-edmonds"
    assert parser.config.decoder == "eisner"


@pytest.mark.parametrize("tuning", ["frozen", "adapters", "full"])
def test_a_fit_that_is_stopped_and_continued_ends_as_one_that_ran_through(fit, tmp_path, tuning):
    *_, whole = fit(min_steps=0, tuning=tuning)
    next(fit(state=tmp_path, min_steps=0, tuning=tuning))
    continued = list(fit(state=tmp_path, min_steps=0, tuning=tuning))
    assert [stage.progress for stage in continued] == [2 / 3, 1]
    np.testing.assert_equal(continued[-1].parser.weights, whole.parser.weights)
    np.testing.assert_equal(continued[-1].parser.encoder.weights, whole.parser.encoder.weights)


def test_a_long_fit_is_reported_at_each_sixth(fit):
    assert [stage.progress for stage in fit(tuning="frozen", min_steps=0, epochs=9)] == [
        2 / 9,
        3 / 9,
        5 / 9,
        6 / 9,
        8 / 9,
        1,
    ]


def test_a_frozen_encoder_reads_each_sentence_once_and_is_the_same_in_every_fit(fit, sample, monkeypatch, tmp_path):
    sizes, words = [], PackedEncoder.words
    monkeypatch.setattr(
        PackedEncoder, "words", lambda self, batch: sizes.append(len(batch.windows)) or words(self, batch)
    )
    parser = list(fit(encoder_learning_rate=0, restyle_rate=0))[-1].parser
    assert sum(sizes) == 30
    assert tally(sample.dev, parse_tagged(parser, sample.dev)[0]).scores()["las"] > 70
    other = next(fit(tuning="frozen", bank=sample.dev.select(np.arange(5)), min_steps=0)).parser
    parser.encoder.save(tmp_path / "one")
    other.encoder.save(tmp_path / "other")
    assert folder_hash(tmp_path / "one") == folder_hash(tmp_path / "other")


@pytest.mark.parametrize("tuning", ["adapters", "full"])
def test_a_thawed_encoder_learns_and_ships_what_it_learnt(parser, sample, tuning):
    config = parser.config.model_copy(update={"tuning": tuning, "min_steps": 0, "epochs": 2})
    stages = BiaffineParser.fit(config, Training(sample.train.select(np.arange(5)), Vectors.none(), start=parser))
    cutter = PieceCutter(parser.encoder.vocabulary, 4)
    batch = cutter.batch(cutter.cut(sample.dev))
    before = parser.encoder.words(batch)
    in_training = next(stages).parser.encoder
    shipped = next(stages).parser.encoder
    assert isinstance(shipped, PackedEncoder)
    assert (
        np.abs(shipped.words(batch) - in_training.words(batch)).mean()
        < np.abs(shipped.words(batch) - before).mean() / 5
    )
    np.testing.assert_equal(parser.encoder.words(batch), before)


def test_a_mix_of_layers_is_learnt_and_parsed_with(fit, sample, small_biaffine, tmp_path):
    deeper = shutil.copytree(small_biaffine["encoder"], tmp_path / "deeper")
    config = transformers.AutoConfig.from_pretrained(deeper, num_hidden_layers=2)
    transformers.AutoModel.from_config(config).save_pretrained(deeper)
    *_, last = fit(encoder=str(deeper), mixed_layers=5, pooling="mean", tuning="frozen", min_steps=0)
    last.parser.save(tmp_path)
    parser = BiaffineParser.load(tmp_path, Vectors.none())
    low, high = parser.weights["mix"]
    assert low != high
    bank = sample.dev.select(np.arange(5))
    assert parser.read(bank).states[:2] == pytest.approx(
        TorchBiaffine(parser).nodes(TorchBiaffine(parser).cutter.cut(bank))[0][0, :2].detach().numpy(), abs=0.01
    )


def test_pieces_of_other_scripts_are_dropped_and_come_back_for_a_corpus_that_has_them(fit, parser, sample):
    russian = replace(Treebank.of_words([["да", "the"]]), heads=np.array([0, 1], np.int32))
    assert parser.parse(russian).sources.tolist() == ["unknown", "trained"]
    *_, whole = fit(all_scripts=True, tuning="frozen", min_steps=0, epochs=1)
    assert len(whole.parser.encoder.table.integers) == len(parser.encoder.table.integers) + 1
    config = parser.config.model_copy(update={"min_steps": 0, "epochs": 1})
    *_, tuned = BiaffineParser.fit(config, Training(russian, Vectors.none(), start=parser))
    assert tuned.parser.parse(russian).sources.tolist() == ["trained", "trained"]
    np.testing.assert_equal(tuned.parser.encoder.table.integers, whole.parser.encoder.table.integers)
    *_, again = BiaffineParser.fit(
        config, Training(sample.train.select(np.arange(2)), Vectors.none(), start=tuned.parser)
    )
    assert again.parser.parse(russian).sources.tolist() == ["trained", "trained"]


def test_an_encoder_that_cannot_be_exported_stays_in_torch(fit, sample, monkeypatch, tmp_path, caplog):
    monkeypatch.setattr("arcsweep.nn.packed.packing.graph_of", Mock(side_effect=RuntimeError("no such operator")))
    *_, last = fit(tuning="adapters", min_steps=0, epochs=1)
    assert "no such operator" in caplog.text
    last.parser.save(tmp_path)
    loaded = BiaffineParser.load(tmp_path, Vectors.none())
    assert isinstance(loaded.encoder, TorchEncoder)
    assert loaded.parse(sample.dev).heads.tolist() == last.parser.parse(sample.dev).heads.tolist()


def test_a_model_parses_with_no_torch_and_no_telemetry(folder, parser, environment):
    script = (
        "import arcsweep, os, sys\n"
        "print(arcsweep.load(sys.argv[1]).parse([['the', 'é']])[0].heads, os.environ['ORT_DISABLE_TELEMETRY'])\n"
        "assert not {'torch', 'transformers', 'onnx'} & sys.modules.keys()"
    )
    unset = {name: value for name, value in environment.items() if name != "ORT_DISABLE_TELEMETRY"}
    output = subprocess.check_output([sys.executable, "-c", script, folder], env=unset, text=True)
    assert output == f"{parser.parse(Treebank.of_words([['the', 'é']])).heads.tolist()} 1\n"


def test_a_pickled_parser_and_one_on_several_threads_parse_alike(parser, sample):
    expected = parser.parse(sample.dev).confidence
    with threadpool_limits(2):
        np.testing.assert_equal(pickle.loads(pickle.dumps(parser)).parse(sample.dev).confidence, expected)


def test_a_model_folder_needs_no_other_file_and_tags_for_itself(folder, parser, sample, small_biaffine, tmp_path):
    hidden = shutil.move(small_biaffine["encoder"], tmp_path)
    try:
        model = arcsweep.load(folder)
    finally:
        shutil.move(hidden, small_biaffine["encoder"])
    parsed, _ = model.analyse(sample.dev)
    assert parsed.digest() == parse_tagged(parser, sample.dev.words_alone())[0].digest()
    assert np.mean(np.array(parsed.xpos.tolist()) == sample.dev.xpos.tolist()) > 0.7
    assert arcsweep.load(folder).parser.encoder is model.parser.encoder
    given = replace(sample.dev, upos=Column.of(["MINE", *["_"] * (len(sample.dev.heads) - 1)]))
    assert model.analyse(given, keep_tags=True)[0].upos.tolist() == ["MINE", *parsed.upos.tolist()[1:]]


def test_the_longest_sentence_gets_a_tree(folder):
    (tree,) = arcsweep.load(folder).parse([["a"] * MAX_WORDS])
    assert (len(tree.heads), tree.heads.count(0), find_cycle(tree.heads)) == (MAX_WORDS, 1, [])


def test_special_tokens_in_text_are_text_and_accents_are_alike_however_stored(parser):
    ((special, composed, decomposed),) = PieceCutter(parser.encoder.vocabulary, 4).cut(
        Treebank.of_words([["[SEP]", "é", "e\u0301"]])
    )
    assert 3 not in special
    assert composed == decomposed != [parser.encoder.vocabulary.unknown_id]


@pytest.mark.parametrize("part", ["encoder/weights.safetensors", "encoder/tokenizer.json", "layers.safetensors"])
def test_a_damaged_model_gives_a_clear_error(folder, tmp_path, part):
    (shutil.copytree(folder, tmp_path / "copy") / "parser" / part).unlink()
    with pytest.raises(InputError, match="cannot be opened as a model folder") as raised:
        arcsweep.load(tmp_path / "copy")
    assert "Name a Hugging Face model" not in str(raised.value)


def test_a_repositorys_own_code_is_never_run(small_biaffine, tmp_path):
    copy = shutil.copytree(small_biaffine["encoder"], tmp_path / "encoder")
    (copy / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((copy / "config.json").read_text()) | {
        "auto_map": {"AutoConfig": "own.A", "AutoModel": "own.B"}
    }
    (copy / "config.json").write_text(json.dumps(config | {"attn_implementation": "kernels-community/flash-attn2"}))
    assert "own.py" not in EncoderCopy.of(str(copy)).files
    (copy / "config.json").write_text(json.dumps(config | {"model_type": "own"}))
    for use in (check_encoder, EncoderCopy.of):
        with pytest.raises(InputError, match="its repository's own code"):
            use(str(copy))
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_training_on_cuda_is_as_good_and_its_model_parses_on_either_device(fit, parser, sample, tmp_path):
    list(fit("cuda"))[-1].parser.save(tmp_path)
    loaded = (BiaffineParser.load(tmp_path, Vectors.none(), device) for device in ("cuda", "cpu"))
    reference, *scores = (
        tally(sample.dev, parse_tagged(one, sample.dev)[0]).scores()["uas"] for one in (parser, *loaded)
    )
    assert min(scores) > reference - 5


def test_a_sweep_sends_a_parents_pretrained_encoder_only_for_a_script_that_it_dropped(
    folder, sample, small_biaffine, tmp_path
):
    parent = Parent.open(Home.at(tmp_path), Request(parent=str(folder)))
    assert parent.encoder_needed_for([sample.train]) is None
    assert parent.encoder_needed_for([Treebank.of_words([["да"]])]) == small_biaffine["encoder"]
