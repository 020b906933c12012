"""Takes a sweep from its request to its printed result. `treebanks/` runs the sweeps of several treebanks as one."""

import json
import logging
import os
import sys
import tempfile
from contextlib import ExitStack, redirect_stdout
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import typer
from threadpoolctl import threadpool_limits

from arcsweep.errors import InputError
from arcsweep.results.sweep import SweepResult
from platform.cluster import connection
from platform.store.home import Home
from platform.sweep.driver.launch import RESUMABLE, launch, reporting_interruption, stop
from platform.sweep.driver.planning import PlannedSweep, Planner
from platform.sweep.driver.timing import timetable, timetable_lines
from platform.sweep.driver.treebanks.plan import RunPlan
from platform.sweep.driver.treebanks.record import TreebanksRecord
from platform.sweep.driver.treebanks.running import RunOutcome, run_treebanks
from platform.sweep.engine.journal import find_journal
from platform.sweep.engine.progress import Display
from platform.sweep.engine.share import ClusterShare
from platform.sweep.experiments.base import plans_of
from platform.sweep.results.printing import print_treebanks
from platform.sweep.spec.options import Invocation
from platform.sweep.spec.request import Request
from platform.sweep.summary import LABEL_WIDTH, describe_plan, print_result, space_text, why_no_winner

log = logging.getLogger(__name__)


def drive(invocation: Invocation, request: Request, typed: dict[str, Any]) -> None:
    """Run the sweep command, and print its result.

    Args:
        invocation: The options that say what to do with the request, and how to print.
        request: What was asked.
        typed: The options that the user typed, which a resumed or refitted sweep lays over its own.

    Raises:
        typer.Exit: A sweep was stopped, or ended with no winner.
    """
    home = Home.at(invocation.home)
    if invocation.stop:
        if typed.keys() - {"storage"} or invocation.resume or invocation.refit or invocation.dry_run:
            raise InputError("--stop takes only the sweep's name, --home and --storage.")
        stop(home, _recorded_request(home, request.storage, invocation.stop).storage, invocation.stop)
        return
    if invocation.dry_run:
        _dry_run(home, invocation, request, typed)
        return
    with reporting_interruption():
        _sweep(home, invocation, request, typed)


def _recorded_request(home: Home, storage: str | None, name: str) -> Request:
    """Return the request of a sweep or of a run over several treebanks, which must exist."""
    if record := TreebanksRecord.find(home, storage, name):
        return record.request
    _, settings = find_journal(home, storage, name)
    return settings.request


def _dry_run(home: Home, invocation: Invocation, request: Request, typed: dict[str, Any]) -> None:
    """Print the plan and the space of each sweep."""
    plans = []
    with redirect_stdout(sys.stderr), ExitStack() as connections:
        planner = Planner(home, invocation, typed, connections)
        run = RunPlan.asked_for(planner, request)
        for planned in run.planned_sweeps(connections) if run else [planner.plan(request)]:
            planned.spec.inputs.warn()
            plans.append(_with_timetable(planned, *describe_plan(planned.spec, planned.experiments, is_dry=True)))
    if invocation.as_json:
        sweeps = [facts for facts, _ in plans]
        print(json.dumps({"sweep": run.record.name, "sweeps": sweeps} if run else sweeps[0]))
        return
    heading = [run.in_words(run.turns(run.cores))] if run else []
    print("\n\n".join(heading + [f"{text}\n{space_text(facts['resolved_space'])}" for facts, text in plans]))


def _with_timetable(planned: PlannedSweep, facts: dict[str, Any], text: str) -> tuple[dict[str, Any], str]:
    """Add how its time would be spent to a sweep's plan, as JSON values and as text."""
    with tempfile.TemporaryDirectory() as scratch:
        stages = timetable(planned.spec, plans_of(planned.experiments), Path(scratch))
    lines = "\n".join(timetable_lines(planned.spec, stages)).expandtabs(LABEL_WIDTH)
    return facts | {"timetable": [asdict(stage) for stage in stages]}, f"{text}\n{lines}"


def _sweep(home: Home, invocation: Invocation, request: Request, typed: dict[str, Any]) -> None:
    """Run a sweep, or those of several treebanks, and print the result once Ray has been let go."""
    with redirect_stdout(sys.stderr), ExitStack() as connections:  # Ray prints its news, such as a node's death.
        planner = Planner(home, invocation, typed, connections)
        if run := RunPlan.asked_for(planner, request):
            report = partial(_report_run, run_treebanks(run, connections))
        else:
            report = partial(_report_sweep, home, *run_planned(planner, planner.plan(request)))
    if status := report(invocation.as_json):
        raise typer.Exit(status)


def _report_sweep(home: Home, planned: PlannedSweep, result: SweepResult, as_json: bool) -> int:
    """Print a sweep's result, and return the exit status."""
    if as_json:
        print(json.dumps(result.as_json()))
    elif result.domains:
        print_result(result, planned.experiments, home, planned.spec)
    if result.domains:
        return 0
    log.error("%s", why_no_winner(result, home))
    return 1


def _report_run(outcome: RunOutcome, as_json: bool) -> int:
    """Print the results of several treebanks, say which have none, and return the exit status."""
    results = list(outcome.results.values())
    if as_json:
        sweeps = [result.as_json() for result in results]
        print(
            json.dumps(
                {"sweep": outcome.name, "sweeps": sweeps, "failed": outcome.failures, "waiting": outcome.waiting}
            )
        )
    elif results:
        print_treebanks(results)
    if outcome.waiting:
        log.warning("These have no model yet: %s. To go on: %s", ", ".join(outcome.waiting), outcome.resume)
    for message in outcome.no_winner:
        log.error("%s", message)
    if outcome.failures:
        log.error("%s", outcome.why_failed())
        return RESUMABLE
    return 1 if outcome.no_winner or not results else 0


def run_planned(
    planner: Planner, planned: PlannedSweep, share: ClusterShare | None = None, display: Display | None = None
) -> tuple[PlannedSweep, SweepResult]:
    """Announce a sweep and run it. Return it as it ran, since its corpus may have been renamed, with its result."""
    from platform.store.registry import Registry  # MLflow loads slowly, and bad input should be refused quickly.

    os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] = "0"  # Sent again blindly, a request could make a second run.
    spec = planned.spec
    spec.inputs.warn()
    facts, text = describe_plan(spec, planned.experiments)
    log.info("%s", text)
    for encoder in facts["encoders"]:  # One that cannot be loaded is refused before anything is stored.
        spec.inputs.encoder(encoder)
    registry = Registry.open(planner.home, spec.request.tracking_uri, create=True)
    if not (planner.invocation.resume or planner.invocation.refit):
        planned = planned.with_corpus_name_claimed(registry)
    with threadpool_limits(1):
        planner.connections.enter_context(connection.connect(spec.request.address))
        return planned, launch(planner.home, planned, registry, share, display)
