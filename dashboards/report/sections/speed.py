"""The section about trading accuracy for speed and size."""

from collections import defaultdict
from collections.abc import Callable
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

    best: TrialRun  # The one of them that is on a front, or else the one that is best on dev.
    score: float  # That trial's mean dev score.
    speeds: list[float]  # The words a second of each of them.
    is_on_front: bool = False  # Whether that trial is on some domain's front.

    @property
    def megabytes(self) -> float:
        """The size of that trial's model, or 0 if it was not measured."""
        return self.best.metrics.get("megabytes", 0)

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
    """Return figures of every parser's accuracy against its speed and its size, and a table of each domain's front.

    If the sweep's result has no front, the table is of the parsers that no faster one beats.
    """
    parsers = _timed_parsers(sweep) if sweep.winners else []
    if not parsers:
        return []
    noise = max(CLEAR_LEAD, *(parser.high_speed / parser.low_speed for parser in parsers))
    unbeaten = pareto_frontier(parsers, noise)
    blocks: list[Block] = [_speed_plot(sweep, parsers, unbeaten)]
    if measured := [parser for parser in parsers if parser.megabytes]:
        blocks.append(_size_plot(sweep, measured))
    blocks.append(_front_table(sweep) if sweep.result.front else _frontier_table(sweep, unbeaten, noise))
    return blocks


def _speed_plot(sweep: ReportedSweep, parsers: list[TimedParser], unbeaten: list[TimedParser]) -> Plot:
    caption = (
        f"Each parser's mean dev {sweep.metric_name}, with its best mapper if that helps, against its speed with "
        "tagging on one core. A speed is the median of its own and its mappers' timings, and a bar spans most of them."
    )
    if limit := sweep.result.speed_limit:
        caption += f" The {limit.too_slow} trials under {limit.words_per_second:,.0f} words a second could not win."
    paint = partial(_paint_speeds, sweep, parsers, unbeaten)
    return Plot.draw(paint, name="frontier", caption=caption, height=_plot_height(sweep, parsers))


def _size_plot(sweep: ReportedSweep, parsers: list[TimedParser]) -> Plot:
    caption = "The same scores against the size of each model's whole folder, with its vectors, tagger and tokeniser."
    if limit := sweep.result.size_limit:
        caption += f" The {limit.too_large} trials over {limit.megabytes:,g} MB could not win."
    paint = partial(_paint_sizes, sweep, parsers)
    return Plot.draw(paint, name="sizes", caption=caption, height=_plot_height(sweep, parsers))


def _plot_height(sweep: ReportedSweep, parsers: list[TimedParser]) -> float:
    legend_lines = len(_by_kind(sweep, parsers)) + bool(sweep.result.front)
    return 2.6 + 0.2 * legend_lines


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
    on_front = {member.key for front in sweep.result.front.values() for member in front}
    parsers = []
    for trials in trials_by_parser.values():
        best = max(trials, key=lambda trial: (trial.key in on_front, sweep.dev_score(trial)))
        speeds = [trial.metrics["words_per_second"] for trial in trials]
        parsers.append(TimedParser(best, sweep.dev_score(best), speeds, best.key in on_front))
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


def _by_kind(sweep: ReportedSweep, parsers: list[TimedParser]) -> dict[str, list[TimedParser]]:
    kinds = sorted({_kind_of(sweep, parser) for parser in parsers})
    return {kind: [parser for parser in parsers if _kind_of(sweep, parser) == kind] for kind in kinds}


def _roughly(words_per_second: float) -> int:
    """Round a speed to the two figures that timing can tell."""
    return round(float(f"{words_per_second:.2g}"))


def _front_table(sweep: ReportedSweep) -> Table:
    rows: list[list[Cell]] = []
    for domain, front in sweep.result.front.items():
        for member in front:
            speed = _roughly(member.words_per_second) if member.words_per_second else None
            rows.append([domain, member.family, member.dev[sweep.result.metric], speed, member.megabytes, member.model])
    headings = ["Domain", "Family", f"Dev {sweep.metric_name}", "Words a second", "Megabytes", "Model"]
    caption = (
        "Each domain's front. Its winner comes first, and each later model is the best of those that are faster or "
        f"smaller than all above it, by over {CLEAR_LEAD:g} times."
    )
    return Table(headings, rows, name="frontier", caption=caption)


def _frontier_table(sweep: ReportedSweep, unbeaten: list[TimedParser], noise: float) -> Table:
    rows: list[list[Cell]] = []
    for parser in unbeaten:
        mapper = mapping_name(parser.best.params.get("method"))
        rows.append([_kind_of(sweep, parser), mapper, parser.best.key[:6], _roughly(parser.speed), parser.score])
    headings = ["System", "Mapper", "Trial", "Words a second", f"Dev {sweep.metric_name}"]
    caption = (
        f"The parsers on the line. Each is over {noise:.2f} times as fast as the one above it: a smaller difference "
        "may be timing noise."
    )
    return Table(headings, rows, name="frontier", caption=caption)


def _paint_speeds(sweep: ReportedSweep, parsers: list[TimedParser], unbeaten: list[TimedParser], axes: Axes) -> None:
    line_speeds = [parser.speed for parser in unbeaten]
    line_scores = [parser.score for parser in unbeaten]
    axes.step(line_speeds, line_scores, color=GREY, linewidth=1, where="pre")
    for kind, alike in _by_kind(sweep, parsers).items():
        _paint_points(alike, kind, axes)
    _ring_front(parsers, lambda parser: parser.speed, axes)

    axes.set(xscale="log", xlabel="Words a second", ylabel=f"Dev {sweep.metric_name}")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.xaxis.set_minor_formatter(NullFormatter())
    speeds = [parser.speed for parser in parsers]
    axes.set_xlim(min(speeds) / 2.5, max(speeds) * 2.5)  # This is always wide enough to hold a tick.
    axes.figure.legend(loc="outside lower center")


def _paint_sizes(sweep: ReportedSweep, parsers: list[TimedParser], axes: Axes) -> None:
    for kind, alike in _by_kind(sweep, parsers).items():
        axes.plot([parser.megabytes for parser in alike], [parser.score for parser in alike], "o", ms=4, label=kind)
    _ring_front(parsers, lambda parser: parser.megabytes, axes)
    axes.set(xlabel="Megabytes", ylabel=f"Dev {sweep.metric_name}")
    axes.set_xlim(0, 1.1 * max(parser.megabytes for parser in parsers))
    axes.figure.legend(loc="outside lower center")


def _ring_front(parsers: list[TimedParser], cost: Callable[[TimedParser], float], axes: Axes) -> None:
    """Draw a ring around each parser on a front. `cost` gives its place along the horizontal axis."""
    if front := [parser for parser in parsers if parser.is_on_front]:
        costs = [cost(parser) for parser in front]
        scores = [parser.score for parser in front]
        axes.plot(costs, scores, "o", ms=10, color="black", fillstyle="none", label="on a domain's front")
        axes.margins(y=0.1)


def _paint_points(parsers: list[TimedParser], label: str, axes: Axes) -> None:
    speeds = [parser.speed for parser in parsers]
    scores = [parser.score for parser in parsers]
    below = [parser.speed - parser.low_speed for parser in parsers]
    above = [parser.high_speed - parser.speed for parser in parsers]
    axes.errorbar(speeds, scores, xerr=np.abs([below, above]), fmt="o", ms=4, lw=1, label=label)
