"""What a sweep asks of the cluster for its winners' advisers."""

from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from arcsweep.model.manifest import Manifest
from platform.sweep.results.advising import Advising
from platform.sweep.spec.costs import advice_words
from trainables.dataset import UntouchedDataset
from trainables.model import Recipe


class Cluster(list):
    def submit(self, task):
        self.append(task)
        future = Future()
        future.set_result("new heads")
        return future


def advising(folds=(), time_budget=None, members=()):
    corpus = SimpleNamespace(train=["t"], domains=["a", "b"], dev={"a": ["a1"], "b": ["b1"], "source": ["s1"]})
    corpus.members = {name: SimpleNamespace(train=[name]) for name in members}
    inputs = SimpleNamespace(corpus=corpus, folds=folds, parent=SimpleNamespace(heads="old heads"))
    return Advising(SimpleNamespace(inputs=inputs, request=SimpleNamespace(time_budget=time_budget)), Cluster())


def recipe(family):
    return Recipe(Manifest(family=family), (), None, None, None, None, None)


JOB = SimpleNamespace(key="key", dataset=None)


@pytest.mark.parametrize(("folds", "dev"), [((), ["a1", "b1"]), ((1, 2), [])])
def test_a_winner_of_several_domains_learns_once_and_is_judged_on_unseen_text(folds, dev):
    sweep = advising(folds)
    assert [sweep.advised(JOB, domain, recipe("biaffine")).heads for domain in "ab"] == ["new heads"] * 2
    assert [task.dev for task in sweep.capacity] == [dev]


def test_a_model_with_no_encoder_and_an_untouched_one_cost_nothing():
    sweep = advising()
    untouched = SimpleNamespace(key="other", dataset=UntouchedDataset.model_construct())
    assert sweep.advised(JOB, "a", recipe("compact")).heads is None
    assert sweep.advised(untouched, "a", recipe("biaffine")).heads == "old heads"
    assert not sweep.capacity


def test_a_short_budget_reads_less():
    assert advice_words(advising(time_budget=300).spec) < advice_words(advising(time_budget=3600).spec)


def test_each_treebank_of_a_joint_corpus_has_its_own_adviser():
    sweep = advising(members="ab")
    for domain in "aba":
        sweep.start(JOB, domain, recipe("biaffine"))
    assert [(task.train, task.dev) for task in sweep.capacity] == [(["a"], ["a1"]), (["b"], ["b1"])]
