"""Trains taggers and the tokeniser, and tags sentences for parsers to learn from and be scored on."""

from dataclasses import dataclass, replace
from functools import partial

from arcsweep.annotation.sentence import Sentence
from arcsweep.evaluation.raw_text import segmentation_score
from arcsweep.evaluation.speed import seconds_a_word, timing_sample
from arcsweep.family import Training
from arcsweep.tagger import Tagger
from arcsweep.tagger.config import TaggerConfig
from arcsweep.tagger.jackknife import Fold, jackknifed
from arcsweep.tokeniser import Tokeniser
from arcsweep.treebank import Ints, Treebank
from arcsweep.vectors import Vectors
from trainables.job import TaskJob
from trainables.shards import Shards
from trainables.shared import Shared

TIMING_SECONDS = 1


@dataclass(frozen=True)
class FitTagger(TaskJob[Tagger]):
    """For a `fold` of the jackknife, the tagger learns from the other folds."""

    bank: Shared[Treebank]
    labelled: Shards
    vectors: Shared[Vectors]
    seed: int
    config: TaggerConfig
    fold: Fold | None
    start: Shared[Tagger] | None = None  # One to fine-tune.

    def run(self, device: str) -> Tagger:
        from arcsweep.tagger.training import train_tagger  # The driver needs no torch.

        added = self.labelled
        training = Training(self.bank.get(), self.vectors.get(), self.seed, labelled=added, labelled_words=added.words)
        training = replace(training, start=self.start and self.start.get())
        return train_tagger(self.config, self.fold.held_out_of(training) if self.fold else training)


@dataclass(frozen=True)
class Jackknife(TaskJob[Treebank]):
    taggers: Shared[list[Tagger]]  # Of the folds.
    vectors: Shared[Vectors]
    bank: Shared[Treebank]
    gold_folds: Ints | None = None

    def run(self, device: str) -> Treebank:
        return jackknifed(self.bank.get(), _fresh(self.taggers), self.vectors.get(), self.gold_folds)


@dataclass(frozen=True)
class JackknifeShards(TaskJob[None]):
    taggers: Shared[list[Tagger]]
    vectors: Shared[Vectors]
    sources: Shards
    targets: Shards

    def run(self, device: str) -> None:
        taggers = _fresh(self.taggers)
        for number, bank in enumerate(self.sources):
            self.targets.write(number, jackknifed(bank, taggers, self.vectors.get()))


def _fresh(taggers: Shared[list[Tagger]]) -> list[Tagger]:
    """Copies, whose tables of words do not stay in the worker."""
    return [replace(tagger) for tagger in taggers.get()]


@dataclass(frozen=True)
class Tag(TaskJob[tuple[dict[str, Treebank], float]]):
    """Also returns the seconds that a word takes, which count towards each parser's speed."""

    tagger: Tagger
    vectors: Shared[Vectors]
    banks: dict[str, Treebank]

    def run(self, device: str) -> tuple[dict[str, Treebank], float]:
        tag = partial(self.tagger.tag, vectors=self.vectors.get())
        tagged = {name: tag(bank) for name, bank in self.banks.items()}
        return tagged, seconds_a_word(tag, timing_sample(self.banks.values()), TIMING_SECONDS)


@dataclass(frozen=True)
class FitTokeniser(TaskJob[Tokeniser]):
    sentences: list[Sentence]

    def run(self, device: str) -> Tokeniser:
        from arcsweep.tokeniser.training import fit_tokeniser  # It imports scikit-learn, which loads slowly.

        return fit_tokeniser(self.sentences)


@dataclass(frozen=True)
class BeatsNewTokeniser(TaskJob[bool]):
    """Whether a tokeniser cuts the last fifth of some sentences as well as one that learnt from the rest."""

    tokeniser: Tokeniser
    sentences: list[Sentence]

    def run(self, device: str) -> bool:
        if not (count := len(self.sentences) // 5):
            return True
        new, gold = FitTokeniser(self.sentences[:-count]).run(device), self.sentences[-count:]
        return segmentation_score(self.tokeniser, gold) >= segmentation_score(new, gold)
