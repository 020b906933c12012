"""Reads the rows of tables as documents of raw text, in batches of sentences."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, groupby
from typing import NamedTuple

from arcsweep.corpora.names import match_domain
from arcsweep.errors import InputError
from arcsweep.files.paths import describe, printable
from arcsweep.files.rows import Row, RowReader
from arcsweep.pipeline.bad_files import OnFault, all_or_nothing
from arcsweep.pipeline.batches import IsIdle, grouped
from arcsweep.pipeline.documents import (
    DEFAULT,
    Document,
    File,
    LazyBatch,
    PlacedSentence,
    batches_of,
    by_domain,
    file_labels,
    place_sentences,
)
from arcsweep.tokeniser import Tokeniser
from arcsweep.treebank import CHUNK_WORDS

_WORD_CHARACTERS = 5  # The usual length of a word, with its space.


class _RowText(NamedTuple):
    """The text of one row, with the document that it becomes."""

    document: Document
    label: str  # What goes before the `sent_id` of each of its sentences.
    text: str

    @property
    def words(self) -> int:
        """A guess at the number of its words."""
        return 1 + len(self.text) // _WORD_CHARACTERS


def row_batches(
    files: Sequence[File],
    reader: RowReader,
    encoding: str,
    tokenisers: Mapping[str, Tokeniser],
    is_idle: IsIdle,
    on_fault: OnFault | None,
) -> Iterator[LazyBatch]:
    """Read each row of some tables as one document.

    Short rows share a batch, and are cut into words by the core that parses it. A row that is longer than a batch is
    cut here as a stream, like a file, so that its sentences are never all in memory.

    Args:
        files: The tables, in order.
        reader: What finds the text, id and domain of their rows.
        encoding: The encoding of those that are text files.
        tokenisers: The tokeniser of each domain that a row may name.
        is_idle: Whether more input would have to be waited for.
        on_fault: What takes the error of a bad table, which then gives no rows. With None the error is raised.
    """
    texts = chain.from_iterable(
        all_or_nothing(_row_texts(file, label, reader, encoding, list(tokenisers)), on_fault)
        for file, label in zip(files, file_labels(files), strict=True)
    )
    for is_long, rows in groupby(texts, lambda row: row.words > CHUNK_WORDS):
        if is_long:
            for row in rows:
                sentences = tokenisers[row.document.domain].segment([row.text])
                yield from batches_of(place_sentences(row.document, sentences, row.label), is_idle)
        else:
            for group in grouped(rows, lambda row: row.words, is_idle):
                yield partial(_segment_rows, group)


def _row_texts(file: File, file_label: str, reader: RowReader, encoding: str, domains: list[str]) -> Iterator[_RowText]:
    """Yield the rows of a file. A row with no id is named by its number, after its file's name if that has one."""
    source = describe(file.path)
    id_prefix = f"{printable(file.name)}:" if file.name else ""
    label_prefix = f"{file_label}:" if file.name else ""
    for row in reader.read(file.path, encoding):
        own_id = row.id.encode(errors="backslashreplace").decode()  # JSON can hold half of a surrogate pair.
        document_id = own_id if own_id.strip() else f"{id_prefix}{row.number}"
        document = Document(document_id, source, _domain_of(row, domains))
        yield _RowText(document, f"{label_prefix}{row.number}", row.text)


def _domain_of(row: Row, known: list[str]) -> str:
    """Return the one of the `known` domains that a row names. A row may name none only if `DEFAULT` is known."""
    name = row.domain.strip()
    if name in known:
        return name
    if name == DEFAULT:
        raise InputError(f"{row.where}: the row has no domain. Fill it in, or name one for such rows with --domain.")
    try:
        return match_domain(name, [domain for domain in known if domain != DEFAULT])
    except InputError as error:
        raise InputError(f"{row.where}: {error}") from None


def _segment_rows(rows: list[_RowText], tokenisers: Mapping[str, Tokeniser]) -> list[PlacedSentence]:
    """Cut each row into sentences with the tokeniser of its domain."""
    sentences_by_row = by_domain(
        [row.text for row in rows],
        [row.document.domain for row in rows],
        lambda domain, texts: tokenisers[domain].segment_texts(texts),
    )
    placed: list[PlacedSentence] = []
    for row, sentences in zip(rows, sentences_by_row, strict=True):
        placed += place_sentences(row.document, sentences, row.label)
    return placed
