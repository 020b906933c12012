"""What a sweep with biaffine parsers or unlabelled text settles before any trial."""

import gzip
import json
import shutil
import time
from collections import Counter
from dataclasses import replace

import pytest

from arcsweep.encoders import DEFAULT_ENCODERS
from arcsweep.errors import InputError
from arcsweep.treebank import NO_HEAD
from platform.home import Home
from platform.sweep import planning
from platform.sweep.choice import Choice
from platform.sweep.journal import Journal, Result
from platform.sweep.planning import new_plan, resumed_plan
from platform.sweep.search import Search
from platform.sweep.settings import Request
from platform.sweep.study import empty_storage
from trainables.job import Job

TEXT = "Zoë sent it.\n\nDid she?\n"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Its cache keeps the tokeniser."""
    return Home.at(tmp_path_factory.mktemp("home"))


@pytest.fixture
def planned(home, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(planning, "check_encoder", lambda name: None)  # It would ask the hub.
    (tmp_path / "raw.txt").write_text(TEXT, encoding="utf-8")
    return lambda **options: new_plan(home, Request(**{"corpus": "sample"} | options), 2)


def test_only_a_sweep_that_asks_for_it_has_an_encoder_which_suits_its_hardware(planned):
    assert not planned().encoders
    assert "biaffine" not in planned().settings.sections
    for options in ({"preset": "best"}, {"task": "biaffine"}, {"task": "parser", "unlabelled": ["raw.txt"]}):
        assert planned(gpus_per_trial=0, **options).encoders == [DEFAULT_ENCODERS["cpu"]]
    assert planned(task="biaffine", gpus_per_trial=0.5).encoders == [DEFAULT_ENCODERS["cuda"]]


def test_a_space_searches_encoders_and_finds_folders_beside_it(planned, small_biaffine, tmp_path):
    from transformers import BertModel

    first = shutil.copytree(small_biaffine["encoder"], tmp_path / "spaces/first")
    second = shutil.copytree(first, tmp_path / "spaces/second")
    BertModel(BertModel.from_pretrained(first).config).save_pretrained(second)
    (space := tmp_path / "spaces/space.yaml").write_text("biaffine: {encoder: [first, second]}")
    plan = planned(task="biaffine", space=space, search="grid")
    assert (plan.encoders, plan.counts()["biaffine"]) == ([str(first), str(second)], 2)
    assert len({plan.job("biaffine", plan.tunings[0].portion, {"encoder": name}).data for name in plan.encoders}) == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--task biaffine --encoder /no/such/encoder", "the encoder /no/such/encoder cannot be found"),
        ("--task biaffine --encoder weightless", "weightless cannot be found, downloaded or loaded"),
        ("--task parser --encoder weightless", "Use --task biaffine"),
        ("--encoder weightless --unlabelled lost.txt", "lost.txt: cannot be read"),
        ("--encoder weightless --unlabelled empty.txt", "empty.txt holds no text"),
        ("--encoder weightless --unlabelled huge.txt.gz", "larger than the limit of 32 MiB"),
        ("--encoder weightless --unlabelled emial=empty.txt", "Did you mean 'email'"),
        ("--task lowrank --unlabelled empty.txt", "teaches nothing"),
    ],
)
def test_bad_input_exits_2_before_any_trial(invoke, home, small_biaffine, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(small_biaffine["encoder"], "weightless", ignore=shutil.ignore_patterns("*.safetensors"))
    (tmp_path / "empty.txt").write_text(" \n")
    (tmp_path / "huge.txt.gz").write_bytes(gzip.compress(b" " * 2**20) * 33)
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
    assert (text.bank.forms.tolist(), text.kept_out) == (start.forms, 1)
    assert (text.bank.upos.values, set(text.bank.heads)) == (["_"], {NO_HEAD})


def test_a_sweep_is_resumed_only_with_its_own_text(planned, tmp_path):
    other = Home.at(tmp_path / "other")
    other.sweep("mine").mkdir(parents=True)
    Journal(other.sweep("mine")).start(planned(unlabelled=["raw.txt"], name="mine").settings)
    assert resumed_plan(other, "mine", Request(), {"unlabelled": ("raw.txt",)}).teaches
    (tmp_path / "raw.txt").write_text("Something else.")
    with pytest.raises(InputError, match="unlabelled data of sweep mine changed"):
        resumed_plan(other, "mine", Request(), {})


def test_a_sweep_is_resumed_only_with_its_own_encoder(planned, small_biaffine, tmp_path):
    other, encoder = Home.at(tmp_path / "other"), shutil.copytree(small_biaffine["encoder"], tmp_path / "encoder")
    other.sweep("mine").mkdir(parents=True)
    plan, journal = planned(task="biaffine", encoder="encoder", name="mine"), Journal(other.sweep("mine"))
    journal.start(plan.settings)
    journal.add(Result(job=plan.job("biaffine", plan.portions[0], {"encoder": str(encoder)})))
    assert resumed_plan(other, "mine", Request(), {}).encoders == [str(encoder)]
    (weights := encoder / "model.safetensors").write_bytes(weights.read_bytes()[:-4] + b"1234")
    with pytest.raises(InputError, match="encoder changed since"):
        resumed_plan(other, "mine", Request(), {})


def test_only_the_pupils_of_the_present_teacher_can_be_chosen(planned, tmp_path):
    plan, journal = planned(task="parser", unlabelled=["raw.txt"]), Journal(tmp_path)
    rounds = [replace(plan, teacher=teacher) for teacher in (None, "displaced", "present")]
    jobs = [one.job("transition", one.tunings[-1].portion, {}) for one in rounds]
    for job in jobs:
        journal.add(Result(job=job, progress=1, scores={"email": {"uas": 1}}))
    assert [result.job for result in Choice(rounds[0], journal).candidates] == jobs[:1]
    assert [result.job for result in Choice(rounds[2], journal).candidates] == jobs[::2]


def searched(plan, folder, **clock):
    """The jobs of one round, each of which ends at once."""
    journal, scores = Journal(folder), {domain: {"uas": 1, "las": 1} for domain in plan.inputs.dev}
    for step in Search(plan, journal, empty_storage(folder), **clock).steps():
        if isinstance(step, Job):
            journal.add(Result(job=step, progress=step.until, scores=scores))
    return [result.job for result in journal.latest.values()]


@pytest.mark.parametrize(
    ("teacher", "spent", "taken", "is_cut"),
    [(None, 0, 400, False), (None, 0, 600, True), ("it", 100, 600, False), ("it", 700, 400, True)],
)
def test_the_first_round_has_half_the_time_and_the_second_what_is_left(
    planned, small_biaffine, tmp_path, teacher, spent, taken, is_cut
):
    plan = planned(task="mapper", unlabelled=["raw.txt"], encoder=small_biaffine["encoder"], trials=4, time_budget=1000)
    jobs = searched(replace(plan, teacher=teacher), tmp_path, started=time.monotonic() - taken, spent=spent)
    methods = Counter(job.config["method"] for job in jobs if job.parser)
    assert (methods["unknown"], methods["network"]) == (1, 0 if is_cut else 4)


def test_a_refit_with_repeats_trains_its_teacher_once(planned, small_biaffine, tmp_path):
    plan = planned(task="parser", unlabelled=["raw.txt"], encoder=small_biaffine["encoder"], repeats=2)
    teacher = plan.job("biaffine", plan.portions[0], {"encoder": small_biaffine["encoder"]})
    pupil = plan.job("transition", replace(plan, teacher=teacher.key).portions[0], {})
    plan = replace(plan, settings=plan.settings.model_copy(update={"refit": [teacher, pupil], "trials": {}}))
    assert searched(plan, tmp_path) == [teacher]
    assert searched(replace(plan, teacher=teacher.key), tmp_path) == [teacher, *(pupil.but(seed=n) for n in range(3))]


def test_the_best_preset_takes_the_words_of_ewt_for_gum_ewt(planned, invoke, home, data_folder):
    options = "--preset", "best", "--vectors", "none", "--data", data_folder, "--dry-run", "--json", "--home", home.root
    text = json.loads(invoke("sweep", *options).stdout)["unlabelled"]
    assert 11_000 < text["sentences"] < 12_544 - text["kept_out"] < 12_544
