"""Takes a sweep from its request to its printed result. A request for several treebanks is one sweep for each."""

import json
import logging
import os
import sys
import tempfile
from contextlib import ExitStack, redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any

import typer
from threadpoolctl import threadpool_limits

from arcsweep.errors import InputError
from arcsweep.results.sweep import SweepResult
from platform.cluster import connection
from platform.store.home import Home
from platform.sweep.driver.launch import INTERRUPTED, SweepInterrupted, launch, stop
from platform.sweep.driver.planning import PlannedSweep, Planner
from platform.sweep.driver.timing import timetable, timetable_lines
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
        stop(home, request.storage, invocation.stop)
        return
    requests = [request] if invocation.resume or invocation.refit else request.by_treebank()
    if invocation.dry_run:
        _dry_run(home, invocation, requests, typed)
        return
    try:
        _sweep(home, invocation, requests, typed)
    except SweepInterrupted as interruption:
        log.log(logging.INFO if interruption.status == INTERRUPTED else logging.ERROR, "%s", interruption)
        raise typer.Exit(interruption.status) from None


def _dry_run(home: Home, invocation: Invocation, requests: list[Request], typed: dict[str, Any]) -> None:
    """Print the plan and the space of each sweep."""
    plans = []
    with redirect_stdout(sys.stderr), ExitStack() as connections:
        planner = Planner(home, invocation, typed, connections)
        for request in requests:
            planned = planner.plan(request)
            planned.spec.inputs.warn()
            plans.append(_with_timetable(planned, *describe_plan(planned.spec, planned.experiments, is_dry=True)))
    if invocation.as_json:
        _print_json([facts for facts, _ in plans])
    else:
        print("\n\n".join(f"{text}\n{space_text(facts['resolved_space'])}" for facts, text in plans))


def _with_timetable(planned: PlannedSweep, facts: dict[str, Any], text: str) -> tuple[dict[str, Any], str]:
    """Add how its time would be spent to a sweep's plan, as JSON values and as text."""
    with tempfile.TemporaryDirectory() as scratch:
        stages = timetable(planned.spec, plans_of(planned.experiments), Path(scratch))
    lines = "\n".join(timetable_lines(planned.spec, stages)).expandtabs(LABEL_WIDTH)
    return facts | {"timetable": [asdict(stage) for stage in stages]}, f"{text}\n{lines}"


def _sweep(home: Home, invocation: Invocation, requests: list[Request], typed: dict[str, Any]) -> None:
    """Run each sweep on one Ray, and then print all their results."""
    results = []
    with redirect_stdout(sys.stderr), ExitStack() as connections:  # Ray prints its news, such as a node's death.
        planner = Planner(home, invocation, typed, connections)
        for later in requests[1:]:  # Bad input is found before the first treebank is swept.
            planner.plan(later)
        for request in requests:
            planned, result = run_planned(planner, planner.plan(request))
            results.append(result)
    if invocation.as_json:
        _print_json([result.as_json() for result in results])
    elif len(results) > 1:
        print_treebanks(results)
    elif result.domains:
        print_result(result, planned.experiments, home, planned.spec)
    without_winner = [result for result in results if not result.domains]
    for result in without_winner:
        log.error("%s", why_no_winner(result, home))
    if without_winner:
        raise typer.Exit(1)


def run_planned(planner: Planner, planned: PlannedSweep) -> tuple[PlannedSweep, SweepResult]:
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
        return planned, launch(planner.home, planned, registry)


def _print_json(sweeps: list[dict[str, Any]]) -> None:
    print(json.dumps({"sweeps": sweeps} if len(sweeps) > 1 else sweeps[0]))
