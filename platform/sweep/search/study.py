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
    """Start the file that optuna-dashboard opens, in a sweep's folder. A resumed search refills it as it replays."""
    path = folder / FILE
    for stale in (path, path.with_suffix(".log.lock")):
        stale.unlink(missing_ok=True)
    return JournalStorage(JournalFileBackend(str(path), JournalFileOpenLock(str(path))))


class Study:
    """An Optuna study that can be told of any point in its space, whether or not it proposed that point."""

    def __init__(self, name: str, space: Space, seed: int, storage: JournalStorage, from_defaults: bool = True) -> None:
        """Start a study.

        Args:
            name: The name that optuna-dashboard shows.
            space: What it searches.
            seed: The seed of its sampler.
            storage: Where its results are copied for optuna-dashboard.
            from_defaults: Whether its first proposal takes the config's defaults, wherever the space allows them.
        """
        self._space = space
        self._distributions = space.distributions()
        self._proposer = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
        self._shown = optuna.create_study(storage=storage, study_name=name, direction="maximize", load_if_exists=True)
        if from_defaults:
            self._proposer.enqueue_trial(space.defaults())

    def ask(self) -> dict[str, Any]:
        """Return the whole config to try next."""
        trial = self._proposer.ask(self._distributions)
        # The sampler ignores a failed trial. The real result comes through `tell`, as a trial of its own.
        self._proposer.tell(trial, state=TrialState.FAIL)
        return self._space.complete(trial.params)

    def tell(self, job: TrialJob, value: float, stopped_early: bool = False) -> None:
        """Record what a job's config scored. Higher is better."""
        trial = create_trial(
            state=TrialState.PRUNED if stopped_early else TrialState.COMPLETE,
            value=value,
            params={key: job.config[key] for key in self._distributions},
            distributions=self._distributions,
            intermediate_values={0: value},
            user_attrs={"key": job.key},
        )
        self._proposer.add_trial(trial)
        self._shown.add_trial(trial)
