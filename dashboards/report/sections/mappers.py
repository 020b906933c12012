"""The sections that compare the settings of mapper networks, on dev."""

import math
from collections import defaultdict
from functools import partial
from pathlib import PurePath
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes

from arcsweep.results.tables import Cell, Heading, Table, format_gain
from dashboards.names import list_in_words
from dashboards.report.blocks import ORANGE, Block, Note, Plot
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
    headings = ["Setting", *_summary_headings(sweep)]
    return [_standing(sweep), Table(headings, rows, name="thresholds", caption=f"{caption} {_subject(sweep)}")]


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
    headings = ["Key", "Value", *_summary_headings(sweep)]
    return [_standing(sweep), Table(headings, rows, name="variants", caption=f"{caption} {_subject(sweep)}")]


def loss_weights(sweep: ReportedSweep) -> list[Block]:
    """Return a table of each domain's best weights of the loss, and a heat map of gains for each penalty."""
    if len(_networks_by(sweep, "alpha")) < 2:
        return []
    rows: list[list[Cell]] = []
    for domain in sweep.winners:
        best = _best_on(sweep, sweep.mapper_networks, domain)
        weights = [f"{float(best.params[key]):.3g}" for key in ("alpha", "l1", "l2")]
        score = sweep.dev_score(best, domain)
        gain = sweep.dev_gain(best, domain)
        rows.append([domain, *weights, (score - gain, score), format_gain(gain)])
    caption = (
        "The network that is best on each domain's dev set, so its gain includes its luck. α weighs absolute error "
        f"against squared error. {_subject(sweep)}"
    )
    score_name = f"Dev {sweep.metric_name}"
    headings: list[Heading] = ["Domain", "α", "λ1", "λ2", (score_name, "unmapped", "mapped"), f"{score_name} gain"]
    blocks: list[Block] = [_standing(sweep), Table(headings, rows, name="alpha", caption=caption)]
    caption = (
        f"Mean gain in dev {sweep.metric_name} by α and λ, which is rounded to a power of ten. Grey cells had no "
        f"trial. {_subject(sweep)}"
    )
    for penalty in ("l1", "l2"):
        blocks.append(Plot.draw(partial(_paint_heat_map, sweep, penalty), name=f"alpha-{penalty}", caption=caption))
    return blocks


def _parsers_in_words(sweep: ReportedSweep) -> str:
    systems = sorted({network.params["system"] for network in sweep.mapper_networks})
    return list_in_words([f"the {sweep.system_title(system)}" for system in systems])


def _standing(sweep: ReportedSweep) -> Note:
    """Say where these networks won, so that their figures are not taken for the winners'."""
    keys = {network.key for network in sweep.mapper_networks}
    won = [domain for domain, winner in sweep.winners.items() if winner.key in keys]
    outcome = list_in_words(won) or "no domain, so these are not the figures of the models to ship"
    return Note(f"The mapper networks of {_parsers_in_words(sweep)} won {outcome}.")


def _subject(sweep: ReportedSweep) -> str:
    """Return a sentence that names the mappers' parsers, and what their gains are measured from."""
    parsers = _parsers_in_words(sweep)
    return f"The mappers are for {parsers}, and each gain is over the mapper's own parser unmapped."


def _networks_by(sweep: ReportedSweep, key: str) -> dict[str, list[TrialRun]]:
    """Return the mapper networks grouped by their value of a key, in the order of the values' text."""
    groups = defaultdict(list)
    for network in sweep.mapper_networks:
        groups[network.params[key]].append(network)
    return dict(sorted(groups.items()))


def _best_on(sweep: ReportedSweep, networks: list[TrialRun], domain: str) -> TrialRun:
    return max(networks, key=lambda network: sweep.dev_score(network, domain))


def _summary_headings(sweep: ReportedSweep) -> list[Heading]:
    name = sweep.metric_name
    return ["Mappers", (f"Dev {name}", "unmapped", "mapped"), f"{name} gain of the best", f"Mean {name} gain"]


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
