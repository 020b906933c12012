"""Works out how large a model's folder will be, without making it."""

import tempfile
from pathlib import Path

from arcsweep.annotation.seen import Seen
from arcsweep.grammar import Grammar
from arcsweep.model.saving import save_grammar
from arcsweep.tagger import Tagger
from arcsweep.tokeniser import Tokeniser
from arcsweep.vectors import Vectors

MEGABYTE = 1_000_000
MANIFEST_BYTES = 3_000  # A manifest has a few hashes, scores and settings.


def megabytes_in(*folders: Path) -> float:
    """Return the size of some folders that are laid over one another. A later one's file replaces one of its name."""
    sizes: dict[Path, int] = {}
    for folder in folders:
        sizes |= {path.relative_to(folder): path.stat().st_size for path in folder.rglob("*") if path.is_file()}
    return sum(sizes.values()) / MEGABYTE


def megabytes_of_vectors(vectors: Vectors) -> float:
    """Return the size of a table's file, which is too large to write just for this."""
    return (vectors.table.nbytes + len("\n".join(vectors.keys).encode())) / MEGABYTE


def megabytes_beside_parser(
    vectors: Vectors, tokeniser: Tokeniser, tagger: Tagger | None, seen: Seen, grammar: Grammar
) -> float:
    """Return the size of all that a model with these parts has in its folder, but for its parser and mapper."""
    with tempfile.TemporaryDirectory() as scratch:
        tokeniser.save(Path(scratch, "tokeniser"))
        if tagger:
            tagger.save(Path(scratch, "tagger"))
        save_grammar(grammar, Path(scratch))
        of_annotators = megabytes_in(Path(scratch))
    of_records = (len(seen.model_dump_json().encode()) + MANIFEST_BYTES) / MEGABYTE
    return of_annotators + of_records + megabytes_of_vectors(vectors)
