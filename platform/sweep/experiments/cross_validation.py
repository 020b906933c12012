"""`--folds`: trains the cross-validated trials that may be tested or shipped again, on every sentence."""

from functools import partial
from typing import Any

from arcsweep.results.sweep import SweepResult
from arcsweep.results.tables import Table
from platform.sweep.engine.journal import Result
from platform.sweep.engine.steps import Steps, together
from platform.sweep.experiments.base import Experiment, Nominees, Plan
from platform.sweep.experiments.running import RunningSweep
from platform.sweep.results.choice import grouped
from platform.sweep.results.printing import columns, dev_and_test
from platform.sweep.search.parsers import LEADING_TRIALS, usual_trial_seconds

# What the name of a family's group of candidates begins with.
FAMILY_PREFIX = "families/"
# Its share of the time with two folds. With more, a fit on every sentence is less of a trial's cost.
TIME_SHARE = 1.5


class CrossValidation(Experiment):
    """Fits the leading trials on every sentence, and has each family's best model tested."""

    needs = frozenset({"parsers", "mappers", "ensembles", "students", "arms", "repeats"})
    gives = frozenset({"fits on every sentence"})

    def is_wanted(self) -> bool:
        return bool(self.spec.inputs.folds)

    def plan(self) -> Plan:
        count = self.spec.inputs.corpus.folds
        line = f"Folds\t{count}. Each trial is scored over them all, and the best are trained again on every sentence"
        return Plan(
            title="the best, on every sentence",
            cost=LEADING_TRIALS * usual_trial_seconds(self.spec) / count,
            time_share=TIME_SHARE / (count - 1),
            is_essential=True,
            lines=[line],
            facts={"folds": count},
        )

    def steps(self, sweep: RunningSweep) -> Steps:
        yield from sweep.choice.fit_on_all_sentences(partial(self._leaders, sweep))
        distinct = {leader.job.key: leader for leader in self._leaders(sweep)}
        yield from together(sweep.recovered(leader) for leader in distinct.values())

    def nominees(self, sweep: RunningSweep) -> Nominees:
        families = grouped(sweep.candidates(), lambda result: FAMILY_PREFIX + result.job.family)
        return Nominees(groups=families if len(families) > 1 else {})

    def report(self, sweep: RunningSweep) -> dict[str, Any]:
        families = {
            name.removeprefix(FAMILY_PREFIX): sweep.verdicts[name]
            for name in sorted(sweep.verdicts)
            if name.startswith(FAMILY_PREFIX)
        }
        return {"folds": self.spec.inputs.corpus.folds, "families": families}

    def show(self, result: SweepResult) -> None:
        metric = result.metric
        if result.families:
            print("\nThe best model of each family:\n")
            winners = [winner for family in result.families.values() for winner in family.domains.values()]
            rows = [
                [winner.family, *dev_and_test(winner, metric), f"{winner.words_per_second:,.0f}"] for winner in winners
            ]
            Table(["Family", *columns("Dev", metric), *columns("Test", metric), "Words a second"], rows).print()
        print(
            f"\nDev scores are cross-validated over {result.folds} folds, and each registered model then learnt from "
            "every sentence.\nThe winner's own dev score is optimistic, because it was chosen by that score."
        )

    def _leaders(self, sweep: RunningSweep) -> list[Result]:
        """Return every seed of each trial that can be a winner or a winner's rival, and each that is registered.

        The former are each group's best parser of each family and best mapper of each league, the winner among all
        candidates, and the spared trials.
        """
        from platform.sweep.results.aliases import contenders  # It imports MLflow, which a dry run can do without.

        choice = sweep.choice
        candidates = sweep.candidates()
        if not candidates:
            return []
        (domain,) = self.spec.domains
        leaders = [choice.winner(candidates, domain), *sweep.spared()]
        for group in (candidates, *sweep.groups().values()):
            leaders += [choice.best(alike, [domain]) for alike in grouped(group, _family_or_league).values()]
        seeds = [seed for leader in leaders for seed in choice.seeds(leader)]
        return [*seeds, *contenders(candidates, choice, domain).values(), *choice.front(candidates, domain)]


def _family_or_league(result: Result) -> object:
    return result.job.league if result.job.base else result.job.family
