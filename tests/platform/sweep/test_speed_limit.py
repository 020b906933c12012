"""`--min-words-per-second`, on sweeps whose trials end at once."""

from types import SimpleNamespace

import pytest

from arcsweep.errors import InputError
from arcsweep.evaluation import speed
from platform.store.home import Home
from platform.sweep.engine.journal import Journal
from platform.sweep.experiments import parsers
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec
from platform.sweep.spec.resuming import resumed_spec
from trainables.dataset import GOLD


class Timed(Journal):
    """A network of N units scores N, and parses 1,000 / N words a second. One with an encoder parses 1."""

    def add(self, *results):
        for result in results:
            size = (self.latest[result.job.base] if result.job.base else result).job.config.get("hidden", 1000)
            scores = {domain: {"uas": size, "las": size} for domain in result.scores}
            super().add(result.model_copy(update={"scores": scores, "metrics": {"words_per_second": 1000 / size}}))


@pytest.fixture
def planned(tmp_path, monkeypatch):
    monkeypatch.setattr(parsers, "check_encoder", lambda name: None)
    (space := tmp_path / "space.yaml").write_text("parser: {hidden: [10, 20, 50, 100]}\nmapper: {}\nbaselines: []")
    given = {"corpus": "sample", "task": "transition", "space": space}
    return lambda **options: new_spec(Home.at(tmp_path), Request(**given | options), 2)


def test_the_best_of_those_fast_enough_wins_and_every_limit_has_its_checkpoint(planned, replay, tmp_path):
    spec, journal = planned(search="grid", min_words_per_second=30), Timed(tmp_path)
    sweep, jobs = replay(spec, journal)
    assert [journal.latest[job.base].job.config["hidden"] for job in jobs if job.base] == [20]
    assert (sweep.choice.best(sweep.candidates(), spec.domains).speed, sweep.choice.losers([])) == (50, set())
    for limit, found in {0: 10, 100: 100, 101: None}.items():
        again = resumed_spec(Home.at(tmp_path), spec.settings, Request(), {"min_words_per_second": limit}, [])
        candidates = replay(again, journal)[0].candidates()
        assert (sweep.choice.best(candidates, spec.domains).speed if candidates else None) == found


def test_a_search_trains_no_slow_parser_to_the_end(planned, replay, tmp_path):
    _, jobs = replay(planned(task="parser", trials=13, min_words_per_second=30), Timed(tmp_path))
    assert {job.config["hidden"] for job in jobs if job.until == 1} <= {10, 20} < {job.config["hidden"] for job in jobs}


@pytest.mark.parametrize(("limit", "is_taught"), [(5, True), (101, False)])
def test_a_teacher_may_be_slow_but_cannot_win_and_slow_students_are_not_taught(
    planned, replay, small_biaffine, tmp_path, limit, is_taught
):
    (text := tmp_path / "raw.txt").write_text("Zoë sent it.")
    spec = planned(task="parser", unlabelled=[str(text)], encoder=small_biaffine["encoder"], min_words_per_second=limit)
    sweep, jobs = replay(spec, Timed(tmp_path))
    assert any(job.family == "biaffine" and job.until == 1 for job in jobs)
    assert any(job.dataset.trees != GOLD for job in jobs) == is_taught
    assert {one.job.family for one in sweep.candidates()} <= {"transition"}


def test_a_sweep_that_kept_only_its_best_trials_takes_no_limit(planned, tmp_path):
    earlier = planned().settings.model_copy(update={"keeps_fast_trials": False})
    with pytest.raises(InputError, match="Start a new sweep"):
        resumed_spec(Home.at(tmp_path), earlier, Request(), {"min_words_per_second": 5}, [])


@pytest.mark.parametrize(("seconds", "most"), [(1e-5, 1), (1e-2, 10)])
def test_timing_ignores_a_disturbed_repeat_and_is_brief_for_a_slow_model(sample, monkeypatch, seconds, most):
    spent = []
    monkeypatch.setattr(speed, "time", SimpleNamespace(thread_time=lambda: sum(spent)))

    def work(bank):
        spent.append(seconds * len(bank.heads) * (3 if len(spent) == 2 else 1))

    assert speed.seconds_a_word(work, speed.timing_sample([sample.train]), 0) == pytest.approx(seconds)
    assert sum(spent) < most
