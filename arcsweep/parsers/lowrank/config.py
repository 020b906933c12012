"""The settings of the low-rank parser and of the MST parser."""

from typing import Literal

from pydantic import Field

from arcsweep.config import Config
from arcsweep.decoders import Decoder


class LowRankConfig(Config):
    """The low-rank parser's settings. docs/reference/low-rank.md explains each key."""

    released_keys = (
        "decoder matrix_budget feature_budget vector_scale direction_scale margin tree_loss temperature steps "
        "corrections power_iterations tolerance constraint eta_cost"
    )

    decoder: Decoder = "eisner"
    matrix_budget: float = Field(1.0, ge=0)
    feature_budget: float = Field(1.0, gt=0)
    vector_scale: float = Field(0.0, ge=0)
    direction_scale: float = Field(1.5, ge=0)
    margin: float = Field(5.0, ge=0)
    tree_loss: bool = True
    temperature: float = Field(2.0, gt=0)
    steps: int = Field(16, ge=1)
    corrections: int = Field(4, ge=1)
    power_iterations: int = Field(10, ge=2)
    tolerance: float = Field(0.05, ge=0)
    constraint: Literal["separate", "joint"] = "separate"
    eta_cost: float = Field(1.0, gt=0)

    def budgets(self, n_heads: int) -> tuple[float, float]:
        """Return the bounds on η's length and on `A`'s nuclear norm, for a corpus where this many words have heads."""
        eta_budget = self.feature_budget * 0.37 * n_heads**0.5
        matrix_budget = self.matrix_budget * 0.025 * n_heads**0.7
        return eta_budget, matrix_budget

    def training_seconds(self, gold_words: int, labelled_words: int) -> float:
        """Predict a fit's CPU time. It learns from no model-labelled words."""
        return gold_words * (0.4e-3 + 0.12e-3 * self.steps)


class MstConfig(Config):
    """The MST parser's settings. docs/reference/low-rank.md explains each key."""

    released_keys = "decoder labelled epochs max_step label_scale temperature"

    decoder: Decoder = "eisner"
    labelled: bool = False
    epochs: int = Field(10, ge=1)
    max_step: float = Field(0.002, gt=0)
    label_scale: float = Field(1.0, gt=0)
    temperature: float = Field(0.25, gt=0)

    def training_seconds(self, gold_words: int, labelled_words: int) -> float:
        """Predict a fit's CPU time. It learns from no model-labelled words."""
        return gold_words * (0.3e-3 + 0.04e-3 * self.epochs)
