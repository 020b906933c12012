"""Takes a sweep from its request to its printed result, and cleans up however it ends."""

import json
import logging
import os
import signal
import sys
from contextlib import ExitStack, redirect_stdout
from functools import cache
from typing import TYPE_CHECKING, Any

import typer
from filelock import FileLock, Timeout
from threadpoolctl import threadpool_limits

from arcsweep.corpora.downloads import Unreachable
from arcsweep.corpora.published import EWT
from arcsweep.errors import InputError
from arcsweep.files import UNWRITABLE
from platform import cluster
from platform.home import Home
from platform.sweep.journal import FILE, open_journal
from platform.sweep.plan import Plan
from platform.sweep.planning import new_plan, refit_plan, resumed_plan
from platform.sweep.settings import Request
from platform.sweep.storage import Storage
from platform.sweep.summary import command_line, describe_plan, print_result

if TYPE_CHECKING:
    from platform.registry import Registry

RESUMABLE = 3  # The exit status when a disk, the storage, MLflow or Ray has failed.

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
    os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] = "0"  # Sent again blindly, a request could make a second run.
    stdout = sys.stdout
    with redirect_stdout(sys.stderr), ExitStack() as stack:  # Ray prints its news, such as a node's death.
        connect = cache(lambda address: stack.enter_context(cluster.connect(address)))
        if refit:
            from platform.sweep.runs import recorded_settings  # MLflow loads slowly.

            plan = refit_plan(home, recorded_settings(home, request, refit), typed)
        elif resume:
            plan = resumed_plan(home, resume, request, typed)
        else:
            if request.address:
                connect(request.address)
            plan = _new_plan(home, request, dry_run)
        facts, text = describe_plan(plan)
        if dry_run:
            print(json.dumps(facts) if as_json else text, file=stdout)
            return
        log.info("%s", text)
        for name in plan.encoders:
            plan.inputs.encoder(name)
        from platform.registry import Registry  # MLflow loads slowly, and bad input should be refused quickly.

        registry = Registry.open(home, plan.request.tracking_uri, create=True)
        stack.enter_context(threadpool_limits(1))
        connect(plan.request.address)
        outcome = _run(home, plan, registry)
    if as_json:
        print(json.dumps(outcome))
    elif outcome["domains"]:
        print_result(outcome, home, plan.request)
    if not outcome["domains"]:
        log.error("Every trial failed. Their errors are in %s.", home.sweep(plan.settings.name) / FILE)
        raise typer.Exit(1)


def _new_plan(home: Home, request: Request, dry_run: bool) -> Plan:
    try:
        return new_plan(home, request, cluster.cores() if request.address else None, may_download=not dry_run)
    except Unreachable as error:
        if not dry_run:
            raise
        options = ["--corpus", "ewt"] * (error.file == EWT["train"] or request.corpus == "ewt")
        options += ["--sentiment"] * (request.task == "sentiment")
        fetch = command_line(home, None, "data", "fetch", *options)
        raise InputError(f"{error}, and a dry run downloads nothing. Run `{fetch}`, or give --data.") from None


def _run(home: Home, plan: Plan, registry: "Registry") -> dict[str, Any]:
    from ray.exceptions import RayError

    from platform.sweep.capacity import Capacity, check_nodes
    from platform.sweep.runs import Runs
    from platform.sweep.stages import run_stages
    from platform.tracking import STORE_ERRORS

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Ray has just set its own.
    request, name = plan.request, plan.settings.name
    try:
        home.sweep(name).mkdir(parents=True, exist_ok=True)
        lock = FileLock(home.sweep(name) / "lock", blocking=False).acquire()
        check_nodes(Storage.of(home, request.storage, name), bool(request.storage))
        capacity = Capacity.survey(request, plan.uses_gpu)
        journal = open_journal(home, request.storage, name)
        journal.start(plan.settings)
    except Timeout:
        raise InputError(f"the sweep {name} is running already.") from None
    except OSError as error:
        raise InputError(f"the sweep's files cannot be written. Check --home and --storage: {error}") from None
    resume = command_line(home, None, "sweep", "--resume", name)
    with lock, ExitStack() as unless_finished:
        try:
            runs = Runs(registry, plan, journal)
            unless_finished.callback(runs.abandon)
            outcome = run_stages(home, plan, journal, runs, capacity)
            unless_finished.pop_all()
        except KeyboardInterrupt:
            log.info("Stopped. To continue: %s", resume)
            raise typer.Exit(130) from None
        except (*UNWRITABLE, *STORE_ERRORS, RayError) as error:
            log.error("%s\nThe sweep has stopped. When that is mended: %s", error, resume)
            raise typer.Exit(RESUMABLE) from None
    return outcome
