"""What the biaffine family does beyond the contract of all families."""

import json
import shutil
from copy import deepcopy
from dataclasses import replace
from itertools import accumulate

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import arcsweep
from arcsweep.annotation.blocks import MAX_WORDS
from arcsweep.annotation.trees import find_cycle
from arcsweep.decoders import decode_sparse
from arcsweep.errors import InputError
from arcsweep.evaluation.scoring import tally
from arcsweep.family import Training
from arcsweep.model import Model
from arcsweep.model.arcs import parse_tagged
from arcsweep.model.manifest import Manifest
from arcsweep.nn.encoders import EncoderCopy, check_encoder, open_encoder
from arcsweep.nn.pieces import PieceCutter, batches_by_pieces
from arcsweep.parsers.graph.biaffine import decoding
from arcsweep.parsers.graph.biaffine.config import BiaffineConfig
from arcsweep.parsers.graph.biaffine.network import BiaffineNetwork
from arcsweep.parsers.graph.biaffine.parser import BiaffineParser
from arcsweep.tokeniser.training import fit_tokeniser
from arcsweep.treebank import Column, Treebank
from arcsweep.vectors import Vectors

CPU = torch.device("cpu")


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
    batch, limit = parser.network.pieces.batch(sentences, CPU), parser.network.encoder.config.max_position_embeddings
    assert batch.ids.shape[1] <= limit
    for words, firsts, is_word in zip(sentences, batch.firsts.tolist(), batch.is_word.tolist(), strict=True):
        assert is_word == [place < len(words) for place in range(len(is_word))]
        for word, first in zip(words, firsts, strict=False):
            row, column = divmod(first, batch.ids.shape[1])
            window = batch.ids[row][batch.attended[row]].tolist()
            assert (window[column], window[0], window[-1]) == (word[0], 2, 3)  # Between [CLS] and [SEP].
            reach = limit // 5
            assert set(range(max(word[0] - reach, 10), min(word[0] + reach, words[-1][-1]) + 1)) <= set(window)


@pytest.mark.parametrize("most", [1, 3])
def test_a_word_that_is_read_at_both_ends_keeps_its_last_piece_in_any_window(parser, most):
    tokenizer, config = parser.network._tokenizer, parser.network.encoder.config
    bank = Treebank.of_words([["the", "éeeee,the", "ée", "é"] * 30, ["éee"]])
    whole, pieces = PieceCutter(tokenizer, config, 100).cut(bank), PieceCutter(tokenizer, config, most, both_ends=True)
    words, batch = [word for sentence in whole for word in sentence], pieces.batch(pieces.cut(bank), CPU)
    assert len(batch.ids) > len(bank)
    assert max(map(len, words)) > most == max(len(word) for word in pieces.cut(bank)[0])
    firsts, lasts = (batch.ids.flatten()[places[batch.is_word]].tolist() for places in (batch.firsts, batch.lasts))
    assert (firsts, lasts) == ([word[0 if most > 1 else -1] for word in words], [word[-1] for word in words])


def test_a_saved_parser_goes_on_reading_words_as_it_was_trained_to(fit, tmp_path):
    trained = next(fit(pooling="ends", min_steps=0)).parser
    trained.save(tmp_path)
    bank = Treebank.of_words([["the", "éee", "ée"]])
    chances = pytest.approx(BiaffineParser.load(tmp_path, Vectors.none()).parse(bank).confidence, abs=1e-6)
    assert trained.parse(bank).confidence == chances
    trained.network.pieces = PieceCutter(
        trained.network._tokenizer, trained.network.encoder.config, trained.config.pieces
    )
    assert trained.parse(bank).confidence != chances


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
    assert deepcopy(parser).network.pieces.cut(bank) == parser.network.pieces.cut(bank)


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


