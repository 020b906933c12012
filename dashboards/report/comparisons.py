"""How the sections show scores and comparisons, in cells and in words."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from arcsweep.evaluation.metrics import title_of, with_attachment
from arcsweep.evaluation.scoring import SIGNIFICANT
from arcsweep.evaluation.significance import Comparison
from arcsweep.results.sweep import Scores, Spread, Winner
from arcsweep.results.tables import Cell, Heading, Table, format_gain, format_interval, format_p_value
from dashboards.report.blocks import Tone
from dashboards.report.records import ReportedSweep

CORRECTED_HEADING = "Corrected p"
CORRECTION = (
    "Each interval and its p-value test a single domain. The corrected p-value uses Holm's method to allow for testing "
    "every domain, and decides whether a gain is real."
)
_SOURCE_ROW = "The row “source” is the winner for the training corpus's own kind of text. It is in no average."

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


def comparison_headings(score_name: str = "UAS") -> list[str]:
    """Return the headings over `comparison_cells`."""
    return [f"{score_name} gain", "95% from", "95% to", "p"]


def comparison_cells(comparison: Comparison | None) -> list[Cell]:
    """Return four cells: the gain, the ends of its interval, and the p-value."""
    if not comparison:
        return ["" for _ in comparison_headings()]
    return [
        format_gain(comparison.gain),
        format_gain(comparison.low),
        format_gain(comparison.high),
        format_p_value(comparison.p_value),
    ]


def with_source_explained(table: Table) -> Table:
    """Return the table with a caption that explains the row `source`, if it has that row."""
    if "source" not in table.column(0):
        return table
    return replace(table, caption=f"{table.caption} {_SOURCE_ROW}")


def tone_of(comparison: Comparison, corrected_p: float | None = None) -> Tone:
    """Return whether a comparison shows a gain, a loss, or nothing beyond chance. Any corrected p-value decides."""
    if (corrected_p or comparison.p_value) >= SIGNIFICANT:
        return "unsure"
    return "good" if comparison.gain > 0 else "bad"


def comparison_in_words(comparison: Comparison, corrected_p: float | None = None, metric_name: str = "UAS") -> str:
    """Return a phrase such as `+0.50 UAS (95% interval +0.20 to +0.80, p = 0.002): a real gain`."""
    test = f"95% interval {format_interval(comparison.low, comparison.high)}, p = {format_p_value(comparison.p_value)}"
    if corrected_p and corrected_p != comparison.p_value:
        test += f", or {format_p_value(corrected_p)} corrected for testing every domain"
    return f"{format_gain(comparison.gain)} {metric_name} ({test}): {_MEANINGS[tone_of(comparison, corrected_p)]}"


def mapping_gain(winner: Winner) -> Comparison | None:
    """Return a winner's gain over its parser unmapped. The winner's own `p_value` is this one's, corrected."""
    if not winner.rivals or winner.p_value is None:
        return None
    return winner.rivals["unmapped"].bootstrap


def winners_in_words(sweep: ReportedSweep) -> str:
    """Return a phrase for a sweep's winners, which names their system if they all have the same one."""
    systems = {winner.config.get("system", winner.family) for winner in sweep.winners.values()}
    kind = sweep.system_title(systems.pop()) if len(systems) == 1 else "parser"
    return f"each domain's best {kind}"
