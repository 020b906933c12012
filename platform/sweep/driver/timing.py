"""Holds a sweep's plan against its time: what a budget is too short for, and how the time would be spent."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arcsweep.errors import InputError
from platform.sweep.engine.journal import Journal
from platform.sweep.experiments.base import Plan
from platform.sweep.search.clock import WorkClock
from platform.sweep.search.rounds import round_seconds, work_clock
from platform.sweep.spec.costs import finishing_time, preparing_time
from platform.sweep.spec.settings import Spec


def clock_time(seconds: float) -> str:
    """Return a time such as `0:45` or `2:03:00`."""
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def check_time_budget(spec: Spec, plans: list[Plan], turns: int = 1) -> None:
    """Raise `InputError` if a time budget is too short for a sweep's first model.

    In a run over several treebanks, the sweep's budget is one of the `turns` into which --time-budget is divided.
    """
    budget = spec.request.time_budget
    needed = preparing_time(spec, []) + max(plan.least_seconds for plan in plans) + finishing_time(spec)
    if budget is not None and budget < needed:
        in_all = turns * needed
        enough = f"{math.ceil(in_all / 60)}m" if in_all > 120 else f"{10 * math.ceil(in_all / 10)}s"
        divided = f" for the {turns} turns that the treebanks take" if turns > 1 else ""
        raise InputError(
            f"--time-budget {clock_time(turns * budget)} is too short{divided}. Starting, training the quickest "
            f"parser, and testing and registering it need about {clock_time(needed)} here. "
            f"Give --time-budget {enough} or more."
        )


@dataclass(frozen=True)
class Stage:
    """A stretch of a sweep's time, in predicted seconds from its start."""

    title: str
    begins: float
    ends: float
    trials: list[dict[str, Any]]  # Those that it would begin with.


def timetable(spec: Spec, plans: list[Plan], scratch: Path) -> list[Stage]:
    """Predict how a sweep would spend its time. `scratch` is an empty folder, which stands for the sweep's own."""
    preparing = preparing_time(spec, [dataset for plan in plans for dataset in plan.datasets])
    journal = Journal(scratch)
    clock = work_clock(spec, journal, preparing)
    claims = [plan.claim(spec) for plan in plans]
    stages = [Stage("starting, and the tokeniser and any taggers", 0, preparing, [])]
    for place, plan in enumerate(plans):
        if not (plan.cost or plan.time_share):
            continue
        begins = stages[-1].ends
        most = round_seconds(claims[place:], preparing + clock.end - begins)
        uses_all = plan.time_share and spec.request.time_budget
        seconds = most if uses_all else min(most, plan.cost / spec.settings.cores)
        trials = _first_trials(plan, journal, clock, most)
        seconds = max([seconds, *(trial["seconds"] for trial in trials)])
        stages.append(Stage(plan.title, begins, begins + seconds, trials))
    begins = stages[-1].ends
    return [*stages, Stage("testing and registering", begins, begins + finishing_time(spec), [])]


def _first_trials(plan: Plan, journal: Journal, clock: WorkClock, seconds: float) -> list[dict[str, Any]]:
    if not plan.preview:
        return []
    clock.begin_round(seconds)
    return [
        {
            "system": decision.job.system,
            "reason": decision.reason,
            "seconds": round(clock.seconds(decision.job)),
            "config": decision.job.config,
        }
        for decision in plan.preview(journal, clock)
    ]


def timetable_lines(spec: Spec, stages: list[Stage]) -> list[str]:
    """Return the lines of a printed plan that show a timetable. A tab separates a line's heading from its text."""
    kind = "a budget of time" if spec.request.time_budget else "a budget of work"
    lines = [f"Time\t{kind}, as predicted for {spec.settings.cores} cores"]
    for stage in stages:
        lines.append(f"\t{clock_time(stage.begins):>7} to {clock_time(stage.ends):>7}  {stage.title}")
        for trial in stage.trials:
            epochs = trial["config"].get("epochs")
            length = f", {epochs} epochs" if epochs else ""
            lines.append(f"\t{clock_time(trial['seconds']):>22}  {trial['system']}: {trial['reason']}{length}")
    return lines
