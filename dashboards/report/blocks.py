"""What a section is made of, besides tables."""

import io
import re
import warnings
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import matplotlib
from matplotlib.figure import Figure

from dashboards.tables import Table

BLUE, ORANGE, GREY = "#1f5bc4", "#c2410c", "#7b8494"
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # The browser draws the text, so any script shows.
    "svg.hashsalt": "arcsweep",
    "text.parse_math": False,  # A word may hold dollar signs.
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class Note:
    text: str

    kind = "note"


@dataclass(frozen=True)
class Card:
    """One domain's verdict. Its tone is `good`, `bad` or `unsure`."""

    title: str
    score: str
    tone: str
    lines: list[str]

    kind = "card"


@dataclass(frozen=True)
class Plot:
    caption: str
    source: str  # A data URI.

    kind = "plot"

    @classmethod
    def of(
        cls, caption: str, draw: Callable[..., object], panels: int = 1, size: tuple[float, float] = (11, 3.4)
    ) -> Self:
        """`draw` gets the axes of each panel as its arguments. The size is in inches."""
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure, svg = Figure(size, layout="constrained"), io.StringIO()
            draw(*figure.subplots(1, panels, squeeze=False)[0])
            figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        image = _NOT_XML.sub("\ufffd", svg.getvalue())
        return cls(caption, "data:image/svg+xml;base64," + b64encode(image.encode()).decode())


Block = Note | Card | Plot | Table
