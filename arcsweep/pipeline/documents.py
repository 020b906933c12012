"""Documents to parse, which are files or rows, and sentences that know their place in one."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from arcsweep.annotation.layout import split_declaration
from arcsweep.annotation.sentence import Sentence
from arcsweep.files.paths import printable
from arcsweep.pipeline.batches import IsIdle, grouped, size_of
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.spacing import as_document

DEFAULT = ""  # The domain of a text that names none.
_SENT_ID = re.compile(r"#\s*sent_id\s*=")
_NEW_DOCUMENT = re.compile(r"#\s*newdoc\b")

Item = TypeVar("Item")
Result = TypeVar("Result")


class File(NamedTuple):
    """A file to parse."""

    path: Path
    name: str = ""  # The name of its document. A file that comes alone needs none.


class Document(NamedTuple):
    """A file, or a row of a table, that is parsed by one model."""

    id: str
    source: str  # The name of its file, for messages.
    domain: str = DEFAULT


class PlacedSentence(NamedTuple):
    """A sentence, and where it stands in the input."""

    document: Document
    number: int  # Its number in its document, from 1. It is 0 where the sentences are not counted.
    sentence: Sentence


# A batch is a function that returns its sentences, given each domain's tokeniser. So the work of reading them can be
# left to the core that parses them.
LazyBatch = Callable[[Mapping[str, Tokeniser]], list[PlacedSentence]]


def batches_of(placed: Iterable[PlacedSentence], is_idle: IsIdle) -> Iterator[LazyBatch]:
    """Group sentences that have been read already."""
    for group in grouped(placed, lambda item: size_of(item.sentence), is_idle):
        yield partial(_already_read, group)


def _already_read(placed: list[PlacedSentence], _tokenisers: Mapping[str, Tokeniser]) -> list[PlacedSentence]:
    return placed


def by_domain(
    items: Sequence[Item], domains: Sequence[str], work: Callable[[str, list[Item]], Iterable[Result]]
) -> list[Result]:
    """Work on the items of each domain together, and return the results in the order of the items.

    Args:
        items: Anything, such as texts or sentences.
        domains: The domain of each item.
        work: It gets a domain and all its items, and gives one result for each.
    """
    items_of = defaultdict(list)
    for domain, item in zip(domains, items, strict=True):
        items_of[domain].append(item)
    results_of = {domain: iter(work(domain, own_items)) for domain, own_items in items_of.items()}
    return [next(results_of[domain]) for domain in domains]


def file_labels(files: Iterable[File]) -> Iterator[str]:
    """Yield what goes before the `sent_id`s of each file: its name, with no space or slash, and unlike any other's."""
    used: set[str] = set()
    for file in files:
        name = re.sub(r"[\s/]", "_", _composed(printable(file.name)))
        label = name
        repeat = 1
        while label in used:
            repeat += 1
            label = f"{name}~{repeat}"
        used.add(label)
        yield label


def place_sentences(document: Document, sentences: Iterable[Sentence], label: str = "") -> Iterator[PlacedSentence]:
    """Number a document's sentences, and mark where it opens and ends. A `label` goes before each `sent_id`."""
    number = 0
    for sentence in as_document(sentences):
        if sentence.words:
            number += 1
        if label:
            set_sent_id(sentence, f"{label}-{number}")
        is_first = number == 1 and sentence.words
        if is_first and (label or document.id):
            _mark_new_document(sentence, document.id)
        yield PlacedSentence(document, number, sentence)


def set_sent_id(sentence: Sentence, sent_id: str) -> None:
    """Replace a sentence's `sent_id`, if it has one."""
    sentence.non_word_lines = [
        (before, f"# sent_id = {sent_id}" if _SENT_ID.match(line) else line) for before, line in sentence.non_word_lines
    ]


def declares_columns(sentence: Sentence) -> bool:
    """Say whether a sentence opens with the `# global.columns` line of CoNLL-U Plus."""
    if not sentence.non_word_lines:
        return False
    _, first_line = sentence.non_word_lines[0]
    declaration, _ = split_declaration(first_line)
    return bool(declaration)


def _mark_new_document(sentence: Sentence, name: str) -> None:
    """Add `# newdoc`, unless the sentence opens a document of its own. A declaration of columns stays first."""
    if any(_NEW_DOCUMENT.match(line) for _, line in sentence.non_word_lines):
        return
    name = _composed(" ".join(name.splitlines()).strip())
    comment = f"# newdoc id = {name}" if name else "# newdoc"
    position = 1 if declares_columns(sentence) else 0
    sentence.non_word_lines.insert(position, (0, comment))


def _composed(text: str) -> str:
    """Compose accents, as valid CoNLL-U does even in its comments. macOS decomposes those in the names of files."""
    return unicodedata.normalize("NFC", text)
