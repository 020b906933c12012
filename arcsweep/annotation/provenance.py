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
from functools import lru_cache

from arcsweep.annotation.layout import STANDARD_NAMES
from arcsweep.annotation.sentence import DEPREL, FEATS, FORM, HEAD, ID, LEMMA, UPOS, XPOS, Sentence

Cells = dict[int, list[str]]  # The ids of some words, by the place of a column.

SYNTHETIC_WARNING = "This model was trained on synthetic data. It is no parser of real text."

_WARNING_COMMENT = f"# warning = {SYNTHETIC_WARNING}"
_SIGNATURE = re.compile(r"(?P<fingerprint>[0-9a-f]{8})(?: +(?P<ids>[0-9]+(?:,[0-9]+)*))?")
_SIGNATURE_COMMENT = re.compile(r"#\s*parsed\s*=")
_FILLED_COMMENT = re.compile(r"#\s*filled\s*=")
_UNPREDICTED_COMMENT = re.compile(r"#\s*not_predicted\s*=")
_FILLED_CELLS = re.compile(r"(LEMMA|UPOS|XPOS|FEATS):([0-9,]+)")
_CHECKED_COMMENT = re.compile(r"#\s*checked\s*=\s*yes\s*$")
_UNCHECKED_COMMENT = re.compile(r"#\s*checked\s*=\s*no\s*$")


def fingerprint(words: Iterable[Sequence[str]]) -> str:
    """Sum up a sentence's words and annotation in a way that survives being saved by any editor.

    Args:
        words: Each word's columns, in the standard order. Ranges and empty nodes are not words.

    Returns:
        The CRC-32 of the columns from FORM to DEPREL, as eight hexadecimal digits. Neither the order of a word's
        features nor the way in which accents are composed plays any part.
    """
    lines = [
        f"{word[FORM]}\t{word[LEMMA]}\t{word[UPOS]}\t{word[XPOS]}\t{_sorted(word[FEATS])}\t{word[HEAD]}\t{word[DEPREL]}"
        for word in words
    ]
    text = unicodedata.normalize("NFC", "\n".join(lines))
    return f"{zlib.crc32(text.encode(errors='surrogatepass')):08x}"


@lru_cache(maxsize=4096)
def _sorted(feats: str) -> str:
    return "|".join(sorted(feats.split("|")))


def gold_part(sentence: Sentence) -> Sentence | None:
    """What people wrote, corrected or checked of a sentence, or None if that is nothing.

    What a parser supplied around a person's arcs is `_` in the result.
    """
    checked = sentence.comment("checked")
    if checked == "yes":
        return sentence
    signature = _SIGNATURE.fullmatch(sentence.comment("parsed") or "")
    if not signature:
        return None if checked == "no" else _blanked(sentence, _filled_cells(sentence))
    if signature["fingerprint"] != fingerprint(sentence.words):
        return sentence
    if not signature["ids"]:
        return None
    supplied = signature["ids"].split(",")
    return _blanked(sentence, _filled_cells(sentence) | {HEAD: supplied, DEPREL: supplied})


def _filled_cells(sentence: Sentence) -> Cells:
    """The cells that a sentence's `# filled` comment lists. There are none once it has been corrected."""
    written, _, cells = (sentence.comment("filled") or "").partition(" ")
    if not cells or written != fingerprint(sentence.words):
        return {}
    return {STANDARD_NAMES.index(column): ids.split(",") for column, ids in _FILLED_CELLS.findall(cells)}


def _blanked(sentence: Sentence, cells: Cells) -> Sentence:
    if not cells:
        return sentence
    words = [word.copy() for word in sentence.words]
    for place, ids in cells.items():
        listed = set(ids)
        for word in words:
            if word[ID] in listed:
                word[place] = "_"
    return replace(sentence, words=words)


