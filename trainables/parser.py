"""Trains a parser of any family."""

import shutil
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from arcsweep.config import Config
from arcsweep.family import Costed, Fit, Parser, Training, capabilities, find_family, load_parser
from arcsweep.files.arrays import Arrays, as_folder
from arcsweep.model.manifest import PARSER_FOLDER
from arcsweep.treebank import concatenate
from trainables.curve import Curve
from trainables.dataset import UntouchedDataset
from trainables.job import GPU_SHARES, TrialJob, Workload, Workplace
from trainables.shared import Shared
from trainables.trial_data import TrialData

STATE_FOLDER = "state"  # The folder of a checkpoint that holds what is needed to go on training.
_UNKNOWN_SECONDS_A_WORD = 5e-4  # The cost of training that is assumed for a family that does not predict its own.
_BOOKKEEPING_SHARE = 0.1  # What curves, checkpoints and timing add to training.


class FitParser(TrialJob, frozen=True):
    """A trial that trains a parser, and scores and times it on dev."""

    stage: Literal["parser"] = "parser"

    def config_type(self) -> type[Config]:
        return find_family(self.family).config_type

    def gpu_share(self) -> float:
        abilities = capabilities(self.family)
        if not abilities.trains_on_gpu:
            return 0
        return GPU_SHARES["fit with encoder" if abilities.has_encoder else "fit"]

    @property
    def league(self) -> tuple[object, ...]:
        return *super().league, self.config.get("min_count")

    def predicted_seconds(self, workload: Workload) -> float:
        scoring = 1 + workload.dev_words / 20_000
        if isinstance(self.dataset, UntouchedDataset):
            return scoring
        config = self.config_type().model_construct(**self.config)
        if isinstance(config, Costed):
            training = config.training_seconds(workload.gold_words, workload.labelled_words)
        else:
            training = _UNKNOWN_SECONDS_A_WORD * (workload.gold_words + workload.labelled_words)
        return scoring + (1 + _BOOKKEEPING_SHARE) * training

    def train(self, data: TrialData, place: Workplace) -> Iterator[dict[str, Any]]:
        folder = place.folder
        started = time.thread_time()
        curve = Curve(data, folder)
        (folder / PARSER_FOLDER).mkdir(exist_ok=True)
        (folder / STATE_FOLDER).mkdir(exist_ok=True)
        for fit in self._fits(data, place):
            outcome = {"progress": fit.progress, "metrics": fit.metrics, "history": curve.after(fit)}
            if fit.progress >= 1:  # Nothing continues it, and an optimiser's state is larger than its parser.
                shutil.rmtree(folder / STATE_FOLDER)
            if not self.is_done_at(fit.progress):
                yield outcome
                continue
            fit.parser.save(folder / PARSER_FOLDER)
            scored = data.evaluate(fit.parser)
            on_cpu = fit.parser
            if capabilities(self.family).parses_on_gpu:  # What is timed is the parser as it would ship.
                on_cpu = load_parser(self.family, folder / PARSER_FOLDER, data.vectors)
            speed = data.speed(on_cpu, time.thread_time() - started)
            yield outcome | scored | {"metrics": fit.metrics | speed | data.size(folder / PARSER_FOLDER)}
            return
        raise ValueError(f"the {self.family} family's `fit` ended before its progress reached 1.")

    def _fits(self, data: TrialData, place: Workplace) -> Iterator[Fit[Parser]]:
        """Yield what the family's `fit` yields. The files of an encoder or a parent are on disk meanwhile."""
        family = find_family(self.family)
        labelled = replace(data.labelled)  # A copy starts a record of its own of which shards were read.
        with _on_disk(data.parent) as parent_folder, _on_disk(data.encoder) as encoder_folder:
            parent = load_parser(self.family, parent_folder, data.vectors, place.device) if parent_folder else None
            if parent and isinstance(self.dataset, UntouchedDataset):
                yield Fit(parent, 1.0)
                return
            training = Training(
                concatenate([data.train, data.listed]) if data.listed else data.train,
                data.vectors,
                self.seed,
                place.device,
                place.folder / STATE_FOLDER,
                encoder=encoder_folder,
                labelled=labelled,
                labelled_words=labelled.words,
                start=parent,
                keeps_outputs=not self.dataset.has_start,
                deadline=place.deadline if self.until == 1 else None,  # A rung's score must be that of its epochs.
            )
            for fit in family.fit(family.config_type(**self.config), training):
                if labelled and not labelled.read:
                    raise ValueError(
                        f"the {self.family} family has `can_be_taught`, but its `fit` read no model-labelled trees. "
                        "Train on `training.portions(rng)`, or on `training.sample()`."
                    )
                yield fit


def _on_disk(files: Shared[Arrays] | None) -> AbstractContextManager[Path | None]:
    """Give a temporary folder with these files, if there are any."""
    return as_folder(files.get()) if files else nullcontext()
