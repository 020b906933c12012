"""`--borrow` and `--joint`: who may lend, how the starting model is kept, and what each domain's model predicts."""

import copy
import json
import logging
import shutil
import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from arcsweep.conllu import read_gold, to_treebank
from arcsweep.corpora import transfer
from arcsweep.corpora.lending import LEAST_WORDS, lent_trees
from arcsweep.corpora.licences import NOT_STATED, adds_no_terms
from arcsweep.corpora.ud import read_treebank
from arcsweep.errors import InputError
from arcsweep.evaluation.scoring import tally
from arcsweep.family import Training, find_family, load_parser
from arcsweep.files.arrays import read_folder
from arcsweep.model.arcs import parse_tagged
from arcsweep.parsers.repertoire import Repertoire
from arcsweep.vectors import Vectors
from platform.store.home import Home
from platform.store.registry import Registry
from platform.sweep.engine.starts import StartMaker
from platform.sweep.experiments import experiments_of
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec
from platform.sweep.spec.resuming import resumed_spec

# Each treebank's language code, licence, and the ending that sets its words, XPOS and labels apart.
TREEBANKS = {
    "English-EWT": ("en", "CC BY-SA 4.0", "w"),
    "Spanish-AnCora": ("es", "CC BY 4.0", "s"),
    "Wolof-WTB": ("wo", "CC BY-SA 4.0", "o"),
    "Thai-TUD": ("th", "CC BY-NC-SA 4.0", "t"),
}


def marked(sentences, ending):
    sentences = copy.deepcopy(sentences)
    for word in (word for sentence in sentences for word in sentence.words):
        word[1] += ending
        word[4] += ending
        word[5] = "_" if ending == "t" else f"Mark={ending}"
        word[2] = "_" if ending == "t" else word[1]
        if word[6] != "0":
            word[7] = f"{word[7].partition(':')[0]}:{ending}"
    return sentences


@pytest.fixture(scope="module")
def data(tmp_path_factory, sample, write_treebank):
    root = tmp_path_factory.mktemp("data")
    corpus = sample.corpus
    splits = {"train": corpus.train[:60], "dev": corpus.dev["email"][:15], "test": corpus.test["email"][:15]}
    for name, (code, licence, ending) in TREEBANKS.items():
        (folder := root / f"UD_{name}").mkdir()
        (folder / "README.md").write_text(f"License: {licence}\n")
        for split, sentences in splits.items():
            write_treebank(folder / f"{code}_x-ud-{split}.conllu", marked(sentences, ending))
    write_treebank(root / "mine.conllu", marked(corpus.train[:30], "m"))
    return root


@pytest.fixture(scope="module")
def space(tmp_path_factory, small_biaffine):
    quick = small_biaffine | {"min_steps": 6}
    start = {key: value for key, value in quick.items() if key != "encoder"}
    path = tmp_path_factory.mktemp("space") / "space.yaml"
    sections = {"biaffine": quick, "borrow": {"start": start, "tunings": [{"min_steps": 60}]}}
    path.write_text(json.dumps(sections))
    return path


@pytest.fixture
def downloads(monkeypatch):
    """The URLs that were asked for. Each fails."""
    asked = []

    def refuse(url, *_):
        asked.append(url)
        raise OSError("no network")

    monkeypatch.setattr(transfer, "download", refuse)
    return asked


@pytest.fixture
def home(tmp_path):
    return Home.at(tmp_path / "home")


@pytest.fixture
def planned(home, data, space, downloads, caplog):
    caplog.set_level(logging.INFO)

    def plan(**options):
        usual = {"train": data / "mine.conllu", "preset": "best", "data": data, "space": space, "gpus_per_trial": 0}
        return new_spec(home, Request(**usual | options), 2)

    return plan


def lenders_of(spec):
    return spec.settings.start.lenders if spec.settings.start else []


@pytest.mark.parametrize(
    ("own", "allowed"),
    [
        ([NOT_STATED], ["CC0", "CC BY 4.0", "CC BY-SA 4.0"]),
        (["CC0 1.0"], ["CC0"]),
        (["MIT"], ["CC0", "CC BY 4.0"]),
        (["CC BY 4.0", NOT_STATED], ["CC0", "CC BY 4.0"]),
        (["CC BY-NC 4.0"], ["CC0", "CC BY 4.0"]),
        (["LGPL-LR"], ["CC0", "CC BY 4.0", "CC BY-SA 4.0"]),
        (["CC BY-NC-SA 3.0"], ["CC0", "CC BY 4.0", "CC BY-SA 4.0", "CC BY-NC-SA 4.0"]),
        (["Our own terms"], ["CC0"]),
    ],
)
def test_a_lender_may_add_no_terms(own, allowed):
    lenders = ["CC0", "CC BY 4.0", "CC BY-SA 4.0", "CC BY-NC-SA 4.0", "Their own terms"]
    assert [licence for licence in lenders if adds_no_terms(licence, own)] == allowed


