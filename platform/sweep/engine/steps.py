"""A search is a generator of trial jobs and waits.

It reads only results that it has waited for. So its choices do not depend on the order in which trials end, and
replaying it over a journal asks for the same jobs again.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from trainables.job import TrialJob


@dataclass(frozen=True)
class Wait:
    """For these jobs to end, or with none named, for every job so far."""

    jobs: list[TrialJob] | None = None


@dataclass(frozen=True)
class Prepare:
    """Once every trial has ended and Tune has let go of the workers, call this. It may run tasks on them."""

    call: Callable[[], None]


Steps = Iterator[TrialJob | Wait | Prepare]


def together(searches: Iterable[Steps]) -> Steps:
    """Run searches side by side, so that one's jobs fill the workers that another leaves idle.

    Give the slowest first. It starts first and is waited for last, so that the others go on in the meantime.
    """
    waiting: list[tuple[Steps, Wait]] = []
    for steps in searches:
        yield from _until_wait(steps, waiting)
    waiting.reverse()
    for steps, wait in waiting:  # It grows as they come to wait again.
        yield wait
        yield from _until_wait(steps, waiting)
    yield Wait()


def _until_wait(steps: Steps, waiting: list[tuple[Steps, Wait]]) -> Steps:
    for step in steps:
        if isinstance(step, Wait):
            waiting.append((steps, step))
            return
        yield step
