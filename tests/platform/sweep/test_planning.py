"""What a sweep settles before any trial."""

import json
from collections import Counter
from dataclasses import replace

import pytest

from arcsweep import family
from arcsweep.corpora import transfer
from arcsweep.errors import InputError
from dashboards.report.commands import sweep_command
from dashboards.report.records import ReportedSweep
from platform.store.home import Home
from platform.sweep.engine.journal import Journal, Result, find_journal
from platform.sweep.experiments import experiments_of
from platform.sweep.experiments.curves import interpolate
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec
from platform.sweep.spec.resuming import resumed_spec
from platform.sweep.summary import describe_plan
from search_spaces.catalogue import catalogue
from trainables.dataset import FreshDataset
from trainables.parser import FitParser
from trainables.storage import Storage


def planned(folder, cores=2, **options):
    return new_spec(Home.at(folder), Request(**{"corpus": "sample"} | options), cores)


def resumed(home, name, now, typed):
    return resumed_spec(home, find_journal(home, None, name)[1], now, typed, [])


def counts(spec):
    return describe_plan(spec, experiments_of(spec))[0]["trials"]


def job(steps):
    return FitParser(
        system="lowrank", family="lowrank", dataset=FreshDataset(), data="", config={"steps": steps}, seed=0
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--corpus sample --domain emial", "Did you mean 'email'"),
        ("--corpus smaple", "Did you mean 'sample'"),
        ("--corpus sample --preset fast", "unknown preset"),
        ("--corpus sample --vectors uneven.txt", "uneven.txt, line 2: found 1 values"),
        ("--corpus sample --space space.yaml", "space.yaml: mapper: unknown key 'alpah'"),
        ("--train cut.conllu", "cut.conllu, line 1: expected 10 columns"),
        ("--train -", "takes no standard input"),
        ("--train ~draft.conllu", "no such file"),
        ("--data nowhere", "does not exist"),
        ("--corpus sample --sizes 10", "--task lowrank"),
        ("--corpus sample --task lowrank --sizes 9000", "only 600 training sentences"),
        ("--corpus sample --task mapper --vectors none", "no mapper can be fitted"),
        ("--corpus sample --time-budget soon", "90s, 20m or 2h"),
        ("--corpus sample --name ../up", "sweep name"),
        ("--corpus sample --task mts", "Did you mean 'mst'"),
        ("--corpus sample --arms parser.dropuot", "Did you mean 'parser.dropout'"),
        ("--corpus sample --arms parser.hidden", "unknown searched key"),
        ("--corpus sample --arms dropout", "List some, or give a `step`"),
        ("--corpus sample --search grid --arms word_dropout,decoder", "keys of two systems"),
        ("--corpus sample --preset paper --arms alpha --arms l1", "110 arms"),
        ("--corpus sample --task lowrank --sizes 10 --arms system", "Leave it out"),
        ("--corpus sample --preset ablation --gold-tags", "only one tagger"),
        ("--corpus sample --seed 1 --seed=2", "--seed takes one value, but was given 2"),
        ("--corpus sample --tracking-uri databricks://team", "Databricks is not supported"),
        ("--resume lost", "unknown sweep"),
        ("--corpus sample --storage nowhere://bucket", "Check --home and --storage"),
    ],
)
def test_bad_input_exits_2_before_anything_starts(invoke, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "uneven.txt": "a 1 2\nb 1\n",
        "space.yaml": "mapper: {alpah: 1}",
        "cut.conllu": "1\ta\n",
    }.items():
        (tmp_path / name).write_text(text)
    assert cause in invoke("sweep", *options.split(), "--home", "home", status=2).stderr
    assert {path.name for path in tmp_path.glob("home/*")} <= {"cache"}


def test_a_dry_run_prints_the_plan_and_writes_nothing(invoke, tmp_path):
    twice = ["--preset", "paper"] * 2  # The same value again loses nothing.
    done = invoke("sweep", "--corpus", "sample", *twice, "--dry-run", "--json", "--home", tmp_path)
    assert json.loads(done.stdout)["trials"]["mapper"] == 1100
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("task", ["all", "mst", "transition"])
def test_the_space_that_a_dry_run_prints_resolves_to_itself(invoke, tmp_path, task):
    options = "sweep", "--corpus", "sample", "--task", task, "--dry-run", "--home", tmp_path
    (tmp_path / "space.yaml").write_text(invoke(*options).stdout.partition("\n\n")[2])
    first, second = (
        json.loads(invoke(*options, "--json", *more).stdout) for more in ([], ["--space", tmp_path / "space.yaml"])
    )
    assert first["resolved_space"] == second["resolved_space"]
    tried = {
        "all": {"compact", "transition", "lowrank", "mapper", "baseline"},
        "transition": {"transition", "mapper", "baseline"},
    }
    assert {name for name, count in first["trials"].items() if count} == tried.get(task, {task})
    if task != "mst":
        assert (
            first["resolved_space"]["parser"].items() >= {"tag_dim": 32, "dropout": {"low": 0.15, "high": 0.3}}.items()
        )


