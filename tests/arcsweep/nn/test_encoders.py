"""Encoders as they are published: some with only a SentencePiece model, and some that load but cannot run."""

import shutil
from unittest.mock import Mock

import pytest
import sentencepiece
import tokenizers
import torch
import transformers

from arcsweep.errors import InputError
from arcsweep.files.arrays import read_folder
from arcsweep.files.hashes import digest
from arcsweep.nn.encoders import EncoderCopy, open_encoder
from arcsweep.nn.pieces import PieceCutter, PieceVocabulary
from arcsweep.treebank import Treebank

SHAPE = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}


def test_a_sentencepiece_model_is_tokenizer_enough(sample, tmp_path):
    with (tmp_path / "spiece.model").open("wb") as file:
        words = iter(sample.train.forms.values)
        special = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=words, model_writer=file, vocab_size=60, minloglevel=2, **special
        )
    config = transformers.T5Config(vocab_size=60, d_model=8, d_kv=8, d_ff=8, num_layers=1, num_heads=1)
    transformers.T5EncoderModel(config).save_pretrained(tmp_path)
    (tmp_path / "tokenizer_config.json").write_text('{"extra_ids": 0}')
    (copy := tmp_path / "copy").mkdir()
    for name, content in EncoderCopy.of(str(tmp_path)).files.items():
        (copy / name).write_bytes(content)
    model, tokenizer = open_encoder(copy)
    words = sample.train.forms.values[:20]
    expected = sentencepiece.SentencePieceProcessor(str(tmp_path / "spiece.model")).encode(words)
    assert PieceCutter(PieceVocabulary.of(tokenizer, model.config), 16).cut(Treebank.of_words([words])) == [expected]


@pytest.mark.parametrize(
    ("kind", "settings", "cause"),
    [
        ("bert", {"vocab_size": 50}, "index out of range"),  # It has another model's tokenizer.
        ("roberta", {"pad_token_id": 9, "max_position_embeddings": 64}, "out of"),  # Only long sentences fail.
        ("xmod", {}, "language"),
    ],
)
def test_an_encoder_that_cannot_run_is_refused_when_it_is_copied(small_biaffine, tmp_path, kind, settings, cause):
    folder = shutil.copytree(small_biaffine["encoder"], tmp_path / "encoder")
    size = transformers.AutoConfig.from_pretrained(folder).vocab_size
    config = transformers.AutoConfig.for_model(kind, **SHAPE | {"vocab_size": size} | settings)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    assert open_encoder(folder)
    with pytest.raises(InputError, match=f"encoder {folder} loads, but cannot encode a batch of text: .*{cause}"):
        EncoderCopy.of(str(folder))


@pytest.mark.parametrize("kind", ["bert", "distilbert", "modernbert", "longformer"])
def test_an_encoder_that_is_cut_keeps_its_lowest_layers_and_saves_as_one_of_that_depth(small_biaffine, tmp_path, kind):
    folder = shutil.copytree(small_biaffine["encoder"], tmp_path / "encoder")
    shape = SHAPE | {"num_hidden_layers": 3, "vocab_size": 20, "pad_token_id": 0}
    whole = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **shape))
    whole.save_pretrained(folder)
    assert open_encoder(folder, 4)[0].num_parameters() == whole.num_parameters()
    for part in open_encoder(folder, 2):
        part.save_pretrained(tmp_path / "cut")
    kept = {name: weights for name, weights in whole.state_dict().items() if ".2." not in name}
    torch.testing.assert_close(open_encoder(tmp_path / "cut")[0].state_dict(), kept)


def test_trying_an_encoder_leaves_its_digest_alone(small_biaffine, tmp_path):
    for part in open_encoder(small_biaffine["encoder"]):
        part.save_pretrained(tmp_path)
    weights = (content for name, content in read_folder(tmp_path).items() if not name.endswith("config.json"))
    assert EncoderCopy.of(small_biaffine["encoder"]).digest == digest(*weights)


def marking_tokenizer(mark):
    """It has the pieces `▁a` or `Ġa`, and the mark alone before any other letter."""
    pieces = ["<unk>", mark, f"{mark}a", "a", "b", "c"]
    backend = tokenizers.Tokenizer(tokenizers.models.Unigram([(piece, -1.0) for piece in pieces], unk_id=0))
    if mark == "▁":
        backend.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    else:
        backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel()
        backend.decoder = tokenizers.decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, unk_token="<unk>")


@pytest.mark.parametrize("mark", ["▁", "Ġ"])
@pytest.mark.parametrize("pooling", ["first", "ends", "mean"])
@pytest.mark.parametrize("most", [1, 4])
def test_a_word_is_read_at_a_piece_that_holds_its_letters(mark, pooling, most):
    tokenizer, config = marking_tokenizer(mark), transformers.BertConfig(max_position_embeddings=16)
    bank = Treebank.of_words([["a", "b", "cc", "z", " "] * 9])

    def read(**settings):
        pieces = PieceCutter(PieceVocabulary.of(tokenizer, config), most, pooling, **settings)
        batch = pieces.batch(pieces.cut(bank))
        firsts = batch.read_starts[:-1]
        places = zip(batch.read_windows[firsts], batch.read_places[firsts], strict=True)
        return tokenizer.convert_ids_to_tokens([batch.windows[window][place] for window, place in places])

    assert read() == [f"{mark}a", "b", "c", "<unk>", mark] * 9
    if most > 1 or pooling == "first":
        assert read(skip_word_marks=False) == [f"{mark}a", mark, mark, mark, mark] * 9


def test_no_conversion_is_asked_for_when_a_repository_has_no_safetensors(small_biaffine, tmp_path, monkeypatch):
    """The hub is a folder here, and a list takes the place of the thread that would call the service."""
    folder = shutil.copytree(small_biaffine["encoder"], tmp_path / "hub")
    torch.save(open_encoder(folder)[0].state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    threads = []

    def from_hub(repository, name, **options):
        return str(folder / name) if (folder / name).exists() else None

    def load_by_name(name, load=transformers.AutoModel.from_pretrained, **options):
        return load("some/encoder", **options)

    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    monkeypatch.setattr("transformers.modeling_utils.cached_file", from_hub)
    monkeypatch.setattr("transformers.modeling_utils.has_file", from_hub)
    monkeypatch.setattr("transformers.modeling_utils.is_offline_mode", lambda: False)
    monkeypatch.setattr("transformers.modeling_utils.Thread", lambda **given: threads.append(given) or Mock())
    monkeypatch.setattr(transformers.AutoModelForTextEncoding, "from_pretrained", load_by_name)
    assert open_encoder(folder)
    assert threads == []
