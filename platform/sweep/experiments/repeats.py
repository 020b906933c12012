"""`--repeats`: refits every winner with new seeds, to show how much of its score is luck."""

from platform.sweep.engine.steps import Steps
from platform.sweep.experiments.base import Experiment, Outline, Sweep
from trainables.parser import FitParser


class Repeats(Experiment):
    order = 50

    def outline(self) -> Outline:
        return Outline(FitParser.cost * self.spec.request.repeats)

    def steps(self, sweep: Sweep) -> Steps:
        groups = filter(None, [sweep.candidates(), *sweep.groups().values()])
        return sweep.choice.repeat(
            sweep.choice.best(group, [domain]) for group in groups for domain in self.spec.domains
        )
