"""The two parser families, which differ only in how their weights are trained."""

import json
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from arcsweep.config import Config
from arcsweep.decoders import Decoder, anchors, best_trees
from arcsweep.errors import InputError
from arcsweep.family import VECTOR_SOURCES, Arcs, Capabilities, Fit, Training
from arcsweep.parsers.classes import Classes
from arcsweep.parsers.linear.candidates import CandidateArcs
from arcsweep.parsers.lowrank.features import Features
from arcsweep.parsers.lowrank.frank_wolfe import FrankWolfe
from arcsweep.parsers.lowrank.labeller import Labeller
from arcsweep.parsers.lowrank.lexicon import FirstOrderLexicon
from arcsweep.parsers.lowrank.marginals import marginals
from arcsweep.parsers.lowrank.mira import Mira
from arcsweep.parsers.lowrank.objective import Objective
from arcsweep.parsers.lowrank.scorer import Scorer
from arcsweep.parsers.roots import RootLabeller
from arcsweep.treebank import NO_HEAD, Column, Treebank
from arcsweep.vectors import Vectors

log = logging.getLogger(__name__)


class LowRankConfig(Config):
    """See docs/low-rank.md."""

    released_keys = (
        "decoder matrix_budget feature_budget vector_scale direction_scale margin tree_loss temperature steps "
        "corrections power_iterations tolerance constraint eta_cost"
    )

    decoder: Decoder = "eisner"
    matrix_budget: float = Field(1.0, ge=0)
    feature_budget: float = Field(1.0, gt=0)
    vector_scale: float = Field(0.0, ge=0)
    direction_scale: float = Field(1.5, ge=0)
    margin: float = Field(5.0, ge=0)
    tree_loss: bool = True
    temperature: float = Field(2.0, gt=0)
    steps: int = Field(16, ge=1)
    corrections: int = Field(4, ge=1)
    power_iterations: int = Field(10, ge=2)
    tolerance: float = Field(0.05, ge=0)
    constraint: Literal["separate", "joint"] = "separate"
    eta_cost: float = Field(1.0, gt=0)

    def budgets(self, n_heads: int) -> tuple[float, float]:
        """The bounds on η's length and on `A`'s nuclear norm, for a corpus in which this many words have heads."""
        return self.feature_budget * 0.37 * n_heads**0.5, self.matrix_budget * 0.025 * n_heads**0.7


class MstConfig(Config):
    """See docs/low-rank.md."""

    released_keys = "decoder labelled epochs max_step label_scale temperature"

    decoder: Decoder = "eisner"
    labelled: bool = False
    epochs: int = Field(10, ge=1)
    max_step: float = Field(0.002, gt=0)
    label_scale: float = Field(1.0, gt=0)
    temperature: float = Field(0.25, gt=0)


