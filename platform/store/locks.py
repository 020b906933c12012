"""A lock that holds across machines. It is an empty registered model, since MLflow has no other atomic operation."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from tenacity import Retrying, retry_if_not_result, wait_fixed

STALE_LOCK_SECONDS = 30  # A lock that is held for this long is taken to belong to a process that was killed.
_RETRY_SECONDS = 0.2


def create_model(client: MlflowClient, name: str, tags: dict[str, str]) -> bool:
    """Create a registered model, and return whether this call made it. Of any number that try at once, one does."""
    try:
        client.create_registered_model(name, tags)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
        return False
    return True


@contextmanager
def locked(client: MlflowClient, name: str) -> Iterator[None]:
    """Wait for the lock of this name, and hold it during the block, which should make only a few calls."""
    lock = f"arcsweep-lock.{name}"
    first_seen: dict[int, float] = {}  # When each holder was first found, by the time at which it made the lock.
    acquire = Retrying(
        retry=retry_if_not_result(bool),
        wait=wait_fixed(_RETRY_SECONDS),
        before_sleep=lambda _: _delete_if_stale(client, lock, first_seen),
    )
    acquire(create_model, client, lock, {})
    try:
        yield
    finally:
        client.delete_registered_model(lock)


def _delete_if_stale(client: MlflowClient, lock: str, first_seen: dict[int, float]) -> None:
    """Judge a lock's age by this machine's own clock, which may differ from the store's."""
    for model in client.search_registered_models(f"name = '{lock}'"):
        since = first_seen.setdefault(model.creation_timestamp, time.monotonic())
        if time.monotonic() - since > STALE_LOCK_SECONDS:
            client.delete_registered_model(lock)
