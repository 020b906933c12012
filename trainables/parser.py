"""Trains a parser of any family."""

import shutil
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from arcsweep.config import Config
from arcsweep.family import Fit, Parser, Training, capabilities, find_family, load_parser
from arcsweep.files.arrays import as_folder
from trainables.curve import Curve
from trainables.job import GPU_SHARES, TrialJob
from trainables.trial_data import TrialData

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
        started, curve = time.thread_time(), Curve(data, folder)
        for name in (PARSER_FOLDER, STATE_FOLDER):
            (folder / name).mkdir(exist_ok=True)
        for fit in self._fits(data, folder / STATE_FOLDER, device):
            outcome = {"progress": fit.progress, "metrics": fit.metrics, "history": curve.after(fit)}
            if fit.progress >= 1:  # Nothing continues it, and an optimiser's state is larger than its parser.
                shutil.rmtree(folder / STATE_FOLDER)
            if fit.progress >= self.until - 1e-9:
                fit.parser.save(folder / PARSER_FOLDER)
                judged, timed = data.evaluate(fit.parser), fit.parser
                if device != "cpu" and capabilities(self.family).parses_on_gpu:
                    timed = load_parser(self.family, folder / PARSER_FOLDER, data.vectors)
                yield outcome | judged | {"metrics": fit.metrics | data.speed(timed, time.thread_time() - started)}
                return
            yield outcome
        raise ValueError(f"the {self.family} family's `fit` ended before its progress reached 1.")

    def _fits(self, data: TrialData, state: Path, device: str) -> Iterator[Fit[Parser]]:
        family, labelled, files = find_family(self.family), replace(data.labelled), data.parent or data.encoder
        with as_folder(files.get() if files else {}) as copy:
            start = load_parser(self.family, copy, data.vectors, device) if data.parent else None
            if start and self.dataset.parent == "untouched":
                yield Fit(start, 1.0)
                return
            given = copy if data.encoder else None, labelled, labelled.words, start
            training = Training(data.train, data.vectors, self.seed, device, state, *given)
            for fit in family.fit(family.config_type(**self.config), training):
                if labelled and not labelled.read:
                    raise ValueError(
                        f"the {self.family} family has `can_be_taught`, but its `fit` read no model-labelled trees. "
                        "Train on `training.portions(rng)`, or on `training.sample()`."
                    )
                yield fit
