"""The sections that compare the settings of mappers, on dev."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import PurePath
from statistics import fmean
from typing import TypeVar

import numpy as np
from matplotlib.axes import Axes

from arcsweep.results.tables import Cell, Heading, Table, format_gain
from dashboards.report.blocks import ORANGE, Block, Plot
from dashboards.report.records import ReportedSweep, TrialRun

VARIANTS = ("activation", "layers", "hidden", "dropout", "residual", "numbers", "vectors")
MOST_VALUES = 12  # A key with more was searched over a range, and has no variants to list.

K = TypeVar("K")


def _grouped(trials: Iterable[TrialRun], key: Callable[[TrialRun], K]) -> dict[K, list[TrialRun]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[key(trial)].append(trial)
    return groups


def _by_value(trials: Iterable[TrialRun], key: str) -> dict[str, list[TrialRun]]:
    return dict(sorted(_grouped(trials, lambda trial: trial.params[key]).items()))


def _best(sweep: ReportedSweep, trials: list[TrialRun], domain: str) -> TrialRun:
    return max(trials, key=lambda trial: sweep.dev(trial, domain))


def _tuned(sweep: ReportedSweep, trials: list[TrialRun]) -> list[Cell]:
    """The count, the mean over domains of the best one's dev score without and with it, and the gain of all of them."""
    winners = {domain: _best(sweep, trials, domain) for domain in sweep.domains}
    mapped = fmean(sweep.dev(trial, domain) for domain, trial in winners.items())
    gain = fmean(sweep.gain(trial, domain) for domain, trial in winners.items())
    return [len(trials), (mapped - gain, mapped), format_gain(gain), format_gain(fmean(map(sweep.gain, trials)))]


def _headings(sweep: ReportedSweep) -> list[Heading]:
    return ["Mappers", (f"Dev {sweep.measure}", "unmapped", "mapped"), "Gain of the best", "Mean gain"]


def thresholds(sweep: ReportedSweep) -> list[Block]:
    groups = _by_value(sweep.networks, "thresholds")
    rows = [[name.replace("inf", "∞"), *_tuned(sweep, trials)] for name, trials in groups.items()]
    caption = "The average over domains, each with its best mapper at that setting of the thresholds."
    return [Table(["Setting", *_headings(sweep)], rows, name="thresholds", caption=caption)] if len(rows) > 1 else []


def variants(sweep: ReportedSweep) -> list[Block]:
    rows = [
        [key, PurePath(value).name or "none", *_tuned(sweep, trials)]
        for key in VARIANTS
        if 1 < len(groups := _by_value(sweep.networks, key)) <= MOST_VALUES
        for value, trials in groups.items()
    ]
    caption = (
        "The average over domains, each with its best mapper that has the value. More trials favour a value's best."
    )
    on_purpose = any(row[0] != "residual" for row in rows)  # Most presets search that key.
    return [Table(["Key", "Value", *_headings(sweep)], rows, name="variants", caption=caption)] if on_purpose else []


def loss_weights(sweep: ReportedSweep) -> list[Block]:
    if len(_by_value(sweep.networks, "alpha")) < 2:
        return []
    rows = []
    for domain in sweep.domains:
        best = _best(sweep, sweep.networks, domain)
        weights = (f"{float(best.params[key]):.3g}" for key in ("alpha", "l1", "l2"))
        rows.append([domain, *weights, format_gain(sweep.gain(best, domain))])
    caption = (
        f"The network that is best on each domain's dev set, and its gain in {sweep.measure}, which includes its luck. "
        "α weighs absolute error against squared error."
    )
    maps = f"Mean gain in dev {sweep.measure} by α and λ, which is rounded to a power of ten; grey cells had no trial."
    return [
        Table(["Domain", "α", "λ1", "λ2", "Dev gain"], rows, name="alpha", caption=caption),
        *(Plot.of(maps, partial(_heat, sweep, key), name=f"alpha-{key}") for key in ("l1", "l2")),
    ]


def _cell(key: str, trial: TrialRun) -> tuple[float, float]:
    weight = float(trial.params[key])
    return weight and 10.0 ** round(math.log10(weight)), round(float(trial.params["alpha"]), 1)


def _heat(sweep: ReportedSweep, key: str, axes: Axes) -> None:
    reach = max(abs(sweep.gain(trial)) for trial in sweep.networks) or 1
    cells = _grouped(sweep.networks, partial(_cell, key))
    weights, alphas = (sorted(set(values)) for values in zip(*cells, strict=True))
    gains = np.full((len(weights), len(alphas)), np.nan)
    for (weight, alpha), trials in cells.items():
        gains[weights.index(weight), alphas.index(alpha)] = fmean(map(sweep.gain, trials))
    mesh = axes.pcolormesh(gains, cmap="RdBu", vmin=-reach, vmax=reach)
    axes.set_xticks(np.arange(len(alphas)) + 0.5, [f"{alpha:g}" for alpha in alphas], size=8)
    axes.set_yticks(np.arange(len(weights)) + 0.5, [f"{weight:g}" for weight in weights], size=8)
    axes.set(xlabel="α", ylabel=f"λ{key[1]}", facecolor="#c9cdd4")
    bar = axes.figure.colorbar(mesh, location="top", boundaries=np.linspace(-reach, reach, 42))  # Few, so not a bitmap.
    bar.set_ticks([-reach, 0, reach], labels=[format_gain(-reach), "the unmapped parser", format_gain(reach)])
    bar.ax.axvline(0, color=ORANGE, linestyle="--")
