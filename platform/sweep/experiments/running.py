"""A sweep under way: it runs its experiments in turn, and is what each of them is given to work with."""

import logging
from collections.abc import Callable

from arcsweep.results.sweep import Verdicts
from platform.sweep.engine.datasets import Datasets
from platform.sweep.engine.journal import Journal, Result
from platform.sweep.engine.steps import Steps, Wait
from platform.sweep.experiments.base import Experiment, Nominees, Plan, plans_of
from platform.sweep.results.choice import Choice
from platform.sweep.results.examiner import Examiner
from platform.sweep.results.verdicts import Contest
from platform.sweep.search.clock import Clock
from platform.sweep.search.rounds import round_seconds
from platform.sweep.search.study import Studies
from platform.sweep.spec.costs import preparing_time
from trainables.dataset import Dataset
from trainables.job import TrialJob

# If the experiments leave more of a time budget than this share and these seconds, they all get another turn.
LEFTOVER_SHARE = 0.08
LEFTOVER_SECONDS = 25

log = logging.getLogger(__name__)


class RunningSweep:
    """The state that a sweep's experiments share.

    Attributes:
        experiments: The experiments, in the order in which they run.
        choice: Chooses among finished trials, by their dev scores.
        examiner: Builds a trial's model, and tests it.
        datasets: The prepared data, and the cluster that tasks run on.
        studies: Starts Optuna's studies.
        clock: Says what there is time for.
        asked: The keys of the jobs that have been yielded so far, with those that the journal already had.
        is_first_turn: Whether the experiments are running for the first time, and not in leftover time.
        contests: The contest of each group of candidates. It is filled in once all trials have ended.
        verdicts: What each of those contests found.
    """

    def __init__(
        self,
        experiments: list[Experiment],
        choice: Choice,
        examiner: Examiner,
        datasets: Datasets,
        studies: Studies,
        clock_for: Callable[[float], Clock],
    ) -> None:
        """`clock_for` makes the sweep's clock, given the predicted seconds before its first trial."""
        self.experiments = experiments
        self.choice = choice
        self.examiner = examiner
        self.datasets = datasets
        self.studies = studies
        self.asked: set[str] = set()
        self.is_first_turn = True
        self.contests: dict[str, Contest] = {}
        self.verdicts: dict[str, Verdicts] = {}
        self._plans = plans_of(experiments)
        self._is_essential = False  # Whether the experiment that is running is.
        planned = [dataset for plan in self._plans for dataset in plan.datasets]
        self.clock = clock_for(preparing_time(choice.spec, planned))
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
        """Yield the jobs and waits of each experiment in turn, and do so again while a time budget has much left."""
        while True:
            decisions = len(self.journal.decisions)
            yield from self._rounds()
            self.is_first_turn = False
            has_searched = len(self.journal.decisions) > decisions
            has_time = self.clock.end - self.clock.now > max(LEFTOVER_SHARE * self.clock.end, LEFTOVER_SECONDS)
            if not (has_searched and has_time) or self.clock.is_stopped():
                return
            if any(plan.settles_parsers for plan in self._plans):
                return

    def must_halt(self) -> bool:
        """Return whether the trials that are under way are to be given up."""
        return not self._is_essential and (self.clock.is_stopped() or self.clock.is_overdue())

    def _rounds(self) -> Steps:
        """Give each experiment its round."""
        claims = [plan.claim(self.choice.spec) for plan in self._plans]
        for place, (experiment, plan) in enumerate(zip(self.experiments, self._plans, strict=True)):
            self.clock.begin_round(round_seconds(claims[place:], self.clock.end - self.clock.now))
            self._is_essential = plan.is_essential
            yield from self._in_time(experiment.steps(self), plan)
            yield Wait()
            self.clock.charge()

    def _in_time(self, steps: Steps, plan: Plan) -> Steps:
        """Yield an experiment's steps, less the jobs that cannot end within its round. Those get no result."""
        left_out = set()
        for step in steps:
            if not isinstance(step, TrialJob):
                yield step
            elif step.id in self.journal.results or plan.is_essential or self.clock.admit(step):
                self.asked.add(step.key)
                yield step
            else:
                left_out.add(step.id)
        if left_out and not self.clock.is_stopped():
            log.warning(
                "To keep the time budget, some trials were left out of %s: %d in all.", plan.title, len(left_out)
            )

    def add_candidates(self, datasets: list[Dataset]) -> None:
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

    def earlier_parsers(self, datasets: list[Dataset]) -> list[TrialJob]:
        """Return the finished parsers on some datasets. A plan that is decided again from its start has none."""
        if self.choice.spec.settings.replays:
            return []
        return [result.job for result in self.choice.finished(datasets) if not result.job.needs]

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
        self.examiner.checkpoints.prune(self.choice.losers(self._kept()), is_running)

    def has_files(self, result: Result) -> bool:
        """Return whether a trial's checkpoints are still there."""
        storage = self.examiner.checkpoints.storage
        return all(storage.holds(str(fit.checkpoint)) for fit in self.choice.folds.every_fitted(result))

    def recovered(self, result: Result) -> Steps:
        """Run a trial again if its files were deleted, as they are when it seems that it can never be needed."""
        for fit in self.choice.folds.every_fitted(result):
            if not self.examiner.checkpoints.storage.holds(str(fit.checkpoint)):
                self.journal.results.pop(fit.job.id, None)  # It is gone if an earlier call could not train it.
                yield fit.job

    def _kept(self) -> list[Result]:
        return [result for nominees in self._nominees() for result in nominees.spared + nominees.kept]

    def _nominees(self) -> list[Nominees]:
        return [experiment.nominees(self) for experiment in self.experiments]
