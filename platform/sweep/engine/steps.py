"""The steps of a search, which is a generator of trial jobs and waits.

A search that reads only results that it has waited for makes the same choices in whatever order trials end, and
replaying it over a journal asks for the same jobs again. Under a time budget, a search takes results as they come.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from trainables.job import TrialJob


@dataclass(frozen=True)
class Wait:
    """A step that holds the search until these jobs have ended, or with none named, until every job so far has."""

    jobs: list[TrialJob] | None = None


@dataclass(frozen=True)
class Pause:
    """A step that gives the engine a turn if any job is under way. The search then looks whether one has ended."""


@dataclass(frozen=True)
class Prepare:
    """A step that makes a call once every trial has ended. Tune has then let go of the workers, so it may run tasks."""

    call: Callable[[], None]


Steps = Iterator[TrialJob | Wait | Pause | Prepare]


def together(searches: Iterable[Steps]) -> Steps:
    """Run searches side by side, so that one's jobs fill the workers that another leaves idle.

    Give the slowest first. It starts first and is waited for last, so that the others go on in the meantime.
    """
    paused: deque[tuple[Steps, Wait]] = deque()
    for search in searches:
        yield from _until_wait(search, paused)
    paused.reverse()
    while paused:
        search, wait = paused.popleft()
        yield wait
        yield from _until_wait(search, paused)
    yield Wait()


def _until_wait(search: Steps, paused: deque[tuple[Steps, Wait]]) -> Steps:
    """Yield a search's steps before its next wait, and then put it with that wait at the end of `paused`."""
    for step in search:
        if isinstance(step, Wait):
            paused.append((search, step))
            return
        yield step
