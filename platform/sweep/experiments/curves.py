"""`--sizes`: learning curves. Every system is fitted at every size, and tested on all chosen domains together."""

import logging
import math
from functools import cached_property
from statistics import fmean
from typing import Any

from arcsweep.errors import InputError
from arcsweep.evaluation.breakdown import CLASSES, Share, breakdown
from arcsweep.evaluation.scoring import added
from arcsweep.evaluation.significance import INTERVAL_SAMPLES, bootstrap
from arcsweep.mapper.config import THRESHOLDS
from arcsweep.results.sweep import CurvePoint, SweepResult
from platform.cli import print_table
from platform.sweep.engine.datasets import weight
from platform.sweep.engine.journal import Result
from platform.sweep.engine.steps import Steps, Wait, together
from platform.sweep.experiments.base import Experiment, Outline, Sweep
from platform.sweep.experiments.parsers import Searches, parser_job
from platform.sweep.results.examiner import ALL, Prediction
from platform.sweep.results.printing import MARGIN, with_margin
from platform.sweep.results.verdicts import METRICS
from trainables.dataset import Dataset, FreshDataset, Subset, VectorTable
from trainables.mapper import FitMapper
from trainables.parser import FitParser

# The margins that are given with an interval.
RIVALS = {"lowrank": ["mst", "no-matrix"], "lowrank-vectors": ["lowrank"], "mst-labelled": ["mst"]}

log = logging.getLogger(__name__)


