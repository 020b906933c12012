"""The conventions of web text, which hold whether or not the treebank shows them."""

import re

import numpy as np

from arcsweep.tokeniser.characters import LINE_ENDS, MARK, SPACE, Characters
from arcsweep.tokeniser.labels import GAP, JOINED, NOTHING, SENTENCE, TOKEN
from arcsweep.tokeniser.sequences import Array, next_values, previous_values

SHORT_LINE_MARGIN = 20  # A line is short if one beside it has over so many more characters.

# The `>` marks with which the lines of a quoted e-mail open. `>:`, `>=` and a decomposed `≯` are not among them.
_QUOTE_MARKS = re.compile(rf"(?<![^{''.join(LINE_ENDS)}])(?:[ \t]*+>++(?![:=\u0338]))++")
_RUN_OF_QUOTE_MARKS = re.compile(">+")
_IN_URL = r"""[^\s<>"()\[\]\x00-\x1f\u2000-\U0010ffff]"""
_WHOLE_TOKEN = re.compile(
    rf"""
    # Plain words are no such token. They are matched only so as to pass over them at once, for speed.
    (?P<plain> (?<![A-Za-z]) (?:[A-Za-z]++,?[ ])++ )
    | (?<![A-Za-z0-9]) (?:
        # A URL, which may hold brackets in pairs, and does not end with punctuation.
        (?i:https?://|ftp://|www\.) (?:{_IN_URL}|\({_IN_URL}{{0,99}}\))+ (?<![.,;:!?'*])
        # An e-mail address.
      | (?:mailto:)? [A-Za-z0-9][-+._A-Za-z0-9]{{0,63}}+ @ (?:[-A-Za-z0-9]{{1,63}}+\.){{1,8}} [A-Za-z]{{2,24}}
        # An emoticon.
      | (?:[:;=]['^-]?(?:\)+|\(+|[DPp]) | [:;]-?[/|O](?!\S) | <3 | \^_*\^ | -_+-) (?!\w)
    )
    # A smile or a frown that clings to a word.
    | (?<=[a-z]) [:;]-?[()] (?!\S)
    # A run of punctuation.
    | [!?]{{2,}} | \.{{3,}} | -{{3,}} | ={{3,}} | \*{{3,}}
    # A flag, which is two regional indicators.
    | [\U0001f1e6-\U0001f1ff]{{2}}
    """,
    re.VERBOSE,
)


def keep_whole(source: str, text: Characters, labels: Array) -> Array:
    """Make one token of each URL, e-mail address, emoticon, flag and run such as `!?!` or `...`.

    Args:
        source: A text.
        text: Its items.
        labels: (n_items,) their labels, which are changed in place.

    Returns:
        (n_items,) flags for the items that are in such tokens.
    """
    is_kept_whole = np.zeros(len(labels), bool)
    for match in _WHOLE_TOKEN.finditer(source):
        if match.lastgroup == "plain":
            continue
        start, end = text.offsets.searchsorted(match.span())
        is_kept_whole[start:end] = True
        labels[start:end] = NOTHING
        labels[[start, end]] = np.where(text.kinds[[start, end]] <= SPACE, GAP, TOKEN)
    labels[text.kinds == MARK] = TOKEN  # A mark is an item of its own only if it has nothing to lean on.
    return is_kept_whole


def after_short_line(text: Characters, places: Array) -> Array:
    """Flag those of (n_places,) items that follow a line end which was not made by wrapping.

    Such a line is much shorter than the next one, or than the one above it in its paragraph.
    """
    line_ends = np.flatnonzero(text.line_ends)
    widths = line_ends[1:] - line_ends[:-1]
    has_line_above = text.line_ends[line_ends[:-1]] == 1
    widths_above = np.where(has_line_above, previous_values(widths), 0)
    ends_short_line = np.zeros(len(text.kinds), bool)
    ends_short_line[line_ends[1:]] = widths + SHORT_LINE_MARGIN < np.maximum(widths_above, next_values(widths))
    follows_short_line: Array = ends_short_line[places - 1]
    return follows_short_line


def hide_quote_marks(source: str) -> str:
    """Return a text with spaces in place of the `>` marks that open its quoted lines."""
    if ">" not in source:
        return source
    return _QUOTE_MARKS.sub(lambda marks: " " * len(marks[0]), source)


def restore_quote_marks(source: str, text: Characters, labels: Array) -> None:
    """Make tokens of the marks that `hide_quote_marks` hid. They belong to the sentence that follows them.

    Args:
        source: The text with its marks.
        text: The items of the text without them.
        labels: (len(source) + 1,) the label at each offset of `source`. They are changed in place.
    """
    for marks in _QUOTE_MARKS.finditer(source):
        next_item = min(int(text.offsets.searchsorted(marks.end())), len(text.offsets) - 1)
        following = text.offsets[next_item]
        for run in _RUN_OF_QUOTE_MARKS.finditer(source, *marks.span()):
            labels[run.start()] = TOKEN
            if labels[following] == SENTENCE:
                labels[run.start()] = SENTENCE
                labels[following] = TOKEN
            if labels[run.end()] == NOTHING:
                labels[run.end()] = GAP
        if labels[following] == JOINED:
            labels[following] = TOKEN
