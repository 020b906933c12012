"""Shares a round's time among several searches, by what each promises.

Whenever there is room for a job, the search that has had the least time for its promise chooses one. A search's promise
falls by a factor of e for each point by which its best trial trails the best of all.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from platform.sweep.engine.journal import Decision, Journal
from platform.sweep.engine.steps import Steps, Wait
from platform.sweep.search.clock import Clock
from platform.sweep.search.guided import PROPOSED
from platform.sweep.search.searches import Search
from trainables.job import TrialJob

ASSUMED_GAP = 3  # The points by which a search that is no favourite is taken to trail, until results tell.
GREATEST_GAP = 5  # A search that trails by more keeps the small share of the time that this gap gives it.
_PREVIEWED = 16


@dataclass
class Allocation:
    """Runs some searches side by side.

    Attributes:
        searches: The searches. Each gets its first trial in this order, before any gets a second.
        journal: Where the results of their jobs appear. Under a time budget, each decision is recorded there.
        clock: The sweep's clock, whose round has begun.
        beside_first: Returns further jobs to run beside the first that is decided.
        decisions: What has been decided so far.
    """

    searches: list[Search]
    journal: Journal
    clock: Clock
    beside_first: Callable[[TrialJob], list[TrialJob]] | None = None
    decisions: list[Decision] = field(default_factory=list)
    _under_way: dict[str, tuple[TrialJob, Search]] = field(default_factory=dict)  # By the job's id.
    _has_overrun: bool = False

    def steps(self, replays: bool) -> Steps:
        """Yield the jobs and waits, and end when every job has.

        Args:
            replays: Whether to decide everything again from the start, as a plan that is counted in work can. If not,
                the searches go on from all that the journal has.
        """
        if not replays:
            yield from self._take_over()
        while True:
            while self.clock.has_room() and (chosen := self._choose()):
                yield from self._start(*chosen)
                self._hand_out_results()
            if not self._under_way:
                break
            yield from self.clock.wait()
            self._hand_out_results()
        yield Wait()
        for search in self.searches:
            search.close()

    def preview(self) -> list[Decision]:
        """Return the first decisions that need no result, without running anything."""
        for _ in self.steps(replays=True):
            if len(self.decisions) >= _PREVIEWED:
                break
        return [decision for decision in self.decisions if decision.reason != PROPOSED]

    def _take_over(self) -> Steps:
        """Tell the searches of their trials in the journal, and start again those that were decided and never ended."""
        for result in list(self.journal.results.values()):
            for search in self._owners(result.job):
                search.note_start(result.job, self.clock.seconds(result.job, result.began))
                search.note_result(result)
                yield result.job
        for decision in self.journal.unfinished():
            for search in self._owners(decision.job):
                if self.clock.fits(decision.job, decision.began) and not self.clock.is_stopped():
                    yield from self._start(decision, search)

    def _owners(self, job: TrialJob) -> Iterator[Search]:
        return (search for search in self.searches if search.owns(job))

    def _choose(self) -> tuple[Decision, Search] | None:
        """Return the next decision, and the search that made it."""
        if self.clock.is_stopped():
            return None
        is_timed = self.clock.is_timed
        for search in sorted(self.searches, key=self._time_for_promise):
            # In a budget of work, each search gets one trial whatever it costs.
            if decision := search.decide(self.clock, insists=not (is_timed or search.has_begun)):
                return decision, search
        return self._last_resort() if is_timed else None

    def _last_resort(self) -> tuple[Decision, Search] | None:
        """Return one job that overruns the round, if the round would otherwise end with no model."""
        if self._has_overrun or self._under_way or any(search.best for search in self.searches):
            return None
        self._has_overrun = True
        for search in self.searches:
            if decision := search.decide(self.clock, insists=True):
                return decision, search
        return None

    def _time_for_promise(self, search: Search) -> float:
        scores = [other.score_of(other.best) for other in self.searches if other.best]
        if search.best and all(other.has_shown_its_worth for other in self.searches if other.is_favourite):
            gap = max(scores) - search.score_of(search.best)
        else:
            gap = 0 if search.is_favourite else ASSUMED_GAP
        return search.spent * math.exp(min(gap, GREATEST_GAP))

    def _start(self, decision: Decision, search: Search) -> Steps:
        job = decision.job
        search.note_start(job, self.clock.seconds(job, decision.began))
        self.clock.book(job, decision.began)
        self._under_way[job.id] = job, search
        self.decisions.append(decision)
        if self.clock.is_timed:
            self.journal.decide(decision)
        yield job
        if self.beside_first and len(self.decisions) == 1:
            yield from self.beside_first(job)

    def _hand_out_results(self) -> None:
        """Give each search the results that the clock has waited for. A job that was given up has none."""
        still_under_way = self.clock.jobs_under_way()
        for job_id in [job_id for job_id in self._under_way if job_id not in still_under_way]:
            _, search = self._under_way.pop(job_id)
            if job_id in self.journal.results:
                search.note_result(self.journal.results[job_id])
