"""Gives each domain that has no champion a first one, while a sweep with a time budget goes on."""

import logging
from dataclasses import dataclass

from arcsweep.errors import InputError
from platform.store.aliases import Aliases
from platform.store.registration import cost_tags, register
from platform.store.registry import CHAMPION, model_name, uri_of
from platform.store.tracking import STORE_ERRORS
from platform.sweep.engine.journal import Result
from platform.sweep.results.choice import Choice
from platform.sweep.results.examiner import Examiner
from platform.sweep.results.manifests import short_card
from platform.sweep.results.mirror import Mirror

PROVISIONAL_TAG = "arcsweep.provisional"  # It has the id of the sweep's run. That sweep's winner always replaces it.

log = logging.getLogger(__name__)


@dataclass
class EarlyChampions:
    """Registers the best model so far, once for each domain. It sees no test data, and displaces no champion.

    Attributes:
        choice: The choice on dev.
        examiner: The maker of the models.
        mirror: The sweep's runs in MLflow, and with them the registry.
        domains: The domains that are still to be seen to.
    """

    choice: Choice
    examiner: Examiner
    mirror: Mirror
    domains: list[str]

    def see_to_next(self, candidates: list[Result]) -> None:
        """See to one domain if a model is ready, in the driver's own process, since trials have all the workers."""
        logged = [result for result in candidates if result.job.key in self.mirror.ids]
        ready = list(filter(self.choice.has_model, logged))
        if not ready:
            return
        domain = self.domains.pop(0)
        try:
            self._register(self.choice.winner(ready, domain), domain)
        except (InputError, OSError, *STORE_ERRORS) as error:
            log.warning("The domain %s gets no champion until the sweep ends: %s", domain, error)

    def _register(self, result: Result, domain: str) -> None:
        registry = self.mirror.registry
        name = model_name(self.choice.spec.inputs.corpus.name, domain)
        if any(model.name == name and CHAMPION in model.aliases for model in registry.all_models()):
            return
        package = self.examiner.package(result, domain, tested=None)
        files, _ = package.run("cpu")
        manifest = package.recipe.manifest
        tags = cost_tags(result.speed, result.megabytes) | {PROVISIONAL_TAG: self.mirror.parent}
        version = register(registry, manifest, files, self.mirror.ids[result.job.key], short_card(manifest), tags)
        if Aliases(registry).challenge(version, CHAMPION, beats=lambda holder: False):
            log.info("%s is the champion for now, and can be used.", uri_of(version))
