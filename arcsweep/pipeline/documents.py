"""Reads files and rows as documents, in batches of sentences that each know their place."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, count, groupby
from pathlib import Path
from typing import NamedTuple, TypeVar

from arcsweep.annotation.layout import STANDARD, split_declaration
from arcsweep.annotation.sentence import Sentence
from arcsweep.corpora.names import match_domain
from arcsweep.errors import InputError
from arcsweep.files.paths import describe, printable
from arcsweep.files.rows import Row, RowReader
from arcsweep.files.text import read_lines
from arcsweep.pipeline.batches import IsIdle, grouped, read_batches, size_of
from arcsweep.pipeline.inputs import InputFormat, read_sentences
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.sentences import as_document
from arcsweep.treebank import CHUNK_WORDS

DEFAULT = ""  # The domain of a text that names none.
_WORD_CHARACTERS = 5
_SENT_ID = re.compile(r"#\s*sent_id\s*=")

T = TypeVar("T")
R = TypeVar("R")


class File(NamedTuple):
    path: Path
    name: str = ""  # Of its document. A file that comes alone needs none.


class Document(NamedTuple):
    id: str
    source: str  # Its file, for messages.
    domain: str = DEFAULT


class Placed(NamedTuple):
    document: Document
    number: int  # Of the sentence in its document, from 1. It is 0 where the sentences are not counted.
    sentence: Sentence


# Given each domain's tokeniser, it reads its sentences. So that work can be left to the core that parses them.
Batch = Callable[[Mapping[str, Tokeniser]], list[Placed]]


def by_domain(items: Sequence[T], domains: Sequence[str], work: Callable[[str, list[T]], Iterable[R]]) -> list[R]:
    """One result for each item, in order. `work` gets all the items of a domain at once."""
    pairs = list(zip(domains, items, strict=True))
    results = {name: iter(work(name, [item for own, item in pairs if own == name])) for name in set(domains)}
    return [next(results[name]) for name in domains]


def uncounted_batches(
    path: Path, form: InputFormat, encoding: str, tokeniser: Tokeniser, is_idle: IsIdle
) -> Iterator[Batch]:
    """Of one file that needs no document around it. Counting its sentences would mean reading them on one core."""
    document = Document("", describe(path))
    for sentences in read_batches(read_lines(path, encoding), form, document.source, tokeniser, is_idle):
        yield partial(_uncounted, document, sentences)


def _uncounted(document: Document, sentences: Iterable[Sentence], _: object) -> list[Placed]:
    return [Placed(document, 0, sentence) for sentence in sentences]


def file_batches(
    files: Sequence[File], form: InputFormat, encoding: str, tokeniser: Tokeniser, is_idle: IsIdle
) -> Iterator[Batch]:
    """Each file is a document. Short files share a batch, but not those of CoNLL-U, whose heads may yet be refused."""
    documents = [Document(printable(file.name), describe(file.path)) for file in files]
    texts = (read_lines(file.path, encoding) for file in files)
    if form in (InputFormat.TEXT, InputFormat.LINES):
        cut = tokeniser.segment_streams(texts, presegmented=form == InputFormat.LINES)
    else:
        sources = (document.source for document in documents)
        cut = (read_sentences(lines, form, source, tokeniser) for lines, source in zip(texts, sources, strict=True))
    if form == InputFormat.CONLLU:
        for document, sentences in zip(documents, _with_distinct_ids(_redeclared(cut), files), strict=True):
            yield from _batches_of(_placed(document, sentences), is_idle)
    else:
        yield from _batches_of(chain.from_iterable(map(_placed, documents, cut, _labels(files))), is_idle)


def _labels(files: Iterable[File]) -> Iterator[str]:
    """What goes before the `sent_id`s of each file: its name, with no space or slash, and unlike any other's."""
    used: set[str] = set()
    for file in files:
        name = re.sub(r"[\s/]", "_", _composed(printable(file.name)))
        label = name
        for repeat in count(2):
            if label not in used:
                break
            label = f"{name}~{repeat}"
        used.add(label)
        yield label


def _batches_of(placed: Iterable[Placed], is_idle: IsIdle) -> Iterator[Batch]:
    """Group sentences that have been read already."""
    for group in grouped(placed, lambda item: size_of(item.sentence), is_idle):
        yield partial(_as_read, group)


def _as_read(placed: list[Placed], _: object) -> list[Placed]:
    return placed


