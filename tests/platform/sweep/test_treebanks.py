"""Two UD treebanks are swept, of which one has lemmas and features. Those must reach every outlet."""

import json
import re
from types import SimpleNamespace

import mlflow
import pytest
from fastapi.testclient import TestClient

from arcsweep.annotation.blocks import read_blocks
from arcsweep.conllu import read_trees
from arcsweep.results.sweep import SweepResult
from platform.serve import service
from platform.serve.api import build_api
from platform.serve.catalogue import ModelCatalogue, Served
from platform.serve.guard import Traffic
from platform.serve.service import Service
from platform.store.formats import upgraded_settings
from platform.store.home import Home
from platform.store.registry import Registry
from platform.sweep.engine.journal import Journal, Result
from platform.sweep.results.printing import print_treebanks
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec
from platform.sweep.spec.resuming import resumed_spec

SPACE = "compact: {word_dim: 24, lstm: 16, layers: 1, arc_dim: 16, label_dim: 16, epochs: 3, learning_rate: 2e-2}"


@pytest.fixture(scope="module")
def data(sample, inflecting, write_treebank, tmp_path_factory):
    folder, corpus = tmp_path_factory.mktemp("data"), sample.corpus
    plain = {"train": corpus.train[:40], "dev": corpus.dev["email"][:20], "test": corpus.test["email"][:20]}
    rich = {"train": inflecting.train[:80], "dev": inflecting.dev[:20], "test": inflecting.test[:20]}
    for name, code, parts in [("French-Rich", "fr_rich", rich), ("Basque-Plain", "eu_plain", plain)]:
        (folder / f"UD_{name}").mkdir()
        for split, part in parts.items():
            write_treebank(folder / f"UD_{name}/{code}-ud-{split}.conllu", part)
    (folder / "space.yaml").write_text(SPACE)
    (folder / "lexicon.tsv").write_text("C++\tcpp\tNOUN\n")
    return folder


