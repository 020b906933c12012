"""Uptraining (Petrov et al. 2010): the most accurate parser labels raw text, and fast ones learn from its trees too.

Beside parsers that could teach, the students' winners are reported apart: `untaught`, as in the papers, and `taught`.
"""

import logging
import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from arcsweep.corpora.parquet import read_parquet, write_parquet
from arcsweep.family import capabilities
from arcsweep.files import digest, replacing
from arcsweep.treebank import concatenate
from arcsweep.unlabelled import Unlabelled
from dashboards.result import SweepResult, TaughtVerdicts
from platform.store.home import CACHE_FORMAT
from platform.sweep.engine.datasets import Addition
from platform.sweep.engine.journal import Result
from platform.sweep.engine.steps import Prepare, Steps
from platform.sweep.experiments.base import Experiment, Outline, Sweep
from platform.sweep.experiments.mappers import Mappers
from platform.sweep.experiments.parsers import Parsers
from platform.sweep.experiments.refit import Refit
from platform.sweep.results.choice import best
from platform.sweep.results.printing import MARGIN, print_winners
from trainables.dataset import GOLD, Gold, Taught
from trainables.model import Parse
from trainables.parser import FitParser

TASK_WORDS = 25_000

log = logging.getLogger(__name__)


@dataclass
class Teaching(Experiment):
    order = 30

    _taught: Taught | None = None  # Once the teacher is chosen.

    @property
    def _text(self) -> Unlabelled | None:
        """A refit teaches only if the run that it repeats was taught."""
        refit = self.spec.settings.refit
        return None if refit and not isinstance(refit[-1].dataset.trees, Taught) else self.spec.inputs.unlabelled

    def _second_round(self, trees: Gold) -> list[Experiment]:
        students = [name for name, system in self.spec.systems.items() if system.capabilities.can_be_taught]
        return [Refit(self.spec, trees), Parsers(self.spec, trees, students), Mappers(self.spec, trees)]

    def outline(self) -> Outline:
        if not (text := self._text):
            return Outline()
        growth = 1 + len(text.bank.heads) / len(self.spec.inputs.train.heads)
        lines = [f"Text\t{len(text.bank):,} unlabelled sentences. {text.kept_out:,} of dev or test are kept out"]
        lines += ["\tTransition parsers and mappers are tried again, with model-labelled trees added."]
        cost = growth * sum(one.outline().cost for one in self._second_round(GOLD))
        return Outline(cost, lines=lines[: 1 if self.spec.settings.refit else 2], facts={"unlabelled": text.counts})

    def time_share(self) -> float:
        return 0.5 if self._text else 0

    def steps(self, sweep: Sweep) -> Steps:
        teachers = [one for one in sweep.choice.finished() if capabilities(one.job.family).can_teach]
        if (text := self._text) and teachers:
            teacher = best(teachers, self.spec.domains)
            self._taught = Taught(teacher=teacher.job.key)
            yield Prepare(partial(self._label, sweep, teacher, text, self._taught))
            for experiment in self._second_round(self._taught):
                yield from experiment.steps(sweep)
        elif text:
            log.warning("No biaffine trial succeeded, so nothing is taught.")

    def _label(self, sweep: Sweep, teacher: Result, text: Unlabelled, trees: Taught) -> None:
        datasets, words = sweep.datasets, text.bank
        path = datasets.home.cache / "labelled" / f"{digest(CACHE_FORMAT, teacher.job.key, words.digest())}.parquet"
        if not path.exists():
            log.info("The best %s parser is labelling %s words.", teacher.job.family, f"{len(words.heads):,}")
            parts = np.array_split(np.arange(len(words)), min(math.ceil(len(words.heads) / TASK_WORDS), len(words)))
            recipe = sweep.examiner.recipe(teacher)
            tasks = [datasets.capacity.submit(Parse(recipe, words.select(part))) for part in parts]
            with replacing(path) as partial:
                write_parquet(concatenate([task.result()[0] for task in tasks]), partial)
        said = {"model_labelled": {"teacher": teacher.job.key, "encoder": teacher.job.dataset.encoder, **text.counts}}
        hashes = {"unlabelled": self.spec.settings.data["unlabelled"]}
        datasets.additions[trees] = Addition(read_parquet(path), said, text.licences, hashes)
        datasets.prepare(dataset for one in self._second_round(trees) for dataset in one.datasets())

    def candidates(self, sweep: Sweep) -> list[Result]:
        """Not the students of an earlier teacher, which was displaced when the sweep was extended."""
        return [result for result in sweep.choice.finished() if result.job.dataset.trees == self._taught]

    def groups(self, sweep: Sweep) -> dict[str, list[Result]]:
        tried = {one.job.family for one in sweep.choice.journal.latest.values() if isinstance(one.job, FitParser)}
        if not any(capabilities(family).can_teach for family in tried):
            return {}
        students = [result for result in sweep.candidates() if capabilities(result.job.family).can_be_taught]
        groups = {"untaught": GOLD, "taught": self._taught}
        return {name: [one for one in students if one.job.dataset.trees == trees] for name, trees in groups.items()}

    def report(self, sweep: Sweep) -> dict[str, Any]:
        contests = sweep.contests
        sections: dict[str, Any] = {name: sweep.verdicts[name] for name in ("untaught", "taught") if name in contests}
        if "taught" in contests and self._taught:
            gain = contests["taught"].gain_over(contests["untaught"]) if "untaught" in contests else None
            said = sweep.datasets.additions[self._taught].config
            sections["taught"] = TaughtVerdicts(**dict(sections["taught"]), **said, gain=gain)
        return sections

    def show(self, result: SweepResult) -> None:
        if result.untaught:
            print("\nTransition parsers on gold trees alone, as in the papers:\n")
            print_winners(result.untaught, "best-mapper")
        if taught := result.taught:
            added = taught.model_labelled["sentences"]
            print(f"\nTransition parsers taught with {added:,} model-labelled trees, outside the papers' setting:\n")
            print_winners(taught, "best-mapper")
            if taught.gain:
                print(f"Teaching changed test UAS by {MARGIN.format(taught.gain)}, over all domains pooled.")
