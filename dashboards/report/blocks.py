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
from matplotlib.text import Text

from arcsweep.results.tables import Table
from dashboards.report.fonts import families
from dashboards.report.markup import Markup

BLUE, ORANGE, GREY = "#1f5bc4", "#c2410c", "#7b8494"
NARROW = 3.5  # Inches. So wide a figure is legible on a phone, and in one column of a paper.
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # The browser draws the text, so any script shows.
    "svg.hashsalt": "arcsweep",
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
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
    lead: str = ""  # Words in bold before it.

    kind = "note"


@dataclass(frozen=True)
class Advice:
    """Something to try, why, and how. The command reads the `space`, if there is one, from `space.yaml`."""

    title: str
    reason: str
    command: str
    space: str = ""

    kind = "advice"


@dataclass(frozen=True)
class Card:
    """One domain's verdict. Its tone is `good`, `bad` or `unsure`."""

    title: str
    score: str
    tone: str
    lines: list[str]
    warning: str = ""  # About its first line.

    kind = "card"


@dataclass(frozen=True)
class Plot:
    caption: str
    source: str  # A data URI.
    name: str  # Of its files.
    files: dict[str, bytes]  # By their endings.

    kind = "plot"

    @classmethod
    def of(
        cls, caption: str, draw: Callable[..., object], size: tuple[float, float] = (NARROW, 3), *, name: str
    ) -> Self:
        """`draw` gets the axes. The size is in inches."""
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure, svg, pdf = Figure(size, layout="constrained"), io.StringIO(), io.BytesIO()
            draw(figure.subplots())
            for text in figure.findobj(Text):
                text.set_fontfamily(families(text.get_text()))
            figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
            figure.set_layout_engine("none")  # Laying it out again would take as long as drawing it.
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        files = {"svg": _NOT_XML.sub("\ufffd", svg.getvalue()).encode(), "pdf": pdf.getvalue()}
        return cls(caption, "data:image/svg+xml;base64," + b64encode(files["svg"]).decode(), name, files)


Block = Note | Advice | Card | Plot | Table | Markup
