"""How the sections show scores and comparisons, in cells and in words."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from arcsweep.evaluation.metrics import title_of, with_attachment
from arcsweep.evaluation.scoring import SIGNIFICANT
from arcsweep.evaluation.significance import Comparison
from arcsweep.results.sweep import Scores, Spread, Winner
from arcsweep.results.tables import Cell, Heading, format_gain, format_p_value
from dashboards.report.blocks import Tone
from dashboards.report.records import ReportedSweep

# The headings over `comparison_cells`.
COMPARISON_HEADINGS = ["Gain", "95% from", "95% to", "p"]
CORRECTED_HEADINGS = ["Gain", "95% from", "95% to", "Corrected p"]

_MEANINGS = {"unsure": "within chance", "good": "a real gain", "bad": "a real loss"}


def value_in(values: Mapping[str, Any] | None, key: str) -> Any:
    """Return a value, or None if it or the whole mapping is missing, as many are without test data or mappers."""
    return values.get(key) if values else None


def change_cells(before: Scores | None, after: Scores | None, metric: str) -> list[Cell]:
    """Return a cell each with the change in UAS, in LAS, and in any other metric of the sweep."""
    return [(value_in(before, name), value_in(after, name)) for name in with_attachment(metric)]


def change_headings(before: str, after: str, metric: str, prefix: str = "") -> list[Heading]:
    """Return the headings over `change_cells`, given the names of the two states."""
    return [(prefix + title_of(name), before, after) for name in with_attachment(metric)]


def spread_cells(spread: Spread | None) -> list[Cell]:
    """Return two cells, with the mean over seeds and the standard deviation."""
    return [value_in(spread, "mean"), value_in(spread, "deviation")]


def comparison_cells(comparison: Comparison | None) -> list[Cell]:
    """Return four cells: the gain, the ends of its interval, and the p-value."""
    if not comparison:
        return ["" for _ in COMPARISON_HEADINGS]
    return [
        format_gain(comparison.gain),
        format_gain(comparison.low),
        format_gain(comparison.high),
        format_p_value(comparison.p_value),
    ]


def tone_of(comparison: Comparison) -> Tone:
    """Return whether a comparison shows a gain, a loss, or nothing beyond chance."""
    if comparison.p_value >= SIGNIFICANT:
        return "unsure"
    return "good" if comparison.gain > 0 else "bad"


def comparison_in_words(comparison: Comparison, p_name: str = "p", metric_name: str = "UAS") -> str:
    """Return a phrase such as `+0.50 UAS (95% interval +0.20 to +0.80, p = 0.002): a real gain`."""
    interval = f"95% interval {comparison.low:+.2f} to {comparison.high:+.2f}"
    p_value = f"{p_name} = {format_p_value(comparison.p_value)}"
    return f"{comparison.gain:+.2f} {metric_name} ({interval}, {p_value}): {_MEANINGS[tone_of(comparison)]}"


def mapping_gain(winner: Winner) -> Comparison | None:
    """Return a winner's gain over its parser unmapped, with the p-value that has Holm's correction."""
    gain = winner.rivals["unmapped"].bootstrap if winner.rivals else None
    if not gain or winner.p_value is None:
        return None
    return replace(gain, p_value=winner.p_value)


def winners_in_words(sweep: ReportedSweep) -> str:
    """Return a phrase for a sweep's winners, which names their system if they all have the same one."""
    systems = {winner.config.get("system", winner.family) for winner in sweep.winners.values()}
    kind = sweep.system_title(systems.pop()) if len(systems) == 1 else "parser"
    return f"each domain's best {kind}"
