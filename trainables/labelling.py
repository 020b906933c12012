"""The tasks that turn a text into model-labelled trees: sifting its passages, and labelling its shards."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import filterfalse

from arcsweep.corpora.texts import TextStretch, tokenised
from arcsweep.corpora.unlabelled import Sieve, SiftedSentence
from arcsweep.family import capabilities
from arcsweep.model.arcs import parse_tagged
from arcsweep.tokeniser import Tokeniser
from trainables.job import GPU_SHARES, TaskJob
from trainables.model import Packaged, Recipe
from trainables.shards import Shards
from trainables.shared import Shared


@dataclass(frozen=True)
class Sift(TaskJob[list[SiftedSentence]]):
    stretch: TextStretch
    tokeniser: Shared[Tokeniser]
    sieve: Shared[Sieve]

    def run(self, device: str) -> list[SiftedSentence]:
        return self.stretch.sift(self.sieve.get(), partial(tokenised, self.tokeniser.get()))


@dataclass(frozen=True)
class Label(TaskJob[int]):
    """Returns the number of words. Each file is stored as soon as it is labelled, and whole, to serve any limit."""

    model: Recipe | Packaged
    sources: Shards
    folder: str
    morphology: bool = True  # Whether the model is to give lemmas and features, if it can.

    def gpu_share(self) -> float:
        return GPU_SHARES["parse"] * capabilities(self.model.family).parses_on_gpu

    def run(self, device: str) -> int:
        model, targets = self.model.build(device), self.sources.within(self.folder)
        model = model if self.morphology else model.without_morphology()
        for number in filterfalse(targets.holds, range(len(targets))):  # Another attempt may have begun.
            with self._precision(device):
                targets.write(number, parse_tagged(model.parser, model.tag(self.sources.whole(number)))[0])
        return self.sources.words

    def _precision(self, device: str) -> AbstractContextManager[object]:
        """An encoder labels in bfloat16 if the hardware has it. That is twice as fast, and changes few arcs."""
        if not capabilities(self.model.family).has_encoder:
            return nullcontext()
        from arcsweep.nn.devices import mixed_precision  # It imports torch.

        return mixed_precision(device)
