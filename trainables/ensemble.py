"""Combines trained parsers into an ensemble."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Literal, Self

from arcsweep.config import Config
from arcsweep.evaluation.ensembles import pick_ensemble
from arcsweep.family import Parser, capabilities, load_parser
from arcsweep.model.manifest import PARSER_FOLDER
from arcsweep.parsers.ensemble.parser import EnsembleParser
from trainables.job import TrialJob, Workload, Workplace, parsing_gpu_share
from trainables.sizes import megabytes_in
from trainables.trial_data import SPEED, TrialData

# An ensemble is picked to be this much faster than the limit, since its own timing will differ from its members'.
_SPEED_MARGIN = 1.1


class EnsembleConfig(Config):
    """How an ensemble's members are picked."""

    # The dev sets to pick on. With none, every candidate is a member.
    domains: list[str] = []
    metric: Literal["las", "uas"] = "las"
    # The limits that it must keep. 0 sets none.
    least_speed: float = 0
    most_megabytes: float = 0


class FitEnsemble(TrialJob, frozen=True):
    """A trial that picks an ensemble's members on dev. Its checkpoint holds a copy of each.

    Attributes:
        candidates: The keys of the parsers' jobs, the best first. They have this job's trees and seed, and its
            vectors unless they have an encoder.
        candidates_family: The most demanding of their families.
    """

    stage: Literal["ensemble"] = "ensemble"
    candidates: tuple[str, ...]
    candidates_family: str

    def config_type(self) -> type[Config]:
        return EnsembleConfig

    def gpu_share(self) -> float:
        return parsing_gpu_share(self.candidates_family)

    @property
    def needs(self) -> tuple[str, ...]:
        return self.candidates

    def needing(self, keys: Sequence[str]) -> Self:
        return self.but(candidates=tuple(keys))

    def without_picking(self) -> Self:
        """Return the job in which every candidate is a member."""
        return self.but(config=self.config | {"domains": []})

    def predicted_seconds(self, workload: Workload) -> float:
        return usual_ensemble_seconds(workload, len(self.candidates), capabilities(self.candidates_family).has_encoder)

    def train(self, data: TrialData, place: Workplace) -> Iterator[dict[str, Any]]:
        started = time.thread_time()
        config = EnsembleConfig(**self.config)
        folders = {key: place.needed / key / PARSER_FOLDER for key in self.candidates}
        parsers = [load_parser(place.families[key], folders[key], data.vectors, place.device) for key in folders]
        if config.domains:
            sizes = [megabytes_in(folder) for folder in folders.values()]
            allows = partial(_keeps_limits, config, data.other_megabytes, sizes, _seconds_a_word(config, data, parsers))
            picked = pick_ensemble(
                parsers, data.gold, domains=config.domains, metric=config.metric, allows=allows, grammar=data.grammar
            )
            ensemble = picked.parser
            outcome = data.score(picked.held_out) | {"picked": picked.members}
        else:
            ensemble = EnsembleParser.of(parsers)
            outcome = data.evaluate(ensemble) | {"picked": list(range(len(parsers)))}

        saved = place.folder / PARSER_FOLDER
        saved.mkdir()
        ensemble.save(saved)
        on_cpu = ensemble if place.device == "cpu" else EnsembleParser.load(saved, data.vectors)
        speed = data.speed(on_cpu, time.thread_time() - started)
        yield outcome | {"progress": 1.0, "metrics": speed | data.size(saved)}


def holder_of_vectors(members: Sequence[TrialJob]) -> TrialJob:
    """Return the member whose table of vectors an ensemble has. If all have encoders, that table is empty."""
    return next((job for job in members if not job.dataset.encoder), members[0])


def usual_ensemble_seconds(workload: Workload, candidates: int, has_encoders: bool) -> float:
    """Predict the CPU time of picking among so many parsers. If any have an encoder, half are taken to."""
    of_encoders = candidates / 2 * (4 + workload.dev_words / 1_500) if has_encoders else 0
    return 2 + candidates * (0.3 + workload.dev_words / 12_000) + of_encoders


def _seconds_a_word(config: EnsembleConfig, data: TrialData, parsers: list[Parser]) -> list[float]:
    """Time each parser, if there is a limit on speed."""
    return [1 / data.speed(parser, 0)[SPEED] if config.least_speed else 0 for parser in parsers]


def _keeps_limits(
    config: EnsembleConfig, other_megabytes: float, sizes: list[float], seconds: list[float], members: list[int]
) -> bool:
    """Return whether an ensemble of these members is within the limits. Each candidate was found to be so alone."""
    megabytes = other_megabytes + sum(sizes[member] for member in members)
    is_small = not config.most_megabytes or megabytes <= config.most_megabytes
    is_fast = _SPEED_MARGIN * config.least_speed * sum(seconds[member] for member in members) <= 1
    return len(members) == 1 or (is_small and is_fast)
