"""Runs a Serve application for as long as a block lasts, and stops it without dropping a request."""

import logging
import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from arcsweep.errors import InputError
from platform.cluster.connection import connect
from platform.serve.settings import STOP_SECONDS, endpoint

if TYPE_CHECKING:
    from ray.serve import Application
    from ray.serve.handle import DeploymentHandle

APPLICATION = "arcsweep"
POLL_SECONDS = 0.2  # How often stopping replicas are asked whether they have finished.
SEND_SECONDS = 1  # How long the proxy gets to pass on the last replies.


def check_port(host: str, port: int) -> None:
    """Refuse a port that is in use. Serve would share it with another Serve, and each would get half the requests."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # A server that has just ended is no obstacle.
            probe.bind((host, port))
    except OSError as error:
        raise InputError(f"{endpoint(host, port)} cannot be used: {error.strerror}. Change --port or --host.") from None


@contextmanager
def running(
    build: Callable[[], "Application"], host: str, port: int, address: str | None, notice_seconds: float = 0
) -> Iterator[None]:
    """Serve an application during the block. On the way out, the requests under way are finished.

    Args:
        build: Returns the application. It is called once Ray is connected, so it may import Ray.
        host: The address to listen on.
        port: The HTTP port.
        address: The Ray cluster to serve on. With None, a local Ray is started.
        notice_seconds: On the way out, how long `/ready` fails before new requests are refused too.
    """
    os.environ.setdefault("RAY_DEDUP_LOGS", "0")  # Ray would hold back a line that resembles an earlier one.
    # Serve's controller calls a part of Ray that is deprecated, and would say so at every start.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:This API is deprecated:DeprecationWarning:ray.runtime_context")
    with connect(address, worker_logs=True):
        from ray import serve

        logging.getLogger("ray.serve").addFilter(lambda record: record.levelno >= logging.WARNING)
        serve.start(
            http_options={"host": host, "port": port},
            logging_config={"log_level": "WARNING", "enable_access_log": False},
        )
        try:
            replicas = serve.run(build(), name=APPLICATION)
            try:
                yield
            finally:
                _drain(replicas, notice_seconds)
        finally:
            # A local Ray ends along with its proxy. Deleting the application first would make that proxy answer 404.
            if address:
                serve.delete(APPLICATION)


def _drain(replicas: "DeploymentHandle[Any]", notice_seconds: float) -> None:
    """Give notice, then refuse new requests and wait for the others. Serve's own way would drop the routes first."""
    from ray.serve.exceptions import DeploymentUnavailableError

    with suppress(TimeoutError, DeploymentUnavailableError):
        replicas.broadcast("give_notice").results(timeout_s=STOP_SECONDS, return_exceptions=True)
        time.sleep(notice_seconds)
        deadline = time.monotonic() + STOP_SECONDS
        # Every round tells the replicas again, because a new one may have started meanwhile.
        while (seconds_left := deadline - time.monotonic()) > 0:
            if _stop_admitting(replicas, seconds_left) == 0:
                break
            time.sleep(POLL_SECONDS)
    time.sleep(SEND_SECONDS)


def _stop_admitting(replicas: "DeploymentHandle[Any]", timeout_seconds: float) -> int:
    """Tell every replica to refuse new requests, and return the number that are still under way."""
    answers = replicas.broadcast("stop_admitting").results(timeout_s=timeout_seconds, return_exceptions=True)
    return sum(answer for answer in answers if isinstance(answer, int))  # A dead replica answers with an exception.
