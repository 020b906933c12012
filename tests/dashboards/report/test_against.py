from dataclasses import replace

import numpy as np
import pytest

from arcsweep.evaluation.scoring import Tally
from arcsweep.evaluation.significance import INTERVAL_SAMPLES, bootstrap
from arcsweep.results.counts import SentenceCounts
from arcsweep.results.tables import format_gain
from dashboards.report.sections.against import side_by_side
from platform.store.home import Home
from platform.store.records import read_sweeps
from platform.store.registry import Registry


def counted(sentences, right, **further):
    words, passages = [20] * len(right), range(len(right))
    counts = SentenceCounts(
        sentences=sentences, words=words, attached=right, labelled=right, passages=passages, further=further
    )
    return lambda: {"email": counts}


def test_sentences_are_paired_by_their_trees_and_only_differences_are_listed(made_up):
    rng, names = np.random.default_rng(0), list(map(str, range(50)))
    old = rng.integers(5, 18, 50)
    new = old + rng.integers(0, 2, 50)
    ours = made_up([], {"parser": {"epochs": 9, "hidden": 8}}, name="new", read_counts=counted(names, new.tolist()))
    backwards = counted(names[:9:-1], old[:9:-1].tolist())
    note, paired, _, settings, data = side_by_side(
        ours, made_up([], {"parser": {"epochs": 3, "hidden": 8}}, name="old", read_counts=backwards)
    )
    tallies = (Tally(np.full(40, 20), one[10:], one[10:]) for one in (new, old))
    expected = bootstrap(*tallies, INTERVAL_SAMPLES, metric="las")
    assert paired.rows[0][4:7] == list(map(format_gain, (expected.gain, expected.low, expected.high)))
    assert "On the 40 of its 50 test sentences" in note.text
    assert "covers the choice of documents" in note.text
    assert (settings.rows, data.text) == ([["parser.epochs", "3", "9"]], "The two sweeps had the same data.")


@pytest.mark.parametrize(("further", "gain"), [({"clas": ([1, 1], [4, 6])}, "+30.00 CLAS"), ({}, "by 0.00 LAS")])
def test_the_gain_is_in_the_sweeps_metric_if_both_counted_it(made_up, further, gain):
    ours = made_up(read_counts=counted(["a", "b"], [1, 2], clas=([2, 3], [5, 5])))
    ours = replace(ours, result=ours.result.model_copy(update={"metric": "clas"}))
    note, *_ = side_by_side(ours, made_up(read_counts=counted(["a", "b"], [1, 2], **further)))
    assert gain in note.text


def test_sweeps_with_no_test_sentence_in_common_are_not_tested(made_up):
    note, *_ = side_by_side(*(made_up(read_counts=counted(list(names), [1, 2])) for names in ("ab", "cd")))
    assert note.lead == "There is no paired test."


def test_a_sweep_keeps_the_counts_behind_its_test_scores(swept):
    (sweep,) = read_sweeps(Registry.open(Home.at(swept.home), None), None, "first")
    for domain, counts in sweep.read_counts().items():
        winner = (sweep.winners | {"source": sweep.result.source})[domain]
        assert 100 * sum(counts.labelled) / sum(counts.words) == pytest.approx(winner.test["las"])
    assert sweep.read_counts().keys() >= sweep.winners.keys()


def test_a_sweep_is_not_compared_with_itself(swept, invoke, tmp_path):
    options = "--sweep", "first", "--against", "first", "--out", tmp_path, "--home", swept.home
    assert "with itself" in invoke("report", *options, status=2).stderr
