"""The section about the downstream task."""

from arcsweep.results.tables import Table
from dashboards.report.blocks import Block
from dashboards.report.records import ReportedSweep
from dashboards.report.winners import COMPARISON, at, compared

NAMES = {"bag": "Bag of vectors", "unmapped": "Tree-LSTM, unmapped parses", "mapped": "Tree-LSTM, mapped parses"}


def sentiment(sweep: ReportedSweep) -> list[Block]:
    if not (found := sweep.result.sentiment):
        return []
    rows = [
        [
            *(classes, NAMES[system], report.seeds),
            *(at(split, figure) for split in (report.dev, report.test) for figure in ("mean", "deviation")),
            *compared(next(iter(report.margins.values()), None)),
        ]
        for classes, systems in found.tasks.items()
        for system, report in systems.items()
    ]
    caption = (
        "Sentence accuracy: the mean over seeds, and the standard deviation. Each gain is over the row above. "
        f"The mapper changed the heads of {found.changed_heads:.1f}% of the training words."
    )
    return [
        Table(
            ["Task", "System", "Seeds", "Dev", "±", "Test", "±", *COMPARISON], rows, name="sentiment", caption=caption
        )
    ]
