"""`--also`: trains each system's best configuration again, with a related treebank added at several weights."""

from functools import cached_property
from typing import Any

from arcsweep.results.sweep import Borrowed, SweepResult
from arcsweep.results.tables import Table
from arcsweep.treebank import Treebank
from platform.sweep.engine.journal import Result
from platform.sweep.engine.steps import Steps, Wait
from platform.sweep.experiments.base import Experiment, Plan
from platform.sweep.experiments.borrowed_start import started_dataset
from platform.sweep.experiments.fine_tuning import tuned_dataset
from platform.sweep.experiments.parsers import Parsers
from platform.sweep.experiments.running import RunningSweep
from platform.sweep.results.choice import grouped
from platform.sweep.results.printing import columns, with_margin
from platform.sweep.search.lengths import sharing_round
from platform.sweep.search.parsers import parser_job, usual_trial_seconds
from trainables.dataset import Dataset, with_related
from trainables.parser import FitParser

TIME_SHARE = 1


class Borrowing(Experiment):
    """Tries each weight, which is the number of related words that are added for each word of the corpus."""

    needs = frozenset({"parsers", "fine-tuned parsers"})
    gives = frozenset({"parsers"})

    def is_wanted(self) -> bool:
        return bool(self.spec.inputs.related) and not self.spec.settings.refit

    def plan(self) -> Plan:
        datasets = self._datasets_with_related()
        weights = [0, *self._weights]
        listed = ", ".join(f"{also:g}" for also in weights)
        return Plan(
            datasets=datasets,
            title="related treebanks",
            cost=usual_trial_seconds(self.spec) * sum(1 + also for also in self._weights),
            time_share=TIME_SHARE,
            lines=[f"Also\t{len(self._related):,} related sentences, at the weights {listed}"],
            facts={"also": weights},
        )

    def steps(self, sweep: RunningSweep) -> Steps:
        """Under a budget, the fits with more words get fewer epochs, so that they all end in time."""
        best_jobs = [result.job for result in self._best_parsers(sweep, self._plain_datasets).values()]
        jobs = [
            parser_job(self.spec, job.system, with_related(job.dataset, also), job.config)
            for also in self._weights
            for job in best_jobs
        ]
        yield from sharing_round(jobs, sweep.clock, sweep.earlier_parsers(self._datasets_with_related()))
        yield Wait()

    def report(self, sweep: RunningSweep) -> dict[str, Any]:
        best = self._best_parsers(sweep, self._plain_datasets + self._datasets_with_related())
        rows = [
            Borrowed(system=system, weight=also, key=parser.job.key, **sweep.choice.on_dev(parser))
            for (system, also), parser in best.items()
        ]
        return {"also": rows}

    def show(self, result: SweepResult) -> None:
        print("\nEach system's best parser with the related treebank. A weight is related words per own word:\n")
        rows = [
            [best.system, f"{best.weight:g}", *with_margin(best.dev, best.margins.get("dev"), result.metric)]
            for best in result.also
        ]
        Table(["System", "Weight", *columns("Dev", result.metric)], rows).print()

    @property
    def _related(self) -> Treebank:
        assert self.spec.inputs.related
        return self.spec.inputs.related.bank

    @cached_property
    def _weights(self) -> list[float]:
        """The weights above zero, up to the first that takes the whole related treebank."""
        ratio = len(self._related.heads) / len(self.spec.inputs.train.heads)
        takes_all = float(f"{ratio * 1.05:.2g}")  # It is rounded to two digits, with a margin so as not to fall short.
        return sorted({min(also, takes_all) for also in self.spec.spaces.weights if also})

    @cached_property
    def _plain_datasets(self) -> list[Dataset]:
        """The datasets of the trials at a weight of zero, which other experiments run."""
        datasets = Parsers(self.spec).plan().datasets
        if self.spec.inputs.parent:
            datasets.append(tuned_dataset(self.spec))
        if self.spec.settings.start:
            datasets.append(started_dataset(self.spec.settings.start))
        return datasets

    def _datasets_with_related(self) -> list[Dataset]:
        return [with_related(dataset, also) for dataset in self._plain_datasets for also in self._weights]

    def _best_parsers(self, sweep: RunningSweep, datasets: list[Dataset]) -> dict[tuple[str, float], Result]:
        """Return the best parser on these datasets for each system and weight, sorted by those."""
        parsers = sweep.choice.within_limits(
            result for result in sweep.choice.finished(datasets) if isinstance(result.job, FitParser)
        )
        groups = grouped(parsers, lambda result: (result.job.system, result.job.dataset.also))
        return {key: sweep.choice.best(groups[key], self.spec.domains) for key in sorted(groups)}
