"""The sections about learning curves: scores by the size of the training set."""

from functools import partial

from matplotlib.axes import Axes

from arcsweep.evaluation.breakdown import CLASSES
from arcsweep.results.sweep import CurvePoint
from arcsweep.results.tables import Cell, Table
from dashboards.report.blocks import Block, Plot
from dashboards.report.comparisons import comparison_cells, comparison_headings
from dashboards.report.records import ReportedSweep

PLOT_HEIGHT = 3.9  # In inches, with room for the legend.

# For each system, its score at each number of training sentences.
CurveScores = dict[str, dict[int, float]]


def learning_curves(sweep: ReportedSweep) -> list[Block]:
    """Return the curves as a figure and as a table, and the margins between systems if they were tested."""
    points = sweep.result.curve
    if not points:
        return []
    curves: CurveScores = {point.system: {} for point in points}
    for point in points:
        curves[point.system][point.sentences] = (point.test or point.dev)[sweep.result.metric]
    sizes = list(dict.fromkeys(point.sentences for point in points))
    rows = [[sweep.system_title(system), *(scores.get(size) for size in sizes)] for system, scores in curves.items()]

    split = "Test" if points[0].test else "Dev"
    caption = (
        f"{split} {sweep.metric_name} by training sentences, as the mean of {sweep.params['subsets']} subsets. "
        f"The dev set has {points[0].dev_sentences:,} sentences."
    )
    paint = partial(_paint_curves, sweep, curves, sweep.metric_name)
    blocks: list[Block] = [
        Plot.draw(paint, name="curves", caption=caption, height=PLOT_HEIGHT),
        Table(["System", *map(str, sizes)], rows, name="curves", caption=caption),
    ]
    if any(point.margins for point in points):
        blocks.append(_margins_table(sweep))
    return blocks


def _margins_table(sweep: ReportedSweep) -> Table:
    rows: list[list[Cell]] = []
    for point in sweep.result.curve:
        for rival, margin in point.margins.items():
            systems = f"{sweep.system_title(point.system)} less {sweep.system_title(rival)}"
            rows.append([systems, point.sentences, *comparison_cells(margin)])
    rows.sort(key=lambda row: str(row[0]))
    caption = "Margins in test UAS, from a paired bootstrap over documents, or runs of neighbouring sentences."
    return Table(["Systems", "Sentences", *comparison_headings()], rows, name="margins", caption=caption)


def breakdown(sweep: ReportedSweep) -> list[Block]:
    """Return a figure for each class of arc, by what training showed of it, and one table of them all."""
    points = [point for point in sweep.result.curve if point.breakdown]
    if not points:
        return []
    blocks: list[Block] = []
    for arc_class in CLASSES:
        curves: CurveScores = {point.system: {} for point in points}
        for point in points:
            curves[point.system][point.sentences] = point.breakdown[arc_class]["uas"]
        plot = Plot.draw(
            partial(_paint_curves, sweep, curves, "UAS"),
            name=f"breakdown-{arc_class.replace(' ', '-')}",
            caption=f"Test UAS on the class “{arc_class}”.",
            height=PLOT_HEIGHT,
        )
        blocks.append(plot)
    blocks.append(_breakdown_table(sweep, points))
    return blocks


def _breakdown_table(sweep: ReportedSweep, points: list[CurvePoint]) -> Table:
    headings = ["System", "Sentences"]
    for arc_class in CLASSES:
        headings += [f"{arc_class}: UAS", f"{arc_class}: % of words"]
    rows = []
    for point in points:
        words = sum(point.breakdown[arc_class]["words"] for arc_class in CLASSES)
        row: list[Cell] = [sweep.system_title(point.system), point.sentences]
        for arc_class in CLASSES:
            figures = point.breakdown[arc_class]
            row += [float(figures["uas"]), 100 * figures["words"] / words]
        rows.append(row)
    caption = "Test UAS by what training showed of the gold arc: the arc itself, both words, or at most one."
    return Table(headings, rows, name="breakdown", caption=caption)


def _paint_curves(sweep: ReportedSweep, curves: CurveScores, ylabel: str, axes: Axes) -> None:
    """Draw a line for each system. Those of the baselines are dashed."""
    for name, scores in curves.items():
        system = sweep.catalogue.entry(name)
        style = "s--" if system.is_baseline else "o-"
        axes.plot(list(scores), list(scores.values()), style, markersize=3, label=system.title)
    sizes = sorted({size for scores in curves.values() for size in scores})
    axes.set(xscale="log", xlabel="Training sentences", ylabel=ylabel)
    axes.set_xticks(sizes, [str(size) for size in sizes])
    axes.minorticks_off()
    axes.figure.legend(loc="outside lower center")
