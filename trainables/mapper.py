"""Fits a mapper, or one of its baselines, to a trained parser."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, Self, cast

from arcsweep.config import Config
from arcsweep.family import load_parser
from arcsweep.mapper.config import THRESHOLDS, MapperConfig
from arcsweep.mapper.mappable import Mappable
from trainables.job import GPU_SHARES, TrialJob
from trainables.parser import PARSER_FOLDER
from trainables.trial_data import TrialData


class FitMapper(TrialJob, frozen=True):
    """It has its parser's system, family, dataset and seed."""

    cost = 1

    stage: Literal["mapper"] = "mapper"
    parser: str  # Its key.
    thresholds: str

    @classmethod
    def on(cls, parser: TrialJob, config: dict[str, Any], thresholds: str) -> Self:
        shared = {name: getattr(parser, name) for name in ("system", "family", "dataset", "data", "seed")}
        return cls(**shared, config=config, parser=parser.key, thresholds=thresholds)

    def config_type(self) -> type[Config]:
        return MapperConfig

    def gpu_share(self) -> float:
        return GPU_SHARES["fit"] * (self.variant == "network")

    @property
    def base(self) -> str:
        return self.parser

    def on_base(self, key: str) -> Self:
        return self.but(parser=key)

    @property
    def variant(self) -> str:
        return str(self.config["method"])

    @property
    def league(self) -> tuple[object, ...]:
        return *super().league, self.parser, self.thresholds, self.variant

    def unused(self) -> set[str]:
        return MapperConfig.unused_by(self.variant)

    def train(self, data: TrialData, folder: Path, base: Path, device: str) -> Iterator[dict[str, Any]]:
        started = time.thread_time()
        parser = cast(Mappable, load_parser(self.family, base / PARSER_FOLDER, data.vectors))
        mapped = parser.fit_mapper(MapperConfig(**self.config), THRESHOLDS[self.thresholds], self.seed, device)
        (folder / PARSER_FOLDER).mkdir()
        mapped.save_mapping(folder / PARSER_FOLDER)
        yield data.evaluate(mapped) | {"progress": 1.0, "metrics": data.speed(mapped, time.thread_time() - started)}
