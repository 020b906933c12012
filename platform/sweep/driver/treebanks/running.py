"""Runs the sweeps of several treebanks side by side on one cluster.

Ray must not be imported before `connection.connect`, and MLflow loads slowly. So the functions here import both.
"""

import logging
import math
import time
from collections import deque
from contextlib import ExitStack
from dataclasses import dataclass
from multiprocessing.connection import wait
from typing import TYPE_CHECKING

from arcsweep.corpora.ud import PREFIX
from arcsweep.evaluation.metrics import title_of
from arcsweep.results.sweep import SweepResult
from platform.cluster import connection
from platform.sweep.driver.launch import explaining_how_to_resume, taking_over
from platform.sweep.driver.treebanks.plan import Assignment, RunPlan
from platform.sweep.driver.treebanks.process import Briefing, DriverProcess
from platform.sweep.driver.treebanks.record import TreebankState
from platform.sweep.driver.treebanks.turns import divide
from platform.sweep.engine.journal import stored_results
from platform.sweep.engine.progress import Bars
from platform.sweep.engine.stopping import StopRequest
from platform.sweep.summary import command_line, why_no_winner
from trainables.storage import Storage

if TYPE_CHECKING:
    from platform.sweep.engine.pool import Pool

LOOK_SECONDS = 1  # How often the cluster's size and any request to stop are looked up.
SAVE_SECONDS = 30  # How often the time that has been spent is recorded, in case the run is killed.
EXIT_SECONDS = 30  # A driver that has closed its pipe, or has been interrupted, is killed after so long.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunOutcome:
    """How a run stands when its command ends. Treebanks are in the order in which they were listed.

    Attributes:
        name: The run's name.
        results: The result of each treebank whose sweep has ended, with or without a winner.
        failures: The reason for each treebank whose sweep has failed.
        waiting: The treebanks that --stop has left with no model.
        no_winner: For each other sweep that ended with no winner, a message that says why.
        resume: The command that goes on.
    """

    name: str
    results: dict[str, SweepResult]
    failures: dict[str, str]
    waiting: list[str]
    no_winner: list[str]
    resume: str

    def why_failed(self) -> str:
        """Return the message for a run that has `failures`."""
        reasons = "".join(f"\n  {treebank}: {reason}" for treebank, reason in self.failures.items())
        return f"Some treebanks were not finished:{reasons}\nThe others are kept. When that is mended: {self.resume}"


def run_treebanks(plan: RunPlan, connections: ExitStack) -> RunOutcome:
    """Check every treebank that is not finished, sweep them, and return how all of the run's treebanks stand.

    Raises:
        InputError: The run cannot start.
        SweepInterrupted: It was interrupted, or Ray or the storage failed. A failure of one sweep raises nothing.
    """
    if not plan.assignments:
        log.info("%s", plan.in_words(plan.turns(plan.cores)))
        return _outcome(plan, failures={}, ended=set(), is_stopped=False)
    log.info("Checking the treebanks.")
    uses_gpu = plan.check(connections)

    from platform.store.registry import Registry

    home = plan.planner.home
    request = plan.record.request
    name = plan.record.name
    Registry.open(home, request.tracking_uri, create=True)  # A store that cannot be used is refused once, for all.
    connections.enter_context(connection.connect(request.address))

    from platform.sweep.engine.capacity import Capacity
    from platform.sweep.engine.pool import Pool

    with taking_over(home, request.storage, name), Pool(Capacity.survey(request, uses_gpu)) as pool:
        return coordinate(plan, pool)


def coordinate(plan: RunPlan, pool: "Pool") -> RunOutcome:
    """Sweep the treebanks of a run that has been checked, and whose lock is held."""
    coordinator = _Coordinator(plan, pool)
    with explaining_how_to_resume(command_line(plan.planner.home, None, "sweep", "--resume", plan.record.name)):
        coordinator.run()
    return _outcome(plan, coordinator.failures, coordinator.ended, coordinator.stop.is_made())


