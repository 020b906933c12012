"""Runs a Serve application for as long as a block lasts."""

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
POLL_SECONDS = 0.2
SEND_SECONDS = 1  # For the proxy to pass on the last replies.


def check_port(host: str, port: int) -> None:
    """Serve would share a port with another Serve, and each would get half of the requests."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise InputError(f"{endpoint(host, port)} cannot be used: {cause}. Change --port or --host.") from None


@contextmanager
def running(
    build: Callable[[], "Application"], host: str, port: int, address: str | None, notice_seconds: float = 0
) -> Iterator[None]:
    """On the way out, `/ready` fails. After the notice, new requests are refused and those under way are finished.

    `build` may import Ray.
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
            if address:  # Our own Ray ends with its proxy, which would answer 404 once the application had gone.
                serve.delete(APPLICATION)


def _drain(replicas: "DeploymentHandle[Any]", notice_seconds: float) -> None:
    """Serve's own way drops the routes first. The replicas are asked again and again, as one may start meanwhile."""
    from ray.serve.exceptions import DeploymentUnavailableError

    with suppress(TimeoutError, DeploymentUnavailableError):
        replicas.broadcast("give_notice").results(timeout_s=STOP_SECONDS, return_exceptions=True)
        time.sleep(notice_seconds)
        deadline = time.monotonic() + STOP_SECONDS
        while (left := deadline - time.monotonic()) > 0:
            answers = replicas.broadcast("stop_admitting").results(timeout_s=left, return_exceptions=True)
            if not any(isinstance(requests, int) and requests for requests in answers):  # A dead replica has none.
                break
            time.sleep(POLL_SECONDS)
    time.sleep(SEND_SECONDS)
