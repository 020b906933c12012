"""Works through a stream of items in order, on several cores."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from threading import Thread
from typing import Any, TypeVar

from arcsweep.errors import InputError
from arcsweep.pipeline.batches import IsIdle

Item = TypeVar("Item")
Result = TypeVar("Result")

_ITEMS_A_CORE = 2  # So many may be under way for each core, which bounds the memory.
_work: Callable[[Any], Any]  # The function that a worker applies. The worker inherits it, so it is never pickled.


def map_on_cores(
    work: Callable[[Item], Result], items: Iterator[Item], cores: int, is_idle: IsIdle
) -> Iterator[Result]:
    """Yield the result of `work` for each item, in order, like `map`.

    Python's lock would let threads share only the compiled loops, so each core gets a fork of this process.

    Args:
        work: The function to apply. Its items and results must be picklable, but it need not be.
        items: The stream, which is read only a little ahead of the results.
        cores: The number of processes. With 1, the work is done in this one.
        is_idle: Whether the next item would have to be waited for. All results so far are then given first.
    """
    if cores == 1:
        yield from map(work, items)
        return
    under_way = deque[Future[Result]]()
    forking = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(cores, forking, initializer=_start_worker, initargs=(work,)) as pool:
        for future in _submit_each(pool, items):
            under_way.append(future)
            while under_way and (len(under_way) > _ITEMS_A_CORE * cores or is_idle()):
                yield under_way.popleft().result()
        for future in under_way:
            yield future.result()


def _submit_each(pool: ProcessPoolExecutor, items: Iterator[Any]) -> Iterator[Future[Any]]:
    """Yield a future for each item. An error in reading becomes the last future, so it comes after earlier results."""
    try:
        for item in items:
            yield pool.submit(_work_on, item)
    except InputError as error:
        failed = Future[Any]()
        failed.set_exception(error)
        yield failed


def _start_worker(work: Callable[[Any], Any]) -> None:
    """Set up a forked worker. It leaves Ctrl-C to its parent, and ends when the parent does."""
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_exit_after, args=(multiprocessing.parent_process(),), daemon=True).start()


def _exit_after(parent: multiprocessing.Process) -> None:
    parent.join()
    os._exit(1)


def _work_on(item: Any) -> Any:
    return _work(item)
