"""Whole sweeps, on real Ray and MLflow."""

import json
from dataclasses import replace
from types import SimpleNamespace

import mlflow
import optuna
import pytest
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from playwright.sync_api import expect

import arcsweep
from arcsweep.corpora.published import WEB_DOMAINS
from arcsweep.evaluation.speed import is_clearly_faster
from arcsweep.vectors import read_vectors
from platform.cluster.connection import local_cores
from platform.store.home import Home
from platform.store.registry import Registry, uri_of
from platform.sweep.engine.journal import Journal

TRIALS = 3 + (8 + 4) + (2 + 4)  # Three parsers, and the mappers and baselines of two of them.
DIVERGES = "1e38"  # As a learning rate of the vectors.


def opened(home):
    return Registry.open(Home.at(home), None)


def children(registry, result):
    return registry.client.search_runs([registry.experiment], f"tags.`mlflow.parentRunId` = '{result['run']}'")


def choices(result):
    return {domain: (report["key"], report["dev"]) for domain, report in result["domains"].items()}


def test_every_domain_gets_a_champion_from_trials_on_all_cores(swept):
    result, registry = swept.result, opened(swept.home)
    assert (result["synthetic"], result["trials"]["failed"], tuple(result["domains"])) == (True, 0, WEB_DOMAINS)
    assert result["trials"]["workers"] >= min(local_cores(), 2)
    pooled, average = result["untaught"]["pooled"], result["untaught"]["average"]
    assert pooled["gain"] == pytest.approx(average["test"]["uas"] - average["unmapped_test"]["uas"], abs=0.1)
    assert pooled["gain"] > 0
    runs = children(registry, result)
    assert len(runs) == result["trials"]["finished"] == TRIALS
    assert {run.data.params.get("method") for run in runs} == {None, "network", "unknown", "untouched", "knn", "linear"}
    for domain, report in result["domains"].items():
        best = max(run.data.metrics[f"dev/{domain}/las"] for run in runs)
        unmapped = max(run.data.metrics[f"dev/{domain}/las"] for run in runs if "method" not in run.data.params)
        assert best - 0.2 < report["dev"]["las"] <= best
        assert ("mapper" in report["config"]) == (best - unmapped >= 0.2)
        assert report["promoted"]
        assert report["model"] == f"models:/sample.{domain}/{registry.holder(f'sample.{domain}', 'champion').version}"


def test_best_mapper_is_the_best_with_a_mapper_and_fastest_the_best_of_a_quick_family(swept):
    registry = opened(swept.home)
    runs = {run.info.run_id: run.data for run in children(registry, swept.result)}
    mapped = [run for run in runs.values() if run.params.get("method", "unknown") != "unknown"]

    def parsers_speed(member):
        (parser,) = (
            run
            for run in runs.values()
            if run.params["system"] == member.params["system"] and "method" not in run.params
        )
        return parser.metrics["words_per_second"]

    for domain in WEB_DOMAINS:
        las = f"dev/{domain}/las"
        with_mapper, fastest, champion = (
            runs[registry.holder(f"sample.{domain}", alias).run_id] for alias in ("best-mapper", "fastest", "champion")
        )
        assert with_mapper in mapped
        assert with_mapper.metrics[las] == max(run.metrics[las] for run in mapped)
        family = [run for run in runs.values() if run.params["family"] == fastest.params["family"]]
        assert fastest.metrics[las] == max(run.metrics[las] for run in family)
        assert not is_clearly_faster(parsers_speed(champion), parsers_speed(fastest))


def test_the_front_is_registered_and_listed_with_the_sizes_of_its_folders(swept, invoke):
    registry, front = opened(swept.home), swept.result["front"]["email"]
    assert front[0]["model"] == swept.result["domains"]["email"]["model"]
    listed = {
        line.split()[0]: line.split()
        for line in invoke("models", "list", "--home", swept.home).stdout.splitlines()
        if line
    }
    versions = {uri_of(version): version for version in registry.versions("sample.email")}
    assert {uri for uri in versions if "*" in listed[uri]} == {member["model"] for member in front}
    for member in front:
        assert {f"{member['words_per_second']:,.0f}", f"{member['megabytes']:.2f}"} < set(listed[member["model"]])
    for version in versions.values():
        size = sum(path.stat().st_size for path in registry.folder(version).rglob("*") if path.is_file())
        assert registry.client.get_run(version.run_id).data.metrics["megabytes"] == pytest.approx(size / 1e6, rel=0.01)