def _redeclared(files: Iterable[Iterable[Sentence]]) -> Iterator[Iterator[Sentence]]:
    """After a file of CoNLL-U Plus, the next must declare its columns, even if they are the standard ones."""
    layout = STANDARD

    def follow(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
        nonlocal layout
        for number, sentence in enumerate(sentences):
            if not (number or layout.is_standard or _declares(sentence)):
                sentence.others.insert(0, (0, str(STANDARD)))
            layout = sentence.layout
            yield sentence

    return map(follow, files)


def _with_distinct_ids(treebanks: Iterable[Iterable[Sentence]], files: Sequence[File]) -> Iterator[Iterator[Sentence]]:
    """A `sent_id` that an earlier file has used gets its own file's label before it."""
    used: set[str] = set()

    def follow(sentences: Iterable[Sentence], file: File, label: str) -> Iterator[Sentence]:
        own: set[str] = set()
        for sentence in sentences:
            if name := sentence.comment("sent_id"):
                while name in used:
                    name = f"{label}-{name}"
                    _rename(sentence, name)
                if file is not files[-1]:  # So a file that comes alone costs no memory.
                    own.add(name)
            yield sentence
        used.update(own)

    return map(follow, treebanks, files, _labels(files))


def _rename(sentence: Sentence, sent_id: str) -> None:
    sentence.others = [
        (before, f"# sent_id = {sent_id}" if _SENT_ID.match(line) else line) for before, line in sentence.others
    ]


def _declares(sentence: Sentence) -> bool:
    return any(split_declaration(line)[0] for _, line in sentence.others[:1])


class _RowText(NamedTuple):
    document: Document
    label: str  # What goes before the `sent_id` of each of its sentences.
    text: str

    @property
    def words(self) -> int:
        """A guess at the number of its words."""
        return 1 + len(self.text) // _WORD_CHARACTERS


def row_batches(
    files: Sequence[File], reader: RowReader, encoding: str, tokenisers: Mapping[str, Tokeniser], is_idle: IsIdle
) -> Iterator[Batch]:
    """Each row is a document. `tokenisers` has that of each domain.

    Short rows share a batch, and are cut into words by the core that parses it. A row that is longer than a batch is
    cut here as a stream, like a file, so that its sentences are never all in memory.
    """
    texts = _row_texts(files, reader, encoding, list(tokenisers))
    for is_long, rows in groupby(texts, lambda row: row.words > CHUNK_WORDS):
        if is_long:
            for row in rows:
                sentences = tokenisers[row.document.domain].segment([row.text])
                yield from _batches_of(_placed(row.document, sentences, row.label), is_idle)
        else:
            for group in grouped(rows, lambda row: row.words, is_idle):
                yield partial(_cut, group)


def _row_texts(files: Sequence[File], reader: RowReader, encoding: str, domains: list[str]) -> Iterator[_RowText]:
    """A row with no id is named by its number, after the name of its file if that has one."""
    for file, file_label in zip(files, _labels(files), strict=True):
        source = describe(file.path)
        id_prefix = f"{printable(file.name)}:" if file.name else ""
        label_prefix = f"{file_label}:" if file.name else ""
        for row in reader.read(file.path, encoding):
            own_id = row.id.encode(errors="backslashreplace").decode()  # JSON can hold half of a surrogate pair.
            name = own_id if own_id.strip() else f"{id_prefix}{row.number}"
            yield _RowText(Document(name, source, _domain_of(row, domains)), f"{label_prefix}{row.number}", row.text)


def _cut(rows: list[_RowText], tokenisers: Mapping[str, Tokeniser]) -> list[Placed]:
    documents, labels, texts = zip(*rows, strict=True)
    domains = [document.domain for document in documents]
    cut = by_domain(texts, domains, lambda domain, own: tokenisers[domain].segment_texts(own))
    return list(chain.from_iterable(map(_placed, documents, cut, labels)))


def _domain_of(row: Row, known: list[str]) -> str:
    name = row.domain.strip()
    if name in known:
        return name
    if name == DEFAULT:
        raise InputError(f"{row.where}: the row has no domain. Fill it in, or name one for such rows with --domain.")
    try:
        return match_domain(name, [domain for domain in known if domain != DEFAULT])
    except InputError as error:
        raise InputError(f"{row.where}: {error}") from None


def _placed(document: Document, sentences: Iterable[Sentence], label: str = "") -> Iterator[Placed]:
    """Number a document's sentences, and mark where it opens and ends. A `label` goes before each `sent_id`."""
    number = 0
    for sentence in as_document(sentences):
        if sentence.words:
            number += 1
        if label:
            _rename(sentence, f"{label}-{number}")
        if number == 1 and sentence.words and (label or document.id):
            _open(sentence, document.id)
        yield Placed(document, number, sentence)


def _open(sentence: Sentence, name: str) -> None:
    """Add `# newdoc`, unless the sentence opens a document of its own."""
    if not any(re.match(r"#\s*newdoc\b", line) for _, line in sentence.others):
        name = _composed(" ".join(name.splitlines()).strip())
        sentence.others.insert(_declares(sentence), (0, f"# newdoc id = {name}" if name else "# newdoc"))


def _composed(text: str) -> str:
    """Valid CoNLL-U is composed Unicode, even in its comments. macOS decomposes the names of files."""
    return unicodedata.normalize("NFC", text)
