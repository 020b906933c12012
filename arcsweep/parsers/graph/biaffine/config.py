"""The biaffine parser's settings."""

import math
from typing import Any, ClassVar, Literal

from pydantic import Field

from arcsweep.config import Config
from arcsweep.decoders import Decoder
from arcsweep.nn.encoder_sizes import size_of
from arcsweep.nn.encoders import DEFAULT_ENCODERS
from arcsweep.nn.pieces import Pooling

# What training changes of the encoder: nothing, LoRA adapters beside its matrices, or all but its table of pieces.
Tuning = Literal["frozen", "adapters", "full"]
ADAPTER_RATE_SHARE = 0.4  # By default, adapters learn at this share of the rate of the layers above them.
LEAST_BATCHES = 50  # A small corpus gets smaller batches, so that a pass over it has this many.

# The seconds that each million of an encoder's weights cost in training, for one piece and for one step.
_COSTS_A_MILLION_WEIGHTS = {"frozen": (1.5e-5, 0), "adapters": (6.5e-5, 2e-3), "full": (8.5e-5, 6e-3)}
_PACKING_SECONDS = 0.3  # For each million weights. It includes loading and saving them.
# The layers above the encoder take this long to train on one word, for each unit of the encoder's width.
_UPPER_LAYER_SECONDS = 3e-4 / 384


class BiaffineConfig(Config):
    """The biaffine parser's settings. docs/reference/biaffine.md explains each key."""

    released_keys = (
        "encoder decoder pieces lstm arc_dim label_dim dropout tag_weight learning_rate encoder_learning_rate warm_up "
        "batch_words epochs min_steps"
    )
    earlier_values: ClassVar[dict[str, Any]] = {"skip_word_marks": False, "restyle_rate": 0.0}

    encoder: str = Field(DEFAULT_ENCODERS["cpu"], min_length=1)
    encoder_layers: int | None = Field(None, ge=1)
    mixed_layers: int = Field(1, ge=1, le=24)
    tuning: Tuning = "full"
    adapter_rank: int = Field(16, ge=1, le=256)
    all_scripts: bool = False
    decoder: Decoder | None = None
    pieces: int = Field(4, ge=1, le=16)
    pooling: Pooling = "first"
    skip_word_marks: bool = True
    lstm: int = Field(192, ge=1, le=2048)
    arc_dim: int = Field(256, ge=1, le=2048)
    label_dim: int = Field(128, ge=1, le=2048)
    dropout: float = Field(0.2, ge=0, le=0.95)
    restyle_rate: float = Field(0.1, ge=0, le=1)
    tag_weight: float = Field(0.5, gt=0)
    learning_rate: float = Field(2e-3, gt=0, le=1)
    encoder_learning_rate: float | None = Field(None, ge=0, le=1)
    encoder_rate_factor: float = Field(1.0, gt=0, le=100)
    warm_up: float = Field(0.08, gt=0, lt=1)
    batch_words: int = Field(400, ge=1)
    min_batch_words: int = Field(32, ge=1)
    epochs: int = Field(3, ge=1)
    min_steps: int = Field(900, ge=0)
    # In fine-tuning, the share of the parent's weights that is averaged into the final ones.
    parent_share: float = Field(0.0, ge=0, le=1)

    @property
    def is_frozen(self) -> bool:
        return self.tuning == "frozen" or self.encoder_learning_rate == 0

    def words_in_a_batch(self, words: int) -> int:
        """Return the size of a batch in a fit on so many words. It is at most `batch_words`."""
        return min(self.batch_words, max(words // LEAST_BATCHES, self.min_batch_words))

    def passes_an_epoch(self, steps_a_pass: int) -> int:
        """Return the number of passes over the trees in each epoch, which is 1 unless `min_steps` calls for more."""
        return max(1, math.ceil(self.min_steps / (self.epochs * steps_a_pass)))

    def training_seconds(self, gold_words: int, labelled_words: int) -> float:
        """Predict a fit's CPU time. A frozen encoder reads each word only once, and in 8-bit integers."""
        batch_words = self.words_in_a_batch(gold_words)
        steps_a_pass = math.ceil(gold_words / batch_words)
        words_trained = self.epochs * self.passes_an_epoch(steps_a_pass) * gold_words
        size = size_of(self.encoder)
        million_weights = size.million_weights(self.encoder_layers)
        of_a_piece, of_a_step = _COSTS_A_MILLION_WEIGHTS["frozen" if self.is_frozen else self.tuning]
        words_encoded = gold_words if self.is_frozen else words_trained
        of_encoder = of_a_piece * size.pieces_a_word * words_encoded + of_a_step * words_trained / batch_words
        of_upper_layers = _UPPER_LAYER_SECONDS * size.width * words_trained
        return million_weights * (of_encoder + _PACKING_SECONDS) + of_upper_layers

    def encoder_rate(self, width: int) -> float:
        """Return the learning rate of an encoder of this width, or of its adapters.

        Wider encoders need smaller steps. By default the rate is 2e-4 at a width of 384, and 5e-5 at 768.
        """
        if self.encoder_learning_rate is not None:
            return self.encoder_learning_rate
        share = ADAPTER_RATE_SHARE if self.tuning == "adapters" else min(0.1 * (384 / width) ** 2, 1)
        return self.learning_rate * share * self.encoder_rate_factor
