"""Settles what a sweep will do, whether it is new, resumed or a refit. All input is read and checked here."""

import json
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from arcsweep.corpora.downloads import Unreachable
from arcsweep.corpora.published import EWT
from arcsweep.corpora.ud import treebank_names
from arcsweep.errors import InputError
from arcsweep.results.sweep import SweepResult
from platform.cluster import connection
from platform.store.home import Home
from platform.sweep.engine.journal import RESULT, Journal, find_journal, open_journal
from platform.sweep.experiments import experiments_of
from platform.sweep.experiments.base import Experiment
from platform.sweep.spec.options import Invocation
from platform.sweep.spec.request import Request
from platform.sweep.spec.resolve import new_spec
from platform.sweep.spec.resuming import EXTENDING, refit_spec, resumed_spec
from platform.sweep.spec.settings import Spec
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
        spec = Spec(settings.model_copy(update={"request": request}), inputs)
        return replace(self, spec=spec, experiments=[replace(experiment, spec=spec) for experiment in self.experiments])


@dataclass(frozen=True)
class Planner:
    """Plans the sweeps of one command.

    Attributes:
        home: The home folder.
        invocation: The options that say whether a sweep is resumed, refitted or only described.
        typed: The options that the user typed.
        connections: Keeps Ray connected until the command ends. A cluster is joined early, to learn its size.
    """

    home: Home
    invocation: Invocation
    typed: dict[str, Any]
    connections: ExitStack

    def plan(self, request: Request) -> PlannedSweep:
        """Return the sweep that a request asks for, or raise an InputError."""
        if self.invocation.resume:
            return self._resumed(request, self.invocation.resume)
        spec = self._refit_spec(request, self.invocation.refit) if self.invocation.refit else self._new_spec(request)
        name = spec.settings.name
        if open_journal(self.home, spec.request.storage, name).settings:
            raise InputError(f"a sweep named {name} exists. Continue it with --resume, or pick another --name.")
        return PlannedSweep(spec, experiments_of(spec))

    def _new_spec(self, request: Request) -> Spec:
        cores = None
        if request.address:
            self.connections.enter_context(connection.connect(request.address))
            cores = connection.cores()
        try:
            return new_spec(self.home, request, cores, may_download=not self.invocation.dry_run)
        except Unreachable as error:
            if not self.invocation.dry_run:
                raise
            fetch = command_line(self.home, None, "data", "fetch", *_fetch_options(request, error))
            raise InputError(f"{error}, and a dry run downloads nothing. Run `{fetch}`, or give --data.") from None

    def _refit_spec(self, request: Request, run_id: str) -> Spec:
        from platform.store.registry import Registry
        from platform.sweep.results.parent_run import recorded_settings

        registry = Registry.open(self.home, request.tracking_uri)
        return refit_spec(self.home, recorded_settings(registry, request, run_id), self.typed)

    def _resumed(self, request: Request, name: str) -> PlannedSweep:
        """Plan a sweep again. One that has ended, and is given only --with-test, trains nothing."""
        journal, recorded = find_journal(self.home, request.storage, name)
        jobs = [result.job for result in journal.latest.values()]
        spec = resumed_spec(self.home, recorded, request, self.typed, jobs)
        asks_for_test = not self.typed.get("no_test", True)
        asks_for_trials = bool(EXTENDING & self.typed.keys())
        only_tests = asks_for_test and not asks_for_trials and self._has_ended(spec, journal)
        return PlannedSweep(spec, experiments_of(spec), may_train=not only_tests)

    def _has_ended(self, spec: Spec, journal: Journal) -> bool:
        """Return whether the home or the storage has a result that covers every trial in the journal."""
        for option in {None, spec.request.storage}:
            storage = Storage(self.home.storage(option, spec.settings.name))
            if storage.holds(RESULT):
                trials = SweepResult.read(json.loads(storage.read(RESULT))).trials
                if trials.finished + trials.failed >= len(journal.latest):
                    return True
        return False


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
