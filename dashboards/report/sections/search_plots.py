"""The figures about one search: its progress, the best score to expect, and its keys in parallel coordinates."""

from dataclasses import dataclass
from functools import partial
from pathlib import PurePath

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from dashboards.names import capitalised
from dashboards.report.blocks import BLUE, GREY, ORANGE, Plot
from dashboards.report.evidence import FEWEST_TRIALS, Doubles, distinct_in_order, expected_best
from dashboards.report.searches import SystemSearch

LABELS_PER_AXIS = 4
INCHES_PER_AXIS = 0.55


def search_plots(search: SystemSearch, name: str) -> list[Plot]:
    """Return the figures that a search has enough trials and keys for. Their names start with `name`."""
    caption = f"Each trial's mean {search.score_name}. {search.subject}"
    plots = [Plot.draw(partial(_paint_progress, search), name=f"{name}-progress", caption=caption)]
    if len(search.complete) >= FEWEST_TRIALS:
        caption = f"What to expect of the best of so many trials, drawn at random from those that ran. {search.subject}"
        plots.append(Plot.draw(partial(_paint_expected_best, search), name=f"{name}-expected", caption=caption))
    if search.varied_keys:
        caption = f"A line for each trial. Darker ones scored higher. {search.subject}"
        height = max(3, INCHES_PER_AXIS * (len(search.varied_keys) + 1))
        paint = partial(_paint_parallel_coordinates, search)
        plots.append(Plot.draw(paint, name=f"{name}-keys", caption=caption, height=height))
    return plots


def short_value(value: str) -> str:
    """Return a logged value in a few characters: a number to four digits, or the start of a name or a file's name."""
    try:
        return f"{float(value):.4g}"
    except ValueError:
        return PurePath(value).name[:24] or "none"


def _paint_progress(search: SystemSearch, axes: Axes) -> None:
    numbers = np.arange(1, len(search.trials) + 1)
    scores = np.array(search.scores(search.trials))
    complete = np.array([trial.state == "complete" for trial in search.trials])
    axes.scatter(numbers[complete], scores[complete], 10, GREY, label="a trial", zorder=3)
    if not complete.all():
        axes.scatter(numbers[~complete], scores[~complete], 14, GREY, marker="x", linewidths=1, label="stopped early")
    best_so_far = np.fmax.accumulate(np.where(complete, scores, np.nan))
    axes.step(numbers, best_so_far, color=BLUE, where="post", label="the best so far")
    _add_reference_and_labels(search, axes, xlabel="Trial")


def _paint_expected_best(search: SystemSearch, axes: Axes) -> None:
    best = expected_best(search.scores(search.complete))
    axes.plot(np.arange(1, len(best) + 1), best, color=BLUE, label="expected best")
    _add_reference_and_labels(search, axes, xlabel="Trials drawn at random")


def _add_reference_and_labels(search: SystemSearch, axes: Axes, xlabel: str) -> None:
    axes.axhline(search.reference_score, color=ORANGE, linestyle="--", linewidth=1.2, label=search.reference_name)
    axes.set(xlabel=xlabel, ylabel=capitalised(search.score_name))
    axes.ticklabel_format(useOffset=False)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.figure.legend(loc="outside lower center", ncols=2, columnspacing=1, handlelength=1.5)


@dataclass(frozen=True)
class _ParallelAxis:
    """One of the parallel axes. Positions along it run from 0 to 1."""

    title: str
    positions: Doubles  # (n_trials,)
    labels: dict[float, str]  # The labels of some positions.


def _key_axis(key: str, values: list[str]) -> _ParallelAxis:
    """Place a key's values by their ranks, which suit log scales that include zero, and choices among names."""
    distinct, _ = distinct_in_order(values)
    position_of = dict(zip(distinct, np.linspace(0, 1, len(distinct)).tolist(), strict=True))
    labelled_ranks = np.linspace(0, len(distinct) - 1, LABELS_PER_AXIS).round().astype(int)
    labels = {position_of[distinct[rank]]: short_value(distinct[rank]) for rank in labelled_ranks}
    return _ParallelAxis(key, np.array([position_of[value] for value in values]), labels)


def _paint_parallel_coordinates(search: SystemSearch, axes: Axes) -> None:
    """Draw each key's axis as a row, so that any number of them fit a narrow page. The last row is the score's."""
    scores = np.array([*search.scores(search.trials), search.reference_score])
    scaled = (scores - scores.min()) / (np.ptp(scores) or 1)
    score_positions = scaled[:-1]
    reference_position = scaled[-1]
    rows = [_key_axis(key, values) for key, values in search.varied_keys.items()]
    rows.append(_ParallelAxis(search.score_name, score_positions, {0: f"{scores.min():.2f}", 1: f"{scores.max():.2f}"}))

    # (n_trials, n_rows). The best trial is last, so that it is drawn darkest and on top.
    x = np.transpose([row.positions for row in rows])[np.argsort(score_positions)]
    y = np.broadcast_to(np.arange(len(rows)), x.shape)
    colours = colormaps["Blues"](0.2 + 0.8 * np.linspace(0, 1, len(x)) ** 3)
    axes.add_collection(LineCollection(list(np.stack([x, y], axis=2)), colors=colours, linewidths=0.7))
    for number, row in enumerate(rows):
        _paint_axis(axes, row, number)

    last = len(rows) - 1
    axes.plot(
        [reference_position, reference_position],
        [last - 0.6, last],
        "--",
        color=ORANGE,
        linewidth=1.5,
        label=search.reference_name,
        zorder=4,
    )
    axes.set(xlim=(-0.02, 1.02), ylim=(last + 0.4, -0.4))
    axes.set_axis_off()
    axes.figure.legend(loc="outside lower center")


def _paint_axis(axes: Axes, axis: _ParallelAxis, y: int) -> None:
    """Draw a line with its title above it and its labels below."""
    annotate = partial(
        axes.annotate, textcoords="offset points", size=8, bbox={"fc": "white", "lw": 0, "pad": 1, "alpha": 0.9}
    )
    axes.plot([0, 1], [y, y], color=GREY, linewidth=0.8)
    annotate(axis.title, (0, y), (0, 3), va="bottom", weight="bold")
    for position, label in axis.labels.items():
        alignment = {0.0: "left", 1.0: "right"}.get(position, "center")
        annotate(label, (position, y), (0, -3), ha=alignment, va="top")
