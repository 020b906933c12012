from collections import defaultdict
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest

from arcsweep.evaluation.breakdown import Share, breakdown
from arcsweep.evaluation.scoring import tally
from arcsweep.family import Training
from arcsweep.model.arcs import parse_tagged
from arcsweep.parsers.lowrank.config import LowRankConfig, MstConfig
from arcsweep.parsers.lowrank.features import DIRECTED, SPANNED, ArcFeatures, values_of
from arcsweep.parsers.lowrank.frank_wolfe import FrankWolfe
from arcsweep.parsers.lowrank.lexicon import FirstOrderLexicon
from arcsweep.parsers.lowrank.objective import LowRankObjective
from arcsweep.parsers.lowrank.parser import LowRankParser, MstParser
from arcsweep.treebank import NO_HEAD, Column, Treebank
from arcsweep.vectors import Vectors

MARGIN, DIRECTION = 1.0, 1.5


def treebank(*sentences):
    """Each word is written `form/tag/head`."""
    words = [word.split("/") for sentence in sentences for word in sentence.split()]
    forms, tags, heads = zip(*words, strict=True)
    bank = Treebank.of_words([sentence.split() for sentence in sentences])
    return replace(bank, forms=Column.of(forms), upos=Column.of(tags), heads=np.array(heads, np.int32))


class Problem:
    """A small one, with every arc's `d` and both its ends' `w` written out in full."""

    def __init__(self):
        features = ArcFeatures(treebank("a/D/2 cat/N/3 ran/V/0", "ran/V/0 a/D/3 dog/N/1", "dog/N/0 ran/V/1 far/N/2"))
        self.objective = objective = LowRankObjective(
            features, FirstOrderLexicon.fit(features, Vectors.none(), 0), MARGIN, DIRECTION, False
        )
        arcs, columns = objective.arcs, defaultdict(lambda: np.zeros(len(objective.arcs)))
        starts, keys = features.arc_keys(arcs)
        for arc, span in enumerate(arcs.spans):
            for key in (own := keys[starts[arc] : starts[arc + 1]])[objective.table.find(own) > 0]:
                for variant, scale in (("bare", 1), (span % 2 - 2, DIRECTED), (span, SPANNED)):
                    columns[key, variant][arc] += scale * values_of(np.array([key]))[0]
        self.d = np.transpose(list(columns.values()))
        w, side = objective.words.indicators.toarray(), (arcs.spans % 2)[:, None]
        self.heads, own = w[arcs.head_words], w[arcs.words]
        self.dependents = np.hstack([own, DIRECTION * own * (side == 0), DIRECTION * own * (side == 1)])

    def parameters(self, solver):
        amounts, factors = solver.parameters
        dependents = factors[..., 1:].transpose(0, 2, 1).reshape(len(factors), self.dependents.shape[1])
        return self.d.T @ amounts, factors[..., 0].T @ dependents

    def loss(self, feature_scores, matrix, heads, dependents):
        gold, words = self.objective.is_gold, self.objective.arcs.words
        scores = feature_scores + cp.sum(cp.multiply(heads @ matrix, dependents), 1) - MARGIN * gold
        return sum(cp.log_sum_exp(scores[words == word]) for word in set(words)) - cp.sum(scores[gold])

    def optimum(self, constrain):
        """Both norms ignore rotations, so the solver need only see the spaces that the data spans."""
        d, heads, dependents = (spanned(rows) for rows in (self.d, self.heads, self.dependents))
        eta, matrix = cp.Variable(d.shape[1]), cp.Variable((heads.shape[1], dependents.shape[1]))
        limits = constrain(cp.norm(eta), cp.normNuc(matrix))
        return cp.Problem(cp.Minimize(self.loss(d @ eta, matrix, heads, dependents)), limits).solve(cp.SCS, eps=1e-6)


def spanned(rows):
    left, values, _ = np.linalg.svd(rows, full_matrices=False)
    return (left * values)[:, values > 1e-5]


