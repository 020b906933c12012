"""How many trials each search gets, and how many sentences the systems get that cannot use them all."""

from dataclasses import dataclass

from platform.sweep.spec.inputs import Inputs
from platform.sweep.spec.request import Request
from platform.sweep.spec.settings import Spec
from platform.sweep.spec.tasks import fits_mappers, systems_to_train
from search_spaces.catalogue import Allotment, SearchMethod, catalogue
from search_spaces.presets import Preset
from search_spaces.sections import Spaces, System
from search_spaces.space import MAX_GRID

# A growing preset's trials are multiplied by half the cores, up to this.
MOST_GROWTH = 16


@dataclass(frozen=True)
class Budget:
    """The amounts of work that a new sweep records."""

    # The most trials of each system's search, in the order in which they start, and then of the search of mappers.
    trials: dict[str, int]
    # The number of training sentences, for each system that gets only a subset of the corpus.
    sentences: dict[str, int]


@dataclass(frozen=True)
class Budgeting:
    """Works out the budget of a new sweep from its preset and its systems' entries."""

    request: Request
    preset: Preset
    method: SearchMethod
    spaces: Spaces
    inputs: Inputs
    cores: int

    def budget(self) -> Budget:
        """Return the budget, or raise `InputError` if the task cannot be done with these inputs."""
        systems = systems_to_train(self.request, self.spaces, self.inputs)
        trials = {system.entry.name: self._parser_trials(system) for system in systems}
        if fits_mappers(self.request, systems):
            trials["mapper"] = self._mapper_trials()
        sizes = {system.entry.name: self._subset_size(system) for system in systems}
        return Budget(trials, sentences={name: size for name, size in sizes.items() if size})

    @property
    def _growth(self) -> int:
        """The factor by which Optuna's trials are multiplied on this machine."""
        if not self.preset.grows:
            return 1
        return min(max(self.cores // 2, 1), MOST_GROWTH)

    def _mapper_trials(self) -> int:
        if self.method == "grid":
            return self.spaces.mapper.grid_size()
        return self.preset.trials.mapper * self._growth

    def _parser_trials(self, system: System) -> int:
        if self.method == "grid" or not system.space.keys:
            count = system.space.grid_size()
        else:
            count = self._optuna_trials_on_two_cores(system) * self._growth
        if self.request.task == "mapper":
            return 1
        if self.request.task == "all" and self._subset_size(system):
            count = min(count, self._allotment(system.entry.name).trials_on_subset or count)
        return min(count, self.request.trials or MAX_GRID)

    def _optuna_trials_on_two_cores(self, system: System) -> int:
        name = system.entry.name
        is_own_task = name == self.request.task
        # The systems of a learning curve all get the trials of the task's own, so that the comparison is fair.
        allotment = self._allotment(self.request.task if self.request.sizes else name)
        if system.encoders:
            fits_a_trial = 1 if is_own_task else self.inputs.corpus.folds
            fits = allotment.trials or self.preset.trials.with_encoder
            return max(fits // fits_a_trial, len(system.encoders))
        if allotment.trials_beside_others and not is_own_task:
            return allotment.trials_beside_others
        return allotment.trials or self.preset.trials.parser

    def _subset_size(self, system: System) -> int | None:
        """Return the number of sentences that a system trains on, or None if it gets them all."""
        most = system.entry.most_sentences
        if most is None or len(self.inputs.train) <= most or self.request.sizes:
            return None
        if self.request.task == "all":
            return system.entry.sentences_in_task_all or most
        return most

    def _allotment(self, system_name: str) -> Allotment:
        return catalogue().entry(system_name).allotment(self.preset.lineage)


def with_requested_trials(spec: Spec) -> Spec:
    """Apply `--trials`, which sets the size of a search of mappers, or of parsers if there are no mappers.

    A sweep may have several such searches, so it is not the total. `Mappers.plan` works that out.
    """
    wanted = spec.request.trials
    if not wanted:
        return spec
    if spec.mappings:
        spaces = {"mapper": spec.spaces.mapper}
    else:
        spaces = {name: system.space for name, system in spec.systems.items()}
    trials = dict(spec.settings.trials)
    for name, space in spaces.items():
        trials[name] = min(wanted, space.grid_size()) if spec.settings.search == "grid" else wanted
    return spec.with_settings(trials=trials)
