"""Prometheus metrics. Ray gathers every replica's on each node, and `/metrics` passes on those about serving."""

import asyncio
from collections.abc import Iterable
from typing import Any

import aiohttp
import ray
from prometheus_client import Metric, generate_latest
from prometheus_client.parser import text_string_to_metric_families
from ray.util.metrics import Counter, Gauge
from starlette.exceptions import HTTPException

from platform.cluster.authentication import ray_auth_headers
from platform.serve.service import Service
from platform.serve.settings import endpoint

SCRAPE_SECONDS = 8  # How long a node may take to give its metrics.
_NAME_PREFIXES = ("ray_arcsweep_", "ray_serve_")  # The metrics about serving have names that start so.


class ReplicaMetrics:
    """The metrics that a replica adds to Serve's own counts of requests, latencies, batches, queues and replicas."""

    def __init__(self) -> None:
        self._words = Counter("arcsweep_words", "Words parsed, by their kind of vector.", ("domain", "vector"))
        self._model = Gauge("arcsweep_model", "1 for a model that is being served.", ("domain", "model"))
        self._problems = Gauge("arcsweep_problems", "Reasons why the served models are not the registry's.")
        self._last_served: set[tuple[str, str]] = set()

    def record(self, service: Service) -> None:
        """Take over the service's counts of words, and note which models it serves."""
        while service.word_counts:
            (domain, vector), count = service.word_counts.popitem()
            self._words.inc(count, {"domain": domain, "vector": vector})

        now_served = {(served.domain, served.version) for _, served in service.catalogue.listed()}
        for domain, version in now_served | self._last_served:
            is_served = (domain, version) in now_served
            self._model.set(int(is_served), {"domain": domain, "model": version})
        self._last_served = now_served
        self._problems.set(len(service.catalogue.problems))


async def scrape() -> bytes:
    """Return the whole cluster's metrics about serving. A node that does not answer, as while it starts, is skipped."""
    nodes = [node for node in await asyncio.to_thread(ray.nodes) if node["Alive"]]
    timeout = aiohttp.ClientTimeout(SCRAPE_SECONDS)
    async with aiohttp.ClientSession(timeout=timeout, headers=ray_auth_headers(), raise_for_status=True) as session:
        pages = await asyncio.gather(*(_fetch_page(session, node) for node in nodes))
    if not any(pages):
        raise HTTPException(503, "no node of the cluster gave its metrics. Try again shortly.")
    return generate_latest(_MergedPages(pages))


async def _fetch_page(session: aiohttp.ClientSession, node: dict[str, Any]) -> str:
    """Return all of one node's metrics as text, which is empty if the node does not answer."""
    address = endpoint(node["NodeManagerAddress"], node["MetricsExportPort"])
    try:
        async with session.get(f"http://{address}/metrics") as response:
            return await response.text()
    except (aiohttp.ClientError, TimeoutError):
        return ""


class _MergedPages:
    """A Prometheus collector of several nodes' metrics. It names each metric once, as the text format demands."""

    def __init__(self, pages: Iterable[str]) -> None:
        self._metrics: dict[str, Metric] = {}
        for page in pages:
            lines = [line for line in page.split("\n") if _is_about_serving(line)]
            for metric in text_string_to_metric_families("\n".join(lines)):
                if metric.name in self._metrics:
                    self._metrics[metric.name].samples += metric.samples
                else:
                    self._metrics[metric.name] = metric

    def collect(self) -> Iterable[Metric]:
        return self._metrics.values()


def _is_about_serving(line: str) -> bool:
    return line.removeprefix("# HELP ").removeprefix("# TYPE ").startswith(_NAME_PREFIXES)
