"""`--repeats`: refits every winner with new seeds, to show how much of its score is luck."""

from platform.sweep.engine.steps import Steps
from platform.sweep.experiments.base import Experiment, Plan
from platform.sweep.experiments.running import RunningSweep
from platform.sweep.search.parsers import usual_trial_seconds

TIME_SHARE = 0.7  # For each new seed. An ensemble's members may have had most of the search's time.


class Repeats(Experiment):
    """Repeats each domain's winner, among all the candidates and in each group of them."""

    needs = frozenset({"parsers", "mappers", "ensembles", "students", "arms"})
    gives = frozenset({"repeats"})

    def plan(self) -> Plan:
        repeats = self.spec.request.repeats
        return Plan(
            title="the repeats",
            cost=repeats * usual_trial_seconds(self.spec),
            time_share=repeats * TIME_SHARE,
            is_extra=True,
            settles_parsers=repeats > 0,
        )

    def steps(self, sweep: RunningSweep) -> Steps:
        candidates = sweep.candidates()
        domains = self.spec.domains
        winners = [sweep.choice.winner(candidates, domain) for domain in domains if candidates]
        winners += [sweep.choice.best(group, [domain]) for group in sweep.groups().values() for domain in domains]
        return sweep.choice.repeat(winners)
