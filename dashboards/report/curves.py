"""The sections about parsers of tiny corpora."""

from collections.abc import Callable

from matplotlib.axes import Axes

from arcsweep.breakdown import CLASSES
from dashboards.report.blocks import Block, Plot
from dashboards.report.records import Sweep
from dashboards.report.winners import COMPARISON, compared
from dashboards.result import CurvePoint
from dashboards.tables import Cell, Table


def learning_curves(sweep: Sweep) -> list[Block]:
    if not (points := sweep.result.curve):
        return []
    split = "test" if points[0].test else "dev"
    scores = {(point.system, point.sentences): (point.test or point.dev)["uas"] for point in points}
    systems, sizes = (list(dict.fromkeys(column)) for column in zip(*scores, strict=True))
    caption = (
        f"{split.title()} UAS by training sentences, as the mean of {sweep.params['subsets']} subsets. "
        f"The dev set has {points[0].dev_sentences:,} sentences."
    )

    def draw(axes: Axes) -> None:
        _lines(axes, points, lambda point: (point.test or point.dev)["uas"])
        axes.legend()

    rows = [[system, *(scores.get((system, size)) for size in sizes)] for system in systems]
    margins = [
        [f"{point.system} less {rival}", point.sentences, *compared(margin)]
        for point in points
        for rival, margin in point.margins.items()
    ]
    margins.sort(key=lambda row: str(row[0]))
    blocks: list[Block] = [
        Plot.of(caption, draw, size=(7, 4)),
        Table("curves", caption, ["System", *map(str, sizes)], rows),
    ]
    caption = "Margins in test UAS, from a paired bootstrap over sentences."
    return blocks + [Table("margins", caption, ["Systems", "Sentences", *COMPARISON], margins)] * bool(margins)


def breakdown(sweep: Sweep) -> list[Block]:
    if not (points := [point for point in sweep.result.curve if point.breakdown]):
        return []

    def draw(*panels: Axes) -> None:
        for axes, name in zip(panels, CLASSES, strict=True):
            _lines(axes, points, lambda point, name=name: point.breakdown[name]["uas"])
            axes.set_title(name)
        panels[-1].legend()

    rows: list[list[Cell]] = []
    for point in points:
        shares = [point.breakdown[name] for name in CLASSES]
        total = sum(share["words"] for share in shares)
        cells = (cell for share in shares for cell in (float(share["uas"]), 100 * share["words"] / total))
        rows.append([point.system, point.sentences, *cells])
    headings = ["System", "Sentences", *(f"{name}: {figure}" for name in CLASSES for figure in ("UAS", "% of words"))]
    caption = "Test UAS by what training showed of the gold arc: the arc itself, both words, or at most one."
    return [Plot.of(caption, draw, len(CLASSES)), Table("breakdown", caption, headings, rows)]


def _lines(axes: Axes, points: list[CurvePoint], score: Callable[..., float]) -> None:
    for system in dict.fromkeys(point.system for point in points):
        line = {point.sentences: score(point) for point in points if point.system == system}
        axes.plot(list(line), list(line.values()), "o-" if "lowrank" in system else "s--", markersize=3, label=system)
    sizes = sorted({point.sentences for point in points})
    axes.set(xscale="log", xlabel="Training sentences", ylabel="UAS")
    axes.set_xticks(sizes, list(map(str, sizes)))
    axes.minorticks_off()
