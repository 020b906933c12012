"""Trains a parser for each fold of a treebank, as Tune trials. Nothing is searched, tested or registered."""

import math
from dataclasses import dataclass
from typing import Any

from arcsweep.errors import InputError
from arcsweep.family import SKIPPED_EPOCHS
from platform.store.home import Home
from platform.sweep.driver.auditing.jury import Jury
from platform.sweep.driver.launch import RESUMABLE, SweepInterrupted
from platform.sweep.engine.capacity import Capacity
from platform.sweep.engine.checkpoints import Checkpoints
from platform.sweep.engine.datasets import Datasets
from platform.sweep.engine.journal import Journal, Result, open_journal
from platform.sweep.engine.progress import Bars, Progress
from platform.sweep.engine.queue import Queue
from platform.sweep.engine.steps import Steps, Wait
from platform.sweep.engine.tuner import Tuner
from platform.sweep.results.examiner import Examiner
from platform.sweep.search.clock import Clock, never
from platform.sweep.search.lengths import LENGTH, Sizer, allowed_lengths
from platform.sweep.search.parsers import parser_job
from platform.sweep.search.rounds import wall_clock
from platform.sweep.spec.costs import workload_of
from platform.sweep.spec.settings import Spec
from search_spaces.portfolio import portfolio
from trainables.dataset import FreshDataset, VectorTable
from trainables.storage import Storage

LEAST_SHARE_TRAINED = 0.25  # A fold's parser must train for this share of its epochs.


def trained_jury(home: Home, spec: Spec, capacity: Capacity, reuses: bool) -> Jury:
    """Train the folds within the time budget. If it `reuses`, only those that the journal lacks are trained."""
    name = spec.settings.name
    journal = open_journal(home, spec.request.storage, name)
    journal.start(spec.settings)
    checkpoints = Checkpoints(journal, Storage(home.storage(spec.request.storage, name)), earlier={})
    clock = wall_clock(spec, journal, capacity, never)
    ends = spec.settings.resumed + spec.seconds_left
    with Progress(Bars().bar(), 1, {}, spec.request.metric, ends, is_timed=True) as progress:
        training = _FoldTraining(spec, journal, clock, progress)
        datasets = Datasets(home, spec, capacity, progress)
        datasets.prepare([training.dataset])
        usable = {fold for fold, fit in training.fits().items() if reuses and not _is_cut_short(fit)}
        folds = [fold for fold in spec.inputs.folds if fold not in usable]
        queue = Queue(training.steps(folds), is_wanted=lambda job: job.id not in journal.results)
        Tuner(capacity, checkpoints, datasets, training).run(queue)
    fits = training.fits()
    if len(fits) < len(spec.inputs.folds):
        *_, error = (result.error for result in journal.results.values() if result.error)
        raise SweepInterrupted(f"A fold's parser could not be trained: {error.splitlines()[-1]}", RESUMABLE)
    if any(map(_is_cut_short, fits.values())):
        raise InputError("the time budget is too short to train parsers that can judge. Give a longer --time-budget.")

    # The server needs a model before it shows the page, and the home may have no other.
    model_folder = home.sweep(name) / "model"
    if not model_folder.exists():
        fold, fit = next(iter(fits.items()))
        recipe = Examiner(spec, checkpoints, datasets, home.sweep(name)).recipe(fit, fold=fold)
        recipe.build("cpu").save(model_folder)
    return Jury(spec, checkpoints.storage, fits, serving=["--model", str(model_folder)])


def _epochs_trained(fit: Result) -> float:
    return float(fit.job.config[LENGTH] - fit.metrics.get(SKIPPED_EPOCHS, 0))


def _is_cut_short(fit: Result) -> bool:
    """Return whether a fit lost so many epochs to its deadline that its doubts would be mostly its own mistakes."""
    return bool(_epochs_trained(fit) < LEAST_SHARE_TRAINED * fit.job.config[LENGTH])


@dataclass(frozen=True)
class _FoldTraining:
    """Makes the folds' jobs, and is the `Supervisor` of their trials."""

    spec: Spec
    journal: Journal
    clock: Clock
    progress: Progress

    @property
    def dataset(self) -> FreshDataset:
        return FreshDataset(words=VectorTable(name=next(iter(self.spec.inputs.tables))))

    def fits(self) -> dict[int, Result]:
        """Return the longest fit of each fold that has any."""
        finished = [result for result in self.journal.results.values() if result.complete]
        finished.sort(key=_epochs_trained)
        return {result.job.dataset.fold: result for result in finished if result.job.dataset.fold}

    def steps(self, folds: list[int]) -> Steps:
        """Train as many folds at a time as there are workers. Each turn is sized by the pace of those before it."""
        clock = self.clock
        (system,) = self.spec.systems
        sizer = Sizer(
            clock=clock, lengths=allowed_lengths(self.spec.systems[system].space), forced_seconds=0, must_run=True
        )
        while folds:
            workers = clock.workers
            seconds = (clock.end - clock.now) / math.ceil(len(folds) / workers)
            clock.begin_round(seconds)
            for fold in folds[:workers]:
                job = sizer.sized(
                    parser_job(self.spec, system, self.dataset.in_fold(fold), self._config(system, seconds))
                )
                assert job
                clock.book(job)
                yield job
            yield Wait()
            clock.charge()
            folds = folds[workers:]

    def _config(self, system: str, seconds: float) -> dict[str, Any]:
        """Return the portfolio's best settings for a fit of so many seconds."""
        space = self.spec.systems[system].space
        best, *_ = portfolio().configs(system, workload_of(self.spec, self.dataset).gold_words, seconds)
        return space.complete(space.usual() | space.allowed(best))

    def on_result(self, result: Result) -> None:
        score = result.mean(self.spec.domains, self.spec.request.metric) if result.scores else 0
        self.progress.advance(result.job.stage, result.job.key, 1, score)

    def deadline(self) -> float:
        return self.spec.settings.resumed + self.clock.deadline

    def must_halt(self) -> bool:
        """Every fold is needed, however late it is."""
        return False

    def prune(self, is_running: bool) -> None:
        """Every checkpoint is kept, for the next audit."""

    def use_lull(self) -> None:
        """The driver has no work of its own."""
