"""The transition parser's settings."""

from typing import Literal

from pydantic import Field

from arcsweep.config import Config
from arcsweep.parsers.transition.system import NEAR_NODES, NODES


class TransitionConfig(Config):
    """Chen and Manning's own network has 200 hidden units, the cube activation and a dropout of 0.5."""

    released_keys = (
        "hidden activation tag_dim projection fixed_vectors spelling word_slots beam input_dropout dropout "
        "word_dropout min_count vector_scale learning_rate vector_learning_rate weight_decay batch_size epochs "
        "min_steps"
    )

    hidden: int = Field(300, ge=1, le=4096)
    activation: Literal["cube", "relu"] = "relu"
    tag_dim: int = Field(32, ge=1, le=1024)  # Of tags and of labels. Words have their vectors' size.
    projection: int = Field(0, ge=0, le=1024)  # If not 0, a word's vector is projected to this size,
    fixed_vectors: bool = False  # and its pretrained vector likewise, and added,
    spelling: bool = False  # and so are vectors for its shape, prefixes and suffixes.
    word_slots: Literal["all", "near"] = "all"
    beam: int = Field(1, ge=1, le=16)
    input_dropout: float = Field(0.0, ge=0, le=0.95)
    dropout: float = Field(0.3, ge=0, le=0.95)
    word_dropout: float = Field(0.25, ge=0)  # A word seen n times becomes unknown with probability this / (this + n).
    min_count: int = Field(3, ge=1)  # τp.
    vector_scale: float = Field(0.5, gt=0, le=100)  # The root mean square that the initial vectors are scaled to.
    learning_rate: float = Field(2e-3, gt=0, le=1)
    vector_learning_rate: float = Field(1.0, ge=0)  # As a multiple of `learning_rate`.
    weight_decay: float = Field(0.0, ge=0)
    batch_size: int = Field(512, ge=1)  # At most a hundredth of the training decisions, unless that is under 64.
    epochs: int = Field(6, ge=1)
    min_steps: int = Field(400, ge=0)  # On a tiny corpus, an epoch passes over it several times to reach this in all.

    @property
    def projected_dim(self) -> int:
        """The additions need a projection, so they bring one if none is named."""
        return self.projection or 48 * (self.fixed_vectors or self.spelling)

    @property
    def word_nodes(self) -> list[int]:
        return list(NEAR_NODES if self.word_slots == "near" else range(NODES))
