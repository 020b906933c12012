"""What a sweep will try, as it follows from its settings and its input."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from arcsweep.family import uses_gpu
from arcsweep.files import digest
from arcsweep.mapper.config import THRESHOLDS
from platform.sweep.inputs import Inputs
from platform.sweep.settings import Request, Settings
from search_spaces.sections import TRANSITION, Spaces
from trainables.job import Job, Portion

FIRST_RUNG = 1 / 3  # The share of its training after which the worse half of a batch of parsers stops.
ENCODER_COST = 6  # Roughly, of a fit over a small encoder beside a transition parser's.


@dataclass(frozen=True)
class Tuning:
    """One search over a system's space."""

    system: str
    portion: Portion
    fixed: dict[str, Any]


@dataclass(frozen=True)
class Plan:
    """A sweep that teaches has a second round, whose plan names the `teacher` and tries only what learns from it."""

    settings: Settings
    inputs: Inputs
    teacher: str | None = None

    @property
    def request(self) -> Request:
        return self.settings.request

    @cached_property
    def spaces(self) -> Spaces:
        return Spaces.check(self.settings.sections, "the search space")

    @property
    def refit(self) -> list[Job]:
        """The parser and the mapper to fit in place of any search."""
        return [job for job in self.settings.refit if not job.parses and job.portion.teacher == self.teacher]

    @property
    def teaches(self) -> bool:
        refit = self.settings.refit
        return bool(refit[-1].portion.teacher if refit else self.inputs.unlabelled)

    @property
    def is_last_round(self) -> bool:
        return bool(self.teacher) or not self.teaches

    @property
    def systems(self) -> list[str]:
        systems = [name for name in self.settings.trials if name in self.spaces.systems]
        return [name for name in systems if name == TRANSITION] if self.teacher else systems

    @cached_property
    def curve(self) -> list[Portion]:
        """The points of the learning curves, largest first."""
        sizes = [size for size in reversed(self.request.sizes) if size <= len(self.inputs.train)]
        return [
            Portion(vectors=self.inputs.whole.vectors, sentences=size, subset=subset)
            for size in ([] if self.settings.refit else sizes)
            for subset in range(self.request.subsets)
        ]

    @cached_property
    def tunings(self) -> list[Tuning]:
        """Curves are tuned at their two ends. Otherwise, each table of vectors and each τp has its own parsers."""
        counts = list(dict.fromkeys(THRESHOLDS[name].parser for name in self.spaces.thresholds))
        firsts, tunings = [portion for portion in self.curve if not portion.subset], []
        for system in self.systems:
            size = self.settings.sentences.get(system)
            portions = dict.fromkeys(firsts[:1] + firsts[-1:]) or [
                Portion(vectors=name, sentences=size, teacher=self.teacher) for name in self.inputs.tables
            ]
            if encoders := self.spaces.systems[system].encoders:  # One search covers them all.
                portions = [_over(encoders[0])]
            variants = [{"min_count": count} for count in counts] if system == TRANSITION else [{}]
            tunings += [Tuning(system, portion, fixed) for portion in portions for fixed in variants]
        return tunings

    @cached_property
    def mappings(self) -> list[tuple[str, str]]:
        """The tables of vectors and the settings of the thresholds that mappers are searched at."""
        return [
            (vectors, name)
            for vectors in self.inputs.tables
            for name in self.spaces.thresholds
            if "mapper" in self.settings.trials and self.inputs.has_pairs(vectors, THRESHOLDS[name].training)
        ]

    @property
    def portions(self) -> list[Portion]:
        planned = [*self.curve, *(tuning.portion for tuning in self.tunings)]
        planned += [_over(name) for system in self.systems for name in self.spaces.systems[system].encoders]
        return list(dict.fromkeys([job.portion for job in self.refit] or planned))

    @property
    def encoders(self) -> list[str]:
        return [portion.encoder for portion in self.portions if portion.encoder]

    @property
    def halves(self) -> bool:
        """Whether poor parsers stop early. On a curve they do not, so that all systems have the same budget."""
        return self.settings.search == "optuna" and not self.curve

    @property
    def uses_gpu(self) -> bool:
        families = any(uses_gpu(self.spaces.systems[name].family) for name in self.systems)
        return families or any(job.uses_gpu for job in self.settings.refit)

    def data_hash(self, portion: Portion) -> str:
        """It covers all that a trial on this portion is given. The seed draws subsets and trains the tagger."""
        hashes, request = self.settings.data, self.request
        if portion.encoder:
            return digest(hashes["train"], hashes["dev"], self.inputs.encoder(portion.encoder).digest)
        vectors = self.inputs.vectors(portion).digest
        taught = (portion.teacher, hashes["unlabelled"]) if portion.teacher else ()
        subset = portion.sentences, portion.subset, bool(request.sizes)
        tags = request.gold_tags or dict(self.spaces.tagger)
        return digest(hashes["train"], hashes["dev"], vectors, subset, request.seed, tags, *taught)

    def job(self, system: str, portion: Portion, config: dict[str, Any], until: float = 1.0) -> Job:
        portion = _over(config["encoder"]) if portion.encoder else portion
        return Job(
            stage="parser",
            system=system,
            family=self.spaces.systems[system].family,
            portion=portion,
            data=self.data_hash(portion),
            config=config,
            seed=self.request.seed,
            until=until,
        )

    def counts(self) -> dict[str, int]:
        """How many configurations the round tries, if one parser is the best on every domain."""
        trials, mapped = self.settings.trials, len(self.mappings)
        counts = dict.fromkeys(self.systems, 0)
        for tuning in self.tunings:
            counts[tuning.system] += trials[tuning.system]
        counts |= {"mapper": trials.get("mapper", 0) * mapped, "baseline": len(self.spaces.baselines) * mapped}
        # For each of two tasks, two models are tuned, and three systems run with each seed.
        sentiment = 2 * (2 * (self.spaces.sentiment.grid_size() - 1) + 3 * (1 + self.request.repeats))
        return counts | {"sentiment": sentiment if self.inputs.rated else 0}

    def share(self, portion: Portion) -> float:
        """Roughly what a fit on this portion costs, beside one on all the training sentences."""
        if portion.teacher and self.inputs.unlabelled:
            return 1 + len(self.inputs.unlabelled.bank.heads) / len(self.inputs.train.heads)
        return ENCODER_COST if portion.encoder else min((portion.sentences or math.inf) / len(self.inputs.train), 1)

    def fits(self) -> dict[str, float]:
        """Roughly how many whole fits each stage amounts to, in this round and any after it."""
        later = {} if self.is_last_round else replace(self, teacher="to be chosen").fits()
        counts, trials = self.counts(), self.settings.trials
        parsers = self.request.repeats + len(self.systems) * sum(map(self.share, self.curve))
        for tuning in self.tunings:
            count = trials[tuning.system]
            stopped = count // 2 if self.halves else 0
            parsers += (count - stopped * (1 - FIRST_RUNG)) * self.share(tuning.portion)
        mappers = counts["mapper"] + counts["baseline"]
        own = {
            "parser": max(parsers, 1),
            "mapper": mappers * self.share(Portion(vectors="", teacher=self.teacher)),
            "sentiment": counts["sentiment"],
        }
        return {stage: fits + later.get(stage, 0) for stage, fits in own.items()}


def _over(encoder: str) -> Portion:
    return Portion(vectors="none", encoder=encoder)
