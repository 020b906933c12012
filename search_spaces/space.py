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


class Range(Config):
    """Both ends are included. A grid needs `step` or `points`; Optuna ignores `points`."""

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
        if self.step:
            spaced = self.low + self.step * np.arange(int((self.high - self.low) / self.step + 1e-9) + 1)
        else:
            spaced = (np.geomspace if self.log else np.linspace)(self.low, self.high, self.points or 0)
        return [float(f"{value:.10g}") for value in spaced]


@dataclass(frozen=True)
class Space:
    config_type: type[Config]
    where: str
    keys: dict[str, list[Any] | Range]

    @classmethod
    def check(cls, config_type: type[Config], written: object, where: str) -> Self:
        """Each key is a value, a list of values, or a range. Every value must be one that the config accepts."""
        if not isinstance(written, dict):
            raise InputError(f"{where}: expected keys with values, such as `hidden: [200, 400]`.")
        keys: dict[str, list[Any] | Range] = {}
        for key, given in written.items():
            if isinstance(given, dict):
                keys[key] = span = Range.check(given, f"{where}: {key}")
                for value in [span.low, span.high, *(span.values()[1:2] if span.step else [])]:
                    config_type.check({key: value}, where)
            else:
                choices = given if isinstance(given, list) else [given]
                if not choices:
                    raise InputError(f"{where}: {key}: the list is empty. Give at least one value.")
                keys[key] = list(
                    dict.fromkeys(getattr(config_type.check({key: value}, where), key) for value in choices)
                )
        return cls(config_type, where, keys)

    def complete(self, values: dict[str, Any]) -> dict[str, Any]:
        """The whole config, with defaults for the keys that the space leaves out."""
        return self.config_type.check(values, self.where).model_dump()

    def resolved(self) -> dict[str, Any]:
        """Every key with its one value, its list or its range."""
        keys = {
            key: given.model_dump(exclude_defaults=True) if isinstance(given, Range) else given[1:] and given
            for key, given in self.keys.items()
        }
        single = {key: given[0] for key, given in self.keys.items() if isinstance(given, list)}
        return self.complete(single) | {key: given for key, given in keys.items() if given}

    def _is_whole(self, key: str) -> bool:
        return self.config_type.model_fields[key].annotation in (int, int | None)

    def values(self, key: str) -> list[Any]:
        """Those that a grid would try. A range with neither `step` nor `points` has none."""
        values = given.values() if isinstance(given := self.keys[key], Range) else given
        return list(dict.fromkeys(map(round, values))) if self._is_whole(key) else values

    def axes(self) -> dict[str, list[Any]]:
        axes = {key: self.values(key) for key in self.keys}
        for key, values in axes.items():
            if not values:
                raise InputError(
                    f"{self.where}: {key}: a grid needs `step` or `points` in a range, or a list of values."
                )
        return axes

    def grid_size(self) -> int:
        size = math.prod(map(len, self.axes().values()))
        if size > MAX_GRID:
            raise InputError(f"{self.where}: the grid has {size:,} points, and the limit is {MAX_GRID:,}. Use Optuna.")
        return size

    def grid(self) -> Iterator[dict[str, Any]]:
        axes = self.axes()
        return (dict(zip(axes, point, strict=True)) for point in product(*axes.values()))

    def distributions(self) -> dict[str, BaseDistribution]:
        return {key: self._distribution(key, given) for key, given in self.keys.items()}

    def _distribution(self, key: str, given: list[Any] | Range) -> BaseDistribution:
        if isinstance(given, list):
            return CategoricalDistribution(given)
        high = given.values()[-1] if given.step else given.high
        if self._is_whole(key):
            return IntDistribution(int(given.low), int(high), given.log, int(given.step or 1))
        return FloatDistribution(given.low, high, given.log, given.step)

    def defaults(self) -> dict[str, Any]:
        """The config's own defaults, for the keys where the space allows them."""
        allowed = {}
        for key, given in self.keys.items():
            value = self.config_type.model_fields[key].default
            if isinstance(given, Range) and not given.step:
                inside = value is not None and given.low <= value <= given.high
            else:
                inside = value in (given.values() if isinstance(given, Range) else given)
            if inside:
                allowed[key] = value
        return allowed
