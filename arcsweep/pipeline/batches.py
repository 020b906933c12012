"""Cuts a stream of input into batches, and works on them in order on several cores."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from itertools import chain
from threading import Thread
from typing import Any, TypeVar

from arcsweep.annotation.blocks import read_blocks
from arcsweep.annotation.checks import check_forms
from arcsweep.annotation.layout import STANDARD, Layout
from arcsweep.annotation.sentence import Sentence
from arcsweep.errors import InputError
from arcsweep.pipeline.inputs import InputFormat, read_sentences
from arcsweep.tokeniser import Tokeniser
from arcsweep.treebank import CHUNK_WORDS

BATCH_CHARACTERS = 400_000  # Of CoNLL-U: about `CHUNK_WORDS` words.
_LONGEST_BATCH = 10 * BATCH_CHARACTERS

T = TypeVar("T")
R = TypeVar("R")
IsIdle = Callable[[], bool]  # Whether more input would have to be waited for.


@dataclass(frozen=True)
class _Blocks:
    """Whole blocks of CoNLL-U. Reading them is a third of the work, so it is left to the core that parses them."""

    lines: Iterable[str]
    source: str
    first_line: int
    layout: Layout  # As it stands at the first line.

    def __iter__(self) -> Iterator[Sentence]:
        for sentence in read_blocks(self.lines, self.source, self.first_line, self.layout):
            check_forms(sentence, self.source)
            yield sentence


def read_batches(
    lines: Iterator[str], input_format: InputFormat, source: str, tokeniser: Tokeniser, is_idle: IsIdle
) -> Iterator[Iterable[Sentence]]:
    if input_format != InputFormat.CONLLU:
        yield from grouped(read_sentences(lines, input_format, source, tokeniser), size_of, is_idle)
        return
    held, size, first = [], 0, 1
    opening = layout = STANDARD
    for line in lines:
        held.append(line)
        size += len(line)
        if "global.columns" in line:
            layout = Layout.declared(line, source, first + len(held) - 1) or layout
        elif line.isspace() and (size >= BATCH_CHARACTERS or is_idle()):
            yield _Blocks(held, source, first, opening)
            held, size, first, opening = [], 0, first + len(held), layout
        if size > _LONGEST_BATCH:  # With no blank lines, only reading finds the sentences, or the fault.
            break
    yield from grouped(_Blocks(chain(held, lines), source, first, opening), size_of, is_idle)


def size_of(sentence: Sentence) -> int:
    return len(sentence.words) + len(sentence.others)


def grouped(items: Iterable[T], words: Callable[[T], int], is_idle: IsIdle) -> Iterator[list[T]]:
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += words(item)
        if size >= CHUNK_WORDS or is_idle():
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def map_on_cores(work: Callable[[T], R], items: Iterator[T], cores: int, is_idle: IsIdle) -> Iterator[R]:
    """Like `map`. Python's lock would let threads share only the compiled loops, so cores get forks of this process."""
    if cores == 1:
        yield from map(work, items)
        return
    begun = deque[Future[R]]()
    with ProcessPoolExecutor(cores, multiprocessing.get_context("fork"), _start_worker, (work,)) as pool:
        for future in _submitted(pool, items):
            begun.append(future)
            while begun and (len(begun) > 2 * cores or is_idle()):
                yield begun.popleft().result()
        yield from (future.result() for future in begun)


def _submitted(pool: ProcessPoolExecutor, items: Iterator[Any]) -> Iterator[Future[Any]]:
    """An error in reading takes its turn, after the results of all that came before it."""
    try:
        for item in items:
            yield pool.submit(_work_on, item)
    except InputError as error:
        (failed := Future[Any]()).set_exception(error)
        yield failed


_work: Callable[[Any], Any]  # In a worker. It is inherited, and never pickled.


def _start_worker(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with, args=(multiprocessing.parent_process(),), daemon=True).start()


def _end_with(parent: multiprocessing.Process) -> None:
    parent.join()
    os._exit(1)


def _work_on(item: Any) -> Any:
    return _work(item)
