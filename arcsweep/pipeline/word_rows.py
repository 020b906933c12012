"""Lays out parses as a table with a row for each word. `arcsweep.files.word_tables` writes it to a file."""

from collections.abc import Collection, Iterable, Sequence
from itertools import repeat

from arcsweep.annotation.provenance import SYNTHETIC_WARNING
from arcsweep.annotation.sentence import FORM, Sentence
from arcsweep.columns import COLUMNS, Tree
from arcsweep.files.word_tables import WordTable
from arcsweep.pipeline.documents import PlacedSentence
from arcsweep.tokeniser.spacing import word_offsets

# The columns of CoNLL-U that a model fills, in their order there.
_ANNOTATION = sorted(
    (column for column in COLUMNS.values() if column.heading not in ("", "FORM")), key=lambda column: column.place
)


def column_types(has_synthetic_model: bool) -> dict[str, type]:
    """Return the name and type of each column. The last is `warning`, if any model was trained on synthetic data."""
    types: dict[str, type] = {"id": str, "sentence": int, "word": int, "form": str, "start": int, "end": int}
    types |= {column.key: column.kind for column in _ANNOTATION}
    types["confidence"] = float
    if has_synthetic_model:
        types["warning"] = str
    return types


def word_table(
    placed: Iterable[PlacedSentence], parsed: Iterable[tuple[Sentence, Tree]], synthetic_domains: Collection[str]
) -> WordTable:
    """Lay out a batch of parses in the columns of `column_types`.

    Args:
        placed: The sentences as they were read.
        parsed: What `annotated` gives for each of them.
        synthetic_domains: The domains whose models were trained on synthetic data.
    """
    table: WordTable = {name: [] for name in column_types(bool(synthetic_domains))}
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
    for column in _ANNOTATION:
        place = column.place  # It is looked up once, and not for every word.
        table[column.key] = [column.kind(word[place]) for word in words]
    return table


def _offsets(sentence: Sentence) -> Sequence[tuple[int | None, int | None]]:
    """Return each word's start and end in its text. Words that were not cut from raw text have None for both."""
    offsets = word_offsets(sentence)
    if len(offsets) != len(sentence.words):
        return [(None, None)] * len(sentence.words)
    return offsets
