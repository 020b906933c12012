"""Fits mappers and their baselines to each domain's best parser, and records what the best one does to words."""

import json
import logging
import math
from dataclasses import dataclass
from typing import Any

from arcsweep.corpora.folds import WHOLE
from arcsweep.errors import InputError
from arcsweep.family import capabilities
from arcsweep.mapper.config import THRESHOLDS
from platform.sweep.engine.journal import Result
from platform.sweep.engine.steps import Steps, Wait
from platform.sweep.experiments.base import Experiment, Plan
from platform.sweep.experiments.running import RunningSweep
from platform.sweep.results.choice import grouped, real_mappers
from platform.sweep.search.mappers import MapperSearch
from platform.sweep.spec.costs import fits_in_a_trial, workload_of
from search_spaces.catalogue import catalogue
from trainables.dataset import GOLD, FreshDataset, Taught, Trees, UntouchedDataset
from trainables.exhibits import Exhibit
from trainables.mapper import usual_mapper_seconds

# Mappers were made for the reference parser. Beside it, Optuna gives another system this many times fewer.
FEWER_BESIDE_REFERENCE = 5
_USUAL_WHILE_GAINING = 16  # About how many mappers a search tries before it finds that they have stopped gaining.

log = logging.getLogger(__name__)


@dataclass
class Mappers(Experiment):
    """The search of mappers, for the parsers that learnt from `trees`. Teaching runs it a second time."""

    needs = frozenset({"parsers"})
    gives = frozenset({"mappers"})

    trees: Trees = GOLD

    def check(self) -> None:
        spec = self.spec
        tables = spec.inputs.tables
        if "mapper" in spec.settings.trials and not spec.mappings:
            has_vectors = any(table.keys for table in tables.values())
            cause = "no frequent training word has a vector" if has_vectors else "there are no vectors"
            if spec.request.asks_for_mappers:
                raise InputError(f"no mapper can be fitted: {cause}. Name some with --vectors.")
            log.info("No mappers will be fitted: %s. Name some with --vectors.", cause)
        for word in spec.spaces.stand_ins:
            lacking = [name for name, table in tables.items() if table.key(word) not in table]
            if lacking:
                log.warning("The mapper's `numbers: %s` will do nothing: it has no vector in %s.", word, lacking[0])

    def plan(self) -> Plan:
        """Count the trials of every search of mappers, as if one parser of each system were best on every domain."""
        spec = self.spec
        systems = [name for name, system in spec.systems.items() if system.capabilities.takes_mapper]
        mappers = len(spec.mappings) * sum(self._count(system) for system in systems)
        baselines = len(spec.mappings) * len(systems) * len(spec.spaces.baselines)
        lines = []
        if baselines and any(spec.settings.trials[system] > 1 for system in systems):
            repeated = "Mappers and baselines" if spec.settings.search == "grid" else "Baselines"
            lines.append(f"\t{repeated} are repeated for each parser that is the best on some domain.")
        # A budget of work keeps the same time for them whatever --trials says, so that a resumed sweep can be given it.
        expected = _USUAL_WHILE_GAINING * len(systems) * len(spec.mappings) if spec.settings.work else mappers
        return Plan(
            title="the mappers",
            cost=usual_mapper_seconds(workload_of(spec, FreshDataset()))
            * fits_in_a_trial(spec)
            * (expected + baselines),
            time_share=1 if spec.request.task == "mapper" else 0,
            trials={"mapper": mappers, "baseline": baselines},
            lines=lines,
        )

    def steps(self, sweep: RunningSweep) -> Steps:
        # The journal of a resumed sweep also holds the parsers of later experiments, which must play no part here.
        so_far = [result for result in sweep.choice.finished() if result.job.key in sweep.asked]
        parsers = sweep.choice.within_limits(result for result in so_far if result.job.dataset.trees == self.trees)
        yield from self.search(sweep, parsers, "taught mapper" if isinstance(self.trees, Taught) else "mapper")
        yield Wait()

    def search(self, sweep: RunningSweep, results: list[Result], title: str) -> Steps:
        """Search mappers for each system's best parsers among some trials.

        Args:
            sweep: The sweep.
            results: The trials. Those that cannot be given a mapper are passed over.
            title: What the names of the Optuna studies begin with.
        """
        by_system = grouped(filter(_can_be_mapped, results), lambda result: result.job.system)
        for system in sorted(by_system, reverse=True):
            own_title = title if system == catalogue().reference.name else f"{system} {title}"
            for vectors, thresholds in self.spec.mappings:
                parsers = [result for result in by_system[system] if _suits(result, vectors, thresholds)]
                if parsers:
                    best = {domain: sweep.choice.best(parsers, [domain]).job for domain in self.spec.domains}
                    count = math.inf if self.spec.most_trials("mapper") == math.inf else self._count(system)
                    search = MapperSearch(self.spec, own_title, best, thresholds, count, self._is_impatient)
                    yield from search.steps(sweep.journal, sweep.studies, sweep.clock)

    def report(self, sweep: RunningSweep) -> dict[str, Any]:
        """Write `exhibits.json`, which shows what one mapper does to words. The result gets no section."""
        shown = self._mapper_to_show(sweep)
        if shown:
            fold = next(iter(self.spec.inputs.folds), WHOLE)  # A model of every sentence has no unseen words.
            data = sweep.datasets.shared[sweep.choice.folds.part(shown.job, fold).data]
            task = Exhibit(sweep.examiner.recipe(shown, fold=fold), data, self.spec.domains)
            exhibits = sweep.datasets.capacity.submit(task).result() | {"key": shown.job.key}
            (sweep.examiner.folder / "exhibits.json").write_text(json.dumps(exhibits), encoding="utf-8")
        return {}

    @property
    def _is_impatient(self) -> bool:
        """Whether mappers are tried only while they gain. That is so in a budget, unless they were asked for."""
        request = self.spec.request
        has_budget = bool(self.spec.settings.work or request.time_budget)
        is_asked_for = request.trials or request.arms or request.asks_for_mappers
        return has_budget and self.spec.settings.search == "optuna" and not is_asked_for

    def _count(self, system: str) -> int:
        """Return the most mappers that one search tries for a system."""
        count = self.spec.settings.trials.get("mapper", 0)
        reference = catalogue().reference.name
        if system != reference and reference in self.spec.systems and self.spec.settings.search == "optuna":
            return math.ceil(count / FEWER_BESIDE_REFERENCE)
        return count

    def _mapper_to_show(self, sweep: RunningSweep) -> Result | None:
        """Return the network that is best over all domains, or a baseline if none ran.

        It is one of the reference parser's, as in the paper, if that parser has any.
        """
        mappers = [result for result in real_mappers(sweep.candidates()) if not result.job.dataset.is_taught]
        mappers = [result for result in mappers if result.job.system == catalogue().reference.name] or mappers
        mappers = [result for result in mappers if result.job.variant == "network"] or mappers
        return sweep.choice.best(mappers, self.spec.domains) if mappers else None


def _can_be_mapped(result: Result) -> bool:
    """Return whether a trial is a parser that takes a mapper. The untouched model of --from keeps its own."""
    job = result.job
    return not job.base and capabilities(job.family).takes_mapper and not isinstance(job.dataset, UntouchedDataset)


def _suits(parser: Result, vectors: str, thresholds: str) -> bool:
    """Return whether a parser was trained on this table of vectors, at the τp of this setting of the thresholds."""
    return parser.job.dataset.vectors == vectors and parser.job.config["min_count"] == THRESHOLDS[thresholds].parser
