"""The section that shows what a mapper did to the vectors of dev words."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from sklearn.manifold import TSNE

from arcsweep.results.tables import Table
from dashboards.report.blocks import GREY, ORANGE, Block, Plot
from dashboards.report.fonts import font_families
from dashboards.report.records import ReportedSweep
from dashboards.report.sections.exhibited import exhibited_model, exhibited_note

FEWEST_WORDS = 5  # t-SNE is not run on fewer distinct vectors.
# The caption of each space's figure.
CAPTIONS = {
    "initial": "t-SNE of the commonest dev words' pretrained vectors.",
    "trained": "After training. With no mapper, all unseen words share the unknown vector.",
    "mapped": "After mapping.",
}
LABEL_LENGTH = 20  # The most characters of a word that are drawn.
LABEL_GAP = 4  # The pixels that are kept free round a label, because a browser may draw it in a wider font.
GRID_STEP = 3  # The pixels between the places that are tried for a label.


def vector_spaces(sweep: ReportedSweep) -> list[Block]:
    """Return a figure of each vector space, and a table of unseen words' neighbours before and after mapping."""
    exhibits = sweep.exhibits
    if not sweep.winners or len(exhibits.get("words", [])) < FEWEST_WORDS:
        return []
    subject = f"The model is {exhibited_model(sweep)}."
    blocks: list[Block] = [exhibited_note(sweep)]
    for space, caption in CAPTIONS.items():
        paint = partial(_paint_space, exhibits, space)
        blocks.append(Plot.draw(paint, name=f"tsne-{space}", caption=f"{caption} {subject}", height=3.6))
    rows = [
        [unseen["word"], _list_words(unseen["initial"]), _list_words(unseen["mapped"])]
        for unseen in exhibits["neighbours"]
    ]
    caption = f"The training words nearest to unseen ones, by cosine, before and after mapping. {subject}"
    blocks.append(Table(["Word", "Initial", "Mapped"], rows, name="neighbours", caption=caption))
    return blocks


def _list_words(neighbours: list[dict[str, Any]]) -> str:
    return ", ".join(neighbour["word"] for neighbour in neighbours)


def _paint_space(exhibits: dict[str, Any], space: str, axes: Axes) -> None:
    points = _project(exhibits["spaces"][space])
    unseen = np.array(exhibits["unseen"])
    axes.scatter(points[~unseen, 0], points[~unseen, 1], s=7, color=GREY, label="seen in training", linewidths=0)
    axes.scatter(points[unseen, 0], points[unseen, 1], s=12, color=ORANGE, marker="^", label="unseen", linewidths=0)
    axes.set(xticks=[], yticks=[])
    axes.figure.legend(loc="outside lower center", ncols=2)
    # In the trained space all unseen words are at one point, so none is named there.
    named = [] if space == "trained" else [entry["word"] for entry in exhibits["neighbours"]]
    place_labels(axes, {word[:LABEL_LENGTH]: points[exhibits["words"].index(word)] for word in named})


def _project(vectors: list[list[float]]) -> NDArray[np.float64]:
    """Return (n_words, 2) points for (n_words, dim) vectors, by t-SNE. Equal vectors get the same point."""
    distinct, row_of_word = np.unique(vectors, axis=0, return_inverse=True)
    if len(distinct) < FEWEST_WORDS:
        return np.zeros((len(vectors), 2))
    tsne = TSNE(perplexity=min(30, len(distinct) / 3), metric="cosine", init="random", random_state=0)
    return np.asarray(tsne.fit_transform(distinct)[row_of_word])


def place_labels(axes: Axes, points: dict[str, NDArray[np.float64]]) -> None:
    """Write each word at the nearest place where it covers no other word and no named point.

    A line joins a word to its point. A word for which there is no room is left out.

    Args:
        axes: The axes to write on. All else must be drawn already, because their limits are fixed here.
        points: For each word, its (2,) point in the data's coordinates.
    """
    axes.figure.get_figure(True).draw_without_rendering()
    axes.set_autoscale_on(False)
    room = _FreeRoom(axes)
    pixels = {word: axes.transData.transform(point) for word, point in points.items()}
    for pixel in pixels.values():
        room.take(pixel, np.array([LABEL_GAP, LABEL_GAP]))

    background = {"fc": "white", "lw": 0, "pad": 0.5, "alpha": 0.8}
    for word, (x, y) in points.items():
        family = font_families(word)
        text = axes.text(x, y, word, ha="center", va="center", size=8, family=family, bbox=background, in_layout=False)
        half_size = np.array(text.get_window_extent().size) / 2 + LABEL_GAP / 2
        centre = room.nearest_free(pixels[word], half_size)
        if centre is None:
            text.remove()
            continue
        room.take(centre, half_size)
        label_x, label_y = axes.transData.inverted().transform(centre)
        text.set_position((label_x, label_y))
        axes.plot([x, label_x], [y, label_y], color="black", linewidth=0.5)


class _FreeRoom:
    """The part of a pair of axes that no box covers yet. Points and sizes are (2,) arrays of x and y, in pixels."""

    def __init__(self, axes: Axes) -> None:
        self._low, self._high = axes.bbox.get_points()
        xs = np.arange(self._low[0], self._high[0], GRID_STEP)
        ys = np.arange(self._low[1], self._high[1], GRID_STEP)
        self._centres = np.stack(np.meshgrid(xs, ys), axis=2).reshape(-1, 2)  # (n_places, 2)
        self._boxes: list[tuple[NDArray[np.float64], NDArray[np.float64]]] = []

    def take(self, centre: NDArray[np.float64], half_size: NDArray[np.float64]) -> None:
        """Mark a box as covered."""
        self._boxes.append((centre, half_size))

    def nearest_free(self, point: NDArray[np.float64], half_size: NDArray[np.float64]) -> NDArray[np.float64] | None:
        """Return the centre of the free box of this size that is nearest to a point, or None if there is no room."""
        is_free = ((self._centres - half_size >= self._low) & (self._centres + half_size <= self._high)).all(1)
        for centre, other_half_size in self._boxes:
            is_free &= (np.abs(self._centres - centre) >= half_size + other_half_size).any(1)
        if not is_free.any():
            return None
        free = self._centres[is_free]
        return np.asarray(free[np.square(free - point).sum(1).argmin()])
