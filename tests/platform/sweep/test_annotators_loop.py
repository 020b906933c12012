"""Two real sweeps on a small file: one cross-validated, and then one that fine-tunes its model as the file grows."""

import copy
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

import arcsweep
from arcsweep.annotation.seen import sentence_keys, word_key
from arcsweep.annotation.sentence import DEPREL
from arcsweep.conllu import read_trees, to_treebank
from arcsweep.corpora.folds import folds_in
from arcsweep.corpora.splits import Unit, deal_folds
from arcsweep.evaluation.fair import fair_tally
from arcsweep.evaluation.scoring import tally
from arcsweep.family import load_parser
from arcsweep.files.hashes import folder_hash
from arcsweep.results.sweep import SweepResult
from arcsweep.vectors import Vectors
from platform.store.home import Home
from platform.store.registry import Registry
from platform.sweep.engine.journal import Journal

STORED = Path(__file__).parents[2] / "stored"
SPACE = """
tagger: {hidden: 16, feature_dim: 8, epochs: 1, min_steps: 30, learning_rate: 0.02}
parser: {hidden: 32, tag_dim: 8, epochs: 3, min_steps: 60, learning_rate: {low: 5e-3, high: 2e-2}}
mapper: {hidden: 8, iterations: 5, l2: [0.1, 10]}
baselines: []
from: 3
parent_share: []
also: [0, 1]
"""


def relabelled(sentences, subtype=""):
    """Determiners get the label `new`."""
    sentences = copy.deepcopy(sentences)
    for word in (word for sentence in sentences for word in sentence.words):
        word[DEPREL] = word[DEPREL].replace("det", "new") + subtype
    return sentences


@pytest.fixture(scope="module")
def loop(sweep, invoke, sample, write_treebank, tmp_path_factory):
    folder, train = tmp_path_factory.mktemp("loop"), sample.corpus.train
    (folder / "space.yaml").write_text(SPACE)
    test, home = write_treebank(folder / "test", sample.corpus.test["email"][:40]), ("--home", folder)
    options = ["--corpus-name", "mine", "--test", test, "--task", "transition", "--folds", 3, "--trials", 2]
    options += ["--space", folder / "space.yaml", *home]
    small = write_treebank(folder / "old", train[:60])
    first = sweep("--train", small, *options, "--vectors", "sample", "--name", "first", "--json")
    invoke("models", "export", "--out", folder / "parent", *home)

    related = write_treebank(folder / "related", relabelled(train[100:200], ":other"))
    grown = write_treebank(folder / "mine.conllu", relabelled(train[:100]))
    options += ["--train", grown, "--from", "models:/mine.custom@champion", "--also", related]
    (folder / "space.yaml").write_text(SPACE.replace("hidden: 32", "hidden: 2"))  # So that fine-tuning wins.
    second = sweep(*options, "--name", "second")
    results = json.loads(first.stdout), json.loads((folder / "sweeps/second/result.json").read_bytes())
    first_result, second_result = map(SweepResult.model_validate, results)
    registry = Registry.open(Home.at(folder), None)
    return SimpleNamespace(
        folder=folder, first=first_result, second=second_result, printed=second, registry=registry, home=home
    )


def test_the_dev_score_is_that_of_each_sentence_held_out_and_the_model_learnt_from_all(loop, sample):
    winner, model = loop.first.domains["custom"], arcsweep.load(loop.folder / "parent")
    gold = to_treebank(sample.corpus.train[:60])
    assert set(model.seen.words) == set(map(word_key, gold.forms.tolist()))
    assert model.seen.trained_on == sorted(model.seen.held_out) == sorted(sentence_keys(gold))
    assert model.manifest.config["sentences"] == winner.margins["dev"]["sentences"] == 60
    parsed = model.analyse(gold)[0]
    assert fair_tally(model.seen, gold, parsed).scores() == pytest.approx(winner.dev)
    assert fair_tally(model.seen, gold, parsed).margins() == pytest.approx(winner.margins["dev"])
    assert tally(gold, parsed).scores()["las"] > winner.dev["las"] + 3
    assert (loop.first.folds, loop.first.trials.failed, winner.margins["test"]["sentences"]) == (3, 0, 40)


def test_errors_are_those_of_the_held_out_parses_and_two_sweeps_are_paired(loop, invoke, tmp_path):
    for result in (loop.first, loop.second):
        found = json.loads((loop.folder / "sweeps" / result.sweep / "errors.json").read_bytes())["domains"]["custom"]
        assert (found["scores"][0], len(found["scores"])) == (pytest.approx(result.domains["custom"].dev), 2)
    invoke("report", "--out", tmp_path, "--sweep", "second", "--against", "first", *loop.home)
    page = (tmp_path / "index.html").read_text()
    assert "On the 40 of its 40 test sentences" in page
    assert "--sizes 25,50,100 " in page  # Not counting the related treebank.


