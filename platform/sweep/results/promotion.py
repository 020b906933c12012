"""Has the cluster package each domain's winners, registers them, and moves an alias to one that beats its holder."""

import logging
from concurrent.futures import Future
from functools import partial
from itertools import chain, pairwise
from typing import Any

from mlflow.entities.model_registry import ModelVersion

from arcsweep.errors import InputError
from arcsweep.files import read_folder
from arcsweep.model import Manifest
from arcsweep.speed import timing_sample
from dashboards.result import Scores, Verdicts, Winner, teacher_in_words
from platform.store.registry import ALIASES, BEST_MAPPER, CHAMPION, uri_of
from platform.sweep.engine.journal import Result
from platform.sweep.results.choice import Choice
from platform.sweep.results.examiner import Examiner
from platform.sweep.results.mirror import Mirror
from trainables.dataset import SPEED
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
    limit = spec.request.min_words_per_second
    timed = timing_sample(spec.inputs.dev.values()) if limit else None

    def package(domain: str) -> list[tuple[Result, list[str], Manifest, Future[Any]]]:
        admitted = {alias: [one for one in candidates if admits(one.job.family)] for alias, admits in ALIASES.items()}
        winners = {alias: choice.best(results, [domain]) for alias, results in admitted.items() if results}
        tests, started = {one.domains[domain].key: one.domains[domain] for one in verdicts.values()}, []
        chosen = [*winners.values(), *(choice.best(group, [domain]) for group in shipped)]
        for key, result in {one.job.key: one for one in chosen}.items():
            aliases, recipe = (
                [a for a in winners if winners[a].job.key == key],
                examiner.recipe(result, domain, tests.get(key)),
            )
            started.append((result, aliases, recipe.manifest, submit(Package(recipe, spec.inputs.dev[domain]))))
        return started

    def beats(ours: Scores, family: str, domain: str, holder: ModelVersion) -> bool:
        """On this sweep's dev data, from words alone. A holder that is too slow loses to any winner."""
        try:
            files = read_folder(registry.folder(holder))
            job = Score(holder.tags.get("family", family), files, spec.inputs.dev[domain], timed)
            if isinstance(theirs := submit(job).result(), InputError):
                raise theirs
        except InputError as error:
            log.warning("%s keeps its alias, because it could not be scored: %s", uri_of(holder), error)
            return False
        if limit and theirs[SPEED] < limit:
            log.info("%s loses its alias, because it parses only %.0f words a second.", uri_of(holder), theirs[SPEED])
            return True
        return [ours[name] for name in spec.request.metrics] > [theirs[name] for name in spec.request.metrics]

    # The next domain's models are packaged while this one's are registered.
    for packages, _ in pairwise(chain(map(package, spec.domains), [[]])):
        for result, aliases, manifest, task in packages:
            (files, scores), run = task.result(), mirror.ids[result.job.key]
            version = registry.register(manifest, files, run, _card(manifest))
            is_better = partial(beats, scores, manifest.family, manifest.domain)
            registered[manifest.domain, result.job.key, ""] = named = {"model": uri_of(version), "run": run}
            for alias in aliases:
                may_move = not (spec.request.gold_tags or spec.request.sizes)
                promoted = may_move and registry.challenge(version, alias, is_better)
                facts: dict[str, Any] = named | {"promoted": promoted}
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


def alias_of(family: str) -> str:
    """The alias that a family's own winners are reported with."""
    return BEST_MAPPER if ALIASES[BEST_MAPPER](family) else CHAMPION


def _card(manifest: Manifest) -> str:
    terms = "; ".join(f"{source} ({licence})" for source, licence in manifest.licences.items())
    card = f"A {manifest.family} parser for {manifest.domain}. Trained on: {terms}."
    if added := manifest.config.get("model_labelled"):
        card += (
            f" {added['sentences']:,} of its training trees are model-labelled, by {teacher_in_words(added)}. "
            "That is outside the papers' setting."
        )
    return card
