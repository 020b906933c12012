"""The section about how each search went, and about the trials that failed."""

from collections import Counter
from functools import partial
from pathlib import PurePath

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from arcsweep.results.tables import Cell, Table, format_p_value
from dashboards.names import counted, parser_name
from dashboards.report.blocks import BLUE, GREY, NARROW, ORANGE, Block, Note, Plot
from dashboards.report.evidence import FEWEST, ordered
from dashboards.report.records import ReportedSweep
from dashboards.report.searches import Search, searches_of

FEWEST_PLOTTED = 4
MOST_ERRORS = 10

Axis = tuple[NDArray[np.float64], dict[float, str]]  # Each trial's place from 0 to 1, and labels for some places.


def expected_best(scores: ArrayLike) -> NDArray[np.float64]:
    """Item `n - 1` is the expected highest of `n` of these scores, drawn at random with replacement."""
    ranked = np.sort(scores)
    below = np.arange(len(ranked) + 1) / len(ranked)
    return np.array([np.diff(below**draws) @ ranked for draws in range(1, len(ranked) + 1)])


def search(sweep: ReportedSweep) -> list[Block]:
    blocks, searches = _failures(sweep), searches_of(sweep)
    largest = max(searches, key=lambda one: len(one.complete), default=None)
    for one in searches:
        blocks.append(Note(f"{one.outcome()} {one.importance()}", f"T{one.title[1:]}."))
        name = f"search-{one.system}" + "-mappers" * one.is_mappers
        blocks += _plots(one, name) if len(one.trials) >= FEWEST_PLOTTED else []
        blocks += [_importance(one, f"{name}-importance")] if one.important else []
        blocks += [_expected(one)] if one is largest and len(one.complete) > 1 else []
    return blocks


def _failures(sweep: ReportedSweep) -> list[Block]:
    counts = sweep.result.trials
    if not counts.failed:
        return []
    causes = Counter(
        (parser_name(one.params["system"]), one.params["stage"], one.error.strip().rpartition("\n")[2][:300])
        for one in sweep.every_trial
        if one.state == "failed"
    )
    text = (
        f"Of {counted(counts.finished + counts.failed, 'trial')}, {counts.failed:,} failed and could not win. For "
        f"their settings, run: {sweep.line('trials', sweep.result.sweep)}"
    )
    rows: list[list[Cell]] = [[*kind, count, cause] for (*kind, cause), count in causes.most_common(MOST_ERRORS)]
    caption = "The commonest errors. Each trial's MLflow run has its traceback, in the tag arcsweep.error."
    return [Note(text), Table(["System", "Stage", "Trials", "Error"], rows, name="failures", caption=caption)]


def _plots(one: Search, name: str) -> list[Block]:
    plots: list[Block] = [
        Plot.of(f"Each trial's mean {one.measure}.", partial(_progress, one), name=f"{name}-progress")
    ]
    if len(one.complete) >= FEWEST:
        caption = "What to expect of the best of so many trials, drawn at random from those that ran."
        plots.append(Plot.of(caption, partial(_expectation, one), name=f"{name}-expected"))
    if one.keys:
        size = NARROW, max(3, 0.55 * (len(one.keys) + 1))
        plots.append(
            Plot.of(
                "A line for each trial. Darker ones scored higher.", partial(_parallel, one), size, name=f"{name}-keys"
            )
        )
    return plots


def _importance(one: Search, name: str) -> Table:
    rows: list[list[Cell]] = [
        [key, short(one.best.params[key]), 100 * one.effects[key].share, format_p_value(one.effects[key].p_value)]
        for key in one.important
    ]
    caption = (
        f"The keys of {one.title} that explain more than any key does of shuffled scores. A share is of the variance "
        f"in the trials' ranks by {one.measure}, beyond the keys above it."
    )
    return Table(["Key", "In the best trial", "Share %", "Corrected p"], rows, name=name, caption=caption)