def test_folds_are_jobs_of_their_own_but_not_trials_and_only_leaders_are_refitted(loop, sample, invoke):
    journal, (_, fold_of) = Journal(loop.folder / "sweeps/first"), deal_folds(sample.corpus.train[:60], 3, Unit.PASSAGE)
    folds = folds_in(to_treebank(sample.corpus.train[:60]), fold_of)
    parts = [one for one in journal.furthest.values() if one.job.dataset.fold is not None]
    assert sorted(one.job.stage for one in journal.latest.values()) == ["mapper", "mapper", "parser", "parser"]
    assert sorted(one.job.stage for one in parts if not one.job.dataset.fold) == ["mapper", "parser"]
    for part in parts:
        held_out = (folds == part.job.dataset.fold).sum()
        assert [one["sentences"] for one in part.margins.values()] == [held_out] * bool(held_out)
    assert len(json.loads(invoke("trials", "first", "--json", *loop.home).stdout)) == loop.first.trials.finished == 4
    invoke("report", "--out", loop.folder / "report", *loop.home)


def test_fine_tuning_competes_with_the_untouched_model_and_one_from_nothing_on_sentences_new_to_all(loop):
    tuning, winner = loop.second.fine_tuning, loop.second.domains["custom"]
    starts = [getattr(tuning, name).domains["custom"] for name in ("untouched", "tuned", "from_nothing")]
    assert [one.config.get("parent") for one in starts] == ["untouched", "tuned", None]
    assert {one.margins["dev"]["sentences"] for one in starts} == {40}
    assert 0 <= max(one.dev["las"] for one in starts) - winner.dev["las"] < 0.2
    assert starts[0].test == loop.first.domains["custom"].test
    assert tuning.gains["untouched"].gain == pytest.approx(starts[1].test["las"] - starts[0].test["las"])
    assert tuning.dev_gains["untouched"].gain == pytest.approx(starts[1].dev["las"] - starts[0].dev["las"])
    assert tuning.old_corpus["custom test"].rival_scores["las"] == starts[0].test["las"]
    assert tuning.old_corpus["custom test"].verdict == "worse"  # It has learnt to call determiners by another label.
    assert loop.second.trials.failed == 0


def test_the_new_model_names_its_parent_which_is_unchanged_and_has_no_label_of_the_related_treebank(loop, sample):
    parent, child = (loop.registry.resolve(one.domains["custom"].model) for one in (loop.first, loop.second))
    assert folder_hash(loop.registry.folder(parent)) == folder_hash(loop.folder / "parent")
    model = loop.registry.load(child)
    assert model.manifest.config["parent"] == "tuned"
    assert model.manifest.parent["model"] == child.tags["parent"] == loop.first.domains["custom"].model
    assert model.manifest.licences.keys() >= {"mine.conllu", "old, through its parent"}
    assert [one.weight for one in loop.second.also] == [0, 1]
    results = Journal(sweep := loop.folder / "sweeps/second").furthest.values()
    folds = [one for one in results if one.job.dataset.parent == "tuned" and one.job.dataset.fold == 1]
    plain, mixed = (
        load_parser("transition", sweep / one.checkpoint / "parser", model.vectors).lexicon
        for one in sorted(folds, key=lambda one: one.job.dataset.also or 0)
        if not one.job.base
    )
    assert set(mixed.labels) == set(plain.labels) == {"new", *sample.train.labels.values} - {"root"}
    assert sum(mixed.counts) > 1.3 * sum(plain.counts)


def test_a_challenge_is_on_held_out_parses_of_the_same_sentences_and_is_printed_with_a_verdict(loop, invoke):
    winner = loop.second.domains["custom"]
    found, untouched = winner.challenge, loop.second.fine_tuning.untouched.domains["custom"]
    assert found.rival == loop.first.domains["custom"].model
    assert found.margins["sentences"] == found.rival_margins["sentences"] == 40
    assert (found.scores, found.rival_scores) == (pytest.approx(winner.dev), pytest.approx(untouched.dev))
    assert (winner.promoted, found.verdict) == (True, "better")
    for text in (f"{found.rival_scores['las']:.2f} ± {found.rival_margins['las']:.2f}", found.verdict, "optimistic"):
        assert text in loop.printed.stdout
    listed = invoke("models", "list", *loop.home).stdout
    assert f"{winner.dev['las']:.2f} ± {winner.margins['dev']['las']:.2f}" in listed
    assert "from different sentences" in listed


