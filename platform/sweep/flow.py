"""A sweep's flow on a Ray that is connected: run the experiments' jobs, choose on dev, test once, register, report."""

import json
import logging
import time
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from arcsweep.evaluation.scoring import Convention
from arcsweep.files.writing import replacing
from arcsweep.results.sweep import SizeLimit, SpeedLimit, SweepResult, TrialCounts
from platform.store.home import Home
from platform.sweep.engine.capacity import Capacity
from platform.sweep.engine.checkpoints import Checkpoints, earlier_checkpoints
from platform.sweep.engine.datasets import Datasets
from platform.sweep.engine.folds import Folds
from platform.sweep.engine.journal import RESULT, Journal, Result
from platform.sweep.engine.progress import Bars, Display, Progress
from platform.sweep.engine.queue import Queue
from platform.sweep.engine.stopping import StopRequest
from platform.sweep.engine.tuner import Tuner
from platform.sweep.experiments.base import Experiment, plans_of
from platform.sweep.experiments.running import RunningSweep
from platform.sweep.results.choice import Choice
from platform.sweep.results.examiner import Examiner
from platform.sweep.results.mirror import Mirror
from platform.sweep.results.promotion import OVERALL, Promotion
from platform.sweep.results.verdicts import Contest
from platform.sweep.search.clock import Clock
from platform.sweep.search.rounds import wall_clock, work_clock
from platform.sweep.search.study import Studies, empty_storage
from platform.sweep.spec.costs import trial_seconds
from platform.sweep.spec.limits import Limits
from platform.sweep.spec.settings import Spec
from platform.sweep.supervision import Supervision
from trainables.storage import Storage

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SweepFlow:
    """The stages of one sweep, whose journal has been started and whose parent run is open."""

    home: Home
    spec: Spec
    journal: Journal
    mirror: Mirror
    capacity: Capacity
    display: Display | None = None  # Where its progress is shown, if not on this process's stderr.

    def run(self, experiments: list[Experiment], may_train: bool) -> SweepResult:
        """Run the sweep, and store its result.

        Args:
            experiments: The experiments, in order.
            may_train: Whether to run the jobs that the journal lacks. If not, only its trials can win.

        Returns:
            The result, which has no domains if no trial can win.
        """
        started = time.monotonic()
        with self._progress(experiments) as progress:
            sweep = self._running_sweep(experiments, progress, may_train)
            sweep.prepare()
            self._run_trials(sweep, may_train)
        _say_what_training_changed(self.journal)
        sections = self._test_and_register(sweep) if sweep.candidates() else {"domains": {}}
        sweep.prune(is_running=False)
        result = self._result(sections, seconds=time.monotonic() - started)
        self._store(result)
        return result

    @property
    def _folder(self) -> Path:
        return self.home.sweep(self.spec.settings.name)

    @property
    def _storage(self) -> Storage:
        return Storage(self.home.storage(self.spec.request.storage, self.spec.settings.name))

    def _progress(self, experiments: list[Experiment]) -> Progress:
        plans = plans_of(experiments)
        total = sum(plan.cost for plan in plans)
        done = {
            key: result.progress * trial_seconds(self.spec, result.job) for key, result in self.journal.latest.items()
        }
        settings = self.spec.settings
        is_timed = bool(self.spec.request.time_budget)
        budget = self.spec.seconds_left
        has_extras = any(plan.is_extra and plan.cost for plan in plans)
        if settings.work and not (is_timed or has_extras or self.capacity.share):  # Its work then takes about so long.
            budget = settings.work
        display = self.display or Bars().bar()
        return Progress(display, total, done, self.spec.request.metric, settings.resumed + budget, is_timed)

    def _running_sweep(self, experiments: list[Experiment], progress: Progress, may_train: bool) -> RunningSweep:
        checkpoints = Checkpoints(self.journal, self._storage, earlier_checkpoints(self.home, self.spec.settings))
        datasets = Datasets(self.home, self.spec, self.capacity, progress)
        examiner = Examiner(self.spec, checkpoints, datasets, self._folder)
        choice = Choice(self.spec, self.journal)
        studies = Studies.of(self.spec, empty_storage(self._folder))
        return RunningSweep(experiments, choice, examiner, datasets, studies, partial(self._clock, may_train))

    def _clock(self, may_train: bool, preparing: float) -> Clock:
        """Return the sweep's clock. One that may not train is stopped from the start."""
        is_stopped = StopRequest(self._storage).is_made
        if self.spec.request.time_budget and may_train:
            return wall_clock(self.spec, self.journal, self.capacity, is_stopped)
        return work_clock(self.spec, self.journal, preparing, is_stopped if may_train else lambda: True)

    def _run_trials(self, sweep: RunningSweep, may_train: bool) -> None:
        supervision = Supervision(sweep, self.mirror)
        steps = Folds(self.spec, self.journal).expanded(sweep.steps(), supervision.on_result)
        queue = Queue(steps, is_wanted=lambda job: may_train and job.id not in self.journal.results)
        Tuner(self.capacity, sweep.examiner.checkpoints, sweep.datasets, supervision).run(queue)

    def _test_and_register(self, sweep: RunningSweep) -> dict[str, Any]:
        """Hold each contest, register the winners, and return the fields of the result that tell of them."""
        log.info("Choosing on dev, testing and registering.")
        candidates = sweep.candidates()
        sweep.contests = {OVERALL: Contest(candidates, sweep.choice, sweep.examiner)}
        for name, group in sweep.groups().items():
            sweep.contests[name] = Contest(group, sweep.choice, sweep.examiner, name)
        verdicts = {name: contest.verdicts() for name, contest in sweep.contests.items()}
        self.mirror.catch_up()  # A model is registered as the output of its trial's run.
        promotion = Promotion(candidates, sweep.shipped(), verdicts, sweep.choice, sweep.examiner, self.mirror)
        sweep.verdicts, front = self.mirror.patiently(promotion.register_winners)
        sections = dict(sweep.verdicts[OVERALL], front=front)
        for experiment in sweep.experiments:
            sections |= experiment.report(sweep)
        return sections

    def _result(self, sections: dict[str, Any], seconds: float) -> SweepResult:
        request = self.spec.request
        trials = list(self.journal.latest.values())
        return SweepResult(
            sweep=self.spec.settings.name,
            corpus=self.spec.inputs.corpus.name,
            synthetic=self.spec.inputs.corpus.synthetic,
            gold_tags=request.gold_tags,
            convention=Convention.NO_PUNCT,
            metric=request.metric,
            run=self.mirror.parent,
            trials=_count(trials),
            seconds=round(seconds, 1),
            lead=self.spec.settings.lead,
            **_limit_fields(trials, request.limits),
            **sections,
        )

    def _store(self, result: SweepResult) -> None:
        """Write the result to the home, to any storage, and to MLflow."""
        content = json.dumps(result.as_json(), indent=2).encode()
        with replacing(self._folder / RESULT) as path:
            path.write_bytes(content)
        if self.spec.request.storage:
            self._storage.write(RESULT, content)
        self.mirror.catch_up()
        self.mirror.patiently(lambda: self.mirror.finish(result, self._folder))


