import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from udtools import udeval

from arcsweep.annotation.sentence import DEPREL, FEATS, HEAD, LEMMA, UPOS, XPOS
from arcsweep.annotation.trees import find_cycle
from arcsweep.conllu import read_gold, to_treebank
from arcsweep.evaluation import conll18
from arcsweep.evaluation.agreement import Hits
from arcsweep.evaluation.calibration import fit_calibration
from arcsweep.evaluation.metrics import DEFINITIONS, title_of
from arcsweep.evaluation.scoring import Convention, Tally, counted, pool, tally
from arcsweep.evaluation.significance import bootstrap, holm
from arcsweep.model.calibration import UNCHANGED, calibrate
from arcsweep.treebank import Column, Treebank


def damaged(sentence, rng):
    """Still one tree with one root, but with other heads, labels, subtypes, tags, lemmas and features."""
    words = [list(word) for word in sentence.words]
    for index, word in enumerate(words):
        heads = [int(other[HEAD]) for other in words]
        heads[index] = rng.randint(1, len(words))
        if rng.random() < 0.3 and not find_cycle(heads):
            word[HEAD] = str(heads[index])
        word[DEPREL] = rng.choice([word[DEPREL], word[DEPREL].partition(":")[0] + ":other"] * 2 + ["obj", "case"])
        reordered = "|".join(["Typo=Yes", *reversed(word[FEATS].split("|"))])
        for place, wrong in [(UPOS, "X"), (XPOS, "?"), (LEMMA, "?"), (FEATS, "Case=Odd"), (FEATS, reordered)]:
            if rng.random() < 0.1:
                word[place] = wrong
    return replace(sentence, words=words)


def assert_official_scores(sentences, folder):
    rng, paths = random.Random(0), (folder / "gold.conllu", folder / "predicted.conllu")
    paths[0].write_text("".join(map(str, sentences)), "utf-8")
    paths[1].write_text("".join(str(damaged(sentence, rng)) for sentence in sentences), "utf-8")
    official = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in paths))
    ours = tally(*(to_treebank(read_gold(path)) for path in paths), Convention.CONLL18).scores(*DEFINITIONS)
    expected = {metric: 100 * official[title_of(metric)].f1 for metric in DEFINITIONS}
    assert ours.pop("lemmas") == pytest.approx(expected.pop("lemmas"), abs=0.1)  # Ours does not pass over a gold `_`.
    assert ours == pytest.approx(expected)
    assert 0 < ours["mlas"] < ours["blex"] < ours["clas"] < ours["uas"] < 95


def test_scores_agree_with_the_official_scorer(inflecting, tmp_path):
    assert_official_scores(inflecting.dev, tmp_path)


def test_further_metrics_agree_with_those_of_raw_text_where_gold_heads_and_lemmas_are_missing(inflecting):
    rng = random.Random(0)
    predicted = [damaged(sentence, rng) for sentence in inflecting.dev]
    gold = [replace(sentence, words=[list(word) for word in sentence.words]) for sentence in inflecting.dev]
    for word in (word for sentence in gold for word in sentence.words):
        word[rng.choice([HEAD, LEMMA, -1, -1, -1])] = "_"
    expected = conll18.score(gold, predicted).f1
    metrics = DEFINITIONS.keys() - {"lemmas"}
    scores = tally(to_treebank(gold), to_treebank(predicted), Convention.CONLL18).scores(*metrics)
    assert scores == pytest.approx({metric: expected[title_of(metric)] for metric in metrics})


def test_a_further_metric_has_the_intervals_and_tests_that_las_has_with_the_same_counts():
    plain = systems(np.random.default_rng(0), 40, 0.05)
    ones = np.ones(40, int)
    further = [Tally(ones, ones, ones, further={"clas": Hits(part.labelled, part.words)}) for part in plain]
    assert bootstrap(*further, 999, metric="clas") == bootstrap(*plain, 999, metric="las")
    wanted = np.arange(80) % 3 > 0
    assert pool(further).only(wanted).margins("clas")["clas"] == pool(plain).only(wanted).margins()["las"]


@pytest.mark.parametrize("name", ["en_ewt", "tr_imst"])
def test_scores_agree_with_the_official_scorer_on_published_treebanks(data_folder, tmp_path, name):
    assert_official_scores(read_gold(next(data_folder.glob(f"ud/*/{name}-ud-dev.conllu")))[:400], tmp_path)