@pytest.fixture(scope="module")
def both(data, sweep, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    options = ["--task", "compact", "--space", data / "space.yaml", "--json", "--parallel", 1]
    options += ["--lexicon", data / "lexicon.tsv", "--licence", f"{data / 'lexicon.tsv'}=CC0-1.0"]
    options += ["--data", data, "--home", home]
    rich, plain = (
        json.loads(sweep("--corpus", f"ud:{name}", "--name", f"two-{name}", *options).stdout)
        for name in ("French-Rich", "Basque-Plain")
    )
    return SimpleNamespace(home=home, rich=rich, plain=plain, registry=Registry.open(Home.at(home), None))


def spec_of(data, home, **options):
    return new_spec(Home.at(home), Request(**{"corpus": "ud:French-Rich", "data": data} | options), 2)


def test_each_treebank_has_its_own_model_and_row(both, capsys):
    for result, language, columns in [(both.rich, "fr", ["lemmas", "feats"]), (both.plain, "eu", [])]:
        winner = result["domains"]["general"]
        model = both.registry.load(both.registry.resolve(winner["model"]))
        assert (model.manifest.language, model.morphology_columns) == (language, columns)
        assert model.manifest.scores == {name: winner[name] for name in ("dev", "test", "conll18")}
        assert list(winner["dev"]) == list(winner["test"]) == ["uas", "las", *columns]
    print_treebanks([SweepResult(**one) for one in (both.rich, both.plain)])
    (row,) = (line.split() for line in capsys.readouterr().out.splitlines() if line.startswith("French-Rich"))
    assert row[12] == f"{both.rich['domains']['general']['conll18']['Lemmas']:.2f}"


def test_a_model_keeps_the_sweeps_lexicon_and_the_rules_of_its_treebank(both):
    model = both.registry.load(both.registry.resolve(both.rich["domains"]["general"]["model"]))
    (tree,) = model.parse_text("C++")
    assert (tree.words, tree.lemmas, tree.upos) == (["C++"], ["cpp"], ["NOUN"])
    assert model.manifest.licences["the lexicon in lexicon.tsv"] == "CC0-1.0"
    assert "one subject" in model.grammar.rules.kept


def test_the_raw_text_scores_are_those_of_the_file_and_are_in_mlflow(both, data, invoke):
    winner, gold = both.rich["domains"]["general"], data / "UD_French-Rich/fr_rich-ud-test.conllu"
    parsed = both.home / "sweeps/two-French-Rich/predictions/general.text.conllu"
    scores = json.loads(invoke("evaluate", gold, parsed, "--convention", "conll18", "--json").stdout)["conll18"]
    assert scores == winner["conll18"]
    assert "dev/general/lemmas" in invoke("trials", "two-French-Rich", "--csv", "--home", both.home).stdout
    assert list(both.registry.models("ud:French-Rich")) == ["general"]
    metrics = [both.registry.client.get_run(run).data.metrics for run in (both.rich["run"], winner["run"])]
    assert metrics[0]["domains/general/conll18/Lemmas"] == scores["Lemmas"] > 80
    assert metrics[1]["dev/general/feats"] == winner["dev"]["feats"] > 80


def test_the_pyfunc_gives_the_lemmas_and_features_of_the_prediction_file(both):
    winner = both.rich["domains"]["general"]
    sentences = read_trees(both.home / winner["predictions"])
    trees = mlflow.pyfunc.load_model(winner["model"]).predict([one.forms for one in sentences])
    expected = [[(word[2], word[5]) for word in one.words] for one in sentences]
    assert [list(zip(tree.lemmas, tree.feats, strict=True)) for tree in trees] == expected
    assert "_" not in trees[0].lemmas


def test_the_routes_give_them_and_find_a_model_by_its_recorded_language(both, inflecting, monkeypatch):
    monkeypatch.setattr(service, "SHORT_CHARACTERS", 0)  # Short requests are batched, which needs Ray Serve.
    folder = both.registry.folder(both.registry.resolve(both.rich["domains"]["general"]["model"]))
    served, words = Served.load(folder), inflecting.test[0].forms
    (tree,) = served.model.parse([words])
    expected = list(zip(tree.lemmas, tree.feats, strict=True))
    given = "".join(f"{n}\t{form}\tmine\t_\t_\tMy=Own\t_\t_\t_\t_\n" for n, form in enumerate(words, 1))

    def process(step, language="french"):
        reply = client.post("/process", data={"data": given, "model": language, step: ""})
        lines = reply.json()["result"].splitlines() if reply.is_success else []
        return [(word[2], word[5]) for sentence in read_blocks(lines, "reply") for word in sentence.words]

    with TestClient(build_api(Service(ModelCatalogue([served])), Traffic(), "", [])) as client:
        (sentence,) = client.post("/v1/parse", json={"tokens": [words]}).json()["sentences"]
        assert [(word["lemma"], word["feats"]) for word in sentence["words"]] == expected == process("tagger")
        assert (set(process("parser")), process("tagger", "german")) == ({("mine", "My=Own")}, [])
        (card,) = client.get("/v1/models").json()["models"]
        assert (card["language"], card["parts"]) == ("fr", served.model.parts)


def test_a_wrong_treebank_is_refused_before_any_is_swept(data, invoke, tmp_path):
    (tmp_path / "data/UD_Basque-Empty").mkdir(parents=True)
    (tmp_path / "data/UD_French-Rich").symlink_to(data / "UD_French-Rich")
    options = "--corpus", "ud:French-Rich,Basque-Empty", "--data", tmp_path / "data", "--home", tmp_path / "home"
    assert "UD_Basque-Empty has no file" in invoke("sweep", *options, status=2).stderr
    assert "--language is for one corpus" in invoke("sweep", *options, "--language", "fr", status=2).stderr
    assert "Give one such as fr" in invoke("sweep", "--language", "French", status=2).stderr
    assert not (tmp_path / "home/sweeps").exists()


def test_skipping_morphology_changes_the_data_and_the_trials_keys(data, replay, tmp_path):
    specs = [spec_of(data, tmp_path, preset="quick", no_morphology=skips) for skips in (False, True)]
    assert [list(spec.inputs.train.morphology) for spec in specs] == [["lemmas", "feats"], []]
    keys = [{job.key for job in replay(spec, Journal(tmp_path))[1]} for spec in specs]
    assert keys[0]
    assert len(keys[1] - keys[0]) == len(keys[0])


@pytest.mark.parametrize(
    ("options", "metric"),
    [
        ({}, "las"),
        ({"metric": "uas"}, "uas"),
        ({"metric": "BLEX"}, "blex"),
        ({"preset": "paper"}, "uas"),
        ({"preset": "paper", "metric": "las"}, "las"),
        ({"task": "lowrank", "sizes": "10"}, "uas"),
    ],
)
def test_the_metric_decides_the_winner(data, replay, tmp_path, options, metric):
    sweep, jobs = replay(spec_of(data, tmp_path, trials=1, **options), Journal(tmp_path))
    scores = {"uas": {"uas": 9, "las": 1}, "las": {"uas": 8, "las": 2, "blex": 1}, "blex": {"las": 0, "blex": 2}}
    results = {name: Result(job=jobs[0], scores={"general": one}) for name, one in scores.items()}
    assert sweep.choice.best(results.values(), ["general"]) is results[metric]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--metric", "Words"], "trials parse gold tokens"),
        (["--metric", "f1"], "Choose from: las, uas, clas"),
        (["--metric", "blex"], "needs lemmas, and the training sentences or a dev set have none"),
        (["--metric", "mlas", "--no-morphology"], "--no-morphology learns none"),
        (["--metric", "upos", "--gold-tags"], "--gold-tags passes over it"),
    ],
)
def test_a_metric_that_no_trial_can_change_or_give_is_refused(invoke, tmp_path, options, reason):
    assert reason in invoke("sweep", "--corpus", "sample", *options, "--home", tmp_path, status=2).stderr


