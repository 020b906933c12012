"""The biaffine parser's settings."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from arcsweep.config import Config
from arcsweep.decoders import Decoder
from arcsweep.nn.encoders import DEFAULT_ENCODERS


class BiaffineConfig(Config):
    """The biaffine parser's settings. docs/reference/biaffine.md explains each key."""

    released_keys = (
        "encoder decoder pieces lstm arc_dim label_dim dropout tag_weight learning_rate encoder_learning_rate warm_up "
        "batch_words epochs min_steps"
    )
    earlier_values: ClassVar[dict[str, Any]] = {"skip_word_marks": False, "restyle_rate": 0.0}

    encoder: str = Field(DEFAULT_ENCODERS["cpu"], min_length=1)
    encoder_layers: int | None = Field(None, ge=1)
    decoder: Decoder | None = None
    pieces: int = Field(4, ge=1, le=16)
    pooling: Literal["first", "ends"] = "first"
    skip_word_marks: bool = True
    lstm: int = Field(192, ge=1, le=2048)
    arc_dim: int = Field(256, ge=1, le=2048)
    label_dim: int = Field(128, ge=1, le=2048)
    dropout: float = Field(0.2, ge=0, le=0.95)
    restyle_rate: float = Field(0.1, ge=0, le=1)
    tag_weight: float = Field(0.5, gt=0)
    learning_rate: float = Field(2e-3, gt=0, le=1)
    encoder_learning_rate: float | None = Field(None, ge=0, le=1)
    warm_up: float = Field(0.08, gt=0, lt=1)
    batch_words: int = Field(400, ge=1)
    epochs: int = Field(3, ge=1)
    min_steps: int = Field(900, ge=0)
    # In fine-tuning, the share of the parent's weights that is averaged into the final ones.
    parent_share: float = Field(0.0, ge=0, le=1)

    def training_seconds(self, gold_words: int, labelled_words: int) -> float:
        """Predict a fit's CPU time, for an encoder of the default size. A frozen one reads each word only once."""
        words_trained = max(self.epochs * gold_words, self.min_steps * min(self.batch_words, gold_words / 50))
        if self.encoder_learning_rate == 0:
            return 3e-3 * gold_words + 0.4e-3 * words_trained
        return 1.5e-3 * words_trained

    def encoder_rate(self, width: int) -> float:
        """Return the learning rate of an encoder of this width.

        Wider encoders need smaller steps. By default the rate is 2e-4 at a width of 384, and 5e-5 at 768.
        """
        if self.encoder_learning_rate is None:
            return self.learning_rate * min(0.1 * (384 / width) ** 2, 1)
        return self.encoder_learning_rate
