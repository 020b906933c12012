"""The process that drives one treebank's sweep, as the run sees it, and the messages between the two.

The run sends a `Briefing`, and then a `ClusterShare` whenever that changes. The driver sends a `Remark` for each line
of its log, and a `Headway` for its progress. Its exit status is 0 if it has stored a result.
"""

import logging
import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe

from platform.cluster.connection import Invitation
from platform.sweep.driver.treebanks.plan import Assignment, TreebankPlanner
from platform.sweep.engine.progress import Display
from platform.sweep.engine.share import ClusterShare

_PROGRAM = "platform.sweep.driver.treebanks.child"
_STDERR = 2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Briefing:
    """All that a driver needs to start."""

    planner: TreebankPlanner
    assignment: Assignment
    ray: Invitation
    deadline: float  # When its turn of any time budget ends, as `time.time` counts.


@dataclass(frozen=True)
class Remark:
    """A line of a driver's log."""

    level: int
    text: str


@dataclass(frozen=True)
class Headway:
    """How far a driver's sweep is."""

    share: float
    text: str


class DriverProcess:
    """A driver that has been started.

    Attributes:
        assignment: The sweep that it drives.
        pipe: It is ready to be read when `listen` would not wait.
    """

    def __init__(self, briefing: Briefing, display: Display) -> None:
        from ray import cloudpickle  # Unlike pickle, it takes a program's own objective.

        self.assignment = briefing.assignment
        self._display = display
        self._share: ClusterShare | None = None
        self._last_error = ""
        self.pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", _PROGRAM, str(theirs.fileno())],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=_STDERR,  # Stdout is for the run's result.
                start_new_session=True,  # Ctrl-C reaches only the run, which passes it on once.
            )
        display.show(0, "starting")
        with suppress(ConnectionError):  # A driver that has died is found by `listen`.
            self.pipe.send_bytes(cloudpickle.dumps(briefing))

    def allow(self, share: ClusterShare) -> None:
        """Tell the driver what part of the cluster it may use from now on."""
        if share != self._share:
            self._share = share
            with suppress(ConnectionError):
                self.pipe.send(share)

    def listen(self) -> bool:
        """Show the driver's next message. Return False if there is none, because it has exited."""
        try:
            message = self.pipe.recv()
        except (EOFError, ConnectionError):
            return False
        if isinstance(message, Headway):
            self._display.show(message.share, message.text)
            return True
        if message.level >= logging.ERROR:
            self._last_error = message.text.splitlines()[-1]
        for line in message.text.splitlines():
            log.log(message.level, "%s: %s", self.assignment.treebank, line)
        return True

    def interrupt(self) -> None:
        """Do to the driver what Ctrl-C does to a single sweep."""
        self._process.terminate()

    def end(self, seconds: float) -> str | None:
        """Wait so long for the driver to exit, and then kill it. Return why it failed, or None if it did not."""
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(seconds)
        finally:
            self._process.kill()
            self.pipe.close()
            self._display.hide()
        status = self._process.wait()
        if status < 0:
            return f"its driver was ended by signal {-status}, perhaps for want of memory."
        return (self._last_error or f"its driver exited with status {status}.") if status else None
