"""The compact parser's settings."""

import math
from typing import Any, ClassVar

from pydantic import Field

from arcsweep.config import Config
from arcsweep.decoders import Decoder

# By default, a corpus of up to `SMALL_WORDS` words gets `SMALL_EPOCHS` epochs.
SMALL_WORDS = 48_400
SMALL_EPOCHS = 30

# These two bound a step's cost and a model's size, however much text there is.
MAX_WORDS = 20_000
MAX_FEATURES = 30_000

LEAST_BATCHES = 32  # A small corpus gets smaller batches, so that a pass over it has this many.
LEAST_WORDS = 32  # However small the corpus, its batches are not shrunk below this size.
STEPS_PER_ROOT = 6  # A step costs much the same at any small size, so a fit of n words needs only 6 √n steps.


class CompactConfig(Config):
    """The compact parser's settings. docs/reference/compact.md explains each key."""

    released_keys = (
        "word_dim ngrams lstm layers arc_dim label_dim decoder min_count dropout word_dropout spelling_dropout "
        "tag_weight learning_rate vector_learning_rate weight_decay batch_words epochs"
    )
    earlier_values: ClassVar[dict[str, Any]] = {"swap_rate": 0.0, "restyle_rate": 0.0}

    word_dim: int = Field(96, ge=1, le=1024)
    ngrams: int = Field(5, ge=0, le=8)
    lstm: int = Field(96, ge=1, le=1024)
    layers: int = Field(2, ge=1, le=8)
    arc_dim: int = Field(96, ge=1, le=1024)
    label_dim: int = Field(48, ge=1, le=1024)
    decoder: Decoder | None = None
    min_count: int = Field(3, ge=1)  # The threshold τp. Rarer words get no trained vector.
    dropout: float = Field(0.2, ge=0, le=0.95)
    word_dropout: float = Field(0.3, ge=0, le=0.95)
    spelling_dropout: float = Field(0.3, ge=0, le=0.95)
    swap_rate: float = Field(0.1, ge=0, le=1)
    restyle_rate: float = Field(0.1, ge=0, le=1)
    tag_weight: float = Field(1.0, gt=0)
    learning_rate: float = Field(1.2e-2, gt=0, le=1)
    vector_learning_rate: float = Field(0.2, ge=0)
    weight_decay: float = Field(0.12, ge=0)
    batch_words: int = Field(2_000, ge=1)
    epochs: int | None = Field(None, ge=1)
    # In fine-tuning, the share of the parent's weights that is averaged into the final ones.
    parent_share: float = Field(0.0, ge=0, le=1)

    def passes(self, gold_words: int, words: int) -> int:
        """Return the number of passes to make over `words` words, of which `gold_words` are not model-labelled.

        It falls with the square root of the gold words' share and, by default, with that of a large corpus's size.
        """
        epochs = self.epochs or SMALL_EPOCHS * math.sqrt(min(SMALL_WORDS / gold_words, 1))
        return math.ceil(epochs * math.sqrt(gold_words / words))

    def words_in_a_batch(self, words: int, passes: int) -> int:
        """Return the size of a batch in a fit of so many passes over so many words. It is at most `batch_words`."""
        for_least_batches = words // LEAST_BATCHES
        for_needed_steps = int(passes * words**0.5 / STEPS_PER_ROOT)
        return min(self.batch_words, max(for_least_batches, for_needed_steps, LEAST_WORDS))

    def training_seconds(self, gold_words: int, labelled_words: int) -> float:
        """Predict a fit's CPU time. A word and a step each have a fixed cost, and one for each weight of the BiLSTM.

        A step also updates the vector of every spelling feature, and a larger corpus has more of those.
        """
        words = gold_words + labelled_words
        passes = self.passes(gold_words, words)
        inputs = self.word_dim + 2 * self.lstm * (self.layers - 1)
        million_weights = 8 * self.lstm * (inputs + self.lstm * self.layers) / 1e6
        of_a_word = 45e-6 + 70e-6 * million_weights
        spelling_features = min(20 * words**0.6, MAX_FEATURES)
        of_a_step = 6e-3 + 17e-3 * million_weights + 3.5e-9 * spelling_features * self.word_dim
        steps = words / self.words_in_a_batch(words, passes)
        return passes * (words * of_a_word + steps * of_a_step)
