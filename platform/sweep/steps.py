"""A search is a generator of jobs and waits.

It reads only results that it has waited for. So its choices do not depend on the order in which trials end, and
replaying it over a journal asks for the same jobs again.
"""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass

from trainables.job import Job


@dataclass(frozen=True)
class Wait:
    """For these jobs, or with none named, for every job so far."""

    jobs: list[Job] | None = None


Steps = Iterator[Job | Wait]


def together(searches: Iterable[Steps]) -> Steps:
    """Run searches side by side, so that one's jobs fill the workers that another leaves idle. They wait as one."""
    waiting = list(searches)
    while waiting:
        running, waiting = waiting, []
        for steps in running:
            for step in steps:
                if isinstance(step, Wait):
                    waiting.append(steps)
                    break
                yield step
        yield Wait()


class Cursor:
    """Walks through a search, passing over jobs whose ids are in `done` or that it has handed out."""

    def __init__(self, steps: Steps, done: Container[str]) -> None:
        self._steps, self._done = steps, done
        self._step: Job | Wait | None = Wait()
        self._open: set[str] = set()

    def peek(self) -> Job | Wait | None:
        """The next job, or a wait that is not over, or None at the end."""
        self._open = {job for job in self._open if job not in self._done}
        while self._step is not None:
            if isinstance(self._step, Job):
                if self._step.id not in self._done and self._step.id not in self._open:
                    break
            elif self._open if self._step.jobs is None else any(job.id in self._open for job in self._step.jobs):
                break
            self._step = next(self._steps, None)
        return self._step

    def take(self, job: Job) -> None:
        self._open.add(job.id)
