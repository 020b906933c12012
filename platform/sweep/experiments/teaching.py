"""Uptraining (Petrov et al. 2010): the most accurate parser labels raw text, and fast ones learn from its trees too.

Each family of students has its winners reported apart: `untaught`, as in the papers, and `taught`.
"""

import logging
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from arcsweep.annotation.seen import Seen
from arcsweep.corpora.texts import roughly_cut, stretches
from arcsweep.corpora.unlabelled import nothing_new
from arcsweep.family import capabilities
from arcsweep.files.arrays import read_folder
from arcsweep.results.sweep import Student, SweepResult, TaughtVerdicts
from platform.sweep.engine.datasets import Addition, growth
from platform.sweep.engine.journal import Result
from platform.sweep.engine.steps import Prepare, Steps
from platform.sweep.engine.texts import SiftedText, label, sift
from platform.sweep.experiments.base import Experiment, Outline, Sweep
from platform.sweep.experiments.mappers import Mappers
from platform.sweep.experiments.parsers import Parsers
from platform.sweep.experiments.refit import Refit
from platform.sweep.results.choice import grouped
from platform.sweep.results.examiner import with_licences
from platform.sweep.results.printing import MARGIN, print_winners
from platform.sweep.spec.models import Teacher
from platform.sweep.spec.texts import Texts
from search_spaces.sections import TRANSITION
from trainables.dataset import GOLD, Taught, Trees
from trainables.model import Packaged, Recipe
from trainables.parser import FitParser
from trainables.shards import Shards
from trainables.shared import Shared

log = logging.getLogger(__name__)


def _has_own_section(family: str) -> bool:
    """The result's own `untaught` and `taught` are about the mapper paper's parser."""
    return family != TRANSITION


