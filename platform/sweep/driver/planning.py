"""Settles what a sweep will do, whether it is new, resumed or a refit. All input is read and checked here."""

import math
import re
import time
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from arcsweep.corpora.downloads import Unreachable
from arcsweep.corpora.published import EWT
from arcsweep.corpora.ud import treebank_names
from arcsweep.errors import InputError
from platform.cluster import connection
from platform.store.home import Home
from platform.sweep.driver.timing import check_time_budget
from platform.sweep.engine.journal import TREEBANKS, Journal, find_journal, open_journal, stored_results, sweeps_in
from platform.sweep.experiments import experiments_of
from platform.sweep.experiments.base import Experiment, plans_of
from platform.sweep.experiments.parsers import Parsers
from platform.sweep.search.history import earlier_winners
from platform.sweep.spec.options import Invocation
from platform.sweep.spec.refitting import refit_spec
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec
from platform.sweep.spec.resuming import EXTENDING, SEARCHING_ON, resumed_spec, without_time_budget
from platform.sweep.spec.settings import Settings, Spec
from platform.sweep.spec.steering import NO_STEERING, Steering
from platform.sweep.summary import command_line
from trainables.storage import Storage

if TYPE_CHECKING:  # MLflow loads slowly, and bad input should be refused quickly.
    from platform.store.registry import Registry


@dataclass(frozen=True)
class PlannedSweep:
    """A sweep whose input has been checked."""

    spec: Spec
    experiments: list[Experiment]
    may_train: bool = True  # If not, it only tests and registers the trials that its journal has.

    def with_corpus_name_claimed(self, registry: "Registry") -> Self:
        """Return the sweep with its corpus renamed, if another corpus has that name and --corpus-name was not given."""
        from platform.store.corpora import claim_name

        settings = self.spec.settings
        request = self.spec.request
        corpus = self.spec.inputs.corpus
        source = str(request.train or request.corpus or corpus.name)
        name = claim_name(registry, corpus, source, settings.data["train"], is_typed=bool(request.corpus_name))
        if name == corpus.name:
            return self
        request = request.model_copy(update={"corpus_name": name})
        inputs = replace(self.spec.inputs, corpus=replace(corpus, name=name))
        spec = replace(self.spec.with_settings(request=request), inputs=inputs)
        return replace(self, spec=spec, experiments=[replace(experiment, spec=spec) for experiment in self.experiments])


@dataclass(frozen=True)
class Sharing:
    """What a sweep must know of the run over several treebanks that it is part of.

    Attributes:
        at_once: The number of sweeps that run side by side. A time budget is planned for that part of the cores.
        started: When the run began. Later sweeps give no earlier winners, or a plan would depend on which ended first.
    """

    at_once: int
    started: float


