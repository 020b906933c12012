"""The section about how the winners' scores vary with the seed."""

from arcsweep.evaluation.metrics import title_of, with_attachment
from arcsweep.results.sweep import Verdicts, Winner
from arcsweep.results.tables import Cell, Table
from dashboards.report.blocks import Block
from dashboards.report.comparisons import spread_cells, with_source_explained
from dashboards.report.records import ReportedSweep


def seeds(sweep: ReportedSweep) -> list[Block]:
    """Return a table with a row for each winner that was trained again with other seeds."""
    metrics = with_attachment(sweep.result.metric)
    rows = []
    for name, winner in _every_winner(sweep).items():
        if not winner.repeats:
            continue
        row: list[Cell] = [name, winner.repeats.seeds]
        for metric in metrics:
            for spreads in (winner.repeats.dev, winner.repeats.test, winner.repeats.test_gain):
                row += spread_cells(spreads.get(metric))
        rows.append(row)
    if not rows:
        return []
    headings = ["Domain", "Seeds"]
    for title in map(title_of, metrics):
        headings += [f"Dev {title}", "±", f"Test {title}", "±", f"Test {title} gain", "±"]
    caption = (
        "Each winner's parser and mapper, refitted with new seeds: the mean and the standard deviation. "
        "A gain is over the same parser unmapped."
    )
    return [with_source_explained(Table(headings, rows, name="seeds", caption=caption))]


def _every_winner(sweep: ReportedSweep) -> dict[str, Winner]:
    """Return the overall winners and those among untaught and taught parsers, by the names of their rows."""
    groups: dict[str, Verdicts | None] = {"untaught": sweep.result.untaught, "taught": sweep.result.taught}
    for family, student in sweep.result.students.items():
        groups[f"{family}, untaught"] = student.untaught
        groups[f"{family}, taught"] = student.taught
    winners = dict(sweep.winners_with_source)
    for title, verdicts in groups.items():
        if verdicts:
            winners |= {f"{domain}, {title}": winner for domain, winner in verdicts.domains.items()}
    return winners
