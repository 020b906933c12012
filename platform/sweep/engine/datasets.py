"""Prepares each dataset once: its training sentences with their tags, its tagger, and the corpus's tokeniser."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arcsweep.corpora.parquet import read_parquet, write_parquet
from arcsweep.files import digest, replacing
from arcsweep.schedule import effort
from arcsweep.tagger import Tagger
from arcsweep.tagger.jackknife import folds_of
from arcsweep.tokeniser import Tokeniser
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors
from platform.store.home import CACHE_FORMAT, Home
from platform.sweep.engine.progress import Progress
from platform.sweep.spec.settings import Spec
from trainables.dataset import GOLD, Dataset, Gold, Subset, TrialData
from trainables.shards import NO_SHARDS, Shards
from trainables.shared import Shared
from trainables.tagging import FitTagger, FitTokeniser, Jackknife, JackknifeShards, Tag

if TYPE_CHECKING:
    from platform.sweep.engine.capacity import Capacity

TAGGER_COST = 7  # Roughly its seconds on a large treebank, for estimating the time left.
TAGGED_SHARDS = 8  # In one task.
ENCODER_WEIGHT = 6  # Roughly how much slower a small encoder makes a fit.


@dataclass(frozen=True)
class Addition:
    """Trees that are added to the gold ones, and what the manifest of a model that learnt from them must say."""

    trees: Shards
    config: dict[str, Any]
    licences: dict[str, str]
    hashes: dict[str, str]


@dataclass(frozen=True)
class Prepared:
    data: TrialData
    tagger: Shared[Tagger] | None
    vectors: Shared[Vectors]  # The whole table, as a model has it.


def weight(spec: Spec, dataset: Dataset) -> float:
    """Roughly what a fit on this dataset costs, beside one on all the gold trees."""
    share = dataset.trees.sentences / len(spec.inputs.train) if isinstance(dataset.trees, Subset) else 1
    return share * (ENCODER_WEIGHT if dataset.encoder else 1)


def growth(spec: Spec, added_words: int) -> float:
    """Roughly how many times dearer these model-labelled words make a fit."""
    gold = len(spec.inputs.train.heads)
    return (1 + added_words / gold) * effort(gold, added_words)


@dataclass
class Datasets:
    home: Home
    spec: Spec
    capacity: "Capacity"
    progress: Progress
    additions: dict[Gold, Addition] = field(default_factory=dict)  # For recipes with more than gold trees.
    prepared: dict[Dataset, Prepared] = field(default_factory=dict)
    shared: dict[str, Shared[Any]] = field(default_factory=dict)  # What trials are given, by `TrialJob.data`.
    tokeniser: Shared[Tokeniser] = field(init=False)
    _whole: dict[Vectors, Shared[Vectors]] = field(default_factory=dict)

    def weight(self, dataset: Dataset) -> float:
        return weight(self.spec, dataset) * growth(self.spec, self._added(dataset).words)

    def prepare(self, wanted: Iterable[Dataset]) -> None:
        """All their taggers are trained side by side."""
        inputs, datasets = self.spec.inputs, [one for one in dict.fromkeys(wanted) if one not in self.prepared]
        path = self.home.tokeniser_file(inputs.corpus.train)
        fitting = None if path.exists() else self.capacity.submit(FitTokeniser(inputs.corpus.train))
        banks = [inputs.train, *inputs.dev.values()]
        forms = [*(form for bank in banks for form in bank.forms.values), *self.spec.spaces.stand_ins]
        tables = {inputs.vectors(dataset) for dataset in datasets}
        small = {one: Shared.of(one.restricted(forms)) for one in tables}
        self._whole |= {one: Shared.of(one) for one in tables - self._whole.keys()}
        given = {one: (self._whole if self._added(one) else small)[inputs.vectors(one)] for one in datasets}
        tagged = {self._tagger_source(one): given[one] for one in datasets if one.tagger is not None}
        folders = self._fit_taggers(tagged)
        for dataset in datasets:
            data, tagger = self._data(dataset, given[dataset], folders)
            self.prepared[dataset] = Prepared(data, tagger, self._whole[inputs.vectors(dataset)])
            self.shared[self.spec.data_hash(dataset)] = Shared.of(data)
        if fitting:
            fitting.result().save(path)
        self.tokeniser = Shared.of(Tokeniser.load(path))

    def _data(
        self, dataset: Dataset, vectors: Shared[Vectors], folders: dict[Dataset, Path]
    ) -> tuple[TrialData, Shared[Tagger] | None]:
        inputs, request = self.spec.inputs, self.spec.request
        encoder = inputs.encoder(dataset.encoder).files if dataset.encoder else {}
        if dataset.tagger is None:
            dev = {name: bank.words_alone() for name, bank in inputs.dev.items()}
            return TrialData(self._trees(dataset), dev, inputs.dev, vectors, self._added(dataset), encoder), None
        folder = folders[source := self._tagger_source(dataset)]
        tagger, train = Tagger.load(folder / "tagger.safetensors"), read_parquet(folder / "train.parquet")
        if source != dataset:
            train = train.select(dataset.trees.select(len(inputs.train), request.seed))
        dev = {name: bank.without_morphology() for name, bank in inputs.dev.items()}
        dev, seconds = (dev, 0.0) if request.gold_tags else self.capacity.submit(Tag(tagger, vectors, dev)).result()
        added = self._tagged(dataset, folder)
        return TrialData(train, dev, inputs.dev, vectors, added, encoder, seconds), Shared.of(tagger)

    def _added(self, dataset: Dataset) -> Shards:
        return self.additions[dataset.trees].trees if dataset.trees in self.additions else NO_SHARDS

    def _tagged(self, dataset: Dataset, folder: Path) -> Shards:
        """The added trees with the tags that trials get, which go with the tagger in this folder."""
        added = self._added(dataset)
        return added if self.spec.request.gold_tags else added.within(f"tagged/{folder.name}")

    def _trees(self, dataset: Dataset) -> Treebank:
        gold = self.spec.inputs.train
        return gold.select(dataset.trees.select(len(gold), self.spec.request.seed))

    def _tagger_source(self, dataset: Dataset) -> Dataset:
        """With --sizes, a subset stands for a small corpus. Otherwise its tagger may learn from every sentence."""
        is_cut = isinstance(dataset.trees, Subset) and not self.spec.request.sizes
        return dataset.model_copy(update={"trees": GOLD}) if is_cut else dataset

    def _fit_taggers(self, sources: dict[Dataset, Shared[Vectors]]) -> dict[Dataset, Path]:
        """Each one's folder in the cache, with its tagger and its jackknifed tags. Gold tags need no jackknife."""
        seed, gold, folders, tasks = self.spec.request.seed, self.spec.request.gold_tags, {}, {}
        for dataset, vectors in sources.items():
            bank, added = self._trees(dataset), self._added(dataset)
            config = self.spec.spaces.taggers[dataset.tagger or 0]
            inputs = bank.digest(), self.spec.inputs.vectors(dataset).digest, config.identity(dict(config)), seed, gold
            others = [added.digest] * bool(added) + [bank.morphology_digest()] * bool(bank.morphology)
            folder = self.home.cache / "prepared" / digest(CACHE_FORMAT, *inputs, *others)
            folders[dataset] = folder
            if not folder.exists() or self._tagged(dataset, folder).missing():
                folds, shared = [None, *([] if gold else folds_of(bank, added.words))], Shared.of(bank)
                jobs = [FitTagger(shared, added, vectors, seed, config, fold) for fold in folds]
                tasks[dataset] = shared, list(map(self.capacity.submit, jobs))
                self.progress.total += len(folds) * TAGGER_COST * self.weight(dataset)
        for dataset, (shared, parts) in tasks.items():
            taggers = []
            for number, part in enumerate(parts):
                taggers.append(part.result())
                self.progress.advance("tagger", f"{dataset} {number}", TAGGER_COST * self.weight(dataset))
            folder = folders[dataset]
            bank = shared.get() if gold else self._jackknife(dataset, shared, taggers[1:], sources[dataset], folder)
            with replacing(folder, shared=True) as partial:
                taggers[0].save(partial / "tagger.safetensors")
                write_parquet(bank, partial / "train.parquet")
        return folders

    def _jackknife(
        self, dataset: Dataset, bank: Shared[Treebank], folds: list[Tagger], vectors: Shared[Vectors], folder: Path
    ) -> Treebank:
        """Tags the added trees in their storage, and returns the gold ones."""
        taggers, added, tagged = Shared.of(folds), self._added(dataset), self._tagged(dataset, folder)
        task, missing = self.capacity.submit(Jackknife(taggers, vectors, bank)), tagged.missing()
        groups = (missing[first : first + TAGGED_SHARDS] for first in range(0, len(missing), TAGGED_SHARDS))
        jobs = (JackknifeShards(taggers, vectors, added.only(group), tagged.only(group)) for group in groups)
        list(self.capacity.stream(jobs))
        return task.result()