def test_the_ablation_preset_crosses_three_factors_and_yields_to_typed_options(invoke, tmp_path):
    options = "sweep", "--corpus", "sample", "--preset", "ablation", "--dry-run", "--home", tmp_path
    assert (
        "8, by parser.word_dropout, tagger.vectors, parser.vector_learning_rate. Seeds for each: 3"
        in invoke(*options).stdout
    )
    assert "Seeds for each: 1" in invoke(*options, "--repeats", 0).stdout


def test_every_arm_gets_a_trial_and_a_resumed_sweep_asks_for_no_more(tmp_path, replay):
    (tmp_path / "space.yaml").write_text(
        "parser: {hidden: [1, 2, 3, 4, 5, 6]}\nmapper: {alpha: [0, 0.5, 1]}\nbaselines: []"
    )
    spec = planned(tmp_path, task="transition", space=tmp_path / "space.yaml", trials=2, arms=["parser.hidden,alpha"])
    _, jobs = replay(spec, journal := Journal(tmp_path))
    arms = {(journal.latest[one.base].job.config["hidden"], one.config["alpha"]) for one in jobs if one.base}
    assert len(arms) == 18
    assert not replay(spec, journal)[1]


def test_a_run_of_another_seed_can_be_refitted(tmp_path, replay):
    spec = planned(tmp_path, task="mst", trials=1)
    (first,) = replay(spec, Journal(tmp_path))[1]
    settings = spec.settings.model_copy(update={"refit": [first.but(seed=1)], "trials": {}})
    sweep, jobs = replay(replace(spec, settings=settings), Journal(tmp_path))
    assert [result.job for result in sweep.candidates()] == jobs == settings.refit


def test_a_subclass_inherits_capabilities_but_gets_no_mappers_unasked(monkeypatch):
    class Mine(family.find_family("transition")):
        pass

    monkeypatch.setattr(family, "find_family", lambda name: Mine)
    assert family.capabilities("mine") == family.Capabilities(trains_on_gpu=True)


def test_several_training_files_are_all_read_and_recorded(invoke, sample, write_treebank, tmp_path):
    files = [
        write_treebank(tmp_path / name, sample.corpus.train[start : start + 40])
        for name, start in [("a", 0), ("b", 40)]
    ]
    options = "--train", files[0], "--train", files[1], "--dev", files[0], "--dry-run", "--home", tmp_path
    assert "a: 80 training sentences" in invoke("sweep", *options).stdout
    request = planned(tmp_path, corpus=None, train=files).request
    assert Request(**request.model_dump(mode="json")).train == files
    params = {"corpus": "a", "train": str(request.model_dump(mode="json")["train"])}
    sweep = ReportedSweep("", params, None, {}, list, catalogue=catalogue())
    assert f"--train {files[0]} --train {files[1]} X" in sweep_command(sweep, "X")


def test_the_encoding_covers_every_file_and_a_space_finds_vectors_beside_it(invoke, sample, tmp_path):
    train = "".join(map(str, sample.corpus.train[:50]))
    for name, text in {"train": train, "space.yaml": "vectors: [é.txt]", "é.txt": "the 1 2 3\n"}.items():
        (tmp_path / name).write_text(text, encoding="utf-16")
    options = "--train", tmp_path / "train", "--space", tmp_path / "space.yaml", "--dry-run", "--home", tmp_path
    assert "--encoding" in invoke("sweep", *options, status=2).stderr
    assert "1 of 3 dimensions" in invoke("sweep", *options, "--encoding", "utf-16").stdout


def test_the_default_preset_grows_with_the_machine(tmp_path):
    small, large = (counts(planned(tmp_path, cores)) for cores in (2, 8))
    assert (small["transition"], small["mapper"], large["transition"], large["mapper"]) == (4, 60 + 12, 16, 240 + 48)


def test_beside_a_large_corpus_the_low_rank_parser_gets_a_subset(invoke, sample, write_treebank, tmp_path):
    train = write_treebank(tmp_path / "large.conllu", sample.corpus.train * 4)
    printed = invoke("sweep", "--train", train, "--dry-run", "--home", tmp_path).stdout
    assert "lowrank 2" in printed
    assert "a subset of 500 sentences goes to lowrank" in printed


def test_only_a_user_who_named_nothing_gets_the_sample_when_downloads_fail(tmp_path, monkeypatch, caplog):
    def unreachable(url, path, timeout):
        raise OSError("no network")

    monkeypatch.setattr(transfer, "download", unreachable)
    assert planned(tmp_path, corpus=None).inputs.corpus.synthetic
    assert "Running on the synthetic corpus" in caplog.text
    with pytest.raises(InputError, match="cannot be downloaded"):
        planned(tmp_path, corpus="ewt")


