"""Combines the best parsers into an ensemble, which then competes with them."""

from itertools import zip_longest
from typing import Any

from arcsweep.family import ENSEMBLE, capabilities, most_demanding
from platform.sweep.engine.journal import Result
from platform.sweep.engine.steps import Steps, Wait
from platform.sweep.experiments.base import Experiment, Nominees, Plan
from platform.sweep.experiments.running import RunningSweep
from platform.sweep.results.choice import grouped
from platform.sweep.spec.costs import workload_of
from trainables.dataset import Dataset, FreshDataset
from trainables.ensemble import EnsembleConfig, FitEnsemble, usual_ensemble_seconds
from trainables.parser import FitParser

LEAST_CANDIDATES = 3  # Fewer parsers gain too little for an ensemble's lower speed.
MOST_CANDIDATES = 8
# A cross-validated sweep has no dev set on which to pick the members of its last fit, so it takes so many of the best.
CROSS_VALIDATED_MEMBERS = 3


class Ensembles(Experiment):
    """Offers one ensemble, from the best parsers that learnt from the same trees.

    Parsers of different families make different mistakes, so they gain far more together than those of one family.
    """

    needs = frozenset({"parsers"})
    gives = frozenset({"ensembles"})

    def is_wanted(self) -> bool:
        request = self.spec.request
        compares_arms = not self.spec.settings.stops_early
        if compares_arms or request.sizes or request.joint or self.spec.settings.refit:
            return False
        has_voters = any(system.capabilities.can_vote for system in self.spec.systems.values())
        return has_voters and (self.spec.settings.combines or bool(request.time_budget))

    def plan(self) -> Plan:
        has_encoders = any(system.encoders for system in self.spec.systems.values())
        seconds = usual_ensemble_seconds(workload_of(self.spec, FreshDataset()), MOST_CANDIDATES, has_encoders)
        # It is one trial, for which every core waits.
        return Plan(title="an ensemble", cost=seconds * self.spec.settings.cores, is_essential=True)

    def steps(self, sweep: RunningSweep) -> Steps:
        so_far = [result for result in sweep.candidates() if result.job.key in sweep.asked]
        voters = [result for result in self._best_voters(sweep, so_far) if sweep.has_files(result)]
        if len(voters) < LEAST_CANDIDATES:
            return
        if self.spec.inputs.folds:
            voters = voters[:CROSS_VALIDATED_MEMBERS]
        jobs = [result.job for result in voters]
        with_vectors = next((job for job in jobs if not job.dataset.encoder), jobs[0])
        yield FitEnsemble(
            system=ENSEMBLE,
            family=ENSEMBLE,
            dataset=with_vectors.dataset,
            data=with_vectors.data,
            config=self._config(),
            seed=with_vectors.seed,
            candidates=tuple(job.key for job in jobs),
            candidates_family=most_demanding(job.family for job in jobs),
        )
        yield Wait()

    def nominees(self, sweep: RunningSweep) -> Nominees:
        """Keep the candidates' files, so that a sweep which goes on can pick among them and its new ones."""
        return Nominees(kept=self._best_voters(sweep, sweep.candidates()))

    def _best_voters(self, sweep: RunningSweep, results: list[Result]) -> list[Result]:
        """Return the candidates for the ensemble, the best first."""
        ranked = sweep.choice.ranked(filter(_can_vote, results), self.spec.domains)
        alike = list(grouped(ranked, lambda result: (result.job.family, result.job.data)).values())
        # With no dev set to pick on, the parsers of a weaker family could not be left out again.
        teams = alike if self.spec.inputs.folds else [_with_partners(group, alike) for group in alike]
        large_enough = [team for team in teams if len(team) >= LEAST_CANDIDATES]
        best_team = next(iter(large_enough or teams), [])
        return sweep.choice.ranked(best_team[:MOST_CANDIDATES], self.spec.domains)

    def _config(self) -> dict[str, Any]:
        request = self.spec.request
        config = EnsembleConfig(
            domains=[] if self.spec.inputs.folds else self.spec.domains,
            metric="uas" if request.metric == "uas" else "las",
            least_speed=request.limits.words_per_second,
            most_megabytes=request.limits.megabytes,
        )
        return config.model_dump()


def _with_partners(own: list[Result], groups: list[list[Result]]) -> list[Result]:
    """Return a group's parsers in turn with those of each other group that can be in one model with them.

    Args:
        own: Parsers that share a family and their data, the best first.
        groups: All such groups, the best first.
    """
    team = [own]
    for group in groups:
        if group is not own and all(_can_join(group[0].job.dataset, joined[0].job.dataset) for joined in team):
            team.append(group)
    return [result for turn in zip_longest(*team) for result in turn if result]


def _can_join(dataset: Dataset, other: Dataset) -> bool:
    """Return whether two datasets differ only in how words are read, and at most one has a table of vectors."""
    are_fresh = isinstance(dataset, FreshDataset) and isinstance(other, FreshDataset)
    have_same_trees = dataset.trees == other.trees and dataset.also == other.also
    return are_fresh and have_same_trees and bool(dataset.encoder or other.encoder)


def _can_vote(result: Result) -> bool:
    job = result.job
    return isinstance(job, FitParser) and not job.dataset.is_taught and capabilities(job.family).can_vote
