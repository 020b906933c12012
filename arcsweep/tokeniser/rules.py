"""The conventions of web text, which hold whether or not the treebank shows them."""

import re

import numpy as np

from arcsweep.tokeniser.characters import GAP, LINE_ENDS, MARK, NOTHING, SPACE, TOKEN, Array, Characters, rolled

_IN_URL = r"""[^\s<>"()\[\]\x00-\x1f\u2000-\U0010ffff]"""
QUOTE_MARKS = re.compile(rf"(?<![^{''.join(LINE_ENDS)}])(?:[ \t]*+>++(?![:=\u0338]))++")
_WHOLE_TOKEN = re.compile(
    rf"""
    (?P<plain> (?<![A-Za-z]) (?:[A-Za-z]++,?[ ])++ )  # Passed over at once, for speed.
    | (?<![A-Za-z0-9]) (?:
        (?i:https?://|ftp://|www\.) (?:{_IN_URL}|\({_IN_URL}{{0,99}}\))+ (?<![.,;:!?'*])
      | (?:mailto:)? [A-Za-z0-9][-+._A-Za-z0-9]{{0,63}}+ @ (?:[-A-Za-z0-9]{{1,63}}+\.){{1,8}} [A-Za-z]{{2,24}}
      | (?:[:;=]['^-]?(?:\)+|\(+|[DPp]) | [:;]-?[/|O](?!\S) | <3 | \^_*\^ | -_+-) (?!\w)
    )
    | (?<=[a-z]) [:;]-?[()] (?!\S)
    | [!?]{{2,}} | \.{{3,}} | -{{3,}} | ={{3,}} | \*{{3,}}
    | [\U0001f1e6-\U0001f1ff]{{2}}
    """,
    re.VERBOSE,
)


def keep_whole(source: str, text: Characters, labels: Array) -> Array:
    """Make one token of each URL, e-mail address, emoticon, flag and run such as `!?!` or `...`.

    Returns which characters are in them.
    """
    kept = np.zeros(len(labels), bool)
    for match in _WHOLE_TOKEN.finditer(source):
        if match.lastgroup == "plain":
            continue
        start, end = text.offsets.searchsorted(match.span())
        labels[start:end], kept[start:end] = NOTHING, True
        labels[[start, end]] = np.where(text.kinds[[start, end]] <= SPACE, GAP, TOKEN)
    labels[text.kinds == MARK] = TOKEN  # It has nothing to lean on.
    return kept


def after_short_line(text: Characters, places: Array) -> Array:
    """Which places follow a line end that was not made by wrapping: the line is much shorter than one beside it."""
    ends = np.flatnonzero(text.line_ends)
    widths = ends[1:] - ends[:-1]
    above = np.where(text.line_ends[ends[:-1]] == 1, rolled(widths, 1), 0)
    short = np.zeros(len(text.kinds), bool)
    short[ends[1:]] = widths + 20 < np.maximum(above, rolled(widths, -1))
    found: Array = short[places - 1]
    return found
