"""What a sweep leaves in MLflow's store, and its error analysis. test_mlflow_pages.py looks at them in a browser."""

import json
import shutil

import pytest

from arcsweep.evaluation.metrics import shown_scores
from arcsweep.family import Fit
from arcsweep.results.sweep import SweepResult
from platform.store.home import Home
from platform.store.pages import NOTE, WINNER
from platform.store.registration import register
from platform.store.registry import Registry
from platform.sweep.engine.journal import Journal, Result
from platform.sweep.results import mirror, parent_run
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec
from trainables.curve import Curve
from trainables.dataset import FreshDataset
from trainables.parser import FitParser
from trainables.trial_data import TrialData


@pytest.fixture(scope="module")
def store(swept):
    """The registry, the journal's results, and their runs by key."""
    registry = Registry.open(Home.at(swept.home), None)
    runs = registry.client.search_runs([registry.experiment], f"tags.`mlflow.parentRunId` = '{swept.result['run']}'")
    return registry, Journal(swept.home / "sweeps/first").latest, {run.data.tags["arcsweep.key"]: run for run in runs}


def curve(registry, run, key):
    return sorted((one.step, one.value) for one in registry.client.get_metric_history(run, key))


def test_a_run_lasts_as_long_as_its_trial_even_if_it_was_registered(store):
    _, results, runs = store
    assert any(run.outputs.model_outputs for run in runs.values())
    for key, run in runs.items():
        assert (run.info.end_time - run.info.start_time) / 1000 == pytest.approx(results[key].seconds, abs=0.01)


def test_a_run_leaves_to_the_journal_the_scores_that_the_sweep_did_not_choose_by(store):
    _, results, runs = store
    for key, run in runs.items():
        assert results[key].scores["email"].keys() == {"uas", "las", "clas", "upos", "xpos"}
        assert {name for name in run.data.metrics if "email" in name} == {"dev/email/uas", "dev/email/las"}


def test_a_baseline_lists_only_the_keys_that_it_reads(store):
    keys = {"alpha", "l2", "hidden", "neighbours", "numbers"}
    listed = {run.data.params.get("method"): keys & run.data.params.keys() for run in store[2].values()}
    del listed[None]
    assert listed == {
        "network": keys - {"neighbours"},
        "knn": {"neighbours", "numbers"},
        "linear": {"l2", "numbers"},
        "untouched": {"numbers"},
        "unknown": set(),
    }


@pytest.mark.parametrize("system", ["transition", "compact"])
def test_a_parsers_curves_have_a_point_for_each_epoch(store, system):
    registry, results, runs = store
    (result,) = (one for one in results.values() if one.job.system == system and not one.job.base)
    run = runs[result.job.key]
    loss, scores = (curve(registry, run.info.run_id, key) for key in ("loss", "steps/dev_las"))
    assert [step for step, _ in loss] == [step for step, _ in scores] == [*range(1, result.job.config["epochs"] + 1)]
    assert loss[0][1] > loss[-1][1] == result.metrics["loss"]
    assert scores[-1][1] == pytest.approx(run.data.metrics["dev_las"], abs=3)
    assert "steps/lifted_sentences" not in run.data.metrics


def test_the_error_analysis_is_of_the_winner_and_the_best_of_another_system(swept, store, sample, invoke, tmp_path):
    folder, results = swept.home / "sweeps/first", store[1]
    (tmp_path / "train").write_text("".join(map(str, sample.corpus.train)))
    stored = json.loads((folder / "errors.json").read_bytes())["domains"]
    assert stored.keys() == swept.result["domains"].keys()
    for domain, found in stored.items():
        first, second = pair = [results[key] for key in found["keys"]]
        others = [one.scores[domain]["las"] for one in results.values() if one.job.system != first.job.system]
        assert (first.job.key, second.scores[domain]["las"]) == (swept.result["domains"][domain]["key"], max(others))
        assert found["scores"] == [pytest.approx(shown_scores(trial.scores[domain], "las"), abs=0.05) for trial in pair]
    gold, winner, runner_up = (folder / f"dev/email.{role}.conllu" for role in ("gold", "winner", "runner-up"))
    done = invoke("evaluate", gold, winner, "--against", runner_up, "--train", tmp_path / "train", "--errors", "--json")
    assert json.loads(done.stdout)["errors"] == stored["email"]["errors"]


def test_a_curve_goes_on_from_its_checkpoint_unless_an_earlier_release_wrote_that(sample, tmp_path):
    data = TrialData(sample.train, {}, {}, None)

    def continued(*thirds):
        own = Curve(data, tmp_path)
        return [own.after(Fit(None, third / 3, {"loss": 9 - third, "size": 5})) for third in thirds][-1]

    assert continued(1) == [{"loss": 8}]
    assert continued(2) == continued(1, 2) == [{"loss": 8}, {"loss": 7}]
    (tmp_path / "curve.json").rename(tmp_path / "weights")
    assert continued(2, 3) == []


