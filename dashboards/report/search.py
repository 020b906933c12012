"""The section about how the search went."""

from functools import partial

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray
from sklearn.ensemble import RandomForestRegressor

from dashboards.report.blocks import BLUE, GREY, ORANGE, Block, Plot
from dashboards.report.records import Sweep, Trial
from dashboards.tables import Table

NOT_SEARCHED = {"stage", "system", "family", "seed", "parser", "vectors"}
FEWEST_TRIALS = 4  # For saying which keys matter.

Axis = tuple[NDArray[np.float64], dict[float, str]]  # Each trial's place from 0 to 1, and labels for some places.


def expected_best(scores: ArrayLike) -> NDArray[np.float64]:
    """Item `n - 1` is the expected highest of `n` of these scores, drawn at random with replacement."""
    ranked = np.sort(scores)
    below = np.arange(len(ranked) + 1) / len(ranked)
    return np.array([np.diff(below**draws) @ ranked for draws in range(1, len(ranked) + 1)])


def search(sweep: Sweep) -> list[Block]:
    """Of the mapper networks, or of the first system's parsers if there are none."""
    everything = list(sweep.trials.values()) if sweep.domains else []
    trials = sweep.networks or [
        trial for trial in everything if trial.params["system"] == everything[0].params["system"]
    ]
    if len(trials) < 2:
        return []
    kind, best = "mappers" if sweep.networks else "parsers", expected_best([trial.dev() for trial in trials])
    by_domain = [expected_best([trial.dev(domain) for trial in trials]) for domain in sweep.domains]
    counts = sorted({count for count in (1, 3, 10, 30, 100, 300, 1000) if count < len(trials)} | {len(trials)})
    blocks: list[Block] = [
        Plot.of(f"Mean dev UAS of {len(trials):,} {kind}.", partial(_progress, trials, best), 2),
        Table(
            "expected-best",
            "The dev UAS to expect of the best of so many trials, drawn at random from those that ran.",
            ["Trials", *sweep.domains, "One for all domains"],
            [[count, *(float(scores[count - 1]) for scores in (*by_domain, best))] for count in counts],
        ),
    ]
    keys = sorted(set.intersection(*(set(trial.params) for trial in trials)) - NOT_SEARCHED)
    values = {key: [trial.params[key] for trial in trials] for key in keys}
    axes = {key: _axis(found) for key, found in values.items() if len(set(found)) > 1}
    if axes and len(trials) >= FEWEST_TRIALS:
        scores = [sweep.gain(trial) if sweep.networks else trial.dev() for trial in trials]
        measure = "dev gain" if sweep.networks else "dev UAS"
        caption = f"Each key's share of the variance in {measure} that a random forest explains."
        blocks.append(Plot.of(caption, partial(_importance, axes, scores), size=(7, 0.8 + 0.3 * len(axes))))
        lines = partial(_parallel, axes | {measure: _axis([f"{score:.2f}" for score in scores], False)})
        blocks.append(Plot.of("A line for each trial. Darker ones scored higher.", lines))
    return blocks


def _axis(values: list[str], by_rank: bool = True) -> Axis:
    """Ranks suit logarithmic scales that include zero, and choices among names."""
    try:
        distinct = sorted(set(values), key=float)
        names = [f"{float(value):.4g}" for value in distinct]
    except ValueError:
        names = distinct = sorted(set(values))
    spots = np.arange(len(distinct)) if by_rank else np.array(distinct, float)
    places = dict(zip(distinct, ((spots - spots[0]) / (np.ptp(spots) or 1)).tolist(), strict=True))
    shown = np.linspace(0, len(distinct) - 1, 6 if by_rank else 2).round().astype(int)
    return np.array([places[value] for value in values]), {places[distinct[at]]: names[at] or "none" for at in shown}


def _progress(trials: list[Trial], best: NDArray[np.float64], left: Axes, right: Axes) -> None:
    numbers, scores = np.arange(1, len(trials) + 1), [trial.dev() for trial in trials]
    left.scatter(numbers, scores, 10, GREY, label="a trial")
    left.step(numbers, np.maximum.accumulate(scores), color=BLUE, where="post", label="the best so far")
    left.set(title="Progress", xlabel="Trial", ylabel="Dev UAS")
    left.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=2)
    right.plot(numbers, best, color=ORANGE)
    right.set(title="Expected best", xlabel="Trials drawn at random")
    for axes in (left, right):
        axes.ticklabel_format(useOffset=False)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _importance(keys: dict[str, Axis], scores: list[float], axes: Axes) -> None:
    forest = RandomForestRegressor(50, min_samples_leaf=1 + len(scores) // 50, random_state=0)
    shares = forest.fit(np.transpose([places for places, _ in keys.values()]), scores).feature_importances_
    order = np.argsort(shares)
    axes.bar_label(axes.barh(np.array(list(keys))[order], shares[order], color=BLUE), fmt="{:.0%}", padding=3)
    axes.set(xlim=(0, 1.1), xticks=[])


def _parallel(keys: dict[str, Axis], axes: Axes) -> None:
    lines = np.transpose([places for places, _ in keys.values()])
    for line in sorted(lines.tolist(), key=lambda line: line[-1]):
        axes.plot(line, color=colormaps["Blues"](0.2 + 0.8 * line[-1] ** 3), linewidth=0.7)
    for column, (_, labels) in enumerate(keys.values()):
        axes.axvline(column, color=GREY, linewidth=0.8)
        for place, label in labels.items():
            axes.text(column, place, label, ha="center", va="center", bbox={"fc": "white", "lw": 0, "pad": 1})
    axes.set_xticks(range(len(keys)), list(keys))
    axes.set(yticks=[], frame_on=False)
