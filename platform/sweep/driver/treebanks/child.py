"""The program that drives one treebank's sweep for a run. Its argument is the number of its pipe to the run."""

import logging
import os
import sys
import threading
import time
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection

from arcsweep.errors import InputError
from platform.cluster import connection
from platform.sweep.driver import run_planned
from platform.sweep.driver.launch import INTERRUPTED, RESUMABLE, SweepInterrupted
from platform.sweep.driver.treebanks.process import Briefing, Headway, Remark
from platform.sweep.engine.share import ClusterShare

log = logging.getLogger("platform.sweep")


class _LineToRun(logging.Handler):
    """Sends the log and the progress to the run, which shows them. It implements `Display`."""

    def __init__(self, pipe: Connection) -> None:
        super().__init__()
        self._pipe = pipe
        self._sending = threading.Lock()

    def emit(self, record: logging.LogRecord) -> None:
        self._send(Remark(record.levelno, self.format(record)))

    def show(self, share: float, text: str) -> None:
        self._send(Headway(share, text))

    def hide(self) -> None:
        """The trials are over, but the sweep keeps its bar until its process exits."""
        self.show(1, "testing and registering")

    def _send(self, message: Remark | Headway) -> None:
        with self._sending, suppress(ConnectionError):  # If the run has gone, `_follow` ends this process.
            self._pipe.send(message)


def main(pipe: Connection) -> int:
    """Run the sweep that the run asks for, and return the exit status."""
    line = _LineToRun(pipe)
    for logger in map(logging.getLogger, ("arcsweep", "platform")):
        logger.addHandler(line)
        logger.setLevel(logging.INFO)
        logger.propagate = False
    try:
        _sweep(pipe, line)
    except SweepInterrupted as interruption:  # The run says how to resume, once for all its sweeps.
        if interruption.status != INTERRUPTED:
            log.error("%s", interruption.fault)
        return interruption.status
    except InputError as error:
        log.error("%s", error)
        return RESUMABLE
    except Exception:
        log.exception("The sweep has failed.")
        return RESUMABLE
    return 0


def _sweep(pipe: Connection, line: _LineToRun) -> None:
    briefing: Briefing = pipe.recv()
    share: ClusterShare = pipe.recv()
    threading.Thread(target=_follow, args=(pipe, share), daemon=True).start()
    with ExitStack() as connections:
        connections.enter_context(connection.accept(briefing.ray))
        planner, planned = briefing.planner.plan(briefing.assignment, briefing.deadline - time.time(), connections)
        run_planned(planner, planned, share, line)


def _follow(pipe: Connection, share: ClusterShare) -> None:
    """Keep the share as the run sets it. If the run has been killed, end as abruptly, which a journal survives."""
    with suppress(EOFError, ConnectionError):
        while True:
            latest: ClusterShare = pipe.recv()
            share.cores = latest.cores
            share.gpus = latest.gpus
    os._exit(RESUMABLE)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        sys.exit(main(Connection(int(sys.argv[1]))))
    sys.exit(INTERRUPTED)
