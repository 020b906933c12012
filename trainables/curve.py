"""A parser's training curve: its own figures, and its scores on a sample of dev, each time that its `fit` yields."""

import json
import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from arcsweep.corpora import SOURCE
from arcsweep.evaluation.scoring import tally
from arcsweep.family import Fit, Parser
from arcsweep.files.stored import Stored
from arcsweep.model.arcs import parse_tagged
from arcsweep.treebank import Treebank, concatenate
from trainables.trial_data import TrialData

FILE = "curve.json"
SAMPLE_WORDS = 5_000  # Or as many as there are training words, so that scoring costs little beside an epoch.

History = list[dict[str, float]]


class Points(Stored, frozen=True):
    points: list[tuple[float, dict[str, float]]]  # The share of training that was done, and the figures then.


@dataclass
class Curve:
    """It is kept in the trial's checkpoint, so a trial that is continued has all its epochs."""

    data: TrialData
    folder: Path

    def __post_init__(self) -> None:
        path = self.folder / FILE
        self._points = Points.read(json.loads(path.read_bytes()), path).points if path.exists() else []
        self._is_whole = path.exists() or not any(self.folder.iterdir())  # Earlier releases' checkpoints have none.

    def after(self, fit: Fit[Parser]) -> History:
        """The curve so far, less the figures that never change. A family may give its own, and one point is none."""
        if fit.history or not self._is_whole or (fit.progress >= 1 and not self._points):
            return fit.history
        figures = {key: float(value) for key, value in fit.metrics.items()}
        earlier = [point for point in self._points if point[0] < fit.progress]  # A fit with no state starts again.
        self._points = [*earlier, (float(fit.progress), figures | self._scores(fit.parser))]
        (self.folder / FILE).write_text(Points(points=self._points).model_dump_json(), encoding="utf-8")
        constant = {key for key in figures if all(one.get(key) == figures[key] for _, one in self._points)} - {"loss"}
        return [{key: value for key, value in one.items() if key not in constant} for _, one in self._points]

    def _scores(self, parser: Parser) -> dict[str, float]:
        if not self._sample:
            return {}
        tagged, gold = self._sample
        return {f"dev_{name}": score for name, score in tally(gold, parse_tagged(parser, tagged)[0]).scores().items()}

    @cached_property
    def _sample(self) -> list[Treebank]:
        """Evenly spaced sentences of the domains, as the parser gets them and as gold. A fit may have no dev set."""
        if not (domains := [name for name in self.data.gold if name != SOURCE]):
            return []
        banks = [concatenate([part[name] for name in domains]) for part in (self.data.dev, self.data.gold)]
        step = math.ceil(len(banks[0].heads) / min(SAMPLE_WORDS, len(self.data.train.heads)))
        return [bank.select(np.arange(0, len(bank), step)) for bank in banks]