@pytest.mark.parametrize(
    ("upos", "xpos", "head", "counts"),
    [
        ("NOUN", "NN", 0, True),
        ("NOUN", "NN", -1, False),
        ("PUNCT", "HYPH", 0, False),
        ("SYM", ",", 0, True),
        ("_", "``", 0, False),
        (".", "_", 0, False),
        ("-LRB-", "-LRB-", 0, True),
        ("_", "_", 0, True),
    ],
)
def test_which_words_count(upos, xpos, head, counts):
    bank = replace(Treebank.of_words([["x"]]), upos=Column.of([upos]), xpos=Column.of([xpos]), heads=np.array([head]))
    assert counted(bank).tolist() == [counts]
    assert counted(bank, Convention.CONLL18).tolist() == [head >= 0]


def systems(rng, sentences, gain=0.0):
    """Sentences differ in length and difficulty, and a system's errors cluster within them."""
    words, ease = rng.integers(0, 12, sentences), rng.uniform(0.6, 0.9, sentences)
    attached = [rng.binomial(words, ease + rng.uniform(-0.05, 0.05, sentences) + more) for more in (gain, 0)]
    return [Tally(words, right, right) for right in attached]


@pytest.mark.parametrize("gain", [0, 0.02, 0.05])
def test_the_bootstrap_agrees_with_one_that_draws_each_sentence(gain):
    rng = np.random.default_rng(1)
    system, baseline = systems(rng, 150, gain)
    difference, drawn = system.attached - baseline.attached, rng.integers(150, size=(20_000, 150))
    gains = 100 * difference[drawn].sum(1) / system.words[drawn].sum(1)
    observed = 100 * difference.sum() / system.words.sum()
    gains = observed + (gains - observed) * stats.t.ppf(0.975, 149) / stats.norm.ppf(0.975) * (150 / 149) ** 0.5
    found = bootstrap(system, baseline, 20_000)
    assert found.gain == pytest.approx(observed)
    assert [found.low, found.high] == pytest.approx(np.percentile(gains, [2.5, 97.5]), abs=0.15)
    assert found.p_value == pytest.approx(2 * min(np.mean(gains <= 0), np.mean(gains >= 0)), rel=0.1, abs=0.003)


def test_an_interval_leaves_out_zero_just_when_the_gain_is_significant():
    """A few sentences gain much, so the resamples are skewed."""
    rng, words = np.random.default_rng(0), np.full(40, 30)
    verdicts = []
    for seed in range(60):
        right = 15 + rng.integers(-1, 2, 40) + 12 * (rng.random(40) < 0.1)
        found = bootstrap(Tally(words, right, right), Tally(words, words - 15, words - 15), 4_000, seed)
        verdicts.append((found.low > 0 or found.high < 0, found.p_value < 0.05))
    assert set(verdicts) == {(True, True), (False, False)}


def test_equally_good_systems_differ_significantly_one_time_in_twenty():
    rng = np.random.default_rng(0)
    p_values = np.array([bootstrap(*systems(rng, 200), 199, seed).p_value for seed in range(1000)])
    assert 0.03 < np.mean(p_values < 0.05) < 0.07


def test_the_bootstrap_at_its_extremes():
    words = np.full(30, 10)
    better, worse = Tally(words, words, words), Tally(words, words - 1, words - 1)
    assert bootstrap(better, better, 999).p_value == 1
    assert bootstrap(better, worse, 999).p_value == bootstrap(worse, better, 999).p_value == 0.001
    assert pool([better, worse, worse, worse]).scores() == {"uas": 92.5, "las": 92.5}


@given(st.lists(st.floats(0, 1), max_size=6), st.floats(0.001, 0.999))
def test_holm_rejects_what_the_step_down_procedure_rejects(p_values, level):
    left = dict(enumerate(p_values))
    while left and len(left) * min(left.values()) <= level:
        del left[min(left, key=left.get)]
    assert {name for name, p in holm(dict(enumerate(p_values))).items() if p > level} == set(left)


def test_calibration_recovers_the_true_chances_of_an_overconfident_parser():
    rng = np.random.default_rng(0)
    odds = rng.normal(1, 1, 20_000)
    truth, claimed = 1 / (1 + np.exp(-odds)), (1 / (1 + np.exp(-2 * odds - 0.5))).astype(np.float32)
    line = fit_calibration(claimed, rng.random(len(odds)) < truth)
    assert np.abs(calibrate(claimed, line) - truth).mean() < 0.01
    np.testing.assert_allclose(calibrate(claimed, UNCHANGED), claimed, atol=2e-4)


@pytest.mark.parametrize("correct", [[], [True, True], [False, False], [True, False]])
def test_calibration_on_next_to_no_words_keeps_the_order_of_arcs(correct):
    line = fit_calibration(np.array([0, 1], np.float32)[: len(correct)], np.array(correct, bool))
    low, middle, high = calibrate(np.array([0, 0.5, 1], np.float32), line)
    assert 0 <= low < middle < high <= 1
