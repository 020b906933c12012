"""Copies a sweep's journal to MLflow: a parent run, and a child run for each configuration."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from mlflow.entities import Metric, Param, RunTag

from arcsweep.files.hashes import digest
from arcsweep.results.sweep import SweepResult
from platform.store.database import RunRecord, insert_runs
from platform.store.outbox import Outbox
from platform.store.pages import HAS_WON, NOTE, WINNER
from platform.store.registry import Registry
from platform.store.tracking import STORE_ERRORS, search_runs
from platform.sweep.engine.journal import Journal, Result
from platform.sweep.results.overview import sweep_description, winner_description, wins_by_key
from platform.sweep.results.parent_run import SWEEP_ID_TAG, ParentRun
from platform.sweep.results.trial_runs import KEY_TAG, LOGGED_JOB_TAG, TrialLegs, curve_points
from platform.sweep.spec.settings import Spec

BATCH = 1_000  # The most runs in one transaction, which keeps other writers waiting.
_DESCRIBED_TAG = "arcsweep.described"  # The hash of the description that a sweep gave the run.

T = TypeVar("T")


class Mirror:
    """A sweep's runs in MLflow. A thread logs each result, so trials never wait for the store.

    At the start and after every failure it looks at what the store holds, so that nothing is logged twice.

    Attributes:
        registry: The store.
        ids: The id of each trial's run, by job key.
    """

    def __init__(self, registry: Registry, spec: Spec, journal: Journal) -> None:
        """Begin or reopen the parent run, and start logging whatever the journal has that the store lacks."""
        self.registry = registry
        self.ids: dict[str, str] = {}
        self._client = registry.client
        self._journal = journal
        self._domains = spec.domains
        self._metric = spec.request.metric
        self._parent_run = ParentRun(registry, spec)
        self._is_own = f"tags.`{SWEEP_ID_TAG}` = '{self._parent_run.tags[SWEEP_ID_TAG]}'"  # A search condition.
        self._logged: set[str] = set()  # The ids of the jobs that are in the store.
        self._waiting: list[Result] = []
        self._legs: defaultdict[str, dict[str, Result]] = defaultdict(dict)  # Each trial's results, by key and job id.
        for result in journal.results.values():
            self._legs[result.job.key][result.job.id] = result
        self._look()
        self._outbox = Outbox(self._look)
        last_trial_ended = max((result.ended for result in journal.results.values()), default=0)
        self.patiently(lambda: self._parent_run.begin(last_trial_ended))
        self.add(*journal.latest.values())

    @property
    def parent(self) -> str:
        """The id of the parent run."""
        return self._parent_run.id

    def patiently(self, call: Callable[[], T]) -> T:
        """Make a call that uses the store, and make it again if the store comes back after an outage."""
        return self._outbox.patiently(call)

    def add(self, *results: Result) -> None:
        """Queue results to be logged, and return at once."""
        for result in results:
            self._legs[result.job.key][result.job.id] = result
        self._waiting += results
        self._outbox.put(self._log_waiting)

    def catch_up(self) -> None:
        """Wait until every result is in the store."""
        self._outbox.flush()

    def finish(self, result: SweepResult, folder: Path) -> None:
        """Log a sweep's result and the files in its folder, mark its winners' runs, and end the parent run."""
        self._parent_run.log_result(result, folder)
        self._describe(self.parent, sweep_description(result, self.registry.experiment, self.ids))
        self._mark_winners(result)
        self._parent_run.end("FINISHED" if result.domains else "FAILED")

    def abandon(self) -> None:
        """End the parent run early, if the store answers. What it lacks comes when the sweep is resumed."""
        self._outbox.close()
        with suppress(*STORE_ERRORS):
            self._parent_run.end("KILLED")

    def _look(self) -> None:
        """Find which of this sweep's runs the store has, and which jobs they hold in full."""
        for run in search_runs(self._client, self.registry.experiment, self._is_own):
            tags = run.data.tags
            if KEY_TAG not in tags:
                self._parent_run.id = run.info.run_id
                continue
            self.ids[tags[KEY_TAG]] = run.info.run_id
            if run.info.status != "RUNNING":
                self._logged.add(tags.get(LOGGED_JOB_TAG, ""))

    def _log_waiting(self) -> None:
        """Log the queued results. Each leaves the queue only once it is in the store."""
        while batch := self._waiting[:BATCH]:
            if self.registry.database:
                self._insert_new_runs(self.registry.database, batch)
            for result in batch:
                if result.job.id not in self._logged:
                    self._log_through_client(result)
                del self._waiting[0]

    def _insert_new_runs(self, database: Path, batch: list[Result]) -> None:
        """Put the first result of each trial that has no run yet straight into the home's own database."""
        new: dict[str, Result] = {}
        for result in batch:
            if result.job.key not in self.ids:
                new.setdefault(result.job.key, result)
        run_ids = insert_runs(database, self.registry.experiment, [self._record(result) for result in new.values()])
        self.ids.update(zip(new, run_ids, strict=True))
        self._logged.update(result.job.id for result in new.values())

    def _log_through_client(self, result: Result) -> None:
        key = result.job.key
        run = self._record(result)
        if key not in self.ids:
            self.ids[key] = self._client.create_run(self.registry.experiment, run.start, run.tags, run.name).info.run_id
        self._client.log_batch(
            self.ids[key],
            metrics=[Metric(name, value, run.end, step) for name, value, step in run.metrics],
            params=[Param(name, value) for name, value in run.params.items()],
            tags=[RunTag(name, value) for name, value in run.tags.items()],
        )
        self._client.set_terminated(self.ids[key], run.status, run.end)
        self._logged.add(result.job.id)

    def _record(self, result: Result) -> RunRecord:
        job = result.job
        known = list(self._legs[job.key].values())  # It is a copy, since the driver's thread may add a leg meanwhile.
        earlier = [leg for leg in known if leg.job.until < job.until]
        logged_epochs = max((len(leg.history) for leg in earlier if leg.job.id in self._logged), default=0)
        trial = TrialLegs([*earlier, result], logged_epochs, self._journal.chain(job), self._domains, self._metric)
        return trial.record(self._parent_run.tags | {"mlflow.parentRunId": self.parent})

    def _mark_winners(self, result: SweepResult) -> None:
        """Tag and describe the winners' runs, and clear those of any that won before the sweep was extended."""
        experiment = self.registry.experiment
        wins = wins_by_key(result)
        for run in search_runs(self._client, experiment, f"{self._is_own} and {HAS_WON}"):
            if run.data.tags[KEY_TAG] not in wins:
                self._describe(run.info.run_id, "")
                self._client.delete_tag(run.info.run_id, WINNER)
        for key, domains in wins.items():
            self._client.set_tag(self.ids[key], WINNER, ", ".join(domains))
            parsers = self._parsers_of(self._journal.latest[key])
            parser_runs = [self.ids[parser.job.key] for parser in parsers]
            self._describe(self.ids[key], winner_description(result, experiment, domains, parser_runs))
            if parsers:
                self._copy_curves(parsers[0], self.ids[key])

    def _parsers_of(self, winner: Result) -> list[Result]:
        """Return a mapper's parser, or an ensemble's members. A parser is made from no others."""
        keys = [winner.job.base] if winner.job.base else [member.key for member in self._journal.members(winner)]
        return [self._journal.latest[key] for key in keys if key != winner.job.key]

    def _copy_curves(self, parser: Result, run_id: str) -> None:
        """Log a parser's curves to another run. Their time is the parser's, so a second copy adds no points."""
        ended = int(1000 * parser.ended)
        points = [Metric(key, value, ended, epoch) for key, value, epoch in curve_points(parser)]
        self._client.log_batch(run_id, metrics=points)

    def _describe(self, run_id: str, text: str) -> None:
        """Give a run a description, unless it has one that a user wrote or edited."""
        tags = self._client.get_run(run_id).data.tags
        if not tags.get(NOTE) or tags.get(_DESCRIBED_TAG) == digest(tags[NOTE]):
            self._client.log_batch(run_id, tags=[RunTag(NOTE, text), RunTag(_DESCRIBED_TAG, digest(text))])