@pytest.fixture(scope="module")
def problem():
    return Problem()


@pytest.mark.parametrize(("eta_budget", "matrix_budget"), [(0.2, 0.5), (0.05, 1.5), (0.3, 0)])
def test_frank_wolfe_keeps_its_budgets_and_reaches_a_convex_solvers_optimum(problem, eta_budget, matrix_budget):
    optimum = problem.optimum(lambda length, nuclear: [length <= eta_budget, nuclear <= matrix_budget + 1e-9])
    solver = FrankWolfe(problem.objective, eta_budget, matrix_budget, 100, 0)
    for _ in range(25):
        figures = solver.step(4)
        eta, matrix = problem.parameters(solver)
        assert np.linalg.norm(eta) <= eta_budget * 1.0001
        assert np.linalg.norm(matrix, "nuc") <= matrix_budget * 1.0001
        assert figures["loss"] - figures["gap"] <= optimum + 1e-2
    dense = problem.loss(problem.d @ eta, matrix, problem.heads, problem.dependents).value
    assert figures["loss"] == pytest.approx(dense, rel=1e-4)
    assert figures["loss"] == pytest.approx(optimum, rel=2e-3)
    assert figures["rank"] == np.linalg.matrix_rank(matrix, rtol=0.01)


@pytest.mark.parametrize("cost", [1.0, 4.0])
def test_the_slides_rule_keeps_its_joint_budget_and_nears_the_optimum(problem, cost):
    budget, solver = 0.5 + cost * 0.1, FrankWolfe(problem.objective, 0.1, 0.5, 30, 0)
    for _ in range(300):
        figures = solver.joint_step(cost)
        eta, matrix = problem.parameters(solver)
        assert np.linalg.norm(matrix, "nuc") + cost * np.linalg.norm(eta) <= budget * 1.0001
    optimum = problem.optimum(lambda length, nuclear: [nuclear + cost * length <= budget])
    assert figures["loss"] == pytest.approx(optimum, rel=0.02)


@pytest.mark.parametrize(
    ("family", "config"),
    [
        (LowRankParser, LowRankConfig(vector_scale=2, decoder="chu-liu-edmonds")),
        (LowRankParser, LowRankConfig(matrix_budget=0)),
        (MstParser, MstConfig(labelled=True)),
    ],
)
def test_half_the_heads_teach_a_parser_that_keeps_the_arcs_it_is_given(sample, family, config):
    def halved(bank):
        return replace(
            bank, heads=np.where(np.random.default_rng(0).random(len(bank.heads)) < 0.5, bank.heads, NO_HEAD)
        )

    *_, fit = family.fit(config, Training(halved(sample.train.select(np.arange(40))), sample.vectors))
    assert tally(sample.dev, parse_tagged(fit.parser, sample.dev)[0]).scores()["las"] > 80
    chain = np.concatenate([np.arange(size, dtype=np.int32) for size in sample.dev.lengths])
    given = halved(replace(sample.dev, heads=chain, labels=sample.dev.forms))
    parsed, kept = parse_tagged(fit.parser, given, keep_arcs=True)[0], np.flatnonzero(given.heads != NO_HEAD)
    assert parsed.heads[kept].tolist() == given.heads[kept].tolist()
    assert parsed.labels.take(kept).tolist() == given.labels.take(kept).tolist()
    assert all(heads.count(0) == 1 for heads in parsed.split(parsed.heads.tolist()))


def test_the_breakdown_files_each_word_by_what_training_showed():
    training = treebank("cats/NOUN/2 eat/VERB/0", "fish/NOUN/0")
    gold = treebank("Cats/NOUN/2 eat/VERB/0 fish/NOUN/2 daily/ADV/2 ./PUNCT/2")
    predicted = replace(gold, heads=np.array([2, 0, 1, 2, 1]))
    expected = {"seen arc": Share(2, 2), "seen words": Share(1, 0), "unseen": Share(1, 1)}
    assert breakdown(training, gold, predicted) == expected
