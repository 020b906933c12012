"""Widens a key's list or range at the end where its best value lies."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from arcsweep.errors import InputError
from arcsweep.family import find_family
from arcsweep.mapper.config import MapperConfig
from dashboards.report.searches import SystemSearch

END_SHARE = 0.1  # A value in this share of a range, at either end, counts as at that end.
MOST_FACTOR = 10  # On a log scale, an end moves by at most this factor.


@dataclass(frozen=True)
class Widening:
    """A wider list or range for a key."""

    end: str  # The end that moved: "bottom" or "top".
    values: list[float] | dict[str, Any]  # The list or range, as a space file has it.


@dataclass(frozen=True)
class _End:
    """One end of a list or range of numbers."""

    name: str  # "bottom" or "top".
    bound: str  # Its key in a range: "low" or "high".
    last: float  # The outermost value.
    inner: float  # The next value of a list, or the other end of a range.
    is_log: bool
    step: float | None

    def holds(self, value: float, share: float) -> bool:
        """Return whether a value lies within this share of the way from `last` to `inner`."""
        if self.is_log:
            limit = self.last * (self.inner / self.last) ** share
        else:
            limit = self.last + (self.inner - self.last) * share
        return bool(min(self.last, limit) <= value <= max(self.last, limit))

    def values_beyond(self) -> Iterator[float]:
        """Yield values past `last`, the furthest first. Each comes rounded too, for a key that takes whole numbers."""
        for reach in (1, 1 / 2, 1 / 4):
            moved = self._moved(reach)
            values = [moved] if self.step else [moved, round(moved)]
            for value in values:
                is_outside = (value - self.last) * (self.last - self.inner) > 0
                if is_outside and not (self.is_log and value == 0):
                    yield value

    def _moved(self, reach: float) -> float:
        """Return a round value beyond `last`, by this share of the distance from `inner` to `last`."""
        if self.is_log:
            factor = min(max(self.last / self.inner, 1 / MOST_FACTOR), MOST_FACTOR)
            value = self.last * factor**reach
        else:
            value = self.last + (self.last - self.inner) * reach
        if min(self.last, self.inner) >= 0:
            value = max(value, 0)
        if not self.step:
            return float(f"{value:.3g}")
        whole_steps = int((value - self.last) / self.step)
        return float(f"{self.last + whole_steps * self.step:.10g}")


def widen(search: SystemSearch, key: str) -> Widening | None:
    """Return a wider list or range for a key, or None if its best value is inside or its config allows no more."""
    given: Any = search.space.get(key)
    is_range = isinstance(given, dict)
    numbers = _distinct_numbers([given["low"], given["high"]] if is_range else given)
    if len(numbers) < 2:
        return None
    is_log = bool(given.get("log")) if is_range else numbers[0] > 0
    step = given.get("step") if is_range else None
    bottom = _End("bottom", "low", numbers[0], numbers[1], is_log, step)
    top = _End("top", "high", numbers[-1], numbers[-2], is_log, step)

    best = float(search.best.params[key])
    for end in (bottom, top):
        if not end.holds(best, END_SHARE if is_range else 0):
            continue
        value = _first_allowed(search, key, end.values_beyond())
        if value is not None:
            return Widening(end.name, given | {end.bound: value} if is_range else sorted([*numbers, value]))
    return None


def _distinct_numbers(values: object) -> list[float]:
    """Return the distinct items of a list of numbers in order, or none if it is anything else."""
    if isinstance(values, list) and all(type(value) in (int, float) for value in values):
        return sorted(set(values))
    return []


def _first_allowed(search: SystemSearch, key: str, values: Iterator[float]) -> float | None:
    """Return the first value that the search's config accepts for a key, in the type that the config gives it."""
    for value in values:
        try:
            config_type = MapperConfig if search.is_mappers else find_family(search.best.params["family"]).config_type
            allowed: float = getattr(config_type.check({key: value}, key), key)
        except InputError:  # The value is refused, or the family is no longer installed.
            continue
        return allowed
    return None
