"""Takes a sweep from its request to its printed result, and cleans up however it ends."""

import json
import logging
import signal
from contextlib import ExitStack
from typing import Any

import typer
from filelock import FileLock, Timeout
from threadpoolctl import threadpool_limits

from arcsweep.corpora.downloads import Unreachable
from arcsweep.errors import InputError
from platform import cluster
from platform.home import Home
from platform.sweep.journal import Journal
from platform.sweep.plan import Plan
from platform.sweep.planning import new_plan, refit_plan, resumed_plan
from platform.sweep.settings import Request
from platform.sweep.summary import command_line, describe_plan, print_result

log = logging.getLogger(__name__)


def drive(
    home: Home,
    request: Request,
    resume: str | None,
    refit: str | None,
    typed: dict[str, Any],
    dry_run: bool,
    as_json: bool,
) -> None:
    """`typed` holds the options that the user typed, which a resumed or refitted sweep lays over its own."""
    if resume and refit:
        raise InputError("give either --resume or --refit.")
    try:
        if refit:
            from platform.sweep.runs import recorded_settings  # MLflow loads slowly.

            plan = refit_plan(home, recorded_settings(home, request.tracking_uri, refit), typed)
        else:
            plan = resumed_plan(home, resume, typed) if resume else new_plan(home, request, may_download=not dry_run)
    except Unreachable as error:
        if not dry_run:
            raise
        options = ["--corpus", "ewt"] * (request.corpus == "ewt") + ["--sentiment"] * (request.task == "sentiment")
        fetch = command_line(home, None, "data", "fetch", *options)
        raise InputError(f"{error}, and a dry run downloads nothing. Run `{fetch}`, or give --data.") from None
    facts, text = describe_plan(plan)
    if dry_run:
        print(json.dumps(facts) if as_json else text)
        return
    log.info("%s", text)
    outcome = _run(home, plan)
    if as_json:
        print(json.dumps(outcome))
    elif outcome["domains"]:
        print_result(outcome, home, plan.settings.request)
    if not outcome["domains"]:
        log.error("Every trial failed. Their errors are in %s.", Journal(home.sweep(plan.settings.name)).path)
        raise typer.Exit(1)


def _run(home: Home, plan: Plan) -> dict[str, Any]:
    from platform.registry import Registry  # MLflow loads slowly, and bad input should be refused quickly.
    from platform.sweep.runs import Runs

    request, name = plan.settings.request, plan.settings.name
    folder = home.sweep(name)
    registry = Registry.open(home, request.tracking_uri, create=True)
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))
        stack.enter_context(cluster.connect(request.address))
        from platform.sweep.stages import run_stages  # It imports Ray.

        signal.signal(signal.SIGTERM, signal.default_int_handler)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            stack.enter_context(FileLock(folder / "lock", blocking=False))
        except Timeout:
            raise InputError(f"the sweep {name} is running already.") from None
        journal = Journal(folder)
        journal.start(plan.settings)
        runs, status = Runs(registry, plan, journal), "FAILED"
        try:
            outcome = run_stages(home, plan, journal, registry, runs)
            status = "FINISHED" if outcome["domains"] else "FAILED"
        except KeyboardInterrupt:
            status = "KILLED"
            log.info("Stopped. To continue: %s", command_line(home, None, "sweep", "--resume", name))
            raise typer.Exit(130) from None
        finally:
            runs.finish(status, folder)
    return outcome
