"""Turns a trial's results into the record of its MLflow run."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from arcsweep.evaluation.metrics import shown_scores
from platform.store.database import RunRecord
from platform.store.tracking_formats import JOBS_TAG
from platform.sweep.engine.journal import Result
from trainables.job import TrialJob

KEY_TAG = "arcsweep.key"
LOGGED_JOB_TAG = "arcsweep.job"  # The tag with the id of the job that need not be logged again.
FINAL_STEP_WITHOUT_CURVE = 100  # The step of a finished trial that has no epochs to count: 100% of its training.
_ERROR_CHARACTERS = 4_000  # So much of the end of a traceback fits in a tag.
_NOT_IN_KEYS = re.compile(r"[^\w./ -]")  # A family may name a metric in a way that MLflow refuses.


def numbers_in(value: object, path: str = "") -> Iterator[tuple[str, float]]:
    """Yield each number in a JSON value with its path, such as `dev/email/las`. Those in a `config` are left out."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        for key, item in items:
            if key != "config":
                yield from numbers_in(item, f"{path}/{key}")
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield path.removeprefix("/"), value


def curve_points(result: Result, after_epoch: int = 0) -> Iterator[tuple[str, float, int]]:
    """Yield the key, the value and the epoch of each point of a trial's training curves."""
    for epoch, figures in enumerate(result.history[after_epoch:], after_epoch + 1):
        for name, value in figures.items():
            yield _NOT_IN_KEYS.sub("_", f"steps/{name}"), value, epoch


@dataclass(frozen=True)
class TrialLegs:
    """A trial up to one of its results. A trial that is stopped early and continued has a result for each *leg*.

    Attributes:
        legs: The results, in order. The last is the one to log.
        logged_epochs: The number of epochs of its curve that the store has already.
        chain: Its job, after those that it builds on.
        domains: The domains that its mean dev scores are over.
        metric: The sweep's metric. The journal has the other further metrics, which would crowd the run.
    """

    legs: list[Result]
    logged_epochs: int
    chain: list[TrialJob]
    domains: list[str]
    metric: str

    def record(self, sweep_tags: dict[str, str]) -> RunRecord:
        """Return its run. Its times are the trial's own, so a record that comes late or twice is the same record."""
        result = self.legs[-1]
        job = result.job
        start = int(1000 * (self.legs[0].ended - self.legs[0].seconds))
        variant = f"{job.variant}-taught" if job.dataset.is_taught else job.variant
        return RunRecord(
            name=f"{job.stage}-{variant}-{job.key[:6]}",
            start=start,
            end=start + int(1000 * self._seconds),
            status="FAILED" if result.error else "FINISHED",
            tags=sweep_tags | self._tags(),
            params={key: str(value) for key, value in job.params().items() if key not in job.unused()},
            metrics=[(_NOT_IN_KEYS.sub("_", key), value, step) for key, value, step in self._metrics()],
        )

    @property
    def _seconds(self) -> float:
        return sum(leg.seconds for leg in self.legs)

    def _tags(self) -> dict[str, str]:
        result = self.legs[-1]
        tags = {
            KEY_TAG: result.job.key,
            JOBS_TAG: json.dumps([job.model_dump(exclude={"until"}) for job in self.chain]),
            "arcsweep.state": result.state,
            "arcsweep.node": result.node,
            LOGGED_JOB_TAG: "" if result.transient else result.job.id,
        }
        if result.error:
            tags["arcsweep.error"] = result.error[-_ERROR_CHARACTERS:]
        return tags

    def _metrics(self) -> Iterator[tuple[str, float, int]]:
        """Yield each point's key, value and step: the new epochs of its curve, and then its final figures."""
        result = self.legs[-1]
        epochs = len(result.history)
        for key, value, epoch in curve_points(result, self.logged_epochs):
            yield key, value, epoch
            if key == "steps/loss" and epoch < epochs:  # The last loss is among the final figures.
                yield "loss", value, epoch

        final = {}
        if result.scores:
            final = {f"dev_{metric}": result.mean(self.domains, metric) for metric in ("las", "uas", self.metric)}
        final |= result.metrics
        final["seconds"] = self._seconds
        for domain, scores in result.scores.items():
            final.update(numbers_in(shown_scores(scores, self.metric), f"dev/{domain}"))
        last_step = FINAL_STEP_WITHOUT_CURVE if result.complete and not epochs else epochs
        for key, value in final.items():
            yield key, value, last_step