class Curves(Experiment):
    order = 10

    def is_wanted(self) -> bool:
        return bool(self.spec.request.sizes) and not self.spec.settings.refit

    def check(self) -> None:
        if beyond := [str(size) for size in self.spec.request.sizes if size not in self._points]:
            cause = f"--sizes {','.join(beyond)}: there are only {len(self.spec.inputs.train):,} training sentences."
            if not self._points:
                raise InputError(f"{cause} Give smaller sizes.")
            log.warning("%s The curves end before that.", cause)

    @cached_property
    def _points(self) -> dict[int, list[Dataset]]:
        """Each size's subsets, largest size first."""
        request, vectors = self.spec.request, next(iter(self.spec.inputs.tables))
        return {
            size: [
                FreshDataset(trees=Subset(sentences=size, subset=n), words=VectorTable(name=vectors), tagger=0)
                for n in range(request.subsets)
            ]
            for size in reversed(request.sizes)
            if size <= len(self.spec.inputs.train)
        }

    @cached_property
    def _ends(self) -> dict[int, Dataset]:
        """Where systems are tuned: on the first subset, at the largest and the smallest size."""
        return {size: self._points[size][0] for size in (max(self._points), min(self._points))}

    @cached_property
    def _searches(self) -> Searches:
        """None stops early, so that all systems have the same budget."""
        return Searches(self.spec, [(name, end) for name in self.spec.systems for end in self._ends.values()], False)

    def datasets(self) -> list[Dataset]:
        return [dataset for subsets in self._points.values() for dataset in subsets]

    def outline(self) -> Outline:
        tuning, fits = self._searches.outline(), sum(weight(self.spec, dataset) for dataset in self.datasets())
        line = (
            f"Curves\tat {', '.join(map(str, sorted(self._points)))} sentences, over {self.spec.request.subsets} "
            f"subsets. Tuned on the first, at {' and '.join(map(str, sorted(self._ends)))}"
        )
        return Outline(tuning.cost + FitParser.cost * fits * len(self.spec.systems), tuning.trials, [line])

    def steps(self, sweep: Sweep) -> Steps:
        yield from self._searches.steps(sweep)
        yield from together(self._curve(sweep, system) for system in self.spec.systems)

    def _curve(self, sweep: Sweep, system: str) -> Steps:
        """Fit the points that were not tuned. A parser that takes a mapper is offered the default one."""
        ends = {size: self._best(sweep, system, end) for size, end in self._ends.items()}
        tuned = {size: sweep.choice.parser_of(result).job.config for size, result in ends.items() if result}
        for size, subsets in self._points.items() if tuned else ():
            config = interpolate(tuned, size)
            yield from (
                parser_job(self.spec, system, one, {}, config) for one in subsets if one != self._ends.get(size)
            )
        yield Wait()
        for dataset in self.datasets() if self.spec.systems[system].capabilities.takes_mapper else []:
            if result := self._best(sweep, system, dataset):
                parser = sweep.choice.parser_of(result).job
                thresholds = next(name for name, one in THRESHOLDS.items() if one.parser == parser.config["min_count"])
                yield FitMapper.on(parser, self.spec.spaces.mapper.complete({}), thresholds)

    def _best(self, sweep: Sweep, system: str, dataset: Dataset) -> Result | None:
        results = [result for result in sweep.choice.finished([dataset]) if result.job.system == system]
        return sweep.choice.best(results, self.spec.domains) if results else None

    def candidates(self, sweep: Sweep) -> list[Result]:
        return sweep.choice.finished(subsets[0] for subsets in self._points.values())

    def report(self, sweep: Sweep) -> dict[str, Any]:
        return {"curve": [point for size in sorted(self._points) for point in self._at(sweep, size)]}

    def _at(self, sweep: Sweep, size: int) -> list[CurvePoint]:
        found = {name: [self._best(sweep, name, one) for one in self._points[size]] for name in self.spec.systems}
        results = {name: list(filter(None, subsets)) for name, subsets in found.items() if all(subsets)}
        tests = {
            name: [sweep.examiner.predict(one, ALL, f"{name}/{size}/subset-{n}") for n, one in enumerate(subsets)]
            for name, subsets in results.items()
            if any(map(sweep.examiner.may_test, self.spec.domains))
        }
        totals, points = {name: added([one.tally() for one in subsets]) for name, subsets in tests.items()}, []
        for name, subsets in results.items():
            parsers, rivals = list(map(sweep.choice.parser_of, subsets)), RIVALS.get(name, [])
            point = CurvePoint(
                system=name,
                sentences=size,
                dev={metric: fmean(one.mean(self.spec.domains, metric) for one in subsets) for metric in METRICS},
                dev_sentences=sum(map(len, self.spec.inputs.dev.values())),
                config=parsers[0].job.config,
                seconds=fmean(parser.seconds for parser in parsers),
                test=totals[name].scores() if tests else None,
                test_margins=totals[name].margins() if tests else {},
                predictions=[str(one.path) for one in tests.get(name, [])],
                margins={
                    rival: bootstrap(totals[name], totals[rival], INTERVAL_SAMPLES)
                    for rival in rivals
                    if rival in totals
                },
                **_details(sweep, subsets, tests[name]) if tests else {},
            )
            points.append(point)
        return points

    def show(self, result: SweepResult) -> None:
        if not (points := result.curve):
            return
        cells = {
            (point.system, point.sentences): " / ".join(with_margin(point.test or point.dev, point.test_margins)[1:])
            for point in points
        }
        for point in points:
            for rival, margin in point.margins.items():
                cells[f"{point.system} less {rival}", point.sentences] = MARGIN.format(margin)
        rows, sizes = (list(dict.fromkeys(column)) for column in zip(*cells, strict=True))
        tested = f", and the test set {points[0].test_margins['sentences']:,.0f}" if points[0].test else ""
        print(
            f"{'Test' if tested else 'Dev'} UAS / LAS by training sentences. "
            f"The dev set has {points[0].dev_sentences:,} sentences{tested}."
        )
        print_table(["System", *map(str, sizes)], [[row, *(cells.get((row, n), "") for n in sizes)] for row in rows])
        if any(point.margins for point in points):
            print("\nMargins are in UAS, and have 95% intervals, from a paired bootstrap over test passages.")


def _details(sweep: Sweep, results: list[Result], tests: list[Prediction]) -> dict[str, Any]:
    pairs = zip(results, tests, strict=True)
    shares = [breakdown(sweep.examiner.training(result), test.gold, test.parsed) for result, test in pairs]
    sums = {n: Share(sum(one[n].words for one in shares), sum(one[n].attached for one in shares)) for n in CLASSES}
    classes = {name: {"words": share.words / len(shares), "uas": share.uas} for name, share in sums.items()}
    return {"subsets": [test.tally().scores() for test in tests], "breakdown": classes}


def interpolate(tuned: dict[int, dict[str, Any]], size: int) -> dict[str, Any]:
    """A config for a corpus size, from those tuned at one or two others.

    Positive numbers follow a power of the size, other numbers its logarithm, and the rest the nearer size.
    """
    low, high = min(tuned), max(tuned)
    share = min(max(math.log(size / low) / math.log(high / low), 0), 1) if high > low else 0
    config = dict(tuned[high if share > 0.5 else low])
    for key, first in tuned[low].items():
        if 0 < share < 1 and type(first) in (int, float) and first != (last := tuned[high][key]):
            value = first * (last / first) ** share if min(first, last) > 0 else first + share * (last - first)
            config[key] = round(value) if isinstance(first, int) else value
    return config