@dataclass(frozen=True)
class FirstOrderParser:
    """Scores each arc alone, takes the tree with the most heads expected to be right, and labels it."""

    capabilities: ClassVar[Capabilities] = Capabilities(keeps_arcs=True)

    scorer: Scorer
    labeller: Labeller
    decoder: Decoder
    temperature: float
    roots: RootLabeller | None = None

    def parse(self, bank: Treebank) -> Arcs:
        """Words that have heads in `bank` keep them, and their labels unless those are `_`."""
        if not len(bank):
            return Arcs(bank.heads, bank.labels, np.zeros(0, np.float32), bank.labels)
        features, free = Features(bank), bank.heads == NO_HEAD
        arcs = CandidateArcs.within_reach(bank, free, np.where(free, anchors(bank), bank.heads))
        scores = self.scorer.scores(features, arcs) / self.temperature
        shares = marginals(arcs, scores, bank.starts, np.full(len(bank), self.decoder == "eisner"))[1]
        cuts = np.searchsorted(arcs.words, bank.starts).astype(np.int32)
        dependents = (arcs.words + 1 - np.repeat(bank.starts[:-1], np.diff(cuts))).astype(np.int32)
        listed = dependents, arcs.heads.astype(np.int32), shares.astype(np.float64)
        heads = best_trees(bank.starts, cuts, listed, self.decoder)
        keeps_label = ~free & bank.labels.map("_".__ne__, np.bool_)
        found = self.labeller.label(features, heads)
        labels = Column.join([self.roots.relabel(bank, heads, found) if self.roots else found, bank.labels])
        return Arcs(
            heads,
            labels.take(np.arange(len(heads)) + len(heads) * keeps_label),
            np.minimum(shares[arcs.heads == heads[arcs.words]], 1),
            Column(VECTOR_SOURCES, self.scorer.lexicon.sources(features)),
        )

    @property
    def classes(self) -> Classes:
        roots = self.roots.labels if self.roots else [self.labeller.root]
        return Classes([], [], [*roots, *self.labeller.labels], len(roots))

    def save(self, folder: Path) -> None:
        self.scorer.save(folder / "arcs.safetensors")
        self.labeller.save(folder / "labels.safetensors")
        settings = {"decoder": self.decoder, "temperature": self.temperature}
        if self.roots:
            self.roots.save(folder / "roots.safetensors")
            settings["roots"] = True
        (folder / "decoding.json").write_text(json.dumps(settings), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, vectors: Vectors) -> Self:
        scorer, labeller = (
            Scorer.load(folder / "arcs.safetensors", vectors),
            Labeller.load(folder / "labels.safetensors"),
        )
        settings = json.loads((folder / "decoding.json").read_bytes())
        roots = RootLabeller.load(folder / "roots.safetensors") if settings.pop("roots", False) else None
        return cls(scorer, labeller, roots=roots, **settings)


class LowRankParser(FirstOrderParser):
    """An arc scores `w_hᵀ A w_c + ηᵀ d(h, c)`, with the nuclear norm of `A` bounded."""

    config_type: ClassVar[type[Config]] = LowRankConfig

    @classmethod
    def fit(cls, config: LowRankConfig, training: Training) -> Iterator[Fit[Self]]:
        features = _features(training.bank)
        labeller = Labeller.fit(features, training.seed)
        lexicon = FirstOrderLexicon.fit(features, training.vectors, config.vector_scale if config.matrix_budget else 0)
        trees = config.tree_loss and config.decoder == "eisner"
        objective = Objective(features, lexicon, config.margin, config.direction_scale, trees)
        budgets = config.budgets(int(objective.is_gold.sum()))
        solver, history = FrankWolfe(objective, *budgets, config.power_iterations, training.seed), []
        for step in range(1, config.steps + 1):
            joint = config.constraint == "joint"
            figures = solver.joint_step(config.eta_cost) if joint else solver.step(config.corrections)
            history.append(figures)
            log.info("Step %d: loss %.1f, duality gap %.1f, rank %d.", step, *figures.values())
            if figures["gap"] <= config.tolerance * figures["loss"]:
                break
        roots = RootLabeller.fit(training.bank, training.seed)
        parser = cls(objective.scorer(*solver.parameters), labeller, config.decoder, config.temperature, roots)
        yield Fit(parser, 1.0, history[-1], history)


class MstParser(FirstOrderParser):
    """The first-order parser of McDonald, Crammer and Pereira (2005), with the features of all arcs."""

    config_type: ClassVar[type[Config]] = MstConfig

    @classmethod
    def fit(cls, config: MstConfig, training: Training) -> Iterator[Fit[Self]]:
        features, rng = _features(training.bank), np.random.default_rng(training.seed)
        lexicon = FirstOrderLexicon.fit(features, Vectors.none(), 0)
        mira = Mira(features, lexicon, config.decoder, config.max_step, config.labelled * config.label_scale)
        for _ in range(config.epochs):
            for sentence in rng.permutation(len(training.bank)).tolist():
                mira.learn(sentence)
        labeller, roots = Labeller.fit(features, training.seed), RootLabeller.fit(training.bank, training.seed)
        parser = cls(mira.scorer(), labeller, config.decoder, config.temperature, roots)
        yield Fit(parser, 1.0, {"features": mira.table.size - 1})


def _features(bank: Treebank) -> Features:
    if (bank.heads == NO_HEAD).all():
        raise InputError("no word of the training data has a head. Fill in the HEAD column for some of them.")
    return Features(bank)
