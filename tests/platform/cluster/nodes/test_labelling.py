"""A sweep that teaches, on workers that see neither the encoder's folder nor the text."""

import csv
import json
import shutil

import pytest

from arcsweep.annotation.blocks import read_blocks
from arcsweep.conllu import to_treebank
from arcsweep.evaluation.scoring import tally

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def taught(cluster, new_sweep, drivers, sample, small_biaffine, write_treebank):
    """There are few gold trees. The text is the words of the others, and of one dev and one test sentence."""
    corpus, sweep = sample.corpus, new_sweep("taught", cluster.environment)
    parts = {"train": corpus.train[:12], "dev": corpus.dev["source"], "test": corpus.test["source"]}
    files = [word for name, part in parts.items() for word in (f"--{name}", write_treebank(drivers / name, part))]
    text = [*corpus.train[12:200], parts["dev"][0], parts["test"][0]]
    (drivers / "texts").mkdir()
    for name, part in {"first": text[:100], "second": text[90:]}.items():
        (drivers / "texts" / name).write_text("\n\n".join(" ".join(sentence.forms) for sentence in part))
    shutil.copytree(small_biaffine["encoder"], drivers / "encoder")
    space = {
        "biaffine": small_biaffine | {"encoder": "encoder", "learning_rate": [1e-5, small_biaffine["learning_rate"]]},
        "parser": {"hidden": 32, "epochs": 2, "min_steps": 100},
        "tagger": {"hidden": 16, "epochs": 1, "min_steps": 50},
        "mapper": {"hidden": 8, "iterations": 5},
        "baselines": [],
        "lowrank": {"steps": 1},
        "compact": {"word_dim": 16, "lstm": 16, "layers": 1, "arc_dim": 16, "label_dim": 16, "epochs": 3},
        "toy": {"reach": 1},
    }
    (drivers / "taught.yaml").write_text(json.dumps(space))
    options = "--vectors sample --preset best --borrow none --trials 2 --name taught --corpus-name taught"
    given = (
        "--space",
        drivers / "taught.yaml",
        "--unlabelled",
        f"custom={drivers / 'texts'}",
        "--gpus-per-trial",
        0,
        "--min-words-per-second",
        1,
    )
    sweep.result = sweep.end(sweep.start(*files, *options.split(), *given))
    return sweep


def test_the_better_biaffine_parser_is_finished_and_teaches_alone_or_in_an_ensemble(taught):
    results, added = taught.journal.latest, taught.result["taught"]["model_labelled"]
    biaffine = [result for result in results.values() if result.job.family == "biaffine"]
    worse, better = sorted(biaffine, key=lambda result: result.job.config["learning_rate"])
    teachers = {member.key for member in taught.journal.members(results[added["teacher"]])}
    assert (taught.result["trials"]["failed"], better.job.key in teachers) == (0, True)
    assert 0 < max(better.began, worse.began) < better.progress == 1  # The second went on from a rung.
    assert (added["sentences"], added["kept_out"]) == (188, 2)
    assert {(one.job.family, one.job.stage) for one in results.values() if "teacher" in one.job.params()} == {
        ("transition", "parser"),
        ("transition", "mapper"),
        ("compact", "parser"),
        ("compact", "mapper"),
    }
    assert taught.result["taught"]["domains"]["custom"]["config"]["sentences"] == 200
    assert taught.result["untaught"]["domains"]["custom"]["config"]["sentences"] == 12
    assert taught.result["taught"]["gain"]["gain"] > 0
    limit = taught.result["speed_limit"]
    assert limit["too_slow"] == 0 < taught.result["domains"]["custom"]["words_per_second"] <= limit["fastest"]


def test_the_gain_from_teaching_is_that_of_the_two_prediction_files(taught, sample, right_heads):
    (after, words), (before, _) = (
        right_heads(sample.corpus.test["source"], taught.result[group]["domains"]["custom"]["predictions"]).sum(1)
        for group in ("taught", "untaught")
    )
    assert taught.result["taught"]["gain"]["gain"] == pytest.approx(100 * (after - before) / words)


def test_the_winners_give_their_reported_scores_and_cards_name_the_model_labelled_trees(
    taught, command, drivers, sample
):
    gold, settings = to_treebank(sample.corpus.test["source"]), taught.environment
    champion, student = taught.result["domains"]["custom"], taught.result["taught"]["domains"]["custom"]
    for uri, winner in {"models:/taught.custom@champion": champion, student["model"]: student}.items():
        done = command("parse", drivers / "test", "--model", uri, "--home", taught.home, **settings)
        parsed = to_treebank(list(read_blocks(done.stdout.splitlines(), uri)))
        assert tally(gold, parsed).scores() == winner["test"]
    assert "188 of its training trees are model-labelled" in taught.registry.resolve(student["model"]).description


def test_the_report_plots_every_family_and_keeps_taught_parsers_out_of_the_papers_tables(taught, command, tmp_path):
    command("report", "--out", tmp_path, "--corpus", "taught", "--home", taught.home, **taught.environment)
    main, teaching = (
        next(csv.DictReader((tmp_path / f"tables/{name}.csv").open(encoding="utf-8-sig")))
        for name in ("main", "teaching")
    )
    before, after = (f"{taught.result[group]['average']['test']['uas']:.2f}" for group in ("untaught", "taught"))
    assert (main["UAS mapped"], teaching["UAS untaught"], teaching["UAS taught"]) == (before, before, after)
    timed = {run.data.params["family"] for run in taught.runs() if run.data.metrics.get("words_per_second", 0) > 0}
    assert timed == {"biaffine", "compact", "ensemble", "lowrank", "toy", "transition"}
    assert (tmp_path / "tables/frontier.csv").exists()
