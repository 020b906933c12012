"""Trains a sentiment model on one set of parses."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arcsweep.sentiment.config import SentimentConfig
from arcsweep.sentiment.forest import Forest
from arcsweep.vectors import Vectors
from trainables.common import device
from trainables.job import Job


@dataclass(frozen=True)
class SentimentData:
    train: Forest
    dev: Forest
    vectors: Vectors  # Of these words only.


def train_sentiment(job: Job, data: SentimentData, folder: Path) -> Iterator[dict[str, Any]]:
    """The checkpoint holds the model of the epoch that was best on dev."""
    from arcsweep.sentiment.training import fit  # It imports torch.

    (last,) = deque(fit(SentimentConfig(**job.config), data.train, data.dev, data.vectors, job.seed, device()), 1)
    last.best.save(folder)
    yield {"progress": 1.0, "metrics": last.metrics}
