"""The transition parser's settings."""

from typing import Literal

from pydantic import Field

from arcsweep.config import Config
from arcsweep.nn.portions import epoch_share
from arcsweep.parsers.transition.system import NEAR_NODES, NODES

DEFAULT_PROJECTION = 48


class TransitionConfig(Config):
    """The transition parser's settings.

    Chen and Manning's own network has 200 hidden units, the cube activation and a dropout of 0.5.
    """

    released_keys = (
        "hidden activation tag_dim projection fixed_vectors spelling word_slots beam input_dropout dropout "
        "word_dropout min_count vector_scale learning_rate vector_learning_rate weight_decay batch_size epochs "
        "min_steps"
    )

    hidden: int = Field(300, ge=1, le=4096)
    activation: Literal["cube", "relu"] = "relu"
    # The size of the embeddings of tags and of labels. Those of words have the size of the pretrained vectors.
    tag_dim: int = Field(32, ge=1, le=1024)
    # If it is not 0, a word's trained vector is projected to this size.
    projection: int = Field(0, ge=0, le=1024)
    # Whether a projection of the word's pretrained vector is added to that of its trained one.
    fixed_vectors: bool = False
    # Whether vectors for the word's shape, prefixes and suffixes are added to its projected vector.
    spelling: bool = False
    word_slots: Literal["all", "near"] = "all"
    beam: int = Field(1, ge=1, le=16)
    input_dropout: float = Field(0.0, ge=0, le=0.95)
    dropout: float = Field(0.3, ge=0, le=0.95)
    # In training, a word that was seen n times becomes unknown with the probability this / (this + n).
    word_dropout: float = Field(0.25, ge=0)
    # The share of the training sentences that are put in another style, such as lower case.
    restyle_rate: float = Field(0.0, ge=0, le=1)
    # The threshold τp. Rarer words get no trained vector.
    min_count: int = Field(3, ge=1)
    # The root mean square that the initial vectors are scaled to.
    vector_scale: float = Field(0.5, gt=0, le=100)
    learning_rate: float = Field(2e-3, gt=0, le=1)
    # The learning rate of the word vectors, as a multiple of `learning_rate`.
    vector_learning_rate: float = Field(1.0, ge=0)
    weight_decay: float = Field(0.0, ge=0)
    # A batch has at most a hundredth of the training decisions, unless that is under 64.
    batch_size: int = Field(512, ge=1)
    epochs: int = Field(6, ge=1)
    # An epoch passes over a tiny corpus several times, so that the fit has this many steps in all.
    min_steps: int = Field(400, ge=0)
    # In fine-tuning, the share of the parent's weights that is averaged into the final ones.
    parent_share: float = Field(0.0, ge=0, le=1)

    def training_seconds(self, gold_words: int, labelled_words: int) -> float:
        """Predict a fit's CPU time, from its epochs and the size of its hidden layer."""
        words = (gold_words + labelled_words) * epoch_share(gold_words, labelled_words)
        return max(self.epochs * words * (50e-6 + 0.2e-6 * self.hidden), self.min_steps * 5e-3)

    @property
    def projected_dim(self) -> int:
        """The size that words are projected to, or 0. `fixed_vectors` and `spelling` need a projection."""
        if not self.projection and (self.fixed_vectors or self.spelling):
            return DEFAULT_PROJECTION
        return self.projection

    @property
    def word_nodes(self) -> list[int]:
        """The slots in which the network sees the word, and not only its tag."""
        return list(NEAR_NODES if self.word_slots == "near" else range(NODES))
