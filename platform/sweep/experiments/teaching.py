"""Uptraining (Petrov et al. 2010): the most accurate parser labels raw text, and fast ones learn from its trees too.

Each family of students has its winners reported in two groups: `untaught`, as in the papers, and `taught`.
"""

import logging
import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from arcsweep.annotation.seen import Seen
from arcsweep.corpora.texts import roughly_cut, stretches
from arcsweep.corpora.unlabelled import nothing_new_error
from arcsweep.family import capabilities, most_demanding
from arcsweep.files.arrays import read_folder
from arcsweep.model.manifest import encoder_name
from arcsweep.results.sweep import Student, SweepResult, TaughtVerdicts
from platform.sweep.engine.datasets import Addition, Datasets
from platform.sweep.engine.journal import Result
from platform.sweep.engine.steps import Prepare, Steps
from platform.sweep.engine.texts import SiftedText, label, sift
from platform.sweep.experiments.base import Experiment, Nominees, Plan, plans_of
from platform.sweep.experiments.mappers import Mappers
from platform.sweep.experiments.parsers import Parsers
from platform.sweep.experiments.refit import Refit
from platform.sweep.experiments.running import RunningSweep
from platform.sweep.results.choice import grouped
from platform.sweep.results.manifests import with_licences
from platform.sweep.results.printing import gain_with_interval, print_winners
from platform.sweep.search.rounds import round_seconds
from platform.sweep.spec.costs import tagging_seconds
from platform.sweep.spec.encoders import LEAST_GPU_SPEED_UP
from platform.sweep.spec.models import Teacher
from platform.sweep.spec.texts import Texts
from search_spaces.catalogue import catalogue
from trainables.dataset import GOLD, Dataset, Taught, Trees
from trainables.model import Packaged, Recipe
from trainables.parser import FitParser
from trainables.shards import Shards
from trainables.shared import Shared

TIME_SHARE = 1  # Labelling the text and training the students get as much time as the search of parsers.
# The words a second of one core, for a model of --teacher with an encoder and without.
_USUAL_SPEED = {True: 2_000, False: 20_000}

log = logging.getLogger(__name__)