def test_a_low_rank_trial_records_its_gap_and_rank_at_every_step(swept):
    registry = opened(swept.home)
    (run,) = (run for run in children(registry, swept.result) if run.data.params["system"] == "lowrank")
    gaps, ranks = (registry.client.get_metric_history(run.info.run_id, f"steps/{key}") for key in ("gap", "rank"))
    assert len(gaps) == len(ranks) > 1
    assert gaps[-1].value < gaps[0].value


def test_a_champion_in_a_new_process_gets_its_reported_score_from_words_alone(
    swept, sample, command, invoke, write_treebank, tmp_path
):
    test = sample.corpus.test["email"]
    words = "".join(" ".join(sentence.forms) + "\n" for sentence in test)
    done = command("parse", "--domain", "email", "--input", "horizontal", "--home", swept.home, stdin=words)
    (tmp_path / "parsed").write_text(done.stdout)
    scores = json.loads(
        invoke("evaluate", write_treebank(tmp_path / "gold", test), tmp_path / "parsed", "--json").stdout
    )
    assert {metric: scores[metric] for metric in ("uas", "las")} == swept.result["domains"]["email"]["test"]


def test_evaluate_repeats_the_sweeps_bootstrap(swept, sample, invoke, write_treebank, tmp_path):
    domain, report = next(item for item in swept.result["untaught"]["domains"].items() if item[1]["unmapped_test"])
    gold, ours = write_treebank(tmp_path / "gold", sample.corpus.test[domain]), report["predictions"]
    done = invoke("evaluate", gold, ours, "--against", ours.replace(".conllu", ".unmapped.conllu"), "--json")
    assert json.loads(done.stdout).items() >= report["rivals"]["unmapped"]["bootstrap"].items()
    other = write_treebank(tmp_path / "other", sample.corpus.dev[domain])
    assert "the words differ" in invoke("evaluate", gold, other, status=2).stderr


def test_models_hold_no_pickle_and_have_a_signature(swept):
    opened(swept.home)
    assert mlflow.models.get_model_info("models:/sample.email@champion").signature
    assert not [path for path in swept.home.glob("artifacts/**/*") if path.suffix in (".pkl", ".pickle", ".pt")]


def test_exported_vectors_are_those_that_the_parser_sees(swept, invoke, tmp_path):
    choice = "--domain", "email", "--alias", "best-mapper", "--home", swept.home
    invoke("models", "export", "--out", tmp_path / "model", *choice)
    invoke("models", "vectors", "--out", tmp_path / "mapped.txt", *choice)
    model, written = arcsweep.load(tmp_path / "model"), read_vectors(tmp_path / "mapped.txt")
    assert set(written.keys) == set(model.vectors.keys)
    assert written.table == pytest.approx(model.parser.embed(written.keys)[0], abs=2e-3)


def test_optuna_opens_the_studies(swept):
    storage = JournalStorage(JournalFileBackend(str(swept.home / "sweeps/first/optuna.log")))
    studies = {study.study_name: study.n_trials for study in optuna.get_all_study_summaries(storage)}
    assert [studies[f"mapper {domain} sample t3"] for domain in WEB_DOMAINS] == [8] * 5


def test_the_mlflow_ui_shows_the_sweep_the_champions_and_the_report(swept, invoke, listening, browser, tmp_path):
    invoke("report", "--out", tmp_path, "--sweep", "first", "--home", swept.home)
    with listening("ui", "--home", swept.home) as server, browser.new_page() as page:
        runs = f"{server.url}/#/experiments/{opened(swept.home).experiment}/runs"
        page.goto(runs)
        expect(page.get_by_text("first (synthetic)")).to_be_visible(timeout=60_000)
        page.goto(f"{server.url}/#/models")
        for domain in WEB_DOMAINS:
            expect(page.get_by_role("row").filter(has_text=f"sample.{domain}")).to_contain_text("@", timeout=30_000)
        page.goto(f"{runs}/{swept.result['run']}/artifacts/report/index.html")
        expect(page.frame_locator("iframe").locator(".card")).to_have_count(5, timeout=30_000)