@pytest.fixture(scope="module")
def taught(sweep, sample, small_biaffine, write_treebank, tmp_path_factory):
    """Two documents are two folds, and only the second has the label `new`. The test file repeats five sentences."""
    folder, train = tmp_path_factory.mktemp("taught"), sample.corpus.train
    first, second = write_treebank(folder / "a", train[:30]), write_treebank(folder / "b", relabelled(train[30:60]))
    test = write_treebank(folder / "test", [*train[:5], *sample.corpus.test["email"][:20]])
    (folder / "raw.txt").write_text("\n\n".join(" ".join(sentence.forms) for sentence in train[60:160]))
    (folder / "space.yaml").write_text(f"{SPACE}biaffine: {json.dumps(small_biaffine)}")
    options = ["--train", first, "--train", second, "--test", test, "--folds", 2, "--unlabelled", folder / "raw.txt"]
    options += ["--task", "parser", "--trials", 1, "--space", folder / "space.yaml", "--name", "taught"]
    options += ["--metric", "CLAS", "--max-megabytes", 1000]
    printed = sweep(*options, "--home", folder).stdout
    result = SweepResult.model_validate_json((folder / "sweeps/taught/result.json").read_bytes())
    return SimpleNamespace(folder=folder, result=result, printed=printed)


def test_a_students_teacher_never_saw_the_fold_that_the_student_is_scored_on(taught):
    sweep, determiners = taught.folder / "sweeps/taught", {}
    for result in Journal(sweep).furthest.values():
        if result.job.dataset.fold is not None and "teacher" in result.job.params():
            labels = load_parser("transition", sweep / result.checkpoint / "parser", Vectors.none()).lexicon.labels
            determiners[result.job.dataset.fold] = sorted({"det", "new"}.intersection(labels))
    assert determiners.pop(0) == ["det", "new"]
    assert sorted(determiners.values()) == [["det"], ["new"]]


def test_a_test_score_is_also_given_without_the_sentences_that_were_learnt_from(taught, invoke, tmp_path):
    winner = taught.result.domains["custom"]
    gold, parsed = (to_treebank(read_trees(Path(path))[5:]) for path in (taught.folder / "test", winner.predictions))
    assert winner.test_overlap == 5
    assert winner.test_without_overlap == pytest.approx(tally(gold, parsed).scores("clas"))
    assert winner.margins["test_without_overlap"]["sentences"] == 20
    invoke("report", "--out", tmp_path / "report", "--home", taught.folder)
    invoke("models", "export", "--out", tmp_path / "model", "--home", taught.folder)
    files = tmp_path / "report/tables/without-overlap.csv", tmp_path / "model/MODEL_CARD.md"
    for text in (taught.printed, *(file.read_text() for file in files)):
        assert f"{winner.test_without_overlap['clas']:.2f}" in text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--from parent --task compact", "--from is a transition model"),
        ("--from newer", "newer than this release reads"),
        ("--from lowrank", "only these can be fine-tuned: biaffine, compact, transition"),
        ("--from parent --train old", "learnt from every custom dev sentence"),
        ("--also mine.conllu", "no annotated sentence that the corpus lacks"),
        ("--also lost", "lost: cannot be read"),
        ("--folds 2 --task lowrank --sizes 10", "Leave out --folds"),
        ("--space negative.yaml --also related", "also.0: Input should be greater than or equal to 0"),
    ],
)
def test_bad_input_is_refused_before_any_trial(loop, invoke, monkeypatch, options, cause):
    monkeypatch.chdir(loop.folder)
    (loop.folder / "negative.yaml").write_text("also: -1")
    newer = shutil.copytree("parent", "newer", dirs_exist_ok=True)
    (loop.folder / newer / "manifest.json").write_text('{"format": 99}')
    if "lowrank" in options.split()[:2]:
        shutil.unpack_archive(STORED / "format-2.tar.xz", "stored", filter="data")
        shutil.move("stored/keeps-arcs", "lowrank")
    own = [] if "--train" in options else ["--train", "mine.conllu"]
    assert cause in invoke("sweep", *own, *options.split(), *loop.home, status=2).stderr


@pytest.mark.parametrize(
    ("count", "options", "folds"),
    [(999, "", 5), (1_000, "", None), (9, "", None), (50, "--folds 1", None), (50, "--dev {}", None)],
)
def test_a_small_file_with_no_dev_file_is_cross_validated(invoke, tmp_path, count, options, folds):
    sentences = (f"1\tw{n}\t_\tX\t_\t_\t0\troot\t_\t_\n2\tb\t_\tX\t_\t_\t1\tdep\t_\t_\n\n" for n in range(count))
    (train := tmp_path / "train").write_text("".join(sentences))
    (dev := tmp_path / "dev").write_text("1\tYes\t_\tX\t_\t_\t0\troot\t_\t_\n")
    done = invoke("sweep", "--train", train, *options.format(dev).split(), "--dry-run", "--json", "--home", tmp_path)
    assert json.loads(done.stdout).get("folds") == folds
