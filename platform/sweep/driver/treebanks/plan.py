"""Settles what a run over several treebanks will do, whether it is new or resumed, and checks all its input."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Self

from arcsweep.corpora.ud import PREFIX
from arcsweep.errors import InputError
from platform.cluster import connection
from platform.store.home import Home
from platform.sweep.driver.planning import PlannedSweep, Planner, Sharing, check_name_is_free, check_steering
from platform.sweep.driver.timing import check_time_budget, clock_time
from platform.sweep.driver.treebanks.record import TreebanksRecord
from platform.sweep.driver.treebanks.turns import TreebankTurns
from platform.sweep.engine.journal import open_journal
from platform.sweep.experiments.base import plans_of
from platform.sweep.spec.options import Invocation
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import fresh_name
from platform.sweep.spec.steering import Steering
from platform.sweep.summary import describe_plan

_LEAST_BUDGET = 1.0  # A sweep whose turn is over before it starts gets so many seconds. It then makes one quick model.


@dataclass(frozen=True)
class Assignment:
    """One treebank's sweep, as the run asks for it.

    Attributes:
        request: Its request, with the name of its sweep.
        changed: The options that were given to the run anew, which a sweep that has begun must take in.
        is_timed: Whether it gets a turn of the run's time budget.
    """

    request: Request
    changed: list[str]
    is_timed: bool

    @property
    def sweep(self) -> str:
        return str(self.request.name)

    @property
    def treebank(self) -> str:
        """The treebank's name, with any release."""
        return str(self.request.corpus).removeprefix(PREFIX)


@dataclass(frozen=True)
class TreebankPlanner:
    """Plans one treebank's sweep, in the run's own process to check it, and again in the driver that runs it."""

    home: Home
    steering: Steering
    sharing: Sharing
    is_dry: bool

    def plan(self, assignment: Assignment, seconds: float, connections: ExitStack) -> tuple[Planner, PlannedSweep]:
        """Plan a sweep anew, or resume it if it has begun. If it has a turn of a time budget, it gets `seconds`."""
        request = assignment.request
        typed = {field: getattr(request, field) for field in assignment.changed if field != "time_budget"}
        if assignment.is_timed:
            typed["time_budget"] = max(seconds, _LEAST_BUDGET)
            request = request.model_copy(update={"time_budget": typed["time_budget"]})
        has_begun = open_journal(self.home, request.storage, assignment.sweep).settings is not None
        invocation = Invocation(resume=assignment.sweep if has_begun else None, dry_run=self.is_dry)
        planner = Planner(self.home, invocation, typed, connections, self.steering, self.sharing)
        return planner, planner.plan(request)


