"""The section about a sweep with `--arms`."""

from dashboards.report.blocks import Block
from dashboards.report.records import Sweep
from dashboards.report.winners import at
from dashboards.tables import Cell, Heading, Table, signed


def ablation(sweep: Sweep) -> list[Block]:
    if not (arms := dict(sweep.result).get("ablation")):
        return []
    rows: list[list[Cell]] = [
        [
            *map(str, arm["factors"].values()),
            *(arm["method"], arm["seeds"], arm["dev"]["uas"]),
            *((at(arm["unmapped_test"], metric), at(arm["test"], metric)) for metric in ("uas", "las")),
            *map(signed, [arm["gain"], *(arm["interval"] or [None, None]), at(arm["against_first"], "gain")]),
        ]
        for arm in arms
    ]
    headings: list[Heading] = [*arms[0]["factors"], "Mapper", "Seeds", "Dev UAS"]
    headings += [("Test UAS", "unmapped", "mapped"), ("Test LAS", "unmapped", "mapped")]
    headings += ["Gain from mapping", "95% from", "95% to", "UAS less the first arm's"]
    caption = "Each arm's best trial on dev. Scores are means over its seeds, and test scores pool all domains."
    return [Table("ablation", caption, headings, rows)]
