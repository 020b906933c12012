"""Packed encoders against the Hugging Face models that they are made from."""

import shutil

import numpy as np
import pytest
import torch
import transformers

from arcsweep.nn.packed import PackedEncoder
from arcsweep.nn.pieces import PieceCutter
from arcsweep.nn.scripts import is_written_in, scripts_in
from arcsweep.nn.torch_encoder import TorchEncoder

SHAPE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected - expected.mean(0))


@pytest.mark.parametrize(("kind", "settings"), [("xlm-roberta", {}), ("modernbert", {"local_attention": 8})])
def test_a_packed_encoder_and_its_unpacked_copy_compute_as_the_original(
    small_biaffine, sample, tmp_path, kind, settings
):
    folder = shutil.copytree(small_biaffine["encoder"], tmp_path / "encoder")
    size = transformers.AutoConfig.from_pretrained(folder).vocab_size
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=size, pad_token_id=0, initializer_range=0.2, **SHAPE, **settings
    )
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    original = TorchEncoder.open(folder)
    original.packed_if_possible(None).save(tmp_path / "packed")
    packed = PackedEncoder.load(tmp_path / "packed")
    cutter = PieceCutter(original.vocabulary, 4, "mean")
    sentences = [*cutter.cut(sample.dev)[:20], [[9]], [[piece] for piece in range(10, 110)]]
    batch = cutter.batch(sentences)
    expected = original.words(batch)
    assert 0 < relative_error(packed.words(batch), expected) < 0.08
    assert relative_error(TorchEncoder.unpacked(packed).words(batch), expected) < 0.08
    alone = np.concatenate([packed.words(cutter.batch([sentence])) for sentence in sentences])
    np.testing.assert_equal(alone, packed.words(batch))


def test_a_script_that_is_only_quoted_is_not_among_a_corpuss():
    scripts = scripts_in(["मराठी"] * 1000 + ["α", "１２", "😀"])
    assert scripts == {"DEVANAGARI", "LATIN"}
    assert [is_written_in(text, scripts) for text in ("▁ठी", "Ｚoë-2", "да", "aα")] == [True, True, False, False]
