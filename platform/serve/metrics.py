"""Prometheus metrics. Ray gathers every replica's on each node, and `/metrics` passes on those about serving."""

import asyncio
from collections.abc import Iterable

import aiohttp
import ray
from prometheus_client import Metric, generate_latest
from prometheus_client.parser import text_string_to_metric_families
from ray._private.authentication.http_token_authentication import get_auth_headers_if_auth_enabled
from ray.util.metrics import Counter, Gauge
from starlette.exceptions import HTTPException

from platform.serve.service import Service
from platform.serve.settings import endpoint

PREFIXES = ("ray_arcsweep_", "ray_serve_")
SCRAPE_SECONDS = 8


class Metrics:
    """Ours, beside Serve's own counts of requests, latencies, batches, queues and replicas."""

    def __init__(self) -> None:
        self._words = Counter("arcsweep_words", "Words parsed, by their kind of vector.", ("domain", "vector"))
        self._model = Gauge("arcsweep_model", "1 for a model that is being served.", ("domain", "model"))
        self._problems = Gauge("arcsweep_problems", "Reasons why the served models are not the registry's.")
        self._versions: set[tuple[str, str]] = set()

    def record(self, service: Service) -> None:
        while service.words:
            (domain, vector), count = service.words.popitem()
            self._words.inc(count, {"domain": domain, "vector": vector})
        versions = {(served.domain, served.version) for _, served in service.catalogue.listed()}
        for domain, version in versions | self._versions:
            self._model.set((domain, version) in versions, {"domain": domain, "model": version})
        self._versions = versions
        self._problems.set(len(service.catalogue.problems))


class _Merged:
    """The families of several nodes, each named once, as the exposition format demands."""

    def __init__(self, pages: Iterable[str]) -> None:
        self._families: dict[str, Metric] = {}
        for page in pages:
            wanted = (line for line in page.split("\n") if any(prefix in line[:25] for prefix in PREFIXES))
            for family in text_string_to_metric_families("\n".join(wanted)):
                if self._families.setdefault(family.name, family) is not family:
                    self._families[family.name].samples += family.samples

    def collect(self) -> Iterable[Metric]:
        return self._families.values()


async def scrape() -> bytes:
    """The metrics of the whole cluster. A node that does not answer, as while it starts, is left out."""
    nodes = [node for node in await asyncio.to_thread(ray.nodes) if node["Alive"]]
    timeout, rays_token = aiohttp.ClientTimeout(SCRAPE_SECONDS), get_auth_headers_if_auth_enabled({})
    async with aiohttp.ClientSession(timeout=timeout, headers=rays_token, raise_for_status=True) as session:

        async def fetch(host: str, port: int) -> str:
            try:
                async with session.get(f"http://{endpoint(host, port)}/metrics") as response:
                    return await response.text()
            except (aiohttp.ClientError, TimeoutError):
                return ""

        pages = await asyncio.gather(*(fetch(node["NodeManagerAddress"], node["MetricsExportPort"]) for node in nodes))
    if not any(pages):
        raise HTTPException(503, "no node of the cluster gave its metrics. Try again shortly.")
    return generate_latest(_Merged(pages))
