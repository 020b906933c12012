"""Lays out parses as a table with a row for each word. `arcsweep.files.word_tables` writes it to a file."""

from collections.abc import Collection, Iterable, Sequence
from itertools import repeat

from arcsweep.annotation.provenance import SYNTHETIC_WARNING
from arcsweep.annotation.sentence import FORM, Sentence
from arcsweep.columns import ColumnDefinition, Tree, written_columns
from arcsweep.files.word_tables import WordTable
from arcsweep.pipeline.documents import PlacedSentence
from arcsweep.tokeniser.spacing import word_offsets
from arcsweep.views.rows import HEAD_COLUMNS, head_columns


def _annotation(enhanced: bool) -> list[ColumnDefinition]:
    """Return the columns of CoNLL-U that a model fills, in their order there."""
    filled = (column for column in written_columns(enhanced).values() if column.heading not in ("", "FORM"))
    return sorted(filled, key=lambda column: column.place)


def column_types(enhanced: bool, has_synthetic_model: bool) -> dict[str, type]:
    """Return the name and type of each column. The last is `warning`, if any model was trained on synthetic data."""
    types: dict[str, type] = {"id": str, "sentence": int, "word": int, "form": str, "start": int, "end": int}
    types |= {column.key: column.kind for column in _annotation(enhanced)}
    types["confidence"] = float
    types |= dict.fromkeys(HEAD_COLUMNS, str)
    if has_synthetic_model:
        types["warning"] = str
    return types


def word_table(
    placed: Iterable[PlacedSentence],
    parsed: Iterable[tuple[Sentence, Tree]],
    enhanced: bool,
    synthetic_domains: Collection[str],
) -> WordTable:
    """Lay out a batch of parses in the columns of `column_types`.

    Args:
        placed: The sentences as they were read.
        parsed: What `annotated` gives for each of them.
        enhanced: Whether the table has the enhanced graph.
        synthetic_domains: The domains whose models were trained on synthetic data.
    """
    table: WordTable = {name: [] for name in column_types(enhanced, bool(synthetic_domains))}
    words: list[list[str]] = []
    for (document, number, _), (sentence, tree) in zip(placed, parsed, strict=True):
        word_count = len(sentence.words)
        words += sentence.words
        table["id"] += repeat(document.id, word_count)
        table["sentence"] += repeat(number, word_count)
        table["word"] += range(1, word_count + 1)
        offsets = _offsets(sentence)
        table["start"] += [start for start, _ in offsets]
        table["end"] += [end for _, end in offsets]
        table["confidence"] += [round(confidence, 4) for confidence in tree.confidence]
        if synthetic_domains:
            table["warning"] += repeat(SYNTHETIC_WARNING if document.domain in synthetic_domains else "", word_count)

    table["form"] = [word[FORM] for word in words]
    for column in _annotation(enhanced):
        place = column.place  # It is looked up once, and not for every word.
        table[column.key] = [column.kind(word[place]) for word in words]
    return table | head_columns(table)


def _offsets(sentence: Sentence) -> Sequence[tuple[int | None, int | None]]:
    """Return each word's start and end in its text. Words that were not cut from raw text have None for both."""
    offsets = word_offsets(sentence)
    if len(offsets) != len(sentence.words):
        return [(None, None)] * len(sentence.words)
    return offsets
