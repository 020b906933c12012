"""`--folds`: trains the cross-validated trials that may be tested or shipped again, on every sentence."""

from functools import partial
from typing import Any

from arcsweep.results.sweep import SweepResult
from platform.cli import print_table
from platform.sweep.engine.journal import Result
from platform.sweep.engine.steps import Steps, together
from platform.sweep.experiments.base import Experiment, Outline, Sweep
from platform.sweep.results.choice import grouped
from platform.sweep.results.printing import columns, dev_and_test

FAMILY = "families/"  # It begins the name of a family's group.


class CrossValidation(Experiment):
    order = 90

    def is_wanted(self) -> bool:
        return bool(self.spec.inputs.folds)

    def outline(self) -> Outline:
        count = self.spec.inputs.corpus.folds
        line = f"Folds\t{count}. Each trial is scored over them all, and the best are trained again on every sentence"
        return Outline(lines=[line], facts={"folds": count})

    def steps(self, sweep: Sweep) -> Steps:
        yield from sweep.choice.refit(partial(self._leaders, sweep))
        yield from together(map(sweep.recovered, {one.job.key: one for one in self._leaders(sweep)}.values()))

    def _leaders(self, sweep: Sweep) -> list[Result]:
        """Each group's best parser of each family, and best mapping of each method. Winners and rivals are such."""
        kinds = (grouped(group, _kind).values() for group in [sweep.candidates(), *sweep.groups().values()])
        leaders = [sweep.choice.best(kind, self.spec.domains) for group in kinds for kind in group] + sweep.spared()
        return [seed for leader in leaders for seed in sweep.choice.seeds(leader)]

    def groups(self, sweep: Sweep) -> dict[str, list[Result]]:
        families = grouped(sweep.candidates(), lambda one: FAMILY + one.job.family)
        return families if len(families) > 1 else {}

    def report(self, sweep: Sweep) -> dict[str, Any]:
        families = {name.removeprefix(FAMILY): one for name, one in sweep.verdicts.items() if name.startswith(FAMILY)}
        return {"folds": self.spec.inputs.corpus.folds, "families": dict(sorted(families.items()))}

    def show(self, result: SweepResult) -> None:
        if result.families:
            print("\nThe best model of each family:\n")
            winners = [one for family in result.families.values() for one in family.domains.values()]
            rows = [[one.family, *dev_and_test(one), f"{one.words_per_second:,.0f}"] for one in winners]
            print_table(["Family", *columns("Dev"), *columns("Test"), "Words a second"], rows)
        print(
            f"\nDev scores are cross-validated over {result.folds} folds, and each registered model then learnt from "
            "every sentence.\nThe winner's own dev score is optimistic, because it was chosen by that score."
        )


def _kind(result: Result) -> object:
    return result.job.league if result.job.base else result.job.family
