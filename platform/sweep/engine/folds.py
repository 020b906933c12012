"""Cross-validates trials. A search asks for one job, and gets one result, whose scores are over all the folds.

That job is never run. Its *parts* are, which are the same job with a fold held out of its dataset.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from statistics import fmean
from typing import Any

import numpy as np

from arcsweep.corpora.folds import WHOLE
from arcsweep.evaluation.agreement import Hits
from arcsweep.evaluation.scoring import Tally, margins_of_mean, pool
from platform.sweep.engine.journal import Journal, Result
from platform.sweep.engine.steps import Steps, Wait
from platform.sweep.spec.settings import Spec
from trainables.job import TrialJob

OnResult = Callable[[Result], None]


@dataclass(frozen=True)
class Folds:
    """Turns jobs into their parts, and the parts' results into one. With no folds, a job is its own only part."""

    spec: Spec
    journal: Journal

    def part(self, job: TrialJob, fold: int) -> TrialJob:
        """Return the job that holds out one fold, or with `WHOLE` the one that learns from every sentence."""
        if not self.spec.inputs.folds:
            return job
        dataset = job.dataset.in_fold(fold)
        part = job.but(dataset=dataset, data=self.spec.data_hash(dataset))
        return part.needing([self.part(self.journal.latest[key].job, fold).key for key in job.needs])

    def whole_part(self, job: TrialJob) -> TrialJob:
        """Return the job whose model is the one that is tested and registered."""
        return self.part(job, WHOLE)

    def parts(self, job: TrialJob) -> list[TrialJob]:
        """Return the jobs that are run in place of one."""
        if not self.spec.inputs.folds or job.dataset.fold is not None:
            return [job]
        return [self.part(job, fold) for fold in self.spec.inputs.folds]

    def fitted(self, result: Result, fold: int = WHOLE) -> Result:
        """Return the result of the part whose checkpoint holds a trial's model for this fold."""
        return self.journal.furthest[self.part(result.job, fold).key]

    def every_fitted(self, result: Result) -> list[Result]:
        """Return the results of all of a trial's parts that have been run."""
        keys = [self.part(result.job, fold).key for fold in (WHOLE, *self.spec.inputs.folds)]
        return [self.journal.furthest[key] for key in keys if key in self.journal.furthest]

    def expanded(self, steps: Steps, on_result: OnResult) -> Steps:
        """Yield the steps with parts in place of their jobs.

        A job's result is pooled once all its parts have theirs. It then goes to the journal and to `on_result`.
        """
        unpooled: dict[str, tuple[TrialJob, list[str]]] = {}  # Each job and the ids of its parts, by its own id.
        for step in chain(steps, [Wait()]):
            if isinstance(step, TrialJob):
                parts = self.parts(step)
                if parts != [step] and step.id not in self.journal.results:
                    unpooled[step.id] = step, [part.id for part in parts]
                yield from parts
            elif isinstance(step, Wait) and step.jobs:
                yield Wait([part for job in step.jobs for part in self.parts(job)])
            else:
                yield step
            for job, part_ids in list(unpooled.values()):
                if all(part_id in self.journal.results for part_id in part_ids):
                    del unpooled[job.id]
                    result = self._pooled(job, [self.journal.results[part_id] for part_id in part_ids])
                    self.journal.add(result)
                    on_result(result)

    def _pooled(self, job: TrialJob, parts: list[Result]) -> Result:
        """Return a job's result from those of its parts."""
        fields: dict[str, Any] = {
            "job": job,
            "checkpoint": None,
            "counts": [],
            "further_counts": {},
            "seconds": sum(part.seconds for part in parts),
            "cpu_seconds": sum(part.cpu_seconds for part in parts),
            "ended": max(part.ended for part in parts),
        }
        if failed := [part for part in parts if part.error]:
            most_lasting = min(failed, key=lambda part: part.transient)
            return most_lasting.model_copy(update=fields)
        return parts[0].model_copy(update=fields | self._pooled_figures(parts))

    def _pooled_figures(self, parts: list[Result]) -> dict[str, Any]:
        """Return the fields of an `Outcome` that hold scores and metrics, as means over the folds."""
        (domain,) = self.spec.domains
        fold_words = list(self.spec.inputs.folds.values())
        scores = _mean([part.scores[domain] for part in parts], fold_words)
        margins = margins_of_mean([part.margins[domain] for part in parts], fold_words)
        if self.spec.folds_hold_passages:  # One fold has too few of them for an interval of its own.
            counts = pool([_tally_of(part) for part in parts])
            margins = counts.margins(*counts.further) | {"sentences": margins["sentences"]}
            # Each further metric counts other words than those by which the folds are weighed.
            scores |= {metric: hits.score() for metric, hits in counts.further.items()}
        epochs = zip(*(part.history for part in parts), strict=False)
        return {
            "scores": {domain: scores},
            "margins": {domain: margins},
            "metrics": _mean([part.metrics for part in parts]),
            "history": [_mean(list(epoch)) for epoch in epochs],
            "progress": min(part.progress for part in parts),
        }


def _tally_of(part: Result) -> Tally:
    """Return a fold's counts, with one item for each passage."""
    words, attached, labelled = np.array(part.counts).reshape(-1, 3).T
    further = {metric: Hits(np.array(right), np.array(total)) for metric, (right, total) in part.further_counts.items()}
    return Tally(words, attached, labelled, further=further)


def _mean(folds: list[dict[str, float]], weights: Iterable[float] | None = None) -> dict[str, float]:
    """Return the mean of each figure that every fold has."""
    names = [name for name in folds[0] if all(name in figures for figures in folds)]
    return {name: fmean([figures[name] for figures in folds], weights) for name in names}
