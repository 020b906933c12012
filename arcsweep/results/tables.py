"""The one table type, and how it is written for a terminal, a spreadsheet, Markdown and HTML.

Cells often hold users' words and names, so every format writes them as text and never as markup or formulas.
`arcsweep.results.latex` writes LaTeX. It is a module of its own because it needs fontTools, which the runtime lacks.
"""

import csv
import html
import io
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

import rich.table
from rich.console import Console
from rich.text import Text

NUMBER = re.compile(r"[-+]?[0-9.]+(e[-+]?[0-9]+)?")
_TWO_LETTERS = re.compile(r"[^\W\d_]{2}")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|&#~$]")
_FORMULA_STARTS = ("=", "+", "-", "@")
_UNLIMITED_WIDTH = 10_000

Value = str | int | float | None
# A cell is one value, or a change: the value before and the value after.
Cell = Value | tuple[Value, Value]
# A column of changes has three names: what is measured, the state before and the state after.
Heading = str | tuple[str, str, str]


class Markdown(str):
    """Text that is Markdown already, such as a link. `Table.markdown` does not escape it."""


def escape_markdown(text: str) -> str:
    """Return the text on one line, with a backslash before each character that Markdown would read as syntax."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", " ".join(text.split()))


def format_gain(gain: float | None) -> str:
    """Return a gain with its sign, such as `+0.50`. One that rounds to zero has no sign."""
    if gain is None:
        return ""
    return f"{gain:+.2f}" if round(gain, 2) else "0.00"


def format_interval(low: float, high: float) -> str:
    """Return the ends of a gain's interval, such as `-0.10 to +0.50`."""
    return f"{format_gain(low)} to {format_gain(high)}"


def format_p_value(p_value: float | None) -> str:
    """Return a p-value to three decimals, or as a power of ten if it is smaller than those can show."""
    if p_value is None:
        return ""
    return f"{p_value:.3f}" if p_value >= 0.001 else f"{p_value:.0e}"


def cell_text(cell: Cell) -> str:
    """Return a cell as text. A float has two decimals, None is empty, and a change is `before → after`."""
    if cell is None:
        return ""
    if isinstance(cell, tuple):
        ends = [cell_text(value) for value in cell]
        return " → ".join(end for end in ends if end)
    if isinstance(cell, float):
        return f"{cell:z.2f}"
    return cell if isinstance(cell, str) else str(cell)


def _heading_text(heading: Heading) -> str:
    if isinstance(heading, str):
        return heading
    measure, before, after = heading
    return f"{measure}, {before} → {after}"


@dataclass(frozen=True)
class Table:
    """Headings and rows of cells.

    Attributes:
        headings: One for each column.
        rows: The cells of each row. A row with fewer cells than there are headings ends in empty cells.
        name: The stem of the table's files, and its id in an HTML page.
        caption: What the table shows. The report and LaTeX write it.
    """

    headings: Sequence[Heading]
    rows: Sequence[Sequence[Cell]]
    _: KW_ONLY
    name: str = ""
    caption: str = ""

    def column(self, index: int) -> list[Cell]:
        """Return the cells of one column, from the top."""
        return [row[index] for row in self._full_rows()]

    def is_prose(self, index: int) -> bool:
        """Return whether a column holds words, which are set flush left, and not figures. The first always does."""
        return index == 0 or any(_TWO_LETTERS.search(cell_text(cell)) for cell in self.column(index))

    def without_empty_columns(self) -> Self:
        """Return the table without its empty columns. Changes that all lack their `before` become plain values."""
        if not self.rows:
            return self
        headings, columns = [], []
        for index, full_heading in enumerate(self.headings):
            heading, cells = _without_empty_starts(full_heading, self.column(index))
            if any(cell_text(cell) for cell in cells):
                headings.append(heading)
                columns.append(cells)
        return replace(self, headings=headings, rows=list(zip(*columns, strict=True)))

    def print(self) -> None:
        """Print the table to stdout. No cell is cut short or wrapped to fit the terminal."""
        headings, *rows = self._texts()
        table = rich.table.Table(box=None, pad_edge=False)
        for heading in headings:
            table.add_column(Text(heading))
        for row in rows:
            table.add_row(*map(Text, row))
        Console(file=sys.stdout, width=_UNLIMITED_WIDTH).print(table)

    def csv(self) -> str:
        """Return the table as CSV, in which a change takes two columns."""
        headings: list[Cell] = []
        for heading in self.headings:
            if isinstance(heading, str):
                headings.append(heading)
            else:
                measure, before, after = heading
                headings.append((f"{measure} {before}", f"{measure} {after}"))
        output = io.StringIO()
        writer = csv.writer(output)
        for row in [headings, *self._full_rows()]:
            values: list[Value] = []
            for cell in row:
                values.extend(cell if isinstance(cell, tuple) else [cell])
            writer.writerow(_escape_formula(cell_text(value)) for value in values)
        return output.getvalue()

    def markdown(self, escape: Callable[[str], str] = escape_markdown, padding: str = "") -> str:
        """Return the table as Markdown, with no newline at its end.

        Args:
            escape: Turns a text into Markdown that shows that text. Cells of the type `Markdown` skip it.
            padding: Markdown to put after every cell but a row's last, for a viewer that sets cells too close.
        """
        lines = []
        for row in self._texts():
            cells = [text if isinstance(text, Markdown) else escape(text) for text in row]
            lines.append("| " + f"{padding} | ".join(cells) + " |")
        rule = "| " + " | ".join("---" for _ in self.headings) + " |"
        return "\n".join([lines[0], rule, *lines[1:]])

    def html(self) -> str:
        """Return a `<table>` element. Cells in columns of words have the class `prose`."""
        classes = [' class="prose"' if self.is_prose(index) else "" for index in range(len(self.headings))]
        lines = [f'<table id="{html.escape(self.name)}">']
        for number, row in enumerate(self._texts()):
            tag = "td" if number else "th"
            cells = [f"<{tag}{style}>{html.escape(text)}</{tag}>" for text, style in zip(row, classes, strict=True)]
            lines.append(f"<tr>{''.join(cells)}</tr>")
        lines.append("</table>")
        return "\n".join(lines)

    def _full_rows(self) -> list[list[Cell]]:
        return [[*row, *(None for _ in self.headings[len(row) :])] for row in self.rows]

    def _texts(self) -> list[list[str]]:
        """Return the headings and then each row, as text."""
        headings = [_heading_text(heading) for heading in self.headings]
        return [headings, *([cell_text(cell) for cell in row] for row in self._full_rows())]


def _without_empty_starts(heading: Heading, cells: list[Cell]) -> tuple[Heading, list[Cell]]:
    """Turn a column of changes into a plain column, if no change in it has a `before`."""
    ends: list[Cell] = [cell[1] for cell in cells if isinstance(cell, tuple) and cell[0] is None]
    if isinstance(heading, tuple) and len(ends) == len(cells):
        return heading[0], ends
    return heading, cells


def _escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if text.lstrip().startswith(_FORMULA_STARTS) and not NUMBER.fullmatch(text):
        return "'" + text
    return text
