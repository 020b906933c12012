"""`--sizes`: learning curves. Every system is fitted at every size, and tested on all chosen domains together."""

import logging
import math
from functools import cached_property
from statistics import fmean
from typing import Any

from arcsweep.errors import InputError
from arcsweep.evaluation.breakdown import CLASSES, Share, breakdown
from arcsweep.evaluation.metrics import title_of, with_attachment
from arcsweep.evaluation.scoring import Tally, added
from arcsweep.evaluation.significance import INTERVAL_SAMPLES, bootstrap
from arcsweep.mapper.config import THRESHOLDS
from arcsweep.results.sweep import CurvePoint, SweepResult
from arcsweep.results.tables import Table
from platform.sweep.engine.journal import Result
from platform.sweep.engine.steps import Steps, Wait, together
from platform.sweep.experiments.base import Experiment, Plan
from platform.sweep.experiments.running import RunningSweep
from platform.sweep.results.examiner import ALL
from platform.sweep.results.predictions import Prediction
from platform.sweep.results.printing import gain_with_interval, with_margin
from platform.sweep.search.parsers import ParserSearches, Subject, parser_job
from trainables.dataset import Dataset, FreshDataset, Subset, VectorTable
from trainables.mapper import FitMapper

log = logging.getLogger(__name__)


