"""The transition parser and its tagger learn from shards of model-labelled trees, a portion at a time."""

from dataclasses import replace

import numpy as np
import pytest

from arcsweep import family
from arcsweep.evaluation.scoring import tally
from arcsweep.family import Training
from arcsweep.model.arcs import parse_tagged
from arcsweep.nn import portions
from arcsweep.parsers.transition.config import TransitionConfig
from arcsweep.parsers.transition.parser import TransitionParser
from arcsweep.tagger.config import TaggerConfig
from arcsweep.tagger.jackknife import folds_of, jackknifed
from arcsweep.tagger.training import train_tagger
from arcsweep.treebank import Column

PARSER = TransitionConfig(hidden=32, epochs=4, min_steps=0, batch_size=64, learning_rate=1e-2)
TAGGER = TaggerConfig(hidden=16, epochs=1, min_steps=100, batch_words=128)


@pytest.fixture
def training(sample, monkeypatch):
    """Two gold sentences, and eight shards in four portions."""
    shards = [sample.train.select(part) for part in np.array_split(np.arange(2, 242), 8)]
    words = sum(len(shard.heads) for shard in shards)
    for module in (family, portions):
        monkeypatch.setattr(module, "PORTION_WORDS", words // 4 + 1)
    return Training(sample.train.select(np.arange(2)), sample.vectors, labelled=shards, labelled_words=words)


def last(training):
    return list(TransitionParser.fit(PARSER, training))[-1].parser


def test_a_hundred_times_the_text_costs_ten_times_as_much():
    costs = [words * portions.epoch_share(0, words) for words in (10**6, 10**8)]
    assert (costs[1] / costs[0], portions.epoch_share(100, family.PORTION_WORDS)) == (pytest.approx(10), 1)


def test_a_parser_gains_from_shards_and_skips_labels_that_its_sample_lacks(training, sample):
    odd = training.labelled[1]
    training.labelled[1] = replace(odd, labels=Column(["odd"], np.zeros_like(odd.heads)))
    taught, untaught = last(training), last(Training(training.bank, training.vectors))
    after, before = (tally(sample.dev, parse_tagged(one, sample.dev)[0]).scores()["las"] for one in (taught, untaught))
    assert after > before + 20
    assert "odd" not in taught.lexicon.labels


def test_a_taught_fit_that_is_continued_ends_as_one_that_ran_through(training, tmp_path):
    next(TransitionParser.fit(PARSER, stopped := replace(training, state=tmp_path)))
    whole, continued = last(training).weights, last(stopped).weights
    assert all((whole[name] == continued[name]).all() for name in whole)


def test_every_shard_is_tagged_by_taggers_that_did_not_see_its_sentences(training):
    folds, shard = folds_of(training.bank, training.labelled_words), training.labelled[3]
    assert len(folds) == 5
    rests = [fold.rest_of_training(training) for fold in folds]
    assert {len(rest.labelled[3]) + len(fold.held_out(shard)) for fold, rest in zip(folds, rests, strict=True)} == {30}
    taggers = [train_tagger(TAGGER, rest) for rest in rests]
    tagged = jackknifed(shard, taggers, training.vectors)
    assert (tagged.forms.tolist(), tagged.heads.tolist()) == (shard.forms.tolist(), shard.heads.tolist())
    assert np.mean(np.array(tagged.upos.tolist()) == shard.upos.tolist()) > 0.8
    assert len(jackknifed(training.bank, taggers, training.vectors)) == 2
