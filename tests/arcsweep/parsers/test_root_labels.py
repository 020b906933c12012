"""Treebanks such as Prague's give roots several labels, and give those to other words too."""

import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from arcsweep.family import Training, find_family
from arcsweep.parsers.roots import RootLabeller
from arcsweep.treebank import Column, Treebank
from arcsweep.vectors import Vectors

NOUNS = ["we", "they", "she", "this"]  # Words that the small encoder knows.
SHAPES = [  # The commonest root label is also found below a root. `and` is a root of two kinds, told by its children.
    ("{} by", "N V", [2, 0], "Sb Pred"),
    ("{} near", "N V", [2, 0], "Sb Pred"),
    ("the {}", "A N", [2, 0], "Atr ExD"),
    ("{} by and near", "N V C V", [2, 3, 0, 3], "Sb Pred Coord Pred"),
    ("and {}", "C N", [0, 1], "AuxY ExD"),
]


def bank_of(nouns):
    forms, tags, heads, labels = zip(
        *((text.format(noun), *rest) for noun in nouns for text, *rest in SHAPES), strict=True
    )
    tags, labels = (Column.of(" ".join(column).split()) for column in (tags, labels))
    bank = Treebank.of_words([text.split() for text in forms])
    return replace(bank, upos=tags, xpos=tags, heads=np.concatenate(heads, dtype=np.int32), labels=labels)


@pytest.mark.parametrize("name", ["biaffine", "lowrank", "mst", "transition"])
def test_roots_get_their_labels_and_so_do_other_words(name, small_biaffine, sample, tmp_path):
    family, bank = find_family(name), bank_of(NOUNS * 2)
    settings = {"biaffine": small_biaffine | {"min_steps": 60}, "transition": {"hidden": 32, "min_steps": 150}}
    *_, fit = family.fit(family.config_type(**settings.get(name, {})), Training(bank, sample.vectors))
    fit.parser.save(tmp_path)
    few = bank_of(NOUNS[:1])
    for parser in (fit.parser, family.load(tmp_path, sample.vectors)):
        arcs = parser.parse(few.without_arcs())
        assert (arcs.heads.tolist(), arcs.labels.tolist()) == (few.heads.tolist(), few.labels.tolist())


@pytest.mark.parametrize("name", ["mst", "transition"])
def test_a_stored_parser_with_several_root_labels_still_gives_them(name, tmp_path):
    """The archive holds each family's saved parser of `bank_of(NOUNS * 2)`. Never replace it."""
    with tarfile.open(Path(__file__).parents[2] / "stored/root-labels.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    parser, bank = find_family(name).load(tmp_path / name, Vectors.none()), bank_of(NOUNS[:1])
    assert parser.parse(bank.without_arcs()).labels.tolist() == bank.labels.tolist()


def test_a_kept_root_keeps_its_label_and_one_without_gets_its_own():
    family, bank = find_family("mst"), bank_of(NOUNS[:1])
    *_, fit = family.fit(family.config_type(), Training(bank_of(NOUNS * 2), Vectors.none()))
    given = replace(bank, labels=Column.of(["_", "Mine", *["_"] * (len(bank.heads) - 2)]))
    assert fit.parser.parse(given).labels.tolist() == ["Sb", "Mine", *bank.labels.tolist()[2:]]


def test_nothing_is_fitted_where_roots_have_one_label_or_none(sample):
    unlabelled = replace(sample.train, labels=Column.of(["_"] * 50 + sample.train.labels.tolist()[50:]))
    assert [RootLabeller.fit(bank, 0) for bank in (sample.train, unlabelled, sample.train.without_arcs())] == [None] * 3
