"""`--min-words-per-second` and `--max-megabytes`, on sweeps whose trials end at once."""

from types import SimpleNamespace

import pytest

from arcsweep.errors import InputError
from arcsweep.evaluation import speed
from arcsweep.results.sweep import SizeLimit, SpeedLimit
from platform.store.home import Home
from platform.sweep.engine.journal import Journal
from platform.sweep.experiments import parsers
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec
from platform.sweep.spec.resuming import resumed_spec
from platform.sweep.summary import why_no_winner
from trainables.dataset import GOLD


class Timed(Journal):
    """A network of N units scores N, takes N megabytes and parses 1,000 / N words a second. An encoder has 1,000."""

    def add(self, *results):
        for result in results:
            size = (self.latest[result.job.base] if result.job.base else result).job.config.get("hidden", 1000)
            scores = {domain: {"uas": size, "las": size} for domain in result.scores}
            metrics = {"words_per_second": 1000 / size, "megabytes": size}
            super().add(result.model_copy(update={"scores": scores, "metrics": metrics}))


@pytest.fixture
def planned(tmp_path, monkeypatch):
    monkeypatch.setattr(parsers, "check_encoder", lambda name: None)
    (space := tmp_path / "space.yaml").write_text("parser: {hidden: [10, 20, 50, 100]}\nmapper: {}\nbaselines: []")
    given = {"corpus": "sample", "task": "transition", "space": space}
    return lambda **options: new_spec(Home.at(tmp_path), Request(**given | options), 2)


@pytest.mark.parametrize(
    ("option", "first", "speeds"),
    [("min_words_per_second", 30, {0: 10, 100: 100, 101: None}), ("max_megabytes", 30, {0: 10, 10: 100, 9: None})],
)
def test_the_best_within_a_limit_wins_and_every_limit_has_its_checkpoint(
    planned, replay, tmp_path, option, first, speeds
):
    spec, journal = planned(search="grid", **{option: first}), Timed(tmp_path)
    sweep, jobs = replay(spec, journal)
    assert [journal.latest[job.base].job.config["hidden"] for job in jobs if job.base] == [20]
    assert (sweep.choice.best(sweep.candidates(), spec.domains).speed, sweep.choice.losers([])) == (50, set())
    for limit, found in speeds.items():
        again = resumed_spec(Home.at(tmp_path), spec.settings, Request(), {option: limit}, [])
        candidates = replay(again, journal)[0].candidates()
        assert (sweep.choice.best(candidates, spec.domains).speed if candidates else None) == found


@pytest.mark.parametrize("option", ["min_words_per_second", "max_megabytes"])
def test_a_search_trains_no_slow_or_large_parser_to_the_end(planned, replay, tmp_path, option):
    _, jobs = replay(planned(task="parser", trials=13, **{option: 30}), Timed(tmp_path))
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


@pytest.mark.parametrize(
    ("lacking", "option"), [("keeps_fast_trials", "min_words_per_second"), ("measures_sizes", "max_megabytes")]
)
def test_a_sweep_that_lacks_the_trials_or_figures_for_a_limit_takes_none(planned, tmp_path, lacking, option):
    earlier = planned().settings.model_copy(update={lacking: False})
    with pytest.raises(InputError, match="Start a new sweep"):
        resumed_spec(Home.at(tmp_path), earlier, Request(), {option: 5}, [])


def test_a_sweep_with_no_winner_names_both_limits_and_offers_to_ease_the_one_that_was_missed(tmp_path):
    speed_limit = SpeedLimit(words_per_second=5000, too_slow=0, fastest=9000)
    size_limit = SizeLimit(megabytes=2.5, too_large=4, smallest=3.25)
    message = why_no_winner(
        SimpleNamespace(sweep="s", speed_limit=speed_limit, size_limit=size_limit), Home.at(tmp_path)
    )
    assert message.startswith("No finished model parses 5,000 words a second and fits in 2.5 MB")
    assert "took 3.25 MB" in message
    assert "--resume s --max-megabytes N --home" in message


def test_a_mapper_with_too_small_a_lead_is_still_tested_among_the_untaught(planned, replay, tmp_path):
    sweep, _ = replay(planned(search="grid"), Timed(tmp_path))  # Each mapper ties with its parser.
    assert not sweep.choice.winner(sweep.candidates(), "email").job.base
    assert sweep.choice.best(sweep.groups()["untaught"], ["email"]).job.base
    stored, _ = replay(planned(search="grid").with_settings(lead=0), sweep.journal)
    assert not stored.groups()


@pytest.mark.parametrize(("seconds", "most"), [(1e-5, 1), (1e-2, 10)])
def test_timing_ignores_a_disturbed_repeat_and_is_brief_for_a_slow_model(sample, monkeypatch, seconds, most):
    spent = []
    monkeypatch.setattr(speed, "time", SimpleNamespace(thread_time=lambda: sum(spent)))

    def work(bank):
        spent.append(seconds * len(bank.heads) * (3 if len(spent) == 2 else 1))

    assert speed.seconds_a_word(work, speed.timing_sample([sample.train]), 0) == pytest.approx(seconds)
    assert sum(spent) < most
