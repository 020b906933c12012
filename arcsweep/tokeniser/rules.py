"""The conventions of web text, which hold whether or not the treebank shows them."""

import re

import numpy as np
import regex

from arcsweep.tokeniser.characters import LINE_ENDS, MARK, PUNCTUATION, SPACE, Characters
from arcsweep.tokeniser.labels import GAP, JOINED, NOTHING, SENTENCE, TOKEN
from arcsweep.tokeniser.lexicon import look_up_tags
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
# The end of a host's name, with any port and path. It is sought first, for speed.
_HOST_ENDING = re.compile(
    rf"""
    \. (?<=[A-Za-z0-9]\.) (?:
        (?P<sure> (?i: com|org|edu|gov | (?:co|ac|com|org|net|edu|gov|gouv)\.[a-z]{{2}} )
                | net|NET|info|biz|mil|int | [a-z]{{2,12}}(?=/[A-Za-z0-9~]) )
      | [a-z]{{2}}
    )
    (?![-\w@]|\.[a-z]|['’][a-z]{{2}}) (?::\d{{2,5}})? (?: / (?:{_IN_URL}|\({_IN_URL}{{0,99}}\))* (?<![.,;:!?'*]) )?
    """,
    re.VERBOSE,
)
# The rest of the name. It is matched backwards, from its last dot.
_HOST = regex.compile(r"(?r)(?<![\w@])(?:[A-Za-z0-9][-A-Za-z0-9]{0,62}\.){0,8}[A-Za-z0-9][-A-Za-z0-9]{0,62}")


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
        _make_token(text, labels, start, end)
    labels[text.kinds == MARK] = TOKEN  # A mark is an item of its own only if it has nothing to lean on.
    return is_kept_whole


def keep_bare_addresses(source: str, text: Characters, labels: Array, is_kept_whole: Array, lexicon: Array) -> None:
    """Make one token of each address that has no scheme, such as `example.org/a-b`.

    Two letters after a dot are a country's code, unless they follow an initial, or are a known word that
    lacks its space.

    Args:
        source: A text.
        text: Its items.
        labels: (n_items,) their labels, which are changed in place.
        is_kept_whole: (n_items,) the result of `keep_whole`. The addresses are added to it.
        lexicon: (n_slots, n_columns) what is known of words.
    """
    for ending in _HOST_ENDING.finditer(source):
        host = _HOST.match(source, endpos=ending.start())
        if not host:
            continue
        start, dot, end = text.offsets.searchsorted([host.start(), *ending.span()])
        ends_in_word = look_up_tags(lexicon, text.spans(np.array([dot + 1]), np.array([end])))[0] > 0
        may_be_two_words = not ending["sure"] and (len(host[0]) == 1 or (ends_in_word and host[0].isalnum()))
        if not may_be_two_words and not is_kept_whole[dot]:
            is_kept_whole[start:end] = True
            _make_token(text, labels, start, end)


def cut_list_markers(markers: list[tuple[int, int]], text: Characters, labels: Array, splits_numbers: bool) -> None:
    """Cut all the markers of a list alike.

    Args:
        markers: The first item of each marker, and the item after its last.
        text: The items of the text.
        labels: (n_items,) their labels, which are changed in place.
        splits_numbers: Whether the stop or the brackets of a number are tokens of their own.
    """
    for start, end in markers:
        _make_token(text, labels, start, end)
        is_number = (text.kinds[start:end] < PUNCTUATION).any()
        if is_number and splits_numbers:
            labels[end - 1] = TOKEN
            if text.kinds[start] == PUNCTUATION:
                labels[start + 1] = TOKEN


def _make_token(text: Characters, labels: Array, start: int, end: int) -> None:
    """Change (n_items,) labels in place, so that the items from `start` up to `end` are one token."""
    labels[start:end] = NOTHING
    labels[[start, end]] = np.where(text.kinds[[start, end]] <= SPACE, GAP, TOKEN)


def after_short_line(text: Characters, places: Array) -> Array:
    """Flag those of (n_places,) items that follow a line end which was not made by wrapping.

    Such a line is much shorter than the next one, or than the one above it in its paragraph. This is all that a
    tokeniser which does not know messy text sees of lines.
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
