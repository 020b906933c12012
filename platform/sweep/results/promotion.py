"""Has the cluster package each domain's winners, registers them, and moves an alias to one that beats its holder."""

import logging
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

from mlflow.entities.model_registry import ModelVersion

from arcsweep.errors import InputError
from arcsweep.files import read_folder
from arcsweep.model import Manifest
from arcsweep.scoring import Tally
from arcsweep.speed import timing_sample
from arcsweep.treebank import Treebank
from dashboards.result import HeadToHead, Verdicts, Winner, teacher_in_words
from platform.store.registry import ALIASES, BEST_MAPPER, CHAMPION, Registry, uri_of
from platform.sweep.engine.journal import Result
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

    A group's winner is `promoted` if it became `best-mapper`, or `champion` if its family cannot be that.
    """
    spec, registry, submit = examiner.spec, mirror.registry, examiner.datasets.capacity.submit
    registered: dict[tuple[str, str, str], dict[str, Any]] = {}  # By domain, job key and alias, which may be empty.

    def package(domain: str) -> list[tuple[Result, list[str], Package, Future[Any]]]:
        admitted = {alias: [one for one in candidates if admits(one.job.family)] for alias, admits in ALIASES.items()}
        winners = {alias: choice.best(results, [domain]) for alias, results in admitted.items() if results}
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
                challenger = _Challenger(examiner, registry, manifest.family, job.bank, counts)
                may_move = not (spec.request.gold_tags or spec.request.sizes)
                promoted = may_move and registry.challenge(version, alias, challenger.beats)
                facts: dict[str, Any] = named | {"promoted": promoted, "challenge": challenger.record}
                if alias == CHAMPION:
                    facts["champion"] = (holder := registry.holder(version.name, CHAMPION)) and uri_of(holder)
                registered[manifest.domain, result.job.key, alias] = facts

    def with_model(group: str, domain: str, winner: Winner) -> Winner:
        alias = CHAMPION if group == OVERALL else alias_of(winner.family)
        facts = registered.get((domain, winner.key, alias)) or registered.get((domain, winner.key, ""))
        return winner.model_copy(update=facts)

    return {
        name: group.model_copy(update={"domains": {d: with_model(name, d, one) for d, one in group.domains.items()}})
        for name, group in verdicts.items()
    }


@dataclass
class _Challenger:
    """A new model, and its tally on this sweep's dev set from words alone."""

    examiner: Examiner
    registry: Registry
    family: str
    dev: Treebank
    counts: Tally
    record: HeadToHead | None = None  # Of its latest challenge.

    def beats(self, holder: ModelVersion) -> bool:
        """On the sentences that neither learnt from. A holder that is too slow loses to any winner."""
        request, name = self.examiner.spec.request, uri_of(holder)
        try:
            counts, speed = self._score(holder)
        except InputError as error:
            log.warning("%s keeps its alias, because it could not be scored: %s", name, error)
            return False
        self.record = found = head_to_head(name, self.counts, counts, request.metric)
        if speed < (request.min_words_per_second or 0):
            log.info("%s loses its alias, because it parses only %.0f words a second.", name, speed)
            return True
        if not found:
            log.warning(
                "%s keeps its alias, because no dev sentence is new to both it and this sweep's winner. "
                "Add some, or move the alias with `python -m platform.models promote`.",
                name,
            )
            return False
        return [found.scores[one] for one in request.metrics] > [found.rival_scores[one] for one in request.metrics]

    def _score(self, holder: ModelVersion) -> tuple[Tally, float]:
        spec, files = self.examiner.spec, read_folder(self.registry.folder(holder))
        timed = timing_sample(spec.inputs.dev.values()) if spec.request.min_words_per_second else None
        job = Score(holder.tags.get("family", self.family), files, self.dev, spec.inputs.presumed, timed)
        if isinstance(found := self.examiner.datasets.capacity.submit(job).result(), InputError):
            raise found
        return found


def alias_of(family: str) -> str:
    """The alias that a family's own winners are reported with."""
    return BEST_MAPPER if ALIASES[BEST_MAPPER](family) else CHAMPION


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
