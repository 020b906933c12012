"""The tables of an error analysis, as `evaluate --errors` and the report show them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel

from arcsweep.evaluation.analysis.records import ErrorRow, Errors
from arcsweep.files.stored import Stored
from arcsweep.results.tables import Value

FILE = "errors.json"  # The name of a sweep's analysis in its folder, and among its parent run's artifacts.


class Analysed(BaseModel):
    """The errors on one domain's dev set. Each list has the winner's item, and then any runner-up's."""

    keys: list[str]
    configs: list[dict[str, Any]]
    scores: list[dict[str, float]]
    errors: Errors


class SweepErrors(Stored, frozen=True):
    """The content of `errors.json`."""

    domains: dict[str, Analysed]


class ErrorTableKind(NamedTuple):
    """What one table of an error analysis is called, and which figures it shows."""

    title: str
    meaning: str  # A sentence that says what is counted.
    heading: str  # The heading over the rows' names.
    figures: dict[str, str]  # The keys that are shown for each system, and their headings.

    def headings(self, systems: Sequence[str]) -> list[str]:
        """Return the table's headings, in which each figure comes once for each of the named systems."""
        figures = [f"{figure} {system}".strip() for system in systems for figure in self.figures.values()]
        return [self.heading, "Gold words", *figures]

    def cells(self, row: ErrorRow) -> list[Value]:
        """Return a row's cells, in the order of `headings`."""
        figures = [system.get(key) for system in row.systems for key in self.figures]
        return [row.name, row.words, *figures]


_SCORES = {"uas": "UAS", "las": "LAS"}
_COUNT = {"count": "Errors"}
_CHANGE = "Gold → predicted"
KINDS = {
    "labels": ErrorTableKind(
        "Precision and recall by label",
        "A word is right if both its head and its label are. Subtypes are dropped.",
        "Label",
        {"precision": "P", "recall": "R", "f1": "F1"},
    ),
    "confusions": ErrorTableKind("Confused labels", "The commonest wrong labels, whatever the head.", _CHANGE, _COUNT),
    "arc_length": ErrorTableKind("By arc length", "The distance from a word to its gold head.", "Length", _SCORES),
    "sentence_length": ErrorTableKind("By sentence length", "In words, with punctuation.", "Length", _SCORES),
    "vocabulary": ErrorTableKind(
        "Seen and unseen words", "Whether the training sentences have the word, in any capitals.", "Word", _SCORES
    ),
    "columns": ErrorTableKind(
        "Tags, features and lemmas",
        "Over all words, with punctuation. UFeats is right if all of a word's universal features are.",
        "Column",
        {"accuracy": "Accuracy"},
    ),
    "tags": ErrorTableKind(
        "Confused tags", "The commonest errors in UPOS, or in XPOS if there is no UPOS.", _CHANGE, _COUNT
    ),
    "features": ErrorTableKind("Confused features", "The commonest errors, one feature at a time.", _CHANGE, _COUNT),
    "lemmas": ErrorTableKind("Wrong lemmas", "The commonest errors.", _CHANGE, _COUNT),
}
