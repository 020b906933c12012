"""The Ray Serve application. A Serve config names it as `import_path: platform.serve.application:build`."""

import asyncio
import logging
import threading
import time
from typing import Any

from fastapi import FastAPI
from ray import serve

from platform.serve import patches
from platform.serve.api import build_api
from platform.serve.catalogue import RegistryCatalogue, open_catalogue
from platform.serve.guard import Traffic
from platform.serve.metrics import Metrics
from platform.serve.service import Service
from platform.serve.settings import MAX_ONGOING_REQUESTS, MAX_QUEUED_REQUESTS, STOP_SECONDS, Settings

METRICS_SECONDS = 1


def build(settings: Settings) -> serve.Application:
    """One deployment, each of whose replicas serves every domain."""
    deployment = serve.deployment(**deployment_options(settings))
    application: serve.Application = deployment(serve.ingress()(Parser)).bind(settings)
    return application


def deployment_options(settings: Settings) -> dict[str, Any]:
    return {
        "ray_actor_options": {"num_gpus": settings.gpus_per_replica},
        "max_ongoing_requests": MAX_ONGOING_REQUESTS,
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
        catalogue = open_catalogue(settings, "cuda" if settings.gpus_per_replica else "cpu")
        self._settings, self._service, self._traffic = settings, Service(catalogue), Traffic()
        self._recording = asyncio.create_task(self._record_metrics())
        if following := [one for one in catalogue.by_alias.values() if isinstance(one, RegistryCatalogue)]:
            threading.Thread(target=_follow, args=(following, settings.poll_seconds), daemon=True).start()

    def __serve_build_asgi_app__(self) -> FastAPI:
        token = self._settings.token.get_secret_value()
        return build_api(self._service, self._traffic, token, self._settings.allow_origins)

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


def _follow(catalogues: list[RegistryCatalogue], poll_seconds: float) -> None:
    while True:
        time.sleep(poll_seconds)
        for catalogue in catalogues:
            catalogue.refresh()
