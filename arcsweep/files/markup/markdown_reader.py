"""Finds the text of Markdown as GitHub writes it, with pulldown-cmark, which says where each piece of it stands."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from pyromark import Options, events_with_range

from arcsweep.files.markup.html_reader import add_html
from arcsweep.files.markup.visible import VisibleText

_EXTENSIONS = (
    Options.ENABLE_FOOTNOTES
    | Options.ENABLE_GFM
    | Options.ENABLE_MATH
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TABLES
    | Options.ENABLE_TASKLISTS
)
# The parser's own option for front matter would also drop a paragraph between two rules, anywhere in the file.
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\r?\n(?!\s*\n)(?:.*\n)*?(?:\1|\.\.\.)[ \t]*\r?$", re.MULTILINE)
_LONE_CARRIAGE_RETURN = re.compile(r"\r(?!\n)")
_INLINE_TAGS = ("Emphasis", "Link", "Strikethrough", "Strong")


class _Event(NamedTuple):
    """One thing that the parser found."""

    kind: str  # Such as `Start`, `End` or `Text`.
    content: str  # The name of the tag that starts or ends, or else the text.
    start: int  # Its offset in the source, in code points.
    end: int


def add_markdown(visible: VisibleText, source: str) -> None:
    """Add the text of a whole Markdown document."""
    source = _LONE_CARRIAGE_RETURN.sub("\n", source)  # The parser does not take it for a line end everywhere.
    events = _events(source)
    for event in events:
        written = source[event.start : event.end]
        match event.kind, event.content:
            case "Start", "CodeBlock":
                _take_content(event, events)
                visible.end_block()
            case "Start", "Image":
                _take_content(event, events)
                visible.end_word()
            case "Start", "HtmlBlock":
                visible.end_block()
                add_html(visible, _lines_in_place(source, event, _take_content(event, events)), event.start)
                visible.end_block()
            case "Start" | "End", tag if tag not in _INLINE_TAGS:
                visible.end_block()
            case "Rule", _:
                visible.end_block()
            case "HardBreak", _:
                visible.end_line()
            case "SoftBreak", _:
                visible.end_word()
            case "InlineHtml", _:
                add_html(visible, written, event.start)
            case "Text", text if text != written:
                visible.add_escaped(text, event.start, event.end)
            case "Code", code:
                _add_code(visible, code, source, event.end - len(written.lstrip("`")))
            case "DisplayMath", formula if "\n" in formula:
                visible.end_block()
            case "Text" | "InlineMath" | "DisplayMath", _:  # What looks like a formula may be prices, as in `$5-$6`.
                visible.add(written, event.start)


def _events(source: str) -> Iterator[_Event]:
    """Parse all that comes after any front matter."""
    front_matter = _FRONT_MATTER.match(source)
    origin = front_matter.end() if front_matter else 0
    body = source[origin:]
    # The parser counts bytes of UTF-8, in which those that look like 10xxxxxx go on with a character.
    (continuations,) = np.nonzero(np.frombuffer(body.encode(), np.uint8) >> 6 == 0b10)

    def offset_of(byte: int) -> int:
        return origin + byte - int(continuations.searchsorted(byte))

    for event, place in events_with_range(body, options=_EXTENSIONS):
        kind, payload = _variant(event)
        content, _ = _variant(payload)
        yield _Event(kind, content, offset_of(place["start"]), offset_of(place["end"]))


def _variant(value: Any) -> tuple[str, Any]:
    """Return the name and the payload of one of the parser's values, which is a name or a dictionary of one item."""
    if isinstance(value, dict):
        return next(iter(value.items()))
    return value, ""


def _take_content(opening: _Event, events: Iterator[_Event]) -> list[_Event]:
    """Take the events up to the end of a tag that has just started, and return those that are inside it."""
    closing = opening._replace(kind="End")
    return list(takewhile(lambda event: event != closing, events))


def _lines_in_place(source: str, block: _Event, lines: list[_Event]) -> str:
    """Return a block as the source has it, with spaces for what is between its lines, such as the marks of a quote."""
    parts = []
    done = block.start
    for line in lines:
        parts.append(" " * (line.start - done) + source[line.start : line.end])
        done = line.end
    return "".join(parts)


def _add_code(visible: VisibleText, code: str, source: str, start: int) -> None:
    """Add inline code. From `start` on, the source has its characters in order, among padding and escapes."""
    for character in code:
        if character.isspace():
            visible.end_word()
        else:
            start = source.index(character, start)
            visible.add(character, start)
            start += 1
