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

from platform.serve import patches
from platform.serve.api import build_api
from platform.serve.catalogue import RegistryCatalogue, open_catalogue
from platform.serve.guard import Traffic
from platform.serve.ledger import Ledger
from platform.serve.metrics import Metrics
from platform.serve.service import Service
from platform.serve.settings import MAX_OPEN_REQUESTS, MAX_QUEUED_REQUESTS, STOP_SECONDS, Settings

METRICS_SECONDS = 1
LEDGER = "ledger"
LEDGER_SECONDS = 30  # How long a replica waits for the ledger.


def build(settings: Settings) -> serve.Application:
    """One deployment, each of whose replicas serves every domain."""
    options = deployment_options(settings)
    if not settings.models:
        ledger = DeploymentActorConfig(name=LEDGER, actor_class=ray.remote(Ledger), actor_options={"num_cpus": 0})
        options["deployment_actors"] = [ledger]
    deployment = serve.deployment(**options)
    application: serve.Application = deployment(serve.ingress()(Parser)).bind(settings)
    return application


def deployment_options(settings: Settings) -> dict[str, Any]:
    return {
        "ray_actor_options": {"num_gpus": settings.gpus_per_replica},
        "max_ongoing_requests": MAX_OPEN_REQUESTS,
        "max_queued_requests": MAX_QUEUED_REQUESTS,  # In each proxy, which so sheds what it cannot pass on in time.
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
    """The deployment's one ledger. It is looked up for each call, because Serve replaces an actor that has died."""

    def read(self, alias: str) -> dict[str, str]:
        return dict(ray.get(serve.get_deployment_actor(LEDGER).read.remote(alias), timeout=LEDGER_SECONDS))

    def update(self, alias: str, versions: dict[str, str]) -> None:
        ray.get(serve.get_deployment_actor(LEDGER).update.remote(alias, versions), timeout=LEDGER_SECONDS)


class Parser:
    """One replica."""

    def __init__(self, settings: Settings) -> None:
        patches.listen_on_the_node_address_only()
        patches.fetch_only_the_body()
        logger = logging.getLogger("platform.serve")
        logger.handlers, logger.propagate = [logging.StreamHandler()], False
        logger.setLevel(logging.INFO)
        # Serve compares the size of a batch, which we count in characters, with a number of requests.
        logging.getLogger("ray.serve").addFilter(lambda record: "will never achieve" not in str(record.msg))
        catalogue = open_catalogue(settings, "cuda" if settings.gpus_per_replica else "cpu", SharedLedger())
        self._settings, self._service, self._traffic = settings, Service(catalogue), Traffic()
        self._recording = asyncio.create_task(self._record_metrics())
        if isinstance(catalogue, RegistryCatalogue):
            threading.Thread(target=_follow, args=(catalogue, settings.poll_seconds), daemon=True).start()

    def __serve_build_asgi_app__(self) -> FastAPI:
        settings = self._settings
        token = settings.token.get_secret_value()
        return build_api(self._service, self._traffic, token, settings.allow_origins, settings.loopback_only)

    async def give_notice(self) -> None:
        """Fail `/ready` from now on, and go on serving."""
        self._traffic.leaving = True

    async def stop_admitting(self) -> int:
        """Refuse new requests from now on, and say how many are still under way."""
        self._traffic.stopping = True
        return self._traffic.requests

    async def _record_metrics(self) -> None:
        metrics = Metrics()
        while True:
            metrics.record(self._service)
            await asyncio.sleep(METRICS_SECONDS)


def _follow(catalogue: RegistryCatalogue, poll_seconds: float) -> None:
    while True:
        time.sleep(poll_seconds)
        catalogue.refresh()
