"""`--arms KEY`: an ablation. An arm is one value of each key, and its best parser is tested with its best mapper."""

import logging
from functools import cached_property
from math import prod
from statistics import fmean
from typing import Any

from arcsweep.errors import InputError
from arcsweep.evaluation.metrics import with_attachment
from arcsweep.evaluation.scoring import Tally, added, pool
from arcsweep.evaluation.significance import INTERVAL_SAMPLES, Comparison, bootstrap, spread
from arcsweep.results.sweep import ResultPart, Scores, Spread, SweepResult
from arcsweep.results.tables import Cell, Table, format_gain, format_interval
from platform.sweep.engine.journal import Result
from platform.sweep.engine.steps import Steps, Wait, together
from platform.sweep.experiments.base import Experiment, Nominees, Plan
from platform.sweep.experiments.factors import NO_VALUE, Factor, FactorValues, combinations, named_factors
from platform.sweep.experiments.mappers import Mappers
from platform.sweep.experiments.running import RunningSweep
from platform.sweep.results.choice import grouped, real_mappers
from platform.sweep.results.printing import columns, gain_with_interval, with_margin
from platform.sweep.search.parsers import parser_job, usual_trial_seconds

MOST_ARMS = 100
TIME_SHARE = 0.5  # For each seed of the arms.

log = logging.getLogger(__name__)


class Arm(ResultPart, frozen=True):
    """One arm's entry in the result. Scores are means over the seeds, and test scores are over all domains pooled."""

    # Its value of each factor, by the name that `--arms` gave.
    factors: dict[str, Any]
    # The key of its best trial.
    key: str
    # The method of its mapper, if it has one.
    method: str | None
    seeds: int
    dev: Scores
    test: Scores | None = None
    unmapped_test: Scores | None = None
    margins: dict[str, Scores] = {}
    # The gain in test UAS from mapping.
    gain: float | None = None
    # The 95% interval of that gain.
    interval: tuple[float, float] | None = None
    gain_over_seeds: Spread | None = None
    # Its test UAS less the first arm's.
    against_first: Comparison | None = None


