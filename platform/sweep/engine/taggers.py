"""Has the cluster train taggers and jackknife the training sentences, and keeps both in the home's cache."""

from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from arcsweep.corpora.folds import folds_in
from arcsweep.corpora.parquet import read_parquet, write_parquet
from arcsweep.files.hashes import digest
from arcsweep.files.writing import replacing
from arcsweep.lexicon import Lexicon
from arcsweep.tagger import Tagger
from arcsweep.tagger.config import TaggerConfig
from arcsweep.tagger.jackknife import JackknifeFold, folds_of
from arcsweep.treebank import Ints, Treebank
from arcsweep.vectors import Vectors
from platform.store.home import CACHE_FORMAT, Home
from platform.sweep.engine.progress import Progress
from platform.sweep.spec.costs import tagger_seconds
from platform.sweep.spec.settings import Spec
from trainables.dataset import Dataset
from trainables.shards import Shards
from trainables.shared import Shared
from trainables.tagging import FitTagger, Jackknife, JackknifeShards

if TYPE_CHECKING:  # It imports Ray.
    from platform.sweep.engine.capacity import Capacity

SHARDS_IN_A_TASK = 8
_TAGGER_FILE = "tagger.safetensors"
_TRAIN_FILE = "train.parquet"


@dataclass(frozen=True)
class TaggerData:
    """What a tagger learns from.

    Attributes:
        dataset: The dataset, which names the tagger's config, its vectors and any model to start from.
        bank: The annotated sentences.
        labelled: The model-labelled sentences.
        vectors: The table of vectors, which may be cut down to the words that are needed.
        lexicon: The analyses that some words must have.
        listed: That lexicon's one-word sentences.
    """

    dataset: Dataset
    bank: Treebank
    labelled: Shards
    vectors: Shared[Vectors]
    lexicon: Shared[Lexicon]
    listed: Treebank


@dataclass(frozen=True)
class CachedTagger:
    """A tagger, and its training sentences with the tags that trials get."""

    folder: Path  # Its folder in the cache.
    labelled: Shards  # The model-labelled sentences, which stay in the storage.

    def exists(self) -> bool:
        return self.folder.exists() and not self.labelled.missing()

    def load_tagger(self) -> Tagger:
        return Tagger.load(self.folder / _TAGGER_FILE)

    def load_train(self) -> Treebank:
        return read_parquet(self.folder / _TRAIN_FILE)

    def save(self, tagger: Tagger, train: Treebank) -> None:
        with replacing(self.folder, shared=True) as new:
            tagger.save(new / _TAGGER_FILE)
            write_parquet(train, new / _TRAIN_FILE)


@dataclass(frozen=True)
class TaggerCache:
    """The taggers of one sweep. With --gold-tags there is no jackknife, and trials get the annotated tags."""

    home: Home
    spec: Spec
    capacity: "Capacity"
    progress: Progress

    def provide(self, wanted: list[TaggerData]) -> dict[Dataset, CachedTagger]:
        """Return each dataset's tagger. Those that the cache lacks are trained side by side."""
        cached = {data.dataset: self._place(data) for data in wanted}
        started = [(data, self._start(data)) for data in wanted if not cached[data.dataset].exists()]
        for data, fits in started:
            self._finish(data, fits, cached[data.dataset])
        return cached

    def _place(self, data: TaggerData) -> CachedTagger:
        """Return where a tagger is cached, which is under a hash of all that it depends on."""
        inputs = self.spec.inputs
        request = self.spec.request
        config = self._config(data)
        parts: list[object] = [data.bank.digest(), inputs.vectors(data.dataset).digest, config.identity(dict(config))]
        parts += [request.seed, request.gold_tags]
        if data.labelled:
            parts.append(data.labelled.digest)
        if data.bank.morphology:
            parts.append(data.bank.morphology_digest())
        if data.dataset.parent and inputs.parent:
            parts.append(inputs.parent.digest)
        if lexicon := inputs.lexicon_of(data.dataset):
            parts.append(lexicon.digest)
        gold_folds = self._gold_folds(data.bank)
        if gold_folds is not None:
            parts.append(digest(gold_folds))
        name = digest(CACHE_FORMAT, *parts)
        labelled = data.labelled if request.gold_tags else data.labelled.within(f"tagged/{name}")
        return CachedTagger(self.home.cache / "prepared" / name, labelled)

    def _start(self, data: TaggerData) -> list[Future[Tagger]]:
        """Start training the tagger that learns from every sentence, and then one for each fold of the jackknife."""
        folds: list[JackknifeFold | None] = [None]
        if not self.spec.request.gold_tags:
            folds += folds_of(data.bank, data.labelled.words, self._gold_folds(data.bank))
        parent = self.spec.inputs.parent if data.dataset.parent else None
        start = Shared.of(parent.tagger) if parent and parent.tagger else None
        bank = Shared.of(data.bank)
        seed = self.spec.request.seed
        config = self._config(data)
        jobs = [FitTagger(bank, data.labelled, data.vectors, seed, config, fold, start, data.listed) for fold in folds]
        self.progress.total += len(jobs) * tagger_seconds(self.spec, data.dataset)
        return [self.capacity.submit(job) for job in jobs]

    def _finish(self, data: TaggerData, fits: list[Future[Tagger]], cached: CachedTagger) -> None:
        taggers = []
        for number, fit in enumerate(fits):
            taggers.append(fit.result())
            self.progress.advance("tagger", f"{cached.folder.name} {number}", tagger_seconds(self.spec, data.dataset))
        whole, *of_folds = taggers
        train = data.bank if self.spec.request.gold_tags else self._jackknife(data, of_folds, cached.labelled)
        cached.save(whole, train)

    def _jackknife(self, data: TaggerData, of_folds: list[Tagger], targets: Shards) -> Treebank:
        """Tag the model-labelled sentences into `targets`, and return the annotated ones with their new tags."""
        tagging = (Shared.of(of_folds), data.vectors, data.lexicon)
        gold = self.capacity.submit(Jackknife(*tagging, Shared.of(data.bank), self._gold_folds(data.bank)))
        missing = targets.missing()
        groups = (missing[first : first + SHARDS_IN_A_TASK] for first in range(0, len(missing), SHARDS_IN_A_TASK))
        jobs = (JackknifeShards(*tagging, data.labelled.only(group), targets.only(group)) for group in groups)
        list(self.capacity.stream(jobs))
        return gold.result()

    def _config(self, data: TaggerData) -> TaggerConfig:
        return self.spec.spaces.taggers[data.dataset.tagger or 0]

    def _gold_folds(self, bank: Treebank) -> Ints | None:
        """Return each sentence's fold, counted from 0, if the jackknife is to hold out the sweep's own folds."""
        if not self.spec.folds_hold_passages:
            return None
        return folds_in(bank, self.spec.inputs.corpus.fold_of) - 1
