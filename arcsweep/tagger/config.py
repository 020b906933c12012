"""The tagger's settings."""

from typing import Any, ClassVar

from pydantic import Field

from arcsweep.config import Config
from arcsweep.nn.portions import epoch_share


class TaggerConfig(Config):
    """The shape of the tagger's network, and how it is trained."""

    released_keys = "feature_dim hidden dropout feature_dropout learning_rate batch_words epochs min_steps"
    earlier_values: ClassVar[dict[str, Any]] = {"restyle_rate": 0.0}

    feature_dim: int = Field(default=32, ge=1, le=1024)  # The size of a spelling feature's vector.
    hidden: int = Field(default=192, ge=1, le=4096)  # The number of hidden units.
    dropout: float = Field(default=0.25, ge=0, le=0.95)  # The rate for the hidden units. The inputs get half of it.
    feature_dropout: float = Field(default=0.15, ge=0, le=0.95)  # The rate for a whole feature or pretrained vector.
    restyle_rate: float = Field(default=0.15, ge=0, le=1)  # The share of sentences that it sees in another style.
    learning_rate: float = Field(default=5e-3, gt=0, le=1)
    batch_words: int = Field(default=512, ge=4)  # A small corpus gets fewer, down to a quarter of this.
    epochs: int = Field(default=4, ge=1)
    min_steps: int = Field(default=200, ge=0)  # A tiny corpus gets more epochs, to take so many steps in all.
    vectors: bool = True  # Whether it reads the pretrained word vectors.

    def training_seconds(self, gold_words: int, labelled_words: int) -> float:
        """Predict one tagger's CPU time."""
        words = (gold_words + labelled_words) * epoch_share(gold_words, labelled_words)
        return max(self.epochs * words * 25e-6, self.min_steps * 4e-3)
