"""The section about trading accuracy for speed."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from statistics import median

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from arcsweep.evaluation.speed import CLEAR_LEAD
from arcsweep.results.tables import Cell, Table
from dashboards.names import mapping_name
from dashboards.report.blocks import GREY, Block, Plot
from dashboards.report.records import ReportedSweep, TrialRun


@dataclass(frozen=True)
class TimedParser:
    """A parser with its mappers. Mapping costs little, so their timings count as repeats of the parser's own."""

    best: TrialRun  # The one of them that is best on dev.
    score: float  # That trial's mean dev score.
    speeds: list[float]  # The words a second of each of them.

    @property
    def speed(self) -> float:
        return median(self.speeds)

    @property
    def low_speed(self) -> float:
        """The 5th percentile of its timings."""
        return float(np.percentile(self.speeds, 5))

    @property
    def high_speed(self) -> float:
        """The 95th percentile of its timings."""
        return float(np.percentile(self.speeds, 95))


def frontier(sweep: ReportedSweep) -> list[Block]:
    """Return a figure of every parser's accuracy against its speed, and a table of those on the frontier."""
    parsers = _timed_parsers(sweep) if sweep.winners else []
    if not parsers:
        return []
    noise = max(CLEAR_LEAD, *(parser.high_speed / parser.low_speed for parser in parsers))
    unbeaten = pareto_frontier(parsers, noise)

    caption = (
        f"Each parser's mean dev {sweep.metric_name}, with its best mapper if that helps, against its speed with "
        "tagging on one core. A speed is the median of its own and its mappers' timings, and a bar spans most of them."
    )
    if limit := sweep.result.speed_limit:
        caption += f" The {limit.too_slow} trials under {limit.words_per_second:,.0f} words a second could not win."
    legend_lines = len({_kind_of(sweep, parser) for parser in parsers})
    paint = partial(_paint_frontier, sweep, parsers, unbeaten)
    plot = Plot.draw(paint, name="frontier", caption=caption, height=2.6 + 0.2 * legend_lines)
    return [plot, _frontier_table(sweep, unbeaten, noise)]


def pareto_frontier(parsers: list[TimedParser], noise: float) -> list[TimedParser]:
    """Return the most accurate parser, then the most accurate of those over `noise` times as fast, and so on."""
    unbeaten: list[TimedParser] = []
    for parser in sorted(parsers, key=lambda parser: (parser.score, parser.speed), reverse=True):
        if not unbeaten or parser.speed > noise * unbeaten[-1].speed:
            unbeaten.append(parser)
    return unbeaten


def _timed_parsers(sweep: ReportedSweep) -> list[TimedParser]:
    trials_by_parser = defaultdict(list)
    for trial in sweep.complete_trials.values():
        if "words_per_second" in trial.metrics:
            parser_key = trial.params.get("parser", trial.key)  # Only a mapper has this parameter.
            trials_by_parser[parser_key].append(trial)
    parsers = []
    for trials in trials_by_parser.values():
        best = max(trials, key=sweep.dev_score)
        speeds = [trial.metrics["words_per_second"] for trial in trials]
        parsers.append(TimedParser(best, sweep.dev_score(best), speeds))
    return parsers


def _kind_of(sweep: ReportedSweep, parser: TimedParser) -> str:
    """Return a parser's entry in the legend: its system, any encoder, and whether it was taught."""
    params = parser.best.params
    words = [sweep.system_title(params["system"])]
    if encoder := PurePath(params.get("encoder", "")).name:
        words.append(encoder)
    if "teacher" in params:
        words.append("taught")
    return ", ".join(words)


def _frontier_table(sweep: ReportedSweep, unbeaten: list[TimedParser], noise: float) -> Table:
    rows: list[list[Cell]] = []
    for parser in unbeaten:
        mapper = mapping_name(parser.best.params.get("method"))
        rough_speed = round(float(f"{parser.speed:.2g}"))
        rows.append([_kind_of(sweep, parser), mapper, parser.best.key[:6], rough_speed, parser.score])
    headings = ["System", "Mapper", "Trial", "Words a second", f"Dev {sweep.metric_name}"]
    caption = (
        f"The parsers on the line. Each is over {noise:.2f} times as fast as the one above it: a smaller difference "
        "may be timing noise."
    )
    return Table(headings, rows, name="frontier", caption=caption)


def _paint_frontier(sweep: ReportedSweep, parsers: list[TimedParser], unbeaten: list[TimedParser], axes: Axes) -> None:
    line_speeds = [parser.speed for parser in unbeaten]
    line_scores = [parser.score for parser in unbeaten]
    axes.step(line_speeds, line_scores, color=GREY, linewidth=1, where="pre")
    for kind in sorted({_kind_of(sweep, parser) for parser in parsers}):
        _paint_points([parser for parser in parsers if _kind_of(sweep, parser) == kind], kind, axes)

    axes.set(xscale="log", xlabel="Words a second", ylabel=f"Dev {sweep.metric_name}")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.xaxis.set_minor_formatter(NullFormatter())
    speeds = [parser.speed for parser in parsers]
    axes.set_xlim(min(speeds) / 2.5, max(speeds) * 2.5)  # This is always wide enough to hold a tick.
    axes.figure.legend(loc="outside lower center")


def _paint_points(parsers: list[TimedParser], label: str, axes: Axes) -> None:
    speeds = [parser.speed for parser in parsers]
    scores = [parser.score for parser in parsers]
    below = [parser.speed - parser.low_speed for parser in parsers]
    above = [parser.high_speed - parser.speed for parser in parsers]
    axes.errorbar(speeds, scores, xerr=np.abs([below, above]), fmt="o", ms=4, lw=1, label=label)