def _limit_fields(trials: list[Result], limits: Limits) -> dict[str, Any]:
    """Return the fields of the result that say how the trials compared with each limit that was set."""
    fields: dict[str, Any] = {}
    if least := limits.words_per_second:
        speeds = [result.speed for result in trials if result.speed]
        too_slow = sum(speed < least for speed in speeds)
        fields["speed_limit"] = SpeedLimit(words_per_second=least, too_slow=too_slow, fastest=max(speeds, default=0))
    if most := limits.megabytes:
        sizes = [result.megabytes for result in trials if result.megabytes]
        too_large = sum(size > most for size in sizes)
        fields["size_limit"] = SizeLimit(megabytes=most, too_large=too_large, smallest=min(sizes, default=0))
    return fields


def _count(trials: list[Result]) -> TrialCounts:
    finished = [result for result in trials if not result.error]
    placed = [result for result in trials if result.node]
    return TrialCounts(
        finished=len(finished),
        failed=len(trials) - len(finished),
        stopped_early=sum(not result.complete for result in finished),
        stages=Counter(result.job.stage for result in trials),
        workers=len({(result.node, result.process) for result in placed}),
        nodes=len({result.node for result in placed}),
    )


def _say_what_training_changed(journal: Journal) -> None:
    """Log how many training trees each family had to make projective or skip, as its first trial counted them."""
    first_of_family: dict[str, Result] = {}
    for result in journal.latest.values():
        if "lifted_sentences" in result.metrics:
            first_of_family.setdefault(result.job.family, result)
    for family, result in first_of_family.items():
        lifted = result.metrics["lifted_sentences"]
        skipped = result.metrics.get("skipped_sentences", 0)
        if lifted or skipped:
            message = (
                "The %s parser lifted %d non-projective trees, and skipped %d sentences that lack heads or labels."
            )
            log.info(message, family, lifted, skipped)