class Ablation(Experiment):
    """Makes sure that every arm has a parser and mappers, and then tests the best trial of each."""

    needs = frozenset({"parsers", "mappers", "students"})
    gives = frozenset({"arms"})

    def is_wanted(self) -> bool:
        return bool(self.spec.request.arms)

    def check(self) -> None:
        if self.spec.request.sizes or self.spec.settings.refit:
            raise InputError("--arms compares the trials of a search. Leave it out, or --sizes and --refit.")
        if len({factor.section for factor in self._parser_factors if factor.is_in_config}) > 1:
            raise InputError("--arms: no trial has keys of two systems. Name those of one, or use --arms system.")
        if self._arm_count > MOST_ARMS:
            raise InputError(
                f"--arms gives {self._arm_count:,} arms, and the limit is {MOST_ARMS}. Name fewer keys or values."
            )

    def plan(self) -> Plan:
        repeats = self.spec.request.repeats
        lines = [f"Arms\t{self._arm_count}, by {', '.join(self._named)}. Seeds for each: {1 + repeats}"]
        mappers_cost = Mappers(self.spec).plan().cost if self._parser_factors else 0
        if mappers_cost:
            lines.append("\tMappers are searched again on each arm's best parser.")
        cost = self._arm_count * (usual_trial_seconds(self.spec) * repeats + mappers_cost)
        return Plan(
            title="arms",
            cost=cost,
            time_share=TIME_SHARE * (1 + repeats),
            is_extra=True,
            settles_parsers=True,
            lines=lines,
        )

    def steps(self, sweep: RunningSweep) -> Steps:
        yield from self._fill_in(sweep, self._parser_factors, of_mappers=False)
        arms = self._best_parsers(sweep)
        yield from together(sweep.recovered(parser) for parsers in arms for parser in parsers)
        mappers = Mappers(self.spec)
        yield from together(
            mappers.search(sweep, parsers, f"arm {number} mapper") for number, parsers in enumerate(arms, 1)
        )
        yield from self._fill_in(sweep, self._factors, of_mappers=True)
        yield from together(sweep.recovered(winner) for winner in self._winners(sweep).values())
        yield from sweep.choice.repeat(self._winners(sweep).values())

    def nominees(self, sweep: RunningSweep) -> Nominees:
        parsers = [parser for arm in self._best_parsers(sweep) for parser in arm]
        return Nominees(spared=[*self._winners(sweep).values(), *parsers])

    def report(self, sweep: RunningSweep) -> dict[str, Any]:
        winners = self._winners(sweep)
        for values in combinations(self._factors):
            if values not in winners:
                listed = ", ".join(f"{name} = {value}" for name, value in self._by_name(values).items())
                log.warning("No finished trial has %s. Its trials failed, or were not run in time.", listed)
        metric = self.spec.request.metric
        arms = []
        first_total = None
        for number, (values, winner) in enumerate(winners.items(), 1):
            seeds = sweep.choice.seeds(winner)
            fields = self._dev_fields(sweep, seeds)
            tests = self._test(sweep, seeds, number)
            if tests:
                total = added(tests)
                fields["test"] = total.scores(metric)
                fields["margins"]["test"] = total.margins(metric)
                if first_total is None:
                    first_total = total
                elif total.words.sum() == first_total.words.sum():  # The two arms have as many seeds.
                    fields["against_first"] = bootstrap(total, first_total, INTERVAL_SAMPLES)
            if tests and winner.job.base:
                parsers = [sweep.choice.parser_of(seed) for seed in seeds]
                fields |= _gain_fields(tests, self._test(sweep, parsers, number, ".unmapped"), metric)
            arms.append(Arm(factors=self._by_name(values), **fields))
        return {"ablation": [arm.model_dump(mode="json") for arm in arms]}

    def show(self, result: SweepResult) -> None:
        print("\nEach arm's best trial on dev. Test scores are unmapped → mapped, over all domains pooled:\n")
        headings = [*self._named, "Mapper", "Seeds", *columns("Dev", result.metric), *columns("Test", result.metric)]
        headings += ["Gain from mapping", "UAS less the first arm's"]
        Table(headings, [_row(Arm(**arm), result.metric) for arm in dict(result)["ablation"]]).print()
        print("\nScores are means over the seeds. Intervals are 95%, from a paired bootstrap over test passages.")

    @cached_property
    def _named(self) -> dict[str, Factor]:
        return named_factors(self.spec)

    @property
    def _factors(self) -> list[Factor]:
        return list(self._named.values())

    @property
    def _parser_factors(self) -> list[Factor]:
        return [factor for factor in self._factors if not factor.is_of_mappers]

    @property
    def _arm_count(self) -> int:
        return prod(len(factor.values) for factor in self._factors)

    def _by_name(self, values: FactorValues) -> dict[str, Any]:
        return dict(zip(self._named, values, strict=True))

    def _trials_by_values(self, sweep: RunningSweep, factors: list[Factor]) -> dict[FactorValues, list[Result]]:
        """Group the trials on the corpus's own trees by their values of some factors, in the space's order."""
        untaught = [result for result in sweep.candidates() if not result.job.dataset.is_taught]
        trials = [result for result in untaught if not result.job.dataset.is_borrowing]
        groups = grouped(trials, lambda result: tuple(factor.value_in(result, sweep.choice) for factor in factors))
        return {values: groups[values] for values in combinations(factors) if values in groups}

    def _winners(self, sweep: RunningSweep) -> dict[FactorValues, Result]:
        """Return each arm's best trial. That is a mapper even if its parser is better without, so that a loss shows."""
        winners = {}
        for values, trials in self._trials_by_values(sweep, self._factors).items():
            family = sweep.choice.best(trials, self.spec.domains).job.family
            mappers = [result for result in real_mappers(trials) if result.job.family == family]
            winners[values] = sweep.choice.best(mappers or trials, self.spec.domains)
        return winners

    def _best_parsers(self, sweep: RunningSweep) -> list[list[Result]]:
        """For each combination of the parsers' factors, return the best parser of each system, vectors and τp."""
        if not self._parser_factors:
            return []
        arms = []
        for trials in self._trials_by_values(sweep, self._parser_factors).values():
            parsers = [result for result in trials if not result.job.base]
            alike = grouped(parsers, _system_vectors_and_min_count)
            arms.append([sweep.choice.best(group, self.spec.domains) for group in alike.values()])
        return arms

    def _fill_in(self, sweep: RunningSweep, factors: list[Factor], of_mappers: bool) -> Steps:
        """Run a trial for each combination of values that the search did not try.

        It takes the config of the best trial that differs only in keys that can be set, and sets those.

        Args:
            sweep: The sweep.
            factors: The factors whose combinations are wanted.
            of_mappers: Whether the keys to set are the mappers', or else the parsers'.
        """
        settable = [factor for factor in factors if factor.is_in_config and factor.is_of_mappers == of_mappers]
        held = [factor for factor in factors if factor not in settable]
        tried = self._trials_by_values(sweep, factors)
        near = self._trials_by_values(sweep, held)
        missing = [values for values in combinations(factors) if values not in tried] if settable else []
        for values in missing:
            value_of = dict(zip(factors, values, strict=True))
            starts = [
                result
                for result in near.get(tuple(value_of[factor] for factor in held), [])
                if bool(result.job.base) == of_mappers and settable[0].value_in(result, sweep.choice) is not NO_VALUE
            ]
            if not starts:
                continue
            job = sweep.choice.best(starts, self.spec.domains).job
            config = job.config | {factor.key: value_of[factor] for factor in settable}
            yield job.but(config=config) if of_mappers else parser_job(self.spec, job.system, job.dataset, config)
        yield Wait()

    def _dev_fields(self, sweep: RunningSweep, seeds: list[Result]) -> dict[str, Any]:
        """Return the fields of an `Arm` that need no test data. `seeds` holds its best trial, and then its repeats."""
        winner = seeds[0]
        metrics = with_attachment(self.spec.request.metric)
        return {
            "key": winner.job.key,
            "method": winner.job.variant if winner.job.base else None,
            "seeds": len(seeds),
            "dev": {metric: fmean(seed.mean(self.spec.domains, metric) for seed in seeds) for metric in metrics},
            "margins": sweep.choice.on_dev(winner)["margins"],
        }

    def _test(self, sweep: RunningSweep, seeds: list[Result], arm_number: int, suffix: str = "") -> list[Tally]:
        """Return each seed's test counts, over all domains pooled. There are none if no domain may be tested."""
        domains = [domain for domain in self.spec.domains if sweep.examiner.may_test(domain)]
        if not domains:
            return []
        # All the predictions are asked for before any is read, so that they can be made side by side.
        by_seed = [
            [
                sweep.examiner.predict(seed, domain, f"arms/{arm_number}/{domain}.{seed.job.seed}{suffix}")
                for domain in domains
            ]
            for seed in seeds
        ]
        return [pool([prediction.tally() for prediction in predictions]) for predictions in by_seed]


