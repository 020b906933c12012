"""Results that earlier releases stored."""

from arcsweep.results.sweep import SweepResult, teacher_in_words


def stored_result(**more):
    names = dict.fromkeys(["sweep", "corpus", "convention", "run"], "")
    trials = dict.fromkeys(["finished", "failed", "stopped_early", "workers", "nodes"], 0) | {"stages": {}}
    return names | {"domains": {}, "synthetic": False, "gold_tags": False, "trials": trials, "seconds": 0} | more


def test_a_result_with_no_metric_and_an_unnamed_teacher_gets_both():
    taught = {"domains": {}, "gain": None, "model_labelled": {"encoder": "bert"}}
    result = SweepResult.read(stored_result(taught=taught))
    assert result.metric == "uas"
    assert teacher_in_words(result.taught.model_labelled) == "a biaffine parser over bert"
    assert taught["model_labelled"] == {"encoder": "bert"}


def test_a_result_of_this_release_is_read_as_it_is():
    stored = stored_result(metric="las", taught={"domains": {}, "gain": None, "model_labelled": {"family": "toy"}})
    assert SweepResult.read(stored).as_json() == stored
