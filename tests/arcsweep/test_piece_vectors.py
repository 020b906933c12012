"""How a table of pieces gives any word a vector."""

import pickle

import numpy as np
import pytest

from arcsweep.vectors import NO_ROW, PieceVectors, Vectors

PIECES = ["▁ev", "ev", "ler", "lerde", "de", "e", "▁học", "▁sinh", "nh", "การ", "▁ก", "▁istanbul", "▁2"]


@pytest.fixture
def vectors():
    return PieceVectors(PIECES, np.arange(1, 1 + 3 * len(PIECES), dtype=np.float16).reshape(-1, 3))


@pytest.mark.parametrize(
    ("form", "first", "last"),
    [
        ("Ev", "▁ev", "▁ev"),
        ("evlerde", "▁ev", "lerde"),
        ("ev" + "x" * 100_000 + "ler", "▁ev", "ler"),
        ("học sinh", "▁học", "▁sinh"),
        ("ho\N{COMBINING DOT BELOW}c", "▁học", "▁học"),
        ("การ", "การ", "การ"),
        ("İstanbul", "▁istanbul", "▁istanbul"),
        ("２de", "▁2", "de"),
        ("evж", "▁ev", None),
        ("жж", None, None),
        ("", None, None),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_word_has_the_rows_of_its_longest_first_and_last_piece(vectors, form, first, last):
    rows = [PIECES.index(piece) if piece else NO_ROW for piece in (first, last)]
    assert vectors.piece_rows([vectors.key(form)]).tolist() == [rows]
    halves = [np.zeros(3) if row == NO_ROW else vectors.table[row] for row in rows]
    assert vectors.of_forms([form]).tolist() == [np.concatenate(halves).tolist()]


def test_only_words_of_other_scripts_have_no_vector(vectors):
    assert vectors.covers(["eee", "жe", "жж", ""]).tolist() == [True, True, False, False]
    assert vectors.of_forms([]).shape == (0, 6)


def test_either_kind_of_table_comes_back_as_it_was_saved_or_pickled(vectors, tmp_path):
    for table in (vectors, Vectors(vectors.keys, vectors.table)):
        table.save(tmp_path / "table")
        for copy in (Vectors.load(tmp_path / "table"), pickle.loads(pickle.dumps(table))):
            assert type(copy) is type(table)
            assert np.array_equal(copy.of_forms(["evlerde", "ev"]), table.of_forms(["evlerde", "ev"]))
