"""Finds the text that a reader sees in HTML or Markdown, and where each of its characters stands in the source."""

from enum import StrEnum

from arcsweep.files.markup.html_reader import add_html
from arcsweep.files.markup.markdown_reader import add_markdown
from arcsweep.files.markup.visible import VisibleText


class MarkupFormat(StrEnum):
    """A language in which text is marked up."""

    HTML = "html"
    MARKDOWN = "markdown"


_READERS = {MarkupFormat.HTML: add_html, MarkupFormat.MARKDOWN: add_markdown}


def visible_text(source: str, markup: MarkupFormat) -> VisibleText:
    """Return the text of a whole document, with a blank line after each block. Broken markup is never refused."""
    visible = VisibleText()
    _READERS[markup](visible, source)
    return visible
