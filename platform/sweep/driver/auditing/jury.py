"""The parsers that judge a treebank, with one for each fold, and where the home may have them already."""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from arcsweep.corpora.folds import folds_in
from arcsweep.errors import InputError
from arcsweep.evaluation.audit.doubts import Doubt
from arcsweep.family import capabilities
from arcsweep.treebank import Treebank, spans
from platform.store.home import Home
from platform.sweep.engine.folds import Folds
from platform.sweep.engine.journal import Journal, Result, sweeps_in
from platform.sweep.spec.resuming import repeated_spec
from platform.sweep.spec.settings import Settings, Spec
from trainables.dataset import GOLD
from trainables.judging import Judge
from trainables.parser import FitParser
from trainables.shared import Shared
from trainables.storage import Checkpoint, Storage

if TYPE_CHECKING:  # It imports Ray.
    from platform.sweep.engine.capacity import Capacity

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Jury:
    """A parser for each fold of a treebank, which did not learn from that fold.

    Attributes:
        spec: The sweep that they come from, which has the folds and the vectors.
        storage: Where their checkpoints are.
        fits: Their results, by their folds.
        serving: The options with which `serve` finds a model that has the treebank's labels.
    """

    spec: Spec
    storage: Storage
    fits: dict[int, Result]
    serving: list[str]

    def doubts(self, bank: Treebank, capacity: "Capacity") -> list[Doubt]:
        """Have each sentence of the treebank judged by the parser that never saw it."""
        inputs = self.spec.inputs
        folds = folds_in(bank, inputs.corpus.fold_of)
        vectors = Shared.of(inputs.vectors(next(iter(self.fits.values())).job.dataset))
        tasks = []
        for fold, fit in self.fits.items():
            sentences = np.flatnonzero(folds == fold)
            judge = Judge(
                fit.job.family, Checkpoint(self.storage, str(fit.checkpoint)), vectors, bank.select(sentences)
            )
            tasks.append((spans(bank.starts, sentences)[0], capacity.submit(judge)))
        return [doubt._replace(word=int(words[doubt.word])) for words, task in tasks for doubt in task.result()]


class _SweptTrial(NamedTuple):
    """A trial, with the settings and the journal of its sweep."""

    settings: Settings
    journal: Journal
    result: Result

    @property
    def mean_las(self) -> float:
        return self.result.mean(list(self.result.scores), "las")


def jury_from_sweeps(home: Home, own: Spec) -> Jury | None:
    """Return the folds of the best graph parser that any cross-validated sweep of the same trees still has."""
    trials = [
        _SweptTrial(settings, journal, result)
        for settings, journal in sweeps_in(home)
        if _has_same_trees(settings, own.settings) and settings.request.storage == own.request.storage
        for result in journal.latest.values()
        if _can_judge(result)
    ]
    trials.sort(key=lambda trial: trial.mean_las, reverse=True)
    for settings, journal, result in trials:
        if jury := _surviving(home, own, settings, journal, result):
            log.info("Using the folds of a %s parser from the sweep %s.", result.job.family, settings.name)
            return jury
    return None


def _has_same_trees(other: Settings, own: Settings) -> bool:
    is_cross_validated = (other.request.folds or 1) > 1
    return is_cross_validated and all(
        other.data.get(part) == own.data.get(part) for part in ("train", "dev", "morphology")
    )


def _can_judge(result: Result) -> bool:
    """A parser that started from another model, or was taught by one, may know the sentences through that."""
    job = result.job
    is_own_work = job.dataset.trees == GOLD and not job.dataset.parent
    return isinstance(job, FitParser) and result.complete and is_own_work and capabilities(job.family).can_vote


def _surviving(home: Home, own: Spec, settings: Settings, journal: Journal, result: Result) -> Jury | None:
    """Return a trial's jury, unless its checkpoints were deleted, or another file of its sweep has gone."""
    storage = Storage(home.storage(settings.request.storage, journal.path.parent.name))
    moved = {"train": own.request.train, "encoding": own.request.encoding} if settings.request.train else {}
    try:
        spec = repeated_spec(home, settings, moved, [])
    except InputError as error:
        log.info("The folds of the sweep %s cannot be used: %s", settings.name, error)
        return None
    fits = {fold: Folds(spec, journal).fitted(result, fold) for fold in spec.inputs.folds}
    if not all(storage.holds(str(fit.checkpoint)) for fit in fits.values()):
        return None
    return Jury(spec, storage, fits, serving=["--corpus", spec.inputs.corpus.name])
