"""Optuna's part in a search: proposing configurations, and showing what it was told to optuna-dashboard."""

from pathlib import Path
from typing import Any

import optuna
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from optuna.trial import TrialState, create_trial

from search_spaces.space import Space
from trainables.job import TrialJob

FILE = "optuna.log"

optuna.logging.set_verbosity(optuna.logging.ERROR)


def empty_storage(folder: Path) -> JournalStorage:
    """The file that optuna-dashboard opens. A resumed search fills it again as it replays."""
    path = folder / FILE
    for stale in (path, path.with_suffix(".log.lock")):
        stale.unlink(missing_ok=True)
    return JournalStorage(JournalFileBackend(str(path), JournalFileOpenLock(str(path))))


class Study:
    """An Optuna study that can be told of any point in its space. Its first proposal is the config's defaults."""

    def __init__(self, name: str, space: Space, seed: int, storage: JournalStorage, from_defaults: bool = True) -> None:
        self._space, self._distributions = space, space.distributions()
        self._study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
        self._shown = optuna.create_study(storage=storage, study_name=name, direction="maximize", load_if_exists=True)
        if from_defaults:
            self._study.enqueue_trial(space.defaults())

    def ask(self) -> dict[str, Any]:
        """A whole config."""
        trial = self._study.ask(self._distributions)
        self._study.tell(trial, state=TrialState.FAIL)  # The sampler ignores it. Its result comes through `tell`.
        return self._space.complete(trial.params)

    def tell(self, job: TrialJob, value: float, stopped_early: bool = False) -> None:
        trial = create_trial(
            state=TrialState.PRUNED if stopped_early else TrialState.COMPLETE,
            value=value,
            params={key: job.config[key] for key in self._distributions},
            distributions=self._distributions,
            intermediate_values={0: value},
            user_attrs={"key": job.key},
        )
        for study in (self._study, self._shown):
            study.add_trial(trial)
