"""Which of a sweep's trials is put forward for each alias."""

from typing import Any

from arcsweep.family import keeps_arcs
from platform.store.registry import BEST_MAPPER, CHAMPION, FASTEST, KEEPS_ARCS
from platform.sweep.engine.journal import Result
from platform.sweep.results.choice import Choice, grouped, mapping


def has_mapper(config: dict[str, Any]) -> bool:
    """Whether the model with this manifest's config gives unseen words vectors of their own."""
    return bool(config.get("mapper", {}).get("method", "unknown") != "unknown")


def contenders(candidates: list[Result], choice: Choice, domain: str) -> dict[str, Result]:
    """The best of the candidates that each alias admits. An alias that admits none is left out.

    `fastest` goes to the best of the fastest family. Within a family, speeds differ by little more than their noise.
    """
    families = grouped(candidates, lambda result: result.job.family)
    leaders = [choice.best(family, [domain]) for family in families.values()]
    mapped = mapping(candidates)
    parent = choice.spec.inputs.parent
    if parent and has_mapper(parent.manifest.config):
        mapped += [result for result in candidates if result.job.dataset.parent == "untouched"]
    admitted = {
        CHAMPION: candidates,
        FASTEST: [max(leaders, key=lambda result: result.speed)],
        BEST_MAPPER: mapped,
        KEEPS_ARCS: [result for result in candidates if keeps_arcs(result.job.family)],
    }
    return {alias: choice.best(results, [domain]) for alias, results in admitted.items() if results}
