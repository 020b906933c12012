"""`--refit`: trains one earlier trial again, after those that it builds on, in place of any search."""

from platform.sweep.engine.steps import Steps
from platform.sweep.experiments.base import Experiment, Outline, Sweep
from trainables.dataset import Dataset, Taught
from trainables.job import TrialJob
from trainables.sentiment import FitSentiment


class Refit(Experiment):
    order = 0

    def is_wanted(self) -> bool:
        return bool(self.spec.settings.refit)

    def _jobs(self) -> list[TrialJob]:
        """Taught parsers and sentiment models are left to the experiments that make their data."""
        jobs = (job for job in self.spec.settings.refit if not isinstance(job, FitSentiment))
        return [job for job in jobs if isinstance(job.dataset.trees, Taught) == isinstance(self.trees, Taught)]

    def outline(self) -> Outline:
        jobs = self.spec.settings.refit
        return Outline(sum(job.cost for job in jobs), lines=[f"Refit\t{job.stage} {job.key}" for job in jobs[-1:]])

    def datasets(self) -> list[Dataset]:
        return [job.dataset for job in self._jobs()]

    def steps(self, sweep: Sweep) -> Steps:
        return sweep.choice.in_turn(self._jobs())
