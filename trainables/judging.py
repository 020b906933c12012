"""The task in which a fold's parser looks for errors in the sentences that it did not learn from."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from arcsweep.evaluation.audit.doubts import Doubt, doubts_of
from arcsweep.family import load_parser
from arcsweep.model.manifest import PARSER_FOLDER
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors
from trainables.job import TaskJob, parsing_gpu_share
from trainables.shared import Shared
from trainables.storage import Checkpoint


@dataclass(frozen=True)
class Judge(TaskJob[list[Doubt]]):
    """A task that returns the doubts which the parser in a checkpoint has of some annotated sentences."""

    family: str
    checkpoint: Checkpoint
    vectors: Shared[Vectors]
    bank: Treebank

    def gpu_share(self) -> float:
        return parsing_gpu_share(self.family)

    def run(self, device: str) -> list[Doubt]:
        with tempfile.TemporaryDirectory() as scratch:
            self.checkpoint.fetch(Path(scratch))
            parser = load_parser(self.family, Path(scratch, PARSER_FOLDER), self.vectors.get(), device)
            return doubts_of(parser, self.bank)
