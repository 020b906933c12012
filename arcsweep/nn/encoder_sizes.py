"""The sizes of well-known encoders, from which the cost of a fit is predicted before anything is downloaded."""

from typing import NamedTuple


class EncoderSize(NamedTuple):
    """What an encoder's time and memory depend on."""

    layers: int
    width: int
    million_weights_a_layer: float
    pieces_a_word: float  # Roughly, in the languages that it is used for.
    useful_layers: int | None = None  # How many of its lowest layers parse as well as all do, if fewer do.

    def million_weights(self, kept_layers: int | None) -> float:
        """Return the millions of weights in its lowest layers, or with None, in all."""
        return self.million_weights_a_layer * min(kept_layers or self.layers, self.layers)

    @property
    def work_a_word(self) -> float:
        """The millions of multiplications that its useful layers make for a word."""
        return self.million_weights(self.useful_layers) * self.pieces_a_word

    @property
    def training_gigabytes(self) -> float:
        """About the most memory that a process takes to fine-tune its useful layers on a CPU."""
        return 1 + 0.08 * self.million_weights(self.useful_layers)


USUAL_SIZE = EncoderSize(6, 384, 1.8, 1.2)  # Any other encoder is taken to be like this, until a fit has been timed.
KNOWN_SIZES = {
    "sentence-transformers/all-MiniLM-L6-v2": USUAL_SIZE,
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": EncoderSize(12, 384, 1.8, 1.6),
    "FacebookAI/roberta-base": EncoderSize(12, 768, 7.1, 1.2, 8),
    "FacebookAI/xlm-roberta-base": EncoderSize(12, 768, 7.1, 1.6, 8),
    "FacebookAI/xlm-roberta-large": EncoderSize(24, 1024, 12.6, 1.6, 16),
    "answerdotai/ModernBERT-base": EncoderSize(22, 768, 5.0, 1.2, 16),
}


def size_of(encoder: str) -> EncoderSize:
    """Return the size of the encoder of this name, as far as that is known."""
    return KNOWN_SIZES.get(encoder, USUAL_SIZE)
