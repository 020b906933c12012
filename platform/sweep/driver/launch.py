"""Starts a planned sweep on a Ray that is connected, and says how to go on if it stops.

Ray must not be imported before `connection.connect`, and MLflow loads slowly. So the functions here import both.
"""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from filelock import BaseFileLock, FileLock, Timeout

from arcsweep.errors import InputError
from arcsweep.files.writing import UNWRITABLE
from arcsweep.results.sweep import SweepResult
from platform.store.home import Home
from platform.sweep.driver.planning import PlannedSweep
from platform.sweep.engine.journal import find_journal, open_journal
from platform.sweep.engine.stopping import StopRequest
from platform.sweep.summary import command_line
from trainables.storage import Storage

if TYPE_CHECKING:
    from platform.store.registry import Registry

RESUMABLE = 3  # The exit status when a disk, the storage, MLflow or Ray has failed.
INTERRUPTED = 130  # The exit status after Ctrl-C or SIGTERM.

log = logging.getLogger(__name__)


class SweepInterrupted(RuntimeError):
    """A sweep was interrupted, or something that it depends on failed. The message says how to resume it."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def launch(home: Home, planned: PlannedSweep, registry: "Registry") -> SweepResult:
    """Take the sweep's lock, check the cluster, record the settings, and run the sweep to its end.

    Raises:
        InputError: The sweep cannot start.
        SweepInterrupted: It was interrupted, or something that it depends on failed. It can then be resumed.
    """
    from platform.store.pruning import reclaim
    from platform.sweep.engine.capacity import Capacity
    from platform.sweep.engine.nodes import check_nodes
    from platform.sweep.flow import SweepFlow
    from platform.sweep.results.mirror import Mirror

    spec = planned.spec
    request = spec.request
    name = spec.settings.name
    with ExitStack() as held:
        if threading.current_thread() is threading.main_thread():  # Ray has just set a handler of its own.
            held.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        with _refusing_to_start(name):
            home.sweep(name).mkdir(parents=True, exist_ok=True)
            held.enter_context(_lock_of(home, name).acquire(blocking=False))
            storage = Storage(home.storage(request.storage, name))
            check_nodes(storage, is_named=bool(request.storage))
            StopRequest(storage).withdraw()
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


def stop(home: Home, storage: str | None, name: str) -> None:
    """Ask a running sweep to end with the best that it has, and wait for that if it runs on this machine.

    Raises:
        InputError: There is no such sweep, or it is not running.
    """
    _, settings = find_journal(home, storage, name)
    is_here = home.sweep(name).exists() and _is_running(home, name)
    if not (is_here or settings.request.storage):
        raise InputError(f"the sweep {name} is not running.")
    StopRequest(Storage(home.storage(settings.request.storage, name))).make()
    if not is_here:
        log.info("If the sweep %s is running elsewhere, it will end with the best models so far.", name)
        return
    log.info("The sweep %s is testing and registering the best models so far.", name)
    with _lock_of(home, name):
        log.info("It has ended. To go on from there: %s", command_line(home, None, "sweep", "--resume", name))


def _lock_of(home: Home, name: str) -> BaseFileLock:
    return FileLock(home.sweep(name) / "lock")


def _is_running(home: Home, name: str) -> bool:
    try:
        with _lock_of(home, name).acquire(blocking=False):
            return False
    except Timeout:
        return True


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
    """Turn an interruption or a failure of the machinery into an error that gives the command that goes on."""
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
        raise SweepInterrupted(f"Stopped. To continue: {resume}", INTERRUPTED) from None
    except (*UNWRITABLE, *STORE_ERRORS, RayError) as error:
        cause = getattr(error, "cause", None)  # A task's traceback is shown, unless the machine failed.
        shown = cause if isinstance(cause, (*UNWRITABLE, UnusableGpu)) else error
        raise SweepInterrupted(f"{shown}\nThe sweep has stopped. When that is mended: {resume}", RESUMABLE) from None
