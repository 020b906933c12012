"""Writes a table as LaTeX that fits the text width of an ACL page, whatever its words and their script."""

import re
import textwrap
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace

from fontTools.unicodedata import ot_tags_from_script, script, script_horizontal_direction, script_name

from arcsweep.results.tables import NUMBER, Cell, Heading, Table, cell_text

# These widths are in characters of small type.
LINE_WIDTH = 84  # About how many fit an ACL page's 16 cm, with the gaps between columns.
HEADING_WIDTH = 9  # Headings are wrapped to this width.
UNWRAPPED_WIDTH = 24  # A column of up to this width is never wrapped.

# Returns the name of an installed font that has all of a word's characters, if there is one.
FontFinder = Callable[[str], str | None]

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "*": "{*}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "/": r"\slash{}"}
)
_SYMBOLS = {"→": "to", "α": "alpha", "λ": "lambda", "∞": "infty", "±": "pm", "×": "times", "τ": "tau"}
_SYMBOLS_AS_MATHS = str.maketrans({symbol: f"$\\{name}$" for symbol, name in _SYMBOLS.items()})
# A character that TeX would join with the next one into a ligature.
_LIGATURE_START = re.compile(r"([-`',!?])(?=[-`',])")
# The characters that pdfLaTeX can set with T1 fonts.
_LATIN = re.compile("[ -~¡£§©«°·»¿À-ÖØ-öø-ĥĨ-ķĹ-ľŁ-ňŊ-ťŨ-žȘ-ț–—‘’“”„…€]*")
# The ISO 15924 codes of Latin, and of the characters that all scripts share.
_LATIN_OR_SHARED_SCRIPTS = ("Zyyy", "Zinh", "Latn")
_NONLATIN_MACRO = r"""% \nonlatin{font}{script}{direction}{word} needs LuaLaTeX or XeLaTeX.
% Define it first to choose other fonts.
\providecommand{\nonlatin}[4]{\ifdefined\Umathchar
  \mbox{\suppressfontnotfounderror=1 \font\nonlatinfont="#1:mode=harf;script=#2" at 0.9em
    \ifx\nonlatinfont\nullfont\else\nonlatinfont\fi\ifdefined\textdir\textdir #3 \fi#4}%
  \else\PackageWarning{arcsweep}{A word was left out. Compile with LuaLaTeX or XeLaTeX}[?]\fi}%"""
_SHRINK_TO_LINE = r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi}%"


def to_latex(table: Table, find_font: FontFinder) -> str:
    """Return a table as LaTeX, which needs the packages booktabs and graphicx.

    A table with too many columns is set as one panel below another. A panel that is still wider than the line is
    scaled down.

    Args:
        table: Its empty columns are left out, and its caption becomes a comment.
        find_font: Names the font for each word that is outside the Latin script.
    """
    panels = _split_into_panels(table.without_empty_columns())
    body = "\n\\par\\medskip\\noindent\n".join(_Tabular(panel, find_font).source() for panel in panels)
    lines = ["% " + " ".join(_without_controls(table.caption).split())]
    if r"\nonlatin{" in body:
        lines.append(_NONLATIN_MACRO)
    lines.append(body)
    return "\n".join(lines) + "\n"


def _split_into_panels(table: Table) -> list[Table]:
    """Share the columns among panels that fit the line. Each repeats the first columns, which tell the rows apart."""
    columns = range(len(table.headings))
    widths = [_least_width(table, column) for column in columns]
    repeated = _count_naming_columns(table)
    if sum(widths[:repeated]) >= LINE_WIDTH / 2:
        repeated = 1

    panels = [list(columns[:repeated])]
    for column in columns[repeated:]:
        width = sum(widths[earlier] for earlier in panels[-1]) + widths[column]
        if width > LINE_WIDTH and len(panels[-1]) > repeated:
            panels.append(list(columns[:repeated]))
        panels[-1].append(column)
    if len(panels) == 1:
        repeated = 0
    return [_panel(table, panel_columns, repeated) for panel_columns in panels]


def _count_naming_columns(table: Table) -> int:
    """Return how many of the first columns it takes to tell all rows apart, or 1 if it takes every column."""
    for count in range(1, len(table.headings)):
        if len({tuple(row[:count]) for row in table.rows}) == len(table.rows):
            return count
    return 1


def _panel(table: Table, columns: list[int], repeated: int) -> Table:
    """Return some columns of a table, without the rows that have nothing there after their first `repeated` cells."""
    rows = [[row[column] for column in columns] for row in table.rows]
    rows = [row for row in rows if any(cell_text(cell) for cell in row[repeated:])]
    return replace(table, headings=[table.headings[column] for column in columns], rows=rows)


def _least_width(table: Table, column: int) -> int:
    """Return a column's width in characters, once its heading and any long texts are wrapped."""
    subheadings = _subheadings(table.headings[column])
    rows = [_split_cell(cell, len(subheadings)) for cell in table.column(column)]
    total = 0
    for index, subheading in enumerate(subheadings):
        texts = _wrap_heading(subheading) + [row[index] for row in rows]
        widest = max(map(_text_width, texts), default=0)
        total += min(widest, UNWRAPPED_WIDTH) + 1
    return total


def _subheadings(heading: Heading) -> tuple[str, ...]:
    """Return the heading of each LaTeX column that a column takes. A column of changes takes two."""
    return (heading,) if isinstance(heading, str) else heading[1:]


