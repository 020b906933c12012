"""What the report makes of searches whose truth is known, and whether its advice can be followed."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import optuna
import pytest
from ruamel.yaml import YAML

from arcsweep.results.sweep import CurvePoint
from arcsweep.results.tables import Table
from dashboards.report.blocks import Plot
from dashboards.report.evidence import key_effects, trials_needed
from dashboards.report.searches import searches_of
from dashboards.report.sections.advice import advice
from dashboards.report.sections.search import search
from search_spaces.catalogue import catalogue

NETWORK = {"stage": "mapper", "method": "network", "parser": 0}
MAPPERS = {"alpha": {"low": 0, "high": 1}, "l2": {"low": 0.01, "high": 100, "log": True}, "residual": [False, True]}
PARSERS = {"dropout": {"low": 0.1, "high": 0.4}, "hidden": [100, 200, 400], "activation": ["cube", "relu"]}


def searched(space, effect, seed, sampler=optuna.samplers.RandomSampler):
    """Sixty trials. Each scores 80, plus the `effect` of its settings, plus noise."""
    rng, study = np.random.default_rng(seed), optuna.create_study(sampler=sampler(seed=seed), direction="maximize")
    optuna.logging.disable_default_handler()

    def score(trial):
        for key, one in space.items():
            trial.suggest_categorical(key, one) if isinstance(one, list) else trial.suggest_float(key, **one)
        return 80 + effect(trial.params | {"number": trial.number}) + rng.normal(0, 0.3)

    study.optimize(score, 60)
    return [(trial.params, trial.value) for trial in study.trials]


def mappers(trials, unmapped):
    return [({"projection": 64}, unmapped), *((params | NETWORK, score) for params, score in trials)]


def test_noise_gives_no_important_key_and_no_gain(made_up):
    """Optuna's own sampler crowds round the lucky trials, which is what makes a key look important."""
    claims = []
    for seed in range(20):
        *trials, (_, unmapped) = searched(MAPPERS, lambda params: 0, seed, optuna.samplers.TPESampler)
        _, found = searches_of(made_up(mappers(trials, unmapped)))
        words = found.outcome_in_words() + found.importance_in_words()
        claims.append(bool("What mattered" in words or "is a gain" in words or found.rise))
    assert sum(claims) <= 1


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("key", "effect"),
    [("alpha", lambda one: -6 * (one - 0.5) ** 2), ("l2", lambda one: np.log10(one) / 3), ("residual", float)],
)
def test_one_planted_key_is_found(made_up, key, effect, seed):
    trials = searched(MAPPERS, lambda params: effect(params[key]), seed, optuna.samplers.TPESampler)
    _, found = searches_of(made_up(mappers(trials, 78)))
    assert (found.important_keys, found.has_gained) == ([key], True)


def test_the_trials_said_to_be_needed_find_a_key_of_that_share_most_times():
    (share, needed), rng = trials_needed(keys=1, done=10), np.random.default_rng(0)

    def is_found():
        values = rng.permutation(needed)
        scores = (values - values.mean()) / values.std() * share**0.5 + rng.normal(0, (1 - share) ** 0.5, needed)
        return key_effects({"key": list(map(str, values))}, scores)["key"].matters

    assert 0.65 < np.mean([is_found() for _ in range(60)]) < 0.95


def test_mappers_that_all_lose_are_said_to_and_each_plot_has_the_unmapped_parser(made_up):
    sweep = made_up(mappers(searched(MAPPERS, lambda params: 0, 0), 82))
    blocks = search(sweep)
    assert "The search found nothing: of 60 trials, none beat the unmapped parser" in blocks[1].text
    assert [b"the unmapped parser" in one.files["svg"] for one in blocks if isinstance(one, Plot)] == [True] * 3
    assert "which does a mapper's work" in advice(sweep)[0].reason


def test_a_plug_ins_keys_are_ranked_like_any_other(made_up):
    trials = searched({"mood": ["a", "b"], "reach": {"low": 1, "high": 9}}, lambda params: params["reach"], 0)
    tables = {one.name: one for one in search(made_up(trials, system="moody")) if isinstance(one, Table)}
    assert [row[0] for row in tables["search-moody-importance"].rows] == ["reach"]


@pytest.fixture
def follow(invoke, tmp_path, monkeypatch):
    """Runs a piece of advice as far as its plan, and returns the search space that the sweep would have."""
    monkeypatch.chdir(tmp_path)

    def run(found):
        Path("space.yaml").write_text(found.space)
        invoke("sweep", *shlex.split(found.command)[3:], "--home", tmp_path, "--dry-run")
        return YAML(typ="safe").load(found.space)

    return run


def test_a_best_value_at_an_end_is_widened_and_keys_that_do_nothing_are_fixed(made_up, follow):
    trials = searched(PARSERS, lambda params: params["hidden"] / 100, 0)
    wider, fewer, data = advice(made_up(trials, {"parser": PARSERS}))
    assert follow(wider) == {"parser": PARSERS | {"hidden": [100, 200, 400, 800]}}
    assert [key for key, one in follow(fewer)["parser"].items() if one == PARSERS[key]] == ["hidden"]
    assert data.title == "Measure whether more data would help"
    follow(data)