@pytest.fixture
def mirrored(swept, tmp_path, monkeypatch):
    """Starts a mirror of one hand-made sweep, at a time in seconds after the sweep first began."""
    shutil.copy(swept.home / "mlflow.db", tmp_path)  # It is slow to make one.
    (tmp_path / "artifacts").mkdir()
    registry = Registry.open(home := Home.at(tmp_path), None)
    spec, journal = new_spec(home, Request(corpus="sample", domain="email", name="made"), 2), Journal(tmp_path)

    def start(seconds=None):
        if seconds is not None:
            monkeypatch.setattr(parent_run, "_now", lambda: began + 1000 * seconds)
        return mirror.Mirror(registry, spec, journal)

    first = start()
    first.catch_up()
    began = registry.client.get_run(first.parent).info.start_time
    return registry, journal, start, began / 1000


def leg(until, epochs, ended, seconds=10, seed=0):
    job = FitParser(system="transition", family="transition", dataset=FreshDataset(), data="", config={}, seed=seed)
    history = [{"loss": 1 / epoch} for epoch in range(1, epochs + 1)]
    facts = {"scores": {"email": {"uas": epochs, "las": epochs}}, "metrics": history[-1], "history": history}
    return Result(job=job.but(until=until), progress=until, ended=ended, seconds=seconds, **facts)


def test_a_continued_trial_has_one_curve_and_the_time_of_both_its_parts(mirrored):
    registry, journal, start, began = mirrored
    for result in (leg(1 / 3, 2, began + 10), leg(1, 6, began + 500, 20)):
        journal.add(result)
        (logger := start()).catch_up()
    run = registry.client.get_run(logger.ids[result.job.key])
    for key in ("loss", "steps/loss"):
        assert curve(registry, run.info.run_id, key) == [(epoch, 1 / epoch) for epoch in range(1, 7)]
    assert curve(registry, run.info.run_id, "dev_las") == [(2, 2), (6, 6)]
    assert (run.info.end_time - run.info.start_time, run.data.metrics["seconds"]) == (30_000, 30)


def test_a_resumed_sweep_counts_no_pause_moves_its_winners_tag_and_keeps_a_users_note(
    mirrored, swept, monkeypatch, tmp_path
):
    registry, journal, start, began = mirrored
    client, results = registry.client, [leg(1, 1, began + 60), leg(1, 2, began + 5_030, seed=1)]

    def finished(started, ended, winner):
        (logger := start(started)).catch_up()
        monkeypatch.setattr(parent_run, "_now", lambda: round(1000 * began) + 1000 * ended)
        domains = {"email": swept.result["domains"]["email"] | {"key": winner.job.key}}
        logger.finish(SweepResult(**swept.result | {"domains": domains}), tmp_path)
        return [client.get_run(run) for run in (logger.parent, *(logger.ids[key] for key in journal.latest))]

    journal.add(results[0])  # Its driver is then killed.
    parent, first = finished(1_000, 1_005, results[0])
    assert parent.info.end_time - parent.info.start_time == pytest.approx(65_000, abs=5)
    assert (first.data.tags[WINNER], first.info.run_id in parent.data.tags[NOTE]) == ("email", True)
    client.set_tag(parent.info.run_id, NOTE, "Mine")
    start(5_000).catch_up()  # So is this one.
    journal.add(results[1])
    parent, first, second = finished(9_000, 9_005, results[1])
    assert parent.info.end_time - parent.info.start_time == pytest.approx(100_000, abs=5)
    assert (WINNER in first.data.tags, first.data.tags[NOTE], second.data.tags[WINNER]) == (False, "", "email")
    assert parent.data.tags[NOTE] == "Mine"


def test_a_winning_mappers_run_links_to_its_parser_and_has_that_curve_once(mirrored, swept, store, tmp_path):
    registry, journal, start, began = mirrored
    parser = leg(1, 3, began + 10)
    fitted = next(result for result in store[1].values() if result.job.base)
    mapper = fitted.model_copy(update={"job": fitted.job.but(parser=parser.job.key)})
    journal.add(parser)
    journal.add(mapper)
    domains = {"email": swept.result["domains"]["email"] | {"key": mapper.job.key}}
    for _ in range(2):
        (logger := start()).catch_up()
        logger.finish(SweepResult(**swept.result | {"domains": domains}), tmp_path)
    run = registry.client.get_run(logger.ids[mapper.job.key])
    assert f"[its parser](#/experiments/{registry.experiment}/runs/{logger.ids[parser.job.key]}?" in run.data.tags[NOTE]
    assert curve(registry, run.info.run_id, "steps/loss") == [(epoch, 1 / epoch) for epoch in (1, 2, 3)]


def test_registering_again_describes_an_older_version_but_not_one_that_a_user_edited(swept, tmp_path):
    shutil.copytree(swept.home, tmp_path / "home", ignore=shutil.ignore_patterns("sweeps", "cache"))
    registry = Registry.open(Home.at(tmp_path / "home"), None)
    version = registry.holder("sample.email", "champion")
    manifest = registry.load(version).manifest
    for before, after in {"The card.": "arcsweep.load", "My words.": "My words."}.items():
        registry.client.update_model_version(version.name, version.version, before)
        again = register(registry, manifest, {}, version.run_id, "The card.")
        assert (again.version, after in again.description) == (version.version, True)
