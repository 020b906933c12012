"""The search that starts from what is known, and then asks Optuna. Optuna's trials must earn their training."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from platform.sweep.engine.journal import Decision, Result
from platform.sweep.search.clock import Clock
from platform.sweep.search.lengths import LENGTH, Sizer, allowed_lengths, is_far_shorter
from platform.sweep.search.rungs import RUNGS, Rungs
from platform.sweep.search.searches import Search
from platform.sweep.search.study import Study
from platform.sweep.spec.limits import NO_LIMITS, Limits
from trainables.job import TrialJob

PROPOSED = "proposed"  # The reason for a trial that Optuna chose.
ATTEMPTS = 30  # After so many proposals in a row that were tried or cannot end in time, a search has none left.
FIRST_LOOK_SHARE = 0.1  # Under a time budget, the first trial takes at most this share of its round.
MOST_BRIEF_PROPOSALS = 5  # When so many proposals in a row would be too brief, a time budget goes to the longest.
MOST_TIMES_USUAL = 5  # With no budget, no fit is made to cost more than this many at the family's defaults.
STEEP_TIMES_USUAL = 2  # Up to the cost of so many fits at the defaults, a longer fit gains more than a second one.


class Start(NamedTuple):
    """A configuration that is known to do well, with the reason to try it."""

    values: dict[str, Any]
    reason: str


@dataclass(kw_only=True)
class GuidedSearch(Search):
    """Promotes a paused trial if one is due, or else starts a new one: a first look, a known one, or a proposal.

    Attributes:
        study: Optuna's study.
        starts_for: Returns the known configurations, the best first, for fits of up to so many predicted seconds.
        stops_early: Whether trials pause at the rungs.
        limits: A trial outside them is not trained further, and Optuna is steered away from it.
        member_seconds: What a fit may take if it is to leave time for the other members of an ensemble.
        speed_up: How much faster than predicted its fits are known to be. Where that is much, the first is not cut.
    """

    study: Study
    starts_for: Callable[[float], list[Start]]
    stops_early: bool = True
    limits: Limits = NO_LIMITS
    member_seconds: float = math.inf
    speed_up: float = 1
    _starts: list[Start] = field(default_factory=list, init=False)  # Those that are still to be tried.
    _best_known: Start | None = field(default=None, init=False)  # Proposals are near it until there is a result.
    _rungs: Rungs = field(default_factory=Rungs, init=False)
    _has_run_out: bool = field(default=False, init=False)

    def decide(self, clock: Clock, insists: bool = False) -> Decision | None:
        if not self.count:
            return None
        return (
            self._promotion(clock, insists, is_closing=False)
            or self._new_trial(clock, insists)
            or self._promotion(clock, insists, is_closing=True)
        )

    def note_start(self, job: TrialJob, seconds: float) -> None:
        super().note_start(job, seconds)
        self._rungs.note_start(job)

    def note_result(self, result: Result) -> None:
        self._rungs.note_end(result.job)
        if result.error:
            return
        shortfall = result.shortfall(self.limits)
        score = self.score_of(result)
        self.study.tell(result.job, score - shortfall * abs(score), stopped_early=shortfall > 0 or not result.complete)
        if shortfall:
            return
        super().note_result(result)
        if not result.complete:
            self._rungs.enter(result.job, score, result.progress)

    def close(self) -> None:
        self.study.close()

    def _promotion(self, clock: Clock, insists: bool, is_closing: bool) -> Decision | None:
        """Return a paused trial that has earned further training, and has the time to reach its end."""
        for job, began in self._rungs.promotable(is_closing):
            whole = job.but(until=1.0)
            if insists or clock.fits(whole, began):
                return Decision.of(whole if insists else job, "promoted", began)
        return None

    def _new_trial(self, clock: Clock, insists: bool) -> Decision | None:
        if len(self._tried) >= self.count or (self._has_run_out and not insists):
            return None
        sizer = self._sizer(clock, insists)
        decision = self._first_look(sizer) or self._known_trial(sizer) or self._proposal(sizer)
        self._has_run_out = not decision
        return decision

    def _sizer(self, clock: Clock, insists: bool) -> Sizer:
        usual_seconds = clock.seconds(self._at_defaults())
        is_patient = self.has_begun or self.speed_up >= MOST_TIMES_USUAL
        return Sizer(
            clock=clock,
            lengths=allowed_lengths(self.space),
            forced_seconds=usual_seconds * (MOST_TIMES_USUAL if is_patient else 1),
            must_run=insists or clock.deadline == math.inf,
            most_seconds=max(self.member_seconds, STEEP_TIMES_USUAL * usual_seconds),
        )

    def _first_look(self, sizer: Sizer) -> Decision | None:
        """Where only time limits the trials, begin with a brief one. It gives an early model, and times the machine."""
        clock = sizer.clock
        if self.has_begun or self.count < math.inf or not sizer.lengths:
            return None
        job = sizer.cut_to(self._job_at(self.starts_for(0)[0]), FIRST_LOOK_SHARE * (clock.deadline - clock.now))
        return self._trusting(job, "first look") if job else None

    def _known_trial(self, sizer: Sizer) -> Decision | None:
        if not self._best_known:
            self._starts = self.starts_for(sizer.longest_fit(self._at_defaults()))
            self._best_known = self._starts[0]
        while self._starts:
            start = self._starts.pop(0)
            asked = self._job_at(start)
            job = sizer.sized(asked)
            if not job or asked.key in self._tried or job.key in self._tried:
                continue
            if not is_far_shorter(job, asked.config):
                return self._trusting(job, start.reason)
        return None

    def _proposal(self, sizer: Sizer) -> Decision | None:
        """Ask Optuna for a configuration near the best one. It pauses at the first rung, unless time is short."""
        job = self._proposed_job(sizer)
        if not job:
            return None
        clock = sizer.clock
        has_time_to_compare = clock.now + 2 * clock.seconds(job) <= clock.deadline
        if self.stops_early and has_time_to_compare and self.has_begun:
            return Decision.of(job.but(until=RUNGS[0]), PROPOSED)
        return self._trusting(job, PROPOSED)

    def _proposed_job(self, sizer: Sizer) -> TrialJob | None:
        """Return the first proposal that has the time to train for long enough to win.

        A time budget is to be used up, so it goes to a briefer one if there is no other. A budget of work does not.
        """
        assert self._best_known
        near = self.best.job.config if self.best else self._best_known.values
        too_brief = []
        for asked in islice(self._untried_near(near), ATTEMPTS):
            job = sizer.sized(asked)
            if not job or job.key in self._tried:
                continue
            if sizer.must_run or not is_far_shorter(job, near):
                return job
            if sizer.clock.is_timed:
                too_brief.append(job)
            if len(too_brief) == MOST_BRIEF_PROPOSALS:
                break
        return max(too_brief, key=lambda job: job.config[LENGTH], default=None)

    def _untried_near(self, config: dict[str, Any]) -> Iterator[TrialJob]:
        """Yield Optuna's proposals that have not been tried, each less bound to a good config than the last."""
        for attempt in range(ATTEMPTS + len(self._tried)):  # A seeded sampler repeats itself when a sweep goes on.
            job = self.job_for(self.study.ask_near(config, attempt))
            if job.key not in self._tried:
                yield job

    def _trusting(self, job: TrialJob, reason: str) -> Decision:
        """Decide to train a job to its end. Under a limit on speed or size, it first pauses to be measured."""
        if not (self.limits and self.stops_early):
            return Decision.of(job, reason)
        self._rungs.exempt(job)
        return Decision.of(job.but(until=RUNGS[0]), reason)

    def _job_at(self, start: Start) -> TrialJob:
        """Return the job that has a start's values where the space allows them, and else the defaults where it does."""
        return self.job_for(self.study.ask(self.space.defaults() | self.space.allowed(start.values)))
