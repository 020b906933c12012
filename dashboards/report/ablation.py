"""The section about a sweep with `--arms`."""

from arcsweep.evaluation.scoring import Comparison
from arcsweep.results.tables import Cell, Heading, Table, format_gain
from dashboards.names import mapping_name
from dashboards.report.blocks import Block
from dashboards.report.records import ReportedSweep
from dashboards.report.winners import COMPARISON, at, compared


def ablation(sweep: ReportedSweep) -> list[Block]:
    if not (arms := dict(sweep.result).get("ablation")):
        return []
    rows: list[list[Cell]] = [
        [
            *map(str, arm["factors"].values()),
            *(arm["method"] and mapping_name(arm["method"]), arm["seeds"], arm["dev"]["uas"], arm["dev"]["las"]),
            *((at(arm["unmapped_test"], metric), at(arm["test"], metric)) for metric in ("uas", "las")),
            *map(format_gain, [arm["gain"], *(arm["interval"] or [None, None]), at(arm["against_first"], "gain")]),
        ]
        for arm in arms
    ]
    headings: list[Heading] = [*arms[0]["factors"], "Mapper", "Seeds", "Dev UAS", "Dev LAS"]
    headings += [("Test UAS", "unmapped", "mapped"), ("Test LAS", "unmapped", "mapped")]
    headings += ["Gain from mapping", "95% from", "95% to", "UAS less the first arm's"]
    caption = "Each arm's best trial on dev. Scores are means over its seeds, and test scores pool all domains."
    tables: list[Block] = [Table(headings, rows, name="ablation", caption=caption)]
    differences = [
        [*map(str, arm["factors"].values()), *compared(Comparison(**arm["against_first"]))]
        for arm in arms
        if arm["against_first"]
    ]
    caption = "Each arm's test UAS less the first arm's. The p-values are not corrected, and do not cover the seeds."
    return tables + [Table([*arms[0]["factors"], *COMPARISON], differences, name="arms", caption=caption)] * bool(
        differences
    )
