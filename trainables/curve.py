"""A parser's training curve: its own figures, and its scores on a sample of dev, each time that its `fit` yields."""

import json
import math
from functools import cached_property
from pathlib import Path

import numpy as np

from arcsweep.corpora import SOURCE
from arcsweep.evaluation.scoring import tally
from arcsweep.family import Fit, Parser
from arcsweep.files.stored import Stored
from arcsweep.treebank import Treebank, concatenate
from trainables.trial_data import TrialData

FILE = "curve.json"
# The most dev words that are scored. No more are scored than are trained on, so scoring costs little beside an epoch.
SAMPLE_WORDS = 5_000

History = list[dict[str, float]]


class Points(Stored, frozen=True):
    """The content of a checkpoint's curve file."""

    points: list[tuple[float, dict[str, float]]]  # The share of training that was done, and the figures then.


class Curve:
    """The curve of one trial. It is kept in the trial's checkpoint, so a trial that is continued has all its epochs."""

    def __init__(self, data: TrialData, folder: Path) -> None:
        self._data = data
        self._path = folder / FILE
        self._points: list[tuple[float, dict[str, float]]] = []
        if self._path.exists():
            self._points = Points.read(json.loads(self._path.read_bytes()), self._path).points
        # A checkpoint that has other files but no curve has been trained for epochs of which nothing is known.
        self._lacks_start = not self._path.exists() and any(folder.iterdir())

    def after(self, fit: Fit[Parser]) -> History:
        """Add a point for this fit, and return the curve so far, less the figures that never change.

        A family may give a curve of its own, which is then returned. A fit that yields only once has no curve.
        """
        is_only_point = fit.progress >= 1 and not self._points
        if fit.history or self._lacks_start or is_only_point:
            return fit.history
        metrics = {name: float(value) for name, value in fit.metrics.items()}
        earlier = [point for point in self._points if point[0] < fit.progress]  # A fit with no state starts again.
        self._points = [*earlier, (float(fit.progress), metrics | self._dev_scores(fit.parser))]
        self._path.write_text(Points(points=self._points).model_dump_json(), encoding="utf-8")

        history = [figures for _, figures in self._points]
        constant = {name for name in metrics if all(figures.get(name) == metrics[name] for figures in history)}
        constant.discard("loss")
        return [{name: value for name, value in figures.items() if name not in constant} for figures in history]

    def _dev_scores(self, parser: Parser) -> dict[str, float]:
        if self._dev_sample is None:
            return {}
        tagged, gold = self._dev_sample
        parsed, _ = self._data.annotator(parser).parse(tagged)
        return {f"dev_{name}": score for name, score in tally(gold, parsed).scores().items()}

    @cached_property
    def _dev_sample(self) -> tuple[Treebank, Treebank] | None:
        """Evenly spaced sentences of the domains, as the parser gets them and as gold. A fit may have no dev set."""
        domains = [name for name in self._data.gold if name != SOURCE]
        if not domains:
            return None
        tagged = concatenate([self._data.dev[name] for name in domains])
        gold = concatenate([self._data.gold[name] for name in domains])
        wanted_words = min(SAMPLE_WORDS, len(self._data.train.heads))
        chosen = np.arange(0, len(tagged), math.ceil(len(tagged.heads) / wanted_words))
        return tagged.select(chosen), gold.select(chosen)
