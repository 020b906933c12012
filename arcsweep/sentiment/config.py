"""The sentiment models' settings."""

from typing import Literal

from pydantic import Field

from arcsweep.config import Config

Granularity = Literal["fine", "binary"]  # The task has all five ratings, or only negative and positive.
OptimiserName = Literal["adam", "adagrad", "sgd"]


class SentimentConfig(Config):
    """The shape of a sentiment network, and how it is trained.

    Tai, Socher and Manning used AdaGrad at a constant 0.05, batches of 25, a dropout of 0.5 and 10 epochs.
    """

    released_keys = (
        "model classes hidden dropout input_dropout sentence_weight word_weight optimiser learning_rate "
        "vector_optimiser vector_learning_rate schedule l2 batch_size epochs"
    )

    model: Literal["tree-lstm", "bag"] = "tree-lstm"
    classes: Granularity = "fine"
    hidden: int = Field(150, ge=1, le=4096)  # The size of the Tree-LSTM's memory, or of the bag's hidden layer.
    dropout: float = Field(0.3, ge=0, le=0.95)  # The rate for the states that the output layer reads.
    input_dropout: float = Field(0.25, ge=0, le=0.95)  # The rate for the word vectors.
    sentence_weight: float = Field(1.0, gt=0)  # The weight of a whole sentence in the loss. A phrase weighs 1.
    word_weight: float = Field(1.0, ge=0)  # The weight of a head word's own rating, which belongs to no node.
    optimiser: OptimiserName = "adam"
    learning_rate: float = Field(1e-2, gt=0, le=10)
    vector_optimiser: OptimiserName = "adam"
    vector_learning_rate: float = Field(8e-3, ge=0, le=100)
    schedule: Literal["linear", "constant"] = "linear"
    l2: float = Field(1e-4, ge=0)  # The penalty on all weights but the word vectors.
    batch_size: int = Field(64, ge=1)  # The number of sentences in a batch.
    epochs: int = Field(6, ge=1)
