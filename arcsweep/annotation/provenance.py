"""Tells a parser's trees from people's, so that a model never learns from a guess as if it were gold.

A parser signs each tree with a fingerprint of what it wrote, as `# parsed = 1a2b3c4d`. A correction in any editor
breaks the match. If the parser supplied only some arcs, those words' ids follow, as in `# parsed = 1a2b3c4d 3,5`. The
browser page reads and writes the same comment.

Where a person's arcs were kept, a second comment lists the other cells that the parser wrote, as in
`# filled = 1a2b3c4d UPOS:1,2 LEMMA:2`. It has the same fingerprint, so the same correction ends it.
"""

import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import lru_cache

from arcsweep.annotation.layout import STANDARD_NAMES
from arcsweep.annotation.sentence import (
    DEPREL,
    FEATS,
    FORM,
    HEAD,
    ID,
    LEMMA,
    UPOS,
    XPOS,
    NonWordLine,
    Sentence,
    has_column,
)

Cells = dict[int, list[str]]  # Some cells of a sentence: the ids of their words, by the place of their column.

SYNTHETIC_WARNING = "This model was trained on synthetic data. It is no parser of real text."

_WARNING_COMMENT = f"# warning = {SYNTHETIC_WARNING}"
_SIGNATURE = re.compile(r"(?P<fingerprint>[0-9a-f]{8})(?: +(?P<ids>[0-9]+(?:,[0-9]+)*))?")
_SIGNATURE_COMMENT = re.compile(r"#\s*parsed\s*=")
_FILLED_COMMENT = re.compile(r"#\s*filled\s*=")
_UNPREDICTED_COMMENT = re.compile(r"#\s*not_predicted\s*=")
_FILLED_CELLS = re.compile(r"(LEMMA|UPOS|XPOS|FEATS):([0-9,]+)")
_CHECKED_COMMENT = re.compile(r"#\s*checked\s*=\s*yes\s*$")
_UNCHECKED_COMMENT = re.compile(r"#\s*checked\s*=\s*no\s*$")


class Kept(Enum):
    """How much of its input's annotation a parse kept, which decides how much of the result can be gold.

    A parse that kept something, and changed nothing, leaves the sentence as gold as it was.
    """

    NOTHING = auto()
    OTHER_COLUMNS = auto()  # It kept some columns, such as the tags, but the arcs are the parser's.
    ARCS = auto()  # It kept the given arcs, so those that were gold stay so.


def fingerprint(words: Iterable[Sequence[str]]) -> str:
    """Sum up a sentence's words and annotation in a way that survives being saved by any editor.

    Args:
        words: Each word's cells, in the standard order. Ranges and empty nodes are not words.

    Returns:
        The CRC-32 of the columns from FORM to DEPREL, as eight hexadecimal digits. Neither the order of a word's
        features nor the way in which accents are composed plays any part.
    """
    lines = [
        f"{word[FORM]}\t{word[LEMMA]}\t{word[UPOS]}\t{word[XPOS]}\t"
        f"{_sorted_features(word[FEATS])}\t{word[HEAD]}\t{word[DEPREL]}"
        for word in words
    ]
    text = unicodedata.normalize("NFC", "\n".join(lines))
    return f"{zlib.crc32(text.encode(errors='surrogatepass')):08x}"


@lru_cache(maxsize=4096)
def _sorted_features(feats: str) -> str:
    return "|".join(sorted(feats.split("|")))


def gold_part(sentence: Sentence) -> Sentence | None:
    """Return what people wrote, corrected or checked of a sentence, or None if that is nothing.

    What a parser supplied around a person's arcs is `_` in the result.
    """
    checked = sentence.comment("checked")
    if checked == "yes":
        return sentence
    signature = _SIGNATURE.fullmatch(sentence.comment("parsed") or "")
    if not signature:
        return None if checked == "no" else _blanked(sentence, _filled_cells(sentence))
    was_corrected = signature["fingerprint"] != fingerprint(sentence.words)
    if was_corrected:
        return sentence
    if not signature["ids"]:
        return None
    supplied_ids = signature["ids"].split(",")
    return _blanked(sentence, _filled_cells(sentence) | {HEAD: supplied_ids, DEPREL: supplied_ids})


