"""`--borrow`, second part: fine-tunes the starting model on the corpus. It competes with the parsers from nothing."""

from typing import Any

from arcsweep.results.sweep import BorrowedStart, Scored, SweepResult
from arcsweep.results.tables import Table
from platform.sweep.engine.journal import Result
from platform.sweep.engine.steps import Steps, Wait
from platform.sweep.experiments.base import Experiment, Plan
from platform.sweep.experiments.running import RunningSweep
from platform.sweep.results.printing import columns, with_margin
from platform.sweep.search.lengths import sharing_round, with_room_for
from platform.sweep.search.parsers import parser_job
from platform.sweep.spec.costs import trial_seconds
from platform.sweep.spec.starts import StartRecipe
from search_spaces.borrowing import BorrowingSection
from search_spaces.catalogue import catalogue
from trainables.dataset import PretrainedEncoder, StartedDataset
from trainables.job import TrialJob
from trainables.parser import FitParser

TIME_SHARE = 2  # Its few trials are the likeliest to win. What they leave of their round goes to the search.


def started_dataset(recipe: StartRecipe) -> StartedDataset:
    """Return the dataset on which a starting model is fine-tuned."""
    return StartedDataset(words=PretrainedEncoder(name=recipe.config["encoder"]))


class FineTuningStart(Experiment):
    """Tries each of the `tunings` in the section `borrow`. It goes before the search, since it is expected to win."""

    needs = frozenset({"a starting model"})
    gives = frozenset({"parsers", "fine-tuned parsers"})

    def is_wanted(self) -> bool:
        return bool(self.spec.inputs.start) and not self.spec.settings.refit

    def plan(self) -> Plan:
        recipe = self._recipe
        dataset = started_dataset(recipe)
        configs = [recipe.config | tuning for tuning in self._section.tunings]
        # These jobs only predict the cost. Hashing their data would load the encoder.
        jobs = [
            FitParser(system=recipe.family, family=recipe.family, dataset=dataset, data="", config=config, seed=0)
            for config in configs
        ]
        return Plan(
            datasets=[dataset],
            title="fine-tuning the starting model",
            cost=sum(trial_seconds(self.spec, job) for job in jobs),
            time_share=TIME_SHARE,
        )

    def steps(self, sweep: RunningSweep) -> Steps:
        if not sweep.datasets.has_start:
            return
        jobs = self._jobs(self._section.tunings)
        if sweep.clock.is_timed and sweep.is_first_turn:
            jobs = with_room_for(jobs, self._jobs(self._section.further_tunings), sweep.clock)
        yield from sharing_round(jobs, sweep.clock, sweep.earlier_parsers([started_dataset(self._recipe)]))
        yield Wait()

    def report(self, sweep: RunningSweep) -> dict[str, Any]:
        recipe = self._recipe
        own = [result for result in sweep.candidates() if result.job.family == recipe.family]
        started = [result for result in own if result.job.dataset.has_start]
        if not started:
            return {}
        from_nothing = [result for result in own if not result.job.dataset.has_start]
        section = BorrowedStart(
            key=recipe.key,
            lenders=recipe.licences,
            started=self._best_on_dev(sweep, started),
            from_nothing=self._best_on_dev(sweep, from_nothing) if from_nothing else None,
        )
        return {"borrow": section}

    def show(self, result: SweepResult) -> None:
        if not result.borrow:
            return
        lenders = " and ".join(result.borrow.lenders)
        print(f"\nThe best {catalogue().teacher.title}s, by whether they first learnt from {lenders}:\n")
        by_title = {"borrowed": result.borrow.started, "from nothing": result.borrow.from_nothing}
        rows = [
            [title, *with_margin(best.dev, best.margins.get("dev"), result.metric)]
            for title, best in by_title.items()
            if best
        ]
        Table(["Model", *columns("Dev", result.metric)], rows).print()

    @property
    def _recipe(self) -> StartRecipe:
        assert self.spec.settings.start
        return self.spec.settings.start

    @property
    def _section(self) -> BorrowingSection:
        assert self.spec.spaces.borrowing
        return self.spec.spaces.borrowing.for_device(self._recipe.has_gpu)

    def _jobs(self, tunings: list[dict[str, Any]]) -> list[TrialJob]:
        dataset = started_dataset(self._recipe)
        return [parser_job(self.spec, catalogue().teacher.name, dataset, self._recipe.config | own) for own in tunings]

    def _best_on_dev(self, sweep: RunningSweep, results: list[Result]) -> Scored:
        return Scored(**sweep.choice.on_dev(sweep.choice.best(results, self.spec.domains)))
