"""Picks the members of an ensemble greedily on dev (Caruana et al. 2004), and parses dev so as not to flatter it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from arcsweep.errors import InputError, unknown_name
from arcsweep.evaluation.scoring import Tally, pool, tally
from arcsweep.family import Parser, capabilities
from arcsweep.grammar import NO_GRAMMAR, Grammar
from arcsweep.model.arcs import Annotator
from arcsweep.parsers.ensemble.ballot import Ballot
from arcsweep.parsers.ensemble.parser import EnsembleParser
from arcsweep.treebank import Column, Floats, Ints, Treebank, concatenate

FOLDS = 5
LEAST_GAIN = 0.05  # Each member slows parsing, so one is added only if it gains this many points.
LEAST_GAIN_OF_ENCODER = 0.3  # A member with an encoder is far slower and larger than one without, and must gain more.

Members = tuple[int, ...]  # Indices of candidates, in ascending order.


@dataclass(frozen=True)
class Picked:
    """An ensemble that was picked on dev.

    Attributes:
        members: The indices of its members among the candidates, in ascending order. There may be only one.
        parser: The ensemble of those candidates, in that order.
        held_out: A parse of each dev set, by its name. Each sentence was parsed by an ensemble that was picked without
            its passage, so the picking does not flatter their scores.
    """

    members: list[int]
    parser: EnsembleParser
    held_out: dict[str, Treebank]


def pick_ensemble(
    candidates: Sequence[Parser],
    dev: Mapping[str, Treebank],
    *,
    domains: list[str],
    metric: Literal["las", "uas"],
    allows: Callable[[list[int]], bool],
    grammar: Grammar = NO_GRAMMAR,
) -> Picked:
    """Start from the best candidate, and add whichever gains most beyond the least gain that is asked of it.

    Args:
        candidates: Parsers that can make an ensemble together, the best first. A tie goes to the earlier one.
        dev: The dev sets with their gold trees, by name.
        domains: The names of the dev sets that count, by the plain mean of their scores.
        metric: The score to raise.
        allows: Whether an ensemble may have the members with these indices, which are in ascending order.
        grammar: What corrects the held-out parses. Members are picked by their parses before that.

    Raises:
        InputError: If the candidates cannot make an ensemble together, or `allows` refuses each of them alone.
    """
    for name in domains:
        if name not in dev:
            raise unknown_name("dev set", name, list(dev))
    everyone = EnsembleParser.of(candidates)
    dev_sets = {name: _DevSet(everyone, gold) for name, gold in dev.items()}
    have_encoders = [capabilities(family).has_encoder for family in everyone.families]
    least_gains = [LEAST_GAIN_OF_ENCODER if has_encoder else LEAST_GAIN for has_encoder in have_encoders]

    def score(folds: Sequence[int], members: Members) -> float:
        return fmean(dev_sets[name].tally(members, folds).scores()[metric] for name in domains)

    def pick_on(folds: Sequence[int]) -> Members:
        return _pick_greedily(least_gains, partial(score, folds), allows)

    members = pick_on(range(FOLDS))
    picked_without = [pick_on([fold for fold in range(FOLDS) if fold != held_out]) for held_out in range(FOLDS)]
    parses = {name: dev_set.parse(picked_without, grammar) for name, dev_set in dev_sets.items()}
    return Picked(list(members), everyone.only(members), parses)


def _pick_greedily(
    least_gains: list[float], score: Callable[[Members], float], allows: Callable[[list[int]], bool]
) -> Members:
    """Return the members that `pick_ensemble` would, under this score, given the least gain of each candidate."""

    def extensions(members: Members) -> list[Members]:
        larger = [tuple(sorted([*members, index])) for index in range(len(least_gains)) if index not in members]
        return [extension for extension in larger if allows(list(extension))]

    def net_score(members: Members) -> float:
        return score(members) - sum(least_gains[index] for index in members)

    members = max(extensions(()), key=score, default=None)
    if not members:
        raise InputError("no parser is within the limits on an ensemble, even alone. Loosen the limits.")
    while True:
        best = max([members, *extensions(members)], key=net_score)
        if best == members:
            return members
        members = best


def folds_of(bank: Treebank) -> NDArray[np.intp]:
    """Deal the passages to the folds in turn, and return each sentence's fold as (n_sentences,).

    Where the passages are not known, each sentence is one.
    """
    passages = np.arange(len(bank)) if bank.passages is None else bank.passages
    _, ranks = np.unique(passages, return_inverse=True)
    return ranks % FOLDS


class _DevSet:
    """A dev set, cut into folds and those into chunks."""

    def __init__(self, everyone: EnsembleParser, gold: Treebank) -> None:
        self._passages = gold.passages
        folds = folds_of(gold)
        sentences_by_fold = [np.flatnonzero(folds == fold) for fold in range(FOLDS)]
        self._original_order = np.argsort(np.concatenate(sentences_by_fold))
        self._chunks_by_fold = [
            [_DevChunk(everyone, chunk) for chunk in gold.select(sentences).chunks()] for sentences in sentences_by_fold
        ]

    def tally(self, members: Members, folds: Sequence[int]) -> Tally:
        """Return the tally of an ensemble on some of the folds."""
        return pool([chunk.tally(members) for fold in folds for chunk in self._chunks_by_fold[fold]])

    def parse(self, members_by_fold: list[Members], grammar: Grammar) -> Treebank:
        """Parse each fold with an ensemble of its own, and return the sentences in the order of the dev set."""
        parses = []
        for members, chunks in zip(members_by_fold, self._chunks_by_fold, strict=True):
            parses += [chunk.parse(members, grammar) for chunk in chunks]
        return replace(concatenate(parses).select(self._original_order), passages=self._passages)


class _DevChunk:
    """Some dev sentences. Each candidate reads them at most once, and each ensemble is scored on them at most once."""

    def __init__(self, everyone: EnsembleParser, gold: Treebank) -> None:
        self._everyone = everyone
        self._gold = gold
        self._words = gold.words_alone()
        self._ballots: dict[int, Ballot] = {}
        self._gold_arc_logits: dict[int, Floats] = {}
        self._tallies: dict[Members, Tally] = {}

    def tally(self, members: Members) -> Tally:
        """Return the tally of what `parse` would give with no grammar, with much less work."""
        if members not in self._tallies:
            heads, _ = self._everyone.only(members).trees([self._ballot(index) for index in members])
            labels = Column(self._everyone.classes.labels, self._labels_of_gold_arcs(members))
            self._tallies[members] = tally(self._gold, replace(self._words, heads=heads, labels=labels))
        return self._tallies[members]

    def parse(self, members: Members, grammar: Grammar) -> Treebank:
        """Return the sentences with all that an ensemble predicts from their words."""
        ensemble = self._everyone.only(members)
        arcs = ensemble.vote(self._words, [self._ballot(index) for index in members])
        parsed, _ = Annotator(ensemble, grammar).corrected(self._words, arcs)
        return parsed

    def _labels_of_gold_arcs(self, members: Members) -> Ints:
        """Return the (n_words,) numbers of the labels that an ensemble would give to the gold arcs.

        A label counts only where the head is right. So a candidate's scores for those arcs serve every ensemble.
        """
        gold_heads = np.maximum(self._gold.heads, 0)  # A word with no gold head does not count.
        words = np.arange(len(gold_heads))
        for index in members:
            if index not in self._gold_arc_logits:
                self._gold_arc_logits[index] = self._ballot(index).label_logits(words, gold_heads)
        logits = np.mean([self._gold_arc_logits[index] for index in members], axis=0)
        return self._everyone.classes.best_labels(logits, gold_heads)

    def _ballot(self, index: int) -> Ballot:
        if index not in self._ballots:
            self._ballots[index] = Ballot(self._everyone.members[index], self._words)
        return self._ballots[index]