@pytest.mark.parametrize(
    ("options", "lenders", "message"),
    [
        ({}, ["English-EWT", "Spanish-AnCora"], "states no licence"),
        ({"licence": ["MIT"]}, ["Spanish-AnCora"], ""),
        ({"licence": ["CC0"]}, [], "give --borrow open"),
        ({"licence": ["CC0"], "borrow": "open"}, ["English-EWT", "Spanish-AnCora"], ""),
        ({"borrow": "ud:Thai-TUD", "preset": "default"}, ["Thai-TUD"], ""),
        ({"borrow": "none"}, [], ""),
        ({"time_budget": "1s"}, [], "Give --time-budget"),
    ],
)
def test_the_lenders_follow_from_the_licence_and_the_option(planned, caplog, downloads, options, lenders, message):
    assert lenders_of(planned(**options)) == lenders
    assert message in caplog.text
    assert not downloads


def test_only_a_small_corpus_under_the_best_preset_borrows_unasked(planned, space, tmp_path):
    sections = json.loads(space.read_text())
    sections["borrow"]["most_sentences"] = 20
    (fewer := tmp_path / "fewer.yaml").write_text(json.dumps(sections))
    assert not lenders_of(planned(space=fewer))
    assert lenders_of(planned(space=fewer, borrow="open"))
    assert not lenders_of(planned(preset="default"))


def test_a_treebank_lends_nothing_to_a_part_of_itself(planned, data, tmp_path):
    test = shutil.copy(data / "UD_English-EWT/en_x-ud-test.conllu", tmp_path)
    assert lenders_of(planned(test=test)) == ["Spanish-AnCora"]
    with pytest.raises(InputError, match="--borrow: English-EWT has sentences of this corpus"):
        planned(test=test, borrow="ud:English-EWT")


def test_a_lenders_own_files_overrule_the_list(planned, data, tmp_path):
    changed = shutil.copytree(data, tmp_path / "changed")
    (changed / "UD_English-EWT/README.md").write_text("License: CC BY-NC 4.0\n")
    assert lenders_of(planned(data=changed)) == ["Spanish-AnCora"]


