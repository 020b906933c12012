import unicodedata
from dataclasses import replace
from functools import reduce
from itertools import groupby

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from arcsweep.family import Training
from arcsweep.nn.spelling import Spelling, features_of
from arcsweep.tagger import Tagger
from arcsweep.tagger.config import TaggerConfig
from arcsweep.tagger.jackknife import folds_of, jackknifed
from arcsweep.tagger.kernels import MARGIN
from arcsweep.tagger.network import TaggerNetwork, padded_run
from arcsweep.tagger.training import train_tagger
from arcsweep.treebank import Column, Treebank
from arcsweep.vectors import Vectors

FNV_START = 0xCBF29CE484222325
SMALL = TaggerConfig(hidden=32, feature_dim=8, epochs=1, min_steps=60, learning_rate=0.03)


@pytest.fixture(scope="module")
def tagger(sample):
    return train_tagger(SMALL, Training(sample.train, sample.vectors))


def test_a_saved_tagger_gives_both_tags_of_unseen_words(sample, tagger, tmp_path):
    tagger.save(tmp_path / "tagger")
    words = Treebank.of_words(sample.dev.split(sample.dev.forms.tolist()))
    tagged = Tagger.load(tmp_path / "tagger").tag(words, sample.vectors)
    for found, gold in ((tagged.upos, sample.dev.upos), (tagged.xpos, sample.dev.xpos)):
        assert np.mean(np.array(found.tolist()) == gold.tolist()) > 0.97


def test_tagging_agrees_with_the_torch_model(sample, tagger):
    rng, bank = np.random.default_rng(0), sample.dev
    weights = {name: rng.normal(size=array.shape).astype(np.float32) for name, array in tagger.weights.items()}
    forms = [*bank.forms.values, ""]
    run, places = padded_run(bank)
    fixed, features = torch.tensor(sample.vectors.lookup(forms)), torch.tensor(tagger.spelling.ids(forms))
    config = SMALL.model_copy(update={"dropout": 0, "feature_dropout": 0})
    network = TaggerNetwork(config, len(tagger.features), len(tagger.xpos), fixed)
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    hidden = network(fixed[run], features[run], torch.tensor(run == len(forms) - 1))
    classes = network.tag_scores(hidden).argmax(1)[places - MARGIN]
    assert replace(tagger, weights=weights).tag(bank, sample.vectors).xpos.tolist() == [tagger.xpos[i] for i in classes]


def test_the_seed_decides_the_tagger(sample, tagger):
    again, other = (train_tagger(SMALL, Training(sample.train, sample.vectors, seed)) for seed in (0, 1))
    np.testing.assert_equal(again.weights, tagger.weights)
    assert not np.array_equal(other.weights["output"], tagger.weights["output"])


@pytest.mark.parametrize("size", [1, 3, 23])
def test_jackknifed_tags_come_from_taggers_that_did_not_see_the_fold(size):
    """Each sentence has a tag of its own, which only a tagger that saw it can give."""
    quick = SMALL.model_copy(update={"min_steps": 20})
    bank = Treebank.of_words([[f"word{number}"] * 3 for number in range(size)])
    bank = replace(bank, xpos=Column.of(bank.forms.tolist()))
    folds = folds_of(bank, labelled_words=0)
    taggers = [train_tagger(quick, fold.rest_of_training(Training(bank, Vectors.none()))) for fold in folds]
    tagged = jackknifed(bank, taggers, Vectors.none())
    assert len(folds) == min(size, 10)
    assert tagged.forms.tolist() == bank.forms.tolist()
    for fold in folds:
        held_out = tagged.select(fold.held_out(bank))
        assert set(held_out.xpos.tolist()).isdisjoint(held_out.forms.tolist()) == (size > 1)


def test_words_that_are_not_tagged_yet_teach_nothing(sample):
    bank = sample.train.select(np.arange(60))
    upos, xpos = (
        Column.of([*column.tolist()[:200], *["_"] * (len(bank.heads) - 200)]) for column in (bank.upos, bank.xpos)
    )
    tagger = train_tagger(SMALL, Training(replace(bank, upos=upos, xpos=xpos), sample.vectors))
    tagged = tagger.tag(bank, sample.vectors)
    assert np.mean(np.array(tagged.upos.tolist()) == bank.upos.tolist()) > 0.8


@given(st.lists(st.text("aAb1-éİ\u0301\ud800", max_size=24), max_size=12))
def test_words_share_a_hash_exactly_when_they_share_the_feature(forms):
    def plainly(form):
        word = unicodedata.normalize("NFC", form)
        classes = ("X" if c.isupper() else "x" if c.isalpha() else "0" if c.isdigit() else c for c in word[:20])
        shape, word = "".join("".join(run)[:2] for _, run in groupby(classes)), word.lower()
        return enumerate([word, shape, word[:1], word[:3], word[-1:], word[-2:], word[-3:], word[-4:]])

    features, hashes = [one for form in forms for one in plainly(form)], features_of(forms).ravel().tolist()
    assert len(set(features)) == len(set(hashes)) == len(set(zip(features, hashes, strict=True)))


def test_the_hashes_that_models_store_never_change():
    def fnv(kind, text):
        return reduce(lambda found, code: (found ^ code) * 0x100000001B3 % 2**63, [kind, *map(ord, text)], FNV_START)

    features = ["zoë's", "Xxx'x", "z", "zoë", "s", "'s", "ë's", "oë's"]
    assert features_of(["Zoë's"])[0].tolist() == [fnv(*feature) for feature in enumerate(features)]


def test_only_frequent_features_get_a_number():
    spelling = Spelling.of(Column.of(["Cats", "Cats", "dogs"]), min_count=2, whole_words=False)
    assert (spelling.ids(["Cats", "dogs", "Hats"]) > 0).tolist() == [
        [0, 1, 1, 1, 1, 1, 1, 1],
        [0, 0, 0, 0, 1, 0, 0, 0],
        [0, 1, 0, 0, 1, 1, 1, 0],
    ]
