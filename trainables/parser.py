"""Trains a parser of any family."""

import shutil
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from arcsweep.config import Config
from arcsweep.family import Training, capabilities, find_family, load_parser
from arcsweep.files import as_folder
from trainables.dataset import TrialData
from trainables.job import GPU_SHARES, TrialJob

PARSER_FOLDER, STATE_FOLDER = "parser", "state"


class FitParser(TrialJob, frozen=True):
    cost = 30

    stage: Literal["parser"] = "parser"

    def config_type(self) -> type[Config]:
        return find_family(self.family).config_type

    def gpu_share(self) -> float:
        able = capabilities(self.family)
        return able.trains_on_gpu * GPU_SHARES["fit with encoder" if able.has_encoder else "fit"]

    @property
    def league(self) -> tuple[object, ...]:
        return *super().league, self.config.get("min_count")

    def train(self, data: TrialData, folder: Path, base: Path, device: str) -> Iterator[dict[str, Any]]:
        family, labelled, started = find_family(self.family), replace(data.labelled), time.thread_time()
        for name in (PARSER_FOLDER, STATE_FOLDER):
            (folder / name).mkdir(exist_ok=True)
        with as_folder(data.encoder) as copy:
            encoder, state = copy if data.encoder else None, folder / STATE_FOLDER
            training = Training(data.train, data.vectors, self.seed, device, state, encoder, labelled, labelled.words)
            for fit in family.fit(family.config_type(**self.config), training):
                if labelled and not labelled.read:
                    raise ValueError(
                        f"the {self.family} family has `can_be_taught`, but its `fit` read no model-labelled trees. "
                        "Train on `training.portions(rng)`, or on `training.sample()`."
                    )
                outcome = {"progress": fit.progress, "metrics": fit.metrics, "history": fit.history}
                if fit.progress >= 1:  # Nothing continues it, and an optimiser's state is larger than its parser.
                    shutil.rmtree(folder / STATE_FOLDER)
                if fit.progress >= self.until - 1e-9:
                    fit.parser.save(folder / PARSER_FOLDER)
                    scores, timed = data.scores(fit.parser), fit.parser
                    if device != "cpu" and capabilities(self.family).parses_on_gpu:
                        timed = load_parser(self.family, folder / PARSER_FOLDER, data.vectors)
                    speed = data.speed(timed, time.thread_time() - started)
                    yield outcome | {"scores": scores, "metrics": fit.metrics | speed}
                    return
                yield outcome
        raise ValueError(f"the {self.family} family's `fit` ended before its progress reached 1.")
