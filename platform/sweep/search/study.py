"""Optuna's part in a search: proposing configurations, and showing what it was told to optuna-dashboard."""

import random
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import optuna
from optuna.samplers import BaseSampler
from optuna.storages import BaseStorage, JournalStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from optuna.trial import FrozenTrial, TrialState, create_trial

from platform.sweep.spec.settings import Spec
from search_spaces.samplers import SamplerChoice
from search_spaces.space import Space
from trainables.job import TrialJob

FILE = "optuna.log"
# A proposal near a good configuration keeps this share of its values at first. The sampler chooses the others.
KEPT_SHARE = 0.75
HALF_LIFE = 30  # The number of whole trials after which that share has halved, as a prior fades in πBO.

optuna.logging.set_verbosity(optuna.logging.ERROR)


def empty_storage(folder: Path) -> JournalStorage:
    """Start the file that optuna-dashboard opens, in a sweep's folder. A resumed search refills it."""
    path = folder / FILE
    for stale in (path, path.with_suffix(".log.lock")):
        stale.unlink(missing_ok=True)
    return JournalStorage(JournalFileBackend(str(path), JournalFileOpenLock(str(path))))


@dataclass(frozen=True)
class Studies:
    """Starts the studies of one sweep.

    Attributes:
        storage: Where their results are copied for optuna-dashboard, if anywhere.
        sampler_for: Makes a study's sampler from a seed.
        has_prior: Whether proposals may be kept near good configurations. A sampler of the user's own is left free.
    """

    storage: BaseStorage | None
    sampler_for: Callable[[int], BaseSampler] = SamplerChoice().build
    has_prior: bool = True

    @classmethod
    def of(cls, spec: Spec, storage: BaseStorage | None) -> "Studies":
        """Return the studies of a sweep, with the sampler that a program gave it or that its space names."""
        if given := spec.steering.sampler:
            return cls(storage, lambda seed: deepcopy(given), has_prior=False)
        if named := spec.spaces.sampler:
            return cls(storage, named.build, has_prior=False)
        return cls(storage)

    def start(self, name: str, space: Space, seed: int) -> "Study":
        """Start a study, which optuna-dashboard shows under this name."""
        proposer = optuna.create_study(direction="maximize", sampler=self.sampler_for(seed))
        shown = optuna.create_study(storage=self.storage, study_name=name, direction="maximize", load_if_exists=True)
        return Study(space, proposer, shown, random.Random(seed), KEPT_SHARE if self.has_prior else 0)


class Study:
    """An Optuna study that can be told of any point in its space, whether or not it proposed that point."""

    def __init__(
        self, space: Space, proposer: optuna.Study, shown: optuna.Study, rng: random.Random, kept_share: float
    ) -> None:
        self._space = space
        self._distributions = space.distributions()
        self._proposer = proposer
        self._shown = shown
        self._shown_before = {(trial.user_attrs["key"], trial.state) for trial in shown.get_trials(deepcopy=False)}
        self._rng = rng
        self._kept_share = kept_share
        self._whole_trials = 0
        self._paused: dict[str, FrozenTrial] = {}  # The trials that may yet be trained further, by their keys.
        self._notes: dict[str, dict[str, Any]] = {}  # What the sampler noted on each proposal, by its values.

    def ask(self, fixed: dict[str, Any] | None = None) -> dict[str, Any]:
        """Return the whole config to try next. The sampler chooses the keys that are not `fixed`."""
        if fixed is not None:
            self._proposer.enqueue_trial(fixed)
        trial = self._proposer.ask(self._distributions)
        # The sampler ignores a failed trial. The real result comes through `tell`, as a trial of its own.
        asked = self._proposer.tell(trial, state=TrialState.FAIL)
        self._notes[self._name_of(asked.params)] = asked.system_attrs
        return self._space.complete(asked.params)

    def ask_near(self, config: dict[str, Any], attempt: int) -> dict[str, Any]:
        """Return a config that shares some values with a good one: fewer as results come in, and at each attempt."""
        share = self._kept_share / (1 + self._whole_trials / HALF_LIFE) / (1 + attempt)
        kept = {key: value for key, value in self._space.allowed(config).items() if self._rng.random() < share}
        return self.ask(kept or None)

    def tell(self, job: TrialJob, value: float, stopped_early: bool = False) -> None:
        """Record what a job's config scored, unless it is outside the space. Higher is better."""
        params = self._space.allowed(job.config)
        if len(params) < len(self._distributions):
            return
        trial = create_trial(
            state=TrialState.PRUNED if stopped_early else TrialState.COMPLETE,
            value=value,
            params=params,
            distributions=self._distributions,
            intermediate_values={round(100 * job.until): value},
            user_attrs={"key": job.key},
            system_attrs=self._notes.get(self._name_of(params)),
        )
        self._proposer.add_trial(trial)
        if stopped_early:
            self._paused[job.key] = trial
            return
        self._whole_trials += 1
        self._paused.pop(job.key, None)
        self._show(trial)

    def close(self) -> None:
        """Show the trials that were never trained to their end."""
        for trial in self._paused.values():
            self._show(trial)
        self._paused = {}

    def _show(self, trial: FrozenTrial) -> None:
        if (trial.user_attrs["key"], trial.state) not in self._shown_before:
            self._shown.add_trial(trial)

    def _name_of(self, params: dict[str, Any]) -> str:
        return repr([params[key] for key in self._distributions])
