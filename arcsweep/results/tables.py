"""A table, written for the page and for spreadsheets. Text stays text in each."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

NUMBER = re.compile(r"[-+]?[0-9.]+(e[-+]?[0-9]+)?")
_WORD = re.compile(r"[^\W\d_]{2}")

Value = str | int | float | None
Cell = Value | tuple[Value, Value]  # A pair is a change, from before to after.
Heading = str | tuple[str, str, str]  # For changes: what is measured, and the names of before and after.


def signed(gain: float | None) -> str:
    return "" if gain is None else f"{gain:+.2f}"


def chance(p_value: float | None) -> str:
    return "" if p_value is None else f"{p_value:.3f}" if p_value >= 0.001 else f"{p_value:.0e}"


def text_of(cell: Cell) -> str:
    if isinstance(cell, tuple):
        return " → ".join(filter(None, map(text_of, cell)))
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
        return [titles, *(list(map(text_of, row)) for row in self.rows)]

    def trimmed(self) -> Self:
        """Without its empty columns. A change of which no row has the start becomes a plain column."""
        if not self.rows:
            return self
        columns: list[list[Any]] = []
        for heading, *cells in zip(self.headings, *self.rows, strict=True):
            pairs = [cell for cell in cells if isinstance(cell, tuple)]
            if isinstance(heading, tuple) and len(pairs) == len(cells) and all(one is None for one, _ in pairs):
                heading, cells = heading[0], [after for _, after in pairs]
            columns += [[heading, *cells]] * any(map(text_of, cells))
        headings, *rows = zip(*columns, strict=True)
        return replace(self, headings=headings, rows=rows)

    def is_prose(self, column: int) -> bool:
        """Whether a column holds words, which are set flush left, and not figures."""
        return not column or any(_WORD.search(text_of(row[column])) for row in self.rows)

    def csv(self) -> str:
        """A change takes two columns. An apostrophe goes before text that a spreadsheet would run as a formula."""
        titles = [
            title if isinstance(title, str) else tuple(f"{title[0]} {end}" for end in title[1:])
            for title in self.headings
        ]
        out = io.StringIO()
        for row in [titles, *self.rows]:
            texts = [text_of(part) for cell in row for part in (cell if isinstance(cell, tuple) else [cell])]
            csv.writer(out).writerow(
                "'" * (text.lstrip().startswith(tuple("=+-@")) and not NUMBER.fullmatch(text)) + text for text in texts
            )
        return out.getvalue()
