"""The downstream experiment: sentiment models that differ only in whether their parses came through a mapper."""

import tempfile
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import numpy as np

from arcsweep.corpora import SOURCE
from arcsweep.files import digest
from arcsweep.scoring import Tally, bootstrap, spread
from arcsweep.sentiment.config import Classes
from arcsweep.sentiment.forest import Forest
from platform.sweep.choice import Choice, best
from platform.sweep.examiner import Examiner
from platform.sweep.journal import Result
from platform.sweep.runner import Runner
from platform.sweep.steps import Steps, Wait, together
from trainables.job import Job
from trainables.sentiment import SentimentData, train_sentiment

# Each system's model, and the arm whose parses it gets.
SYSTEMS = {"bag": ("bag", "unmapped"), "unmapped": ("tree-lstm", "unmapped"), "mapped": ("tree-lstm", "mapped")}
RIVALS = {"unmapped": "bag", "mapped": "unmapped"}


@dataclass(frozen=True)
class Arm:
    parses: Job
    data: SentimentData
    test: Forest

    @cached_property
    def digest(self) -> str:
        return digest(self.data.train.digest(), self.data.dev.digest(), self.data.vectors.digest)


@dataclass(frozen=True)
class Sentiment:
    choice: Choice
    examiner: Examiner
    runner: Runner

    @cached_property
    def arms(self) -> dict[str, Arm]:
        """The mapper that is best on the source's dev set, or on all domains if there is none, and its parser."""
        inputs, candidates = self.choice.plan.inputs, self.choice.candidates
        mappers = [result for result in candidates if result.job.parser and result.job.config["method"] != "unknown"]
        winner = best(mappers or candidates, [SOURCE] if SOURCE in inputs.dev else inputs.corpus.domains)
        results = {"unmapped": self.choice.parser_of(winner)} | ({"mapped": winner} if mappers else {})
        return {name: self._arm(result) for name, result in results.items()}

    def _arm(self, result: Result) -> Arm:
        model, forests = self.examiner.model(result), {}
        for split, sentences in self.choice.plan.inputs.rated.items():
            trees = model.parse([sentence.words for sentence in sentences])
            forests[split] = Forest.of(sentences, [tree.heads for tree in trees])
        vectors = model.vectors.restricted([*forests["train"].forms.values, *forests["dev"].forms.values])
        return Arm(result.job, SentimentData(forests["train"], forests["dev"], vectors), forests["test"])

    def run(self) -> dict[str, Any]:
        """Train, and return the part of the sweep's result that says how each system did."""
        data = {arm.digest: arm.data for arm in self.arms.values()}
        self.runner.run(self._steps(), {"sentiment": train_sentiment}, data)
        first, *others = self.arms.values()
        changed = sum(int((arm.data.train.heads != first.data.train.heads).sum()) for arm in others)
        return {
            "parses": {name: arm.parses.key for name, arm in self.arms.items()},
            "changed_heads": 100 * changed / len(first.data.train.heads),
            "tasks": {classes: self._report(classes) for classes in get_args(Classes)},
        }

    def _steps(self) -> Steps:
        if refit := self.choice.plan.settings.refit:
            return (job for job in refit if job.parses)
        groups = (["unmapped", "mapped"], ["bag"])
        return together(self._search(classes, systems) for systems in groups for classes in get_args(Classes))

    def _search(self, classes: str, systems: list[str]) -> Steps:
        """The first system is tuned, and lends its config to the others."""
        plan = self.choice.plan
        space, fixed = plan.spaces.sentiment, {"model": SYSTEMS[systems[0]][0], "classes": classes}
        yield from (self._job(systems[0], space.complete(point | fixed), plan.request.seed) for point in space.grid())
        yield Wait()
        for tuned in self._runs(classes, systems[0])[:1]:
            for seed in range(plan.request.seed, plan.request.seed + 1 + plan.request.repeats):
                yield from (
                    self._job(name, tuned.job.config, seed) for name in systems if SYSTEMS[name][1] in self.arms
                )

    def _job(self, system: str, config: dict[str, Any], seed: int) -> Job:
        arm = self.arms[SYSTEMS[system][1]]
        facts = {"stage": "sentiment", "system": system, "family": config["model"], "parses": arm.parses.key}
        return Job(**facts, portion=arm.parses.portion, data=arm.digest, config=config, seed=seed)

    def _runs(self, classes: str, system: str) -> list[Result]:
        """Every seed of the config that was best on dev with the first seed."""
        parses = [arm.parses.key for arm in self.arms.values()]
        found = [
            result
            for result in self.choice.journal.latest.values()
            if result.complete and result.job.parses in parses
            if (result.job.config["classes"], result.job.system) == (classes, system)
        ]
        found.sort(key=lambda result: (result.job.seed, -result.metrics["best_dev_accuracy"], result.job.key))
        return [result for result in found if result.job.config == found[0].job.config]

    def _report(self, classes: str) -> dict[str, Any]:
        report: dict[str, Any] = {}
        tallies = {}
        for system in SYSTEMS:
            if not (runs := self._runs(classes, system)):
                continue
            dev = spread([run.metrics["best_dev_accuracy"] for run in runs])
            report[system] = {"config": runs[0].job.config, "seeds": len(runs), "dev": dev, "test": None, "margins": {}}
            if not self.choice.plan.request.no_test:
                correct = np.array([self._correct(run) for run in runs])
                report[system]["test"] = spread((100 * correct.mean(1)).tolist())
                tallies[system] = Tally(np.full(correct.shape[1], len(runs)), correct.sum(0), correct.sum(0))
        for system, rival in RIVALS.items():
            if system in tallies and rival in tallies and report[system]["seeds"] == report[rival]["seeds"]:
                report[system]["margins"][rival] = asdict(bootstrap(tallies[system], tallies[rival]))
        return report

    def _correct(self, run: Result) -> Any:
        """Whether each test sentence is classed rightly."""
        from arcsweep.sentiment.classifier import Classifier  # It imports torch.

        with tempfile.TemporaryDirectory() as scratch:
            self.runner.checkpoints.restore(run, Path(scratch))
            classifier = Classifier.load(Path(scratch), self.choice.plan.inputs.tables[run.job.portion.vectors])
        return classifier.correct(self.arms[SYSTEMS[run.job.system][1]].test)
