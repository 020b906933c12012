"""A model's parses of test sentences, which the cluster makes and the driver writes to files."""

from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from arcsweep.annotation.editing import unannotated
from arcsweep.annotation.sentence import Sentence
from arcsweep.evaluation.scoring import Convention, Tally, tally
from arcsweep.family import Arcs
from arcsweep.files.hashes import digest
from arcsweep.model.arcs import trees_of
from arcsweep.model.tree_writer import TreeWriter
from arcsweep.results.counts import COUNTS, SentenceCounts
from arcsweep.results.sweep import Scores
from arcsweep.treebank import Treebank


@dataclass(frozen=True)
class Prediction:
    """Test sentences that the cluster is parsing from their gold tokens.

    Attributes:
        sentences: The sentences as their file has them.
        gold: The same sentences as a treebank.
        task: The task that parses them.
        path: The CoNLL-U file that the parses go to.
        has_gold_tags: Whether the parser is given their gold tags.
        is_synthetic: Whether the model was trained on synthetic data.
        is_new: (n_sentences,). Whether neither the model nor its parent or teacher learnt from each sentence.
    """

    sentences: list[Sentence]
    gold: Treebank
    task: Future[tuple[Treebank, Arcs]]
    path: Path
    has_gold_tags: bool
    is_synthetic: bool
    is_new: NDArray[np.bool_]

    @cached_property
    def parsed(self) -> Treebank:
        """The parses. Reading this waits for them, and writes their file."""
        parsed, arcs = self.task.result()
        has_predicted_tags = arcs.tags or not self.has_gold_tags
        trees = trees_of(parsed if has_predicted_tags else parsed.words_alone(), arcs)
        writer = TreeWriter(synthetic=self.is_synthetic)
        pairs = zip(self.sentences, trees, strict=True)
        _write(self.path, "".join(str(writer.annotate(unannotated(sentence), tree)) for sentence, tree in pairs))
        return parsed

    @property
    def arcs(self) -> Arcs:
        """All that the parser said of each word. Reading this waits for it."""
        _, arcs = self.task.result()
        return arcs

    def tally(self, convention: Convention = Convention.NO_PUNCT) -> Tally:
        """Return the counts of words and right arcs in each sentence."""
        return tally(self.gold, self.parsed, convention)

    def fair_tally(self) -> Tally:
        """Return the tally in which the sentences that the model learnt from count for nothing."""
        return self.tally().only(self.is_new)

    def write_counts(self) -> None:
        """Write the tally beside the parses, with a hash of each gold sentence, for later sweeps to compare with."""
        gold = self.gold
        columns = [
            gold.split(column.tolist()) for column in (gold.forms, gold.upos, gold.xpos, gold.heads, gold.labels)
        ]
        hashes = [digest(sentence) for sentence in zip(*columns, strict=True)]
        _write(self.path.with_suffix(COUNTS), SentenceCounts.of(self.tally(), hashes).model_dump_json())


@dataclass(frozen=True)
class TextPrediction:
    """Test sentences that the cluster is parsing from their raw text."""

    task: Future[tuple[str, Scores | None]]
    path: Path

    def scores(self) -> Scores | None:
        """Wait for the parses, write their file, and return their scores."""
        parsed, scores = self.task.result()
        _write(self.path, parsed)
        return scores


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
