"""Runs whole sweeps on a simulated machine, with a formula in place of training."""

import math
import random
from functools import partial
from types import SimpleNamespace

from benchmarks.simulation import SimulatedMachine, Trained, UnwrittenJournal
from platform.store.home import Home
from platform.sweep.engine.folds import Folds
from platform.sweep.engine.journal import Journal
from platform.sweep.experiments.running import RunningSweep
from platform.sweep.results.choice import Choice
from platform.sweep.search.clock import Costs, WallClock
from platform.sweep.search.rounds import work_clock
from platform.sweep.search.study import Studies
from platform.sweep.spec.costs import finishing_time, fit_seconds

BASE_SCORES = {"biaffine": 84, "compact": 80, "transition": 76, "lowrank": 72, "ensemble": 90}


def simulate(planned, workers=2, slowness=1.0, noise=0.0, journal=None, stops_at=math.inf, seed=0):
    """Run a sweep in which longer and wider fits score more, and take `slowness` times their predicted time."""
    spec = planned.spec

    def train(job):
        error = random.Random(f"{seed} {job.key}").uniform(1 - noise, 1 + noise)
        size = job.config.get("epochs", 1) * job.config.get("lstm", 1)
        score = BASE_SCORES[job.system] + 0.3 * math.log(size) - 5 * (1 - job.until) + int(job.key[:2], 16) / 1000
        return Trained(score, slowness * error * job.until * fit_seconds(spec, job))

    machine = SimulatedMachine(workers, train, journal or UnwrittenJournal())
    folds = Folds(spec, machine.journal)
    end = spec.seconds_left - finishing_time(spec)

    def clock_for(preparing):
        if not spec.request.time_budget:
            return work_clock(spec, machine.journal, preparing)
        costs = Costs(folds.parts, partial(fit_seconds, spec))
        return WallClock(costs, end, lambda: machine.now >= stops_at, machine, machine.journal)

    examiner = SimpleNamespace(checkpoints=SimpleNamespace(storage=SimpleNamespace(holds=bool)))
    choice = Choice(spec, machine.journal)
    machine.sweep = RunningSweep(planned.experiments, choice, examiner, None, Studies.of(spec, None), clock_for)
    machine.run(folds.expanded(machine.sweep.steps(), on_result=id))
    machine.end = end
    machine.results = list(machine.journal.results.values())
    return machine


def recorded(planned, tmp_path):
    """Return a journal on disk in which a sweep has started."""
    folder = Home.at(tmp_path).sweep(planned.spec.settings.name)
    folder.mkdir(parents=True, exist_ok=True)
    journal = Journal(folder)
    journal.start(planned.spec.settings)
    return journal
