"""Which of a sweep's trials is put forward for each alias."""

from statistics import median
from typing import Any

from arcsweep.evaluation.speed import is_clearly_faster
from arcsweep.family import capabilities
from platform.store.registry import BEST_MAPPER, CHAMPION, FASTEST, KEEPS_ARCS
from platform.sweep.engine.journal import Result
from platform.sweep.results.choice import Choice, grouped, real_mappers
from trainables.dataset import UntouchedDataset


def has_mapper(config: dict[str, Any]) -> bool:
    """Return whether the model with this manifest's config gives unseen words vectors of their own."""
    return bool(config.get("mapper", {}).get("method", "unknown") != "unknown")


def of_fastest_families(candidates: list[Result]) -> list[Result]:
    """Return the trials of the fastest family, and of any family that is not clearly slower.

    Within a family, speeds differ by little more than their noise, so a family's speed is the median of its trials'.
    """
    families = grouped(candidates, lambda result: result.job.family)
    speeds = {family: median(result.speed for result in results) for family, results in families.items()}
    highest = max(speeds.values())
    return [result for result in candidates if not is_clearly_faster(highest, speeds[result.job.family])]


def contenders(candidates: list[Result], choice: Choice, domain: str) -> dict[str, Result]:
    """Return the best of the candidates that each alias admits. An alias that admits none is left out."""
    mapped = real_mappers(candidates)
    parent = choice.spec.inputs.parent
    if parent and has_mapper(parent.manifest.config):
        mapped += [result for result in candidates if isinstance(result.job.dataset, UntouchedDataset)]
    admitted = {
        CHAMPION: candidates,
        FASTEST: of_fastest_families(candidates),
        BEST_MAPPER: mapped,
        KEEPS_ARCS: [result for result in candidates if capabilities(result.job.family).keeps_arcs],
    }
    return {alias: choice.best(results, [domain]) for alias, results in admitted.items() if results}
