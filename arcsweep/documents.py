"""Reads files and rows as documents, in batches of sentences that each know their place."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

from arcsweep.batches import IsIdle, grouped, read_batches, size_of
from arcsweep.conllu import Sentence
from arcsweep.corpora import match_domain
from arcsweep.errors import InputError
from arcsweep.files import describe, read_lines
from arcsweep.inputs import InputFormat, read_sentences
from arcsweep.layout import STANDARD, split_declaration
from arcsweep.rows import Row, RowReader
from arcsweep.tokeniser import Tokeniser

DEFAULT = ""  # The domain of a text that names none.
_WORD_CHARACTERS = 5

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
    documents = [Document(_printable(file.name), describe(file.path)) for file in files]
    texts = (read_lines(file.path, encoding) for file in files)
    if form in (InputFormat.TEXT, InputFormat.LINES):
        cut = tokeniser.segment_streams(texts, presegmented=form == InputFormat.LINES)
    else:
        cut = (read_sentences(lines, form, one.source, tokeniser) for lines, one in zip(texts, documents, strict=True))
    if form == InputFormat.CONLLU:
        runs: Iterable[Iterator[Placed]] = map(_placed, documents, _redeclared(cut))
    else:
        runs = [chain.from_iterable(map(_placed, documents, cut, (one.id for one in documents)))]
    for run in runs:
        yield from (partial(_as_read, some) for some in grouped(run, lambda one: size_of(one.sentence), is_idle))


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


def _declares(sentence: Sentence) -> bool:
    return any(split_declaration(line)[0] for _, line in sentence.others[:1])


def row_batches(
    files: Sequence[File], reader: RowReader, encoding: str, domains: Iterable[str], is_idle: IsIdle
) -> Iterator[Batch]:
    """Each row is a document. Without an id it is named by its number, after the name of its file if that has one."""
    known = list(domains)

    def texts(file: File) -> Iterator[tuple[Document, str, str]]:
        for row in reader.read(file.path, encoding):
            label = f"{_printable(file.name)}:{row.number}" if file.name else str(row.number)
            name = label if row.id is None else _printable(row.id)
            yield Document(name, describe(file.path), _domain_of(row, known)), label, row.text

    rows = chain.from_iterable(map(texts, files))
    return (partial(_cut, some) for some in grouped(rows, lambda row: 1 + len(row[2]) // _WORD_CHARACTERS, is_idle))


def _cut(rows: list[tuple[Document, str, str]], tokenisers: Mapping[str, Tokeniser]) -> list[Placed]:
    documents, labels, texts = zip(*rows, strict=True)
    cut = by_domain(texts, [one.domain for one in documents], lambda domain, own: tokenisers[domain].segment_texts(own))
    return list(chain.from_iterable(map(_placed, documents, cut, labels)))


def _domain_of(row: Row, known: list[str]) -> str:
    if (name := (row.domain or DEFAULT).strip()) in known:
        return name
    if name == DEFAULT:
        raise InputError(f"{row.where}: the row has no domain. Fill it in, or name one for such rows with --domain.")
    try:
        return match_domain(name, [one for one in known if one != DEFAULT])
    except InputError as error:
        raise InputError(f"{row.where}: {error}") from None


def _printable(name: str) -> str:
    """JSON and file names can hold half of a surrogate pair, which no output could."""
    return name.encode(errors="replace").decode()


def _placed(document: Document, sentences: Iterable[Sentence], label: str = "") -> Iterator[Placed]:
    """The first sentence opens the document, unless it opens one of its own. A `label` goes before each `sent_id`."""
    number, sent_id = 0, "# sent_id = " + re.sub(r"[\s/]", "_", label) + "-"
    for sentence in sentences:
        number += bool(sentence.words)
        if label:
            sentence.others = [
                (0, f"{sent_id}{number}") if line.startswith("# sent_id") else (before, line)
                for before, line in sentence.others
            ]
        if number == 1 and sentence.words and (label or document.id):
            _open(sentence, document.id)
        yield Placed(document, number, sentence)


def _open(sentence: Sentence, name: str) -> None:
    if not any(re.match(r"#\s*newdoc\b", line) for _, line in sentence.others):
        name = " ".join(name.splitlines()).strip()
        sentence.others.insert(_declares(sentence), (0, f"# newdoc id = {name}" if name else "# newdoc"))
