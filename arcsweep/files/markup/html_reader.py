"""Finds the text of HTML, with the standard library's parser."""

import re
from collections import Counter
from html import unescape
from html.parser import HTMLParser
from typing import NamedTuple

from arcsweep.files.markup.html_elements import BLOCKS, ENDED_BY, OBJECTS, VOID, WITHOUT_TEXT
from arcsweep.files.markup.visible import VisibleText

_REFERENCE = re.compile(r"&#?[0-9A-Za-z]{1,32};?")
_NO_DISPLAY = re.compile(r"\bdisplay\s*:\s*none\b", re.IGNORECASE)

Attributes = list[tuple[str, str | None]]


def add_html(visible: VisibleText, source: str, origin: int = 0) -> None:
    """Add the text of some HTML, which stands at the offset `origin` of its file."""
    parser = _TextFinder(visible, source, origin)
    parser.feed(_masked(source))
    parser.close()


def _masked(source: str) -> str:
    """Return a copy of the same length, in which the parser finds the same tags and reports exact offsets.

    With no line feed, a column is an offset. With no ampersand, text is reported as it is written. `<![` becomes the
    comment that it is to a browser, since some releases of Python raise an error on it.
    """
    return source.replace("\n", " ").replace("&", "_").replace("<![", "<!_")


class _Element(NamedTuple):
    tag: str
    is_shown: bool  # Whether the text inside it counts.


class _TextFinder(HTMLParser):
    """Follows which elements are open, and adds the text of those that are shown."""

    def __init__(self, visible: VisibleText, source: str, origin: int) -> None:
        super().__init__()
        self._visible = visible
        self._source = source
        self._origin = origin
        self._open = [_Element("", is_shown=True)]  # The first stands for the document, and is never closed.
        self._open_counts = Counter[str]()

    def handle_starttag(self, tag: str, attrs: Attributes) -> None:
        while tag in ENDED_BY.get(self._open[-1].tag, ()):
            self._close_innermost()
        self._mark_edge(tag)
        if tag == "br" and self._is_shown:
            self._visible.end_line()
        if tag == "a" and self._is_shown and self._source.endswith("</a>", 0, self.getpos()[1]):
            self._visible.end_word()  # Links that touch are the items of a menu.
        if tag not in VOID:
            has_text = tag not in WITHOUT_TEXT and not _is_hidden(attrs)
            self._open.append(_Element(tag, self._is_shown and has_text))
            self._open_counts[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        """Close an element, and any that were left open inside it."""
        open_before = self._open_counts[tag]
        while open_before and self._open_counts[tag] == open_before:
            self._close_innermost()
        self._mark_edge(tag)

    def handle_data(self, data: str) -> None:
        if self._is_shown:
            _, start = self.getpos()
            _add_with_references(self._visible, self._source[start : start + len(data)], self._origin + start)

    @property
    def _is_shown(self) -> bool:
        return self._open[-1].is_shown

    def _close_innermost(self) -> None:
        self._open_counts[self._open.pop().tag] -= 1

    def _mark_edge(self, tag: str) -> None:
        """Part the text on each side of a tag, as far as its element does."""
        if not self._is_shown:
            return
        if tag in BLOCKS:
            self._visible.end_block()
        elif tag in OBJECTS:
            self._visible.end_word()


def _is_hidden(attributes: Attributes) -> bool:
    """Return whether an element's own attributes keep it from being shown."""
    values = dict(attributes)
    return "hidden" in values or bool(_NO_DISPLAY.search(values.get("style") or ""))


def _add_with_references(visible: VisibleText, text: str, start: int) -> None:
    """Add text that may hold character references, such as `&eacute;`, and that stands at the offset `start`."""
    done = 0
    for match in _REFERENCE.finditer(text):
        if reference := _leading_reference(match[0]):
            visible.add(text[done : match.start()], start + done)
            done = match.start() + len(reference)
            visible.add_escaped(unescape(reference), start + match.start(), start + done)
    visible.add(text[done:], start + done)


def _leading_reference(candidate: str) -> str:
    """Return as much of a candidate as is a reference. That is `&copy` in `&copy2024`, and nothing in `&T`."""
    meaning = unescape(candidate)
    length = 0
    while unescape(candidate[:length]) + candidate[length:] != meaning:
        length += 1
    return candidate[:length]
