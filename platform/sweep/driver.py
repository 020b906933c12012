"""Takes a sweep from its request to its printed result, and cleans up however it ends."""

import json
import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

import typer
from filelock import FileLock, Timeout
from threadpoolctl import threadpool_limits

from arcsweep.corpora.downloads import Unreachable
from arcsweep.corpora.published import EWT
from arcsweep.corpora.ud import treebank_names
from arcsweep.errors import InputError
from arcsweep.files.writing import UNWRITABLE
from arcsweep.results.sweep import SweepResult
from platform.cluster import connection
from platform.store.home import Home
from platform.sweep.engine.journal import FILE, RESULT, Journal, find_journal, open_journal
from platform.sweep.experiments import experiments_of
from platform.sweep.experiments.base import Experiment
from platform.sweep.results.printing import print_treebanks
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec
from platform.sweep.spec.resuming import EXTENDING, refit_spec, resumed_spec
from platform.sweep.spec.settings import Spec
from platform.sweep.summary import command_line, describe_plan, print_result, space_text
from trainables.storage import Storage

if TYPE_CHECKING:  # MLflow loads slowly, and bad input should be refused quickly. Ray must wait for `cluster.connect`.
    from platform.store.registry import Registry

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
    requests = [request] if resume or refit else request.by_treebank()
    several, plans, ended = len(requests) > 1, [], []
    with redirect_stdout(sys.stderr), ExitStack() as stack:  # Ray prints its news, such as a node's death.
        connect = cache(lambda address: stack.enter_context(connection.connect(address)))
        for later in requests[1:] if not dry_run else ():  # Bad input is found before the first treebank is swept.
            _planned(home, later, None, None, typed, dry_run, connect)
        for one in requests:
            spec, experiments, may_train = _planned(home, one, resume, refit, typed, dry_run, connect)
            spec.inputs.warn()
            facts, text = describe_plan(spec, experiments, dry_run)
            plans.append((facts, f"{text}\n{space_text(facts['resolved_space'])}"))
            if dry_run:
                continue
            log.info("%s", text)
            for encoder in facts["encoders"]:
                spec.inputs.encoder(encoder)
            from platform.store.registry import Registry

            registry = Registry.open(home, spec.request.tracking_uri, create=True)
            if not (resume or refit):
                spec = _named(spec, registry)
                experiments = [replace(experiment, spec=spec) for experiment in experiments]
            stack.enter_context(threadpool_limits(1))
            connect(spec.request.address)
            ended.append(_run(home, spec, experiments, registry, may_train))
    if as_json:
        found = [facts for facts, _ in plans] if dry_run else [result.as_json() for result in ended]
        print(json.dumps({"sweeps": found} if several else found[0]))
    elif dry_run:
        print("\n\n".join(text for _, text in plans))
    elif several:
        print_treebanks(ended)
    elif ended[0].domains:
        print_result(ended[0], experiments, home, spec)
    if failed := [result for result in ended if not result.domains]:
        for result in failed:
            log.error("%s", _why_no_winner(home, result))
        raise typer.Exit(1)


def _planned(
    home: Home,
    request: Request,
    resume: str | None,
    refit: str | None,
    typed: dict[str, Any],
    dry_run: bool,
    connect: Callable[[str], None],
) -> tuple[Spec, list[Experiment], bool]:
    """All input is read and checked here. The last value is whether the sweep may train."""
    if resume:
        journal, recorded = find_journal(home, request.storage, resume)
        spec = resumed_spec(home, recorded, request, typed, [result.job for result in journal.latest.values()])
        may_train = typed.get("no_test", True) or bool(EXTENDING & typed.keys()) or not _has_ended(home, spec, journal)
        return spec, experiments_of(spec), may_train
    spec = _refit(home, request, refit, typed) if refit else _new(home, request, dry_run, connect)
    if open_journal(home, spec.request.storage, name := spec.settings.name).settings:
        raise InputError(f"a sweep named {name} exists. Continue it with --resume, or pick another --name.")
    return spec, experiments_of(spec), True


def _why_no_winner(home: Home, result: SweepResult) -> str:
    if not ((limit := result.speed_limit) and limit.too_slow):
        return f"Every trial failed. Their errors are in {home.sweep(result.sweep) / FILE}."
    lower = command_line(home, None, "sweep", "--resume", result.sweep, "--min-words-per-second", "N")
    return (
        f"No finished model parses {limit.words_per_second:,.0f} words a second, so none was tested or registered. "
        f"The fastest trial did {limit.fastest:,.0f}. Search smaller models, or lower the limit: {lower}"
    )


