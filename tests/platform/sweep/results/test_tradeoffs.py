"""Which trials win, hold `fastest` and make the front, and which keep their files."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from platform.store.home import Home
from platform.sweep.engine.journal import Journal, Result
from platform.sweep.results.aliases import contenders
from platform.sweep.results.choice import Choice
from platform.sweep.results.tradeoffs import Pace, Standing, fastest_of, front_of, winner_of
from platform.sweep.spec.limits import Limits
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec
from trainables.dataset import FreshDataset, Subset
from trainables.mapper import FitMapper
from trainables.parser import FitParser


def model(score, family="a", speed=100, size=1, **traits):
    """A model whose parser takes `size` megabytes, beside 10 of other parts."""
    return Standing(f"{score} {family}", score, Pace(family, speed, size), 10 + size, **traits)


@pytest.mark.parametrize(
    ("best", "other", "keeps_its_place"),
    [
        (model(80.1), model(80), True),
        (model(80.1, has_mapper=True), model(80), False),
        (model(80.3, has_mapper=True), model(80.1), True),
        (model(80.1, members=3), model(80, members=2, has_mapper=True), False),
        (model(80.1), model(80, "b", speed=140), False),
        (model(80.1), model(80, "b", speed=125), True),
        (model(80.1, size=1.2), model(80, speed=300), True),
        (model(80.1, size=2), model(80, speed=140), False),
        (model(80.1, size=2), model(80, speed=110), True),
        (model(80.1, size=2), model(80, speed=300, size=0), True),
        (model(80.1), model(80, "b", speed=200, has_mapper=True), False),
    ],
    ids=[
        "alike",
        "a mapper",
        "a mapper with just the lead",
        "more members",
        "a slower family",
        "a family within the noise",
        "an odd timing in one family",
        "slower and larger in one family",
        "larger but as fast",
        "an unknown size",
        "speed before simplicity",
    ],
)
def test_a_slower_or_more_complex_model_needs_the_lead(best, other, keeps_its_place):
    assert winner_of([best, other], lead=0.2) is (best if keeps_its_place else other)
    assert winner_of([best, other], lead=0) is best


def test_the_fastest_is_the_best_whole_model_that_is_not_slower_than_another():
    slow, quick, lucky = model(85, size=4, speed=50), model(80), model(79, speed=200)
    partial = model(70, "b", speed=900, is_whole=False)
    assert fastest_of([slow, quick, lucky, partial]) is quick
    assert fastest_of([model(75, is_whole=False), partial]) is partial


def test_the_front_has_no_near_twin_and_takes_the_fastest_for_its_own_parser():
    mapped, champion = model(85.1, size=9, has_mapper=True), model(85, size=9)
    small, twin = model(83, size=2), model(82, size=1.8, speed=150)
    fastest, unmapped = model(80.1, "b", 300, 9, has_mapper=True), model(80, "b", 300, 9)
    partial = model(70, "c", 900, 0.1, is_whole=False)
    assert front_of([mapped, champion, small, twin, fastest, unmapped, partial], 0.2) == [champion, small, fastest]


SCORES = st.integers(0, 8).map(lambda tenths: 80 + tenths / 10)
SPEEDS = st.sampled_from([100, 120, 150, 250])
SIZES = st.sampled_from([1, 1.2, 2, 9])


@given(st.lists(st.builds(model, SCORES, st.sampled_from("ab"), SPEEDS, SIZES, members=st.integers(1, 2)), min_size=1))
def test_the_front_stands_in_for_every_model_and_each_member_saves_on_those_before_it(models):
    front = front_of(sorted(models, key=lambda standing: -standing.score), 0.2)
    for standing in models:
        assert any(member.score > standing.score - 0.199 and not standing.saves_on(member) for member in front)
    assert all(later.saves_on(member) for place, member in enumerate(front) for later in front[place + 1 :])


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    return new_spec(Home.at(tmp_path_factory.mktemp("home")), Request(corpus="sample", domain="email"), 2)


def choice_among(spec, folder, parsers):
    """Each parser is a family, whether it had a subset, and its score, speed and size, and then its mappers'."""

    def result(job, score, speed, size, parser_size):
        metrics = {"words_per_second": speed, "megabytes": 3 + size, "parser_megabytes": parser_size}
        scores = {domain: {"uas": score, "las": score} for domain in spec.inputs.dev}
        return Result(job=job, progress=1, scores=scores, metrics=metrics)

    results = []
    for number, (family, is_subset, (score, speed, size), mappers) in enumerate(parsers):
        dataset = FreshDataset(trees=Subset(sentences=5)) if is_subset else FreshDataset()
        config = {"epochs": number + 1}
        job = FitParser(system=family, family=family, dataset=dataset, data=str(is_subset), config=config, seed=0)
        results.append(result(job, score, speed, size, size))
        for penalty, (score, speed, extra) in enumerate(mappers):
            mapper = FitMapper.on(job, {"method": "network", "l2": penalty}, "t3")
            results.append(result(mapper, score, speed, size + extra, size))
    journal = Journal(folder)
    journal.latest.update({result.job.key: result for result in results})
    return Choice(spec, journal)


