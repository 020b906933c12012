"""Starts a planned sweep on a Ray that is connected, and says how to go on if it stops.

Ray must not be imported before `connection.connect`, and MLflow loads slowly. So the functions here import both.
"""

import logging
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import typer
from filelock import FileLock, Timeout

from arcsweep.errors import InputError
from arcsweep.files.writing import UNWRITABLE
from arcsweep.results.sweep import SweepResult
from platform.store.home import Home
from platform.sweep.driver.planning import PlannedSweep
from platform.sweep.engine.journal import open_journal
from platform.sweep.summary import command_line
from trainables.storage import Storage

if TYPE_CHECKING:
    from platform.store.registry import Registry

RESUMABLE = 3  # The exit status when a disk, the storage, MLflow or Ray has failed.
INTERRUPTED = 130  # The exit status after Ctrl-C or SIGTERM.

log = logging.getLogger(__name__)


def launch(home: Home, planned: PlannedSweep, registry: "Registry") -> SweepResult:
    """Take the sweep's lock, check the cluster, record the settings, and run the sweep to its end.

    Raises:
        InputError: The sweep cannot start.
        typer.Exit: It was interrupted, or something that it depends on failed. It can then be resumed.
    """
    from platform.store.pruning import reclaim
    from platform.sweep.engine.capacity import Capacity
    from platform.sweep.engine.nodes import check_nodes
    from platform.sweep.flow import SweepFlow
    from platform.sweep.results.mirror import Mirror

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Ray has just set its own.
    spec = planned.spec
    request = spec.request
    name = spec.settings.name
    with ExitStack() as held:
        with _refusing_to_start(name):
            home.sweep(name).mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(home.sweep(name) / "lock", blocking=False))
            check_nodes(Storage(home.storage(request.storage, name)), is_named=bool(request.storage))
            capacity = Capacity.survey(request, spec.uses_gpu)
            journal = open_journal(home, request.storage, name)
            is_resumed = bool(journal.settings)
            journal.start(spec.settings)
        with ExitStack() as unless_finished, _explaining_how_to_resume(home, planned):
            mirror = Mirror(registry, spec, journal)
            unless_finished.callback(mirror.abandon)
            if is_resumed:
                reclaim(registry, own_runs=set(mirror.ids.values()))
            result = SweepFlow(home, spec, journal, mirror, capacity).run(planned.experiments, planned.may_train)
            unless_finished.pop_all()
    return result


@contextmanager
def _refusing_to_start(name: str) -> Iterator[None]:
    """Turn a lock that is taken, or files that cannot be written, into an InputError."""
    try:
        yield
    except Timeout:
        raise InputError(f"the sweep {name} is running already.") from None
    except OSError as error:
        raise InputError(f"the sweep's files cannot be written. Check --home and --storage: {error}") from None


@contextmanager
def _explaining_how_to_resume(home: Home, planned: PlannedSweep) -> Iterator[None]:
    """Turn an interruption or a failure of the machinery into an exit status, and give the command that goes on."""
    from ray.exceptions import RayError

    from platform.store.tracking import STORE_ERRORS
    from trainables.device import UnusableGpu

    options = ["--resume", planned.spec.settings.name]
    if not planned.may_train:
        options.append("--with-test")
    resume = command_line(home, None, "sweep", *options)
    try:
        yield
    except KeyboardInterrupt:
        log.info("Stopped. To continue: %s", resume)
        raise typer.Exit(INTERRUPTED) from None
    except (*UNWRITABLE, *STORE_ERRORS, RayError) as error:
        cause = getattr(error, "cause", None)  # A task's traceback is shown, unless the machine failed.
        shown = cause if isinstance(cause, (*UNWRITABLE, UnusableGpu)) else error
        log.error("%s\nThe sweep has stopped. When that is mended: %s", shown, resume)
        raise typer.Exit(RESUMABLE) from None