@dataclass(frozen=True)
class Planner:
    """Plans the sweeps of one command.

    Attributes:
        home: The home folder.
        invocation: The options that say whether a sweep is resumed, refitted or only described.
        typed: The options that the user typed.
        connections: Keeps Ray connected until the command ends. A cluster is joined early, to learn its size.
        steering: A program's own sampler and objective.
        sharing: The run that the sweep is part of, if any. It is then the run that refuses too short a time budget.
    """

    home: Home
    invocation: Invocation
    typed: dict[str, Any]
    connections: ExitStack
    steering: Steering = NO_STEERING
    sharing: Sharing | None = None

    def plan(self, request: Request) -> PlannedSweep:
        """Return the sweep that a request asks for, or raise an InputError."""
        asked_at = time.time()
        if self.invocation.resume and self.invocation.refit:
            raise InputError("give either --resume or --refit.")
        if self.invocation.resume:
            return self._resumed(request, self.invocation.resume, asked_at)
        spec = self._refit_spec(request, self.invocation.refit) if self.invocation.refit else self._new_spec(request)
        check_name_is_free(self.home, spec.request.storage, spec.settings.name)
        spec = replace(spec, steering=self.steering).with_settings(resumed=asked_at, steered_by=self.steering.given)
        if self.steering.objective:  # It weighs speed and size itself, and its values are not points of a score.
            spec = spec.with_settings(lead=0)
        winners = earlier_winners(self.home, spec, before=self.sharing.started if self.sharing else math.inf)
        spec = spec.with_settings(earlier_winners=winners, left_out=Parsers(spec).unaffordable())
        experiments = experiments_of(spec)
        if not self.sharing:
            check_time_budget(spec, plans_of(experiments))
        return PlannedSweep(spec, experiments)

    def _new_spec(self, request: Request) -> Spec:
        cores = None
        if request.address or connection.is_connected():
            self.connections.enter_context(connection.connect(request.address))
            cores = connection.cores()
        sharers = self.sharing.at_once if self.sharing and request.time_budget else 1
        try:
            return new_spec(self.home, request, cores, may_download=not self.invocation.dry_run, sharers=sharers)
        except Unreachable as error:
            if not self.invocation.dry_run:
                raise
            fetch = command_line(self.home, None, "data", "fetch", *_fetch_options(request, error))
            raise InputError(f"{error}, and a dry run downloads nothing. Run `{fetch}`, or give --data.") from None

    def _refit_spec(self, request: Request, trial: str) -> Spec:
        """Plan the refit of a trial that is given by its key, or else by the id of its MLflow run."""
        if recorded := self._settings_with_trial(trial):
            return refit_spec(self.home, recorded, self.typed)
        from platform.store.registry import Registry
        from platform.sweep.results.parent_run import recorded_settings

        registry = Registry.open(self.home, request.tracking_uri)
        return refit_spec(self.home, recorded_settings(registry, request, trial), self.typed)

    def _settings_with_trial(self, key: str) -> Settings | None:
        """Return the settings of the home's latest sweep that has a trial whose key starts so, with it to refit."""
        if not re.fullmatch(r"[0-9a-f]{6,}", key):
            return None
        found: list[Settings] = []
        for settings, journal in sweeps_in(self.home):
            jobs = [result.job for result in journal.latest.values() if result.job.key.startswith(key)]
            for job in jobs:
                chain = [link.but(until=1.0, key=link.key) for link in journal.chain(job)]
                found.append(settings.model_copy(update={"refit": chain}))
        if len({settings.refit[-1].key for settings in found}) > 1:
            raise InputError(f"--refit: the keys of several trials start with {key}. Give more of it.")
        return max(found, key=lambda settings: settings.started, default=None)

    def _resumed(self, request: Request, name: str, asked_at: float) -> PlannedSweep:
        """Plan a sweep again. One that has ended, and is given only --with-test, trains nothing."""
        journal, recorded = find_journal(self.home, request.storage, name)
        jobs = [result.job for result in journal.latest.values()]
        spec = resumed_spec(self.home, recorded, request, self.typed, jobs)
        check_steering(name, recorded.steered_by, self.steering)
        asks_for_trials = bool(EXTENDING & self.typed.keys())
        searches_on = bool(SEARCHING_ON & self.typed.keys())
        if recorded.request.time_budget and asks_for_trials and not searches_on and self._has_ended(spec, journal):
            spec = without_time_budget(spec)
        spent = 0 if searches_on else _seconds_spent(recorded, journal)
        spec = replace(spec, steering=self.steering).with_settings(resumed=asked_at, spent=spent)
        if "time_budget" in self.typed:
            unaffordable = Parsers(spec.with_settings(left_out=[])).unaffordable()
            spec = spec.with_settings(left_out=[system for system in recorded.left_out if system in unaffordable])
        asks_for_test = not self.typed.get("no_test", True)
        only_tests = asks_for_test and not asks_for_trials and self._has_ended(spec, journal)
        experiments = experiments_of(spec)
        has_model = any(result.complete for result in journal.latest.values())
        if "time_budget" in self.typed and not (has_model or self.sharing):
            check_time_budget(spec, plans_of(experiments))
        return PlannedSweep(spec, experiments, may_train=not only_tests)

    def _has_ended(self, spec: Spec, journal: Journal) -> bool:
        """Return whether the home or the storage has a result that covers every trial in the journal."""
        results = stored_results(self.home, spec.request.storage, spec.settings.name)
        return any(result.trials.finished + result.trials.failed >= len(journal.latest) for result in results)


def check_name_is_free(home: Home, storage: str | None, name: str) -> None:
    """Raise `InputError` if a sweep or a run over several treebanks has this name, in the home or the storage."""
    folders = (Storage(home.storage(option, name)) for option in (None, storage))
    if open_journal(home, storage, name).settings or any(folder.holds(TREEBANKS) for folder in folders):
        raise InputError(f"a sweep named {name} exists. Continue it with --resume, or pick another --name.")


def check_steering(name: str, steered_by: list[str], steering: Steering) -> None:
    """Raise `InputError` unless a sweep is resumed with those parts of `Steering` that it began with."""
    if steering.given != steered_by:
        given = " and ".join(steered_by) or "no sampler or objective of its own"
        raise InputError(f"the sweep {name} had {given}. Resume it with the same, through `platform.sweep.run`.")


def _seconds_spent(recorded: Settings, journal: Journal) -> float:
    """Return how much of its time budget a sweep has used. Its last run counts until its last result."""
    if not recorded.resumed:  # It did not record its time.
        return 0
    last_ended = max((result.ended for result in journal.results.values()), default=0)
    return recorded.spent + max(last_ended - recorded.resumed, 0)


def _fetch_options(request: Request, error: Unreachable) -> list[str]:
    """Return the options with which `data fetch` downloads what a request lacks."""
    options = []
    if error.file == EWT["train"] or request.corpus == "ewt":
        options = ["--corpus", "ewt"]
    elif request.corpus and treebank_names(request.corpus):
        options = ["--corpus", request.corpus]
    if request.task == "sentiment":
        options.append("--sentiment")
    return options
