"""Fits a mapper, or one of its baselines, to a trained parser."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, Literal, Self, cast

from arcsweep.config import Config
from arcsweep.family import load_parser
from arcsweep.mapper.config import THRESHOLDS, MapperConfig
from arcsweep.mapper.mappable import Mappable
from arcsweep.model.manifest import PARSER_FOLDER
from trainables.job import GPU_SHARES, TrialJob, Workload, Workplace
from trainables.trial_data import TrialData


def usual_mapper_seconds(workload: Workload) -> float:
    """Predict the CPU time of any mapper's trial, which goes mostly to parsing dev and to the words that it maps."""
    return 0.5 + workload.dev_words / 40_000 + workload.gold_words / 200_000


class FitMapper(TrialJob, frozen=True):
    """A trial that fits a mapper. It has its parser's system, family, dataset and seed.

    Attributes:
        parser: The key of the parser's job.
        thresholds: The name of a setting in `THRESHOLDS`.
    """

    stage: Literal["mapper"] = "mapper"
    parser: str
    thresholds: str

    @classmethod
    def on(cls, parser: TrialJob, config: dict[str, Any], thresholds: str) -> Self:
        """Return the job that fits a mapper with this config to the parser of another job."""
        return cls(
            system=parser.system,
            family=parser.family,
            dataset=parser.dataset,
            data=parser.data,
            seed=parser.seed,
            config=config,
            parser=parser.key,
            thresholds=thresholds,
        )

    def config_type(self) -> type[Config]:
        return MapperConfig

    def gpu_share(self) -> float:
        return GPU_SHARES["fit"] if self.variant == "network" else 0

    @property
    def base(self) -> str:
        return self.parser

    @property
    def needs(self) -> tuple[str, ...]:
        return (self.parser,)

    def needing(self, keys: Sequence[str]) -> Self:
        (key,) = keys
        return self.but(parser=key)

    @property
    def variant(self) -> str:
        return str(self.config["method"])

    @property
    def league(self) -> tuple[object, ...]:
        return *super().league, self.parser, self.thresholds, self.variant

    def unused(self) -> set[str]:
        return MapperConfig.unused_by(self.variant)

    def predicted_seconds(self, workload: Workload) -> float:
        return usual_mapper_seconds(workload)

    def train(self, data: TrialData, place: Workplace) -> Iterator[dict[str, Any]]:
        folder = place.folder
        base = place.needed / self.parser
        started = time.thread_time()
        parser = cast(Mappable, load_parser(self.family, base / PARSER_FOLDER, data.vectors))
        mapped = parser.fit_mapper(MapperConfig(**self.config), THRESHOLDS[self.thresholds], self.seed, place.device)
        (folder / PARSER_FOLDER).mkdir()
        mapped.save_mapping(folder / PARSER_FOLDER)
        scored = data.evaluate(mapped)
        speed = data.speed(mapped, time.thread_time() - started)
        size = data.size(base / PARSER_FOLDER, folder / PARSER_FOLDER)
        yield scored | {"progress": 1.0, "metrics": speed | size}
