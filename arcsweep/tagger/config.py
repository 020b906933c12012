"""The tagger's settings."""

from pydantic import Field

from arcsweep.config import Config


class TaggerConfig(Config):
    feature_dim: int = Field(48, ge=1, le=1024)
    hidden: int = Field(256, ge=1, le=4096)
    dropout: float = Field(0.25, ge=0, le=0.95)
    feature_dropout: float = Field(0.15, ge=0, le=0.95)
    learning_rate: float = Field(5e-3, gt=0, le=1)
    batch_words: int = Field(512, ge=4)  # A small corpus gets a fiftieth of its words, down to a quarter of this.
    epochs: int = Field(4, ge=1)
    min_steps: int = Field(200, ge=0)  # A tiny corpus gets more epochs.
