"""The sentences and tables that a trial is given, and how it scores, times and measures a parser on them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from arcsweep.columns import MORPHOLOGY
from arcsweep.corpora.folds import WHOLE, folds_in
from arcsweep.enhanced import Enhancer
from arcsweep.evaluation.metrics import DEFINITIONS
from arcsweep.evaluation.scoring import Tally, morphology_in_both, tally
from arcsweep.evaluation.speed import seconds_a_word, timing_sample
from arcsweep.family import Parser, Training
from arcsweep.files.arrays import Arrays
from arcsweep.grammar import NO_GRAMMAR, Grammar
from arcsweep.grammar.rules import TreeRules
from arcsweep.lexicon import Lexicon
from arcsweep.model.arcs import Annotator
from arcsweep.parsers.repertoire import Repertoire
from arcsweep.tagger import Tagger
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors
from trainables.shards import NO_SHARDS, Shards
from trainables.shared import Shared
from trainables.sizes import megabytes_in

# The names of the metrics that say what a trial's model costs to use.
SPEED = "words_per_second"
SIZE = "megabytes"  # It is of the model's whole folder.
PARSER_SIZE = "parser_megabytes"  # It is of the parser alone, with no mapper.
TIMING_SHARE = 0.05  # The share of its training time that a trial may spend on extra repeats of its timing.


@dataclass(frozen=True)
class MemberAnnotation:
    """How one treebank of a joint corpus is annotated, which the model of its domain keeps to."""

    repertoire: Repertoire
    grammar: Grammar

    @classmethod
    def of(cls, trees: Treebank, lexicon: Lexicon, enhancer: Enhancer) -> Self:
        """Return the annotation of one treebank's training trees."""
        return cls(Repertoire.of(trees), Grammar(TreeRules.of(trees), lexicon, enhancer))


@dataclass(frozen=True)
class TrialData:
    """A prepared dataset, which trials share through Ray's object store. It holds no test data.

    Attributes:
        train: The annotated training sentences.
        dev: Each dev set as the parser gets it, with predicted tags if it needs tags.
        gold: Each dev set with its gold annotation.
        table: The vectors. They are cut down to these sentences' words, unless a parser may learn other words too.
        labelled: The model-labelled training trees.
        encoder: The files of the pretrained encoder.
        parent: The files of the parser that training starts from.
        tagging_seconds: The time that the tagger takes for one word.
        is_fold: Whether the dev sentences are one fold of several.
        other_megabytes: The size of all that a model has beside its parser and mapper, such as its vectors.
        metrics: The metrics that the corpus has the annotation for.
        grammar: The rules and the lexicon that a model's parses keep.
        listed: The lexicon's one-word sentences, from which a parser that tags also learns.
        tagger: The tagger of the dev sets, unless their tags must stay as they are.
        members: The annotation of each domain, if the corpus is joint.
    """

    train: Treebank
    dev: dict[str, Treebank]
    gold: dict[str, Treebank]
    table: Shared[Vectors]
    labelled: Shards = NO_SHARDS
    encoder: Shared[Arrays] | None = None
    parent: Shared[Arrays] | None = None
    tagging_seconds: float = 0
    is_fold: bool = False
    other_megabytes: float = 0
    metrics: tuple[str, ...] = ()
    grammar: Grammar = NO_GRAMMAR
    listed: Treebank | None = None
    tagger: Shared[Tagger] | None = None
    members: dict[str, MemberAnnotation] = field(default_factory=dict)

    @property
    def vectors(self) -> Vectors:
        return self.table.get()

    @cached_property
    def seen(self) -> Treebank:
        """The trees from which a parser lists its words."""
        training = Training(self.train, Vectors.none(), labelled=self.labelled, labelled_words=self.labelled.words)
        return training.sample()

    def holding_out(self, fold: int, fold_of: Mapping[str, int]) -> Self:
        """Return the data that trains on the other folds, and is scored on this one.

        Args:
            fold: The fold to hold out. With `WHOLE`, a fit learns from every sentence and is scored on nothing.
            fold_of: The corpus's record of which fold each sentence is in.
        """
        if fold == WHOLE:
            return replace(self, gold={})

        def held_out(bank: Treebank) -> Treebank:
            return bank.select(np.flatnonzero(folds_in(bank, fold_of) == fold))

        return replace(
            self,
            train=self.train.select(np.flatnonzero(folds_in(self.train, fold_of) != fold)),
            dev={name: held_out(bank) for name, bank in self.dev.items()},
            gold={name: held_out(bank) for name, bank in self.gold.items()},
            is_fold=True,
        )

    def annotator(self, parser: Parser, domain: str = "") -> Annotator:
        """Return what parses as the parser's model will. In a joint corpus, that is the model of this domain."""
        if member := self.members.get(domain):
            return Annotator(member.repertoire.imposed_on(parser), member.grammar)
        return Annotator(parser, self.grammar, self.tagger.get() if self.tagger else None, self.vectors)

    def evaluate(self, parser: Parser) -> dict[str, Any]:
        """Parse every dev set. Return the `scores` and `margins` of an `Outcome`, and for a fold its counts."""
        return self.score({name: self.annotator(parser, name).parse(self.dev[name])[0] for name in self.gold})

    def score(self, parses: Mapping[str, Treebank]) -> dict[str, Any]:
        """Return what `evaluate` does, given a parse of each dev set."""
        fields: dict[str, Any] = {"scores": {}, "margins": {}}
        for name, gold in self.gold.items():
            parsed = parses[name]
            counts = tally(gold, parsed)
            metrics = [metric for metric in self.metrics if _fills_columns_of(metric, parsed)]
            fields["scores"][name] = counts.scores(*morphology_in_both(gold, parsed), *metrics)
            fields["margins"][name] = counts.margins(*metrics)
            if self.is_fold:  # A cross-validated corpus has only one dev set.
                fields |= _fold_counts(counts.by_passage(), metrics)
        return fields

    def speed(self, parser: Parser, trained_seconds: float) -> dict[str, float]:
        """Measure how many words a second a parser tags and parses, and return that as a metric.

        Args:
            parser: A parser on the CPU.
            trained_seconds: How long it took to train, which limits how long it is timed for.
        """
        seconds = seconds_a_word(self.annotator(parser).parse, self._timing_sample, TIMING_SHARE * trained_seconds)
        return {SPEED: 1 / (seconds + self.tagging_seconds)}

    def size(self, *parser_folders: Path) -> dict[str, float]:
        """Return as metrics the megabytes of the whole model, and of its parser.

        Args:
            parser_folders: The folder of a saved parser, and then that of any mapper which is laid over it.
        """
        return {
            SIZE: self.other_megabytes + megabytes_in(*parser_folders),
            PARSER_SIZE: megabytes_in(parser_folders[0]),
        }

    @cached_property
    def _timing_sample(self) -> Treebank:
        return timing_sample(self.dev.values())


def _fills_columns_of(metric: str, parsed: Treebank) -> bool:
    """Return whether a parse has any lemmas and features that a metric needs."""
    return all(need in parsed.morphology for need in DEFINITIONS[metric].needs if need in MORPHOLOGY)


def _fold_counts(passages: Tally, metrics: list[str]) -> dict[str, Any]:
    """Return the fields of an `Outcome` that hold a fold's tally by passage."""
    further = {metric: hits for metric, hits in passages.further.items() if metric in metrics}
    return {
        "counts": np.stack([passages.words, passages.attached, passages.labelled], axis=1).tolist(),
        "further_counts": {metric: (hits.right.tolist(), hits.total.tolist()) for metric, hits in further.items()},
    }
