"""Packages and registers each domain's winners and front, and moves an alias to one that beats its holder."""

from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from mlflow.entities.model_registry import ModelVersion

from arcsweep.evaluation.scoring import Tally
from arcsweep.files.arrays import Arrays
from arcsweep.results.sweep import FrontModel, Verdicts, Winner
from platform.store.aliases import Aliases
from platform.store.registration import cost_tags, mark_front, register
from platform.store.registry import ALIASES, CHAMPION, model_name, uri_of
from platform.sweep.engine.journal import Result
from platform.sweep.results.aliases import contenders
from platform.sweep.results.challenger import Challenger
from platform.sweep.results.choice import Choice
from platform.sweep.results.early import PROVISIONAL_TAG
from platform.sweep.results.examiner import Examiner
from platform.sweep.results.manifests import short_card
from platform.sweep.results.mirror import Mirror
from trainables.model import Package

OVERALL = ""  # The name of the contest that all candidates enter.


@dataclass(frozen=True)
class _Packaging:
    """A model that the cluster is packaging for one domain."""

    result: Result  # Its trial.
    aliases: list[str]  # The aliases that it contends for.
    job: Package
    task: Future[tuple[Arrays, Tally]]


@dataclass(frozen=True)
class Promotion:
    """Registers a sweep's models. It is safe to run again after the store has failed.

    Attributes:
        candidates: The trials that may win an alias.
        shipped: Groups of candidates whose winners are registered even if they win no alias.
        verdicts: What each contest found, by its name.
        choice: The choice on dev.
        examiner: The maker of the models.
        mirror: The sweep's runs in MLflow, and with them the registry.
    """

    candidates: list[Result]
    shipped: list[list[Result]]
    verdicts: dict[str, Verdicts]
    choice: Choice
    examiner: Examiner
    mirror: Mirror

    def register_winners(self) -> tuple[dict[str, Verdicts], dict[str, list[FrontModel]]]:
        """Register every domain's models. Return the verdicts with those models named, and each domain's front."""
        domains = self.choice.spec.domains
        registered: dict[tuple[str, str], dict[str, Any]] = {}  # A winner's new fields, by its domain and job key.
        upcoming = self._start_packaging(domains[0])
        for number, domain in enumerate(domains, 1):
            present = upcoming
            if number < len(domains):  # The next domain's models are packaged while this one's are registered.
                upcoming = self._start_packaging(domains[number])
            for packaging in present:
                registered[domain, packaging.result.job.key] = self._register(packaging)

        named = {}
        for name, verdicts in self.verdicts.items():
            winners = {
                domain: winner.model_copy(update=registered.get((domain, winner.key)))
                for domain, winner in verdicts.domains.items()
            }
            named[name] = verdicts.model_copy(update={"domains": winners})
        return named, {domain: self._marked_front(domain, registered) for domain in domains}

    def _marked_front(self, domain: str, registered: dict[tuple[str, str], dict[str, Any]]) -> list[FrontModel]:
        """Return a domain's front, and mark its versions."""
        front = [
            FrontModel(
                key=result.job.key,
                family=result.job.family,
                dev=self.choice.dev_scores(result, domain),
                words_per_second=result.speed or None,
                megabytes=result.megabytes or None,
                model=registered[domain, result.job.key]["model"],
            )
            for result in self.choice.front(self.candidates, domain)
        ]
        spec = self.choice.spec
        name = model_name(spec.inputs.corpus.name, domain)
        mark_front(self.mirror.registry, name, spec.settings.name, {member.model for member in front})
        return front

    def _start_packaging(self, domain: str) -> list[_Packaging]:
        by_alias = contenders(self.candidates, self.choice, domain)
        chosen = [*by_alias.values(), *(self.choice.best(group, [domain]) for group in self.shipped)]
        chosen += self.choice.front(self.candidates, domain)
        winners = [verdicts.domains[domain] for verdicts in self.verdicts.values()]
        tested: dict[str, Winner] = {winner.key: winner for winner in winners}
        started = []
        for key, result in {result.job.key: result for result in chosen}.items():
            aliases = [alias for alias, contender in by_alias.items() if contender.job.key == key]
            job = self.examiner.package(result, domain, tested.get(key))
            started.append(_Packaging(result, aliases, job, self.examiner.datasets.capacity.submit(job)))
        return started

    def _register(self, packaging: _Packaging) -> dict[str, Any]:
        """Register a model, let it contend for its aliases, and return the fields of a `Winner` that say so.

        They tell of the first of the `ALIASES` that it contended for.
        """
        files, counts = packaging.task.result()
        manifest = packaging.job.recipe.manifest
        result = packaging.result
        run = self.mirror.ids[result.job.key]
        tags = cost_tags(result.speed, result.megabytes)
        version = register(self.mirror.registry, manifest, files, run, short_card(manifest), tags)
        fields: dict[str, Any] = {"model": uri_of(version), "run": run}
        outcomes = {alias: self._contend(packaging.job, version, counts, alias) for alias in packaging.aliases}
        if outcomes:
            fields |= outcomes[min(outcomes, key=ALIASES.index)]
        return fields

    def _contend(self, job: Package, version: ModelVersion, counts: Tally, alias: str) -> dict[str, Any]:
        registry = self.mirror.registry
        request = self.choice.spec.request
        challenger = Challenger(self.examiner, registry, alias, version, job.recipe.manifest, job.bank, counts)
        # A model that needs gold tags, or that learnt from a point of a learning curve, is not one to use.
        may_hold_alias = not (request.gold_tags or request.sizes)

        def beats(holder: ModelVersion) -> bool:
            return holder.tags.get(PROVISIONAL_TAG) == self.mirror.parent or challenger.beats(holder)

        promoted = may_hold_alias and Aliases(registry).challenge(version, alias, beats)
        fields: dict[str, Any] = {"alias": alias, "promoted": promoted, "challenge": challenger.record}
        if alias == CHAMPION:
            holder = registry.holder(version.name, CHAMPION)
            fields["champion"] = uri_of(holder) if holder else None
        return fields
