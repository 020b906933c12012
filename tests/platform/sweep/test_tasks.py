"""Sweeps of tiny corpora and of sentiment models, and the annotator's loop."""

import json
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import pytest

from arcsweep.annotation.blocks import read_blocks
from arcsweep.annotation.sentence import DEPREL, HEAD, UPOS
from arcsweep.conllu import read_trees, to_treebank
from arcsweep.evaluation.scoring import tally
from arcsweep.results.sweep import SweepResult
from platform.store.home import Home
from platform.store.registry import Registry

pytestmark = pytest.mark.slow


def changed(sentence, column, value, every=1):
    words = [list(word) for word in sentence.words]
    for word in words[::every]:
        word[column] = value
    return replace(sentence, words=words)


def test_learning_curves_average_their_subsets_and_move_no_alias(sweep, invoke, sample, right_heads, tmp_path):
    options = "--corpus sample --domain email --task lowrank --sizes 10,20,40 --subsets 2 --gold-tags --preset quick"
    (tmp_path / "small.yaml").write_text("tagger: {epochs: 1, min_steps: 0}\nparser: {min_steps: 50, hidden: 30}")
    done = sweep(*options.split(), "--space", tmp_path / "small.yaml", "--home", tmp_path, "--json")
    curve, gold = json.loads(done.stdout)["curve"], to_treebank(sample.corpus.test["email"])
    assert [(point["sentences"], point["system"]) for point in curve] == [
        (size, system)
        for size in (10, 20, 40)
        for system in ("transition", "mst", "mst-labelled", "no-matrix", "lowrank", "lowrank-vectors")
    ]
    for point in curve:
        scores = [tally(gold, to_treebank(read_trees(Path(path)))).scores()["uas"] for path in point["predictions"]]
        assert (len(scores), point["test"]["uas"]) == (2, pytest.approx(fmean(scores)))
    sums = {
        (point["system"], point["sentences"]): sum(
            right_heads(sample.corpus.test["email"], path).sum(1) for path in point["predictions"]
        )
        for point in curve
    }
    for point in (point for point in curve if point["system"] == "lowrank"):
        assert list(point["margins"]) == ["mst", "no-matrix"]
        for rival, margin in point["margins"].items():
            (ours, words), (theirs, _) = (sums[system, point["sentences"]] for system in ("lowrank", rival))
            assert margin["low"] <= margin["gain"] == pytest.approx(100 * (ours - theirs) / words)
    assert not Registry.open(Home.at(tmp_path), None).find(None, None).aliases
    invoke("report", "--out", tmp_path / "report", "--home", tmp_path)
    assert f"{curve[-1]['test']['uas']:.2f}" in (tmp_path / "report/tables/curves-synthetic.csv").read_text()
    assert len((tmp_path / "report/tables/breakdown-synthetic.csv").read_text().splitlines()) == 1 + len(curve)


def test_sentiment_models_run_on_both_arms_parses(swept, sweep, invoke, tmp_path):
    space = "sentiment: {epochs: 2, hidden: 16, batch_size: 32}\nthresholds: [t3, t1]\n"
    (tmp_path / "small.yaml").write_text(space + "mapper: {layers: [0, 1], iterations: 5}\nbaselines: []")
    options = "--corpus sample --corpus-name rated --domain email --task sentiment --preset quick --trials 4"
    done = sweep(*options.split(), "--space", tmp_path / "small.yaml", "--home", swept.home, "--json")
    found = json.loads(done.stdout)["sentiment"]
    assert found["parses"]["mapped"] != found["parses"]["unmapped"]
    assert {task: list(systems) for task, systems in found["tasks"].items()} == {
        task: ["bag", "unmapped", "mapped"] for task in ("fine", "binary")
    }
    invoke("report", "--out", tmp_path, "--home", swept.home)
    assert (
        f"{found['tasks']['binary']['mapped']['test']['mean']:.2f}"
        in (tmp_path / "tables/sentiment-synthetic.csv").read_text()
    )
    for name, values in {"thresholds": ["t1", "t3"], "variants": ["layers", "layers"]}.items():
        assert [
            row.split(",")[0] for row in (tmp_path / f"tables/{name}-synthetic.csv").read_text().splitlines()[1:]
        ] == values