class Curves(Experiment):
    """Tunes each system at the largest and the smallest size, and fits it between them with an interpolated config."""

    needs = frozenset()
    gives = frozenset({"parsers", "mappers"})

    def is_wanted(self) -> bool:
        return bool(self.spec.request.sizes) and not self.spec.settings.refit

    def check(self) -> None:
        too_large = [str(size) for size in self.spec.request.sizes if size not in self._subsets]
        if not too_large:
            return
        cause = f"--sizes {','.join(too_large)}: there are only {len(self.spec.inputs.train):,} training sentences."
        if not self._subsets:
            raise InputError(f"{cause} Give smaller sizes.")
        log.warning("%s The curves end before that.", cause)

    def plan(self) -> Plan:
        searches = self._searches()
        points = [Subject(system, dataset) for system in self.spec.systems for dataset in self._datasets]
        sizes = ", ".join(map(str, sorted(self._subsets)))
        ends = " and ".join(map(str, sorted(self._ends)))
        line = f"Curves\tat {sizes} sentences, over {self.spec.request.subsets} subsets. Tuned on the first, at {ends}"
        return Plan(
            datasets=self._datasets,
            contending=[subsets[0] for subsets in self._subsets.values()],
            title="learning curves",
            time_share=1,
            settles_parsers=True,
            cost=searches.cost() + sum(point.usual_seconds(self.spec) for point in points),
            trials=searches.trials(),
            lines=[line],
        )

    def steps(self, sweep: RunningSweep) -> Steps:
        clock = sweep.clock
        deadline = clock.deadline
        clock.begin_round((deadline - clock.now) * self._searches().cost() / self.plan().cost)
        yield from self._searches().steps(sweep.journal, clock, sweep.studies)
        clock.begin_round(deadline - clock.now)
        yield from together(self._rest_of_curve(sweep, system) for system in self.spec.systems)

    def report(self, sweep: RunningSweep) -> dict[str, Any]:
        return {"curve": [point for size in sorted(self._subsets) for point in self._points_at(sweep, size)]}

    def show(self, result: SweepResult) -> None:
        if not result.curve:
            return
        first = result.curve[0]
        sizes_of_sets = f"The dev set has {first.dev_sentences:,} sentences"
        if first.test:
            sizes_of_sets += f", and the test set {first.test_margins['sentences']:,.0f}"
        titles = " / ".join(map(title_of, with_attachment(result.metric)))
        print(f"{'Test' if first.test else 'Dev'} {titles} by training sentences. {sizes_of_sets}.")
        _table_of(result.curve, result.metric).print()
        if any(point.margins for point in result.curve):
            print("\nMargins are in UAS, and have 95% intervals, from a paired bootstrap over test passages.")

    @cached_property
    def _subsets(self) -> dict[int, list[Dataset]]:
        """The datasets at each size that the corpus can fill, with the largest size first."""
        request = self.spec.request
        words = VectorTable(name=next(iter(self.spec.inputs.tables)))
        return {
            size: [
                FreshDataset(trees=Subset(sentences=size, subset=number), words=words, tagger=0)
                for number in range(request.subsets)
            ]
            for size in reversed(request.sizes)
            if size <= len(self.spec.inputs.train)
        }

    @property
    def _datasets(self) -> list[Dataset]:
        return [dataset for subsets in self._subsets.values() for dataset in subsets]

    @property
    def _ends(self) -> dict[int, Dataset]:
        """The datasets that systems are tuned on: the first subset, at the largest and at the smallest size."""
        return {size: self._subsets[size][0] for size in (max(self._subsets), min(self._subsets))}

    def _searches(self) -> ParserSearches:
        """No trial stops early, so that all systems have the same budget."""
        subjects = [Subject(system, dataset) for system in self.spec.systems for dataset in self._ends.values()]
        return ParserSearches(self.spec, subjects, stops_early=False)

    def _rest_of_curve(self, sweep: RunningSweep, system: str) -> Steps:
        """Fit the points that were not tuned. A parser that takes a mapper is then offered the default one."""
        yield from self._untuned_parsers(sweep, system)
        yield Wait()
        if self.spec.systems[system].capabilities.takes_mapper:
            yield from self._default_mappers(sweep, system)

    def _untuned_parsers(self, sweep: RunningSweep, system: str) -> Steps:
        best_at_ends = {size: self._best(sweep, system, dataset) for size, dataset in self._ends.items()}
        tuned = {size: sweep.choice.parser_of(best).job.config for size, best in best_at_ends.items() if best}
        if not tuned:
            return
        for size, subsets in self._subsets.items():
            config = interpolate(tuned, size)
            for dataset in subsets:
                if dataset != self._ends.get(size):
                    yield parser_job(self.spec, system, dataset, config)

    def _default_mappers(self, sweep: RunningSweep, system: str) -> Steps:
        for dataset in self._datasets:
            if best := self._best(sweep, system, dataset):
                parser = sweep.choice.parser_of(best).job
                min_count = parser.config["min_count"]
                thresholds = next(name for name, setting in THRESHOLDS.items() if setting.parser == min_count)
                yield FitMapper.on(parser, self.spec.spaces.mapper.complete({}), thresholds)

    def _best(self, sweep: RunningSweep, system: str, dataset: Dataset) -> Result | None:
        results = [result for result in sweep.choice.finished([dataset]) if result.job.system == system]
        return sweep.choice.best(results, self.spec.domains) if results else None

    def _points_at(self, sweep: RunningSweep, size: int) -> list[CurvePoint]:
        """Return a point for each system that has a finished trial on every subset of this size."""
        winners: dict[str, list[Result]] = {}
        for system in self.spec.systems:
            found = [self._best(sweep, system, dataset) for dataset in self._subsets[size]]
            if all(found):
                winners[system] = [best for best in found if best]
        tests: dict[str, list[Prediction]] = {}
        if any(sweep.examiner.may_test(domain) for domain in self.spec.domains):
            for system, results in winners.items():
                tests[system] = [
                    sweep.examiner.predict(result, ALL, f"{system}/{size}/subset-{number}")
                    for number, result in enumerate(results)
                ]
        totals = {system: added([test.tally() for test in tests[system]]) for system in tests}
        points = []
        for system, results in winners.items():
            fields = self._dev_fields(sweep, results)
            if tests:
                fields |= _test_fields(sweep, results, tests[system]) | self._pooled_fields(system, totals)
            points.append(CurvePoint(system=system, sentences=size, **fields))
        return points

    def _dev_fields(self, sweep: RunningSweep, results: list[Result]) -> dict[str, Any]:
        """Return the fields of a point that has not been tested. `results` holds the best trial on each subset."""
        parsers = [sweep.choice.parser_of(result) for result in results]
        metrics = with_attachment(self.spec.request.metric)
        return {
            "dev": {metric: fmean(result.mean(self.spec.domains, metric) for result in results) for metric in metrics},
            "dev_sentences": sum(len(bank) for bank in self.spec.inputs.dev.values()),
            "config": parsers[0].job.config,
            "seconds": fmean(parser.seconds for parser in parsers),
            "test": None,
            "test_margins": {},
            "predictions": [],
            "margins": {},
        }

    def _pooled_fields(self, system: str, totals: dict[str, Tally]) -> dict[str, Any]:
        """Return a point's test scores and its margins over its rivals, from each system's counts over all subsets."""
        own = totals[system]
        rivals = [rival for rival in self.spec.systems[system].entry.rivals if rival in totals]
        return {
            "test": own.scores(self.spec.request.metric),
            "test_margins": own.margins(self.spec.request.metric),
            "margins": {rival: bootstrap(own, totals[rival], INTERVAL_SAMPLES) for rival in rivals},
        }