def signed(
    parsed: Sentence, given: Sentence, *, keeps_any: bool = False, keeps_arcs: bool = False, synthetic: bool = False
) -> Sentence:
    """Give a parse the comments that say what a parser made of it. Its columns must not change afterwards.

    Args:
        parsed: The sentence as it is to be written, with the comments of `given`.
        given: The sentence as it came to the parser.
        keeps_any: Whether the parse kept any of the given annotation. If so, and if it changed nothing, the sentence
            is as gold as it was.
        keeps_arcs: Whether it kept the given arcs. Those that were gold then stay so.
        synthetic: Whether the model was trained on synthetic data.
    """
    written = fingerprint(_as_read_back(parsed))
    others = [other for other in parsed.others if other[1] != _WARNING_COMMENT]
    added = [_WARNING_COMMENT] if synthetic else []
    keeps_any = keeps_any or keeps_arcs
    is_checked = given.comment("checked") == "yes"
    is_unchanged = (keeps_any or is_checked) and written == fingerprint(given.words)
    if not (keeps_any and is_unchanged):
        others = _without(others, _SIGNATURE_COMMENT)
        others = _without(others, _FILLED_COMMENT)
        if not is_unchanged:
            others = _without(others, _CHECKED_COMMENT)
        signatures = _signatures(parsed, gold_part(given) if keeps_arcs else None, written)
        if not any(map(_SIGNATURE_COMMENT.match, signatures)):
            others = _without(others, _UNCHECKED_COMMENT)  # The arcs are all gold, and unsigned it would disown them.
        added += signatures
    return Sentence(parsed.words, _with_comments(others, added), parsed.line, parsed.layout)


def _signatures(parsed: Sentence, gold: Sentence | None, written: str) -> list[str]:
    """The comments that say which cells are the parser's. `gold` is a person's annotation whose arcs were kept."""
    supplied = _supplied_arcs(parsed, gold) if gold else None
    if gold is None or supplied is None:
        return [f"# parsed = {written}"]
    comments = [f"# parsed = {written} {','.join(supplied)}"] if supplied else []
    if cells := _changed_cells(parsed, gold):
        listed = " ".join(f"{STANDARD_NAMES[place]}:{','.join(ids)}" for place, ids in cells.items())
        comments.append(f"# filled = {written} {listed}")
    return comments


def _changed_cells(parsed: Sentence, gold: Sentence) -> Cells:
    """The lemmas, tags and features that differ from the gold ones."""
    pairs = list(zip(_as_read_back(parsed), gold.words, strict=True))
    cells = {}
    for place in (LEMMA, UPOS, XPOS, FEATS):
        if ids := [word[ID] for word, gold_word in pairs if word[place] != gold_word[place]]:
            cells[place] = ids
    if FEATS in cells:  # Beside other words' features, `_` would say that a word has none.
        cells[FEATS] = [word[ID] for word in parsed.words]
    return cells


def _as_read_back(sentence: Sentence) -> list[list[str]]:
    """Its words, with `_` in the columns that its file lacks."""
    if sentence.layout.is_standard:
        return sentence.words
    names = sentence.layout.names
    return [
        [cell if name in names else "_" for name, cell in zip(STANDARD_NAMES, word, strict=False)]
        for word in sentence.words
    ]


def _supplied_arcs(parsed: Sentence, gold: Sentence) -> list[str] | None:
    """The ids of the words whose head or label comes from a parser, or None if no word has a person's arc."""
    pairs = zip(parsed.words, gold.words, strict=True)
    attached = [(word, gold_word) for word, gold_word in pairs if word[HEAD] != "_"]
    supplied = [word[ID] for word, gold_word in attached if not _has_arc_of(word, gold_word)]
    return supplied if len(supplied) < len(attached) else None


def _has_arc_of(word: list[str], gold_word: list[str]) -> bool:
    """Labels compare without case, because a parse writes a given `ROOT` as `root`."""
    return word[HEAD] == gold_word[HEAD] and word[DEPREL].lower() == gold_word[DEPREL].lower()


def noting_unpredicted(parsed: Sentence, places: Iterable[int]) -> Sentence:
    """Name the columns that still hold the input's annotation because the model does not predict them."""
    names = [STANDARD_NAMES[place] for place in places if any(word[place] != "_" for word in parsed.words)]
    comments = [f"# not_predicted = {','.join(names)}"] if names else []
    return replace(parsed, others=_with_comments(_without(parsed.others, _UNPREDICTED_COMMENT), comments))


def predicted_part(parsed: Sentence) -> Sentence:
    """A parse without the columns that its model does not predict, so that it gets no credit for them."""
    names = (parsed.comment("not_predicted") or "").split(",")
    ids = [word[ID] for word in parsed.words]
    return _blanked(parsed, {place: ids for place in (LEMMA, FEATS) if STANDARD_NAMES[place] in names})


def _without(others: list[tuple[int, str]], comment: re.Pattern[str]) -> list[tuple[int, str]]:
    return [other for other in others if not comment.match(other[1])]


def _with_comments(others: list[tuple[int, str]], comments: list[str]) -> list[tuple[int, str]]:
    """Put them after the opening comments, and so before any range or empty node."""
    opening = [(before, line) for before, line in others if before == 0 and line[0] == "#"]
    later = [(before, line) for before, line in others if before > 0 or line[0] != "#"]
    return [*opening, *((0, comment) for comment in comments), *later]