def test_with_no_data_and_no_network_the_sweep_goes_on_unless_it_was_asked_to_borrow(planned, downloads, caplog):
    assert not lenders_of(planned(data=None))
    assert "goes on without a starting model: the lender English-EWT" in caplog.text
    assert len(downloads) == 1
    with pytest.raises(InputError, match="--borrow: the lender English-EWT"):
        planned(data=None, borrow="open")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"borrow": "yes"}, "expected auto, none, open"),
        ({"borrow": "open", "parent": "model"}, "neither --from"),
        ({"joint": True, "corpus": "ud:Wolof-WTB"}, "several UD treebanks"),
        ({"joint": True, "corpus": "ud:Wolof-WTB,Thai-TUD", "folds": 5}, "--folds is for one treebank"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        Request.given(options, {})


def test_lenders_share_the_words_equally_and_lend_only_what_languages_share(home, data):
    english, spanish = (read_treebank(name, home.store(data)) for name in ("English-EWT", "Spanish-AnCora"))
    trees = lent_trees([english, spanish], 200)
    endings = [form[-1] for form in trees.forms.tolist()]
    assert 80 < endings.count("w") < 120
    assert 80 < endings.count("s") < 120
    assert trees.lengths.min() >= LEAST_WORDS
    assert (trees.xpos.values, list(trees.morphology)) == (["_"], ["feats"])
    assert len(lent_trees([english, replace(spanish, train=spanish.train[:2])], 200).heads) >= 200


def test_a_dry_run_shows_the_making_and_makes_nothing(invoke, home, data, space):
    options = "--preset", "best", "--train", data / "mine.conllu", "--data", data, "--space", space, "--home", home.root
    plan = json.loads(invoke("sweep", *options, "--dry-run", "--json").stdout)
    assert not plan["borrow"]["kept"]
    assert [stage["title"] for stage in plan["timetable"][1:3]] == [
        "the starting model",
        "fine-tuning the starting model",
    ]
    assert not home.starts.exists()


class Cluster:
    """Runs a starting model's task in this process, in place of a sweep's `Datasets` and their `Capacity`."""

    def __init__(self, home, spec):
        self.home = home
        self.spec = spec
        self.capacity = self
        self.progress = []

    def encoder_files(self, name):
        return SimpleNamespace(get=lambda: read_folder(Path(name)))

    def follow(self, job, must_halt):
        for snapshot in job.run("cpu"):
            self.progress.append(round(snapshot.progress, 2))
            yield snapshot
            if must_halt():
                return


def test_a_starting_model_goes_on_after_an_interruption_and_is_made_once(planned, home):
    spec = planned()
    start = spec.inputs.start
    home.sweep(spec.settings.name).mkdir(parents=True)
    cluster = Cluster(home, spec)
    StartMaker(start, cluster, must_halt=lambda: True).make()
    assert not start.folder.exists()
    sweeps = [threading.Thread(target=StartMaker(start, cluster, lambda: False).make) for _ in range(2)]
    for sweep in sweeps:
        sweep.start()
    for sweep in sweeps:
        sweep.join()
    assert cluster.progress == [0.33, 0.67, 1]
    assert not start.state_folder.exists()
    assert {file.stat().st_nlink for file in start.folder.glob("parser/encoder/*")} == {2}
    assert not start.seen().are_new(start.trees()).any()
    assert planned(time_budget="1s", seed=3).inputs.start.was_kept


def test_a_resumed_sweep_has_the_same_starting_model_whatever_lenders_there_now_are(planned, home, data, tmp_path):
    spec = planned()
    changed = shutil.copytree(data, tmp_path / "changed")
    shutil.copy(changed / "UD_Wolof-WTB/wo_x-ud-train.conllu", changed / "UD_English-EWT/en_x-ud-train.conllu")
    resumed = resumed_spec(home, spec.settings, Request(), {"data": changed}, [])
    assert resumed.inputs.start.folder == spec.inputs.start.folder != planned(data=changed).inputs.start.folder
    with pytest.raises(InputError, match="changed since the sweep began"):
        resumed.inputs.start.trees()


def test_a_joint_corpus_has_a_domain_for_each_treebank_and_only_the_parsers_that_can_be_narrowed(planned):
    options = {"train": None, "corpus": "ud:Wolof-WTB,Thai-TUD", "joint": True, "borrow": "none"}
    spec = planned(**options)
    assert (spec.inputs.corpus.name, spec.domains) == ("joint-th-wo", ["Wolof-WTB", "Thai-TUD"])
    assert len(spec.inputs.train) == 120
    assert list(spec.systems) == ["biaffine", "compact"]
    assert "Ensembles" not in [type(experiment).__name__ for experiment in experiments_of(spec)]
    with pytest.raises(InputError, match="--joint needs a biaffine or compact parser"):
        planned(**options, task="parser")


@pytest.mark.parametrize("family", ["compact", "biaffine"])
def test_a_narrowed_parser_predicts_only_its_treebanks_labels_tags_and_features(data, small_biaffine, tmp_path, family):
    wolof, thai = (read_gold(next(data.glob(f"*/{code}_x-ud-train.conllu"))) for code in ("wo", "th"))
    kind = find_family(family)
    config = kind.config_type(**small_biaffine | {"min_steps": 6} if family == "biaffine" else {"epochs": 2})
    *_, last = kind.fit(config, Training(both := to_treebank(wolof + thai), Vectors.none()))
    whole, _ = parse_tagged(last.parser, both.words_alone())
    same, _ = parse_tagged(last.parser.narrowed(Repertoire.of(both)), both.words_alone())
    assert (same.digest(), same.morphology_digest()) == (whole.digest(), whole.morphology_digest())
    for sentences, ending, features in ((wolof, "o", ["Mark=o"]), (thai, "t", ["_"])):
        (folder := tmp_path / ending).mkdir()
        last.parser.narrowed(Repertoire.of(to_treebank(sentences))).save(folder)
        parsed, _ = parse_tagged(load_parser(family, folder, Vectors.none()), both.words_alone())
        assert {name[-1] for name in {*parsed.xpos.tolist(), *parsed.labels.tolist()} - {"root"}} == {ending}
        assert parsed.column("feats").values == features
        assert (parsed.heads == whole.heads).all()


def test_a_joint_sweep_borrows_and_registers_a_model_that_suits_each_treebank(sweep, invoke, home, data, space):
    options = (
        "--corpus ud:Wolof-WTB,Thai-TUD --joint --preset best --task biaffine --trials 1 --json --gpus-per-trial 0"
    )
    result = json.loads(sweep(*options.split(), "--data", data, "--space", space, "--home", home.root).stdout)
    assert result["borrow"]["started"]["dev"]["las"] > result["borrow"]["from_nothing"]["dev"]["las"]
    registry = Registry.open(home, None)
    assert {model.name for model in registry.all_models()} == {"joint-th-wo.Wolof-WTB", "joint-th-wo.Thai-TUD"}
    tokenisers = set()
    for domain, winner in result["domains"].items():
        code, _, ending = TREEBANKS[domain]
        model = registry.load(registry.resolve(winner["model"]))
        assert model.manifest.language == code
        assert model.manifest.licences["UD English EWT, through its starting model"] == "CC BY-SA 4.0"
        classes = model.parser.classes
        assert {name[-1] for name in {*classes.xpos, *classes.labels} - {"root"}} == {ending}
        tokenisers.add(model.manifest.files["tokeniser.safetensors"])
        dev = to_treebank(read_gold(next(data.glob(f"*/{code}_x-ud-dev.conllu"))))
        assert tally(dev, model.analyse(dev)[0]).scores()["las"] == pytest.approx(winner["dev"]["las"])
    assert len(tokenisers) == 2
    again = "--train", data / "mine.conllu", "--task", "biaffine", "--from", winner["model"], "--home", home.root
    assert json.loads(invoke("sweep", *again, "--dry-run", "--json").stdout)["from"] == winner["model"]
