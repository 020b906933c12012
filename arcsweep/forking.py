"""Makes a fork wait until no other thread is in the middle of loading or parsing.

A child gets only the thread that forked, so any lock that another thread held stays locked in it for ever. Parsing
takes several: its own, Python's, numba's and the tokenizer's. OpenBLAS also stops its threads at a fork, which hangs
the parent if they are at work.
"""

# Python runs the hooks that were registered last first. These two modules' hooks take locks that loading and parsing
# need, so they must be registered before ours.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition, get_ident
from typing import TypeVar

Item = TypeVar("Item")


class _Gate:
    """Any number of threads may work at once. A fork waits for them, and new work waits for the fork."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._working: set[int] = set()  # The ids of the threads that are at work.
        self._forking: set[int] = set()  # The ids of the threads that are forking, or waiting to.

    @contextmanager
    def working(self) -> Iterator[None]:
        """Wait for any fork to end, and make forks wait until the block does."""
        thread = get_ident()
        if thread in self._working:  # A fork waits for the outer block, so this one must not wait for the fork.
            yield
            return
        try:
            with self._changed:
                self._changed.wait_for(lambda: not self._forking)
                self._working.add(thread)
            yield
        finally:
            with self._changed:
                self._working.discard(thread)
                self._changed.notify_all()

    def before_fork(self) -> None:
        """Wait until all work has ended, but for that of threads which fork in the middle of their own."""
        with self._changed:
            self._forking.add(get_ident())
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._working <= self._forking)

    def after_fork_in_parent(self) -> None:
        """Let work go on."""
        with self._changed:
            self._forking.discard(get_ident())
            self._changed.notify_all()

    def after_fork_in_child(self) -> None:
        """Forget the other threads, which the child lacks, and the lock that one of them may have held."""
        self._changed = Condition()
        self._working &= {get_ident()}
        self._forking.clear()


_gate = _Gate()
os.register_at_fork(
    before=_gate.before_fork, after_in_parent=_gate.after_fork_in_parent, after_in_child=_gate.after_fork_in_child
)

# `between_forks()` is a context manager and a decorator. Forks wait for its code, which must not wait for input.
between_forks = _gate.working


def each_between_forks(items: Iterator[Item]) -> Iterator[Item]:
    """Yield the same items, each made between forks. A fork waits only for the item that is being made."""
    while True:
        with between_forks():
            try:
                item = next(items)
            except StopIteration:
                return
        yield item
