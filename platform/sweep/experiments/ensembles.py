"""Combines the best parsers into an ensemble, which then competes with them."""

from typing import Any

from arcsweep.family import ENSEMBLE, capabilities
from platform.sweep.engine.journal import Result
from platform.sweep.engine.steps import Steps, Wait
from platform.sweep.experiments.base import Experiment, Nominees, Plan
from platform.sweep.experiments.running import RunningSweep
from platform.sweep.results.choice import grouped
from platform.sweep.spec.costs import workload_of
from trainables.dataset import FreshDataset
from trainables.ensemble import EnsembleConfig, FitEnsemble, usual_ensemble_seconds
from trainables.parser import FitParser

LEAST_CANDIDATES = 3  # Fewer parsers gain too little for an ensemble's lower speed.
MOST_CANDIDATES = 8
# A cross-validated sweep has no dev set on which to pick the members of its last fit, so it takes so many of the best.
CROSS_VALIDATED_MEMBERS = 3


class Ensembles(Experiment):
    """Offers one ensemble, from the best group of parsers that share a family and their training data."""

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
        seconds = usual_ensemble_seconds(workload_of(self.spec, FreshDataset()), MOST_CANDIDATES)
        # It is one trial, for which every core waits.
        return Plan(title="an ensemble", cost=seconds * self.spec.settings.cores, is_essential=True)

    def steps(self, sweep: RunningSweep) -> Steps:
        so_far = [result for result in sweep.candidates() if result.job.key in sweep.asked]
        voters = [result for result in self._best_voters(sweep, so_far) if sweep.has_files(result)]
        if len(voters) < LEAST_CANDIDATES:
            return
        if self.spec.inputs.folds:
            voters = voters[:CROSS_VALIDATED_MEMBERS]
        best = voters[0].job
        yield FitEnsemble(
            system=ENSEMBLE,
            family=ENSEMBLE,
            dataset=best.dataset,
            data=best.data,
            config=self._config(),
            seed=best.seed,
            candidates=tuple(result.job.key for result in voters),
            candidates_family=best.family,
        )
        yield Wait()

    def nominees(self, sweep: RunningSweep) -> Nominees:
        """Keep the candidates' files, so that a sweep which goes on can pick among them and its new ones."""
        return Nominees(kept=self._best_voters(sweep, sweep.candidates()))

    def _best_voters(self, sweep: RunningSweep, results: list[Result]) -> list[Result]:
        """Return the candidates for the ensemble, the best first."""
        ranked = sweep.choice.ranked(filter(_can_vote, results), self.spec.domains)
        alike = grouped(ranked, lambda result: (result.job.family, result.job.data))
        groups = list(alike.values())
        large_enough = [group for group in groups if len(group) >= LEAST_CANDIDATES]
        best_group = next(iter(large_enough or groups), [])
        return best_group[:MOST_CANDIDATES]

    def _config(self) -> dict[str, Any]:
        request = self.spec.request
        config = EnsembleConfig(
            domains=[] if self.spec.inputs.folds else self.spec.domains,
            metric="uas" if request.metric == "uas" else "las",
            least_speed=request.limits.words_per_second,
            most_megabytes=request.limits.megabytes,
        )
        return config.model_dump()


def _can_vote(result: Result) -> bool:
    job = result.job
    return isinstance(job, FitParser) and not job.dataset.is_taught and capabilities(job.family).can_vote
