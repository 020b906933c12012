"""The section about a sweep with `--arms`."""

from typing import Any

from arcsweep.evaluation.metrics import title_of, with_attachment
from arcsweep.evaluation.significance import Comparison
from arcsweep.results.tables import Cell, Heading, Table, format_gain
from dashboards.names import mapping_name
from dashboards.report.blocks import Block
from dashboards.report.comparisons import change_cells, change_headings, comparison_cells, comparison_headings, value_in
from dashboards.report.records import ReportedSweep

ArmResult = dict[str, Any]  # One item of the result's section `ablation`.


def ablation(sweep: ReportedSweep) -> list[Block]:
    """Return a table of each arm's scores, and one of the arms' differences from the first if they were tested."""
    arms = dict(sweep.result).get("ablation")
    if not arms:
        return []
    tables: list[Block] = [_scores_table(arms, sweep.result.metric)]
    if any(arm["against_first"] for arm in arms):
        tables.append(_differences_table(arms))
    return tables


def _scores_table(arms: list[ArmResult], metric: str) -> Table:
    headings: list[Heading] = [
        *arms[0]["factors"],
        "Mapper",
        "Seeds",
        *(f"Dev {title_of(name)}" for name in with_attachment(metric)),
        *change_headings("unmapped", "mapped", metric, prefix="Test "),
        "UAS gain from mapping",
        "95% from",
        "95% to",
        "UAS less the first arm's",
    ]
    caption = (
        "Each arm's best trial on dev. Scores are means over its seeds, and test scores pool all domains. "
        "The gain from mapping is over the arm's own parser unmapped."
    )
    return Table(headings, [_scores_row(arm, metric) for arm in arms], name="ablation", caption=caption)


def _scores_row(arm: ArmResult, metric: str) -> list[Cell]:
    low, high = arm["interval"] or (None, None)
    return [
        *_factor_cells(arm),
        mapping_name(arm["method"]) if arm["method"] else None,
        arm["seeds"],
        *(arm["dev"][name] for name in with_attachment(metric)),
        *change_cells(arm["unmapped_test"], arm["test"], metric),
        format_gain(arm["gain"]),
        format_gain(low),
        format_gain(high),
        format_gain(value_in(arm["against_first"], "gain")),
    ]


def _differences_table(arms: list[ArmResult]) -> Table:
    rows = [
        _factor_cells(arm) + comparison_cells(Comparison(**arm["against_first"]))
        for arm in arms
        if arm["against_first"]
    ]
    caption = "Each arm's test UAS less the first arm's. The p-values are not corrected, and do not cover the seeds."
    return Table([*arms[0]["factors"], *comparison_headings()], rows, name="arms", caption=caption)


def _factor_cells(arm: ArmResult) -> list[Cell]:
    return [str(value) for value in arm["factors"].values()]
