"""Moves out the end of a key's list or range at which its best value lies."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from arcsweep.errors import InputError
from arcsweep.family import find_family
from arcsweep.mapper.config import MapperConfig
from dashboards.report.searches import Search

END = 0.1  # The share of a range, at either end, in which a value counts as at that end.


def widened(search: Search, key: str) -> tuple[str, Any] | None:
    """That end's name, and the new list or range. None if the best is inside, or the config allows nothing beyond."""
    given: Any = search.space.get(key)
    is_range = isinstance(given, dict)
    values = [given["low"], given["high"]] if is_range else given
    if not (isinstance(values, list) and all(type(one) in (int, float) for one in values) and len(set(values)) > 1):
        return None
    values, best = sorted(set(values)), float(search.best.params[key])
    is_log, step = (given.get("log"), given.get("step")) if is_range else (values[0] > 0, None)
    for end, bound, (last, inner) in (("bottom", "low", values[:2]), ("top", "high", values[:-3:-1])):
        near = last * (inner / last) ** (END * is_range) if is_log else last + (inner - last) * END * is_range
        for value in _beyond(last, inner, is_log, step) if min(last, near) <= best <= max(last, near) else ():
            with suppress(InputError):  # The value is refused, or the family is no longer installed.
                config = MapperConfig if search.is_mappers else find_family(search.best.params["family"]).config_type
                value = getattr(config.check({key: value}, key), key)
                return end, given | {bound: value} if is_range else sorted([*values, value])
    return None


def _beyond(last: float, inner: float, is_log: bool, step: float | None) -> Iterator[float]:
    """Values past `last`, the furthest first. Each comes whole too, for a key that takes only whole numbers."""
    for reach in (1, 1 / 2, 1 / 4):
        further = last * min(max(last / inner, 0.1), 10) ** reach if is_log else last + (last - inner) * reach
        further = max(further, 0) if min(last, inner) >= 0 else further
        further = float(f"{last + int((further - last) / step) * step:.10g}" if step else f"{further:.3g}")
        for value in [further] if step else [further, round(further)]:
            if (value - last) * (last - inner) > 0 and (value or not is_log):
                yield value
