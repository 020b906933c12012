"""Joins a Ray cluster, or starts a private local one.

Ray reads its settings when it is imported, so import it only inside `connect`.
"""

import logging
import os
import secrets
import site
import socket
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from arcsweep.errors import InputError
from platform.cluster.scratch import scratch

_CONNECT_SECONDS = 10
# Ray reads its token once in a process, so every local Ray that this process starts must have the same.
_LOCAL_TOKEN = secrets.token_hex(32)
_private_rays: list[Path] = []  # The folder of the local Ray that `connect` has started, while there is one.

_DRIVER_SETTINGS = {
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
_LOCAL_SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # This makes the node's address loopback.
    "RAY_AUTH_MODE": "token",  # Without a token, whoever reaches a Ray port can run code.
    "RAY_worker_niceness": "0",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


def local_cores() -> int:
    """Count the cores that this process may use. Under Slurm or in a container, that can be fewer than there are."""
    from joblib import cpu_count

    usable = int(cpu_count())
    granted = os.environ.get("SLURM_CPUS_PER_TASK", "")  # Not every site enforces this with an affinity.
    if granted.isdecimal() and int(granted) > 0:
        return min(usable, int(granted))
    return usable


def local_memory() -> int:
    """Return the bytes of memory that this machine has, or its container."""
    import psutil

    total = int(psutil.virtual_memory().total)
    with suppress(OSError, ValueError):  # The file is missing, or says `max`.
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def cores() -> int:
    """Count the cores that the connected cluster has at present."""
    import ray

    return int(ray.cluster_resources().get("CPU", 0))


@contextmanager
def connect(address: str | None, worker_logs: bool = False) -> Iterator[None]:
    """Stay connected to Ray for as long as the block lasts.

    If this process has already initialised Ray, that Ray is used as it is, whatever the arguments, and is left running.

    Args:
        address: A head's `HOST:PORT`, or `auto`. With None, a local Ray is started, and it ends with the block.
        worker_logs: Whether what workers print is printed here too.
    """
    os.environ.update(_DRIVER_SETTINGS)
    if is_connected():
        yield
        return
    if not address:
        os.environ.update(_LOCAL_SETTINGS, RAY_AUTH_TOKEN=_LOCAL_TOKEN)
    import ray

    with ExitStack() as stack:
        if address:
            _join(address, worker_logs)
        else:
            _private_rays.append(stack.enter_context(scratch()))
            stack.callback(_private_rays.clear)
            _start_local(_private_rays[0], worker_logs)
        stack.callback(ray.shutdown)
        yield


@dataclass(frozen=True)
class Invitation:
    """What a child process needs, beside the environment that it inherits, to use the Ray that its parent does."""

    address: str
    private_folder: Path | None  # The folder of a local Ray that `connect` started.
    runtime_env: dict[str, Any]  # What a program gave `ray.init` for its workers.


def invitation() -> Invitation:
    """Return an invitation to the Ray that is connected."""
    import ray

    context = ray.get_runtime_context()
    is_submitted = "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ  # A job's own runtime environment is inherited.
    runtime_env = {} if is_submitted else dict(context.runtime_env)
    return Invitation(context.gcs_address, next(iter(_private_rays), None), runtime_env)


@contextmanager
def accept(invited: Invitation) -> Iterator[None]:
    """Stay connected to the parent process's Ray for as long as the block lasts."""
    import ray

    with ExitStack() as stack:
        if invited.private_folder:
            _private_rays.append(invited.private_folder)
            stack.callback(_private_rays.clear)
        _join(invited.address, worker_logs=False, runtime_env=invited.runtime_env or None)
        stack.callback(ray.shutdown)
        yield


def is_joined() -> bool:
    """Return whether the Ray that is connected may be a cluster. It is not if `connect` started it."""
    return is_connected() and not _private_rays


def is_connected() -> bool:
    """Return whether Ray is initialised in this process, without importing it."""
    ray = sys.modules.get("ray")
    return ray is not None and bool(ray.is_initialized())


def _join(address: str, worker_logs: bool, runtime_env: dict[str, Any] | None = None) -> None:
    import ray
    from ray.exceptions import AuthenticationError

    if "://" in address:
        raise InputError(
            f"{address} is not a head's HOST:PORT. From outside a cluster, use `ray job submit`, "
            "and leave out --address and RAY_ADDRESS."
        )
    try:
        head = urlsplit(f"//{address}")
        if head.port:  # If nothing listens there, Ray would go on trying for a quarter of an hour.
            socket.create_connection((head.hostname, head.port), _CONNECT_SECONDS).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=worker_logs, runtime_env=runtime_env)
    except (AuthenticationError, OSError, ValueError) as error:
        raise InputError(f"the Ray cluster at {address} cannot be joined: {error}") from None


def _start_local(folder: Path, worker_logs: bool) -> None:
    """Start a Ray whose processes have `folder` as their home and as their temporary folder."""
    import ray

    # A head asks cloud metadata addresses where it is running, unless this file is in its home.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    variables = {
        "HOME": str(folder),
        "TMPDIR": str(folder),
        "RAY_TMPDIR": str(folder),
        "PYTHONUSERBASE": site.getuserbase(),  # Workers must still find packages installed in the real home.
    }
    with _environment(variables):
        ray.init(
            "local",
            num_cpus=local_cores(),
            include_dashboard=False,
            logging_level=logging.ERROR,
            log_to_driver=worker_logs,
        )


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables for a block. Afterwards the whole environment is as it was before."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
