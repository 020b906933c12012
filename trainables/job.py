"""What a trial is given."""

import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel

from arcsweep.family import Parser, uses_gpu
from arcsweep.files import Arrays, digest
from arcsweep.model import parse_tagged
from arcsweep.scoring import tally
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors

Scores = dict[str, dict[str, float]]  # For each domain, "uas" and "las".


@dataclass(frozen=True)
class TrialData:
    """What all trials on one portion share through Ray's object store. It holds no test data."""

    train: Treebank
    dev: dict[str, Treebank]  # With the tags that parsers get.
    gold: dict[str, Treebank]
    vectors: Vectors  # Of these words only.
    encoder: Arrays = field(default_factory=dict)  # Its files.
    tagging_seconds: float = 0  # For all of `dev`.

    def score(self, parser: Parser) -> Scores:
        return {name: tally(self.gold[name], parse_tagged(parser, bank)[0]).scores() for name, bank in self.dev.items()}

    def measure(self, parser: Parser, metrics: dict[str, float]) -> dict[str, Any]:
        """The `scores` of a trial's outcome, and its `metrics` with the words a second that it tags and parses."""
        parse_tagged(parser, next(iter(self.dev.values())).select(np.array([0])))  # The first use loads and compiles.
        started, scores = time.thread_time(), self.score(parser)
        seconds = time.thread_time() - started + self.tagging_seconds
        words = sum(len(bank.heads) for bank in self.dev.values())
        return {"scores": scores, "metrics": metrics | {"words_per_second": words / seconds}}


class Portion(BaseModel, frozen=True):
    """What a parser learns from: vectors or an encoder, and the training sentences or a seeded subset of them."""

    vectors: str
    sentences: int | None = None
    subset: int = 0
    encoder: str | None = None
    teacher: str | None = None  # The parser, by its key, whose trees for the unlabelled text are added.


class Job(BaseModel, frozen=True):
    """One configuration, trained up to a share `until` of its schedule."""

    stage: str  # "parser", "mapper" or "sentiment".
    system: str  # A mapper has its parser's system, family and portion.
    family: str
    portion: Portion
    data: str  # A hash of what the trial is given.
    config: dict[str, Any]
    seed: int
    parser: str | None = None  # A mapper's parser, by its key.
    thresholds: str | None = None
    parses: str | None = None  # The parser or mapper that parsed a sentiment model's sentences, by its key.
    until: float = 1.0

    @cached_property
    def key(self) -> str:
        """A hash of the configuration's inputs. It is the same at every rung, and wherever the files lie."""
        return digest(self.model_dump(exclude={"until", "portion"}, exclude_defaults=True))

    @property
    def id(self) -> str:
        return f"{self.key}@{self.until:.3f}"

    @property
    def uses_gpu(self) -> bool:
        """The mapper's baselines, and families that do not say otherwise, are CPU work."""
        if self.stage == "parser":
            return uses_gpu(self.family)
        return self.stage != "mapper" or self.config["method"] == "network"

    def but(self, **changes: Any) -> "Job":
        """A changed copy. `model_copy` would carry the cached key over."""
        return Job(**self.model_dump() | changes)
