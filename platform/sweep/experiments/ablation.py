"""`--arms KEY`: an ablation. An arm is one value of each key, and its best parser is tested with its best mapper."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from math import prod
from statistics import fmean
from typing import Any, cast

from arcsweep.errors import InputError, unknown_name
from arcsweep.evaluation.scoring import Tally, added, pool
from arcsweep.evaluation.significance import INTERVAL_SAMPLES, Comparison, bootstrap, spread
from arcsweep.results.sweep import ResultPart, Scores, Spread, SweepResult
from platform.cli import print_table
from platform.sweep.engine.journal import Result
from platform.sweep.engine.steps import Steps, Wait, together
from platform.sweep.experiments.base import Experiment, Outline, Sweep
from platform.sweep.experiments.mappers import Mappers
from platform.sweep.experiments.parsers import parser_job
from platform.sweep.results.choice import grouped, mapping
from platform.sweep.results.printing import MARGIN, columns, with_margin
from platform.sweep.results.verdicts import METRICS
from search_spaces.sections import COMPACT, section_of
from trainables.dataset import Taught
from trainables.parser import FitParser

MOST_ARMS = 100

log = logging.getLogger(__name__)


class Arm(ResultPart, frozen=True):
    """Test scores are over all domains pooled, and all scores are means over the seeds. A gain is that of mapping."""

    factors: dict[str, Any]
    key: str
    method: str | None  # Of its mapper.
    seeds: int
    dev: Scores
    test: Scores | None = None
    unmapped_test: Scores | None = None
    margins: dict[str, Scores] = {}
    gain: float | None = None
    interval: tuple[float, float] | None = None
    gain_over_seeds: Spread | None = None
    against_first: Comparison | None = None  # Its test UAS less the first arm's.

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


@dataclass(frozen=True)
class Factor:
    section: str  # Of the search space. It is empty for a section that is a list, and for `system`.
    key: str
    values: tuple[Any, ...]

    @property
    def is_mappers(self) -> bool:
        return self.section == "mapper" or self.key == "thresholds"


def _rounded(value: Any) -> Any:
    """Optuna's third step of 0.1 is not quite 0.3."""
    return float(f"{value:.10g}") if isinstance(value, float) else value


def _arms(factors: Iterable[Factor]) -> Iterable[tuple[Any, ...]]:
    return product(*(map(_rounded, factor.values) for factor in factors))


