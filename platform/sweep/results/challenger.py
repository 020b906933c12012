"""Decides whether a sweep's new model takes an alias from the version that holds it."""

import logging
from dataclasses import dataclass

from mlflow.entities.model_registry import ModelVersion

from arcsweep.errors import InputError
from arcsweep.evaluation.scoring import Tally
from arcsweep.evaluation.speed import is_clearly_faster, timing_sample
from arcsweep.files.arrays import read_folder
from arcsweep.files.integrity import check_files
from arcsweep.model.manifest import Manifest
from arcsweep.results.sweep import HeadToHead
from arcsweep.treebank import Treebank
from platform.store.registry import BEST_MAPPER, FASTEST, Registry, uri_of
from platform.sweep.results.aliases import has_mapper
from platform.sweep.results.comparison import head_to_head
from platform.sweep.results.examiner import Examiner
from trainables.model import Score

log = logging.getLogger(__name__)


@dataclass
class Challenger:
    """A new model that contends for one alias.

    Attributes:
        examiner: The sweep's examiner, which has its spec and its cluster.
        registry: The registry.
        alias: The alias.
        version: The new model's version.
        manifest: Its manifest.
        dev: This sweep's dev set for its domain.
        counts: Its tally on that set, from words alone.
        record: How it compared with the last holder that it met.
    """

    examiner: Examiner
    registry: Registry
    alias: str
    version: ModelVersion
    manifest: Manifest
    dev: Treebank
    counts: Tally
    record: HeadToHead | None = None

    def beats(self, holder: ModelVersion) -> bool:
        """Return whether it should take the alias from a holder."""
        try:
            theirs = self.registry.manifest(holder)
            return self._is_damaged(holder, theirs) or self._wins_against(holder, theirs)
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

    def _wins_against(self, holder: ModelVersion, theirs: Manifest) -> bool:
        """Judge first by what the alias stands for. If that settles nothing, the sentences new to both models do."""
        request = self.examiner.spec.request
        name = uri_of(holder)
        is_race = self.alias == FASTEST and holder.tags.get("family") != self.manifest.family
        their_counts, their_speed = self._score(holder, is_timed=is_race or bool(request.min_words_per_second))
        self.record = head_to_head(name, self.counts, their_counts, request.metric, request.folds or 1)
        if theirs.synthetic != self.manifest.synthetic:  # A synthetic model never stands in for a real one.
            return theirs.synthetic
        if self.alias == BEST_MAPPER and not has_mapper(theirs.config):
            log.info("%s loses the alias %s, because it has no mapper.", name, self.alias)
            return True
        if their_speed < (request.min_words_per_second or 0):
            log.info("%s loses its alias, because it parses only %.0f words a second.", name, their_speed)
            return True
        if is_race:
            _, own_speed = self._score(self.version, is_timed=True)
            if is_clearly_faster(own_speed, their_speed):
                return True
            if is_clearly_faster(their_speed, own_speed):
                return False
        if not self.record:
            log.warning(
                "%s keeps its alias, because no dev sentence is new to both it and this sweep's winner. "
                "Add some, or move the alias with `python -m platform.models promote`.",
                name,
            )
            return False
        own_scores = [self.record.scores[metric] for metric in request.metrics]
        their_scores = [self.record.rival_scores[metric] for metric in request.metrics]
        return own_scores > their_scores

    def _score(self, version: ModelVersion, is_timed: bool) -> tuple[Tally, float]:
        """Return a version's fair tally on the dev set, and its speed, which is infinite unless it `is_timed`."""
        inputs = self.examiner.spec.inputs
        job = Score(
            family=version.tags.get("family", self.manifest.family),
            files=read_folder(self.registry.folder(version)),
            bank=self.dev,
            presumed=inputs.presumed,
            timed=timing_sample(inputs.dev.values()) if is_timed else None,
        )
        outcome = self.examiner.datasets.capacity.submit(job).result()
        if isinstance(outcome, InputError):
            raise outcome
        return outcome
