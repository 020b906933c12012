"""The low-rank and MST parser families, which differ only in how their weights are trained."""

import json
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from arcsweep.config import Config
from arcsweep.decoders import Decoder, anchors, best_trees
from arcsweep.errors import InputError
from arcsweep.family import VECTOR_SOURCES, Arcs, Capabilities, Fit, Training
from arcsweep.parsers.classes import Classes, with_kept_labels
from arcsweep.parsers.linear.candidates import CandidateArcs
from arcsweep.parsers.lowrank.config import LowRankConfig, MstConfig
from arcsweep.parsers.lowrank.features import ArcFeatures
from arcsweep.parsers.lowrank.frank_wolfe import FrankWolfe
from arcsweep.parsers.lowrank.labeller import ArcLabeller
from arcsweep.parsers.lowrank.lexicon import FirstOrderLexicon
from arcsweep.parsers.lowrank.marginals import marginals
from arcsweep.parsers.lowrank.mira import Mira
from arcsweep.parsers.lowrank.objective import LowRankObjective
from arcsweep.parsers.lowrank.scorer import FirstOrderScorer, best_labels
from arcsweep.parsers.roots import RootLabeller
from arcsweep.treebank import NO_HEAD, Column, Floats, Ints, Treebank
from arcsweep.vectors import Vectors

SCORER_FILE = "arcs.safetensors"
LABELLER_FILE = "labels.safetensors"
SETTINGS_FILE = "decoding.json"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FirstOrderParser:
    """Scores each arc alone, takes the tree with the most heads expected to be right, and labels it.

    Attributes:
        temperature: Scores are divided by it before they become probabilities.
        roots: It labels roots, if training gave them several labels.
    """

    capabilities: ClassVar[Capabilities] = Capabilities(keeps_arcs=True)

    scorer: FirstOrderScorer
    labeller: ArcLabeller
    decoder: Decoder
    temperature: float
    roots: RootLabeller | None = None

    def parse(self, bank: Treebank) -> Arcs:
        """Parse tagged sentences. Words that have heads in `bank` keep them, and their labels unless those are `_`."""
        if not len(bank):
            return Arcs(bank.heads, bank.labels, np.zeros(0, np.float32), bank.labels)
        features = ArcFeatures(bank)
        heads, confidence = self._attach(features)
        labels, label_scores = self.labeller.label(features, heads)
        if self.roots:
            labels = self.roots.relabel(bank, heads, labels)
        sources = Column(VECTOR_SOURCES, self.scorer.lexicon.sources(features))
        return Arcs(heads, with_kept_labels(bank, labels), confidence, sources, label_scores=label_scores)

    def _attach(self, features: ArcFeatures) -> tuple[Ints, Floats]:
        """Return each word's head and the probability of that head. Both are (n_words,)."""
        bank = features.bank
        is_free = bank.heads == NO_HEAD
        arcs = CandidateArcs.within_reach(bank, is_free, np.where(is_free, anchors(bank), bank.heads))
        scores = self.scorer.scores(features, arcs) / self.temperature
        _, probabilities = marginals(arcs, scores, bank.starts, np.full(len(bank), self.decoder == "eisner"))

        arc_starts = np.searchsorted(arcs.words, bank.starts).astype(np.int32)
        dependents = arcs.words + 1 - np.repeat(bank.starts[:-1], np.diff(arc_starts))
        listed = (dependents.astype(np.int32), arcs.heads.astype(np.int32), probabilities.astype(np.float64))
        heads = best_trees(bank.starts, arc_starts, listed, self.decoder)
        is_chosen = arcs.heads == heads[arcs.words]
        return heads, np.minimum(probabilities[is_chosen], 1)

    @property
    def classes(self) -> Classes:
        """The labels that it chooses among. It predicts no tags."""
        root_labels = self.roots.labels if self.roots else [self.labeller.root]
        return Classes([], [], [*root_labels, *self.labeller.labels], len(root_labels))

    def save(self, folder: Path) -> None:
        self.scorer.save(folder / SCORER_FILE)
        self.labeller.save(folder / LABELLER_FILE)
        settings = {"decoder": self.decoder, "temperature": self.temperature}
        if self.roots:
            self.roots.save(folder)
            settings["roots"] = True
        (folder / SETTINGS_FILE).write_text(json.dumps(settings), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, vectors: Vectors) -> Self:
        scorer = FirstOrderScorer.load(folder / SCORER_FILE, vectors)
        labeller = ArcLabeller.load(folder / LABELLER_FILE)
        settings = json.loads((folder / SETTINGS_FILE).read_bytes())
        roots = RootLabeller.load(folder) if settings.pop("roots", False) else None
        return cls(scorer, labeller, roots=roots, **settings)

    @staticmethod
    def precompile() -> None:
        """Compile the loop that only parsers with labelled scores use."""
        zero = np.zeros(1, np.int32)
        best_labels(np.zeros((1, 2, 2, 1), np.float32), zero, zero, zero)


