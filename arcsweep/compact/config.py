"""The compact parser's settings."""

from pydantic import Field

from arcsweep.config import Config
from arcsweep.decoders import Decoder


class CompactConfig(Config):
    """See docs/compact.md."""

    word_dim: int = Field(96, ge=1, le=1024)
    ngrams: int = Field(5, ge=0, le=8)
    least: int = 3
    lstm: int = Field(96, ge=1, le=1024)
    layers: int = Field(2, ge=1, le=8)
    arc_dim: int = Field(96, ge=1, le=1024)
    label_dim: int = Field(48, ge=1, le=1024)
    decoder: Decoder | None = None
    min_count: int = Field(3, ge=1)  # τp.
    dropout: float = Field(0.3, ge=0, le=0.95)
    word_dropout: float = Field(0.3, ge=0, le=0.95)
    spelling_dropout: float = 0.2
    input_dropout: float = 0.3
    tag_weight: float = Field(0.5, gt=0)
    learning_rate: float = Field(4e-3, gt=0, le=1)
    vector_learning_rate: float = Field(1.0, ge=0)
    weight_decay: float = Field(0.01, ge=0)
    muon: float = 0
    forget: float = 0
    spread: float = 0.1
    batch_words: int = Field(2_000, ge=1)
    min_batches: int = 60
    epochs: int = Field(25, ge=1)
