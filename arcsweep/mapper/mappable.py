"""What a parser provides if a sweep can fit mappers to it."""

from pathlib import Path
from typing import Protocol, Self

from arcsweep.family import Parser, WordMapping
from arcsweep.mapper.config import MapperConfig, Thresholds


class Mappable(Parser, WordMapping, Protocol):
    """A parser whose family has the capability `takes_mapper`."""

    def fit_mapper(self, config: MapperConfig, thresholds: Thresholds, seed: int, device: str) -> Self:
        """Return the same parser with a newly fitted mapper."""

    def save_mapping(self, folder: Path) -> None:
        """Write only the files in which the mappers of one parser differ."""
