"""Decides whether a sweep's new model takes an alias from the version that holds it."""

import logging
from dataclasses import dataclass, replace

from mlflow.entities.model_registry import ModelVersion

from arcsweep.errors import InputError
from arcsweep.evaluation.metrics import DEFINITIONS
from arcsweep.evaluation.scoring import Tally
from arcsweep.evaluation.speed import timing_sample
from arcsweep.files.arrays import read_folder
from arcsweep.files.integrity import check_files
from arcsweep.model.manifest import PARSER_FOLDER, Manifest
from arcsweep.results.sweep import HeadToHead
from arcsweep.treebank import Treebank
from platform.store.registry import BEST_MAPPER, FASTEST, Registry, uri_of
from platform.sweep.results.aliases import NEED_LEAD
from platform.sweep.results.comparison import head_to_head
from platform.sweep.results.examiner import Examiner
from platform.sweep.results.tradeoffs import (
    Pace,
    Standing,
    has_mapper,
    is_clearly_larger,
    is_within_lead,
    learns_labels,
    winner_of,
)
from trainables.model import Score
from trainables.sizes import megabytes_in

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
        limits = request.limits
        their_counts, their_speed = self._score(holder, is_timed=bool(limits.words_per_second))
        self.record = head_to_head(name, self.counts, their_counts, request.metric, request.folds or 1)
        if theirs.synthetic != self.manifest.synthetic:  # A synthetic model never stands in for a real one.
            return theirs.synthetic
        if self.alias == BEST_MAPPER and not has_mapper(theirs.config):
            log.info("%s loses the alias %s, because it has no mapper.", name, self.alias)
            return True
        if limits.shortfall(their_speed, megabytes_in(self.registry.folder(holder))):
            log.info("%s loses the alias %s, which is for a model that %s.", name, self.alias, limits.in_words())
            return True
        if self.alias == FASTEST:
            if _is_whole(theirs) != _is_whole(self.manifest):
                return _is_whole(self.manifest)
            own_pace, their_pace = self._paces(holder, theirs)
            if own_pace.is_slower_than(their_pace) or their_pace.is_slower_than(own_pace):
                return their_pace.is_slower_than(own_pace)
        if not self.record:
            log.warning(
                "%s keeps its alias, because no dev sentence is new to both it and this sweep's winner. "
                "Add some, or move the alias with `python -m platform.models promote`.",
                name,
            )
            return False
        return self._wins_on_dev(holder, theirs, self.record)

    def _wins_on_dev(self, holder: ModelVersion, theirs: Manifest, record: HeadToHead) -> bool:
        """Go by the scores, with any lead that the alias asks of a slower or more complex model. A tie moves none."""
        spec = self.examiner.spec
        own_scores = [record.scores[metric] for metric in spec.request.metrics]
        their_scores = [record.rival_scores[metric] for metric in spec.request.metrics]
        is_more_accurate = own_scores > their_scores
        lead = spec.settings.lead if self.alias in NEED_LEAD else 0
        lower, higher = sorted([own_scores[0], their_scores[0]])
        if not is_within_lead(lower, higher, lead):
            return is_more_accurate
        own_pace, their_pace = self._paces(holder, theirs)
        own = self._standing(self.version, self.manifest, own_scores[0], own_pace)
        rival = self._standing(holder, theirs, their_scores[0], their_pace)
        return winner_of([own, rival] if is_more_accurate else [rival, own], lead) is own

    def _standing(self, version: ModelVersion, manifest: Manifest, score: float, pace: Pace) -> Standing:
        megabytes = megabytes_in(self.registry.folder(version))
        members = len(manifest.config.get("members", [])) or 1
        return Standing(uri_of(version), score, pace, megabytes, members, has_mapper(manifest.config))

    def _paces(self, holder: ModelVersion, theirs: Manifest) -> tuple[Pace, Pace]:
        """Return its own pace and the holder's. They are timed now, unless neither could count as the slower."""
        own = Pace(self.manifest.family, 0, megabytes_in(self.registry.folder(self.version) / PARSER_FOLDER))
        rival = Pace(theirs.family, 0, megabytes_in(self.registry.folder(holder) / PARSER_FOLDER))
        smaller, larger = sorted([own.megabytes, rival.megabytes])
        if own.family == rival.family and not is_clearly_larger(larger, smaller):
            return own, rival
        _, own_speed = self._score(self.version, is_timed=True)
        _, their_speed = self._score(holder, is_timed=True)
        return replace(own, words_per_second=own_speed), replace(rival, words_per_second=their_speed)

    def _score(self, version: ModelVersion, is_timed: bool) -> tuple[Tally, float]:
        """Return a version's fair tally on the dev set, and its speed, which is infinite unless it `is_timed`."""
        inputs = self.examiner.spec.inputs
        job = Score(
            family=version.tags.get("family", self.manifest.family),
            files=read_folder(self.registry.folder(version)),
            bank=self.dev,
            presumed=inputs.presumed,
            timed=timing_sample(inputs.dev.values()) if is_timed else None,
            reads_tags=DEFINITIONS[self.examiner.spec.request.metric].reads_tags,
        )
        outcome = self.examiner.datasets.capacity.submit(job).result()
        if isinstance(outcome, InputError):
            raise outcome
        return outcome


def _is_whole(manifest: Manifest) -> bool:
    return not manifest.config.get("subset") and learns_labels(manifest.config.get("parser", {}))