class _Coordinator:
    """Starts a driver whenever there is room for one, and keeps the cluster divided among those that run.

    Attributes:
        ended: The names of the sweeps that have stored a result.
        failures: The reason for each treebank whose sweep has failed.
        stop: The request to stop the whole run.
    """

    def __init__(self, plan: RunPlan, pool: "Pool") -> None:
        self.ended: set[str] = set()
        self.failures: dict[str, str] = {}
        self._plan = plan
        self._pool = pool
        self._home = plan.planner.home
        self._record = plan.record
        self._storage = plan.record.request.storage
        self.stop = self._stop_request(plan.record.name)
        self._turns = plan.turns(pool.places() or plan.cores)
        self._began = time.time()
        self._spent_before = plan.record.spent
        self._last_saved = -math.inf
        self._waiting = deque(enumerate(plan.assignments))
        self._running: list[DriverProcess] = []  # The oldest comes first.
        self._bars = Bars()

    def run(self) -> None:
        """Return when every sweep has ended or failed, or when those under way have ended after a request to stop."""
        self._save()
        log.info("%s", self._plan.in_words(self._turns))
        try:
            while self._waiting or self._running:
                if self.stop.is_made():
                    self._pass_on_stop()
                self._fill_cluster()
                self._listen(until=time.monotonic() + LOOK_SECONDS)
                if time.monotonic() > self._last_saved + SAVE_SECONDS:
                    self._save()
        finally:
            self._interrupt_all()
            self._save()

    def _pass_on_stop(self) -> None:
        """Start no further sweep, and ask those that run to stop. One that is still starting must be asked again."""
        self._waiting.clear()
        for driver in self._running:
            self._stop_request(driver.assignment.sweep).make()

    def _fill_cluster(self) -> None:
        """Start the drivers that there is room for, and tell each its share. A cluster that has grown takes more."""
        at_once = max(self._turns.at_once, self._plan.turns(self._pool.places()).at_once)
        while self._waiting and len(self._running) < at_once:
            self._start(*self._waiting.popleft())
        if not self._running:
            return
        shares = divide(self._pool.cores(), self._pool.gpus(), len(self._running))
        for driver, share in zip(self._running, shares, strict=True):
            driver.allow(share)
        self._pool.grow_if_full()

    def _start(self, position: int, assignment: Assignment) -> None:
        deadline = self._turns.deadline(position, self._began, self._plan.ends)
        briefing = Briefing(self._plan.planner, assignment, connection.invitation(), deadline)
        self._running.append(DriverProcess(briefing, self._bars.bar(assignment.treebank)))

    def _listen(self, until: float) -> None:
        """Show the drivers' messages until a time, as `time.monotonic` counts, or until one has exited."""
        while self._running and time.monotonic() < until:
            ready = wait([driver.pipe for driver in self._running], until - time.monotonic())
            for driver in [driver for driver in self._running if driver.pipe in ready]:
                if not driver.listen():
                    self._running.remove(driver)
                    self._note_end(driver.assignment, driver.end(EXIT_SECONDS))
                    return

    def _note_end(self, assignment: Assignment, failure: str | None) -> None:
        if failure:
            self.failures[assignment.treebank] = failure
            news = "has failed"
        else:
            self.ended.add(assignment.sweep)
            result = next(stored_results(self._home, self._storage, assignment.sweep))
            news = f"has ended, {_best_in_words(result)}"
            if result.domains and not self._stop_request(assignment.sweep).is_made():
                self._record.sweeps[assignment.sweep] = TreebankState(has_searched=True, is_finished=True)
                self._save()
        finished = sum(state.is_finished for state in self._record.sweeps.values())
        log.info("%s %s. Finished: %d of %d.", assignment.treebank, news, finished, len(self._record.sweeps))

    def _interrupt_all(self) -> None:
        with ExitStack() as endings:  # Each is ended, even after a second Ctrl-C.
            for driver in self._running:
                driver.interrupt()
                endings.callback(driver.end, EXIT_SECONDS)

    def _save(self) -> None:
        self._record.spent = self._spent_before + time.time() - self._plan.asked_at
        self._record.save(self._home)
        self._last_saved = time.monotonic()

    def _stop_request(self, sweep: str) -> StopRequest:
        return StopRequest(Storage(self._home.storage(self._storage, sweep)))


def _best_in_words(result: SweepResult) -> str:
    if not result.domains:
        return "with no winner"
    (winner,) = result.domains.values()
    return f"with dev {title_of(result.metric)} {winner.dev[result.metric]:.2f}"


def _outcome(plan: RunPlan, failures: dict[str, str], ended: set[str], is_stopped: bool) -> RunOutcome:
    """Read the results of the sweeps that have just `ended`, and of those that an earlier command finished."""
    home = plan.planner.home
    record = plan.record
    resume = command_line(home, None, "sweep", "--resume", record.name)
    outcome = RunOutcome(record.name, results={}, failures={}, waiting=[], no_winner=[], resume=resume)
    for request in record.request.by_treebank():
        treebank = str(request.corpus).removeprefix(PREFIX)
        sweep = str(request.name)
        has_ended = sweep in ended or record.sweeps[sweep].is_finished
        result = next(stored_results(home, request.storage, sweep), None) if has_ended else None
        if treebank in failures:
            outcome.failures[treebank] = failures[treebank]
        elif result and (result.domains or not is_stopped):
            outcome.results[treebank] = result
            if not result.domains:
                outcome.no_winner.append(f"{treebank}: {why_no_winner(result, home)}")
        else:
            outcome.waiting.append(treebank)
    return outcome