def _expected(one: Search) -> Table:
    size, domains = len(one.complete), list(one.sweep.domains)
    columns = [expected_best([one.score(trial, domain) for trial in one.complete]) for domain in [*domains, None]]
    rows: list[list[Cell]] = [
        [count, *((signed if one.is_mappers else float)(scores[count - 1]) for scores in columns)]
        for count in sorted({count for count in (1, 3, 10, 30, 100, 300, 1000) if count < size} | {size})
    ]
    caption = f"The {one.measure} to expect of the best of so many trials of {one.title}. It includes their luck."
    return Table(["Trials", *domains, "One for all domains"], rows, name="expected-best", caption=caption)


def short(value: str) -> str:
    try:
        return f"{float(value):.4g}"
    except ValueError:
        return PurePath(value).name[:24] or "none"


def _finish(one: Search, axes: Axes, across: str) -> None:
    axes.axhline(one.reference[1], color=ORANGE, linestyle="--", linewidth=1.2, label=one.reference[0])
    axes.set(xlabel=across, ylabel=one.measure[0].upper() + one.measure[1:])
    axes.ticklabel_format(useOffset=False)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.figure.legend(loc="outside lower center", ncols=2, columnspacing=1, handlelength=1.5)


def _progress(one: Search, axes: Axes) -> None:
    numbers, scores = np.arange(1, len(one.trials) + 1), np.array(list(map(one.score, one.trials)))
    whole = np.array([trial.state == "complete" for trial in one.trials])
    axes.scatter(numbers[whole], scores[whole], 10, GREY, label="a trial", zorder=3)
    if not whole.all():
        axes.scatter(numbers[~whole], scores[~whole], 14, GREY, marker="x", linewidths=1, label="stopped early")
    best = np.fmax.accumulate(np.where(whole, scores, np.nan))
    axes.step(numbers, best, color=BLUE, where="post", label="the best so far")
    _finish(one, axes, "Trial")


def _expectation(one: Search, axes: Axes) -> None:
    best = expected_best(list(map(one.score, one.complete)))
    axes.plot(np.arange(1, len(best) + 1), best, color=BLUE, label="expected best")
    _finish(one, axes, "Trials drawn at random")


def _axis(values: list[str]) -> Axis:
    """Ranks suit logarithmic scales that include zero, and choices among names."""
    distinct = ordered(values)[0]
    places = dict(zip(distinct, np.linspace(0, 1, len(distinct)).tolist(), strict=True))
    shown = [distinct[at] for at in np.linspace(0, len(distinct) - 1, 4).round().astype(int)]
    return np.array([places[value] for value in values]), {places[value]: short(value) for value in shown}


def _parallel(one: Search, axes: Axes) -> None:
    """Each key is a row, so that any number of them fit a narrow page."""
    scores = np.array([*map(one.score, one.trials), one.reference[1]])
    *places, mark = (scores - scores.min()) / (np.ptp(scores) or 1)
    rows = {key: _axis(values) for key, values in one.keys.items()}
    rows[one.measure] = np.array(places), {0: f"{scores.min():.2f}", 1: f"{scores.max():.2f}"}
    lines = np.transpose([places for places, _ in rows.values()])[np.argsort(places)]
    points = np.stack([lines, np.broadcast_to(np.arange(len(rows)), lines.shape)], axis=2)
    colours = colormaps["Blues"](0.2 + 0.8 * np.linspace(0, 1, len(lines)) ** 3)
    axes.add_collection(LineCollection(list(points), colors=colours, linewidths=0.7))
    box = {"fc": "white", "lw": 0, "pad": 1, "alpha": 0.9}
    for row, (key, (_, labels)) in enumerate(rows.items()):
        axes.plot([0, 1], [row, row], color=GREY, linewidth=0.8)
        axes.annotate(key, (0, row), (0, 3), textcoords="offset points", va="bottom", weight="bold", size=8, bbox=box)
        for place, label in labels.items():
            side = {0.0: "left", 1.0: "right"}.get(place, "center")
            axes.annotate(label, (place, row), (0, -3), textcoords="offset points", ha=side, va="top", size=8, bbox=box)
    last = len(rows) - 1
    axes.plot([mark, mark], [last - 0.6, last], "--", color=ORANGE, linewidth=1.5, label=one.reference[0], zorder=4)
    axes.set(xlim=(-0.02, 1.02), ylim=(last + 0.4, -0.4))
    axes.set_axis_off()
    axes.figure.legend(loc="outside lower center")
