"""Real and reported files, and any bytes at all, through the readers."""

import unicodedata
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arcsweep import conllu
from arcsweep.annotation.blocks import read_blocks
from arcsweep.annotation.sentence import Sentence
from arcsweep.conllu import read_gold, to_treebank
from arcsweep.errors import InputError
from arcsweep.evaluation.scoring import Convention, tally
from arcsweep.family import Training
from arcsweep.files.vector_files import write_vectors
from arcsweep.files.yaml_files import read_yaml
from arcsweep.model.arcs import parse_tagged
from arcsweep.parsers.transition.config import TransitionConfig
from arcsweep.parsers.transition.parser import TransitionParser
from arcsweep.vectors import Vectors, read_vectors

VALID = {
    read_gold: b"#c\n1-2 ab _ _ _ _ _ _ _ _\n1 a _ X _ _ 2 d _ _\n2 b _ X _ _ 0 r _ _\n\n".replace(b" ", b"\t"),
    read_vectors: b"2 2\na 1.5 -2\nb c 0 1e-3\n",
    read_yaml: b"a: &x {low: 1e-3, b: [1, 2]}\nc: *x\n",
}


@pytest.fixture(scope="module")
def examples(data_folder):
    if not (folder := data_folder.parent / "inputs").is_dir():
        pytest.skip("there is no folder `inputs` beside ARCSWEEP_DATA")
    return folder


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("any") / "file"


def test_every_published_treebank_is_written_back_byte_for_byte(data_folder):
    paths = list(data_folder.glob("ud/*/*.conllu"))
    assert paths
    for path in paths:
        assert "".join(map(str, conllu.read(path))).encode() == path.read_bytes(), path


def test_examples_of_a_clean_treebank_saved_in_other_ways_read_like_it(examples, caplog):
    paths = [examples / "treebanks/clean.conllu", *examples.glob("treebanks/same-*")]
    paths = [path for path in paths if path.suffix != ".conllup"]  # CoNLL-U Plus may leave out columns of tags.
    assert len(paths) > 1 == len({to_treebank(read_gold(path)).digest() for path in paths})
    assert "same-missing-separator.conllu, line" in caplog.text


def test_examples_of_clean_vectors_saved_in_other_ways_read_like_them(examples):
    paths = [examples / "vectors/clean.txt", *examples.glob("vectors/same-*")]
    assert len(paths) > 1 == len({read_vectors(path).digest for path in paths})


def test_examples_of_odd_words_and_keys_are_read_whole(examples):
    (sentence,) = read_gold(examples / "treebanks/valid-odd-words.conllu")
    assert (sentence.forms[:4], "\u2028" in sentence.forms[4]) == (["#", "10 000", "_", "\xa0"], True)
    keys = read_vectors(examples / "vectors/valid-spaces-in-keys.txt").keys
    assert len(keys) == 6
    assert {". . .", "\xa0", "route 66"} < set(keys)


def test_examples_of_unusual_trees_are_trained_on_and_scored_whole(examples):
    names = ["valid-non-projective.conllu", "valid-two-roots.conll", "valid-odd-words.conllu", "partial-heads.conllu"]
    bank = to_treebank([sentence for name in names for sentence in read_gold(examples / "treebanks" / name)])
    *_, fit = TransitionParser.fit(TransitionConfig(hidden=8, epochs=1, min_steps=0), Training(bank, Vectors.none()))
    assert fit.metrics["lifted_sentences"] == 1 <= fit.metrics["skipped_sentences"]
    assert tally(bank, parse_tagged(fit.parser, bank)[0], Convention.CONLL18).words.sum() == len(bank.heads) - 2


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("treebanks/error-cycle.conllu", "words 2 and 4 form a cycle in sentence email-1"),
        ("treebanks/error-head-out-of-range.conllu", "line 4: HEAD"),
        ("treebanks/error-cut-short.conllu", "line 12: expected 10 columns separated by tabs, found 4"),
        ("treebanks/error-empty-form.conllu", "line 4: the FORM column is empty"),
        ("vectors/error-short-row.txt", "line 4: found"),
        ("vectors/error-not-a-number.txt", "line 4: a value is not a number"),
    ],
)
def test_examples_of_bad_files_stop_a_sweep_before_it_starts(examples, invoke, tmp_path, name, cause):
    data = ["--train"] if name.startswith("treebanks") else ["--corpus", "sample", "--vectors"]
    refusal = invoke("sweep", *data, examples / name, "--home", tmp_path, status=2).stderr
    assert f"{name}, line" in refusal
    assert cause in refusal


CELLS = st.text(st.characters(codec="utf-8", exclude_characters="\t\r\n"), min_size=1, max_size=4)


@st.composite
def sentences(draw):
    words = draw(st.lists(st.lists(CELLS.filter(lambda c: c == c.strip(" ")), min_size=9, max_size=9), max_size=3))
    others = [(0, f"#{comment}") for comment in draw(st.lists(CELLS, min_size=not words, max_size=2))]
    others += [(len(words), f"{len(words)}.1" + "\t_" * 9)] * bool(words) * draw(st.booleans())
    return Sentence([[str(number), *cells] for number, cells in enumerate(words, 1)], others)


@given(st.lists(sentences(), max_size=3))
def test_any_sentences_come_back_as_written(file, written):
    file.write_bytes("".join(map(str, written)).encode())
    assert [(one.words, one.non_word_lines) for one in conllu.read(file)] == [
        (one.words, one.non_word_lines) for one in written
    ]


@given(
    st.dictionaries(
        CELLS.filter(lambda key: " " not in key).map(lambda key: unicodedata.normalize("NFC", key)),
        st.lists(st.floats(width=16, allow_nan=False, allow_infinity=False), min_size=2, max_size=2),
        min_size=1,
        max_size=4,
    )
)
def test_any_vectors_come_back_as_written(file, rows):
    write_vectors(file, list(rows), list(rows.values()))
    assert dict(zip((found := read_vectors(file)).keys, found.table.tolist(), strict=True)) == rows


@pytest.mark.parametrize("read", VALID)
@given(
    place=st.integers(0, 90),
    cut=st.integers(0, 90),
    new=st.binary(max_size=6) | st.text("\t\n -.019[{*").map(str.encode),
)
def test_any_bytes_give_a_result_or_our_own_error(file, read, place, cut, new):
    for content in (new, VALID[read][:place] + new + VALID[read][place + cut % 7 :], VALID[read][:cut]):
        file.write_bytes(content)
        with suppress(InputError):
            found = read(file)
            if read is read_gold:
                assert to_treebank(list(read_blocks("".join(map(str, found)).split("\n"), ""))).digest() == (
                    to_treebank(found).digest()
                )
            elif read is read_vectors:
                assert np.isfinite(found.table).all()
            else:
                assert isinstance(found, dict)
