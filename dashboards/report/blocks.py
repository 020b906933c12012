"""The blocks that a section of the report is made of. `templates/report.html` shows each by the name of its class."""

import io
import re
import warnings
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Self

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from arcsweep.results.tables import Table
from dashboards.report.fonts import font_families
from dashboards.report.markup import Markup

BLUE = "#1f5bc4"
ORANGE = "#c2410c"
GREY = "#7b8494"
PLOT_WIDTH = 3.5  # In inches. A figure of this width is legible on a phone, and in one column of a paper.

Tone = Literal["good", "bad", "unsure"]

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
_ILLEGAL_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class Note:
    """A paragraph."""

    text: str
    lead: str = ""  # Words in bold that come before the text.


@dataclass(frozen=True)
class Advice:
    """Something to try, the reason for it, and the command that does it."""

    title: str
    reason: str
    command: str
    space: str = ""  # The content of `space.yaml`, if the command reads that file.


@dataclass(frozen=True)
class VerdictCard:
    """The verdict on one domain."""

    title: str
    score: str
    tone: Tone
    lines: list[str]
    warning: str = ""  # It is highlighted after the first line.


@dataclass(frozen=True)
class Plot:
    """A figure, as SVG and as PDF."""

    caption: str
    name: str  # The stem of its files.
    files: dict[str, bytes]  # Their content, by their endings.

    @classmethod
    def draw(cls, paint: Callable[[Axes], None], *, name: str, caption: str, height: float = 3) -> Self:
        """Make a figure of one pair of axes, which `paint` fills. The height is in inches."""
        svg = io.StringIO()
        pdf = io.BytesIO()
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # `font_for` warns of that once for all figures.
            figure = Figure((PLOT_WIDTH, height), layout="constrained")
            paint(figure.subplots())
            for text in figure.findobj(Text):
                text.set_fontfamily(font_families(text.get_text()))
            figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
            figure.set_layout_engine("none")  # Laying it out again would take as long as drawing it.
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        valid_svg = _ILLEGAL_IN_XML.sub("\ufffd", svg.getvalue())
        return cls(caption, name, {"svg": valid_svg.encode(), "pdf": pdf.getvalue()})

    @property
    def data_uri(self) -> str:
        """The SVG, in the form in which a page can hold it."""
        return "data:image/svg+xml;base64," + b64encode(self.files["svg"]).decode()


Block = Note | Advice | VerdictCard | Plot | Table | Markup
