"""Trains taggers and the tokeniser, and tags sentences for parsers to learn from and be scored on."""

from dataclasses import dataclass, replace
from functools import partial

from arcsweep.annotation.sentence import Sentence
from arcsweep.evaluation.raw_text import segmentation_score
from arcsweep.evaluation.speed import seconds_a_word, timing_sample
from arcsweep.family import Training
from arcsweep.lexicon import Lexicon
from arcsweep.tagger import Tagger
from arcsweep.tagger.config import TaggerConfig
from arcsweep.tagger.jackknife import JackknifeFold, jackknifed
from arcsweep.tokeniser import Tokeniser
from arcsweep.treebank import Ints, Treebank, concatenate
from arcsweep.vectors import Vectors
from trainables.job import TaskJob
from trainables.shards import Shards
from trainables.shared import Shared

TIMING_SECONDS = 1


@dataclass(frozen=True)
class FitTagger(TaskJob[Tagger]):
    """A task that trains a tagger.

    Attributes:
        bank: The annotated training sentences.
        labelled: The model-labelled ones.
        vectors: The pretrained vectors.
        seed: The seed of its training.
        config: Its settings.
        fold: The fold of the jackknife that it does not learn from. With None, it learns from every sentence.
        start: A tagger to fine-tune.
        listed: A lexicon's one-word sentences, which every tagger learns from.
    """

    bank: Shared[Treebank]
    labelled: Shards
    vectors: Shared[Vectors]
    seed: int
    config: TaggerConfig
    fold: JackknifeFold | None
    start: Shared[Tagger] | None = None
    listed: Treebank | None = None

    def run(self, device: str) -> Tagger:
        from arcsweep.tagger.training import train_tagger  # The driver needs no torch.

        training = Training(
            self.bank.get(),
            self.vectors.get(),
            self.seed,
            labelled=self.labelled,
            labelled_words=self.labelled.words,
            start=self.start.get() if self.start else None,
        )
        if self.fold:
            training = self.fold.rest_of_training(training)
        if self.listed:
            listed = self.listed if training.bank.morphology else self.listed.without_morphology()
            training = replace(training, bank=concatenate([training.bank, listed]))
        return train_tagger(self.config, training)


@dataclass(frozen=True)
class Jackknife(TaskJob[Treebank]):
    """A task that tags each training sentence with the tagger that did not learn from it.

    Attributes:
        taggers: The tagger of each fold.
        vectors: The pretrained vectors.
        lexicon: The analyses that some words must have.
        bank: The annotated training sentences.
        gold_folds: (n_sentences,). The fold of each sentence, from 0, if the sweep has folds of its own.
    """

    taggers: Shared[list[Tagger]]
    vectors: Shared[Vectors]
    lexicon: Shared[Lexicon]
    bank: Shared[Treebank]
    gold_folds: Ints | None = None

    def run(self, device: str) -> Treebank:
        return jackknifed(
            self.bank.get(), _copies_of(self.taggers), self.vectors.get(), self.gold_folds, self.lexicon.get()
        )


@dataclass(frozen=True)
class JackknifeShards(TaskJob[None]):
    """A task that tags model-labelled shards as `Jackknife` does, and stores them as `targets`."""

    taggers: Shared[list[Tagger]]
    vectors: Shared[Vectors]
    lexicon: Shared[Lexicon]
    sources: Shards
    targets: Shards

    def run(self, device: str) -> None:
        taggers = _copies_of(self.taggers)
        for number, bank in enumerate(self.sources):
            self.targets.write(number, jackknifed(bank, taggers, self.vectors.get(), lexicon=self.lexicon.get()))


def _copies_of(taggers: Shared[list[Tagger]]) -> list[Tagger]:
    """Return copies of the taggers, so that the tables of words which they build do not stay in the worker."""
    return [replace(tagger) for tagger in taggers.get()]


@dataclass(frozen=True)
class Tag(TaskJob[tuple[dict[str, Treebank], float]]):
    """A task that tags dev sets. Its result also has the seconds for a word, which count towards a parser's speed."""

    tagger: Tagger
    vectors: Shared[Vectors]
    lexicon: Shared[Lexicon]
    banks: dict[str, Treebank]

    def run(self, device: str) -> tuple[dict[str, Treebank], float]:
        tag = partial(self.tagger.tag, vectors=self.vectors.get(), lexicon=self.lexicon.get())
        tagged = {name: tag(bank) for name, bank in self.banks.items()}
        return tagged, seconds_a_word(tag, timing_sample(self.banks.values()), TIMING_SECONDS)


@dataclass(frozen=True)
class FitTokeniser(TaskJob[Tokeniser]):
    """A task that trains a tokeniser."""

    sentences: list[Sentence]

    def run(self, device: str) -> Tokeniser:
        from arcsweep.tokeniser.training import fit_tokeniser  # It imports scikit-learn, which loads slowly.

        return fit_tokeniser(self.sentences)


@dataclass(frozen=True)
class BeatsNewTokeniser(TaskJob[bool]):
    """A task that tells if a tokeniser cuts the last fifth of some sentences as well as one trained on the rest."""

    tokeniser: Tokeniser
    sentences: list[Sentence]

    def run(self, device: str) -> bool:
        fifth = len(self.sentences) // 5
        if not fifth:
            return True
        new = FitTokeniser(self.sentences[:-fifth]).run(device)
        held_out = self.sentences[-fifth:]
        return segmentation_score(self.tokeniser, held_out) >= segmentation_score(new, held_out)