class Ablation(Experiment):
    order = 40

    def is_wanted(self) -> bool:
        return bool(self.spec.request.arms)

    def check(self) -> None:
        if self.spec.request.sizes or self.spec.settings.refit:
            raise InputError("--arms compares the trials of a search. Leave it out, or --sizes and --refit.")
        if len({factor.section for factor in self._factors.values()} - {"mapper", "tagger", ""}) > 1:
            raise InputError("--arms: no trial has keys of two systems. Name those of one, or use --arms system.")
        if (count := self._count) > MOST_ARMS:
            raise InputError(f"--arms gives {count:,} arms, and the limit is {MOST_ARMS}. Name fewer keys or values.")

    @property
    def _count(self) -> int:
        return prod(len(factor.values) for factor in self._factors.values())

    @cached_property
    def _factors(self) -> dict[str, Factor]:
        """By the names that the user gave. One may leave out its section if no other section searches that key."""
        spec, factors = self.spec, {}
        known = [Factor("", "system", tuple(spec.systems)), Factor("", "vectors", tuple(spec.inputs.tables))]
        spaces = {section_of(name): system.space for name, system in spec.systems.items()}
        if spec.mappings:
            known.append(Factor("", "thresholds", tuple(spec.spaces.thresholds)))
            spaces["mapper"] = spec.spaces.mapper
        for key in dict(spec.spaces.taggers[0]):
            known.append(Factor("tagger", key, tuple(dict.fromkeys(getattr(one, key) for one in spec.spaces.taggers))))
        known += [Factor(name, key, tuple(space.values(key))) for name, space in spaces.items() for key in space.keys]
        searched = {f"{one.section}.{one.key}".lstrip("."): one for one in known if len(one.values) != 1}
        for name in spec.request.arms:
            matches = [name] if name in searched else [full for full, one in searched.items() if one.key == name]
            matches = [full for full in matches if searched[full].section != COMPACT] or matches  # As scripts expect.
            if len(matches) != 1:
                raise InputError(f"--arms: {unknown_name('searched key', name, matches or searched)}")
            if not (factor := searched[matches[0]]).values or self._is_free(factor, spaces):
                raise InputError(f"--arms {name}: Optuna may pick any value in its range. List some, or give a `step`.")
            factors[name] = factor
        return factors

    def _is_free(self, factor: Factor, spaces: dict[str, Any]) -> bool:
        """Whether Optuna may draw any value in the factor's range. It keeps to a `step`, but ignores `points`."""
        given = spaces[factor.section].keys[factor.key] if factor.section in spaces else []
        return self.spec.settings.search == "optuna" and not (isinstance(given, list) or given.step)

    def outline(self) -> Outline:
        count, request = self._count, self.spec.request
        line = f"Arms\t{count}, by {', '.join(self._factors)}. Seeds for each: {1 + request.repeats}"
        mappers = Mappers(self.spec).outline().cost * (not all(one.is_mappers for one in self._factors.values()))
        lines = [line, *["\tMappers are searched again on each arm's best parser."] * bool(mappers)]
        return Outline(count * (FitParser.cost * request.repeats + mappers), lines=lines)

    def _value(self, sweep: Sweep, result: Result, factor: Factor) -> Any:
        """A trial's value for a factor, or `...` if it has none, as a parser has none for a mapper's key."""
        job, tagger = result.job, result.job.dataset.tagger
        sections = {"": job.params(), section_of(job.system): sweep.choice.parser_of(result).job.config}
        methods = self.spec.spaces.mapper.keys.get("method", ["network"])  # A baseline ignores the network's keys.
        sections["mapper"] = job.config if job.base and job.variant in cast(list[str], methods) else {}
        sections["tagger"] = {} if tagger is None else dict(self.spec.spaces.taggers[tagger])
        return _rounded(sections.get(factor.section, {}).get(factor.key, ...))

    def _groups(self, sweep: Sweep, factors: list[Factor]) -> dict[tuple[Any, ...], list[Result]]:
        """The trials on gold trees at each combination of values that has any, in the order of the space."""
        trials = [one for one in sweep.candidates() if not isinstance(one.job.dataset.trees, Taught)]
        trials = [one for one in trials if not one.job.dataset.is_borrowing]
        found = grouped(trials, lambda result: tuple(self._value(sweep, result, factor) for factor in factors))
        return {values: found[values] for values in _arms(factors) if values in found}

    def _winners(self, sweep: Sweep) -> dict[tuple[Any, ...], Result]:
        """An arm's best mapper is taken even if its parser is better without, so that a loss shows too."""
        winners, domains = {}, self.spec.domains
        for values, trials in self._groups(sweep, list(self._factors.values())).items():
            family = sweep.choice.best(trials, domains).job.family
            mappers = [one for one in mapping(trials) if one.job.family == family]
            winners[values] = sweep.choice.best(mappers or trials, domains)
        return winners

    def _parsers(self, sweep: Sweep) -> list[list[Result]]:
        """For each combination of the parsers' factors, the best parser for each table of vectors and each τp."""
        factors = [factor for factor in self._factors.values() if not factor.is_mappers]
        groups = ([one for one in trials if not one.job.base] for trials in self._groups(sweep, factors).values())
        kinds = (
            grouped(one, lambda r: (r.job.system, r.job.dataset.vectors, r.job.config.get("min_count")))
            for one in groups
        )
        best = partial(sweep.choice.best, domains=self.spec.domains)
        return [list(map(best, kind.values())) for kind in kinds] if factors else []

    def spared(self, sweep: Sweep) -> list[Result]:
        return [*self._winners(sweep).values(), *(parser for group in self._parsers(sweep) for parser in group)]

    def steps(self, sweep: Sweep) -> Steps:
        yield from self._fill_in(sweep, [factor for factor in self._factors.values() if not factor.is_mappers], False)
        groups, mappers = self._parsers(sweep), Mappers(self.spec)
        yield from together(sweep.recovered(parser) for group in groups for parser in group)
        yield from together(mappers.fit(sweep, group, f"arm {number} mapper") for number, group in enumerate(groups, 1))
        yield from self._fill_in(sweep, list(self._factors.values()), True)
        yield from together(sweep.recovered(winner) for winner in self._winners(sweep).values())
        yield from sweep.choice.repeat(self._winners(sweep).values())

    def _fill_in(self, sweep: Sweep, factors: list[Factor], is_mapper: bool) -> Steps:
        """An arm that the search did not try gets the config of the best parser or mapper, with the arm's values."""
        keys = [one for one in factors if one.section not in ("", "tagger") and (one.section == "mapper") == is_mapper]
        others = [factor for factor in factors if factor not in keys]
        tried, near = self._groups(sweep, factors), self._groups(sweep, others)
        for arm in (dict(zip(factors, values, strict=True)) for values in _arms(factors) if values not in tried):
            trials = [one for one in near.get(tuple(map(arm.get, others)), []) if bool(one.job.base) == is_mapper]
            if keys and (trials := [one for one in trials if self._value(sweep, one, keys[0]) is not ...]):
                job = sweep.choice.best(trials, self.spec.domains).job
                config = job.config | {factor.key: arm[factor] for factor in keys}
                yield (
                    job.but(config=config) if is_mapper else parser_job(self.spec, job.system, job.dataset, {}, config)
                )
        yield Wait()

    def report(self, sweep: Sweep) -> dict[str, Any]:
        winners, arms, totals = self._winners(sweep), [], list[Tally]()
        for values in _arms(self._factors.values()):
            if values not in winners:
                factors = ", ".join(f"{name} = {value}" for name, value in zip(self._factors, values, strict=True))
                log.warning("No finished trial has %s. Its trials failed, or were not run in time.", factors)
        for number, (values, winner) in enumerate(winners.items(), 1):
            seeds = sweep.choice.seeds(winner)
            dev = {metric: fmean(one.mean(self.spec.domains, metric) for one in seeds) for metric in METRICS}
            figures: dict[str, Any] = {"method": winner.job.variant if winner.job.base else None}
            figures["margins"] = sweep.choice.on_dev(winner)["margins"]
            if tests := self._test(sweep, seeds, f"arms/{number}/{{}}"):
                totals.append(added(tests))
                figures["test"], figures["margins"]["test"] = totals[-1].scores(), totals[-1].margins()
                if number > 1 and totals[-1].words.sum() == totals[0].words.sum():  # They have as many seeds.
                    figures["against_first"] = bootstrap(totals[-1], totals[0], INTERVAL_SAMPLES)
            if tests and winner.job.base:
                bare = self._test(sweep, list(map(sweep.choice.parser_of, seeds)), f"arms/{number}/{{}}.unmapped")
                found = bootstrap(totals[-1], added(bare), INTERVAL_SAMPLES)
                gains = [
                    ours.scores()["uas"] - theirs.scores()["uas"] for ours, theirs in zip(tests, bare, strict=True)
                ]
                figures |= {"unmapped_test": added(bare).scores(), "gain_over_seeds": spread(gains)}
                figures |= {"gain": found.gain, "interval": (found.low, found.high)}
            factors_of = dict(zip(self._factors, values, strict=True))
            arms.append(Arm(factors=factors_of, key=winner.job.key, seeds=len(seeds), dev=dev, **figures).as_json())
        return {"ablation": arms}

    def _test(self, sweep: Sweep, seeds: list[Result], name: str) -> list[Tally]:
        """For each seed, over all domains pooled. `name` has a place for the domain and the seed."""
        domains = list(filter(sweep.examiner.may_test, self.spec.domains))
        tests = [[sweep.examiner.predict(r, d, name.format(f"{d}.{r.job.seed}")) for d in domains] for r in seeds]
        return [pool([test.tally() for test in seed]) for seed in tests if seed]

    def show(self, result: SweepResult) -> None:
        def row(arm: Arm) -> list[object]:
            scores = with_margin(arm.dev, arm.margins.get("dev"))
            scores += with_margin(arm.test, arm.margins.get("test"), arm.unmapped_test)
            gain = f"{arm.gain:+.2f} ({arm.interval[0]:+.2f} to {arm.interval[1]:+.2f})" if arm.interval else ""
            first = MARGIN.format(arm.against_first) if arm.against_first else ""
            return [*arm.factors.values(), arm.method or "", arm.seeds, *scores, gain, first]

        print("\nEach arm's best trial on dev. Test scores are unmapped → mapped, over all domains pooled:\n")
        figures = [
            "Mapper",
            "Seeds",
            *columns("Dev"),
            *columns("Test"),
            "Gain from mapping",
            "UAS less the first arm's",
        ]
        print_table([*self._factors, *figures], [row(Arm(**arm)) for arm in dict(result)["ablation"]])
        print("\nScores are means over the seeds. Intervals are 95%, from a paired bootstrap over test passages.")
