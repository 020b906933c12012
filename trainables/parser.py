"""Trains a parser of any family."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from arcsweep.family import Training, find_family
from trainables.common import device
from trainables.job import Job, TrialData

PARSER_FOLDER, STATE_FOLDER = "parser", "state"


def train_parser(job: Job, data: TrialData, folder: Path) -> Iterator[dict[str, Any]]:
    family = find_family(job.family)
    for name in (PARSER_FOLDER, STATE_FOLDER):
        (folder / name).mkdir(exist_ok=True)
    training = Training(data.train, data.vectors, job.seed, device(), folder / STATE_FOLDER)
    for fit in family.fit(family.config_type(**job.config), training):
        outcome = {"progress": fit.progress, "metrics": fit.metrics, "history": fit.history}
        if fit.progress >= job.until - 1e-9:
            fit.parser.save(folder / PARSER_FOLDER)
            yield outcome | {"scores": data.score(fit.parser)}
            return
        yield outcome
