"""Cross-validates trials. A search asks for one job, and gets one result, whose scores are over all the folds.

That job is never run. Its *parts* are, which are the same job with a fold held out of its dataset.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from arcsweep.corpora.folds import WHOLE
from arcsweep.evaluation.scoring import Tally, margins_of_mean
from platform.sweep.engine.journal import Journal, Result
from platform.sweep.engine.steps import Prepare, Steps, Wait
from platform.sweep.spec.settings import Spec
from trainables.job import TrialJob


@dataclass(frozen=True)
class Folds:
    """In a sweep that has no folds, a job is its own only part."""

    spec: Spec
    journal: Journal

    def part(self, job: TrialJob, fold: int) -> TrialJob:
        if not self.spec.inputs.folds:
            return job
        dataset = job.dataset.model_copy(update={"fold": fold})
        part = job.but(dataset=dataset, data=self.spec.data_hash(dataset))
        return part.on_base(self.part(self.journal.latest[job.base].job, fold).key) if job.base else part

    def fitted(self, result: Result, fold: int = WHOLE) -> Result:
        """The part whose checkpoint holds the model."""
        return self.journal.furthest[self.part(result.job, fold).key]

    def every_fitted(self, result: Result) -> list[Result]:
        keys = (self.part(result.job, fold).key for fold in (WHOLE, *self.spec.inputs.folds))
        return [self.journal.furthest[key] for key in keys if key in self.journal.furthest]

    def expanded(self, steps: Steps, on_result: Callable[[Result], None]) -> Steps:
        """The steps with parts in place of their jobs. A job's result is recorded when it is first waited for."""
        asked: dict[str, TrialJob] = {}

        def finish(jobs: list[TrialJob] | None) -> Steps:
            yield Wait(None if jobs is None else [part for job in jobs for part in self._parts(job)])
            for job in list(asked.values()) if jobs is None else jobs:
                if asked.pop(job.id, None) and job.id not in self.journal.results and (result := self._pooled(job)):
                    self.journal.add(result)
                    on_result(result)

        for step in steps:
            if isinstance(step, TrialJob):
                asked[step.id] = step
                yield from self._parts(step)
            else:
                yield from finish(step.jobs if isinstance(step, Wait) else None)
                yield from [step] * isinstance(step, Prepare)
        yield from finish(None)

    def _parts(self, job: TrialJob) -> list[TrialJob]:
        return [self.part(job, fold) for fold in self.spec.inputs.folds if job.dataset.fold is None] or [job]

    def _pooled(self, job: TrialJob) -> Result | None:
        """None if a part was not run, as in a sweep that may not train."""
        parts = [self.journal.results[one.id] for one in self._parts(job) if one.id in self.journal.results]
        if len(parts) < len(self._parts(job)):
            return None
        totals = {name: sum(getattr(one, name) for one in parts) for name in ("seconds", "cpu_seconds")}
        ended = max(part.ended for part in parts)
        facts: dict[str, Any] = totals | {"job": job, "checkpoint": None, "counts": [], "ended": ended}
        if failed := [one for one in parts if one.error]:
            return min(failed, key=lambda one: one.transient).model_copy(update=facts)
        (domain,), words = self.spec.domains, list(self.spec.inputs.folds.values())
        scores, metrics = _mean([one.scores[domain] for one in parts], words), _mean([one.metrics for one in parts])
        margins = margins_of_mean([one.margins[domain] for one in parts], words)
        if self.spec.folds_hold_passages:  # One fold has too few of them for an interval of its own.
            counts = np.array([passage for part in parts for passage in part.counts])
            margins = Tally(*counts.T).margins() | {"sentences": margins["sentences"]}
        figures: dict[str, Any] = {"scores": {domain: scores}, "margins": {domain: margins}, "metrics": metrics}
        figures["history"] = [_mean(list(step)) for step in zip(*(one.history for one in parts), strict=False)]
        return parts[0].model_copy(update=facts | figures | {"progress": min(one.progress for one in parts)})


def _mean(figures: list[dict[str, float]], weights: Iterable[float] | None = None) -> dict[str, float]:
    """Of those that every fold has."""
    shared = [name for name in figures[0] if all(name in one for one in figures)]
    return {name: fmean([one[name] for one in figures], weights) for name in shared}
