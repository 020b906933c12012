"""The Ray Serve application. A Serve config names it as `import_path: platform.serve.application:build`."""

import asyncio
import logging
import threading
import time
from typing import Any

import ray
from fastapi import FastAPI
from ray import serve
from ray.serve.config import DeploymentActorConfig

from platform.serve.api import build_api
from platform.serve.catalogue import RegistryCatalogue, open_catalogue
from platform.serve.guard import Traffic
from platform.serve.ledger import Ledger
from platform.serve.metrics import ReplicaMetrics
from platform.serve.replica_port import listen_on_the_node_address_only
from platform.serve.service import Service
from platform.serve.settings import MAX_OPEN_REQUESTS, MAX_QUEUED_REQUESTS, STOP_SECONDS, ServerSettings

DEPLOYMENT = "Parser"  # Serve configs and the labels of Serve's metrics use this name.
LEDGER_ACTOR = "ledger"
LEDGER_SECONDS = 30  # How long a replica waits for the ledger to answer.
METRICS_SECONDS = 1  # How often a replica records its metrics.


def build(settings: ServerSettings) -> serve.Application:
    """Build the application. It has one deployment, each of whose replicas serves every domain."""
    options = deployment_options(settings)
    if not settings.models:
        ledger = DeploymentActorConfig(name=LEDGER_ACTOR, actor_class=ray.remote(Ledger), actor_options={"num_cpus": 0})
        options["deployment_actors"] = [ledger]
    ingress = serve.ingress()(Replica)
    deployment = serve.deployment(name=DEPLOYMENT, **options)(ingress)
    application: serve.Application = deployment.bind(settings)
    return application


def deployment_options(settings: ServerSettings) -> dict[str, Any]:
    """Return the arguments of `serve.deployment` that set the replicas' resources, limits and scaling."""
    return {
        "ray_actor_options": {"num_gpus": settings.gpus_per_replica},
        "max_ongoing_requests": MAX_OPEN_REQUESTS,
        # This queue is in each proxy. Its limit makes the proxy shed requests that it cannot pass on in time.
        "max_queued_requests": MAX_QUEUED_REQUESTS,
        "autoscaling_config": {
            "min_replicas": settings.min_replicas,
            "max_replicas": settings.max_replicas,
            "target_ongoing_requests": 4,
            "look_back_period_s": 15,
            "upscale_delay_s": 5,
            "downscale_delay_s": settings.idle_seconds,
        },
        "health_check_period_s": 2,
        "graceful_shutdown_wait_loop_s": 0.5,
        "graceful_shutdown_timeout_s": STOP_SECONDS,
        "logging_config": {"log_level": "WARNING", "enable_access_log": False},
    }


class SharedLedger(Ledger):
    """A replica's view of the deployment's one ledger, which is an actor.

    The actor is looked up for each call, because Serve replaces one that has died.
    """

    def read(self, alias: str) -> dict[str, str]:
        actor = serve.get_deployment_actor(LEDGER_ACTOR)
        return dict(ray.get(actor.read.remote(alias), timeout=LEDGER_SECONDS))

    def update(self, alias: str, versions: dict[str, str]) -> None:
        actor = serve.get_deployment_actor(LEDGER_ACTOR)
        ray.get(actor.update.remote(alias, versions), timeout=LEDGER_SECONDS)


class Replica:
    """One process of the server. It holds every model, answers requests, and follows the registry."""

    def __init__(self, settings: ServerSettings) -> None:
        listen_on_the_node_address_only()
        _log_to_stderr()
        device = "cuda" if settings.gpus_per_replica else "cpu"
        catalogue = open_catalogue(settings, device, SharedLedger())
        self._settings = settings
        self._service = Service(catalogue)
        self._traffic = Traffic()
        self._metrics_task = asyncio.create_task(self._record_metrics())
        if isinstance(catalogue, RegistryCatalogue):
            threading.Thread(target=_follow_registry, args=(catalogue, settings.poll_seconds), daemon=True).start()

    def __serve_build_asgi_app__(self) -> FastAPI:
        """Return the HTTP interface. Serve calls this after `__init__`.

        This hook is public: the documentation of `serve.ingress` requires it of a class that is given no application.
        """
        settings = self._settings
        token = settings.token.get_secret_value()
        return build_api(self._service, self._traffic, token, settings.allow_origins, settings.loopback_only)

    async def give_notice(self) -> None:
        """Fail `/ready` from now on, and go on serving."""
        self._traffic.leaving = True

    async def stop_admitting(self) -> int:
        """Refuse new requests from now on, and return the number that are still under way."""
        self._traffic.stopping = True
        return self._traffic.requests

    async def _record_metrics(self) -> None:
        metrics = ReplicaMetrics()
        while True:
            metrics.record(self._service)
            await asyncio.sleep(METRICS_SECONDS)


def _log_to_stderr() -> None:
    """Write the server's log to the replica's stderr, which Ray passes on to the driver."""
    logger = logging.getLogger("platform.serve")
    logger.handlers = [logging.StreamHandler()]
    logger.propagate = False
    logger.setLevel(logging.INFO)


def _follow_registry(catalogue: RegistryCatalogue, poll_seconds: float) -> None:
    while True:
        time.sleep(poll_seconds)
        catalogue.refresh()
