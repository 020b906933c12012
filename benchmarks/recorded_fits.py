"""The table of real fits that `benchmarks.fits` records."""

from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from arcsweep.parsers.graph.compact.config import CompactConfig
from search_spaces.catalogue import catalogue
from search_spaces.space import Space

TABLE = Path(__file__).with_name("recorded") / "fits.jsonl"
SYSTEM = "compact"


class CurveStop(BaseModel, frozen=True):
    """A fit at one share of its training."""

    progress: float
    seconds: float  # The CPU time of its training so far.
    las: float  # The score of its present weights, with punctuation.
    averaged_las: float  # The score of the average of its recent weights.


class RecordedFit(BaseModel, frozen=True):
    """One configuration, trained on a sample of so many words of a corpus."""

    corpus: str
    words: int
    name: str
    config: dict[str, Any]
    curve: list[CurveStop]

    @property
    def las(self) -> float:
        return self.curve[-1].las

    @property
    def seconds(self) -> float:
        return self.curve[-1].seconds


def recorded_fits() -> list[RecordedFit]:
    """Return every fit in the table."""
    lines = TABLE.read_text(encoding="utf-8").splitlines() if TABLE.exists() else []
    return [RecordedFit.model_validate_json(line) for line in lines]


@cache
def default_space() -> Space:
    """Return the space that the default preset searches for the compact parser."""
    section = catalogue().entry(SYSTEM).allotment(["default"]).section_for("optuna")
    return Space.check(CompactConfig, section, "the default space")