def test_subsets_are_nested_and_differ_and_only_the_ends_are_tuned(tmp_path, replay):
    _, jobs = replay(planned(tmp_path, task="lowrank", sizes="10,30,90", subsets=2), Journal(tmp_path))
    fits = Counter(job.dataset.trees for job in jobs if job.system == "mst")
    drawn = {(one.subset, one.sentences): set(one.select(600, 0)) for one in fits}
    assert [len(sentences) for sentences in drawn.values()] == [size for _, size in drawn]
    assert drawn[0, 10] < drawn[0, 30] < drawn[0, 90] != drawn[1, 90]
    assert {(one.subset, one.sentences) for one in fits if fits[one] > 1} == {(0, 10), (0, 90)}


def test_a_config_between_two_tuned_sizes_is_interpolated():
    tuned = {100: {"budget": 1.0, "steps": 4, "decoder": "a"}, 1600: {"budget": 16.0, "steps": 64, "decoder": "b"}}
    assert interpolate(tuned, 200) == {"budget": pytest.approx(2), "steps": 8, "decoder": "a"}
    assert interpolate(tuned, 1600) == tuned[1600]


def test_a_journal_survives_a_write_that_was_cut_short_and_refuses_a_newer_format(tmp_path):
    first, second = (Result(job=job(steps)) for steps in (1, 2))
    Journal(tmp_path).add(first)
    with (path := Journal(tmp_path).path).open("a") as file:
        file.write('{"format": 1, "res')
    Journal(tmp_path).add(second)
    assert list(Journal(tmp_path).results) == [first.job.id, second.job.id]
    path.write_text('{"format": 99}\n')
    with pytest.raises(InputError, match="Upgrade Arcsweep"):
        Journal(tmp_path)


def test_a_sweep_is_resumed_only_with_its_own_data_and_options(sample, write_treebank, tmp_path):
    home, train = Home.at(tmp_path), write_treebank(tmp_path / "train", sample.corpus.train[:50])
    home.sweep("mine").mkdir(parents=True)
    Journal(home.sweep("mine")).start(planned(tmp_path, corpus=None, train=train).settings)
    assert counts(resumed(home, "mine", Request(), {"trials": 9}))["lowrank"] == 9
    with pytest.raises(InputError, match="--seed must stay"):
        resumed(home, "mine", Request(), {"seed": 1})
    write_treebank(train, sample.corpus.train[:60])
    with pytest.raises(InputError, match="changed since it began"):
        resumed(home, "mine", Request(), {})


def test_a_journal_is_continued_from_its_copy(tmp_path):
    copy = Storage(str(tmp_path / "copy"))
    results = [Result(job=job(steps)) for steps in (1, 2, 3)]
    for folder, result in zip(("one", "two", "one"), results, strict=True):
        (tmp_path / folder).mkdir(exist_ok=True)
        Journal(tmp_path / folder, copy).add(result)
        copy.write(f"journal/{len(copy.names('journal')):08}", b'{"format": 1, "cut sho')
    assert list(Journal(tmp_path / "one").results.values()) == results


def test_a_driver_stops_once_another_has_resumed_from_the_copy(tmp_path):
    settings, copy = planned(tmp_path).settings, Storage(str(tmp_path / "copy"))
    (tmp_path / "new").mkdir()
    (old := Journal(tmp_path, copy)).start(settings)
    (new := Journal(tmp_path / "new", copy)).start(settings)
    with pytest.raises(OSError, match="another driver"):
        old.start(settings)
    new.check_owner()


def test_a_resumed_sweep_forgets_only_the_failures_of_the_machine(tmp_path):
    plan, journal = planned(tmp_path), Journal(tmp_path)
    jobs = [job(steps) for steps in (1, 2)]
    for one, transient in zip(jobs, (True, False), strict=True):
        journal.add(Result(job=one, error="failed", transient=transient))
    assert len(Journal(tmp_path).results) == 2
    journal.start(plan.settings)
    assert list(journal.results) == list(Journal(tmp_path).results) == [jobs[1].id]


def test_the_address_follows_the_environment_on_resume_and_other_typed_options_do_not(tmp_path):
    home, old = Home.at(tmp_path), {"address": "old:1", "tracking_uri": "http://old"}
    home.sweep("mine").mkdir(parents=True)
    Journal(home.sweep("mine")).start(planned(tmp_path, **old).settings)
    now = Request(address="new:1", tracking_uri="http://new", inherited=list(old))
    assert resumed(home, "mine", now, {}).request.model_dump(include=set(old)) == old | {"address": "new:1"}


@pytest.mark.parametrize(
    ("options", "mappers"),
    [({}, 4 + 1), ({"search": "grid"}, 4 + 4), ({"task": "transition"}, 4), ({"preset": "thresholds"}, 4 * 4)],
)
def test_trials_is_the_size_of_each_search_of_mappers(tmp_path, options, mappers):
    assert counts(planned(tmp_path, trials=4, **options))["mapper"] == mappers
