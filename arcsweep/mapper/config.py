"""A mapper's settings, and the counts that say which words it learns from and which it maps."""

import math
from typing import Literal, NamedTuple

from pydantic import Field

from arcsweep.config import Config

# The keys that each baseline reads, beside `method`.
_BASELINE_KEYS = {"linear": {"l2", "numbers"}, "knn": {"neighbours", "numbers"}, "untouched": {"numbers"}}


class MapperConfig(Config):
    """A mapper's settings. `method` names the paper's network or one of its baselines."""

    released_keys = "method alpha l1 l2 hidden layers activation residual dropout iterations neighbours numbers"

    method: Literal["network", "linear", "knn", "untouched", "unknown"] = "network"
    # The weight of the absolute error in the loss. The squared error gets the rest.
    alpha: float = Field(0.5, ge=0, le=1)
    l1: float = Field(0.0, ge=0)
    l2: float = Field(0.1, ge=0)
    hidden: int = Field(400, ge=1, le=16_384)
    layers: int = Field(1, ge=0, le=16)
    activation: Literal["hardtanh", "tanh", "sigmoid", "relu"] = "hardtanh"
    residual: bool = False
    # The share of hidden units that are dropped. Each word keeps one mask throughout the fit.
    dropout: float = Field(0.0, ge=0, le=0.95)
    iterations: int = Field(40, ge=1)
    neighbours: int = Field(3, ge=1)
    # A word, such as `ten`, that a parser reads in place of any number that has no vector.
    numbers: str = ""

    @classmethod
    def unused_by(cls, method: str) -> set[str]:
        """Return the keys that a method does not read."""
        if method == "network":
            return {"neighbours"}
        return set(cls.model_fields) - {"method", *_BASELINE_KEYS.get(method, ())}


class Thresholds(NamedTuple):
    """Three limits on a word's count in the training data.

    Attributes:
        parser: τp. Rarer words share the unknown vector while the parser trains.
        training: τt. The mapper learns from words that are at least this frequent.
        mapping: τm. Rarer words are mapped.
    """

    parser: int
    training: int
    mapping: float


THRESHOLDS = {
    "t1": Thresholds(1, 1, 1),
    "t3": Thresholds(3, 3, 3),
    "t5": Thresholds(5, 5, 5),
    "tinf": Thresholds(5, 5, math.inf),
}
