"""Draws a tree as SVG for a notebook. The sizes and colours are those of the page's `view/tree.js`."""

import re
import unicodedata
from html import escape
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from arcsweep.annotation.plain import is_right_to_left
from arcsweep.annotation.trees import arc_heights

if TYPE_CHECKING:
    from arcsweep.columns import Tree

# These sizes are in pixels.
_FORM_SIZE = 15
_LABEL_SIZE = 11.5
_TAG_SIZE = 10
_LEVEL_HEIGHT = 21
_CORNER_RADIUS = 7
_HEAD_OFFSET = 5  # An arc starts this far from the middle of its head, clear of the arrow that ends there.
_WORD_GAP = 12
_LABEL_ROOM = 20  # An arc is at least this much longer than its label.

_INK = "#1b2230"
_FAINT = "#566073"
_UNSURE = "#a34e00"
_SURE_FROM = 0.7  # An arc with a lower confidence is dashed.
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def draw(tree: "Tree") -> str:
    """Return a picture of a sentence's basic tree, on white so that it can be read in a dark notebook too."""
    xs, width = _word_centres(tree)
    if is_right_to_left("".join(tree.words)):
        xs = [width - x for x in xs]
    heights = arc_heights(dict(enumerate(tree.heads, 1)))
    base = max(heights.values(), default=0) * _LEVEL_HEIGHT + 9
    parts = ['<rect width="100%" height="100%" fill="#fff"/>']
    for word in sorted(tree, key=lambda word: -heights[word.id]):  # So no line crosses a lower arc's label.
        x = xs[word.id - 1]
        head_x = xs[word.head.id - 1] if word.head else x
        top = base - _LEVEL_HEIGHT * heights[word.id]
        parts.append(_arc(word.deprel, word.confidence >= _SURE_FROM, head_x, x, top, base))
        parts.append(_text(word.form, x, base + 21, _FORM_SIZE, _INK))
        parts.append(_text(word.upos, x, base + 41, _TAG_SIZE, _FAINT))
    frame = f'width="{width:.0f}" height="{base + 46}" font-family="system-ui, sans-serif" text-anchor="middle"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {frame} direction="ltr">{"".join(parts)}</svg>'


def _word_centres(tree: "Tree") -> tuple[list[float], float]:
    """Return the x of each word's middle, and the whole width. A long label widens only the gaps under its own arc."""
    widths = [_WORD_GAP + max(_width(word.form, _FORM_SIZE), _width(word.upos, _TAG_SIZE)) for word in tree]
    # There is a gap before each word and one after the last, so the arc between words i and j is over gaps[i:j].
    gaps = [(left + right) / 2 for left, right in pairwise([_LABEL_ROOM, *widths, _LABEL_ROOM])]
    arcs = [(min(word.id, word.head.id), max(word.id, word.head.id), word.deprel) for word in tree if word.head]
    for left, right, label in sorted(arcs, key=lambda arc: arc[1] - arc[0]):
        shortfall = _width(label, _LABEL_SIZE) + _LABEL_ROOM - sum(gaps[left:right])
        for gap in range(left, right):
            gaps[gap] += max(shortfall, 0) / (right - left)
    *centres, width = accumulate(gaps)
    return centres, width


def _width(text: str, size: float) -> float:
    """Guess a text's width, since no font is at hand to measure it in."""
    spacing = [letter for letter in text if unicodedata.category(letter) != "Mn"]
    return size * sum(1 if unicodedata.east_asian_width(letter) in "WF" else 0.62 for letter in spacing)


def _arc(label: str, is_sure: bool, head_x: float, word_x: float, top: float, base: float) -> str:
    """Draw a line up from the head, across at `top`, and down to an arrow. The root's only goes down."""
    direction = (word_x > head_x) - (word_x < head_x)
    start_x = head_x + _HEAD_OFFSET * direction
    bend = _CORNER_RADIUS * direction
    up = f"M{start_x:.1f},{base} V{top + _CORNER_RADIUS} q0,{-_CORNER_RADIUS} {bend},{-_CORNER_RADIUS}"
    across = f"H{word_x - bend:.1f} q{bend},0 {bend},{_CORNER_RADIUS}"
    path = f"{up} {across}" if direction else f"M{word_x:.1f},{top}"
    colour = _FAINT if is_sure else _UNSURE
    dashes = "none" if is_sure else "4 3"
    label_x = (start_x + word_x) / 2
    width = _width(label, _LABEL_SIZE)
    return (
        f'<path d="{path} V{base - 5}" fill="none" stroke="{colour}" stroke-width="1.2" stroke-dasharray="{dashes}"/>'
        f'<path d="M{word_x:.1f},{base + 1} l-3.5,-7 h7 z" fill="{colour}"/>'
        f'<rect x="{label_x - width / 2:.1f}" y="{top - 7}" width="{width:.1f}" height="14" fill="#fff"/>'
    ) + _text(label, label_x, top + 4, _LABEL_SIZE, colour)


def _text(text: str, x: float, y: float, size: float, colour: str) -> str:
    shown = escape(_NOT_IN_XML.sub("\ufffd", text))
    return f'<text x="{x:.1f}" y="{y}" font-size="{size}" fill="{colour}">{shown}</text>'