def test_a_mappers_range_is_widened_only_as_far_as_its_key_allows(made_up, follow):
    trials = searched(MAPPERS, lambda params: 9 * params["alpha"] + 4 * np.log10(params["l2"]), 0)
    best = {"alpha": 1, "l2": 100, "residual": True}, 98
    wider = advice(made_up(mappers([best, *trials], 70), {"mapper": MAPPERS}))[0]
    assert follow(wider) == {"mapper": MAPPERS | {"l2": {"low": 0.01, "high": 1000, "log": True}}}


def test_advice_repeats_a_space_file_and_the_options_that_make_scores_comparable(made_up, follow):
    trials = searched(MAPPERS, lambda params: 4 * np.log10(params["l2"]), 0)
    sections = {"vectors": [], "baselines": [], "parser": {"hidden": 8}, "mapper": MAPPERS}
    sweep = made_up(mappers([({"alpha": 0.5, "l2": 100, "residual": True}, 98), *trials], 70), sections)
    sweep.settings["request"] |= {"space": "mine.yaml", "seed": 2, "gold_tags": True, "domain": "email"}
    wider = advice(sweep)[0]
    assert follow(wider) | {"mapper": MAPPERS} == sections
    assert "--domain email --seed 2 --gold-tags" in wider.command


def test_a_learning_curve_leaves_out_the_presets_arms_and_the_model_labelled_trees(made_up, follow):
    sweep = made_up([({}, 80)])
    sweep.settings["request"] |= {"preset": "ablation", "no_test": True}
    sweep.params["train_sentences"] = "400"
    sweep.winners["email"].config.update(sentences=9_400, model_labelled={"sentences": 9_000})
    follow(found := advice(sweep)[-1])
    assert found.command.endswith("--no-test --task lowrank --sizes 100,200,400 --trials 1")


def planned_trials(invoke, found):
    """The number of trials in each search that a piece of advice starts. Its space file is in the working folder."""
    Path("space.yaml").write_text(found.space)
    plan = invoke("sweep", *shlex.split(found.command)[3:], "--home", "home", "--dry-run", "--json")
    return {name: count for name, count in json.loads(plan.stdout)["trials"].items() if count and name != "baseline"}


@pytest.mark.parametrize("system", ["transition", "compact"])
def test_each_piece_of_advice_plans_the_search_that_it_names_and_no_other(
    made_up, invoke, tmp_path, monkeypatch, system
):
    monkeypatch.chdir(tmp_path)
    space = {"dropout": {"low": 0.1, "high": 0.4}, "epochs": [2, 4, 8]}
    sections = {catalogue().entry(system).section: space, "mapper": MAPPERS}
    rising = searched(MAPPERS, lambda params: 4 * np.log10(params["l2"]) + params["number"], 0)
    best = {"alpha": 0.5, "l2": 100, "residual": True}, 160
    other = {"system": "another", "family": system}
    rival = [(other, 70), (other | NETWORK | {"parser": 62}, 70)]
    sweeps = [
        made_up([*mappers([*rising, best], 70), *rival], sections, system),
        made_up(mappers(searched(MAPPERS, lambda params: 0, 0), 82), sections, system),
        made_up(searched(space, lambda params: params["epochs"], 0), sections, system),
    ]
    pieces = [found for sweep in sweeps for found in advice(sweep)[:-1] if "another" not in found.title]
    kinds = set()
    for found in pieces:
        kinds.add(kind := found.title.split()[0])
        plan = planned_trials(invoke, found)
        if found.title.endswith("mapper networks") or kind == "Give":
            assert (plan.keys(), plan["mapper"]) == ({system, "mapper"}, 122 if kind == "Give" else 61)
        else:
            assert plan == {system: 20 if kind in ("Search", "Spend") else 60}
    assert kinds == {"Search", "Widen", "Give", "Stop", "Spend"}


def test_advice_gives_each_setting_of_the_thresholds_as_many_mappers_as_it_had(made_up):
    trials = searched(MAPPERS, lambda params: 4 * np.log10(params["l2"]), 0)[1:]
    trials.append(({"alpha": 0.5, "l2": 100, "residual": True}, 98))
    trials = [
        (params | {"thresholds": f"t{1 + number % 2 * 2}"}, score) for number, (params, score) in enumerate(trials)
    ]
    assert advice(made_up(mappers(trials, 70), {"mapper": MAPPERS}))[0].command.endswith("--trials 30")


def test_a_search_that_still_rises_is_extended(made_up):
    rising = advice(made_up(searched(PARSERS, lambda params: params["number"] / 10, 0), {"parser": PARSERS}))[0]
    assert rising.command == "python -m platform.sweep --resume made --trials 120"


@pytest.mark.parametrize(("last", "title"), [(88, "More data would help"), (80.5, "More data is not shown to help")])
def test_a_learning_curve_says_whether_more_data_would_help(made_up, last, title):
    common = {"system": "lowrank", "dev_sentences": 500, "test": None, "test_margins": {"las": 1}}
    scores = {300: 80, 600: last}
    curve = [CurvePoint.model_construct(**common, sentences=size, dev={"las": las}) for size, las in scores.items()]
    assert advice(replace(made_up([({}, 80)]), corpus_curve=curve))[-1].title == title
