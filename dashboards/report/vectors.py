"""The section that shows what a mapper did to the vectors of dev words."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from sklearn.manifold import TSNE

from arcsweep.results.tables import Table
from dashboards.report.blocks import GREY, NARROW, ORANGE, Block, Plot
from dashboards.report.fonts import families
from dashboards.report.records import ReportedSweep

FEWEST_WORDS = 5
CAPTIONS = {
    "initial": "t-SNE of the commonest dev words' pretrained vectors.",
    "trained": "After training. With no mapper, all unseen words share the unknown vector.",
    "mapped": "After mapping.",
}
GAP = 4  # Pixels round a label. A browser may draw it in a wider font.


def spaces(sweep: ReportedSweep) -> list[Block]:
    found = sweep.exhibits
    if not sweep.domains or len(found.get("words", [])) < FEWEST_WORDS:
        return []
    rows = [
        [one["word"], *(", ".join(near["word"] for near in one[space]) for space in ("initial", "mapped"))]
        for one in found["neighbours"]
    ]
    caption = "The training words nearest to unseen ones, by cosine."
    return [
        *(
            Plot.of(text, partial(_scatter, found, name), (NARROW, 3.6), name=f"tsne-{name}")
            for name, text in CAPTIONS.items()
        ),
        Table(["Word", "Initial", "Mapped"], rows, name="neighbours", caption=caption),
    ]


def _scatter(found: dict[str, Any], space: str, axes: Axes) -> None:
    unseen = np.array(found["unseen"])
    distinct, rows = np.unique(found["spaces"][space], axis=0, return_inverse=True)
    points = np.zeros((len(rows), 2))
    if len(distinct) >= FEWEST_WORDS:
        layout = TSNE(perplexity=min(30, len(distinct) / 3), metric="cosine", init="random", random_state=0)
        points = layout.fit_transform(distinct)[rows]
    axes.scatter(points[~unseen, 0], points[~unseen, 1], s=7, color=GREY, label="seen in training", linewidths=0)
    axes.scatter(points[unseen, 0], points[unseen, 1], s=12, color=ORANGE, marker="^", label="unseen", linewidths=0)
    axes.set(xticks=[], yticks=[])
    axes.figure.legend(loc="outside lower center", ncols=2)
    named = [one["word"] for one in found["neighbours"] if space != "trained"]
    label(axes, {word[:20]: points[found["words"].index(word)] for word in named})


def label(axes: Axes, points: dict[str, NDArray[np.float64]]) -> None:
    """Put each word at the nearest spot where it covers no other word and no named point, with a line to its own."""
    axes.figure.get_figure(True).draw_without_rendering()
    axes.set_autoscale_on(False)
    (low, high), scale = axes.bbox.get_points(), axes.transData
    spots = np.stack(np.meshgrid(*map(np.arange, low, high, (3, 3))), axis=2).reshape(-1, 2)
    taken = [(scale.transform(point), np.array([GAP, GAP])) for point in points.values()]  # Centres and half sizes.
    for word, point in points.items():
        box = {"fc": "white", "lw": 0, "pad": 0.5, "alpha": 0.8}
        text = axes.text(
            point[0], point[1], word, ha="center", va="center", size=8, family=families(word), bbox=box, in_layout=False
        )
        half = np.array(text.get_window_extent().size) / 2 + GAP / 2
        free = ((spots - half >= low) & (spots + half <= high)).all(1)
        for centre, other in taken:
            free &= (np.abs(spots - centre) >= half + other).any(1)
        if not free.any():
            text.remove()
            continue
        spot = spots[free][np.square(spots[free] - scale.transform(point)).sum(1).argmin()]
        taken.append((spot, half))
        place = scale.inverted().transform(spot)
        text.set_position((place[0], place[1]))
        axes.plot(*np.transpose([point, place]), color="black", linewidth=0.5)
