"""Runs a Serve application for as long as a block lasts."""

import logging
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from arcsweep.errors import InputError
from platform.cluster import connect
from platform.serve.settings import endpoint

if TYPE_CHECKING:
    from ray.serve import Application

APPLICATION = "arcsweep"


def check_port(host: str, port: int) -> None:
    """Serve would share a port with another Serve, and each would get half of the requests."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise InputError(f"{endpoint(host, port)} cannot be used: {cause}. Change --port or --host.") from None


@contextmanager
def running(build: Callable[[], "Application"], host: str, port: int, address: str | None) -> Iterator[None]:
    """On the way out, requests under way are finished. `build` may import Ray."""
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
            serve.run(build(), name=APPLICATION)
            yield
        finally:
            serve.delete(APPLICATION)
