"""Ways to set sentences out in lines. Each takes the sentences' pieces, and returns those of a passage."""

from collections.abc import Sequence
from random import Random

from arcsweep.tokeniser.labels import GAP
from arcsweep.tokeniser.mess.wording import Pieces, without_stop
from arcsweep.tokeniser.spelling import SPACE_PIECE, GoldPiece

LINE_END = GoldPiece("\n", GAP)
WIDTHS = [20, 30, 35, 40, 50, 60, 65, 72, 72, 80, 80, 100]
MAX_HEADING = 70  # The most characters in a heading.


def a_sentence_a_line(sentences: Sequence[Pieces], rng: Random) -> Pieces:
    """Put each sentence on a line of its own, as in a chat or in a list with no markers. Most lose their stops."""
    passage = []
    for sentence in sentences:
        passage += without_stop(sentence) if rng.random() < 0.7 else sentence
        passage.append(LINE_END)
    return passage


def under_headings(sentences: Sequence[Pieces], rng: Random) -> Pieces:
    """Make headings of some short sentences, and paragraphs of the rest, with no blank lines. They may be wrapped."""
    passage: Pieces = []
    is_line_start = True
    for sentence in sentences:
        is_short = sum(len(piece.text) for piece in sentence) <= MAX_HEADING
        is_heading = is_short and rng.random() < (0.8 if is_line_start else 0.3)
        if is_heading and passage:
            passage[-1] = LINE_END
        passage += without_stop(sentence) if is_heading else sentence
        is_line_start = is_heading or rng.random() < 0.2
        passage.append(LINE_END if is_line_start else SPACE_PIECE)
    return wrapped(passage, rng) if rng.random() < 0.5 else passage


def wrapped(passage: Pieces, rng: Random) -> Pieces:
    """Turn spaces into line ends, at a random width. Half of the time it varies, as it does in print or by hand."""
    usual_width = rng.choice(WIDTHS)
    spread = rng.choice([0, 0, 0.05, 0.15])
    width = usual_width
    passage = list(passage)
    column = 0
    last_space = None  # The index of the line's last space, and the column that follows it.
    for index, piece in enumerate(passage):
        column += len(piece.text)
        if "\n" in piece.text:
            column = 0
            last_space = None
        elif piece.label == GAP:
            last_space = (index, column)
        elif column > width and last_space:
            space_index, space_column = last_space
            passage[space_index] = LINE_END
            column -= space_column
            last_space = None
            width = round(rng.gauss(usual_width, spread * usual_width))
    return passage
