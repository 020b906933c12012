"""What the driver does while trials run: it shows their results, keeps their time, and registers a first champion."""

import logging

from arcsweep.corpora.folds import WHOLE
from arcsweep.family import SKIPPED_EPOCHS
from platform.sweep.engine.journal import Result
from platform.sweep.experiments.running import RunningSweep
from platform.sweep.results.early import EarlyChampions
from platform.sweep.results.mirror import Mirror
from platform.sweep.spec.costs import fit_seconds

log = logging.getLogger(__name__)


class Supervision:
    """Answers the engine's calls while one sweep's trials run. It implements `Supervisor`."""

    def __init__(self, sweep: RunningSweep, mirror: Mirror) -> None:
        self._sweep = sweep
        self._mirror = mirror
        self._spec = sweep.choice.spec
        request = self._spec.request
        wants_early_champions = request.time_budget and not (request.gold_tags or request.sizes)
        domains = list(self._spec.domains) if wants_early_champions else []
        self._early = EarlyChampions(sweep.choice, sweep.examiner, mirror, domains)

    def on_result(self, result: Result) -> None:
        """Show a new result's progress or failure, and log it to MLflow.

        In cross-validation, the folds' results are a trial's work. The one pooled from them is its score and its run.
        """
        spec = self._spec
        job = result.job
        if result.error and not job.dataset.fold:  # A fold's failure is told once, when the folds are pooled.
            log.warning("The %s trial %s failed: %s", job.stage, job.key[:6], result.error.splitlines()[-1])
            if result.transient:
                log.warning("--resume %s will try it again.", spec.settings.name)
        if job.dataset.fold == WHOLE and SKIPPED_EPOCHS in result.metrics:
            log.warning(
                "To keep the time budget, a last %s fit skipped %d epochs, and may fall short of its dev score.",
                job.system,
                result.metrics[SKIPPED_EPOCHS],
            )
        progress = self._sweep.datasets.progress
        cost = (result.progress or job.until) * fit_seconds(spec, job)
        if job.dataset.fold is not None:
            progress.advance(job.stage, job.key, cost)
            return
        score = result.mean(spec.domains, spec.request.metric) if result.scores else 0
        progress.advance(job.stage, job.key, 0 if spec.inputs.folds else cost, score)
        self._mirror.add(result)

    def prune(self, is_running: bool) -> None:
        self._sweep.prune(is_running)

    def deadline(self) -> float | None:
        if not self._spec.request.time_budget:
            return None
        return self._spec.settings.resumed + self._sweep.clock.deadline

    def must_halt(self) -> bool:
        return self._sweep.must_halt()

    def use_lull(self) -> None:
        if self._early.domains and self._mirror.ids and not self._sweep.clock.is_late():
            self._early.see_to_next(self._sweep.candidates())
