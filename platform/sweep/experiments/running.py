"""A sweep under way: it runs its experiments in turn, and is what each of them is given to work with."""

from optuna.storages import JournalStorage

from arcsweep.results.sweep import Verdicts
from platform.sweep.engine.datasets import Datasets
from platform.sweep.engine.journal import Journal, Result
from platform.sweep.engine.steps import Steps
from platform.sweep.experiments.base import Experiment, Nominees, plans_of
from platform.sweep.results.choice import Choice
from platform.sweep.results.examiner import Examiner
from platform.sweep.results.verdicts import Contest
from platform.sweep.search.time_budget import TimeBudget
from trainables.dataset import Dataset
from trainables.job import TrialJob


class RunningSweep:
    """The state that a sweep's experiments share.

    Attributes:
        experiments: The experiments, in the order in which they run.
        choice: Chooses among finished trials, by their dev scores.
        examiner: Builds a trial's model, and tests it.
        datasets: The prepared data, and the cluster that tasks run on.
        studies: Where Optuna's studies are shown.
        time_budget: Tells a search when its time is up.
        asked: The keys of the jobs that have been yielded so far, with those that the journal already had.
        contests: The contest of each group of candidates. It is filled in once all trials have ended.
        verdicts: What each of those contests found.
    """

    def __init__(
        self,
        experiments: list[Experiment],
        choice: Choice,
        examiner: Examiner,
        datasets: Datasets,
        studies: JournalStorage,
        seconds: float | None,
    ) -> None:
        """Start the clock of a sweep that may take so many `seconds`, or with None as long as it needs."""
        self.experiments = experiments
        self.choice = choice
        self.examiner = examiner
        self.datasets = datasets
        self.studies = studies
        self.time_budget = TimeBudget(seconds)
        self.asked: set[str] = set()
        self.contests: dict[str, Contest] = {}
        self.verdicts: dict[str, Verdicts] = {}
        self._plans = plans_of(experiments)
        self._contending = [plan.datasets if plan.contending is None else plan.contending for plan in self._plans]

    @property
    def journal(self) -> Journal:
        return self.choice.journal

    def prepare(self) -> None:
        """Prepare every plan's datasets, and run its setup."""
        self.datasets.prepare(dataset for plan in self._plans for dataset in plan.datasets)
        for plan in self._plans:
            if plan.setup:
                plan.setup(self.datasets)

    def steps(self) -> Steps:
        """Yield the jobs and waits of each experiment in turn."""
        shares = [plan.time_share for plan in self._plans]
        for place, experiment in enumerate(self.experiments):
            if shares[place]:
                self.time_budget.begin_round()
            self.time_budget.leave(sum(shares[place + 1 :]))
            for step in experiment.steps(self):
                if isinstance(step, TrialJob):
                    self.asked.add(step.key)
                yield step

    def admit(self, datasets: list[Dataset]) -> None:
        """Make candidates of the trials on some datasets that no plan could name, since they depend on a result."""
        self._contending.append(datasets)

    def candidates(self) -> list[Result]:
        """Return the finished trials that may win a domain, and are within the limits.

        In a refit, the only one is the parser or the mapper that the user named.
        """
        finished = [result for datasets in self._contending if datasets for result in self.choice.finished(datasets)]
        allowed = self.choice.within_limits(finished)
        refitted = [job.key for job in self.choice.spec.settings.refit if job.stage != "sentiment"]
        if refitted:
            return [result for result in allowed if result.job.key == refitted[-1]]
        return allowed

    def groups(self) -> dict[str, list[Result]]:
        """Return the groups of candidates whose winners are tested too, by their names. No group is empty."""
        return {name: group for nominees in self._nominees() for name, group in nominees.groups.items() if group}

    def shipped(self) -> list[list[Result]]:
        """Return the groups of candidates whose winners are registered even if they win no alias. No group is empty."""
        return [group for nominees in self._nominees() for group in nominees.shipped if group]

    def spared(self) -> list[Result]:
        """Return the trials whose checkpoints some experiment needs, though they may win nothing."""
        return [result for nominees in self._nominees() for result in nominees.spared]

    def prune(self, is_running: bool) -> None:
        """Delete the checkpoints that no experiment can need. `is_running` says whether trials are under way."""
        self.examiner.checkpoints.prune(self.choice.losers(self.spared()), is_running)

    def recovered(self, result: Result) -> Steps:
        """Run a trial again if its files were deleted, as they are when it seems that it can never be needed."""
        for fit in self.choice.folds.every_fitted(result):
            if not self.examiner.checkpoints.storage.holds(str(fit.checkpoint)):
                self.journal.results.pop(fit.job.id, None)  # It is gone if an earlier call could not train it.
                yield fit.job

    def _nominees(self) -> list[Nominees]:
        return [experiment.nominees(self) for experiment in self.experiments]
