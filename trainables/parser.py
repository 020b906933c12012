"""Trains a parser of any family."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from arcsweep.family import Training, find_family
from arcsweep.files import as_folder
from trainables.common import device
from trainables.job import Job, TrialData

PARSER_FOLDER, STATE_FOLDER = "parser", "state"


def train_parser(job: Job, data: TrialData, folder: Path) -> Iterator[dict[str, Any]]:
    family = find_family(job.family)
    for name in (PARSER_FOLDER, STATE_FOLDER):
        (folder / name).mkdir(exist_ok=True)
    with as_folder(data.encoder) as copy:
        encoder = copy if data.encoder else None
        training = Training(data.train, data.vectors, job.seed, device(), folder / STATE_FOLDER, encoder)
        for fit in family.fit(family.config_type(**job.config), training):
            outcome = {"progress": fit.progress, "metrics": fit.metrics, "history": fit.history}
            if fit.progress >= 1:  # Nothing continues it, and an optimiser's state is larger than its parser.
                shutil.rmtree(folder / STATE_FOLDER)
            if fit.progress >= job.until - 1e-9:
                fit.parser.save(folder / PARSER_FOLDER)
                yield outcome | data.measure(fit.parser, fit.metrics)
                return
            yield outcome
