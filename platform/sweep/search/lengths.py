"""Sets a fit's number of epochs so that it ends in time."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from platform.sweep.search.clock import Clock
from search_spaces.space import Range, Space
from trainables.job import TrialJob

LENGTH = "epochs"  # The key of a config that says how long it trains.
# A fit that would leave too little time for another is made up to this many times longer, to use that time.
MOST_STRETCH = 1.5
LEAST_SHARE_OF_LENGTH = 0.5  # A fit that has less of another's epochs is too brief to be compared with it.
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


@dataclass(frozen=True, kw_only=True)
class Sizer:
    """Sizes a search's next job for the time that there is.

    Attributes:
        clock: The sweep's clock.
        lengths: The numbers of epochs that the job may have, in ascending order. With none, it has only its own.
        forced_seconds: What a job may take if it must run though the round has no deadline, or no time left.
        must_run: Whether it must.
        most_seconds: What a job whose length can be chosen may take, however much time there is.
    """

    clock: Clock
    lengths: Sequence[int]
    forced_seconds: float
    must_run: bool
    most_seconds: float = math.inf

    def sized(self, job: TrialJob) -> TrialJob | None:
        """Return a job at a length that suits the time, or None if there is none and it need not run."""
        in_time = _fitted(job, self.lengths, self._is_affordable)
        return in_time or (_briefest(job, self.lengths) if self.must_run else None)

    def cut_to(self, job: TrialJob, seconds: float) -> TrialJob | None:
        """Return a job that is cut to so many seconds, or None if even that cannot end in time and need not run."""
        job = _cut_to(job, self.lengths, self.clock, seconds)
        return job if self.must_run or self.clock.fits(job) else None

    def longest_fit(self, job: TrialJob) -> float:
        """Return the predicted seconds, on the reference core, of the longest fit of this kind that is affordable."""
        seconds = min(self.clock.longest_fit(job), self.most_seconds)
        if self.must_run:
            seconds = self.forced_seconds if seconds == math.inf else max(seconds, self.forced_seconds)
        return seconds / self.clock.pace(job)

    def _is_affordable(self, job: TrialJob) -> bool:
        is_too_long = bool(self.lengths) and self.clock.seconds(job) > self.most_seconds
        fits_in_round = self.clock.deadline < math.inf and not is_too_long and self.clock.fits(job)
        return fits_in_round or (self.must_run and self.clock.seconds(job) <= self.forced_seconds)


def is_far_shorter(job: TrialJob, other: dict[str, Any]) -> bool:
    """Return whether a job has far fewer epochs than another config. It has not if either leaves them unset."""
    epochs = job.config.get(LENGTH)
    other_epochs = other.get(LENGTH)
    return bool(epochs and other_epochs and epochs < LEAST_SHARE_OF_LENGTH * other_epochs)


def sharing_round(jobs: Sequence[TrialJob], clock: Clock, done: Sequence[TrialJob]) -> Iterator[TrialJob]:
    """Yield some jobs, each with no more epochs than its equal share of the round allows. Book those that have time.

    Args:
        jobs: The jobs, the most promising first.
        clock: The sweep's clock.
        done: Jobs that have ended, and are yielded first. One stands in for the same job at another length, unless
            it is far shorter than that would be now.
    """
    yield from done
    as_cut = zip(jobs, _with_equal_shares(jobs, clock), strict=True)
    wanted = [job for job, cut in as_cut if not any(_stands_in_for(old, cut) for old in done)]
    for job in _with_equal_shares(wanted, clock):
        if not clock.is_timed or clock.fits(job):
            clock.book(job)
        yield job


def with_room_for(jobs: list[TrialJob], further: Sequence[TrialJob], clock: Clock) -> list[TrialJob]:
    """Add further jobs to some that share a round, for as long as that takes no epoch from an earlier one."""
    for job in further:
        if _with_equal_shares([*jobs, job], clock)[:-1] != _with_equal_shares(jobs, clock):
            break
        jobs = [*jobs, job]
    return jobs


def _with_equal_shares(jobs: Sequence[TrialJob], clock: Clock) -> list[TrialJob]:
    turns = math.ceil(sum(len(clock.parts_of(job)) for job in jobs) / clock.workers)
    allowance = max((clock.deadline - clock.now) / max(turns, 1) / MARGIN, LEAST_ALLOWANCE)
    return [_cut_to(job, _lengths_up_to_own(job), clock, allowance) for job in jobs]


def _lengths_up_to_own(job: TrialJob) -> range:
    """Return each number of epochs from 1 to the job's own. A job that leaves them unset has no choice."""
    epochs = job.config.get(LENGTH) or 0
    return range(1, epochs + 1)


def _stands_in_for(old: TrialJob, job: TrialJob) -> bool:
    # A key that an earlier release did not have counts as 0, which turns its feature off.
    has_same_values = all(old.config.get(key, 0) == value for key, value in job.config.items() if key != LENGTH)
    is_alike = old.system == job.system and old.dataset == job.dataset and has_same_values
    return is_alike and not is_far_shorter(old, job.config)


def _cut_to(job: TrialJob, lengths: Sequence[int], clock: Clock, seconds: float) -> TrialJob:
    """Return a job with no more epochs than it can train in so many seconds, or else with the fewest."""
    if clock.seconds(job) <= seconds:
        return job
    return _fitted(job, lengths, lambda brief: clock.seconds(brief) <= seconds) or _briefest(job, lengths)


def _briefest(job: TrialJob, lengths: Sequence[int]) -> TrialJob:
    return with_length(job, lengths[0]) if lengths else job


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
