"""What the row of a word says of its head, so that a verb and its object need no join."""

from collections.abc import Mapping, Sequence
from typing import Any

# Each such column, and the column whose value it takes from the head's row.
HEAD_COLUMNS = {"head_form": "form", "head_lemma": "lemma", "head_upos": "upos"}


def head_columns(table: Mapping[str, Sequence[Any]]) -> dict[str, list[str]]:
    """Return the `HEAD_COLUMNS` of a table of whole sentences. A root has `_` in each."""
    numbers = enumerate(zip(table["word"], table["head"], strict=True))
    head_rows = [row + head - word if head else -1 for row, (word, head) in numbers]
    columns = {}
    for name, source in HEAD_COLUMNS.items():
        values = [*table[source], "_"]
        columns[name] = [values[row] for row in head_rows]
    return columns
