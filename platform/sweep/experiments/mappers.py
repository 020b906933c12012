"""Fits mappers and their baselines to each domain's best parser, and records what the best one does to words."""

import json
import logging
import math
from collections import deque
from collections.abc import Mapping
from itertools import islice
from typing import Any

from arcsweep.corpora.folds import WHOLE
from arcsweep.errors import InputError
from arcsweep.family import capabilities
from arcsweep.mapper.config import THRESHOLDS
from platform.sweep.engine.journal import Result
from platform.sweep.engine.steps import Steps, Wait
from platform.sweep.experiments.base import Experiment, Outline, Sweep
from platform.sweep.results.choice import grouped, mapping
from platform.sweep.search.study import Study
from search_spaces.sections import TRANSITION
from trainables.dataset import Taught
from trainables.exhibits import Exhibit
from trainables.job import TrialJob
from trainables.mapper import FitMapper

FEWER_BESIDE = 5  # Beside the transition parser, for which mappers were made, another gets one in so many.

log = logging.getLogger(__name__)


class Mappers(Experiment):
    order = 20

    def check(self) -> None:
        spec, tables = self.spec, self.spec.inputs.tables
        if "mapper" in spec.settings.trials and not spec.mappings:
            some = any(table.keys for table in tables.values())
            cause = "no frequent training word has a vector" if some else "there are no vectors"
            if spec.request.task in ("mapper", "sentiment"):
                raise InputError(f"no mapper can be fitted: {cause}. Name some with --vectors.")
            log.info("No mappers will be fitted: %s. Name some with --vectors.", cause)
        for word in spec.spaces.stand_ins:
            if lacking := [name for name, table in tables.items() if table.key(word) not in table.index]:
                log.warning("The mapper's `numbers: %s` will do nothing: it has no vector in %s.", word, lacking[0])

    def outline(self) -> Outline:
        """The counts are those if one parser of each system is the best on every domain."""
        spec, mappable = self.spec, [name for name, one in self.spec.systems.items() if one.capabilities.takes_mapper]
        trials = {"mapper": sum(map(self._count, mappable)), "baseline": len(spec.spaces.baselines) * len(mappable)}
        trials = {name: count * len(spec.mappings) for name, count in trials.items()}
        repeated = "Mappers and baselines" if spec.settings.search == "grid" else "Baselines"
        note = f"\t{repeated} are repeated for each parser that is the best on some domain."
        several = any(spec.settings.trials[name] > 1 for name in mappable)
        return Outline(FitMapper.cost * sum(trials.values()), trials, [note] * (several and trials["baseline"] > 0))

    def _count(self, system: str) -> int:
        """Of one search."""
        count = self.spec.settings.trials.get("mapper", 0)
        is_beside = system != TRANSITION and TRANSITION in self.spec.systems
        return math.ceil(count / FEWER_BESIDE) if is_beside and self.spec.settings.search == "optuna" else count

    def steps(self, sweep: Sweep) -> Steps:
        asked = (one for one in sweep.choice.finished() if one.job.key in sweep.asked)  # Not a later experiment's.
        parsers = sweep.choice.fast(one for one in asked if one.job.dataset.trees == self.trees)
        yield from self.fit(sweep, parsers, "taught " * isinstance(self.trees, Taught) + "mapper")
        yield Wait()

    def fit(self, sweep: Sweep, results: list[Result], title: str) -> Steps:
        """Search the mappers of each system's best parsers among these. `title` is in the names of the studies."""
        parsers = (one for one in results if not one.job.base and capabilities(one.job.family).takes_mapper)
        parsers = (one for one in parsers if one.job.dataset.parent != "untouched")  # It keeps its own.
        systems = sorted(grouped(parsers, lambda one: one.job.system).items(), reverse=True)
        for system, own in systems:
            yield from self._fit_system(sweep, system, own, title if system == TRANSITION else f"{system} {title}")

    def _fit_system(self, sweep: Sweep, system: str, parsers: list[Result], title: str) -> Steps:
        spec, space = self.spec, self.spec.spaces.mapper
        for vectors, thresholds in spec.mappings:
            wanted = vectors, THRESHOLDS[thresholds].parser
            fitting = [one for one in parsers if (one.job.dataset.vectors, one.job.config["min_count"]) == wanted]
            chosen = {domain: sweep.choice.best(fitting, [domain]).job for domain in spec.domains if fitting}
            distinct = {job.key: job for job in chosen.values()}.values()
            yield from (FitMapper.on(job, config, thresholds) for job in distinct for config in spec.spaces.baselines)
            if chosen and spec.settings.search == "optuna":
                names = [f"{title} {domain} {vectors} {thresholds}" for domain in chosen]
                yield from self._optuna(sweep, chosen, thresholds, names, self._count(system))
            elif chosen:
                for point in islice(space.grid(), self._count(system)):
                    if sweep.is_late("mappers"):
                        break
                    yield from (FitMapper.on(job, space.complete(point), thresholds) for job in distinct)

    def _optuna(
        self, sweep: Sweep, parsers: Mapping[str, TrialJob], thresholds: str, names: list[str], count: int
    ) -> Steps:
        """Each domain has a study. They propose in turn, each for its own best parser, and all are told every result.

        They are told the gain over the same parser unmapped, which compares across parsers. One batch is asked for
        ahead of the one being waited for, so that no worker stands idle.
        """
        settings, domains = self.spec.settings, self.spec.domains
        studies = {
            domain: Study(name, self.spec.spaces.mapper, settings.request.seed + number, sweep.studies, not number)
            for number, (domain, name) in enumerate(zip(domains, names, strict=True))
        }

        def tell(batch: list[TrialJob]) -> Steps:
            yield Wait(batch)
            for result in sweep.choice.journal.successes(batch):
                parser = sweep.choice.parser_of(result)
                for domain, study in studies.items():
                    mapped, bare = (one.mean([domain], settings.request.metric) for one in (result, parser))
                    study.tell(result.job, mapped - bare)

        asked = deque[list[TrialJob]]()
        for first in range(0, count, settings.batch):
            if len(asked) == 2:
                yield from tell(asked.popleft())
            if sweep.is_late("mappers"):
                break
            turns = [domains[number % len(domains)] for number in range(first, min(first + settings.batch, count))]
            asked.append([FitMapper.on(parsers[domain], studies[domain].ask(), thresholds) for domain in turns])
            yield from asked[-1]
        for batch in asked:
            yield from tell(batch)

    def report(self, sweep: Sweep) -> dict[str, Any]:
        """Writes `exhibits.json`, of the network that is best over all domains, or of a baseline if none ran."""
        if mappers := [one for one in mapping(sweep.candidates()) if not isinstance(one.job.dataset.trees, Taught)]:
            mappers = [one for one in mappers if one.job.system == TRANSITION] or mappers  # As in the paper.
            shown = sweep.choice.best(
                [one for one in mappers if one.job.variant == "network"] or mappers, self.spec.domains
            )
            fold = next(iter(self.spec.inputs.folds), WHOLE)  # A model of every sentence has no unseen words.
            data = sweep.datasets.shared[sweep.choice.folds.part(shown.job, fold).data]
            job = Exhibit(sweep.examiner.recipe(shown, fold=fold), data, self.spec.domains)
            found = sweep.datasets.capacity.submit(job).result() | {"key": shown.job.key}
            (sweep.examiner.folder / "exhibits.json").write_text(json.dumps(found), encoding="utf-8")
        return {}
