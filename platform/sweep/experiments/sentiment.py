"""`--task sentiment`: sentiment models that differ only in whether their parses came through a mapper."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from arcsweep.corpora import SOURCE
from arcsweep.evaluation.scoring import Tally
from arcsweep.evaluation.significance import bootstrap, spread
from arcsweep.files.hashes import digest
from arcsweep.results.sweep import SentimentResult, SentimentSystem, SweepResult
from arcsweep.results.tables import Cell, Table
from arcsweep.sentiment.config import Granularity
from arcsweep.sentiment.forest import Forest
from arcsweep.treebank import Treebank
from platform.sweep.engine.journal import Result
from platform.sweep.engine.steps import Prepare, Steps, Wait, together
from platform.sweep.experiments.base import Experiment, Plan
from platform.sweep.experiments.running import RunningSweep
from platform.sweep.results.choice import real_mappers
from platform.sweep.results.printing import gain_with_interval, with_deviation
from trainables.job import TrialJob
from trainables.model import Parse
from trainables.sentiment import SENTIMENT_SECONDS, Classify, FitSentiment
from trainables.shared import Shared


class SentimentSetup(NamedTuple):
    """What one sentiment system is."""

    model: str
    # Whose parses it gets: those of the `unmapped` parser, or of the `mapped` one.
    parses: str
    # The system over which its margin is given.
    rival: str | None = None


SYSTEMS = {
    "bag": SentimentSetup("bag", "unmapped"),
    "unmapped": SentimentSetup("tree-lstm", "unmapped", rival="bag"),
    "mapped": SentimentSetup("tree-lstm", "mapped", rival="unmapped"),
}
# The systems that share a config. The first of each list is tuned, and lends its config to the others.
TIME_SHARE = 3
TUNED_TOGETHER = [["unmapped", "mapped"], ["bag"]]
# The two tasks, which differ in their classes.
TASKS: tuple[str, ...] = get_args(Granularity)


@dataclass(frozen=True)
class ParsedReviews:
    """The sentiment treebank as one parser parsed it."""

    parser: TrialJob
    # The trees of each split.
    forests: dict[str, Forest]
    # The hash of what a trial on these trees is given.
    data: str


@dataclass
class Sentiment(Experiment):
    """Parses the sentiment treebank with and without the best mapper, and trains each of `SYSTEMS` on each task."""

    needs = frozenset({"parsers", "mappers", "repeats"})
    gives = frozenset({"sentiment models"})

    # The parses that have been made, under `unmapped` and `mapped`.
    _parses: dict[str, ParsedReviews] = field(default_factory=dict)

    def is_wanted(self) -> bool:
        return bool(self.spec.inputs.rated)

    def plan(self) -> Plan:
        if self.spec.settings.refit:
            return Plan()
        losing_configs = len(TUNED_TOGETHER) * (self.spec.spaces.sentiment.grid_size() - 1)
        seeded_runs = len(SYSTEMS) * (1 + self.spec.request.repeats)
        count = len(TASKS) * (losing_configs + seeded_runs)
        cost = SENTIMENT_SECONDS * count
        return Plan(
            title="sentiment models",
            cost=cost,
            time_share=TIME_SHARE,
            is_extra=True,
            settles_parsers=True,
            trials={"sentiment": count},
        )

    def steps(self, sweep: RunningSweep) -> Steps:
        """The mapper is the one that is best on the source's dev set, or on all domains if there is no source."""
        candidates = sweep.candidates()
        if not candidates:
            return
        mappers = real_mappers(candidates)
        domains = [SOURCE] if SOURCE in self.spec.inputs.dev else self.spec.domains
        winner = sweep.choice.best(mappers or candidates, domains)
        yield Prepare(partial(self._parse, sweep, "unmapped", sweep.choice.parser_of(winner)))
        if mappers:
            yield Prepare(partial(self._parse, sweep, "mapped", winner))
        if self.spec.settings.refit:
            yield from (job for job in self.spec.settings.refit if isinstance(job, FitSentiment))
            yield Wait()
        else:
            yield from together(self._search(sweep, task, systems) for systems in TUNED_TOGETHER for task in TASKS)

    def report(self, sweep: RunningSweep) -> dict[str, Any]:
        heads = {name: parses.forests["train"].heads for name, parses in self._parses.items()}
        changed = int((heads["mapped"] != heads["unmapped"]).sum()) if "mapped" in heads else 0
        section = SentimentResult(
            parses={name: parses.parser.key for name, parses in self._parses.items()},
            changed_heads=100 * changed / len(heads["unmapped"]),
            tasks={task: self._scores(sweep, task) for task in TASKS},
        )
        return {"sentiment": section}

    def show(self, result: SweepResult) -> None:
        section = result.sentiment
        if not section:
            return
        print(f"\nSentiment accuracy. The mapper changed {section.changed_heads:.1f}% of the training words' heads.")
        rows: list[list[Cell]] = []
        for task, systems in section.tasks.items():
            for name, system in systems.items():
                margins = [f"{gain_with_interval(margin)} over {rival}" for rival, margin in system.margins.items()]
                accuracies = with_deviation(system.dev), with_deviation(system.test)
                rows.append([task, name, system.seeds, *accuracies, *margins])
        Table(["Task", "System", "Seeds", "Dev", "Test", "Margin, with its 95% interval"], rows).print()

    def _parse(self, sweep: RunningSweep, name: str, parser: Result) -> None:
        """Parse every split with a trial's model, and share the training and dev trees with the workers."""
        rated = self.spec.inputs.rated
        recipe = sweep.examiner.recipe(parser)
        banks = {split: Treebank.of_words([sentence.words for sentence in rated[split]]) for split in rated}
        tasks = {split: sweep.datasets.capacity.submit(Parse(recipe, bank)) for split, bank in banks.items()}
        forests = {}
        for split, task in tasks.items():
            parsed, _ = task.result()
            forests[split] = Forest.of(rated[split], banks[split].split(parsed.heads.tolist()))
        train = forests["train"]
        dev = forests["dev"]
        vectors = self.spec.inputs.vectors(parser.job.dataset).restricted([*train.forms.values, *dev.forms.values])
        data = digest(train.digest(), dev.digest(), vectors.digest)
        self._parses[name] = ParsedReviews(parser.job, forests, data)
        sweep.datasets.shared[data] = Shared.of((train, dev, vectors))

    def _search(self, sweep: RunningSweep, task: str, systems: list[str]) -> Steps:
        """Tune the first of the systems on a grid, and then run them all with its best config at every seed."""
        space = self.spec.spaces.sentiment
        request = self.spec.request
        tuned = systems[0]
        for point in space.grid():
            config = space.complete(point | {"model": SYSTEMS[tuned].model, "classes": task})
            yield self._job(tuned, config, request.seed)
        yield Wait()
        best = self._seeds_of_best(sweep, task, tuned)
        if not best:
            return
        for seed in range(request.seed, request.seed + 1 + request.repeats):
            for system in systems:
                if SYSTEMS[system].parses in self._parses:
                    yield self._job(system, best[0].job.config, seed)

    def _job(self, system: str, config: dict[str, Any], seed: int) -> FitSentiment:
        parses = self._parses[SYSTEMS[system].parses]
        return FitSentiment(
            system=system,
            family=config["model"],
            dataset=parses.parser.dataset,
            data=parses.data,
            config=config,
            seed=seed,
            parses=parses.parser.key,
        )

    def _seeds_of_best(self, sweep: RunningSweep, task: str, system: str) -> list[Result]:
        """Return every seed of the system's config that was best on dev with the first seed."""
        parser_keys = [parses.parser.key for parses in self._parses.values()]
        runs = [
            result
            for result in sweep.journal.latest.values()
            if result.complete and isinstance(result.job, FitSentiment) and result.job.parses in parser_keys
            if result.job.system == system and result.job.config["classes"] == task
        ]
        runs.sort(key=lambda run: (run.job.seed, -run.metrics["best_dev_accuracy"], run.job.key))
        return [run for run in runs if run.job.config == runs[0].job.config]

    def _scores(self, sweep: RunningSweep, task: str) -> dict[str, SentimentSystem]:
        """Test each system that has a finished trial on a task, and return its scores."""
        runs = {system: self._seeds_of_best(sweep, task, system) for system in SYSTEMS}
        runs = {system: seeds for system, seeds in runs.items() if seeds}
        correct = {} if self.spec.request.no_test else self._test(sweep, runs)
        scores = {}
        for system, seeds in runs.items():
            margins = {}
            rival = SYSTEMS[system].rival
            if rival in correct and len(runs[rival]) == len(seeds):
                margins[rival] = bootstrap(_as_tally(correct[system]), _as_tally(correct[rival]))
            scores[system] = SentimentSystem(
                config=seeds[0].job.config,
                seeds=len(seeds),
                dev=spread([run.metrics["best_dev_accuracy"] for run in seeds]),
                test=spread((100 * correct[system].mean(axis=1)).tolist()) if correct else None,
                margins=margins,
            )
        return scores

    def _test(self, sweep: RunningSweep, runs: dict[str, list[Result]]) -> dict[str, NDArray[np.bool_]]:
        """Classify the test sentences with every run of every system.

        Returns:
            For each system, (n_seeds, n_sentences): whether that seed's model got that sentence right.
        """
        tasks = {system: [self._classify(sweep, run) for run in seeds] for system, seeds in runs.items()}
        return {system: np.array([task.result() for task in tasks[system]]) for system in tasks}

    def _classify(self, sweep: RunningSweep, run: Result) -> Future[Any]:
        vectors = sweep.datasets.prepared[run.job.dataset].vectors
        test = self._parses[SYSTEMS[run.job.system].parses].forests["test"]
        return sweep.datasets.capacity.submit(Classify(sweep.examiner.checkpoints.of(run), vectors, test))


def _as_tally(correct: NDArray[np.bool_]) -> Tally:
    """Return the counts to bootstrap over, in which each seed's answer counts as a word of its sentence.

    Args:
        correct: (n_seeds, n_sentences). Whether each seed's model got each sentence right.
    """
    answers = np.ones_like(correct).sum(axis=0)
    right = correct.sum(axis=0)
    return Tally(answers, right, right)