def _test_fields(sweep: RunningSweep, results: list[Result], tests: list[Prediction]) -> dict[str, Any]:
    """Return a point's files and scores for each subset, and its UAS on each class of words over all subsets."""
    by_subset = [
        breakdown(sweep.examiner.training(result), test.gold, test.parsed)
        for result, test in zip(results, tests, strict=True)
    ]
    by_class = {}
    for word_class in CLASSES:
        shares = [subset[word_class] for subset in by_subset]
        total = Share(sum(share.words for share in shares), sum(share.attached for share in shares))
        by_class[word_class] = {"words": total.words / len(shares), "uas": total.uas}
    return {
        "predictions": [str(test.path) for test in tests],
        "subsets": [test.tally().scores(sweep.choice.spec.request.metric) for test in tests],
        "breakdown": by_class,
    }


def _table_of(points: list[CurvePoint], metric: str) -> Table:
    """Return a table with a column for each size, and a row for each system and then for each margin."""
    cells: dict[str, dict[int, str]] = {}
    for point in points:
        _, *scores = with_margin(point.test or point.dev, point.test_margins, metric)
        cells.setdefault(point.system, {})[point.sentences] = " / ".join(scores)
    for point in points:
        for rival, margin in point.margins.items():
            cells.setdefault(f"{point.system} less {rival}", {})[point.sentences] = gain_with_interval(margin)
    sizes = list(dict.fromkeys(point.sentences for point in points))
    rows = [[title, *(by_size.get(size, "") for size in sizes)] for title, by_size in cells.items()]
    return Table(["System", *map(str, sizes)], rows)


def interpolate(tuned: dict[int, dict[str, Any]], size: int) -> dict[str, Any]:
    """Return a config for a number of training sentences.

    Positive numbers follow a power of the size, and other numbers its logarithm. Any other key takes its value from the
    nearer size.

    Args:
        tuned: The configs that were tuned at one or two sizes, by those sizes.
        size: The size to make a config for. Beyond the tuned sizes, it gets the nearer one's config.
    """
    smallest, largest = min(tuned), max(tuned)
    if size <= smallest:
        return dict(tuned[smallest])
    if size >= largest:
        return dict(tuned[largest])
    position = math.log(size / smallest) / math.log(largest / smallest)
    config = dict(tuned[largest if position > 0.5 else smallest])
    for key, start in tuned[smallest].items():
        end = tuned[largest][key]
        if type(start) not in (int, float) or start == end:  # A bool is no number here.
            continue
        value = start * (end / start) ** position if min(start, end) > 0 else start + position * (end - start)
        config[key] = round(value) if isinstance(start, int) else value
    return config
