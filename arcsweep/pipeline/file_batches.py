"""Reads files as documents, in batches of sentences."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from arcsweep.annotation.layout import STANDARD
from arcsweep.annotation.sentence import Sentence
from arcsweep.files.paths import describe, printable
from arcsweep.files.text import read_lines
from arcsweep.pipeline.batches import IsIdle, read_batches
from arcsweep.pipeline.documents import (
    Document,
    File,
    LazyBatch,
    PlacedSentence,
    batches_of,
    declares_columns,
    file_labels,
    place_sentences,
    set_sent_id,
)
from arcsweep.pipeline.file_reader import FileReader
from arcsweep.pipeline.inputs import InputFormat
from arcsweep.tokeniser import Tokeniser


def uncounted_batches(
    path: Path, input_format: InputFormat, encoding: str, tokeniser: Tokeniser, is_idle: IsIdle
) -> Iterator[LazyBatch]:
    """Read one file that needs no document around it. Counting its sentences would mean reading them on one core."""
    document = Document(id="", source=describe(path))
    for sentences in read_batches(read_lines(path, encoding), input_format, document.source, tokeniser, is_idle):
        yield partial(_read_uncounted, document, sentences)


def _read_uncounted(
    document: Document, sentences: Iterable[Sentence], _tokenisers: Mapping[str, Tokeniser]
) -> list[PlacedSentence]:
    return [PlacedSentence(document, 0, sentence) for sentence in sentences]


def file_batches(files: Sequence[File], reader: FileReader, is_idle: IsIdle) -> Iterator[LazyBatch]:
    """Read each file as one document. Short files share a batch.

    Args:
        files: The files, in order.
        reader: What finds their sentences.
        is_idle: Whether more input would have to be waited for.
    """
    documents = [Document(id=printable(file.name), source=describe(file.path)) for file in files]
    labels = list(file_labels(files))
    sentences_by_file = reader.read_each([file.path for file in files])
    if reader.format == InputFormat.CONLLU:
        are_last = [file is files[-1] for file in files]
        adjusted_by_file = map(_TreebankJoiner().adjust, sentences_by_file, labels, are_last)
        placed_by_file = map(place_sentences, documents, adjusted_by_file)
    else:
        placed_by_file = map(place_sentences, documents, sentences_by_file, labels)
    return batches_of(chain.from_iterable(placed_by_file), is_idle)


class _TreebankJoiner:
    """Adjusts the sentences of consecutive CoNLL-U files, so that together they make one valid file."""

    def __init__(self) -> None:
        self._layout = STANDARD  # The columns of the last sentence so far.
        self._earlier_ids: set[str] = set()  # The `sent_id`s of the files before the present one.

    def adjust(self, sentences: Iterable[Sentence], label: str, is_last: bool) -> Iterator[Sentence]:
        """Yield the next file's sentences. A `sent_id` that an earlier file has used gets `label` before it."""
        own_ids = set()
        for index, sentence in enumerate(sentences):
            # After a file of CoNLL-U Plus, the next must declare its columns, even if they are the standard ones.
            if index == 0 and not self._layout.is_standard and not declares_columns(sentence):
                sentence.non_word_lines.insert(0, (0, str(STANDARD)))
            self._layout = sentence.layout

            if sent_id := sentence.comment("sent_id"):
                while sent_id in self._earlier_ids:
                    sent_id = f"{label}-{sent_id}"
                    set_sent_id(sentence, sent_id)
                if not is_last:  # So a file that comes alone costs no memory.
                    own_ids.add(sent_id)
            yield sentence
        self._earlier_ids |= own_ids
