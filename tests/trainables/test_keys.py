"""A job's key never changes once released, or stored sweeps would train again. These values are the first release's."""

from dataclasses import replace

import pytest

from arcsweep.family import find_family
from arcsweep.mapper.config import MapperConfig
from arcsweep.sentiment.config import SentimentConfig
from arcsweep.tagger.config import TaggerConfig
from platform.store.formats import FORMAT, upgraded_job, upgraded_settings
from platform.store.home import Home
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec
from search_spaces.sections import Spaces
from trainables.dataset import FreshDataset, Subset, VectorTable
from trainables.mapper import FitMapper
from trainables.parser import FitParser
from trainables.sentiment import FitSentiment

SAME = {"dataset": FreshDataset(), "data": "d", "seed": 1}


def parser(family):
    """The job that trains as the first release's defaults did."""
    config_type = find_family(family).config_type
    config = config_type(**config_type.earlier_values).model_dump()
    return FitParser(system=family, family=family, config=config, **SAME)


def test_the_key_of_each_kind_of_job_at_its_defaults():
    assert {family: parser(family).key for family in ("transition", "lowrank", "mst", "biaffine")} == {
        "transition": "98c08ee573c685fe0f08",
        "lowrank": "786f752acf373dacf9a6",
        "mst": "137ef7168a14bf0d80a4",
        "biaffine": "dcef3f6842286ad839c0",
    }
    base = parser("transition")
    assert FitMapper.on(base, MapperConfig().model_dump(), "t3").key == "8539bab885c4fa1316d4"
    sentiment = FitSentiment(system="bag", family="bag", config=SentimentConfig().model_dump(), parses=base.key, **SAME)
    assert sentiment.key == "25ee61b7232a7a3f0dc8"
    assert base.but(until=0.5).key == base.key != base.but(seed=2).key


@pytest.mark.parametrize(
    ("options", "trees", "expected"),
    [
        ({}, {}, "b22e0ef19831120e9d78"),
        ({}, Subset(sentences=50), "3a638a12a975e7aec5b0"),
        ({"gold_tags": True}, {}, "d56d703c7b56bd881f27"),
        ({"task": "lowrank", "sizes": "50", "seed": 3}, Subset(sentences=50, subset=1), "1751923e7e537faa7e8f"),
    ],
)
def test_the_hash_of_each_kind_of_dataset(tmp_path, options, trees, expected):
    spec = new_spec(Home.at(tmp_path), Request(corpus="sample", **options), 2)
    stored = replace(spec, settings=spec.settings.model_copy(update={"taggers_restyle": False}))
    dataset = FreshDataset(trees=trees, words=VectorTable(name="sample"), tagger=0)
    assert stored.data_hash(dataset) == expected
    assert (spec.data_hash(dataset) == expected) == spec.request.gold_tags


def test_a_key_added_after_release_counts_only_away_from_its_default():
    class FromAnotherPackage(TaggerConfig):
        own: int = 1

    released = TaggerConfig.released_keys.split()
    earlier = TaggerConfig.earlier_values
    assert list(TaggerConfig.identity(dict(TaggerConfig(**earlier)))) == released
    assert list(TaggerConfig.identity(dict(TaggerConfig(vectors=False, **earlier)))) == [*released, "vectors"]
    assert list(FromAnotherPackage.identity(dict(FromAnotherPackage(**earlier)))) == [*released, "own"]


def test_a_default_that_trains_in_a_new_way_has_a_new_key():
    earlier = parser("biaffine")
    config_type = find_family("biaffine").config_type
    with_new_reading = earlier.but(config=config_type(restyle_rate=0).model_dump())
    present = earlier.but(config=config_type().model_dump())
    assert with_new_reading.key == "166b1830222116b08807"
    assert len({earlier.key, with_new_reading.key, present.key}) == 3


@pytest.mark.parametrize("pooling", ["first", "ends"])
def test_a_stored_job_is_trained_again_with_the_reading_that_it_had(pooling):
    job = parser("biaffine")
    job = job.but(config=job.config | {"pooling": pooling})
    stored = job.model_dump()
    del stored["config"]["skip_word_marks"]
    assert FitParser.model_validate(upgraded_job(stored, FORMAT)).but() == job


def test_only_a_new_sweep_searches_with_the_new_reading(small_biaffine, tmp_path):
    request = Request(corpus="sample", task="biaffine", encoder=small_biaffine["encoder"], search="grid")
    spec = new_spec(Home.at(tmp_path), request, 2)
    space = spec.systems["biaffine"].space
    assert space.complete({})["skip_word_marks"]
    assert "skip_word_marks" not in space.keys
    stored = spec.settings.model_dump(mode="json")
    del stored["sections"]["biaffine"]["skip_word_marks"]
    stored_space = (
        Spaces.check(upgraded_settings(stored, FORMAT)["sections"], "the stored space").systems["biaffine"].space
    )
    assert {point["skip_word_marks"] for point in stored_space.grid()} == {False}
