"""The sections that compare the settings of mapper networks, on dev."""

import math
from collections import defaultdict
from functools import partial
from pathlib import PurePath
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes

from arcsweep.results.tables import Cell, Heading, Table, format_gain
from dashboards.report.blocks import ORANGE, Block, Plot
from dashboards.report.records import ReportedSweep, TrialRun

VARIANT_KEYS = ("activation", "layers", "hidden", "dropout", "residual", "numbers", "vectors")
MOST_VARIANTS = 12  # A key with more values was searched over a range, and has no variants to list.


def thresholds(sweep: ReportedSweep) -> list[Block]:
    """Return a table with a row for each setting of the thresholds, if there were several."""
    groups = _networks_by(sweep, "thresholds")
    if len(groups) < 2:
        return []
    rows = [[setting.replace("inf", "∞"), *_summary_cells(sweep, networks)] for setting, networks in groups.items()]
    caption = "The average over domains, each with its best mapper at that setting of the thresholds."
    return [Table(["Setting", *_summary_headings(sweep)], rows, name="thresholds", caption=caption)]


def variants(sweep: ReportedSweep) -> list[Block]:
    """Return a table with a row for each value of each key in which the networks' design was varied."""
    groups_by_key = {key: _networks_by(sweep, key) for key in VARIANT_KEYS}
    varied_keys = [key for key, groups in groups_by_key.items() if 1 < len(groups) <= MOST_VARIANTS]
    if set(varied_keys) <= {"residual"}:  # Most presets search that key, so it is no sign of this experiment.
        return []
    rows = [
        [key, PurePath(value).name or "none", *_summary_cells(sweep, networks)]
        for key in varied_keys
        for value, networks in groups_by_key[key].items()
    ]
    caption = (
        "The average over domains, each with its best mapper that has the value. More trials favour a value's best."
    )
    return [Table(["Key", "Value", *_summary_headings(sweep)], rows, name="variants", caption=caption)]


def loss_weights(sweep: ReportedSweep) -> list[Block]:
    """Return a table of each domain's best weights of the loss, and a heat map of gains for each penalty."""
    if len(_networks_by(sweep, "alpha")) < 2:
        return []
    rows = []
    for domain in sweep.winners:
        best = _best_on(sweep, sweep.mapper_networks, domain)
        weights = [f"{float(best.params[key]):.3g}" for key in ("alpha", "l1", "l2")]
        rows.append([domain, *weights, format_gain(sweep.dev_gain(best, domain))])
    caption = (
        f"The network that is best on each domain's dev set, and its gain in {sweep.metric_name}, which includes its "
        "luck. α weighs absolute error against squared error."
    )
    blocks: list[Block] = [Table(["Domain", "α", "λ1", "λ2", "Dev gain"], rows, name="alpha", caption=caption)]
    caption = (
        f"Mean gain in dev {sweep.metric_name} by α and λ, which is rounded to a power of ten; grey cells had no trial."
    )
    for penalty in ("l1", "l2"):
        blocks.append(Plot.draw(partial(_paint_heat_map, sweep, penalty), name=f"alpha-{penalty}", caption=caption))
    return blocks


def _networks_by(sweep: ReportedSweep, key: str) -> dict[str, list[TrialRun]]:
    """Return the mapper networks grouped by their value of a key, in the order of the values' text."""
    groups = defaultdict(list)
    for network in sweep.mapper_networks:
        groups[network.params[key]].append(network)
    return dict(sorted(groups.items()))


def _best_on(sweep: ReportedSweep, networks: list[TrialRun], domain: str) -> TrialRun:
    return max(networks, key=lambda network: sweep.dev_score(network, domain))


def _summary_headings(sweep: ReportedSweep) -> list[Heading]:
    return ["Mappers", (f"Dev {sweep.metric_name}", "unmapped", "mapped"), "Gain of the best", "Mean gain"]


def _summary_cells(sweep: ReportedSweep, networks: list[TrialRun]) -> list[Cell]:
    """Return the cells under `_summary_headings`. The best network is chosen for each domain, and then averaged."""
    best = {domain: _best_on(sweep, networks, domain) for domain in sweep.winners}
    best_score = fmean(sweep.dev_score(network, domain) for domain, network in best.items())
    best_gain = fmean(sweep.dev_gain(network, domain) for domain, network in best.items())
    mean_gain = fmean(sweep.dev_gain(network) for network in networks)
    return [len(networks), (best_score - best_gain, best_score), format_gain(best_gain), format_gain(mean_gain)]


def _nearest_power_of_ten(weight: float) -> float:
    return 10.0 ** round(math.log10(weight)) if weight else 0.0


def _paint_heat_map(sweep: ReportedSweep, penalty: str, axes: Axes) -> None:
    """Draw the mean gain by α, across, and by the weight of a penalty, `l1` or `l2`, upwards."""
    gains_by_cell = defaultdict(list)
    for network in sweep.mapper_networks:
        weight = _nearest_power_of_ten(float(network.params[penalty]))
        alpha = round(float(network.params["alpha"]), 1)
        gains_by_cell[weight, alpha].append(sweep.dev_gain(network))
    weights = sorted({weight for weight, _ in gains_by_cell})
    alphas = sorted({alpha for _, alpha in gains_by_cell})
    mean_gains = np.full((len(weights), len(alphas)), np.nan)
    for (weight, alpha), gains in gains_by_cell.items():
        mean_gains[weights.index(weight), alphas.index(alpha)] = fmean(gains)

    limit = max(abs(sweep.dev_gain(network)) for network in sweep.mapper_networks) or 1
    mesh = axes.pcolormesh(mean_gains, cmap="RdBu", vmin=-limit, vmax=limit)
    axes.set_xticks(np.arange(len(alphas)) + 0.5, [f"{alpha:g}" for alpha in alphas], size=8)
    axes.set_yticks(np.arange(len(weights)) + 0.5, [f"{weight:g}" for weight in weights], size=8)
    axes.set(xlabel="α", ylabel=penalty.replace("l", "λ"), facecolor="#c9cdd4")

    # With more bands of colour than this, Matplotlib would draw the bar as a bitmap.
    bar = axes.figure.colorbar(mesh, location="top", boundaries=np.linspace(-limit, limit, 42))
    bar.set_ticks([-limit, 0, limit], labels=[format_gain(-limit), "the unmapped parser", format_gain(limit)])
    bar.ax.axvline(0, color=ORANGE, linestyle="--")
