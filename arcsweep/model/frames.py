"""Turns trees into a data frame."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from arcsweep.columns import COLUMNS, Tree
from arcsweep.model.extras import naming_what_to_install
from arcsweep.model.text_trees import TextTree
from arcsweep.views.rows import head_columns

if TYPE_CHECKING:
    import pandas


def to_frame(parsed: Iterable[Tree] | Iterable[Sequence[Tree]]) -> "pandas.DataFrame":
    """Return a row for each word, with the columns of `parse --output csv`, and also `vector` and `deps`.

    Args:
        parsed: The trees of one text, or a list of trees for each text. `id` numbers the texts from 1.
    """
    with naming_what_to_install():
        import pandas

    items = [parsed] if isinstance(parsed, Tree) else list(parsed)
    texts: list[Any] = [items] if items and isinstance(items[0], Tree) else items
    names = ["id", "sentence", "word", "start", "end", *(column.key for column in COLUMNS.values())]
    table: dict[str, list[Any]] = {name: [] for name in names}
    for text_number, trees in enumerate(texts, 1):
        for sentence_number, tree in enumerate(trees, 1):
            offsets = tree.offsets if isinstance(tree, TextTree) else [(None, None)] * len(tree)
            table["id"] += [text_number] * len(tree)
            table["sentence"] += [sentence_number] * len(tree)
            table["word"] += range(1, len(tree) + 1)
            table["start"] += [start for start, _ in offsets]
            table["end"] += [end for _, end in offsets]
            for name, column in COLUMNS.items():
                table[column.key] += getattr(tree, name)
    return pandas.DataFrame(table | head_columns(table))