def _filled_cells(sentence: Sentence) -> Cells:
    """Return the cells that a sentence's `# filled` comment lists. There are none once it has been corrected."""
    signed_fingerprint, _, listing = (sentence.comment("filled") or "").partition(" ")
    if not listing or signed_fingerprint != fingerprint(sentence.words):
        return {}
    return {STANDARD_NAMES.index(column): ids.split(",") for column, ids in _FILLED_CELLS.findall(listing)}


def _blanked(sentence: Sentence, cells: Cells) -> Sentence:
    """Return the sentence with `_` in these cells."""
    if not cells:
        return sentence
    words = [word.copy() for word in sentence.words]
    for place, ids in cells.items():
        listed = set(ids)
        for word in words:
            if word[ID] in listed:
                word[place] = "_"
    return replace(sentence, words=words)


def signed(parsed: Sentence, given: Sentence, kept: Kept = Kept.NOTHING, *, synthetic: bool = False) -> Sentence:
    """Return a parse with the comments that say what a parser made of it. Its columns must not change afterwards.

    Args:
        parsed: The sentence as it is to be written, with the comments of `given`.
        given: The sentence as it came to the parser.
        kept: How much of the given annotation the parse kept.
        synthetic: Whether the model was trained on synthetic data.
    """
    lines = _without_warning(parsed.non_word_lines)
    added = [_WARNING_COMMENT] if synthetic else []
    written = fingerprint(_as_read_back(parsed))
    keeps_any = kept is not Kept.NOTHING
    # The second fingerprint takes time, so it is found only where the answer matters.
    is_unchanged = (keeps_any or given.comment("checked") == "yes") and written == fingerprint(given.words)
    is_as_gold_as_given = keeps_any and is_unchanged
    if not is_as_gold_as_given:
        gold = gold_part(given) if kept is Kept.ARCS else None
        signatures = _signatures(parsed, gold, written)
        lines = _without_stale_comments(lines, signatures, is_unchanged)
        added += signatures
    return Sentence(parsed.words, _with_comments(lines, added), parsed.line, parsed.layout)


def with_synthetic_warning(sentence: Sentence) -> Sentence:
    """Return the sentence with the comment which says that its model was trained on synthetic data."""
    lines = _without_warning(sentence.non_word_lines)
    return replace(sentence, non_word_lines=_with_comments(lines, [_WARNING_COMMENT]))


def _without_stale_comments(lines: list[NonWordLine], signatures: list[str], is_unchanged: bool) -> list[NonWordLine]:
    """Drop the comments of a parse's input that its new signatures replace or contradict."""
    lines = _without(lines, _SIGNATURE_COMMENT)
    lines = _without(lines, _FILLED_COMMENT)
    if not is_unchanged:
        lines = _without(lines, _CHECKED_COMMENT)
    are_all_arcs_gold = not any(map(_SIGNATURE_COMMENT.match, signatures))
    if are_all_arcs_gold:  # With no `# parsed` beside it, `# checked = no` would disown them.
        lines = _without(lines, _UNCHECKED_COMMENT)
    return lines


def _signatures(parsed: Sentence, gold: Sentence | None, written: str) -> list[str]:
    """Return the comments that say which cells are the parser's.

    Args:
        parsed: The sentence as it is to be written.
        gold: A person's annotation whose arcs were kept, if there is any.
        written: The fingerprint of `parsed`.
    """
    supplied_ids = _supplied_arcs(parsed, gold) if gold else None
    if gold is None or supplied_ids is None:
        return [f"# parsed = {written}"]
    comments = []
    if supplied_ids:
        comments.append(f"# parsed = {written} {','.join(supplied_ids)}")
    if cells := _changed_cells(parsed, gold):
        listing = " ".join(f"{STANDARD_NAMES[place]}:{','.join(ids)}" for place, ids in cells.items())
        comments.append(f"# filled = {written} {listing}")
    return comments