@pytest.fixture(scope="module")
def annotator(command, few_workers, invoke, sample, write_treebank, tmp_path_factory):
    """The folder of a model from one small file, in which every sentence lacks some heads."""
    folder = tmp_path_factory.mktemp("annotator")
    train = write_treebank(folder / "small.conllu", (changed(one, HEAD, "_", 4) for one in sample.corpus.train[:60]))
    (scratch := folder / ("long" * 30)).mkdir()
    done = command("sweep", "--train", train, "--preset", "quick", "--home", folder, TMPDIR=str(scratch), **few_workers)
    assert "training words have no head" in done.stderr
    assert "0 failed" in done.stdout
    assert "The best model of each family" in done.stdout
    assert "models:/small.custom/1 (champion)" in done.stdout
    invoke("models", "export", "--out", folder / "model", "--home", folder)
    return folder / "model"


def test_a_cross_validated_sweep_gives_each_familys_best_model(annotator):
    (path,) = annotator.parent.glob("sweeps/*/result.json")
    result = SweepResult.model_validate_json(path.read_bytes())
    best = {name: one.domains["custom"] for name, one in result.families.items()}
    assert [one.family for one in best.values()] == list(best) == ["compact", "lowrank"]
    assert 0 <= max(one.dev["las"] for one in best.values()) - result.domains["custom"].dev["las"] < 0.2


def parsed(command, model, sentences, *options):
    done = command("parse", "--model", model, *options, stdin="".join(map(str, sentences)))
    return list(read_blocks(done.stdout.splitlines(), "output"))


def test_parse_keeps_the_tags_and_arcs_that_an_annotator_drew(annotator, command, sample):
    drawn = [changed(changed(one, DEPREL, "mine"), UPOS, "MINE", 5) for one in sample.corpus.dev["email"]]
    given = [changed(changed(one, HEAD, "_", 3), DEPREL, "_", 3) for one in drawn]
    output = parsed(command, annotator, given, "--keep", "tags,arcs,lemmas,feats")
    for before, after in zip(given, output, strict=True):
        for old, new in zip(before.words, after.words, strict=True):
            assert new == old or (old[HEAD] == "_" and new[:HEAD] == old[:HEAD] and "_" not in new[HEAD : DEPREL + 1])
    assert tally(to_treebank(drawn), to_treebank(output)).scores()["uas"] > 90


def test_parse_picks_sentences_that_are_neither_learnt_from_nor_excluded(
    annotator, command, sample, write_treebank, tmp_path
):
    learnt, excluded, new = sample.corpus.train[:60], sample.corpus.dev["email"][:20], sample.corpus.dev["email"][20:25]
    options = "--least-confident", 10, "--exclude", write_treebank(tmp_path / "done", excluded), "--threads", 2
    picked = parsed(command, annotator, [*learnt, *excluded, *new, *new], *options)
    assert sorted(one.forms for one in picked) == sorted(one.forms for one in new)
    scores = [float(one.comment("pick_score")) for one in picked]
    assert scores == sorted(scores, reverse=True)
    assert scores[0] > scores[-1]


def test_standard_input_is_read_like_a_file(annotator, command, sample, write_treebank, tmp_path):
    file = write_treebank(tmp_path / "clean", sample.corpus.dev["email"][:5])
    saved = "\ufeff" + file.read_text().replace("\n", "\r\n")
    assert (
        command("parse", "--model", annotator, stdin=saved).stdout
        == command("parse", "--model", annotator, file).stdout
    )


def test_a_family_that_cannot_keep_arcs_names_a_model_that_can(swept, invoke):
    model = "--model", "models:/sample.email@transition"
    refusal = invoke("parse", *model, "--keep", "arcs", "--home", swept.home, status=2).stderr
    assert "cannot keep arcs. models:/sample.email/" in refusal