def _new(home: Home, request: Request, dry_run: bool, connect: Callable[[str], None]) -> Spec:
    if request.address:
        connect(request.address)
    try:
        return new_spec(home, request, connection.cores() if request.address else None, may_download=not dry_run)
    except Unreachable as error:
        if not dry_run:
            raise
        needs_ewt = error.file == EWT["train"] or request.corpus == "ewt"
        corpus = "ewt" if needs_ewt else request.corpus if treebank_names(request.corpus or "") else None
        options = ["--corpus", corpus] if corpus else []
        options += ["--sentiment"] * (request.task == "sentiment")
        fetch = command_line(home, None, "data", "fetch", *options)
        raise InputError(f"{error}, and a dry run downloads nothing. Run `{fetch}`, or give --data.") from None


def _refit(home: Home, request: Request, run: str, typed: dict[str, Any]) -> Spec:
    from platform.store.registry import Registry
    from platform.sweep.results.mirror import recorded_settings

    return refit_spec(home, recorded_settings(Registry.open(home, request.tracking_uri), request, run), typed)


def _has_ended(home: Home, spec: Spec, journal: Journal) -> bool:
    """Whether the sweep has a result that covers every trial. If so, --with-test trains nothing."""
    places = [Storage(home.storage(option, spec.settings.name)) for option in {None, spec.request.storage}]
    files = [place.read([RESULT])[0] for place in places if place.holds(RESULT)]
    counts = [SweepResult.model_validate_json(content).trials for content in files]
    return any(trials.finished + trials.failed >= len(journal.latest) for trials in counts)


def _named(spec: Spec, registry: "Registry") -> Spec:
    """The spec, with its corpus renamed if a different corpus has that name and --corpus-name was not given."""
    from platform.store.corpora import claim_name

    request, corpus, settings = spec.request, spec.inputs.corpus, spec.settings
    source = str(request.train or request.corpus or corpus.name)
    if (name := claim_name(registry, corpus, source, settings.data["train"], bool(request.corpus_name))) == corpus.name:
        return spec
    settings = settings.model_copy(update={"request": request.model_copy(update={"corpus_name": name})})
    return Spec(settings, replace(spec.inputs, corpus=replace(corpus, name=name)))


def _run(home: Home, spec: Spec, experiments: list[Experiment], registry: "Registry", may_train: bool) -> SweepResult:
    from ray.exceptions import RayError

    from platform.store.tracking import STORE_ERRORS
    from platform.sweep.engine.capacity import Capacity, check_nodes
    from platform.sweep.flow import run_sweep
    from platform.sweep.results.mirror import Mirror
    from trainables.device import UnusableGpu

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Ray has just set its own.
    request, name = spec.request, spec.settings.name
    try:
        home.sweep(name).mkdir(parents=True, exist_ok=True)
        lock = FileLock(home.sweep(name) / "lock", blocking=False).acquire()
        check_nodes(Storage(home.storage(request.storage, name)), bool(request.storage))
        capacity = Capacity.survey(request, spec.uses_gpu)
        journal = open_journal(home, request.storage, name)
        is_resumed = bool(journal.settings)
        journal.start(spec.settings)
    except Timeout:
        raise InputError(f"the sweep {name} is running already.") from None
    except OSError as error:
        raise InputError(f"the sweep's files cannot be written. Check --home and --storage: {error}") from None
    resume = command_line(home, None, "sweep", "--resume", name, *["--with-test"] * (not may_train))
    with lock, ExitStack() as unless_finished:
        try:
            mirror = Mirror(registry, spec, journal)
            unless_finished.callback(mirror.abandon)
            if is_resumed:
                registry.reclaim(set(mirror.ids.values()))
            result = run_sweep(home, spec, experiments, journal, mirror, capacity, may_train)
            unless_finished.pop_all()
        except KeyboardInterrupt:
            log.info("Stopped. To continue: %s", resume)
            raise typer.Exit(130) from None
        except (*UNWRITABLE, *STORE_ERRORS, RayError) as error:
            cause = getattr(error, "cause", None)  # A task's traceback is shown, unless the machine failed.
            shown = cause if isinstance(cause, (*UNWRITABLE, UnusableGpu)) else error
            log.error("%s\nThe sweep has stopped. When that is mended: %s", shown, resume)
            raise typer.Exit(RESUMABLE) from None
    return result
