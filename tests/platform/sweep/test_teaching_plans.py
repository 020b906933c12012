"""What a sweep with biaffine parsers or unlabelled text settles before any trial."""

import gzip
import json
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from optuna.distributions import IntDistribution

from arcsweep.conllu import read_gold, to_treebank
from arcsweep.corpora import unlabelled
from arcsweep.corpora.texts import roughly_cut, stretches
from arcsweep.errors import InputError
from arcsweep.nn.encoders import DEFAULT_ENCODERS, ENGLISH_ENCODERS, MULTILINGUAL_ENCODERS
from arcsweep.nn.english import is_english
from arcsweep.parsers.graph.biaffine.config import BiaffineConfig
from arcsweep.treebank import NO_HEAD, concatenate
from platform.store.home import Home
from platform.sweep.engine.journal import Journal, Result, find_journal
from platform.sweep.engine.texts import label, sift
from platform.sweep.experiments import experiments_of, parsers
from platform.sweep.search.rounds import work_clock
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec
from platform.sweep.spec.resuming import resumed_spec
from platform.sweep.spec.space import sections_of
from platform.sweep.summary import describe_plan
from search_spaces.portfolio import portfolio
from search_spaces.presets import Preset
from search_spaces.space import Space
from trainables import labelling
from trainables.dataset import Taught
from trainables.shared import Shared

