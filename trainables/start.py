"""Trains a starting model, which is a parser that later trials fine-tune."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from arcsweep.family import Training, find_family
from arcsweep.files.arrays import Arrays, as_folder, read_folder
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors
from trainables.job import GPU_SHARES, TaskJob
from trainables.shared import Shared


class Snapshot(NamedTuple):
    """How far a starting model has got."""

    progress: float
    files: Arrays  # The state from which its training can go on, or at a progress of 1 the files of the parser.


@dataclass(frozen=True)
class FitStart(TaskJob[Iterator[Snapshot]]):
    """A task that trains a parser with an encoder, and yields a snapshot wherever its training could stop.

    Attributes:
        family: The parser's family.
        config: The values of that family's config.
        trees: The trees to learn from.
        encoder: The files of the encoder.
        state: The files of an earlier attempt's last snapshot, or none.
    """

    family: str
    config: dict[str, Any]
    trees: Treebank
    encoder: Shared[Arrays]
    state: Arrays

    def gpu_share(self) -> float:
        return GPU_SHARES["fit with encoder"]

    def run(self, device: str) -> Iterator[Snapshot]:
        family = find_family(self.family)
        with as_folder(self.encoder.get()) as encoder, as_folder(self.state) as state:
            training = Training(self.trees, Vectors.none(), device=device, state=state, encoder=encoder)
            for fit in family.fit(family.config_type(**self.config), training):
                if fit.progress < 1:
                    yield Snapshot(fit.progress, read_folder(state))
        with tempfile.TemporaryDirectory() as scratch:
            fit.parser.save(Path(scratch))
            yield Snapshot(fit.progress, read_folder(Path(scratch)))
