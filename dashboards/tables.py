"""A table, written for the page, for spreadsheets and for LaTeX. Text stays text in each."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

_NUMBER = re.compile(r"[-+]?[0-9.]+(e[-+]?[0-9]+)?")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "*": "{*}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " ", "\r": " "}
    | {"→": r"$\to$", "α": r"$\alpha$", "λ": r"$\lambda$", "∞": r"$\infty$", "±": r"$\pm$"}
)

Value = str | int | float | None
Cell = Value | tuple[Value, Value]  # A pair is a change, from before to after.
Heading = str | tuple[str, str, str]  # For changes: what is measured, and the names of before and after.


def signed(gain: float | None) -> str:
    return "" if gain is None else f"{gain:+.2f}"


def chance(p_value: float | None) -> str:
    return "" if p_value is None else f"{p_value:.3f}" if p_value >= 0.001 else f"{p_value:.0e}"


def _text(cell: Cell) -> str:
    if isinstance(cell, tuple):
        return " → ".join(filter(None, map(_text, cell)))
    return "" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else str(cell)


@dataclass(frozen=True)
class Table:
    name: str  # Of its files.
    caption: str
    headings: Sequence[Heading]
    rows: Sequence[Sequence[Cell]]

    kind = "table"

    def texts(self) -> list[list[str]]:
        """The headings, then the rows."""
        titles = [title if isinstance(title, str) else "{}, {} → {}".format(*title) for title in self.headings]
        return [titles, *(list(map(_text, row)) for row in self.rows)]

    def csv(self) -> str:
        """A change takes two columns. An apostrophe goes before text that a spreadsheet would run as a formula."""
        titles = [
            title if isinstance(title, str) else tuple(f"{title[0]} {end}" for end in title[1:])
            for title in self.headings
        ]
        out = io.StringIO()
        for row in [titles, *self.rows]:
            texts = [_text(part) for cell in row for part in (cell if isinstance(cell, tuple) else [cell])]
            csv.writer(out).writerow(
                "'" * (text.lstrip().startswith(tuple("=+-@")) and not _NUMBER.fullmatch(text)) + text for text in texts
            )
        return out.getvalue()

    def latex(self) -> str:
        """A `tabular`, which needs the package booktabs."""
        titles, *rows = (" & ".join(text.translate(_LATEX) for text in row) + r" \\" for row in self.texts())
        start = r"\begin{tabular}{l" + "r" * (len(self.headings) - 1) + "}"
        lines = [start, r"\toprule", titles, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
        return "\n".join([f"% {' '.join(self.caption.split())}", *lines, ""])