def _changed_cells(parsed: Sentence, gold: Sentence) -> Cells:
    """Return the lemmas, tags and features that differ from the gold ones."""
    pairs = list(zip(_as_read_back(parsed), gold.words, strict=True))
    cells = {}
    for place in (LEMMA, UPOS, XPOS, FEATS):
        if ids := [word[ID] for word, gold_word in pairs if word[place] != gold_word[place]]:
            cells[place] = ids
    if FEATS in cells:  # Beside other words' features, `_` would say that a word has none.
        cells[FEATS] = [word[ID] for word in parsed.words]
    return cells


def _as_read_back(sentence: Sentence) -> list[list[str]]:
    """Return a sentence's words as they would be read from its file, with `_` in the columns that the file lacks."""
    if sentence.layout.is_standard:
        return sentence.words
    names = sentence.layout.names
    return [
        [cell if name in names else "_" for name, cell in zip(STANDARD_NAMES, word, strict=False)]
        for word in sentence.words
    ]


def _supplied_arcs(parsed: Sentence, gold: Sentence) -> list[str] | None:
    """Return the ids of the words whose head or label comes from a parser, or None if no word has a person's arc."""
    pairs = zip(parsed.words, gold.words, strict=True)
    attached = [(word, gold_word) for word, gold_word in pairs if word[HEAD] != "_"]
    supplied_ids = [word[ID] for word, gold_word in attached if not _have_same_arc(word, gold_word)]
    return supplied_ids if len(supplied_ids) < len(attached) else None


def _have_same_arc(word: list[str], gold_word: list[str]) -> bool:
    # Labels compare without case, because a parse writes a given `ROOT` as `root`.
    return word[HEAD] == gold_word[HEAD] and word[DEPREL].lower() == gold_word[DEPREL].lower()


def noting_unpredicted(parsed: Sentence, places: Iterable[int]) -> Sentence:
    """Return a parse with a `# not_predicted` comment, which names the columns that still hold its input's values.

    Args:
        parsed: The parse. If it has nothing in those columns, it gets no comment.
        places: The places of the columns that the model does not predict.
    """
    names = [STANDARD_NAMES[place] for place in places if has_column(parsed, place)]
    comments = [f"# not_predicted = {','.join(names)}"] if names else []
    lines = _without(parsed.non_word_lines, _UNPREDICTED_COMMENT)
    return replace(parsed, non_word_lines=_with_comments(lines, comments))


def predicted_part(parsed: Sentence) -> Sentence:
    """Return a parse without the columns that its model does not predict, so that it gets no credit for them."""
    names = (parsed.comment("not_predicted") or "").split(",")
    ids = [word[ID] for word in parsed.words]
    return _blanked(parsed, {place: ids for place in (LEMMA, FEATS) if STANDARD_NAMES[place] in names})


def _without(lines: list[NonWordLine], comment: re.Pattern[str]) -> list[NonWordLine]:
    return [(words_before, line) for words_before, line in lines if not comment.match(line)]


def _without_warning(lines: list[NonWordLine]) -> list[NonWordLine]:
    return [(words_before, line) for words_before, line in lines if line != _WARNING_COMMENT]


def _with_comments(lines: list[NonWordLine], comments: list[str]) -> list[NonWordLine]:
    """Add comments after those that open the sentence, and so before any range or empty node."""
    opening = []
    later = []
    for words_before, line in lines:
        if words_before == 0 and line[0] == "#":
            opening.append((words_before, line))
        else:
            later.append((words_before, line))
    return opening + [(0, comment) for comment in comments] + later
