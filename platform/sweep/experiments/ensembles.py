"""Combines the best parsers into an ensemble, which then competes with them."""

from collections.abc import Callable
from itertools import zip_longest
from typing import Any

from arcsweep.family import ENSEMBLE, capabilities, most_demanding
from platform.sweep.engine.journal import Result
from platform.sweep.engine.steps import Steps, Wait
from platform.sweep.experiments.base import Experiment, Nominees, Plan
from platform.sweep.experiments.running import RunningSweep
from platform.sweep.results.choice import grouped
from platform.sweep.spec.costs import workload_of
from trainables.dataset import FreshDataset
from trainables.ensemble import EnsembleConfig, FitEnsemble, holder_of_vectors, usual_ensemble_seconds
from trainables.job import TrialJob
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
        with_vectors = holder_of_vectors(jobs)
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
        # With no dev set to pick on, the parsers of a weaker kind could not be left out again.
        may_join = _have_same_data if self.spec.inputs.folds else _can_be_in_one_model
        leaders = [alike[0] for alike in grouped(ranked, lambda result: result.job.data).values()]
        teams = [_team_of(leader, ranked, may_join) for leader in leaders]
        large_enough = [team for team in teams if len(team) >= LEAST_CANDIDATES]
        best_team = next(iter(large_enough or teams), [])
        by_family = grouped(best_team, lambda result: result.job.family).values()
        in_turn = [result for turn in zip_longest(*by_family) for result in turn if result]
        return sweep.choice.ranked(in_turn[:MOST_CANDIDATES], self.spec.domains)

    def _config(self) -> dict[str, Any]:
        request = self.spec.request
        config = EnsembleConfig(
            domains=[] if self.spec.inputs.folds else self.spec.domains,
            metric="uas" if request.metric == "uas" else "las",
            least_speed=request.limits.words_per_second,
            most_megabytes=request.limits.megabytes,
        )
        return config.model_dump()


def _team_of(leader: Result, ranked: list[Result], may_join: Callable[[TrialJob, TrialJob], bool]) -> list[Result]:
    """Go down the ranking, and take each parser that may join the leader and all that were taken before it."""
    kinds = {leader.job.data: leader.job}  # A job for each dataset in the team, since there are far fewer of those.
    team = []
    for result in ranked:
        if all(may_join(result.job, job) for job in kinds.values()):
            kinds.setdefault(result.job.data, result.job)
            team.append(result)
    return team


def _have_same_data(job: TrialJob, other: TrialJob) -> bool:
    return job.family == other.family and job.data == other.data


def _can_be_in_one_model(job: TrialJob, other: TrialJob) -> bool:
    """Return whether two parsers have the same labels and tags, and need only one table of vectors."""
    own, theirs = job.dataset, other.dataset
    have_same_classes = own.trees == theirs.trees and own.also == theirs.also and not (own.parent or theirs.parent)
    return _have_same_data(job, other) or (have_same_classes and bool(own.encoder or theirs.encoder))


def _can_vote(result: Result) -> bool:
    job = result.job
    return isinstance(job, FitParser) and not job.dataset.is_taught and capabilities(job.family).can_vote
