"""A table as LaTeX that fits the text width of an ACL page, whatever its words and their script."""

import re
import textwrap
import unicodedata
from dataclasses import replace

from fontTools.unicodedata import ot_tags_from_script, script, script_horizontal_direction, script_name

from arcsweep.results.tables import NUMBER, Cell, Heading, Table, cell_text
from dashboards.report.fonts import font_for

LINE = 84  # About how many characters of small type fit an ACL page's 16 cm, with the gaps between columns.
HEADING, LONG = 9, 24  # The characters in a line of a heading, and the most in a column that is never wrapped.
_SYMBOLS = {"→": "to", "α": "alpha", "λ": "lambda", "∞": "infty", "±": "pm", "×": "times", "τ": "tau"}
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "*": "{*}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "/": r"\slash{}"}
)
_MATHS = str.maketrans({symbol: f"$\\{name}$" for symbol, name in _SYMBOLS.items()})
_LATIN = re.compile("[ -~¡£§©«°·»¿À-ÖØ-öø-ĥĨ-ķĹ-ľŁ-ňŊ-ťŨ-žȘ-ț–—‘’“”„…€]*")  # What pdfLaTeX can set with T1 fonts.
_NONLATIN = r"""% \nonlatin{font}{script}{direction}{word} needs LuaLaTeX or XeLaTeX.
% Define it first to choose other fonts.
\providecommand{\nonlatin}[4]{\ifdefined\Umathchar
  \mbox{\suppressfontnotfounderror=1 \font\nonlatinfont="#1:mode=harf;script=#2" at 0.9em
    \ifx\nonlatinfont\nullfont\else\nonlatinfont\fi\ifdefined\textdir\textdir #3 \fi#4}%
  \else\PackageWarning{arcsweep}{A word was left out. Compile with LuaLaTeX or XeLaTeX}[?]\fi}%"""
_FITTED = r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi}%"


def latex(table: Table) -> str:
    """It needs the packages booktabs and graphicx. A panel that is still wider than the line is scaled down."""
    body = "\n\\par\\medskip\\noindent\n".join(map(_tabular, _panels(table.without_empty_columns())))
    caption = "% " + " ".join(_printable(table.caption).split())
    return "\n".join([caption, *[_NONLATIN] * (r"\nonlatin{" in body), body, ""])


def _panels(table: Table) -> list[Table]:
    """Too many columns are set as one panel below another. Each repeats the columns that tell the rows apart."""
    every = range(len(table.headings))
    names = next((at for at in every[1:] if len({tuple(row[:at]) for row in table.rows}) == len(table.rows)), 1)
    widths = [_least_width(table, at) for at in every]
    names = names if sum(widths[:names]) < LINE / 2 else 1
    panels = [list(every[:names])]
    for at in every[names:]:
        if sum(widths[one] for one in [*panels[-1], at]) > LINE and panels[-1][names:]:
            panels.append(list(every[:names]))
        panels[-1].append(at)
    return [_panel(table, columns, names * (len(panels) > 1)) for columns in panels]


def _panel(table: Table, columns: list[int], names: int) -> Table:
    """Without the rows that have nothing here but their first `names` cells."""
    rows = [[row[at] for at in columns] for row in table.rows]
    rows = [row for row in rows if any(map(cell_text, row[names:]))]
    return replace(table, headings=[table.headings[at] for at in columns], rows=rows)


def _least_width(table: Table, column: int) -> int:
    """In characters, once its heading and any long texts are wrapped."""
    parts = _parts(table.headings[column])
    cells = [_cells(row[column], len(parts)) for row in table.rows]
    texts = ([*_lines(part, 1), *(row[at] for row in cells)] for at, part in enumerate(parts))
    return sum(min(max(map(_width, own), default=0), LONG) + 1 for own in texts)