@dataclass
class Teaching(Experiment):
    order = 30

    _sifted: SiftedText | None = None
    _taught: Taught | None = None  # Once the teacher is chosen.

    @property
    def _text(self) -> Texts | None:
        """A refit teaches only if the run that it repeats was taught."""
        refit = self.spec.settings.refit
        return None if refit and not isinstance(refit[-1].dataset.trees, Taught) else self.spec.inputs.unlabelled

    @property
    def _students(self) -> list[str]:
        return [name for name, system in self.spec.systems.items() if system.capabilities.can_be_taught]

    def _second_round(self, trees: Trees, students: Collection[str]) -> list[Experiment]:
        return [Refit(self.spec, trees), Parsers(self.spec, trees, students), Mappers(self.spec, trees)]

    def outline(self) -> Outline:
        if not (text := self._text):
            return Outline()
        lines = [f"Text\tabout {text.words:,} unlabelled words, less any dev, test or repeated sentences"]
        lines += [f"Teacher\t{teacher.name}"] if (teacher := self.spec.inputs.teacher) else []
        if students := self._students:
            lines.append(f"\tThe {' and '.join(students)} parsers are tried again, with model-labelled trees added.")
        cost = sum(one.outline().cost for one in self._second_round(GOLD, students))
        return Outline(cost * growth(self.spec, text.words), lines=lines)

    def preview(self) -> Outline:
        """No tokeniser is trained for a dry run, so the counts of raw text are rough."""
        if not (text := self._text):
            return Outline()
        counts = Counter[str]()
        sifted = (one for stretch in stretches(text.passages()) for one in stretch.sift(text.sieve, roughly_cut))
        for cut in text.sieve.shards(sifted, text.limit):
            counts.update(sentences=cut.sentences, words=cut.words, kept_out=cut.kept_out)
        if not counts["sentences"]:
            raise nothing_new(text.licences, text.limit)
        line = "Text\tabout {words:,} words in {sentences:,} new sentences. {kept_out:,} of dev or test are kept out"
        outline = self.outline()
        return replace(outline, lines=[line.format(**counts), *outline.lines[1:]], facts={"unlabelled": dict(counts)})

    def time_share(self) -> float:
        return 0.5 if self._text else 0

    def prepare(self, sweep: Sweep) -> None:
        if text := self._text:
            self._sifted = sift(text, sweep.datasets)

    def steps(self, sweep: Sweep) -> Steps:
        if not self._text:
            return
        yield from sweep.choice.refit(partial(self._teachers, sweep))
        teacher = self.spec.inputs.teacher or next(iter(self._teachers(sweep)), None)
        students = [name for name in self._students if not self._is_too_slow(sweep, name)]
        if not teacher:
            log.warning("No trial of a teacher succeeded, so nothing is taught.")
        elif students or self.spec.settings.refit:
            self._taught = Taught(teacher=teacher.digest if isinstance(teacher, Teacher) else teacher.job.key)
            second = self._second_round(self._taught, students)
            yield Prepare(partial(self._label, sweep, teacher, self._taught, second))
            for experiment in second:
                yield from experiment.steps(sweep)

    def _teachers(self, sweep: Sweep) -> list[Result]:
        """The best trial that can teach, if there is one."""
        trials = [one for one in sweep.choice.finished() if capabilities(one.job.family).can_teach]
        trials = [one for one in trials if not isinstance(one.job.dataset.trees, Taught)]
        return [sweep.choice.best(trials, self.spec.domains)] if trials else []

    def _is_too_slow(self, sweep: Sweep, system: str) -> bool:
        """Teaching makes no parser faster."""
        timed = [one for one in sweep.choice.journal.latest.values() if one.job.system == system and one.scores]
        if is_slow := bool(timed) and not sweep.choice.fast(timed):
            log.warning("No %s parser was fast enough, so none is taught.", system)
        return is_slow

    def _label(self, sweep: Sweep, teacher: Teacher | Result, trees: Taught, second: list[Experiment]) -> None:
        assert self._text
        assert self._sifted
        model: Recipe | Packaged
        if isinstance(teacher, Teacher):
            manifest, facts, seen = teacher.manifest, {"model": teacher.name}, teacher.seen or Seen()
            model = Packaged(manifest.family, Shared.of(read_folder(teacher.folder)))
        else:
            model = sweep.examiner.recipe(teacher)
            manifest, facts, seen = model.manifest, {}, model.seen.get()
        encoder = manifest.config.get("parser", {}).get("encoder")
        said = {"teacher": trees.teacher, "family": manifest.family, "encoder": encoder} | facts | self._sifted.counts
        hashes = {part: found for part, found in self.spec.settings.data.items() if part in ("unlabelled", "teacher")}
        inherited = with_licences(self.spec.licences.corpus, manifest.licences, "through the teacher")
        sweep.datasets.additions[trees] = Addition(
            trees=label(self._sifted.shards, model, trees.teacher, sweep.datasets),
            config={"model_labelled": said},
            licences=self.spec.licences.text | inherited,
            hashes=hashes,
            seen=seen,
            by_fold=self._label_by_fold(sweep, teacher, self._sifted.shards),
        )
        sweep.datasets.prepare(dataset for one in second for dataset in one.datasets())

    def _label_by_fold(self, sweep: Sweep, teacher: Teacher | Result, text: Shards) -> dict[int, Shards]:
        """A student is scored on a fold, so its teacher is the fit that held the same fold out.

        The model of --teacher needs none of this, because no sentence that it learnt from is scored.
        """
        if isinstance(teacher, Teacher) or not self.spec.folds_hold_passages:
            return {}
        labelled = {}
        for fold in self.spec.inputs.folds:
            key = sweep.choice.folds.part(teacher.job, fold).key
            labelled[fold] = label(text, sweep.examiner.recipe(teacher, fold=fold), key, sweep.datasets)
        return labelled

    def candidates(self, sweep: Sweep) -> list[Result]:
        """Not the students of an earlier teacher, which was displaced when the sweep was extended."""
        return [result for result in sweep.choice.finished() if result.job.dataset.trees == self._taught]

    def _rounds(self, sweep: Sweep) -> dict[str, list[Result]]:
        """The candidates that could be taught, by the start of their groups' names."""
        students = [result for result in sweep.candidates() if capabilities(result.job.family).can_be_taught]
        students = [one for one in students if not one.job.dataset.is_borrowing]  # Taught ones never are.
        return grouped(students, lambda one: f"{one.job.family}/" * _has_own_section(one.job.family))

    def groups(self, sweep: Sweep) -> dict[str, list[Result]]:
        """Beside another teacher or student, the papers' own winners are set apart even if there is no text."""
        tried = {one.job.family for one in sweep.choice.journal.latest.values() if isinstance(one.job, FitParser)}
        others = [capabilities(family) for family in tried if _has_own_section(family)]
        if not (self._text or any(able.can_teach or able.can_be_taught for able in others)):
            return {}
        return {
            start + name: [one for one in students if one.job.dataset.trees == trees]
            for start, students in self._rounds(sweep).items()
            for name, trees in {"untaught": GOLD, "taught": self._taught}.items()
            if self._text or not start
        }

    def shipped(self, sweep: Sweep) -> list[list[Result]]:
        """A student would otherwise lose its model to the teacher, and so would the mapper paper's parser."""
        groups = self.groups(sweep)
        taught = [group for name, group in groups.items() if name.endswith("/taught")]
        return [*taught, groups.get("untaught", []) + groups.get("taught", [])]

    def report(self, sweep: Sweep) -> dict[str, Any]:
        found = {start: self._sections(sweep, start) for start in self._rounds(sweep)}
        students = {start.rstrip("/"): Student(**sections) for start, sections in found.items() if start and sections}
        return found.get("", {}) | ({"students": students} if students else {})

    def _sections(self, sweep: Sweep, start: str) -> dict[str, Any]:
        contests = {
            name: sweep.contests[start + name] for name in ("untaught", "taught") if start + name in sweep.contests
        }
        sections: dict[str, Any] = {name: sweep.verdicts[start + name] for name in contests}
        if "taught" in contests and self._taught:
            gain = contests["taught"].gain_over(contests["untaught"]) if "untaught" in contests else None
            said = sweep.datasets.additions[self._taught].config
            sections["taught"] = TaughtVerdicts(**dict(sections["taught"]), **said, gain=gain)
        return sections

    def show(self, result: SweepResult) -> None:
        for family, student in result.every_student.items():
            is_other = family in result.students
            name = f"{family.capitalize()} parsers"
            if student.untaught:
                print(f"\n{name} on gold trees alone{', as in the papers' * (not is_other)}:\n")
                print_winners(student.untaught)
            if taught := student.taught:
                added = taught.model_labelled["sentences"]
                print(f"\n{name} taught with {added:,} model-labelled trees, outside the papers' setting:\n")
                print_winners(taught)
                if taught.gain:
                    print(f"Teaching changed test UAS by {MARGIN.format(taught.gain)}, over all domains pooled.")
