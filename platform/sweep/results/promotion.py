"""Has the cluster package each domain's winners, registers them, and moves an alias to one that beats its holder."""

import logging
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

from mlflow.entities.model_registry import ModelVersion

from arcsweep.errors import InputError
from arcsweep.evaluation.scoring import Tally
from arcsweep.evaluation.speed import is_clearly_faster, timing_sample
from arcsweep.files.arrays import read_folder
from arcsweep.files.integrity import check_files
from arcsweep.model.manifest import Manifest
from arcsweep.results.sweep import HeadToHead, Verdicts, Winner, teacher_in_words
from arcsweep.treebank import Treebank
from platform.store.registry import ALIASES, BEST_MAPPER, CHAMPION, FASTEST, Registry, uri_of
from platform.sweep.engine.journal import Result
from platform.sweep.results.aliases import contenders, has_mapper
from platform.sweep.results.choice import Choice
from platform.sweep.results.comparison import head_to_head
from platform.sweep.results.examiner import Examiner
from platform.sweep.results.mirror import Mirror
from trainables.model import Package, Score

OVERALL = ""  # The name of the contest that all candidates enter.

log = logging.getLogger(__name__)


def register_winners(
    candidates: list[Result],
    shipped: list[list[Result]],
    verdicts: dict[str, Verdicts],
    choice: Choice,
    examiner: Examiner,
    mirror: Mirror,
) -> dict[str, Verdicts]:
    """Returns the verdicts with their models named. The winners of the `shipped` groups need no alias to be registered.

    A winner is reported with the first of the `ALIASES` that it contended for.
    """
    spec, registry, submit = examiner.spec, mirror.registry, examiner.datasets.capacity.submit
    registered: dict[tuple[str, str, str], dict[str, Any]] = {}  # By domain, job key and alias, which may be empty.

    def package(domain: str) -> list[tuple[Result, list[str], Package, Future[Any]]]:
        winners = contenders(candidates, choice, domain)
        tests, started = {one.domains[domain].key: one.domains[domain] for one in verdicts.values()}, []
        chosen = [*winners.values(), *(choice.best(group, [domain]) for group in shipped)]
        for key, result in {one.job.key: one for one in chosen}.items():
            job = examiner.package(result, domain, tests.get(key))
            started.append((result, [alias for alias in winners if winners[alias].job.key == key], job, submit(job)))
        return started

    # The next domain's models are packaged while this one's are registered.
    for packages, _ in pairwise(chain(map(package, spec.domains), [[]])):
        for result, aliases, job, task in packages:
            (files, counts), run, manifest = task.result(), mirror.ids[result.job.key], job.recipe.manifest
            version = registry.register(manifest, files, run, _card(manifest))
            registered[manifest.domain, result.job.key, ""] = named = {"model": uri_of(version), "run": run}
            for alias in aliases:
                challenger = _Challenger(examiner, registry, alias, version, manifest, job.bank, counts)
                may_move = not (spec.request.gold_tags or spec.request.sizes)
                promoted = may_move and registry.challenge(version, alias, challenger.beats)
                facts: dict[str, Any] = named | {"alias": alias, "promoted": promoted, "challenge": challenger.record}
                if alias == CHAMPION:
                    facts["champion"] = (holder := registry.holder(version.name, CHAMPION)) and uri_of(holder)
                registered[manifest.domain, result.job.key, alias] = facts

    def with_model(domain: str, winner: Winner) -> Winner:
        records = (registered.get((domain, winner.key, alias)) for alias in (*ALIASES, ""))
        return winner.model_copy(update=next(filter(None, records), None))

    return {
        name: group.model_copy(update={"domains": {d: with_model(d, winner) for d, winner in group.domains.items()}})
        for name, group in verdicts.items()
    }


@dataclass
class _Challenger:
    """A new model, and its tally on this sweep's dev set from words alone."""

    examiner: Examiner
    registry: Registry
    alias: str
    version: ModelVersion
    manifest: Manifest
    dev: Treebank
    counts: Tally
    record: HeadToHead | None = None  # Of its latest challenge.

    def beats(self, holder: ModelVersion) -> bool:
        """Whether it should take the alias. Where nothing else settles that, the sentences new to both models do."""
        try:
            theirs = self.registry.manifest(holder)
            return self._is_damaged(holder, theirs) or self._beats(holder, theirs)
        except InputError as error:
            log.warning("%s keeps its alias, because it could not be scored: %s", uri_of(holder), error)
            return False

    def _is_damaged(self, holder: ModelVersion, theirs: Manifest) -> bool:
        folder = self.registry.folder(holder)
        try:
            check_files(folder, theirs.files)
        except InputError as error:
            log.warning("%s loses the alias %s, because it cannot be loaded: %s", uri_of(holder), self.alias, error)
            return True
        return False

    def _beats(self, holder: ModelVersion, theirs: Manifest) -> bool:
        request, name = self.examiner.spec.request, uri_of(holder)
        is_race = self.alias == FASTEST and holder.tags.get("family") != self.manifest.family
        counts, speed = self._score(holder, is_timed=is_race or bool(request.min_words_per_second))
        self.record = found = head_to_head(name, self.counts, counts, request.metric, request.folds or 1)
        if theirs.synthetic != self.manifest.synthetic:  # A synthetic model never stands in for a real one.
            return theirs.synthetic
        if self.alias == BEST_MAPPER and not has_mapper(theirs.config):
            log.info("%s loses the alias %s, because it has no mapper.", name, self.alias)
            return True
        if speed < (request.min_words_per_second or 0):
            log.info("%s loses its alias, because it parses only %.0f words a second.", name, speed)
            return True
        if is_race:
            _, own_speed = self._score(self.version, is_timed=True)
            if is_clearly_faster(own_speed, speed):
                return True
            if is_clearly_faster(speed, own_speed):
                return False
        if not found:
            log.warning(
                "%s keeps its alias, because no dev sentence is new to both it and this sweep's winner. "
                "Add some, or move the alias with `python -m platform.models promote`.",
                name,
            )
            return False
        return [found.scores[one] for one in request.metrics] > [found.rival_scores[one] for one in request.metrics]

    def _score(self, version: ModelVersion, is_timed: bool) -> tuple[Tally, float]:
        inputs, files = self.examiner.spec.inputs, read_folder(self.registry.folder(version))
        timed = timing_sample(inputs.dev.values()) if is_timed else None
        job = Score(version.tags.get("family", self.manifest.family), files, self.dev, inputs.presumed, timed)
        if isinstance(found := self.examiner.datasets.capacity.submit(job).result(), InputError):
            raise found
        return found


def _card(manifest: Manifest) -> str:
    terms = "; ".join(f"{source} ({licence})" for source, licence in manifest.licences.items())
    card = f"A {manifest.family} parser for {manifest.domain}. Trained on: {terms}."
    card += f" It started from {manifest.parent['model']}." if manifest.parent else ""
    if added := manifest.config.get("model_labelled"):
        card += (
            f" {added['sentences']:,} of its training trees are model-labelled, by {teacher_in_words(added)}. "
            "That is outside the papers' setting."
        )
    return card