class LowRankParser(FirstOrderParser):
    """A parser in which an arc scores `w_hᵀ A w_c + ηᵀ d(h, c)`, with the nuclear norm of `A` bounded."""

    config_type: ClassVar[type[Config]] = LowRankConfig

    @classmethod
    def fit(cls, config: LowRankConfig, training: Training) -> Iterator[Fit[Self]]:
        """Train by Frank-Wolfe, and yield the parser once, at the end."""
        features = _training_features(training.bank)
        labeller = ArcLabeller.fit(features, training.seed)
        vector_scale = config.vector_scale if config.matrix_budget else 0  # Only `A` reads the vectors.
        lexicon = FirstOrderLexicon.fit(features, training.vectors, vector_scale)
        over_trees = config.tree_loss and config.decoder == "eisner"
        objective = LowRankObjective(features, lexicon, config.margin, config.direction_scale, over_trees)
        eta_budget, matrix_budget = config.budgets(int(objective.is_gold.sum()))
        solver = FrankWolfe(objective, eta_budget, matrix_budget, config.power_iterations, training.seed)
        history = _take_steps(solver, config)
        roots = RootLabeller.fit(training.bank, training.seed)
        parser = cls(objective.scorer(*solver.parameters), labeller, config.decoder, config.temperature, roots)
        yield Fit(parser, 1.0, history[-1], history)


class MstParser(FirstOrderParser):
    """The first-order parser of McDonald, Crammer and Pereira (2005), with the features of all arcs."""

    config_type: ClassVar[type[Config]] = MstConfig

    @classmethod
    def fit(cls, config: MstConfig, training: Training) -> Iterator[Fit[Self]]:
        """Train by MIRA, and yield the parser once, at the end."""
        features = _training_features(training.bank)
        lexicon = FirstOrderLexicon.fit(features, Vectors.none(), 0)
        label_scale = config.label_scale if config.labelled else 0.0
        mira = Mira(features, lexicon, config.decoder, config.max_step, label_scale)
        rng = np.random.default_rng(training.seed)
        for _ in range(config.epochs):
            for sentence in rng.permutation(len(training.bank)).tolist():
                mira.learn(sentence)
        labeller = ArcLabeller.fit(features, training.seed)
        roots = RootLabeller.fit(training.bank, training.seed)
        parser = cls(mira.scorer(), labeller, config.decoder, config.temperature, roots)
        yield Fit(parser, 1.0, {"features": mira.table.size - 1})


def _training_features(bank: Treebank) -> ArcFeatures:
    if (bank.heads == NO_HEAD).all():
        raise InputError("no word of the training data has a head. Fill in the HEAD column for some of them.")
    return ArcFeatures(bank)


def _take_steps(solver: FrankWolfe, config: LowRankConfig) -> list[dict[str, float]]:
    """Step until the duality gap is small or the steps are spent, and return each step's figures."""
    history = []
    for step in range(1, config.steps + 1):
        is_joint = config.constraint == "joint"
        figures = solver.joint_step(config.eta_cost) if is_joint else solver.step(config.corrections)
        history.append(figures)
        log.info(
            "Step %d: loss %.1f, duality gap %.1f, rank %d.", step, figures["loss"], figures["gap"], figures["rank"]
        )
        if figures["gap"] <= config.tolerance * figures["loss"]:
            break
    return history
