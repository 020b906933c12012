"""Streaming a text gives what sifting all of it at once gives."""

import lzma
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arcsweep.corpora import texts, unlabelled
from arcsweep.corpora.texts import TextPassage, files_in, roughly_cut, stretches
from arcsweep.corpora.unlabelled import Sieve, SpeltSentence
from arcsweep.errors import InputError
from arcsweep.pipeline.inputs import InputFormat
from arcsweep.pipeline.text_passages import read_passages

NOTHING_HELD_OUT = Sieve([], frozenset())


def sifted(*lines):
    return NOTHING_HELD_OUT.sift([SpeltSentence(line.split(), line.split()) for line in lines])


@given(st.lists(st.sampled_from(["a" * 11, "b" * 12, "c" * 13]), min_size=1, max_size=12), st.integers(1, 4))
def test_a_held_out_sentence_is_found_across_stretches(words, size):
    sieve, sentences = Sieve(["a" * 11 + "b" * 12], frozenset()), [SpeltSentence([word], [word]) for word in words]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(texts, "STRETCH_WORDS", size)
        parts = list(stretches(TextPassage([one], 1) for one in sentences))
    assert [one for part in parts for one in part.sift(sieve, roughly_cut)] == sieve.sift(sentences)


@pytest.mark.parametrize(("limit", "words"), [(1, 0), (2, 2), (4, 4), (7, 6), (8, 8), (100, 14), (None, 14)])
def test_a_limit_takes_a_prefix_of_the_same_shards(monkeypatch, limit, words):
    monkeypatch.setattr(unlabelled, "SHARD_WORDS", 4)
    text = sifted(*(f"word {letter}" for letter in "abacdebfg"))
    cuts, whole = list(NOTHING_HELD_OUT.shards(text, limit)), list(NOTHING_HELD_OUT.shards(text))
    assert [cut.bank.digest() for cut in cuts] == [cut.bank.digest() for cut in whole[: len(cuts)]]
    assert (sum(cut.words for cut in cuts), sum(cut.sentences for cut in cuts)) == (words, words // 2)


def test_only_a_repeat_from_long_ago_is_forgotten(monkeypatch):
    monkeypatch.setattr(unlabelled, "REPEAT_WINDOW", 2)
    (cut,) = NOTHING_HELD_OUT.shards(sifted(*"abacadefb"))
    assert "".join(cut.bank.forms.tolist()) == "abcdefb"


def test_tokenised_lines_stay_as_they_are(tmp_path):
    lines = [f"Mr. No{number} ca n't . Or can he ?" for number in range(500)]
    (path := tmp_path / "text.xz").write_bytes(lzma.compress("\n".join(lines).encode()))
    passages = list(read_passages(path, InputFormat.HORIZONTAL))
    assert len(passages) > 1
    assert [" ".join(one.words) for passage in passages for one in passage.sentences(roughly_cut)] == lines
    assert next(read_passages(path)).looks_horizontal


@pytest.mark.parametrize("unit", ["One that is\nwrapped.\n\n", "One that is\nwrapped.\n", "没有空格\n"])
def test_raw_text_is_cut_between_sentences_into_passages_of_bounded_size(tmp_path, unit):
    (path := tmp_path / "text").write_text(unit * 50_000, encoding="utf-8")
    passages = [passage.content for passage in read_passages(path)]
    assert "".join(passages) == unit * 50_000
    assert all(len(one) < 200_000 and one.endswith(unit) for one in passages)


def test_a_folder_gives_its_visible_files_in_order_and_a_pipe_is_refused(tmp_path):
    for name in ("b", "a/z", ".git/index", "a/.DS_Store"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    assert list(files_in(tmp_path)) == [tmp_path / "a/z", tmp_path / "b"]
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="cannot be a pipe"):
        list(files_in(tmp_path))