def _system_vectors_and_min_count(result: Result) -> tuple[str, str, int | None]:
    return result.job.system, result.job.dataset.vectors, result.job.config.get("min_count")


def _gain_fields(mapped: list[Tally], unmapped: list[Tally], metric: str) -> dict[str, Any]:
    """Return the fields of an `Arm` that say what mapping gained, from each seed's test counts with and without it."""
    comparison = bootstrap(added(mapped), added(unmapped), INTERVAL_SAMPLES)
    gains = [after.scores()["uas"] - before.scores()["uas"] for after, before in zip(mapped, unmapped, strict=True)]
    return {
        "unmapped_test": added(unmapped).scores(metric),
        "gain": comparison.gain,
        "interval": (comparison.low, comparison.high),
        "gain_over_seeds": spread(gains),
    }


def _row(arm: Arm, metric: str) -> list[Cell]:
    dev = with_margin(arm.dev, arm.margins.get("dev"), metric)
    test = with_margin(arm.test, arm.margins.get("test"), metric, arm.unmapped_test)
    gain = f"{format_gain(arm.gain)} ({format_interval(*arm.interval)})" if arm.interval else ""
    against_first = gain_with_interval(arm.against_first) if arm.against_first else ""
    values = [str(value) for value in arm.factors.values()]  # The table would round a float.
    return [*values, arm.method or "", arm.seeds, *dev, *test, gain, against_first]
