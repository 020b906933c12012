import lzma
import struct

import numpy as np
import pytest

from arcsweep.errors import InputError
from arcsweep.files.vector_files import write_vectors
from arcsweep.vectors import Vectors, read_vectors

ROWS = {"on": [0.5, -2.0], "naïve": [1.25, 0.0], "2024": [3.0, 0.125]}
CLEAN = "".join(f"{key} {a} {b}\n" for key, (a, b) in ROWS.items())
BINARY = b"3 2\n" + b"".join(key.encode() + b" " + struct.pack("<2f", *row) + b"\n" for key, row in ROWS.items())


def read(folder, content, name="vectors.txt"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_vectors(folder / name)


def rows_of(vectors):
    return dict(zip(vectors.keys, vectors.table.tolist(), strict=True))


FORMS = {
    "glove.txt": CLEAN,
    "fasttext.vec": "3 2\n" + CLEAN.replace("\n", " \n"),
    "windows.txt": "\ufeff" + CLEAN.replace("\n", "\r\n") + "\r\n",
    "tabs.tsv": CLEAN.replace(" ", "\t"),
    "decomposed.txt": CLEAN.replace("ï", "i\u0308"),
    "repeated.txt": CLEAN + "on 9 9\n",
    "text.bin": "3 2\n" + CLEAN,
    "packed.txt.xz": lzma.compress(CLEAN.encode()),
    "word2vec.bin": BINARY,
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_vectors(tmp_path, name):
    assert rows_of(read(tmp_path, FORMS[name], name)) == ROWS


def test_a_binary_key_that_is_cut_in_mid_character_matches_no_word(tmp_path, caplog):
    vectors = read(tmp_path, BINARY.replace("naïve".encode(), "naï".encode()[:-1]), "cut.bin")
    assert rows_of(vectors) == {"on": ROWS["on"], "na\ufffd": ROWS["naïve"], "2024": ROWS["2024"]}
    assert "1 keys are cut" in caplog.text


def test_coverage_is_reported_with_a_warning_when_it_is_low(invoke, tmp_path):
    read(tmp_path, CLEAN)
    (tmp_path / "bank").write_text("".join(f"1\t{word}" + "\t_" * 8 + "\n\n" for word in ["On", "a", "b", "c"]))
    done = invoke("data", "check", tmp_path / "bank", "--vectors", tmp_path / "vectors.txt", "--home", tmp_path)
    assert "25.0%" in done.stdout
    assert "Only 25% of" in done.stderr


def test_keys_may_hold_spaces(tmp_path):
    assert read(tmp_path, "a 1 2\n. . . 1 2\n\u00a0 1 2\nroute 66 1 2\n").keys == ["a", ". . .", "\u00a0", "route 66"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "holds no vectors"),
        (CLEAN + "short 1.0\n", "line 4: found 1 values.*2 dimensions"),
        (CLEAN + "long 1.5 1.5 1.5\n", "line 4: found 3 values"),
        (CLEAN + "comma 1,5 2\n", "line 4: '1,5' is not a number"),
        (CLEAN + "lost nan 2\n", "line 4: a value is not a number"),
        ("5 2\n" + CLEAN, "promises 5 vectors, but 3 follow"),
        ("900000000 300\n" + CLEAN, "line 1: the vectors need over"),
        (BINARY[:-5], "vector 3: .*cut short"),
        (b"\x80\x04pickled", "a Python pickle"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", r"a fastText \.bin model"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_vectors_come_back_as_written_and_as_saved(tmp_path):
    write_vectors(tmp_path / "out.txt.gz", list(ROWS), list(ROWS.values()))
    read_vectors(tmp_path / "out.txt.gz").save(tmp_path / "table")
    assert rows_of(Vectors.load(tmp_path / "table")) == ROWS


def test_a_word_is_looked_up_as_written_then_in_lower_case():
    vectors = Vectors(["May", "may", "café"], np.eye(3, dtype=np.float16))
    forms = ["May", "MAY", "Cafe\u0301", "Other"]
    for table in (vectors, vectors.restricted(forms)):
        assert table.lookup([table.key(form) for form in forms]).tolist() == [*np.eye(3).tolist(), [0, 0, 0]]
