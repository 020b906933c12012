"""The values that a search may give to each key of one config."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from pydantic import Field, model_validator

from arcsweep.config import Config
from arcsweep.errors import InputError

MAX_GRID = 100_000


def as_list(written: object) -> list[Any]:
    """Return a list as it is, and any other value as a list of one."""
    return written if isinstance(written, list) else [written]


def without_rounding_error(value: float) -> float:
    """Round to ten digits, so that the third step of 0.1 is 0.3."""
    return float(f"{value:.10g}")


class Range(Config):
    """A range of numbers that includes both its ends. A grid needs `step` or `points`, and Optuna ignores `points`."""

    low: float
    high: float
    log: bool = False
    step: float | None = Field(None, gt=0)
    points: int | None = Field(None, ge=2, le=MAX_GRID)

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.low > self.high:
            raise ValueError(f"the range is empty: low, {self.low:g}, is above high, {self.high:g}")
        if self.log and self.low <= 0:
            raise ValueError("a log scale cannot reach zero. Raise low, or list the values, as in [0, 1e-3, 1e-2]")
        if self.step and (self.log or self.points):
            raise ValueError("step goes with neither log nor points")
        if self.step and (self.high - self.low) / self.step > MAX_GRID:
            raise ValueError(f"the step gives more than {MAX_GRID:,} values")
        return self

    def values(self) -> list[float]:
        """Return the values that a grid would try. A range with neither `step` nor `points` has none."""
        if self.step:
            whole_steps = int((self.high - self.low) / self.step + 1e-9)
            spaced = self.low + self.step * np.arange(whole_steps + 1)
        elif self.log:
            spaced = np.geomspace(self.low, self.high, self.points or 0)
        else:
            spaced = np.linspace(self.low, self.high, self.points or 0)
        return [without_rounding_error(value) for value in spaced]

    def allows(self, value: Any) -> bool:
        """Return whether Optuna could propose this value."""
        if self.step:
            return value is not None and without_rounding_error(value) in self.values()
        return value is not None and self.low <= value <= self.high


@dataclass(frozen=True)
class Space:
    """One section of a search space. The keys that it leaves out keep the config's defaults."""

    config_type: type[Config]
    # The file and the section, with which messages begin.
    where: str
    # Each key's choices or range. A key that is not searched has one choice.
    keys: dict[str, list[Any] | Range]

    @classmethod
    def check(cls, config_type: type[Config], written: object, where: str) -> Self:
        """Check a section as a user wrote it.

        Args:
            config_type: The config that the section sets. It must accept every value.
            written: A mapping in which each key has a value, a list of values, or a range.
            where: What begins the message of the `InputError` that is raised if it is wrong.
        """
        if not isinstance(written, dict):
            raise InputError(f"{where}: expected keys with values, such as `hidden: [200, 400]`.")
        keys: dict[str, list[Any] | Range] = {}
        for key, given in written.items():
            if isinstance(given, dict):
                keys[key] = _checked_range(config_type, key, given, where)
            else:
                keys[key] = _checked_choices(config_type, key, as_list(given), where)
        return cls(config_type, where, keys)

    def complete(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return the whole config, with defaults for the keys that `values` leaves out."""
        return self.config_type.check(values, self.where).model_dump()

    def resolved(self) -> dict[str, Any]:
        """Return every key of the config with its one value, its list or its range, as a space file would have it."""
        first_choices = {key: given[0] for key, given in self.keys.items() if isinstance(given, list)}
        section = self.complete(first_choices)
        for key, given in self.keys.items():
            if isinstance(given, Range):
                section[key] = given.model_dump(exclude_defaults=True)
            elif len(given) > 1:
                section[key] = given
        return section

    def values(self, key: str) -> list[Any]:
        """Return the values that a grid would try for a key. A range with neither `step` nor `points` has none."""
        given = self.keys[key]
        if not isinstance(given, Range):
            return given
        if self._takes_integers(key):
            return list(dict.fromkeys(round(value) for value in given.values()))
        return given.values()

    def axes(self) -> dict[str, list[Any]]:
        """Return the grid's values for each key, or raise `InputError` if a key has none."""
        axes = {key: self.values(key) for key in self.keys}
        for key, values in axes.items():
            if not values:
                raise InputError(
                    f"{self.where}: {key}: a grid needs `step` or `points` in a range, or a list of values."
                )
        return axes

    def grid_size(self) -> int:
        """Return the number of the grid's points, or raise `InputError` if there are too many."""
        size = math.prod(len(values) for values in self.axes().values())
        if size > MAX_GRID:
            raise InputError(f"{self.where}: the grid has {size:,} points, and the limit is {MAX_GRID:,}. Use Optuna.")
        return size

    def grid(self) -> Iterator[dict[str, Any]]:
        """Return the grid's points, each with only the space's keys. The last key changes fastest."""
        axes = self.axes()
        return (dict(zip(axes, point, strict=True)) for point in product(*axes.values()))

    def distributions(self) -> dict[str, BaseDistribution]:
        """Return the distribution from which Optuna draws each key."""
        return {key: self._distribution(key) for key in self.keys}

    def defaults(self) -> dict[str, Any]:
        """Return the config's own defaults, for the keys where the space allows them."""
        return self.allowed({key: self.config_type.model_fields[key].default for key in self.keys})

    def usual(self) -> dict[str, Any]:
        """Return the defaults that the space allows, and the first choice of each other key that has a list."""
        first_choices = {key: given[0] for key, given in self.keys.items() if isinstance(given, list)}
        return first_choices | self.defaults()

    def allowed(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return those of some values that the space has a key for, and that a search could give to that key."""
        allowed = {}
        for key, given in self.keys.items():
            if key in values and (given.allows(values[key]) if isinstance(given, Range) else values[key] in given):
                allowed[key] = values[key]
        return allowed

    def contains(self, config: dict[str, Any]) -> bool:
        """Return whether a search could propose a whole config, but for τp, which the sweep sets."""
        allowed = self.allowed(config)
        proposed = self.complete(allowed)
        is_same = all(config.get(key) == value for key, value in proposed.items() if key != "min_count")
        return is_same and len(allowed) == len(self.keys)

    def _distribution(self, key: str) -> BaseDistribution:
        given = self.keys[key]
        if isinstance(given, list):
            return CategoricalDistribution(given)
        high = given.values()[-1] if given.step else given.high
        if self._takes_integers(key):
            return IntDistribution(int(given.low), int(high), given.log, int(given.step or 1))
        return FloatDistribution(given.low, high, given.log, given.step)

    def _takes_integers(self, key: str) -> bool:
        return self.config_type.model_fields[key].annotation in (int, int | None)


def _checked_range(config_type: type[Config], key: str, written: dict[str, Any], where: str) -> Range:
    span = Range.check(written, f"{where}: {key}")
    # The second value shows a fractional step in a key that takes integers.
    second = span.values()[1:2] if span.step else []
    for value in [span.low, span.high, *second]:
        config_type.check({key: value}, where)
    return span


def _checked_choices(config_type: type[Config], key: str, choices: list[Any], where: str) -> list[Any]:
    """Return the distinct choices, each converted to the type that the config gives it."""
    if not choices:
        raise InputError(f"{where}: {key}: the list is empty. Give at least one value.")
    configs = [config_type.check({key: choice}, where) for choice in choices]
    return list(dict.fromkeys(getattr(config, key) for config in configs))
