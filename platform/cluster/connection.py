"""Joins a Ray cluster, or starts a private local one.

Ray reads its settings when it is imported, so import it only inside `connect`.
"""

import logging
import os
import secrets
import site
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partialmethod
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

from arcsweep.errors import InputError
from platform.cluster.scratch import scratch

_KNOCK_SECONDS = 10

_DRIVER = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    # The journal is the record, so Tune need not write its own.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "3600",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_WARN_THRESHOLD_S": "600",
    "TUNE_WARN_EXCESSIVE_EXPERIMENT_CHECKPOINT_SYNC_THRESHOLD_S": "0",
}
_LOCAL = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # The node's address is loopback.
    "RAY_AUTH_MODE": "token",  # Whoever reaches a Ray port can run code.
    "RAY_worker_niceness": "0",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


def local_cores() -> int:
    """The cores that this process may use, which under Slurm or in a container can be fewer than the machine's."""
    from joblib import cpu_count

    usable, granted = int(cpu_count()), os.environ.get("SLURM_CPUS_PER_TASK", "")  # Not every site sets an affinity.
    return min(usable, int(granted) or usable) if granted.isdecimal() else usable


def cores() -> int:
    """Those of the cluster that is connected, as it is now."""
    import ray

    return int(ray.cluster_resources().get("CPU", 0))


@contextmanager
def connect(address: str | None, worker_logs: bool = False) -> Iterator[None]:
    """With `worker_logs`, what workers print is printed here too."""
    os.environ.update(_DRIVER if address else _DRIVER | _LOCAL | {"RAY_AUTH_TOKEN": secrets.token_hex(32)})
    import ray
    from ray._private.parameter import RayParams
    from ray.exceptions import AuthenticationError

    with ExitStack() as stack:
        if address:
            if "://" in address:
                raise InputError(
                    f"{address} is not a head's HOST:PORT. From outside a cluster, use `ray job submit`, "
                    "and leave out --address and RAY_ADDRESS."
                )
            try:
                if (head := urlsplit(f"//{address}")).port:  # Ray would go on trying for a quarter of an hour.
                    socket.create_connection((head.hostname, head.port), _KNOCK_SECONDS).close()
                ray.init(address, logging_level=logging.ERROR, log_to_driver=worker_logs)
            except (AuthenticationError, OSError, ValueError) as error:
                raise InputError(f"the Ray cluster at {address} cannot be joined: {error}") from None
        else:
            folder = str(stack.enter_context(scratch()))
            # A head asks cloud metadata addresses where it is running, unless this file is in its home.
            Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
            # `ray.init` has no way to leave out these two processes: an autoscaler, and a reader of workers' logs.
            lean = partialmethod(RayParams.__init__, no_monitor=True, include_log_monitor=worker_logs)
            with (
                patch.dict(os.environ, HOME=folder, TMPDIR=folder, PYTHONUSERBASE=site.getuserbase()),
                patch.object(RayParams, "__init__", lean),
            ):
                ray.init(
                    "local",
                    num_cpus=local_cores(),
                    include_dashboard=False,
                    logging_level=logging.ERROR,
                    log_to_driver=worker_logs,
                    _temp_dir=folder,
                )
        stack.callback(ray.shutdown)
        yield
