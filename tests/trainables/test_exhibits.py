from dataclasses import replace

import numpy as np
import pytest

from arcsweep.family import Training
from arcsweep.mapper.config import THRESHOLDS, MapperConfig
from arcsweep.model import Model
from arcsweep.model.manifest import Manifest
from arcsweep.parsers.transition.config import TransitionConfig
from arcsweep.parsers.transition.parser import TransitionParser
from arcsweep.treebank import Treebank
from trainables.exhibits import exhibits


@pytest.fixture(scope="module")
def train(sample):
    return sample.train.select(np.arange(100))


@pytest.fixture(scope="module")
def model(sample, train):
    *_, fit = TransitionParser.fit(
        TransitionConfig(hidden=16, epochs=3, min_steps=0, min_count=1), Training(train, sample.vectors)
    )
    parser = fit.parser.fit_mapper(MapperConfig(hidden=8, iterations=5), THRESHOLDS["t1"])
    return Model(Manifest(family="transition"), sample.vectors, None, None, parser)


def test_only_unseen_words_move_and_sentences_are_filed_by_what_the_mapper_did(model, train, sample):
    found = exhibits(model, train, sample.dev, sample.dev)
    assert found["unseen"] == [word not in train.forms.values for word in found["words"]]
    moved = np.not_equal(found["spaces"]["trained"], found["spaces"]["mapped"]).any(1)
    assert moved.tolist() == found["unseen"]
    assert {one["word"] for one in found["neighbours"]} < set(np.array(found["words"])[moved])

    def right(sentence, tree):
        return (np.equal(sentence[tree]["heads"], sentence["gold"]["heads"]) & sentence["scored"]).sum()

    for kind, sign in (("helped", 1), ("hurt", -1)):
        assert {np.sign(right(one, "mapped") - right(one, "unmapped")) for one in found[kind]} == {sign}


def test_long_sentences_of_words_without_vectors_give_empty_exhibits(model, train):
    dev = replace(Treebank.of_words([["no-vector"] * 20]), heads=np.arange(20, dtype=np.int32))
    found = exhibits(model, train, dev, dev)
    assert found["words"] == found["neighbours"] == found["helped"] == found["hurt"] == []