TEXT = "Zoë sent it.\n\nDid she?\n"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Its cache keeps the tokeniser."""
    return Home.at(tmp_path_factory.mktemp("home"))


@pytest.fixture
def planned(home, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(parsers, "check_encoder", lambda name: None)  # It would ask the hub.
    monkeypatch.setattr("platform.sweep.spec.encoders.check_encoder", lambda name: None)
    (tmp_path / "raw.txt").write_text(TEXT, encoding="utf-8")
    return lambda **options: new_spec(home, Request(**{"corpus": "sample"} | options), 2)


def facts(spec):
    return describe_plan(spec, experiments_of(spec))[0]


def resumed(home, typed):
    journal, settings = find_journal(home, None, "mine")
    return resumed_spec(home, settings, Request(), typed, [result.job for result in journal.latest.values()])


def test_only_a_sweep_that_asks_for_it_has_an_encoder_which_suits_its_hardware(planned):
    assert not facts(planned())["encoders"]
    assert "biaffine" not in planned().settings.sections
    for options in ({"preset": "best"}, {"task": "biaffine"}, {"task": "parser", "unlabelled": ["raw.txt"]}):
        assert facts(planned(gpus_per_trial=0, **options))["encoders"] == [DEFAULT_ENCODERS["cpu"]]
    assert facts(planned(task="biaffine", gpus_per_trial=0.5))["encoders"] == [DEFAULT_ENCODERS["cuda"]]


@pytest.mark.parametrize(
    ("sentences", "keys", "gpus", "wanted"),
    [
        (2_000, "lstm: 7", 0, (8, 0, 7)),
        (20, "tuning: adapters", 0, (None, None, 192)),
        (20, "lstm: 7", 1, (None, None, 7)),
        (20, "encoder_learning_rate: null", 0, (None, None, 192)),
    ],
)
def test_a_cpu_gets_the_multilingual_encoder_frozen_unless_its_space_says_how_to_train_one(
    planned, tmp_path, sentences, keys, gpus, wanted
):
    (tmp_path / "fr").write_text("1\tIl\t_\tX\t_\t_\t2\tdep\t_\t_\n2\tva\t_\tX\t_\t_\t0\troot\t_\t_\n\n" * sentences)
    (space := tmp_path / "space.yaml").write_text(f"biaffine: {{{keys}}}")
    (tmp_path / "dev").write_text("1\tOui\t_\tX\t_\t_\t0\troot\t_\t_\n", encoding="utf-8")
    spec = planned(corpus=None, train="fr", dev="dev", task="biaffine", gpus_per_trial=gpus, space=space)
    config = spec.systems["biaffine"].space.resolved()
    assert config["encoder"] == MULTILINGUAL_ENCODERS[0]
    assert (config["encoder_layers"], config["encoder_learning_rate"], config["lstm"]) == wanted


@pytest.mark.parametrize(
    ("budget", "gpus", "wanted"),
    [("3m", 0, ENGLISH_ENCODERS[:1]), ("10h", 0, ENGLISH_ENCODERS[1:]), ("20m", 1, ENGLISH_ENCODERS[1:])],
)
def test_dearer_encoders_are_tried_where_the_time_and_the_hardware_allow(planned, budget, gpus, wanted):
    spec = planned(task="biaffine", time_budget=budget, gpus_per_trial=gpus)
    assert spec.systems["biaffine"].encoders == list(wanted)


def test_a_dearer_encoder_that_cannot_be_had_is_left_out(planned, monkeypatch, caplog):
    monkeypatch.setattr("platform.sweep.spec.encoders.check_encoder", Mock(side_effect=InputError("no network")))
    assert planned(task="biaffine", time_budget="10h", gpus_per_trial=0).systems["biaffine"].encoders == [
        ENGLISH_ENCODERS[0]
    ]
    assert ENGLISH_ENCODERS[1] in caplog.text


def test_the_portfolio_freezes_an_encoder_that_there_is_no_time_to_train_and_lies_within_the_space(planned):
    base, large, *_ = portfolio().configs("biaffine", 25_000, 1_200, MULTILINGUAL_ENCODERS)
    assert [(config["tuning"], config["encoder_layers"]) for config in (base, large)] == [("full", 8), ("frozen", 16)]
    space = planned(task="biaffine").systems["biaffine"].space
    for lineup in portfolio().systems["biaffine"]:
        assert [space.allowed(config) for config in lineup.configs] == lineup.configs


def test_parsers_from_nothing_use_an_encoder_as_the_model_of_from_does_unless_the_space_searches_that():
    config = {"encoder": "its/own", "encoder_layers": 8, "encoder_learning_rate": 0, "lstm": 7}
    parent = SimpleNamespace(config=config, manifest=SimpleNamespace(family="biaffine"))
    inherited, named = (
        sections_of(Request(encoder=name), Preset.named("best"), "grid", parent)["biaffine"] for name in (None, "a/b")
    )
    assert [inherited.get(key) for key in config] == [["its/own"], 8, 0, None]
    assert [named.get(key) for key in config] == [["a/b"], None, None, None]
    searched = sections_of(Request(), Preset.named("best"), "optuna", parent)["biaffine"]
    assert (searched["encoder"], searched.get("encoder_learning_rate")) == (["its/own"], None)


def test_each_fold_of_a_biaffine_trial_counts_as_one_of_the_presets(planned, sample, write_treebank, tmp_path):
    options = {"corpus": None, "train": write_treebank(tmp_path / "train", sample.corpus.train[:50]), "preset": "best"}
    (space := tmp_path / "space.yaml").write_text("biaffine: {encoder: [a/one, b/two]}")
    options["borrow"] = "none"
    changes = {}, {"folds": 1}, {"task": "biaffine"}, {"space": space}
    assert [planned(**options, **one).settings.trials["biaffine"] for one in changes] == [1, 2, 2, 2]


def test_a_range_of_layers_is_searched_in_whole_numbers():
    space = Space.check(BiaffineConfig, {"encoder_layers": {"low": 6, "high": 10}}, "biaffine")
    assert space.distributions() == {"encoder_layers": IntDistribution(6, 10)}


@pytest.mark.parametrize(("text", "is_foreign"), [("They sent the letter", False), ("Ils ont envoyé la lettre", True)])
def test_the_encoder_suits_the_language_and_an_english_one_that_does_not_gets_a_warning(
    planned, small_biaffine, tmp_path, caplog, text, is_foreign
):
    from transformers import BertTokenizer

    lines = (f"{n}\t{word}\t_\tX\t_\t_\t{n - 1}\tdep\t_\t_\n" for n, word in enumerate(text.split(), 1))
    (tmp_path / "one").write_text("".join(lines), encoding="utf-8")
    (tmp_path / "dev").write_text("1\tYes\t_\tX\t_\t_\t0\troot\t_\t_\n", encoding="utf-8")
    spec = planned(corpus=None, train="one", dev="dev", task="biaffine", gpus_per_trial=0)
    assert facts(spec)["encoders"] == [MULTILINGUAL_ENCODERS[0] if is_foreign else DEFAULT_ENCODERS["cpu"]]
    spec.inputs.encoder(small_biaffine["encoder"])
    assert "only English" not in caplog.text
    pieces = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        "a",
        "although",
        "because",
        "through",
        "should",
        "government",
        "important",
        "different",
    ]
    english = shutil.copytree(small_biaffine["encoder"], tmp_path / "english")
    BertTokenizer({piece: number for number, piece in enumerate(pieces)}).save_pretrained(english)
    spec.inputs.encoder(str(english))
    assert ("knows only English" in caplog.text) == is_foreign


def test_thirty_sentences_of_a_published_treebank_show_whether_it_is_english(data_folder):
    for path in data_folder.glob("ud/*/*-test.conllu"):
        sentences = read_gold(path)
        for start in range(0, len(sentences) - 30, 200):
            assert is_english(to_treebank(sentences[start : start + 30]).forms) == path.name.startswith("en_"), path


def test_a_space_searches_encoders_and_finds_folders_beside_it(planned, replay, small_biaffine, tmp_path):
    from transformers import BertModel

    first = shutil.copytree(small_biaffine["encoder"], tmp_path / "spaces/first")
    second = shutil.copytree(first, tmp_path / "spaces/second")
    BertModel(BertModel.from_pretrained(first).config).save_pretrained(second)
    (space := tmp_path / "spaces/space.yaml").write_text("biaffine: {encoder: [first, second]}")
    plan = planned(task="biaffine", space=space, search="grid")
    assert (facts(plan)["encoders"], facts(plan)["trials"]["biaffine"]) == ([str(first), str(second)], 2)
    assert len({job.data for job in replay(plan, Journal(tmp_path))[1]}) == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--task biaffine --encoder /no/such/encoder", "the encoder /no/such/encoder cannot be found"),
        ("--task biaffine --encoder weightless", "weightless cannot be found, downloaded or loaded"),
        ("--task parser --encoder weightless", "Use --task biaffine"),
        ("--encoder weightless --unlabelled lost.txt", "lost.txt: cannot be read"),
        ("--encoder weightless --unlabelled empty.txt", "empty.txt holds no text"),
        ("--encoder weightless --unlabelled blank", "blank holds no text"),
        ("--encoder weightless --unlabelled raw.txt --unlabelled-input conllu", "raw.txt, line 1"),
        ("--unlabelled-words 5", "--unlabelled-words needs text"),
        ("--teacher weightless", "--teacher needs text"),
        ("--teacher weightless --unlabelled raw.txt", "cannot be opened as a model folder"),
        ("--teacher weightless --encoder weightless", "Leave out --encoder"),
        ("--encoder weightless --unlabelled emial=empty.txt", "Did you mean 'email'"),
        ("--task lowrank --unlabelled raw.txt", "teaches nothing"),
        ("--task mst --unlabelled raw.txt", "teaches nothing"),
    ],
)
def test_bad_input_exits_2_before_any_trial(invoke, home, small_biaffine, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(small_biaffine["encoder"], "weightless", ignore=shutil.ignore_patterns("*.safetensors"))
    (tmp_path / "raw.txt").write_text(TEXT, encoding="utf-8")
    (tmp_path / "empty.txt").write_text(" \n")
    (tmp_path / "blank").mkdir()
    assert cause in invoke("sweep", "--corpus", "sample", *options.split(), "--home", home.root, status=2).stderr
    assert {path.name for path in home.root.glob("*")} <= {"cache"}


def test_text_is_read_as_people_save_it_and_a_treebank_gives_only_its_words(planned, sample, write_treebank, tmp_path):
    (tmp_path / "a=b.txt.gz").write_bytes(gzip.compress(("\ufeff" + TEXT.replace("\n", "\r\n")).encode()))
    (tmp_path / "wide.txt").write_text(TEXT, encoding="utf-16")
    plans = [planned(unlabelled=[name]) for name in ("raw.txt", "a=b.txt.gz", "Emails=raw.txt")]
    plans.append(planned(unlabelled=["wide.txt"], encoding="utf-16"))
    assert len({plan.settings.data["unlabelled"] for plan in plans}) == 1
    start = replace(sample.corpus.train[0], words=sample.corpus.train[0].words[:3])
    write_treebank(tmp_path / "gold.conllu", [start, sample.corpus.test["reviews"][0]])
    text = planned(unlabelled=["gold.conllu", "reviews=raw.txt"], domain="email").inputs.unlabelled
    (stretch,) = stretches(text.passages())
    (cut,) = text.sieve.shards(stretch.sift(text.sieve, roughly_cut))
    assert (cut.bank.forms.tolist(), cut.kept_out) == (start.forms, 1)
    assert (cut.bank.upos.values, set(cut.bank.heads)) == (["_"], {NO_HEAD})


def test_with_a_limit_only_the_start_of_a_long_text_is_read(planned, tmp_path):
    (tmp_path / "long.gz").write_bytes(gzip.compress(TEXT.encode() * 50_000) + b"damaged")
    assert planned(unlabelled=["long.gz"], unlabelled_words=10).inputs.unlabelled.words == 10
    with pytest.raises(InputError, match="cannot be read"):
        planned(unlabelled=["long.gz"])


def test_a_teacher_that_exists_is_not_trained_and_must_not_change(planned, replay, tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "stored/format-3.tar.xz") as archive:
        archive.extractall(tmp_path, [one for one in archive if "./best-mapper" in one.name], filter="data")
    spec, journal = planned(task="parser", trials=1, unlabelled=["raw.txt"], teacher="best-mapper"), Journal(tmp_path)
    _, (untaught, taught) = replay(spec, journal)
    assert (untaught.family, taught.dataset.trees) == ("transition", Taught(teacher=spec.settings.data["teacher"]))
    assert journal.chain(taught) == [taught]
    with pytest.raises(InputError, match="has no student"):
        planned(task="biaffine", unlabelled=["raw.txt"], teacher="best-mapper")
    (tmp_path / "best-mapper/parser/more").touch()
    with pytest.raises(InputError, match="teacher data of sweep"):
        resumed_spec(Home.at(tmp_path), spec.settings, Request(), {}, [])


def test_only_shards_that_no_earlier_limit_labelled_are_labelled(planned, tmp_path, monkeypatch):
    monkeypatch.setattr(unlabelled, "SHARD_WORDS", 4)
    monkeypatch.setattr(Shared, "of", lambda value: SimpleNamespace(get=lambda: value))
    (tmp_path / "lines").write_text("".join(f"word {number}\n" for number in range(200)))
    model = SimpleNamespace(family="compact", build=lambda device: model)
    model.analyse = lambda bank: (labelled.append(bank) or bank, None)
    model.without_morphology = lambda: model

    def stream(jobs):
        for job in jobs:
            tasks.append(job)
            yield job.run("cpu")

    capacity = SimpleNamespace(stream=stream, gpus_for=lambda job: 0.5, at_once=lambda job: 2)
    for limit, shards, started in [(10, 3, 1), (6, 0, 0), (1000, 97, 2)]:
        spec, tasks, labelled = (
            planned(unlabelled=["lines"], unlabelled_input="horizontal", unlabelled_words=limit),
            [],
            [],
        )
        datasets = SimpleNamespace(spec=spec, home=Home.at(tmp_path), capacity=capacity, tokeniser=Shared.of(None))
        found = label(sift(spec.inputs.unlabelled, datasets).shards, model, "key", datasets)
        assert (len(labelled), sum(isinstance(task, labelling.Label) for task in tasks)) == (shards, started)
        assert concatenate(list(found)).forms.tolist()[1::2] == list(map(str, range(200)))[: limit // 2]


def test_a_sweep_is_resumed_only_with_its_own_text(planned, tmp_path):
    other = Home.at(tmp_path / "other")
    other.sweep("mine").mkdir(parents=True)
    Journal(other.sweep("mine")).start(planned(unlabelled=["raw.txt"], name="mine").settings)
    assert resumed(other, {"unlabelled": ("raw.txt",)}).inputs.unlabelled
    (tmp_path / "raw.txt").write_text("Something else.")
    with pytest.raises(InputError, match="unlabelled data of sweep mine changed"):
        resumed(other, {})


def test_a_sweep_is_resumed_only_with_its_own_encoder(planned, replay, small_biaffine, tmp_path):
    other, encoder = Home.at(tmp_path / "other"), shutil.copytree(small_biaffine["encoder"], tmp_path / "encoder")
    other.sweep("mine").mkdir(parents=True)
    plan, journal = planned(task="biaffine", encoder="encoder", name="mine"), Journal(other.sweep("mine"))
    journal.start(plan.settings)
    replay(plan, journal)
    assert facts(resumed(other, {}))["encoders"] == [str(encoder)]
    (weights := encoder / "model.safetensors").write_bytes(weights.read_bytes()[:-4] + b"1234")
    with pytest.raises(InputError, match="encoder changed since"):
        resumed(other, {})


@pytest.fixture
def teaching(planned, small_biaffine):
    return lambda **options: planned(unlabelled=["raw.txt"], encoder=small_biaffine["encoder"], **options)


def test_only_the_students_of_the_present_teacher_can_be_chosen(teaching, replay, tmp_path):
    spec, journal = teaching(task="parser", trials=1), Journal(tmp_path)
    _, (teacher, untaught, displaced) = replay(spec, journal)
    better = teacher.but(config=teacher.config | {"lstm": 1})
    journal.add(Result(job=better, progress=1, scores={domain: {"uas": 2, "las": 2} for domain in spec.inputs.dev}))
    sweep, (present,) = replay(spec, journal)
    assert [job.dataset.trees for job in (displaced, present)] == [Taught(teacher=one.key) for one in (teacher, better)]
    assert [result.job for result in sweep.candidates()] == [teacher, untaught, better, present]
    assert {name: [one.job for one in group] for name, group in sweep.groups().items()} == {
        "untaught": [untaught],
        "taught": [present],
    }


@pytest.mark.parametrize(("tagging_seconds", "is_taught"), [(10, True), (10_000, False)])
def test_teaching_gets_half_of_a_time_budget_or_is_left_out_if_that_is_too_little(
    teaching, replay, tmp_path, caplog, monkeypatch, tagging_seconds, is_taught
):
    monkeypatch.setattr("platform.sweep.experiments.teaching.tagging_seconds", lambda spec, datasets: tagging_seconds)
    spec, journal = teaching(task="parser", trials=1, time_budget=3000), Journal(tmp_path)
    clock = work_clock(spec, journal, preparing=0)
    deadlines = {}

    def note_deadline(job):
        deadlines[job.dataset.is_taught] = clock.deadline

    replay(spec, journal, note_deadline, clock_for=lambda preparing: clock)
    assert deadlines[False] == pytest.approx(clock.end / 2, rel=0.15)
    assert deadlines.get(True) == (pytest.approx(clock.end) if is_taught else None)
    assert ("Nothing is taught" in caplog.text) != is_taught


def test_a_refit_with_repeats_trains_its_teacher_once(teaching, replay, tmp_path, tmp_path_factory):
    _, (teacher, _, student) = replay(teaching(task="parser", trials=1), Journal(tmp_path_factory.mktemp("first")))
    spec = teaching(task="parser", repeats=2)
    spec = replace(spec, settings=spec.settings.model_copy(update={"refit": [teacher, student], "trials": {}}))
    assert replay(spec, Journal(tmp_path))[1] == [teacher, *(student.but(seed=seed) for seed in range(3))]


def test_the_best_preset_takes_the_words_of_ewt_for_gum_ewt(planned, invoke, home, data_folder):
    options = "--preset", "best", "--vectors", "none", "--data", data_folder, "--dry-run", "--json", "--home", home.root
    text = json.loads(invoke("sweep", *options).stdout)["unlabelled"]
    assert 11_000 < text["sentences"] < 12_544 - text["kept_out"] < 12_544
