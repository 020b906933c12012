"""Error analysis: what some parses of the same sentences get wrong, counted in several ways, with examples."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from arcsweep.evaluation.analysis.accuracy import attachment_rows, column_rows, label_rows
from arcsweep.evaluation.analysis.comparison import ComparedParses, has_value, is_filled
from arcsweep.evaluation.analysis.confusions import confusion_rows
from arcsweep.evaluation.analysis.pairing import Paired
from arcsweep.evaluation.analysis.records import Errors
from arcsweep.evaluation.scoring import Convention, Flags, counted
from arcsweep.treebank import Treebank

# The name of each bin of lengths, and the least length in it.
ARC_LENGTHS = {"root": 0, "1": 1, "2": 2, "3": 3, "4–6": 4, "7–10": 7, "11+": 11}
SENTENCE_LENGTHS = {"1–5": 1, "6–10": 6, "11–20": 11, "21–30": 21, "31–40": 31, "41+": 41}


def analyse(
    gold: Treebank, parses: Sequence[Paired], convention: Convention = Convention.NO_PUNCT, seen: Flags | None = None
) -> Errors:
    """Count the errors of one or more parses.

    Args:
        gold: The gold trees.
        parses: Each system's parse of them. Confusions are ranked by the first.
        convention: Which words the tables of arcs cover. Those of tags, features and lemmas cover all.
        seen: (n_words,). Whether training had each word, as `in_training` says. Without it, there is no table
            `vocabulary`.
    """
    compared = ComparedParses(gold, parses, counted(gold, convention))
    word_ids = np.arange(len(gold.heads)) - np.repeat(gold.starts[:-1], gold.lengths) + 1
    arc_lengths = np.where(gold.heads > 0, np.abs(gold.heads - word_ids), 0)
    sentence_lengths = np.repeat(gold.lengths, gold.lengths)
    tag_column = "upos" if is_filled(gold, "upos") else "xpos"
    every_word = np.ones(len(gold.heads), np.bool_)

    tables = {
        "labels": label_rows(compared),
        "confusions": confusion_rows(compared, "labels", compared.scored),
        "arc_length": attachment_rows(compared, _binned(arc_lengths, ARC_LENGTHS)),
        "sentence_length": attachment_rows(compared, _binned(sentence_lengths, SENTENCE_LENGTHS)),
        "vocabulary": attachment_rows(compared, {} if seen is None else {"seen": seen, "unseen": ~seen}),
        "columns": column_rows(compared),
        "tags": confusion_rows(compared, tag_column, has_value(gold, tag_column)),
        "features": confusion_rows(compared, "feats", every_word),
        "lemmas": confusion_rows(compared, "lemmas", has_value(gold, "lemmas")),
    }
    example_sentences = {example.sentence for rows in tables.values() for row in rows for example in row.examples}
    return Errors(
        tables={name: rows for name, rows in tables.items() if rows},
        sentences={number: compared.shown(number - 1) for number in sorted(example_sentences)},
    )


def _binned(lengths: NDArray[np.integer], bins: dict[str, int]) -> dict[str, Flags]:
    """Return for each bin the (n_words,) flags of the words in it, given each word's length of some kind."""
    bin_numbers = np.digitize(lengths, list(bins.values()))
    return {name: bin_numbers == number for number, name in enumerate(bins, 1)}
