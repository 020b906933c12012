"""`--also`: trains each system's best configuration again, with a related treebank added at several weights."""

from functools import cached_property
from typing import Any

from arcsweep.results.sweep import Borrowed, SweepResult
from platform.cli import print_table
from platform.sweep.engine.datasets import weight
from platform.sweep.engine.journal import Result
from platform.sweep.engine.steps import Steps, Wait
from platform.sweep.experiments.base import Experiment, Outline, Sweep
from platform.sweep.experiments.fine_tuning import tuned_dataset
from platform.sweep.experiments.parsers import SHARE_OF_TIME, Parsers, parser_job
from platform.sweep.results.choice import grouped
from platform.sweep.results.printing import columns, with_margin
from trainables.dataset import Dataset
from trainables.parser import FitParser


class Borrowing(Experiment):
    order = 15

    def is_wanted(self) -> bool:
        return bool(self.spec.inputs.related) and not self.spec.settings.refit

    @cached_property
    def _weights(self) -> list[float]:
        """Those above zero, up to the first that takes the whole related treebank."""
        inputs = self.spec.inputs
        assert inputs.related
        whole = float(f"{len(inputs.related.bank.heads) / len(inputs.train.heads) * 1.05:.2g}")
        return sorted({min(one, whole) for one in self.spec.spaces.weights if one})

    @cached_property
    def _plain(self) -> list[Dataset]:
        """Those of the trials at a weight of zero."""
        return [*Parsers(self.spec).datasets(), *[tuned_dataset(self.spec)] * bool(self.spec.inputs.parent)]

    def datasets(self) -> list[Dataset]:
        return [one.model_copy(update={"also": also}) for one in self._plain for also in self._weights]

    def outline(self) -> Outline:
        assert self.spec.inputs.related
        size, weights = len(self.spec.inputs.related.bank), [0, *self._weights]
        line = f"Also\t{size:,} related sentences, at the weights {', '.join(f'{one:g}' for one in weights)}"
        cost = FitParser.cost * sum(weight(self.spec, one) for one in self.datasets())
        return Outline(cost, lines=[line], facts={"also": weights})

    def _parsers(self, sweep: Sweep, datasets: list[Dataset]) -> dict[tuple[str, float], Result]:
        """The best for each system and weight."""
        parsers = sweep.choice.fast(one for one in sweep.choice.finished(datasets) if not one.job.base)
        kinds = grouped(parsers, lambda one: (one.job.system, one.job.dataset.also or 0))
        return {kind: sweep.choice.best(kinds[kind], self.spec.domains) for kind in sorted(kinds)}

    def steps(self, sweep: Sweep) -> Steps:
        jobs = [result.job for result in self._parsers(sweep, self._plain).values()]
        for also in self._weights:
            if also != self._weights[0] and sweep.is_late("weights", SHARE_OF_TIME):
                break
            for job in jobs:
                yield parser_job(self.spec, job.system, job.dataset.model_copy(update={"also": also}), {}, job.config)
        yield Wait()

    def report(self, sweep: Sweep) -> dict[str, Any]:
        best = self._parsers(sweep, self._plain + self.datasets())
        rows = [
            Borrowed(system=system, weight=also, key=one.job.key, **sweep.choice.on_dev(one))
            for (system, also), one in best.items()
        ]
        return {"also": rows}

    def show(self, result: SweepResult) -> None:
        print("\nEach system's best parser with the related treebank. A weight is related words per own word:\n")
        rows = [[one.system, f"{one.weight:g}", *with_margin(one.dev, one.margins.get("dev"))] for one in result.also]
        print_table(["System", "Weight", *columns("Dev")], rows)