@dataclass
class Teaching(Experiment):
    """Has a teacher label the text, and then runs the search of parsers and mappers a second time on its trees.

    It takes part in a sweep with no text too, where it only sets the reference parser's winners apart.
    """

    needs = frozenset({"parsers", "mappers", "ensembles"})
    gives = frozenset({"students"})

    # The text without its dev, test and repeated sentences, once the plan's setup has run.
    _sifted: SiftedText | None = None
    # The trees that students learn from, once the teacher is chosen.
    _taught: Taught | None = None

    def plan(self) -> Plan:
        text = self._text
        if not text:
            return Plan()
        lines = [f"Text\tabout {text.words:,} unlabelled words, less any dev, test or repeated sentences"]
        if self.spec.inputs.teacher:
            lines.append(f"Teacher\t{self.spec.inputs.teacher.name}")
        if self._students:
            names = " and ".join(self._students)
            lines.append(f"\tThe {names} parsers are tried again, with model-labelled trees added.")
        return Plan(
            title="teaching",
            cost=sum(plan.cost for plan in plans_of(self._second_round(Taught(teacher=""), self._students))),
            lines=lines,
            time_share=TIME_SHARE,
            settles_parsers=True,
            setup=partial(self._sift, text),
            for_dry_run=partial(self._plan_with_counts, text),
        )

    def steps(self, sweep: RunningSweep) -> Steps:
        if not self._text:
            return
        yield from sweep.choice.fit_on_all_sentences(partial(self._best_teacher, sweep))
        teacher = self.spec.inputs.teacher or next(iter(self._best_teacher(sweep)), None)
        students = [system for system in self._students if not self._is_outside_limits(sweep, system)]
        if not teacher:
            log.warning("No trial of a teacher succeeded, so nothing is taught.")
            return
        if not students and not self.spec.settings.refit:
            return
        taught = Taught(teacher=teacher.digest if isinstance(teacher, Teacher) else teacher.job.key)
        second_round = self._second_round(taught, students)
        plans = plans_of(second_round)
        datasets = [dataset for plan in plans for dataset in plan.datasets]
        if not sweep.choice.finished(datasets) and not self._has_time(sweep, teacher, plans):
            return
        self._taught = taught
        # The students of a teacher that was displaced when the sweep was extended have other datasets, and cannot win.
        sweep.add_candidates(datasets)
        yield Prepare(partial(self._label_and_prepare, sweep, teacher, self._taught, datasets))
        deadline = sweep.clock.deadline
        claims = [plan.claim(self.spec) for plan in plans]
        for place, experiment in enumerate(second_round):
            sweep.clock.begin_round(round_seconds(claims[place:], deadline - sweep.clock.now))
            yield from experiment.steps(sweep)

    def nominees(self, sweep: RunningSweep) -> Nominees:
        """Have each group tested. Register the best students and the best reference parser, even if a teacher wins."""
        groups = self._groups(sweep)
        of_other_families = [group for name, group in groups.items() if name.endswith("/taught")]
        of_reference = groups.get("untaught", []) + groups.get("taught", [])
        return Nominees(groups=groups, shipped=[*of_other_families, of_reference])

    def report(self, sweep: RunningSweep) -> dict[str, Any]:
        """The reference parser's `untaught` and `taught` are sections of their own, and the rest are `students`."""
        sections: dict[str, Any] = {}
        students = {}
        for family in self._candidates_by_family(sweep):
            verdicts = self._verdicts(sweep, family)
            if _is_reference(family):
                sections |= verdicts
            elif verdicts:
                students[family] = Student(**verdicts)
        if students:
            sections["students"] = students
        return sections

    def show(self, result: SweepResult) -> None:
        for family, student in result.every_student.items():
            parsers = f"{family.capitalize()} parsers"
            if student.untaught:
                remark = "" if family in result.students else ", as in the papers"
                print(f"\n{parsers} on gold trees alone{remark}:\n")
                print_winners(student.untaught, result.metric)
            if student.taught:
                added = student.taught.model_labelled["sentences"]
                print(f"\n{parsers} taught with {added:,} model-labelled trees, outside the papers' setting:\n")
                print_winners(student.taught, result.metric)
                if student.taught.gain:
                    gain = gain_with_interval(student.taught.gain)
                    print(f"Teaching changed test UAS by {gain}, over all domains pooled.")

    @property
    def _text(self) -> Texts | None:
        """The text to label. A refit has one only if the run that it repeats was taught."""
        refit = self.spec.settings.refit
        if refit and not refit[-1].dataset.is_taught:
            return None
        return self.spec.inputs.unlabelled

    @property
    def _students(self) -> list[str]:
        return [name for name, system in self.spec.systems.items() if system.capabilities.can_be_taught]

    def _second_round(self, trees: Trees, students: Collection[str]) -> list[Experiment]:
        return [
            Refit(self.spec, is_taught=isinstance(trees, Taught)),
            Parsers(self.spec, trees, students),
            Mappers(self.spec, trees),
        ]

    def _plan_with_counts(self, text: Texts) -> Plan:
        """Count the text's new sentences. No tokeniser is trained for a dry run, so raw text is counted roughly."""
        sentences = (
            sentence for stretch in stretches(text.passages()) for sentence in stretch.sift(text.sieve, roughly_cut)
        )
        counts = Counter[str]()
        for shard in text.sieve.shards(sentences, text.limit):
            counts.update(sentences=shard.sentences, words=shard.words, kept_out=shard.kept_out)
        if not counts["sentences"]:
            raise nothing_new_error(text.licences, text.limit)
        line = (
            f"Text\tabout {counts['words']:,} words in {counts['sentences']:,} new sentences. "
            f"{counts['kept_out']:,} of dev or test are kept out"
        )
        plan = self.plan()
        return replace(plan, lines=[line, *plan.lines[1:]], facts={"unlabelled": dict(counts)})

    def _sift(self, text: Texts, datasets: Datasets) -> None:
        self._sifted = sift(text, datasets)

    def _best_teacher(self, sweep: RunningSweep) -> list[Result]:
        """Return a list of the best trial that can teach, which is empty if none has finished."""
        untaught = [result for result in sweep.choice.finished() if not result.job.dataset.is_taught]
        able = [result for result in untaught if capabilities(result.job.family).can_teach]
        return [sweep.choice.best(able, self.spec.domains)] if able else []

    def _has_time(self, sweep: RunningSweep, teacher: Teacher | Result, plans: list[Plan]) -> bool:
        """Return whether a time budget allows for labelling the text and training a student, and warn if not."""
        assert self._text
        clock = sweep.clock
        if clock.is_stopped():
            return False
        if not self.spec.request.time_budget:
            return True
        if isinstance(teacher, Result) and not sweep.choice.has_model(teacher):
            log.warning("Nothing is taught, since there is no time to fit the teacher on every sentence.")
            return False
        if isinstance(teacher, Teacher):
            family = teacher.network_family
            speed: float = _USUAL_SPEED[capabilities(family).has_encoder]
        else:
            family = most_demanding(member.family for member in sweep.journal.members(teacher))
            speed = teacher.speed or math.inf
        if capabilities(family).parses_on_gpu and sweep.datasets.capacity.gpu_share:
            speed *= LEAST_GPU_SPEED_UP
        tagging = tagging_seconds(self.spec, [dataset for plan in plans for dataset in plan.datasets])
        needed = (self._text.words / speed + tagging) / clock.workers + max(plan.least_seconds for plan in plans)
        if clock.now + needed <= clock.deadline:
            return True
        log.warning(
            "Nothing is taught, since that needs about %.0f minutes, and the time budget has %.0f for it. "
            "Resume with a longer --time-budget, or start a sweep with fewer --unlabelled-words.",
            needed / 60,
            max(clock.deadline - clock.now, 0) / 60,
        )
        return False

    def _is_outside_limits(self, sweep: RunningSweep, system: str) -> bool:
        """Return whether every trial of a system was too slow or too large to win. Teaching would not mend that."""
        scored = [result for result in sweep.journal.latest.values() if result.job.system == system and result.scores]
        if not scored or sweep.choice.within_limits(scored):
            return False
        log.warning("No %s parser %s, so none is taught.", system, self.spec.request.limits.in_words())
        return True

    def _label_and_prepare(
        self, sweep: RunningSweep, teacher: Teacher | Result, trees: Taught, datasets: list[Dataset]
    ) -> None:
        sweep.datasets.additions[trees] = self._labelled_text(sweep, teacher, trees)
        sweep.datasets.prepare(datasets)

    def _labelled_text(self, sweep: RunningSweep, teacher: Teacher | Result, trees: Taught) -> Addition:
        """Have the teacher label the text. Return the trees, with what a student's manifest must say of them."""
        assert self._sifted
        model: Recipe | Packaged
        if isinstance(teacher, Teacher):
            manifest = teacher.manifest
            model = Packaged(teacher.network_family, Shared.of(read_folder(teacher.folder)))
            seen = teacher.seen or Seen()
        else:
            model = sweep.examiner.recipe(teacher)
            manifest = model.manifest
            seen = model.seen.get()
        description: dict[str, Any] = {
            "teacher": trees.teacher,
            "family": manifest.family,
            "encoder": encoder_name(manifest.config),
        }
        if isinstance(teacher, Teacher):
            description["model"] = teacher.name
        inherited = with_licences(self.spec.licences.corpus, manifest.licences, "through the teacher")
        hashes = self.spec.settings.data
        return Addition(
            trees=label(self._sifted.shards, model, trees.teacher, sweep.datasets),
            config={"model_labelled": description | self._sifted.counts},
            licences=self.spec.licences.text | inherited,
            hashes={part: hashes[part] for part in ("unlabelled", "teacher") if part in hashes},
            seen=seen,
            by_fold=self._label_by_fold(sweep, teacher, self._sifted.shards),
        )

    def _label_by_fold(self, sweep: RunningSweep, teacher: Teacher | Result, text: Shards) -> dict[int, Shards]:
        """Label the text for each fold with the teacher's fit that held that fold out, since a student is scored on it.

        The model of --teacher needs none of this, because no sentence that it learnt from is scored.
        """
        if isinstance(teacher, Teacher) or not self.spec.folds_hold_passages:
            return {}
        labelled = {}
        for fold in self.spec.inputs.folds:
            key = sweep.choice.folds.part(teacher.job, fold).key
            labelled[fold] = label(text, sweep.examiner.recipe(teacher, fold=fold), key, sweep.datasets)
        return labelled

    def _candidates_by_family(self, sweep: RunningSweep) -> dict[str, list[Result]]:
        """Return the candidates of each family that can be taught, less those that borrow, as no student does."""
        own_data_only = [result for result in sweep.candidates() if not result.job.dataset.is_borrowing]
        by_family = grouped(own_data_only, lambda result: result.job.family)
        return {family: results for family, results in by_family.items() if capabilities(family).can_be_taught}

    def _groups(self, sweep: RunningSweep) -> dict[str, list[Result]]:
        """Return each family's untaught and taught candidates.

        With no text only the reference parser has groups, and only where the winners may not show what mapping does
        for it: beside another family that teaches or is taught, or if its best mapper had too small a lead to win.
        """
        if not (self._text or _tried_other_teacher_or_student(sweep) or _passed_over_mapper(sweep)):
            return {}
        groups = {}
        for family, results in self._candidates_by_family(sweep).items():
            if self._text or _is_reference(family):
                for name, trees in {"untaught": GOLD, "taught": self._taught}.items():
                    on_trees = [result for result in results if result.job.dataset.trees == trees]
                    groups[_group_name(family, name)] = on_trees
        return groups

    def _verdicts(self, sweep: RunningSweep, family: str) -> dict[str, Any]:
        """Return the verdicts on a family's groups, under whichever of `untaught` and `taught` it has."""
        untaught = _group_name(family, "untaught")
        taught = _group_name(family, "taught")
        verdicts: dict[str, Any] = {}
        if untaught in sweep.contests:
            verdicts["untaught"] = sweep.verdicts[untaught]
        if taught in sweep.contests and self._taught:
            gain = sweep.contests[taught].gain_over(sweep.contests[untaught]) if untaught in sweep.contests else None
            description = sweep.datasets.additions[self._taught].config
            verdicts["taught"] = TaughtVerdicts(**dict(sweep.verdicts[taught]), **description, gain=gain)
        return verdicts


def _is_reference(family: str) -> bool:
    return family == catalogue().reference.family


def _group_name(family: str, name: str) -> str:
    return name if _is_reference(family) else f"{family}/{name}"


def _passed_over_mapper(sweep: RunningSweep) -> bool:
    """Return whether a mapper is the best on some dev set, and is not the winner there."""
    candidates = sweep.candidates()
    if not candidates:
        return False
    choice = sweep.choice
    best = {domain: choice.best(candidates, [domain]) for domain in choice.spec.inputs.dev}
    return any(result.job.base and result is not choice.winner(candidates, domain) for domain, result in best.items())


def _tried_other_teacher_or_student(sweep: RunningSweep) -> bool:
    tried = {result.job.family for result in sweep.journal.latest.values() if isinstance(result.job, FitParser)}
    others = [capabilities(family) for family in tried if not _is_reference(family)]
    return any(able.can_teach or able.can_be_taught for able in others)
