"""The sections that show what a mapper did to dev words and sentences."""

from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path
from sklearn.manifold import TSNE

from dashboards.report.blocks import BLUE, GREY, ORANGE, Block, Plot
from dashboards.report.records import Sweep
from dashboards.tables import Table

FEWEST_WORDS = 5
TITLES = {"initial": "Initial", "trained": "Trained, with no mapper", "mapped": "Mapped"}
LETTER = 0.085  # Inches.


def spaces(sweep: Sweep) -> list[Block]:
    found = sweep.exhibits
    if not sweep.domains or len(found.get("words", [])) < FEWEST_WORDS:
        return []
    rows = [
        [one["word"], *(", ".join(near["word"] for near in one[space]) for space in ("initial", "mapped"))]
        for one in found["neighbours"]
    ]
    caption = "t-SNE of the commonest dev words. With no mapper, all unseen words share the unknown vector."
    return [
        Plot.of(caption, partial(_scatter, found), len(TITLES), (11, 4)),
        Table(
            "neighbours", "The training words nearest to unseen ones, by cosine.", ["Word", "Initial", "Mapped"], rows
        ),
    ]


def _scatter(found: dict[str, Any], *panels: Axes) -> None:
    unseen, named = np.array(found["unseen"]), [one["word"] for one in found["neighbours"]]
    for axes, (space, title) in zip(panels, TITLES.items(), strict=True):
        distinct, rows = np.unique(found["spaces"][space], axis=0, return_inverse=True)
        points = np.zeros((len(rows), 2))
        if len(distinct) >= FEWEST_WORDS:
            layout = TSNE(perplexity=min(30, len(distinct) / 3), metric="cosine", init="random", random_state=0)
            points = layout.fit_transform(distinct)[rows]
        axes.scatter(points[~unseen, 0], points[~unseen, 1], s=9, color=GREY, label="seen in training")
        axes.scatter(points[unseen, 0], points[unseen, 1], s=14, color=ORANGE, marker="^", label="unseen")
        for word in named if space != "trained" else []:
            axes.annotate(word[:20], points[found["words"].index(word)], (3, 3), textcoords="offset points", size=8)
        axes.set(title=title, xticks=[], yticks=[])
    panels[1].legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2)


def sentences(sweep: Sweep) -> list[Block]:
    blocks: list[Block] = []
    for effect in ("helped", "hurt") if sweep.domains else ():
        for sentence in sweep.exhibits.get(effect, []):
            widths = [LETTER * (max(len(word[:20]), 6) + 2) for word in sentence["words"]]
            caption = f"The mapper {effect}. Unmapped above, mapped below; wrong arcs are dashed, mapped words blue."
            blocks.append(Plot.of(caption, partial(_trees, sentence, widths), size=(sum(widths) + 0.2, 2.6)))
    return blocks


def _trees(sentence: dict[str, Any], widths: list[float], axes: Axes) -> None:
    centres = [end - width / 2 for end, width in zip(accumulate(widths), widths, strict=True)]
    for centre, word, vector in zip(centres, sentence["words"], sentence["vectors"], strict=True):
        style: dict[str, Any] = {"color": BLUE, "weight": "bold"} if vector == "mapped" else {}
        axes.text(centre, 0, word[:20], ha="center", va="center", size=10, **style)
    for side, tree in ((1, sentence["unmapped"]), (-1, sentence["mapped"])):
        levels = _levels(tree["heads"])
        for word, (head, label) in enumerate(zip(tree["heads"], tree["labels"], strict=True)):
            wrong = sentence["scored"][word] and head != sentence["gold"]["heads"][word]
            end, top, colour = (
                centres[word],
                side * (0.1 + 0.85 * levels[word] / max(levels)),
                ORANGE if wrong else GREY,
            )
            start = centres[head - 1] + 0.07 * (1 if word >= head else -1) if head else end
            corners = [(start, side * 0.1), (start, top)] * bool(head) + [(end, top), (end, side * 0.1)]
            arrow = FancyArrowPatch(path=Path(corners), arrowstyle="-|>", mutation_scale=8, ls="--" if wrong else "-")
            axes.add_patch(arrow).set_color(colour)
            box = {"fc": "white", "lw": 0, "pad": 0.5}
            axes.text((start + end) / 2, top, label, ha="center", va="center", size=7.5, color=colour, bbox=box)
    axes.set(xlim=(0, sum(widths)), ylim=(-1.02, 1.02))
    axes.set_axis_off()


def _levels(heads: list[int]) -> list[int]:
    """Each arc runs above the shorter ones that it overlaps, and the root's above all."""
    tallest, levels = [0] * len(heads), [0] * len(heads)
    for word in sorted(range(len(heads)), key=lambda word: abs(heads[word] - 1 - word) if heads[word] else len(heads)):
        left, right = sorted((word, heads[word] - 1)) if heads[word] else (0, len(heads))
        levels[word] = 1 + max(tallest[left:right])
        tallest[left:right] = [levels[word]] * (right - left)
    return levels
