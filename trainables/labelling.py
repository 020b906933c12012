"""The tasks that turn a text into model-labelled trees: sifting its passages, and labelling its shards."""

from dataclasses import dataclass
from functools import partial

from arcsweep.corpora.texts import TextStretch, tokenised
from arcsweep.corpora.unlabelled import Sieve, SiftedSentence
from arcsweep.tokeniser import Tokeniser
from trainables.job import TaskJob, parsing_gpu_share
from trainables.model import Packaged, Recipe
from trainables.shards import Shards
from trainables.shared import Shared


@dataclass(frozen=True)
class Sift(TaskJob[list[SiftedSentence]]):
    """A task that cuts a stretch of text into sentences, and passes them through the sieve."""

    stretch: TextStretch
    tokeniser: Shared[Tokeniser]
    sieve: Shared[Sieve]

    def run(self, device: str) -> list[SiftedSentence]:
        return self.stretch.sift(self.sieve.get(), partial(tokenised, self.tokeniser.get()))


@dataclass(frozen=True)
class Label(TaskJob[int]):
    """A task that parses shards of words and stores their trees. Its result is the number of words.

    Each file is stored as soon as it is labelled. It is labelled whole, so that it serves a sweep with any limit.

    Attributes:
        model: The teacher.
        sources: The shards to label.
        folder: The folder of their storage in which the trees go.
        morphology: Whether the model is to give lemmas and features, if it can.
    """

    model: Recipe | Packaged
    sources: Shards
    folder: str
    morphology: bool = True

    def gpu_share(self) -> float:
        return parsing_gpu_share(self.model.family)

    def run(self, device: str) -> int:
        model = self.model.build(device)
        if not self.morphology:
            model = model.without_morphology()
        targets = self.sources.within(self.folder)
        for number in range(len(targets)):
            if targets.holds(number):  # An earlier attempt labelled it.
                continue
            parsed, _ = model.analyse(self.sources.whole(number))
            targets.write(number, parsed)
        return self.sources.words
