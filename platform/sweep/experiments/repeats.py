"""`--repeats`: refits every winner with new seeds, to show how much of its score is luck."""

from platform.sweep.engine.steps import Steps
from platform.sweep.experiments.base import Experiment, Plan
from platform.sweep.experiments.running import RunningSweep
from trainables.parser import FitParser


class Repeats(Experiment):
    """Repeats each domain's winner, among all the candidates and in each group of them."""

    needs = frozenset({"parsers", "mappers", "students", "arms"})
    gives = frozenset({"repeats"})

    def plan(self) -> Plan:
        return Plan(cost=FitParser.cost * self.spec.request.repeats)

    def steps(self, sweep: RunningSweep) -> Steps:
        candidates = sweep.candidates()
        domains = self.spec.domains
        winners = [sweep.choice.winner(candidates, domain) for domain in domains if candidates]
        winners += [sweep.choice.best(group, [domain]) for group in sweep.groups().values() for domain in domains]
        return sweep.choice.repeat(winners)