def _tabular(table: Table) -> str:
    parts = [len(_parts(heading)) for heading in table.headings]
    rows = [
        [_text(text) for cell, count in zip(row, parts, strict=True) for text in _cells(cell, count)]
        for row in table.rows
    ]
    return "\n".join(
        [
            r"{\small\setlength{\tabcolsep}{3pt}\sbox0{\begin{tabular}{@{}" + _columns(table, parts) + "@{}}",
            r"\toprule",
            *_headings(table),
            r"\midrule",
            *(" & ".join(row) + r" \\" for row in rows),
            r"\bottomrule",
            r"\end{tabular}}%",
            _FITTED,
        ]
    )


def _parts(heading: Heading) -> tuple[str, ...]:
    """A change takes two columns."""
    return (heading,) if isinstance(heading, str) else heading[1:]


def _cells(cell: Cell, count: int) -> list[str]:
    return (
        list(map(cell_text, cell)) if isinstance(cell, tuple) and count > 1 else [""] * (count - 1) + [cell_text(cell)]
    )


def _columns(table: Table, parts: list[int]) -> str:
    """If the table is too wide, its columns of long texts share the room that the others leave, and are wrapped."""
    widths = [max((_width(cell_text(row[at])) for row in table.rows), default=0) + 2 for at in range(len(parts))]
    long = {at for at, width in enumerate(widths) if width > LONG and parts[at] == 1 and sum(widths) > LINE}
    room = max(LINE - sum(max(width, HEADING) for at, width in enumerate(widths) if at not in long), LONG * len(long))
    share = room / max(sum(widths[at] for at in long), 1) / LINE
    return "".join(
        f"p{{{share * widths[at]:.2f}\\linewidth}}" if at in long else "rl"[table.is_prose(at)] * count
        for at, count in enumerate(parts)
    )


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(character) == "W") for character in text)


def _headings(table: Table) -> list[str]:
    """What a change measures stands over its two columns."""
    above, rules, below = [], "", list[str]()
    for at, heading in enumerate(table.headings):
        if isinstance(heading, tuple):
            rules += rf"\cmidrule(lr){{{len(below) + 1}-{len(below) + 2}}}"
        above.append("" if isinstance(heading, str) else rf"\multicolumn{{2}}{{c}}{{{_stack(heading[0], 'c', 2)}}}")
        below += [_stack(part, "rl"[table.is_prose(at)], 1) for part in _parts(heading)]
    return [" & ".join(above) + r" \\ " + rules] * bool(rules) + [" & ".join(below) + r" \\"]


def _lines(heading: str, columns: int) -> list[str]:
    return textwrap.wrap(heading, HEADING * columns, break_long_words=False)


def _stack(heading: str, side: str, columns: int) -> str:
    lines = list(map(_text, _lines(heading, columns)))
    stacked = r" \\ ".join(lines)
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{stacked}\end{{tabular}}" if lines[1:] else stacked


def _printable(text: str) -> str:
    return "".join(" " if unicodedata.category(character) in ("Cc", "Zl", "Zp") else character for character in text)


def _text(text: str) -> str:
    if NUMBER.fullmatch(text):
        return re.sub("^[-+]", r"$\g<0>$", text)
    return " ".join(map(_word, unicodedata.normalize("NFC", _printable(text)).split()))


def _word(word: str) -> str:
    escaped = re.sub(r"([-`',!?])(?=[-`',])", r"\1{}", word.translate(_ESCAPES))  # TeX would make ligatures of these.
    if _LATIN.fullmatch(word.translate(_MATHS)):
        return escaped.translate(_MATHS)
    code = next((code for code in map(script, word) if code not in ("Zyyy", "Zinh", "Latn")), "Latn")
    font = re.sub(r"[^\w .-]", "", font_for(word) or f"Noto Sans {script_name(code)}")
    direction = "TRT" if script_horizontal_direction(code, "LTR") == "RTL" else "TLT"
    return rf"\nonlatin{{{font}}}{{{ot_tags_from_script(code)[0].strip()}}}{{{direction}}}{{{escaped}}}"