FIGURES = st.tuples(SCORES, SPEEDS, SIZES)
PARSERS = st.tuples(st.sampled_from(["compact", "transition"]), st.booleans(), FIGURES, st.lists(FIGURES, max_size=3))


@given(st.lists(PARSERS, min_size=2, max_size=12))
def test_no_trial_that_loses_its_files_is_chosen_later_or_under_any_limits(spec, tmp_path_factory, parsers):
    folder = tmp_path_factory.getbasetemp()
    lost = set().union(*(choice_among(spec, folder, parsers[:count]).losers([]) for count in (len(parsers) // 2, 99)))
    choice = choice_among(spec, folder, parsers)
    for limits in (Limits(speed, size) for speed in (0, 120, 150, 250) for size in (0, 4, 5, 6, 13)):
        if allowed := [result for result in choice.finished() if result.is_within(limits)]:
            chosen = [*contenders(allowed, choice, "email").values(), *choice.front(allowed, "email")]
            assert not lost & {result.job.key for result in chosen}


def test_a_trial_that_another_beats_in_every_way_loses_its_files(spec, tmp_path):
    figures = [(83, 100, 2), (82, 150, 2), (81, 100, 1), (80, 150, 2)]
    choice = choice_among(spec, tmp_path, [("compact", False, of_parser, []) for of_parser in figures])
    assert choice.losers([]) == {choice.finished()[-1].job.key}


def test_a_mappers_own_timing_is_ignored_and_a_stored_sweep_keeps_its_winner(spec, tmp_path):
    parsers = [("compact", False, (80.1, 100, 1), [(80.2, 900, 1)]), ("transition", False, (70, 200, 1), [])]
    choice = choice_among(spec, tmp_path, parsers)
    parser, mapper, quick = trials = choice.finished()
    by_alias = {"champion": parser, "fastest": quick, "best-mapper": mapper, "keeps-arcs": parser}
    assert contenders(trials, choice, "email") == by_alias
    stored = choice_among(spec.with_settings(lead=0, measures_sizes=False), tmp_path, parsers)
    assert contenders(trials, stored, "email") == by_alias | {"champion": mapper, "keeps-arcs": mapper}


def test_the_shortfall_grows_from_0_at_the_limits_towards_1():
    limits = Limits(words_per_second=100, megabytes=10)
    shortfalls = [limits.shortfall(*figures) for figures in [(100, 10), (90, 1), (90, 20), (25, 20), (0, 1)]]
    assert shortfalls == pytest.approx([0, 0.1, 0.5, 0.75, 1])
    assert Limits().shortfall(0, 1e9) == 0
