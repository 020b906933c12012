"""Trains a sentiment model on one parser's trees, and tests it."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from arcsweep.config import Config
from arcsweep.sentiment.config import SentimentConfig
from arcsweep.sentiment.forest import Forest
from arcsweep.vectors import Vectors
from trainables.job import GPU_SHARES, TaskJob, TrialJob, Workload, Workplace
from trainables.shared import Shared
from trainables.storage import Checkpoint

SENTIMENT_SECONDS = 150  # Roughly the CPU time of a fit. The sentiment treebank has one size, whatever the corpus.


class FitSentiment(TrialJob, frozen=True):
    """A trial that trains a sentiment model, and keeps the epoch that is best on dev.

    Its data are the training forest, the dev forest and their words' vectors.
    """

    stage: Literal["sentiment"] = "sentiment"
    parses: str  # The key of the parser or mapper that parsed the sentences.

    def config_type(self) -> type[Config]:
        return SentimentConfig

    def gpu_share(self) -> float:
        return GPU_SHARES["fit"]

    @property
    def follows(self) -> str:
        return self.parses

    def predicted_seconds(self, workload: Workload) -> float:
        return SENTIMENT_SECONDS

    def train(self, data: tuple[Forest, Forest, Vectors], place: Workplace) -> Iterator[dict[str, Any]]:
        from arcsweep.sentiment.training import fit  # It imports torch.

        train, dev, vectors = data
        history = []
        for epoch in fit(SentimentConfig(**self.config), train, dev, vectors, self.seed, place.device):
            history.append({key: epoch.metrics[key] for key in ("loss", "dev_accuracy")})
        epoch.best.save(place.folder)
        yield {"progress": 1.0, "metrics": epoch.metrics, "history": history}


@dataclass(frozen=True)
class Classify(TaskJob[NDArray[np.bool_]]):
    """A task that tests a sentiment model. Its result, (n_sentences,), says whether each was classed rightly."""

    checkpoint: Checkpoint
    vectors: Shared[Vectors]
    sentences: Forest

    def run(self, device: str) -> NDArray[np.bool_]:
        from arcsweep.sentiment.classifier import SentimentClassifier  # It imports torch.

        with tempfile.TemporaryDirectory() as scratch:
            self.checkpoint.fetch(Path(scratch))
            return SentimentClassifier.load(Path(scratch), self.vectors.get()).correct(self.sentences)
