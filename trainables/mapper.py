"""Fits a mapper, or one of its baselines, to a trained transition parser."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from arcsweep.mapper.config import THRESHOLDS, MapperConfig
from arcsweep.transition.parser import TransitionParser
from trainables.common import device
from trainables.job import Job, TrialData
from trainables.parser import PARSER_FOLDER


def train_mapper(job: Job, data: TrialData, folder: Path) -> Iterator[dict[str, Any]]:
    """Starts from the parser's checkpoint. Its own holds only the files to lay over that."""
    parser = TransitionParser.load(folder / PARSER_FOLDER, data.vectors)
    mapped = parser.fit_mapper(MapperConfig(**job.config), THRESHOLDS[str(job.thresholds)], job.seed, device())
    for child in folder.iterdir():
        shutil.rmtree(child)
    (folder / PARSER_FOLDER).mkdir()
    mapped.save_mapping(folder / PARSER_FOLDER)
    yield {"progress": 1.0} | data.measure(mapped, {})
