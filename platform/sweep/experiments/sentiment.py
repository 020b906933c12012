"""`--task sentiment`: sentiment models that differ only in whether their parses came through a mapper."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, get_args

import numpy as np

from arcsweep.corpora import SOURCE
from arcsweep.evaluation.scoring import Tally
from arcsweep.evaluation.significance import bootstrap, spread
from arcsweep.files.hashes import digest
from arcsweep.results.sweep import SentimentResult, SentimentSystem, SweepResult
from arcsweep.sentiment.config import Granularity
from arcsweep.sentiment.forest import Forest
from arcsweep.treebank import Treebank
from platform.cli import print_table
from platform.sweep.engine.journal import Result
from platform.sweep.engine.steps import Prepare, Steps, Wait, together
from platform.sweep.experiments.base import Experiment, Outline, Sweep
from platform.sweep.results.choice import mapping
from platform.sweep.results.printing import MARGIN, with_deviation
from trainables.job import TrialJob
from trainables.model import Parse
from trainables.sentiment import Classify, FitSentiment
from trainables.shared import Shared

# Each system's model, and whose parses it gets.
SYSTEMS = {"bag": ("bag", "unmapped"), "unmapped": ("tree-lstm", "unmapped"), "mapped": ("tree-lstm", "mapped")}
RIVALS = {"unmapped": "bag", "mapped": "unmapped"}


@dataclass(frozen=True)
class Parses:
    """The sentiment treebank as one parser parsed it."""

    parser: TrialJob
    forests: dict[str, Forest]  # By split.
    data: str


@dataclass
class Sentiment(Experiment):
    order = 60

    _parses: dict[str, Parses] = field(default_factory=dict)

    def is_wanted(self) -> bool:
        return bool(self.spec.inputs.rated)

    def outline(self) -> Outline:
        """For each of two tasks, two models are tuned, and three systems run with each seed."""
        count = 2 * (2 * (self.spec.spaces.sentiment.grid_size() - 1) + 3 * (1 + self.spec.request.repeats))
        return Outline() if self.spec.settings.refit else Outline(FitSentiment.cost * count, {"sentiment": count})

    def steps(self, sweep: Sweep) -> Steps:
        """It uses the mapper that is best on the source's dev set, or on all domains if there is none."""
        if not (candidates := sweep.candidates()):
            return
        mappers = mapping(candidates)
        winner = sweep.choice.best(
            mappers or candidates, [SOURCE] if SOURCE in self.spec.inputs.dev else self.spec.domains
        )
        for name, result in [("unmapped", sweep.choice.parser_of(winner)), *[("mapped", winner)] * bool(mappers)]:
            yield Prepare(partial(self._parse, sweep, name, result))
        yield from (job for job in self.spec.settings.refit if isinstance(job, FitSentiment))
        groups = [] if self.spec.settings.refit else [["unmapped", "mapped"], ["bag"]]
        yield from together(self._search(sweep, classes, names) for names in groups for classes in get_args(Granularity))

    def _parse(self, sweep: Sweep, name: str, parser: Result) -> None:
        rated, recipe, forests = self.spec.inputs.rated, sweep.examiner.recipe(parser), {}
        banks = {split: Treebank.of_words([sentence.words for sentence in rated[split]]) for split in rated}
        for split, task in {one: sweep.datasets.capacity.submit(Parse(recipe, banks[one])) for one in rated}.items():
            forests[split] = Forest.of(rated[split], banks[split].split(task.result()[0].heads.tolist()))
        train, dev = forests["train"], forests["dev"]
        vectors = self.spec.inputs.vectors(parser.job.dataset).restricted([*train.forms.values, *dev.forms.values])
        self._parses[name] = Parses(parser.job, forests, data := digest(train.digest(), dev.digest(), vectors.digest))
        sweep.datasets.shared[data] = Shared.of((train, dev, vectors))

    def _search(self, sweep: Sweep, classes: str, systems: list[str]) -> Steps:
        """The first system is tuned, and lends its config to the others."""
        space, request = self.spec.spaces.sentiment, self.spec.request
        fixed = {"model": SYSTEMS[systems[0]][0], "classes": classes}
        yield from (self._job(systems[0], space.complete(point | fixed), request.seed) for point in space.grid())
        yield Wait()
        for tuned in self._seeds(sweep, classes, systems[0])[:1]:
            for seed in range(request.seed, request.seed + 1 + request.repeats):
                yield from (
                    self._job(one, tuned.job.config, seed) for one in systems if SYSTEMS[one][1] in self._parses
                )

    def _job(self, system: str, config: dict[str, Any], seed: int) -> FitSentiment:
        parses = self._parses[SYSTEMS[system][1]]
        facts: dict[str, Any] = {"dataset": parses.parser.dataset, "data": parses.data, "parses": parses.parser.key}
        return FitSentiment(system=system, family=config["model"], config=config, seed=seed, **facts)

    def _seeds(self, sweep: Sweep, classes: str, system: str) -> list[Result]:
        """Every seed of the config that was best on dev with the first seed."""
        parsers = [parses.parser.key for parses in self._parses.values()]
        found = [
            result
            for result in sweep.choice.journal.latest.values()
            if result.complete and isinstance(result.job, FitSentiment) and result.job.parses in parsers
            if (result.job.config["classes"], result.job.system) == (classes, system)
        ]
        found.sort(key=lambda result: (result.job.seed, -result.metrics["best_dev_accuracy"], result.job.key))
        return [result for result in found if result.job.config == found[0].job.config]

    def report(self, sweep: Sweep) -> dict[str, Any]:
        first, *others = (parses.forests["train"].heads for parses in self._parses.values())
        section = SentimentResult(
            parses={name: parses.parser.key for name, parses in self._parses.items()},
            changed_heads=100 * sum(int((heads != first).sum()) for heads in others) / len(first),
            tasks={classes: self._task(sweep, classes) for classes in get_args(Granularity)},
        )
        return {"sentiment": section}

    def _task(self, sweep: Sweep, classes: str) -> dict[str, SentimentSystem]:
        def classify(run: Result) -> Any:
            vectors, test = sweep.datasets.prepared[run.job.dataset].vectors, self._parses[SYSTEMS[run.job.system][1]]
            job = Classify(sweep.examiner.checkpoints.of(run), vectors, test.forests["test"])
            return sweep.datasets.capacity.submit(job)

        runs = {system: seeds for system in SYSTEMS if (seeds := self._seeds(sweep, classes, system))}
        tasks = {system: list(map(classify, runs[system])) for system in runs if not self.spec.request.no_test}
        correct = {system: np.array([task.result() for task in tasks[system]]) for system in tasks}
        tallies = {name: Tally(np.ones_like(one).sum(0), one.sum(0), one.sum(0)) for name, one in correct.items()}
        return {
            system: SentimentSystem(
                config=seeds[0].job.config,
                seeds=len(seeds),
                dev=spread([run.metrics["best_dev_accuracy"] for run in seeds]),
                test=spread((100 * correct[system].mean(1)).tolist()) if correct else None,
                margins={
                    rival: bootstrap(tallies[system], tallies[rival])
                    for rival in tallies
                    if rival == RIVALS.get(system) and len(runs[rival]) == len(seeds)
                },
            )
            for system, seeds in runs.items()
        }

    def show(self, result: SweepResult) -> None:
        if found := result.sentiment:
            print(f"\nSentiment accuracy. The mapper changed {found.changed_heads:.1f}% of the training words' heads.")
            rows = [
                [classes, name, system.seeds, with_deviation(system.dev), with_deviation(system.test)]
                + [f"{MARGIN.format(margin)} over {rival}" for rival, margin in system.margins.items()]
                for classes, systems in found.tasks.items()
                for name, system in systems.items()
            ]
            print_table(["Task", "System", "Seeds", "Dev", "Test", "Margin, with its 95% interval"], rows)
