"""Sets a fit's number of epochs so that it ends in time."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from platform.sweep.search.clock import Clock
from search_spaces.space import Range, Space
from trainables.job import TrialJob

LENGTH = "epochs"  # The key of a config that says how long it trains.
# A fit that would leave too little time for another is made up to this many times longer, to use that time.
MOST_STRETCH = 1.5
MARGIN = 1.15  # Jobs that share a round are sized for this much more than their predicted time, so that the last fits.
LEAST_ALLOWANCE = 20  # No such job is cut to fewer seconds than this.


def allowed_lengths(space: Space) -> Sequence[int]:
    """Return the numbers of epochs that a search may choose among to suit its time. Only a range gives it any."""
    span = space.keys.get(LENGTH)
    if not isinstance(span, Range):
        return ()
    return range(int(span.low), int(span.high) + 1, int(span.step or 1))


def with_length(job: TrialJob, epochs: int) -> TrialJob:
    """Return the same job with another number of epochs."""
    return job.but(config=job.config | {LENGTH: epochs})


@dataclass(frozen=True)
class Sizer:
    """Sizes a search's next job for the time that there is.

    Attributes:
        clock: The sweep's clock.
        lengths: The numbers of epochs that the job may have, in ascending order. With none, it has only its own.
        usual_seconds: What a job may take if it must run though the round has no deadline, or no time left.
        must_run: Whether it must.
        most_seconds: What a job whose length can be chosen may take, however much time there is.
    """

    clock: Clock
    lengths: Sequence[int]
    usual_seconds: float
    must_run: bool
    most_seconds: float = math.inf

    def sized(self, job: TrialJob) -> TrialJob | None:
        """Return a job at a length that suits the time, or None if there is none and it need not run."""
        in_time = _fitted(job, self.lengths, self._is_affordable)
        return in_time or (self._briefest(job) if self.must_run else None)

    def cut_to(self, job: TrialJob, seconds: float) -> TrialJob | None:
        """Return a job with no more epochs than it can train in so many seconds, or else with the fewest."""
        if self.clock.seconds(job) > seconds:
            job = _fitted(job, self.lengths, lambda brief: self.clock.seconds(brief) <= seconds) or self._briefest(job)
        return job if self.must_run or self.clock.fits(job) else None

    def longest_fit(self, job: TrialJob) -> float:
        """Return the predicted seconds, on the reference core, of the longest fit of this kind that is affordable."""
        seconds = min(self.clock.longest_fit(job), self.most_seconds)
        if self.must_run:
            seconds = self.usual_seconds if seconds == math.inf else max(seconds, self.usual_seconds)
        return seconds / self.clock.pace(job)

    def _is_affordable(self, job: TrialJob) -> bool:
        is_too_long = bool(self.lengths) and self.clock.seconds(job) > self.most_seconds
        fits_in_round = self.clock.deadline < math.inf and not is_too_long and self.clock.fits(job)
        return fits_in_round or (self.must_run and self.clock.seconds(job) <= self.usual_seconds)

    def _briefest(self, job: TrialJob) -> TrialJob:
        return with_length(job, self.lengths[0]) if self.lengths else job


def sharing_round(jobs: Sequence[TrialJob], clock: Clock) -> Iterator[TrialJob]:
    """Yield some jobs, each with no more epochs than its equal share of the round allows, and book them."""
    turns = math.ceil(sum(len(clock.parts_of(job)) for job in jobs) / clock.workers)
    allowance = max((clock.deadline - clock.now) / max(turns, 1) / MARGIN, LEAST_ALLOWANCE)
    for job in jobs:
        lengths = range(1, (job.config.get(LENGTH) or 0) + 1)
        sized = Sizer(clock, lengths, allowance, must_run=not clock.is_timed).cut_to(job, allowance)
        if sized:
            clock.book(sized)
            yield sized


def _fitted(job: TrialJob, lengths: Sequence[int], is_affordable: Callable[[TrialJob], bool]) -> TrialJob | None:
    """Return a job as it is if there is ample time, or else at the greatest length that is affordable, if any is."""
    asked = job.config.get(LENGTH)
    if not (lengths and asked):
        return job if is_affordable(job) else None
    stretched = lengths[: bisect_left(lengths, MOST_STRETCH * asked) + 1]
    affordable = bisect_left(stretched, True, key=lambda epochs: not is_affordable(with_length(job, epochs)))
    if affordable == len(stretched):
        return job
    return with_length(job, stretched[affordable - 1]) if affordable else None