def test_a_corpus_with_no_labels_is_searched_by_uas(data, tmp_path):
    text = (data / "UD_Basque-Plain/eu_plain-ud-train.conllu").read_text()
    (path := tmp_path / "bare.conllu").write_text(re.sub(r"[^\t\n]+(?=(\t[^\t\n]+){2}\n)", "_", text))
    assert spec_of(data, tmp_path, corpus=None, train=path).request.metric == "uas"


def test_a_sweep_from_before_format_4_keeps_its_metric_and_learns_no_morphology(data, tmp_path):
    recorded = spec_of(data, tmp_path, no_morphology=True).settings
    stored = recorded.model_dump(exclude={"request": {"metric", "no_morphology", "language"}})
    older = type(recorded)(**upgraded_settings(stored, version=3))
    spec = resumed_spec(Home.at(tmp_path), older, Request(), {}, [])
    assert (spec.request.metric, spec.inputs.train.morphology) == ("uas", {})


def test_a_stored_sweep_of_a_sample_goes_on_with_the_sample_and_the_whole_test_file(sample, write_treebank, tmp_path):
    (folder := tmp_path / "UD_Kazakh-Toy").mkdir()
    write_treebank(folder / "kk_toy-ud-train.conllu", sample.corpus.train[:20])
    write_treebank(folder / "kk_toy-ud-test.conllu", sample.corpus.train[20:120])
    assert len(spec_of(tmp_path, tmp_path, corpus="ud:Kazakh-Toy").inputs.train) > 100
    recorded = spec_of(tmp_path, tmp_path, corpus="ud:Kazakh-Toy", detects_samples=False).settings
    stored = recorded.model_dump(exclude={"request": {"detects_samples"}})
    older = type(recorded)(**upgraded_settings(stored, version=8))
    corpus = resumed_spec(Home.at(tmp_path), older, Request(), {}, []).inputs.corpus
    assert (len(corpus.train), len(corpus.test["general"])) == (20, 100)