@dataclass(frozen=True)
class RunPlan:
    """What one command does of a run.

    Attributes:
        planner: The planner of each treebank's sweep.
        record: The run's record, with this command's options.
        assignments: The sweeps that are not finished, in the order in which they start.
        cores: The cores that they share, as far as is known before they start.
        asked_at: When the command was given, as `time.time` counts.
        seconds_left: What was then left of the time budget. Without one it is infinite.
        has_new_budget: Whether the command gave a time budget, which is refused if it is too short.
    """

    planner: TreebankPlanner
    record: TreebanksRecord
    assignments: list[Assignment]
    cores: int
    asked_at: float
    seconds_left: float
    has_new_budget: bool

    @classmethod
    def asked_for(cls, planner: Planner, request: Request) -> Self | None:
        """Return the plan of the run that a command starts or resumes, or None if it is about a single sweep."""
        asked_at = time.time()
        record = _record_for(planner, request)
        if not record:
            return None
        assignments = _unfinished(record)
        cores = _cores(record.request, planner.connections)
        sharing = Sharing(_turns(assignments, cores).at_once, record.started)
        of_each = TreebankPlanner(planner.home, planner.steering, sharing, planner.invocation.dry_run)
        budget = record.request.time_budget
        seconds_left = max(budget - record.spent, 0) if budget else math.inf
        return cls(of_each, record, assignments, cores, asked_at, seconds_left, "time_budget" in planner.typed)

    @property
    def ends(self) -> float:
        """When its time budget ends, as `time.time` counts. Without one it is infinite."""
        return self.asked_at + self.seconds_left

    def turns(self, places: int) -> TreebankTurns:
        """Return the turns of its sweeps, on a cluster that could run a trial for each of `places`."""
        return _turns(self.assignments, places)

    def planned_sweeps(self, connections: ExitStack) -> Iterator[PlannedSweep]:
        """Yield each sweep as it would be in its turn. Each holds a whole treebank, so none should be kept.

        Raises:
            InputError: Some treebank's input is wrong, or the time budget is too short for it.
        """
        turns = self.turns(self.cores)
        for assignment in self.assignments:
            try:
                _, planned = self.planner.plan(assignment, self.seconds_left / turns.count, connections)
                if assignment.is_timed and self.has_new_budget:
                    check_time_budget(planned.spec, plans_of(planned.experiments), turns.count)
            except InputError as error:
                raise InputError(f"{assignment.treebank}: {error}") from None
            yield planned

    def check(self, connections: ExitStack) -> bool:
        """Read all input and fetch every encoder, or raise `InputError`. Return whether any sweep can use a GPU."""
        uses_gpu = False
        fetched: set[str] = set()
        with _without_notes():
            for planned in self.planned_sweeps(connections):
                facts, _ = describe_plan(planned.spec, planned.experiments)
                for encoder in set(facts["encoders"]) - fetched:
                    planned.spec.inputs.encoder(encoder)
                    fetched.add(encoder)
                uses_gpu = uses_gpu or planned.spec.uses_gpu
        return uses_gpu

    def in_words(self, turns: TreebankTurns) -> str:
        """Return a sentence or two on how the treebanks share the cluster and the time."""
        total = len(self.record.sweeps)
        if not self.assignments:
            return f"Sweep {self.record.name} has finished all its {total} treebanks."
        count = f"{total}" if len(self.assignments) == total else f"{len(self.assignments)} of its {total}"
        text = f"Sweep {self.record.name} takes {count} treebanks, {turns.at_once} at a time."
        if any(assignment.is_timed for assignment in self.assignments):
            text += f" Each has about {clock_time(self.seconds_left / turns.count)} of the time budget."
        return text


def _record_for(planner: Planner, request: Request) -> TreebanksRecord | None:
    """Return the record of the run that a command resumes, with its options, or of the one that it starts."""
    invocation = planner.invocation
    if invocation.refit:
        return None
    if invocation.resume:
        record = TreebanksRecord.find(planner.home, request.storage, invocation.resume)
        if record:
            check_steering(record.name, record.steered_by, planner.steering)
            record.amend(request, planner.typed)
        return record
    if len(request.by_treebank()) < 2:
        return None
    named = request.model_copy(update={"name": request.name or fresh_name("ud")})
    record = TreebanksRecord.new(named, planner.steering.given)
    for name in [record.name, *record.sweeps]:
        check_name_is_free(planner.home, request.storage, name)
    return record


def _unfinished(record: TreebanksRecord) -> list[Assignment]:
    """Return the sweeps that have work to do. Those that must keep a time budget come first."""
    assignments = []
    for request in record.request.by_treebank():
        state = record.sweeps[str(request.name)]
        if not state.is_finished:
            is_timed = bool(request.time_budget) and not state.has_searched
            assignments.append(Assignment(request, state.changed, is_timed))
    return sorted(assignments, key=lambda assignment: not assignment.is_timed)


def _turns(assignments: list[Assignment], places: int) -> TreebankTurns:
    timed = [assignment for assignment in assignments if assignment.is_timed]
    return TreebankTurns.of(len(timed or assignments), places)


def _cores(request: Request, connections: ExitStack) -> int:
    """Return the cores that a run can count on. Of a cluster that has no workers yet, only --parallel tells."""
    if request.address or connection.is_connected():
        connections.enter_context(connection.connect(request.address))
        present = connection.cores()
    else:
        present = connection.local_cores()
    known = [cores for cores in (present, request.parallel) if cores]
    return min(known, default=1)


@contextmanager
def _without_notes() -> Iterator[None]:
    """Log nothing short of an error. Each sweep gives its notes and warnings when it starts, under its own name."""
    before = logging.root.manager.disable
    logging.disable(max(before, logging.WARNING))
    try:
        yield
    finally:
        logging.disable(before)
