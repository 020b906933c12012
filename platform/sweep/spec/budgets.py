"""How many trials each search gets, and how many sentences the systems get that cannot use them all."""

from dataclasses import dataclass

from arcsweep.family import Costed
from platform.sweep.spec.inputs import Inputs
from platform.sweep.spec.request import Request
from platform.sweep.spec.settings import Spec, compares_trials
from platform.sweep.spec.tasks import fits_mappers, systems_to_train
from search_spaces.catalogue import Allotment, SearchMethod, catalogue
from search_spaces.presets import Preset
from search_spaces.sections import Spaces, System
from search_spaces.space import MAX_GRID

# A growing preset's trials are multiplied by half the cores, up to this.
MOST_GROWTH = 16
# A small corpus gets less than its preset's minutes: so many seconds for each word of each fold, above a least time.
WORK_SECONDS_A_WORD = 0.03
LEAST_WORK_SECONDS = 240
# In `--task all`, a system that can learn from a subset gets one that takes at most this share of a time budget.
SUBSET_TIME_SHARE = 0.03
LEAST_SUBSET = 100  # Such a subset has a multiple of so many sentences.


@dataclass(frozen=True)
class Budget:
    """The amounts of work that a new sweep records."""

    # The most trials of each system's search, in the order in which they start, and then of the search of mappers.
    trials: dict[str, int]
    # The number of training sentences, for each system that gets only a subset of the corpus.
    sentences: dict[str, int]
    # The predicted seconds that the sweep may take, or None if only the numbers of trials limit it.
    work: float | None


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
        sentences = {name: size for name, size in sizes.items() if size}
        return Budget(trials, sentences, self._work(systems))

    def _work(self, systems: list[System]) -> float | None:
        """Trials that are to be compared with one another must all be run, so they get no limit."""
        if not self.preset.minutes or compares_trials(self.request, self.method, systems):
            return None
        words = len(self.inputs.train.heads) * self.inputs.corpus.folds
        return min(60 * self.preset.minutes, max(WORK_SECONDS_A_WORD * words, LEAST_WORK_SECONDS))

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
        sentences = len(self.inputs.train)
        if most is None or self.request.sizes:
            return None
        size = min(most, sentences)
        if self.request.task == "all":
            size = size if sentences <= most else system.entry.sentences_in_task_all or most
            size = min(size, self._sentences_in_time(system))
        return size if size < sentences else None

    def _sentences_in_time(self, system: System) -> int:
        """Return the most sentences with which a system's trial takes only a small share of any time budget."""
        train = self.inputs.train
        config = system.space.config_type(**system.space.usual())
        if not (self.request.time_budget and isinstance(config, Costed)):
            return len(train)
        seconds = config.training_seconds(len(train.heads), 0) * self.inputs.corpus.folds
        share = SUBSET_TIME_SHARE * self.request.time_budget * self.cores / seconds
        return max(int(share * len(train)) // LEAST_SUBSET, 1) * LEAST_SUBSET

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
    # Parsers that were asked for by their number are all trained, whatever they cost.
    return spec.with_settings(trials=trials, work=spec.settings.work if spec.mappings else None)