@pytest.fixture(scope="module")
def again(swept, sample, sweep, started, few_workers, wait_for, write_treebank, tmp_path_factory):
    """The first sweep's training and dev data with wrong test trees, in a sweep that is stopped and resumed.

    It asks for `swept` so that all its tests run in one process, and it is made once.
    """
    folder, corpus = tmp_path_factory.mktemp("again"), sample.corpus

    def chained(sentence):
        return replace(sentence, words=[[*word[:6], str(head), *word[7:]] for head, word in enumerate(sentence.words)])

    domains = {
        name: {
            "dev": write_treebank(folder / f"{name}.dev", corpus.dev[name]).name,
            "test": write_treebank(folder / f"{name}.test", map(chained, corpus.test[name][:20])).name,
        }
        for name in corpus.dev
    }
    write_treebank(folder / "train", corpus.train)
    (folder / "mine.yaml").write_text(json.dumps({"train": "train", "domains": domains, "vectors": "sample"}))
    home, data = folder / "home", ("--corpus", folder / "mine.yaml", "--preset", "quick")
    with started("sweep", *data, "--no-test", "--name", "again", "--home", home, **few_workers) as process:
        wait_for(lambda: Journal(home / "sweeps/again").results)
    before = Journal(home / "sweeps/again").results
    result = json.loads(sweep("--resume", "again", "--with-test", "--home", home, "--json").stdout)
    return SimpleNamespace(home=home, data=data, status=process.returncode, before=before, result=result)


def test_neither_test_data_nor_an_interruption_changes_a_choice(swept, again):
    assert choices(again.result) == choices(swept.result)
    assert again.result["average"]["test"]["uas"] < 50 < swept.result["average"]["test"]["uas"]


def test_a_resumed_sweep_runs_and_logs_no_trial_twice(again):
    journal = Journal(again.home / "sweeps/again")
    assert again.status == 130
    assert 0 < len(again.before) < len(journal.results) == journal.path.read_text().count('"result":')
    assert len(children(opened(again.home), again.result)) == again.result["trials"]["finished"] == TRIALS


def test_a_worse_sweep_leaves_the_champion_and_a_failed_trial_stops_no_other(again, sweep, invoke, tmp_path):
    poor = "activation: cube, hidden: 2, epochs: 1"
    (tmp_path / "worse.yaml").write_text(f"parser: {{{poor}, vector_learning_rate: [1, {DIVERGES}]}}")
    options = "--task", "parser", "--search", "grid", "--space", tmp_path / "worse.yaml", "--domain", "email"
    done = sweep(*again.data, *options, "--no-test", "--home", again.home, "--json")
    result, registry = json.loads(done.stdout), opened(again.home)
    report, champion = result["domains"]["email"], int(again.result["domains"]["email"]["model"].rpartition("/")[2])
    assert "diverged" in done.stderr
    assert sorted(run.info.status for run in children(registry, result)) == ["FAILED", "FINISHED"]
    assert (report["promoted"], report["test"]) == (False, None)
    assert not (again.home / "sweeps" / result["sweep"] / "predictions").exists()

    def models(*arguments):
        invoke("models", *arguments, "--home", again.home)
        return int(registry.holder("mine.email", "champion").version)

    worse = int(report["model"].rpartition("/")[2])
    assert models("list") == champion
    assert models("promote", "--domain", "email", "--version", worse) == worse
    assert models("rollback", "--domain", "email") == champion
    files = registry.folder(registry.resolve(report["model"]))
    registry.client.delete_registered_model_alias("mine.email", "fastest")  # A parser this small may have won it.
    assert models("prune", "--keep", 0) == champion
    assert not files.exists()
    assert worse not in [int(version.version) for version in registry.versions("mine.email")]


def test_a_sweep_whose_every_trial_fails_exits_non_zero(again, sweep, tmp_path):
    (tmp_path / "bad.yaml").write_text(f"parser: {{epochs: 1, vector_learning_rate: {DIVERGES}}}")
    options = "--task", "mapper", "--space", tmp_path / "bad.yaml", "--home", again.home
    assert "Every trial failed" in sweep(*again.data, *options, status=1).stderr


def test_a_finished_sweep_is_extended_and_a_run_refitted_exactly(again, sweep):
    more = "--resume", "again", "--trials", 12, "--repeats", 1, "--home", again.home, "--json"
    extended = json.loads(sweep(*more).stdout)
    searched = [run for run in children(opened(again.home), extended) if run.data.params["seed"] == "0"]
    assert len(searched) == TRIALS + 4 + 1
    assert {report["repeats"]["seeds"] for report in extended["domains"].values()} == {2}
    domain, report = next(item for item in extended["untaught"]["domains"].items() if item[1]["unmapped_test"])
    refitted = json.loads(sweep("--refit", report["run"], "--home", again.home, "--json").stdout)
    assert refitted["trials"]["finished"] == 2
    assert choices(refitted)[domain] == choices(extended["untaught"])[domain]
