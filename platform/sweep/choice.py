"""Chooses among finished trials, on their dev scores alone."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from platform.sweep.journal import Journal, Result
from platform.sweep.plan import Plan
from search_spaces.sections import TRANSITION
from trainables.job import Job, Portion


def best(results: Iterable[Result], domains: list[str]) -> Result:
    """By mean dev UAS, then LAS. A mapper beats its own parser on a tie, and the key settles the rest."""
    return max(results, key=lambda r: (r.mean(domains), r.mean(domains, "las"), r.job.stage == "mapper", r.job.key))


@dataclass(frozen=True)
class Choice:
    plan: Plan
    journal: Journal
    admits: Callable[[Job], bool] = lambda job: True

    def among(self, admits: Callable[[Job], bool]) -> "Choice":
        return replace(self, admits=lambda job: self.admits(job) and admits(job))

    @property
    def untaught(self) -> "Choice":
        """The papers' setting, where it is reported apart: in a sweep that has biaffine parsers."""
        apart = any(result.job.portion.encoder for result in self.journal.latest.values())
        return self.among(lambda job: apart and job.system == TRANSITION and not job.portion.teacher)

    @property
    def complete(self) -> list[Result]:
        """Parsers and mappers."""
        return [result for result in self.journal.latest.values() if result.complete and result.scores]

    @property
    def candidates(self) -> list[Result]:
        """What may be chosen. Refits on other seeds and subsets measure a choice, and take no part in it.

        Nor do the pupils of a teacher that was displaced when the sweep was extended.
        """
        found = [r for r in self.complete if self.admits(r.job) and r.job.portion.teacher in (None, self.plan.teacher)]
        if refit := self.plan.refit:
            return [result for result in found if result.job.key == refit[-1].key]
        return [r for r in found if r.job.seed == self.plan.request.seed and not r.job.portion.subset]

    def parser_of(self, result: Result) -> Result:
        """The same parser without a mapper."""
        return self.journal.latest[result.job.parser or result.job.key]

    def methods(self, like: Result, domains: list[str]) -> dict[str, Result]:
        """The best of each mapping method, on the parser and at the thresholds of a mapper."""
        found: dict[str, list[Result]] = {}
        for result in self.candidates:
            if like.job.parser and (result.job.parser, result.job.thresholds) == (like.job.parser, like.job.thresholds):
                found.setdefault(result.job.config["method"], []).append(result)
        return {method: best(found[method], domains) for method in sorted(found)}

    def on_curve(self, system: str, portion: Portion) -> Result | None:
        point = system, portion, self.plan.request.seed
        results = [r for r in self.complete if (r.job.system, r.job.portion, r.job.seed) == point]
        return best(results, self.plan.inputs.corpus.domains) if results else None

    def repeats(self, winner: Result) -> list[list[Job]]:
        """For each new seed, the jobs that refit a winner: its parser, then its mapper if it has one."""
        chains = []
        for seed in range(self.plan.request.seed + 1, self.plan.request.seed + 1 + self.plan.request.repeats):
            parser = self.parser_of(winner).job.but(seed=seed, until=1.0)
            chains.append([parser, winner.job.but(seed=seed, parser=parser.key)] if winner.job.parser else [parser])
        return chains

    def losers(self) -> list[Result]:
        """Trials that are nowhere the best of their kind. They can never be chosen, even if the sweep is extended."""
        kinds: dict[object, list[Result]] = {}
        for result in self.complete:
            job, config = result.job, result.job.config
            kind = (
                job.system,
                job.data,
                job.seed,
                job.parser,
                job.thresholds,
                config.get("method", config.get("min_count")),
            )
            kinds.setdefault(kind, []).append(result)
        criteria = [self.plan.inputs.corpus.domains, *([domain] for domain in self.plan.inputs.dev)]
        kept = {best(results, domains).job.key for results in kinds.values() for domains in criteria}
        kept |= {str(result.job.parser) for result in self.complete}
        return [
            result
            for result in self.complete
            if result.job.key not in kept and result.job.seed == self.plan.request.seed
        ]