def _split_cell(cell: Cell, count: int) -> list[str]:
    """Return a cell's text for each of `count` LaTeX columns. A plain value among changes goes in the second."""
    if count == 1:
        return [cell_text(cell)]
    if isinstance(cell, tuple):
        return [cell_text(value) for value in cell]
    return ["", cell_text(cell)]


def _wrap_heading(heading: str, span: int = 1) -> list[str]:
    return textwrap.wrap(heading, HEADING_WIDTH * span, break_long_words=False)


def _text_width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) == "W" else 1 for character in text)


def _without_controls(text: str) -> str:
    """Replace control characters and line breaks by spaces."""
    return "".join(" " if unicodedata.category(character) in ("Cc", "Zl", "Zp") else character for character in text)


@dataclass(frozen=True)
class _Tabular:
    """One panel of a table, as a `tabular` environment."""

    table: Table
    find_font: FontFinder

    def source(self) -> str:
        lines = [
            r"{\small\setlength{\tabcolsep}{3pt}\sbox0{\begin{tabular}{@{}" + self._column_types() + "@{}}",
            r"\toprule",
            *self._heading_lines(),
            r"\midrule",
            *self._row_lines(),
            r"\bottomrule",
            r"\end{tabular}}%",
            _SHRINK_TO_LINE,
        ]
        return "\n".join(lines)

    @property
    def _spans(self) -> list[int]:
        """The number of LaTeX columns that each column takes."""
        return [len(_subheadings(heading)) for heading in self.table.headings]

    def _alignment(self, column: int) -> str:
        return "l" if self.table.is_prose(column) else "r"

    def _column_types(self) -> str:
        shares = self._wrapped_shares()
        types = ""
        for column, span in enumerate(self._spans):
            if column in shares:
                types += f"p{{{shares[column]:.2f}\\linewidth}}"
            else:
                types += self._alignment(column) * span
        return types

    def _wrapped_shares(self) -> dict[int, float]:
        """Return the share of the line for each column that is wrapped.

        If the table is too wide, its columns of long texts share the room that the others leave.
        """
        widths = {}
        for column in range(len(self.table.headings)):
            widest = max((_text_width(cell_text(cell)) for cell in self.table.column(column)), default=0)
            widths[column] = widest + 2
        wrapped = [column for column, span in enumerate(self._spans) if span == 1 and widths[column] > UNWRAPPED_WIDTH]
        if not wrapped or sum(widths.values()) <= LINE_WIDTH:
            return {}
        taken = sum(max(width, HEADING_WIDTH) for column, width in widths.items() if column not in wrapped)
        room = max(LINE_WIDTH - taken, UNWRAPPED_WIDTH * len(wrapped))
        share_per_character = room / sum(widths[column] for column in wrapped) / LINE_WIDTH
        return {column: share_per_character * widths[column] for column in wrapped}

    def _heading_lines(self) -> list[str]:
        """Return the row of headings. Above it, what each column of changes measures stands over its two halves."""
        upper: list[str] = []
        lower: list[str] = []
        rules = ""
        for column, heading in enumerate(self.table.headings):
            if isinstance(heading, tuple):
                measure = self._stacked(heading[0], "c", span=2)
                upper.append(rf"\multicolumn{{2}}{{c}}{{{measure}}}")
                rules += rf"\cmidrule(lr){{{len(lower) + 1}-{len(lower) + 2}}}"
            else:
                upper.append("")
            lower += [self._stacked(subheading, self._alignment(column)) for subheading in _subheadings(heading)]
        lines = [" & ".join(lower) + r" \\"]
        if rules:
            lines.insert(0, " & ".join(upper) + r" \\ " + rules)
        return lines

    def _stacked(self, heading: str, alignment: str, span: int = 1) -> str:
        """Return a heading, in a small table of its own if it takes several lines."""
        lines = [self._escape(line) for line in _wrap_heading(heading, span)]
        stacked = r" \\ ".join(lines)
        if len(lines) <= 1:
            return stacked
        return rf"\begin{{tabular}}[b]{{@{{}}{alignment}@{{}}}}{stacked}\end{{tabular}}"

    def _row_lines(self) -> list[str]:
        lines = []
        for row in self.table.rows:
            texts = [text for cell, span in zip(row, self._spans, strict=True) for text in _split_cell(cell, span)]
            lines.append(" & ".join(map(self._escape, texts)) + r" \\")
        return lines

    def _escape(self, text: str) -> str:
        """Return the LaTeX that prints a text. A number's sign is set as maths."""
        if NUMBER.fullmatch(text):
            return re.sub("^[-+]", r"$\g<0>$", text)
        words = unicodedata.normalize("NFC", _without_controls(text)).split()
        return " ".join(map(self._escape_word, words))

    def _escape_word(self, word: str) -> str:
        escaped = _LIGATURE_START.sub(r"\1{}", word.translate(_ESCAPES))
        if _LATIN.fullmatch(word.translate(_SYMBOLS_AS_MATHS)):
            return escaped.translate(_SYMBOLS_AS_MATHS)
        code = next((code for code in map(script, word) if code not in _LATIN_OR_SHARED_SCRIPTS), "Latn")
        font = self.find_font(word) or f"Noto Sans {script_name(code)}"
        font = re.sub(r"[^\w .-]", "", font)
        opentype_tag = ot_tags_from_script(code)[0].strip()
        direction = "TRT" if script_horizontal_direction(code, "LTR") == "RTL" else "TLT"
        return rf"\nonlatin{{{font}}}{{{opentype_tag}}}{{{direction}}}{{{escaped}}}"
