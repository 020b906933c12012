"""Lets each winner's encoder advise its tokeniser, where that helps on dev."""

import logging
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

from arcsweep.family import capabilities
from arcsweep.tokeniser.advice import Heads
from platform.sweep.engine.capacity import Capacity
from platform.sweep.spec.costs import advice_words
from platform.sweep.spec.settings import Spec
from trainables.dataset import UntouchedDataset
from trainables.job import TrialJob
from trainables.model import LearnAdvice, Recipe

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Advising:
    """Has the cluster learn the advisers of trials. Domains that share a tokeniser share a trial's adviser."""

    spec: Spec
    capacity: Capacity
    # By the job's key, and the domain if that is a treebank of a joint corpus.
    _tasks: dict[tuple[str, str | None], Future[Heads | None]] = field(default_factory=dict)

    def start(self, job: TrialJob, domain: str, recipe: Recipe) -> Future[Heads | None] | None:
        """Return the task that learns the adviser of a trial's model for a domain, unless it can have no new one."""
        if not capabilities(recipe.family).has_encoder or isinstance(job.dataset, UntouchedDataset):
            return None
        member = domain if domain in self.spec.inputs.corpus.members else None
        key = (job.key, member)
        if key not in self._tasks:
            log.info("Finding whether a winner's encoder helps to cut raw text.")
            self._tasks[key] = self.capacity.submit(self._task(recipe, member))
        return self._tasks[key]

    def advised(self, job: TrialJob, domain: str, recipe: Recipe) -> Recipe:
        """Wait for a trial's adviser, and return its recipe with that."""
        if task := self.start(job, domain, recipe):
            return replace(recipe, heads=task.result())
        inputs = self.spec.inputs
        # A joint corpus gives every model new tokenisers, which the parent's heads do not fit.
        if inputs.parent and isinstance(job.dataset, UntouchedDataset) and not inputs.corpus.members:
            return replace(recipe, heads=inputs.parent.heads)
        return recipe

    def _task(self, recipe: Recipe, member: str | None) -> LearnAdvice:
        corpus = self.spec.inputs.corpus
        train = corpus.members[member].train if member else corpus.train
        domains = [member] if member else corpus.domains
        dev = [sentence for domain in domains for sentence in corpus.dev[domain]]
        held_out = [] if self.spec.inputs.folds else dev  # In cross-validation, the tokeniser has learnt from dev.
        return LearnAdvice(recipe, train, held_out, advice_words(self.spec))
