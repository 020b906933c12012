"""`--refit`: trains one earlier trial again, after those that it builds on, in place of any search."""

from dataclasses import dataclass

from platform.sweep.engine.steps import Steps
from platform.sweep.experiments.base import Experiment, Plan
from platform.sweep.experiments.running import RunningSweep
from platform.sweep.spec.costs import fit_seconds, trial_seconds
from platform.sweep.spec.encoders import LEAST_GPU_SPEED_UP
from trainables.job import TrialJob
from trainables.sentiment import FitSentiment


@dataclass
class Refit(Experiment):
    """Runs the recorded parsers and mappers.

    Taught parsers and sentiment models are left to the experiments that make their data.
    """

    needs = frozenset({"a starting model"})
    gives = frozenset({"parsers", "mappers"})

    # Whether it runs the jobs on model-labelled trees in place of the others, as it does when teaching calls it.
    is_taught: bool = False

    def is_wanted(self) -> bool:
        return bool(self.spec.settings.refit)

    def plan(self) -> Plan:
        recorded = self.spec.settings.refit
        speed_up = LEAST_GPU_SPEED_UP if any(job.dataset.encoder for job in recorded) else 1
        cost = sum(trial_seconds(self.spec, job) for job in recorded)
        longest = max((fit_seconds(self.spec, job) for job in recorded), default=0)
        others_side_by_side = (cost - longest) / self.spec.settings.cores
        return Plan(
            datasets=[job.dataset for job in self._jobs()],
            title="the refit",
            least_seconds=(others_side_by_side + longest) / speed_up,
            cost=cost,
            is_essential=True,  # Only its last job gives a model.
            lines=[f"Refit\t{named.stage} {named.key}" for named in recorded[-1:]],
        )

    def steps(self, sweep: RunningSweep) -> Steps:
        return sweep.choice.in_turn(self._jobs())

    def _jobs(self) -> list[TrialJob]:
        return [
            job
            for job in self.spec.settings.refit
            if not isinstance(job, FitSentiment) and job.dataset.is_taught == self.is_taught
        ]