def test_trees_are_the_best_under_all_the_networks_scores(parser, sample, monkeypatch):
    monkeypatch.setattr(decoding, "_WORDS_AT_ONCE", 3)
    bank, network = sample.dev.select(np.arange(10)), parser.network
    for words, heads in zip(network.pieces.cut(bank), bank.split(parser.parse(bank).heads.tolist()), strict=True):
        batch = network.pieces.batch([words], CPU)
        scores = network.layers.arcs(network(batch), batch.is_word)[0].detach().numpy()
        arcs = np.nonzero(np.isfinite(scores))
        assert decode_sparse(*arcs, scores[arcs], "eisner").tolist() == heads


def test_a_corpus_with_many_crossing_arcs_gets_the_decoder_that_can_make_them(fit, parser):
    bank = replace(Treebank.of_words([list("abcd")]), heads=np.array([3, 4, 0, 3], np.int32))
    assert next(fit(bank=bank, min_steps=0)).parser.network.config.decoder == "chu-liu-edmonds"
    assert parser.network.config.decoder == "eisner"


def test_a_fit_that_is_stopped_and_continued_ends_as_one_that_ran_through(fit, tmp_path):
    *_, whole = fit(min_steps=0)
    next(fit(state=tmp_path, min_steps=0))
    continued = list(fit(state=tmp_path, min_steps=0))
    assert [one.progress for one in continued] == [2 / 3, 1]
    torch.testing.assert_close(
        continued[-1].parser.network.state_dict(), whole.parser.network.state_dict(), rtol=0, atol=0
    )


def test_a_frozen_encoder_reads_each_sentence_once_and_stays_as_it_was(fit, sample, small_biaffine, monkeypatch):
    sizes, words = [], BiaffineNetwork.words
    monkeypatch.setattr(
        BiaffineNetwork, "words", lambda self, batch: sizes.append(len(batch.firsts)) or words(self, batch)
    )
    parser = list(fit(encoder_learning_rate=0, restyle_rate=0))[-1].parser
    assert sum(sizes) == 30
    assert tally(sample.dev, parse_tagged(parser, sample.dev)[0]).scores()["las"] > 70
    pretrained = open_encoder(small_biaffine["encoder"])[0].state_dict()
    torch.testing.assert_close(parser.network.encoder.state_dict(), pretrained, rtol=0, atol=0)
    thawed = parser.config.model_copy(update={"encoder_learning_rate": 0.01, "min_steps": 0})
    tuned = next(BiaffineParser.fit(thawed, Training(sample.train.select(np.arange(5)), Vectors.none(), start=parser)))
    assert not all(map(torch.equal, tuned.parser.network.encoder.state_dict().values(), pretrained.values()))


def test_a_model_folder_needs_no_other_file_and_tags_for_itself(folder, parser, sample, small_biaffine, tmp_path):
    hidden = shutil.move(small_biaffine["encoder"], tmp_path)
    try:
        model = arcsweep.load(folder)
    finally:
        shutil.move(hidden, small_biaffine["encoder"])
    parsed, _ = model.analyse(sample.dev)
    assert parsed.digest() == parse_tagged(parser, sample.dev.words_alone())[0].digest()
    assert np.mean(np.array(parsed.xpos.tolist()) == sample.dev.xpos.tolist()) > 0.7
    assert arcsweep.load(folder).parser.network is model.parser.network
    given = replace(sample.dev, upos=Column.of(["MINE", *["_"] * (len(sample.dev.heads) - 1)]))
    assert model.analyse(given, keep_tags=True)[0].upos.tolist() == ["MINE", *parsed.upos.tolist()[1:]]


def test_the_longest_sentence_gets_a_tree(folder):
    (tree,) = arcsweep.load(folder).parse([["a"] * MAX_WORDS])
    assert (len(tree.heads), tree.heads.count(0), find_cycle(tree.heads)) == (MAX_WORDS, 1, [])


def test_special_tokens_in_text_are_text_and_accents_are_alike_however_stored(parser):
    ((special, composed, decomposed),) = parser.network.pieces.cut(Treebank.of_words([["[SEP]", "é", "e\u0301"]]))
    assert 3 not in special
    assert composed == decomposed != [parser.network.pieces.unknown_id]


@pytest.mark.parametrize("part", ["encoder/model.safetensors", "encoder/tokenizer.json", "layers.safetensors"])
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
