"""The tables of an error analysis, as `evaluate --errors` and the report show them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel

from arcsweep.evaluation.analysis import Errors, Row
from arcsweep.files.stored import Stored
from arcsweep.results.tables import Value

FILE = "errors.json"  # In a sweep's folder, and among its parent run's artifacts.


class Analysed(BaseModel):
    """One domain's dev set, as parsed by its winner and then by any runner-up."""

    keys: list[str]
    configs: list[dict[str, Any]]
    scores: list[dict[str, float]]
    errors: Errors


class SweepErrors(Stored, frozen=True):
    domains: dict[str, Analysed]


class Kind(NamedTuple):
    title: str
    meaning: str
    heading: str  # Of the rows' names.
    figures: dict[str, str]  # The keys that are shown for each system, and their headings.

    def cells(self, row: Row) -> list[Value]:
        return [row.name, row.words, *(system.get(key) for system in row.systems for key in self.figures)]

    def headings(self, systems: Sequence[str]) -> list[str]:
        names = (f"{figure} {system}".strip() for system in systems for figure in self.figures.values())
        return [self.heading, "Gold words", *names]


_SCORES, _COUNT, _CHANGE = {"uas": "UAS", "las": "LAS"}, {"count": "Errors"}, "Gold → predicted"
KINDS = {
    "labels": Kind(
        "Precision and recall by label",
        "A word is right if both its head and its label are. Subtypes are dropped.",
        "Label",
        {"precision": "P", "recall": "R", "f1": "F1"},
    ),
    "confusions": Kind("Confused labels", "The commonest wrong labels, whatever the head.", _CHANGE, _COUNT),
    "arc_length": Kind("By arc length", "The distance from a word to its gold head.", "Length", _SCORES),
    "sentence_length": Kind("By sentence length", "In words, with punctuation.", "Length", _SCORES),
    "vocabulary": Kind(
        "Seen and unseen words", "Whether the training sentences have the word, in any capitals.", "Word", _SCORES
    ),
    "columns": Kind(
        "Tags, features and lemmas",
        "Over all words, with punctuation. UFeats is right if all of a word's universal features are.",
        "Column",
        {"accuracy": "Accuracy"},
    ),
    "tags": Kind("Confused tags", "The commonest errors in UPOS, or in XPOS if there is no UPOS.", _CHANGE, _COUNT),
    "features": Kind("Confused features", "The commonest errors, one feature at a time.", _CHANGE, _COUNT),
    "lemmas": Kind("Wrong lemmas", "The commonest errors.", _CHANGE, _COUNT),
}
