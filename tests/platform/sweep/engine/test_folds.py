"""The scores of a cross-validated trial."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from arcsweep.corpora.folds import folds_in
from arcsweep.evaluation.scoring import pool, tally
from arcsweep.family import Arcs
from arcsweep.treebank import Column
from arcsweep.vectors import Vectors
from platform.store.home import Home
from platform.sweep.engine.folds import Folds
from platform.sweep.engine.journal import Journal, Result
from platform.sweep.search.parsers import parser_job
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec
from trainables.dataset import FreshDataset
from trainables.parser import FitParser
from trainables.trial_data import TrialData


def chained(bank):
    """Each word depends on the one after it, with a label that goes by its tag."""
    heads = np.concatenate([[*range(2, length + 1), 0] for length in bank.lengths])
    labels = Column.of({"ADJ": "amod", "PRON": "nsubj", "NOUN": "nsubj"}.get(tag, "det") for tag in bank.upos.tolist())
    return Arcs(heads, labels, np.ones(len(heads)), Column.blank(len(heads)))


def test_every_score_is_that_of_all_folds_together_and_a_missing_column_scores_0(inflecting, write_treebank, tmp_path):
    train = write_treebank(tmp_path / "train", inflecting.train[:90])
    spec = new_spec(Home.at(tmp_path), Request(train=train, folds=3, task="compact"), 2)
    inputs, journal = spec.inputs, Journal(tmp_path)
    (gold,) = inputs.dev.values()
    table = SimpleNamespace(get=Vectors.none)
    data = TrialData(gold, {"custom": gold.without_morphology()}, inputs.dev, table, metrics=inputs.metrics)
    job = parser_job(spec, "compact", FreshDataset(), {})
    for part in Folds(spec, journal).expanded(iter([job]), id):
        if isinstance(part, FitParser):
            scored = data.holding_out(part.dataset.fold, inputs.corpus.fold_of).evaluate(SimpleNamespace(parse=chained))
            journal.add(Result(job=part, progress=1, **scored))

    tallies = []
    for fold in inputs.folds:
        held_out = gold.select(np.flatnonzero(folds_in(gold, inputs.corpus.fold_of) == fold))
        arcs = chained(held_out)
        tallies.append(tally(held_out, replace(held_out, heads=arcs.heads, labels=arcs.labels)))
    result, further = journal.latest[job.key], ["clas", "upos", "xpos"]
    assert result.scores["custom"] == pytest.approx(pool(tallies).scores(*further))
    assert result.margins["custom"] == pytest.approx(pool(tallies).margins(*further))
    assert result.mean(["custom"], "clas") > result.mean(["custom"], "blex") == 0
