"""The section about whether the winners' parsers had converged when their training ended."""

import ast
from collections import defaultdict
from functools import partial
from statistics import fmean

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from arcsweep.family import ENSEMBLE
from arcsweep.results.tables import format_gain
from dashboards.names import count_in_words, list_in_words
from dashboards.report.blocks import BLUE, Block, Note, Plot
from dashboards.report.records import ReportedSweep, TrialRun

FEWEST_EPOCHS = 4  # A shorter curve has no last quarter to judge by.
LEAST_CHANGE = 0.5  # In points. A curve is measured on a sample of dev, so smaller changes are noise.


def training(sweep: ReportedSweep) -> list[Block]:
    """Return a verdict on the curve of each parser that a winner is made from, and then the curves."""
    domains_by_key = defaultdict(list)
    for domain, winner in sweep.winners.items():
        if parser := _parser_of(sweep, winner.key):
            place = f"{domain} (as the best candidate for its ensemble)" if winner.family == ENSEMBLE else domain
            domains_by_key[parser.key].append(place)

    notes: list[Block] = []
    plots: list[Block] = []
    for key, domains in domains_by_key.items():
        parser = sweep.complete_trials[key]
        curve = sweep.read_curve(parser)
        name = f"The {sweep.system_title(parser.params['system'])} {key[:6]}, for {list_in_words(domains)}"
        if len(curve) < 2:
            notes.append(Note("It has no curve of dev scores, so nothing shows whether it converged.", lead=f"{name}."))
            continue
        notes.append(Note(convergence_in_words(curve), lead=f"{name}."))
        caption = f"{name}: its LAS after each epoch, unmapped, on a sample of all the domains' dev sets."
        plots.append(Plot.draw(partial(_paint_curve, curve), name=f"training-{key[:6]}", caption=caption, height=2.4))
    return notes + plots


def convergence_in_words(curve: list[float]) -> str:
    """Return sentences that say whether a parser still gained in its last quarter of epochs, or had passed its best."""
    epochs = len(curve)
    if epochs < FEWEST_EPOCHS:
        return f"It trained for {epochs} epochs, which are too few to show whether it converged."
    quarter = epochs // 4
    means = [fmean(curve[start : start + quarter]) for start in range(epochs - quarter + 1)]  # One epoch is too noisy.
    period = f"mean dev LAS over the last {count_in_words(quarter, 'epoch')} of {epochs}"
    fall = max(means) - means[-1]
    if fall > LEAST_CHANGE:
        return f"It overfitted: its {period} is {fall:.2f} below its best. Fewer epochs or more dropout may help."
    rise = means[-1] - means[-1 - quarter]
    change = f"its {period} differs by {format_gain(rise)} from the {quarter} before"
    if rise > LEAST_CHANGE:
        return f"It had not converged: {change}. More epochs may help."
    return f"It converged: {change}. A falling learning rate flattens any curve, so a longer fit may still gain."


def _parser_of(sweep: ReportedSweep, key: str) -> TrialRun | None:
    """Return a trial itself, or a mapper's parser, or an ensemble's best candidate. Its run may have been deleted."""
    trial = sweep.complete_trials.get(key)
    if not trial:
        return None
    if trial.params["family"] == ENSEMBLE:
        return sweep.complete_trials.get(ast.literal_eval(trial.params["candidates"])[0])
    return sweep.complete_trials.get(trial.params.get("parser", key))


def _paint_curve(curve: list[float], axes: Axes) -> None:
    axes.plot(range(1, len(curve) + 1), curve, "o-", color=BLUE, markersize=3)
    axes.set(xlabel="Epoch", ylabel="Dev LAS")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
