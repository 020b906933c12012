"""A mapper's settings."""

import math
from typing import Literal, NamedTuple

from pydantic import Field

from arcsweep.config import Config


class MapperConfig(Config):
    """`method` is the paper's network or one of its baselines. `linear` reads only `l2`, `knn` only `neighbours`."""

    released_keys = "method alpha l1 l2 hidden layers activation residual dropout iterations neighbours numbers"

    method: Literal["network", "linear", "knn", "untouched", "unknown"] = "network"
    alpha: float = Field(0.5, ge=0, le=1)  # The weight of absolute error; squared error gets the rest.
    l1: float = Field(0.0, ge=0)
    l2: float = Field(0.1, ge=0)
    hidden: int = Field(400, ge=1, le=16_384)
    layers: int = Field(1, ge=0, le=16)
    activation: Literal["hardtanh", "tanh", "sigmoid", "relu"] = "hardtanh"
    residual: bool = False
    dropout: float = Field(0.0, ge=0, le=0.95)  # Of hidden units. Each word keeps one mask throughout the fit.
    iterations: int = Field(40, ge=1)
    neighbours: int = Field(3, ge=1)
    numbers: str = ""  # A word, such as `ten`, that a parser reads in place of any number that has no vector.

    @classmethod
    def unused_by(cls, method: str) -> set[str]:
        """The keys that a method does not read."""
        baselines = {"linear": {"l2", "numbers"}, "knn": {"neighbours", "numbers"}, "untouched": {"numbers"}}
        return {"neighbours"} if method == "network" else {*cls.model_fields} - {"method", *baselines.get(method, ())}


class Thresholds(NamedTuple):
    """Counts in the training data: τp, τt and τm."""

    parser: int  # Rarer words share the unknown vector while the parser trains.
    training: int  # The mapper learns from words at least this frequent.
    mapping: float  # Rarer words are mapped.


THRESHOLDS = {
    "t1": Thresholds(1, 1, 1),
    "t3": Thresholds(3, 3, 3),
    "t5": Thresholds(5, 5, 5),
    "tinf": Thresholds(5, 5, math.inf),
}
