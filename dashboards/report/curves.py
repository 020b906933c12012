"""The sections about parsers of tiny corpora."""

from collections.abc import Callable
from functools import partial

from matplotlib.axes import Axes

from arcsweep.evaluation.breakdown import CLASSES
from arcsweep.results.sweep import CurvePoint
from arcsweep.results.tables import Cell, Table
from dashboards.names import parser_name
from dashboards.report.blocks import NARROW, Block, Plot
from dashboards.report.records import ReportedSweep
from dashboards.report.winners import COMPARISON, compared

SIZE = NARROW, 3.9  # With room for the legend.


def learning_curves(sweep: ReportedSweep) -> list[Block]:
    if not (points := sweep.result.curve):
        return []
    split, metric = "test" if points[0].test else "dev", sweep.result.metric
    scores = {(point.system, point.sentences): (point.test or point.dev)[metric] for point in points}
    systems, sizes = (list(dict.fromkeys(column)) for column in zip(*scores, strict=True))
    caption = (
        f"{split.title()} {sweep.measure} by training sentences, as the mean of {sweep.params['subsets']} subsets. "
        f"The dev set has {points[0].dev_sentences:,} sentences."
    )
    draw = partial(_lines, points, sweep.measure, lambda point: scores[point.system, point.sentences])
    rows = [[parser_name(system), *(scores.get((system, size)) for size in sizes)] for system in systems]
    margins = [
        [f"{parser_name(point.system)} less {parser_name(rival)}", point.sentences, *compared(margin)]
        for point in points
        for rival, margin in point.margins.items()
    ]
    margins.sort(key=lambda row: str(row[0]))
    blocks: list[Block] = [
        Plot.of(caption, draw, SIZE, name="curves"),
        Table(["System", *map(str, sizes)], rows, name="curves", caption=caption),
    ]
    caption = "Margins in test UAS, from a paired bootstrap over documents, or runs of neighbouring sentences."
    return blocks + [Table(["Systems", "Sentences", *COMPARISON], margins, name="margins", caption=caption)] * bool(
        margins
    )


def breakdown(sweep: ReportedSweep) -> list[Block]:
    if not (points := [point for point in sweep.result.curve if point.breakdown]):
        return []

    plots: list[Block] = [
        Plot.of(
            f"Test UAS on the class “{name}”.",
            partial(_lines, points, "UAS", lambda point, name=name: point.breakdown[name]["uas"]),
            SIZE,
            name=f"breakdown-{name.replace(' ', '-')}",
        )
        for name in CLASSES
    ]
    rows: list[list[Cell]] = []
    for point in points:
        shares = [point.breakdown[name] for name in CLASSES]
        total = sum(share["words"] for share in shares)
        cells = (cell for share in shares for cell in (float(share["uas"]), 100 * share["words"] / total))
        rows.append([parser_name(point.system), point.sentences, *cells])
    headings = ["System", "Sentences", *(f"{name}: {figure}" for name in CLASSES for figure in ("UAS", "% of words"))]
    caption = "Test UAS by what training showed of the gold arc: the arc itself, both words, or at most one."
    return [*plots, Table(headings, rows, name="breakdown", caption=caption)]


def _lines(points: list[CurvePoint], measure: str, score: Callable[..., float], axes: Axes) -> None:
    for system in dict.fromkeys(point.system for point in points):
        line = {point.sentences: score(point) for point in points if point.system == system}
        style = "o-" if "lowrank" in system else "s--"
        axes.plot(list(line), list(line.values()), style, markersize=3, label=parser_name(system))
    sizes = sorted({point.sentences for point in points})
    axes.set(xscale="log", xlabel="Training sentences", ylabel=measure)
    axes.set_xticks(sizes, list(map(str, sizes)))
    axes.minorticks_off()
    axes.figure.legend(loc="outside lower center")
