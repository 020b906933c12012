"""Starts a planned sweep on a Ray that is connected, and says how to go on if it stops.

Ray must not be imported before `connection.connect`, and MLflow loads slowly. So the functions here import both.
"""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import typer
from filelock import BaseFileLock, FileLock, Timeout

from arcsweep.errors import InputError
from arcsweep.files.writing import UNWRITABLE
from arcsweep.results.sweep import SweepResult
from platform.store.home import Home
from platform.sweep.driver.planning import PlannedSweep
from platform.sweep.engine.journal import open_journal
from platform.sweep.engine.progress import Display
from platform.sweep.engine.share import ClusterShare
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

    def __init__(self, message: str, status: int, fault: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.fault = fault  # What failed, without how to resume.


def launch(
    home: Home, planned: PlannedSweep, registry: "Registry", share: ClusterShare | None, display: Display | None
) -> SweepResult:
    """Take the sweep's lock, check the cluster, record the settings, and run the sweep to its end.

    In a run over several treebanks, the run gives the sweep its `share` of the cluster and its `display`.

    Raises:
        InputError: The sweep cannot start.
        SweepInterrupted: It was interrupted, or something that it depends on failed. It can then be resumed.
    """
    from platform.store.pruning import reclaim
    from platform.sweep.engine.capacity import Capacity
    from platform.sweep.flow import SweepFlow
    from platform.sweep.results.mirror import Mirror

    spec = planned.spec
    request = spec.request
    name = spec.settings.name
    resuming = ["--resume", name] if planned.may_train else ["--resume", name, "--with-test"]
    with taking_over(home, request.storage, name):
        with _refusing_to_start(name):
            capacity = Capacity.survey(request, spec.uses_gpu, share)
            journal = open_journal(home, request.storage, name)
            is_resumed = bool(journal.settings)
            journal.start(spec.settings)
        with ExitStack() as unless_finished, explaining_how_to_resume(command_line(home, None, "sweep", *resuming)):
            mirror = Mirror(registry, spec, journal)
            unless_finished.callback(mirror.abandon)
            if is_resumed:
                reclaim(registry, own_runs=set(mirror.ids.values()))
            flow = SweepFlow(home, spec, journal, mirror, capacity, display)
            result = flow.run(planned.experiments, planned.may_train)
            unless_finished.pop_all()
    return result


@contextmanager
def taking_over(home: Home, storage_option: str | None, name: str) -> Iterator[None]:
    """Hold a sweep's lock, on a cluster whose nodes see its storage. Meanwhile SIGTERM acts as Ctrl-C does.

    Raises:
        InputError: The sweep is running already, or a node or the storage cannot be used.
    """
    from platform.sweep.engine.nodes import check_nodes

    with ExitStack() as held:
        if threading.current_thread() is threading.main_thread():  # Ray has just set a handler of its own.
            held.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        with _refusing_to_start(name):
            home.sweep(name).mkdir(parents=True, exist_ok=True)
            held.enter_context(_lock_of(home, name).acquire(blocking=False))
            storage = Storage(home.storage(storage_option, name))
            check_nodes(storage, is_named=bool(storage_option))
            StopRequest(storage).withdraw()
        yield


def stop(home: Home, storage: str | None, name: str) -> None:
    """Ask a running sweep to end with the best that it has, and wait for that if it runs on this machine.

    Args:
        home: The home folder.
        storage: The --storage that the sweep has recorded.
        name: The name of a sweep, or of a run over several treebanks, that exists.

    Raises:
        InputError: It is not running.
    """
    is_here = home.sweep(name).exists() and _is_running(home, name)
    if not (is_here or storage):
        raise InputError(f"the sweep {name} is not running.")
    StopRequest(Storage(home.storage(storage, name))).make()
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
def reporting_interruption() -> Iterator[None]:
    """End a command with the message and the status of a `SweepInterrupted`."""
    try:
        yield
    except SweepInterrupted as interruption:
        log.log(logging.INFO if interruption.status == INTERRUPTED else logging.ERROR, "%s", interruption)
        raise typer.Exit(interruption.status) from None


@contextmanager
def explaining_how_to_resume(resume: str) -> Iterator[None]:
    """Turn an interruption or a failure of the machinery into an error that gives the command that goes on."""
    from ray.exceptions import OutOfMemoryError, RayError

    from platform.store.tracking import STORE_ERRORS
    from trainables.device import UnusableGpu

    try:
        yield
    except KeyboardInterrupt:
        raise SweepInterrupted(f"Stopped. To continue: {resume}", INTERRUPTED) from None
    except OutOfMemoryError:
        fault = "A machine ran out of memory."
        message = f"{fault} Close other programs, or add a lower --parallel. To continue: {resume}"
        raise SweepInterrupted(message, RESUMABLE, fault=fault) from None
    except (*UNWRITABLE, *STORE_ERRORS, RayError) as error:
        cause = getattr(error, "cause", None)  # A task's traceback is shown, unless the machine failed.
        shown = cause if isinstance(cause, (*UNWRITABLE, UnusableGpu)) else error
        message = f"{shown}\nThe sweep has stopped. When that is mended: {resume}"
        raise SweepInterrupted(message, RESUMABLE, fault=str(shown)) from None
