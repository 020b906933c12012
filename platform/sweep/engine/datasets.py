"""Prepares each dataset once: its training sentences with their tags, its tagger, and the corpus's tokeniser."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from arcsweep.annotation.seen import Seen, sentence_keys
from arcsweep.corpora.folds import WHOLE, folds_in
from arcsweep.corpora.parquet import read_parquet, write_parquet
from arcsweep.corpora.related import conformed, sampled
from arcsweep.files.arrays import Arrays
from arcsweep.files.hashes import digest
from arcsweep.files.writing import replacing
from arcsweep.nn.portions import epoch_share
from arcsweep.tagger import Tagger
from arcsweep.tagger.jackknife import folds_of
from arcsweep.tokeniser import Tokeniser
from arcsweep.treebank import Ints, Treebank, concatenate
from arcsweep.vectors import Vectors
from platform.store.home import CACHE_FORMAT, Home
from platform.sweep.engine.progress import Progress
from platform.sweep.spec.settings import Spec
from trainables.dataset import GOLD, Dataset, Subset, Trees, with_related
from trainables.shards import NO_SHARDS, Shards
from trainables.shared import Shared
from trainables.tagging import BeatsNewTokeniser, FitTagger, FitTokeniser, Jackknife, JackknifeShards, Tag
from trainables.trial_data import TrialData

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
    seen: Seen  # What the model that labelled them learnt from.
    by_fold: dict[int, Shards]  # For each fold, the trees from a model that did not learn from it.


@dataclass(frozen=True)
class Prepared:
    data: TrialData
    tagger: Shared[Tagger] | None
    vectors: Shared[Vectors]  # The whole table, as a model has it.
    seen: Shared[Seen]


def weight(spec: Spec, dataset: Dataset) -> float:
    """Roughly what a fit on this dataset costs, beside one on all the gold trees."""
    share = dataset.trees.sentences / len(spec.inputs.train) if isinstance(dataset.trees, Subset) else 1
    fits = len(spec.inputs.folds) if dataset.fold is None else 1
    return share * (1 + (dataset.also or 0)) * (ENCODER_WEIGHT if dataset.encoder else 1) * max(fits, 1)


def growth(spec: Spec, added_words: int) -> float:
    """Roughly how many times dearer these model-labelled words make a fit."""
    gold = len(spec.inputs.train.heads)
    return (1 + added_words / gold) * epoch_share(gold, added_words)


@dataclass
class Datasets:
    home: Home
    spec: Spec
    capacity: "Capacity"
    progress: Progress
    additions: dict[Trees, Addition] = field(default_factory=dict)  # For recipes with more than gold trees.
    prepared: dict[Dataset, Prepared] = field(default_factory=dict)
    shared: dict[str, Shared[Any]] = field(default_factory=dict)  # What trials are given, by `TrialJob.data`.
    tokeniser: Shared[Tokeniser] = field(init=False)
    _encoders: dict[str, Shared[Arrays]] = field(default_factory=dict)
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
        encoders = {one.encoder for one in datasets if one.encoder} - self._encoders.keys()
        self._encoders |= {name: Shared.of(inputs.encoder(name).files) for name in encoders}

        def table(one: Dataset) -> Shared[Vectors]:
            return (self._whole if self._added(one) or one.parent or one.also else small)[inputs.vectors(one)]

        parts = {part: self._origin(part) for dataset in datasets for part in self._parts(dataset)}
        origins = list(dict.fromkeys(parts.values()))
        tagged = (origin for origin in origins if origin.tagger is not None and origin.parent != "untouched")
        folders = self._fit_taggers({source: table(source) for source in map(self._tagger_source, tagged)})
        for origin in origins:
            own_parts = [part for part in parts if parts[part] == origin]
            self._share(origin, own_parts, *self._data(origin, table(origin), folders))
        if fitting:
            fitting.result().save(path)
        self.tokeniser = Shared.of(Tokeniser.load(path))

    def tokeniser_of(self, dataset: Dataset) -> Shared[Tokeniser]:
        """A fine-tuned model keeps its parent's, unless one that learnt from this corpus cuts it better."""
        parent = self.spec.inputs.parent
        is_kept = dataset.parent == "untouched" or (dataset.parent and self._is_parents_tokeniser_better)
        return Shared.of(parent.tokeniser) if parent and is_kept else self.tokeniser

    @cached_property
    def _is_parents_tokeniser_better(self) -> bool:
        parent = self.spec.inputs.parent
        assert parent
        return self.capacity.submit(BeatsNewTokeniser(parent.tokeniser, self.spec.inputs.corpus.train)).result()

    @cached_property
    def _parent_files(self) -> Shared[Arrays] | None:
        parent = self.spec.inputs.parent
        return Shared.of(parent.weights()) if parent else None

    def _parts(self, dataset: Dataset) -> list[Dataset]:
        """A dataset, and what a cross-validated sweep trains on in its place."""
        folds = [WHOLE, *self.spec.inputs.folds] if self.spec.inputs.folds else []
        return [dataset, *(dataset.model_copy(update={"fold": fold}) for fold in folds)]

    def _origin(self, part: Dataset) -> Dataset:
        """The dataset whose trees and tags a part is cut from. A fold that has its own added trees shares none."""
        addition = self.additions.get(part.trees)
        return part if addition and part.fold in addition.by_fold else part.model_copy(update={"fold": None})

    def _share(self, origin: Dataset, parts: list[Dataset], data: TrialData, tagger: Tagger | None) -> None:
        """Put each part's data where trials can read it, with any related trees added."""
        inputs, related = self.spec.inputs, []
        if inputs.related and origin.also:
            bank = sampled(inputs.related.bank, origin.also * len(data.train.heads), self.spec.request.seed)
            related.append(conformed(bank, inputs.train, is_tagged_first=bool(tagger)))
        shared_tagger = Shared.of(tagger) if tagger else None
        seen = Shared.of(self._seen(origin).including(*related))
        for part in parts:
            own = data if part.fold is None else data.holding_out(part.fold, inputs.corpus.fold_of)
            own = replace(own, train=concatenate([own.train, *related])) if related else own
            self.prepared[part] = Prepared(own, shared_tagger, self._whole[inputs.vectors(origin)], seen)
            self.shared[self.spec.data_hash(part)] = Shared.of(own)

    def _seen(self, dataset: Dataset) -> Seen:
        """The sentences that its models learn from, and those that their parent or the labeller of their text did."""
        inputs, seen = self.spec.inputs, Seen()
        if dataset.parent and inputs.parent and inputs.parent.seen:
            seen = inputs.parent.seen
        if addition := self.additions.get(dataset.trees):
            seen = addition.seen
        return seen if dataset.parent == "untouched" else seen.including(inputs.train)

    def _data(
        self, dataset: Dataset, vectors: Shared[Vectors], folders: dict[Dataset, Path]
    ) -> tuple[TrialData, Tagger | None]:
        inputs, request = self.spec.inputs, self.spec.request
        files = self._encoders.get(dataset.encoder or ""), self._parent_files if dataset.parent else None
        dev = {name: bank.words_alone() for name, bank in inputs.dev.items()}
        data = TrialData(self._trees(dataset), dev, inputs.dev, vectors, self._added(dataset), *files)
        if dataset.tagger is None:
            return data, None
        if not (folder := folders.get(self._tagger_source(dataset))):  # An untouched model has its own.
            assert inputs.parent
            return self._with_dev_tags(data, inputs.parent.tagger), inputs.parent.tagger
        tagger, train = Tagger.load(folder / "tagger.safetensors"), read_parquet(folder / "train.parquet")
        data = self._with_dev_tags(data, tagger)
        if inputs.folds and not request.gold_tags:  # That tagger has seen them, and those of the jackknife have not.
            rows = {key: row for row, key in enumerate(sentence_keys(train))}
            dev = {name: train.select(np.array([rows[key] for key in sentence_keys(dev[name])])) for name in dev}
            data = replace(data, dev=dev)
        if self._tagger_source(dataset).trees != dataset.trees:
            train = train.select(dataset.trees.select(len(inputs.train), request.seed))
        return replace(data, train=train, labelled=self._tagged(dataset, folder)), tagger

    def _with_dev_tags(self, data: TrialData, tagger: Tagger | None) -> TrialData:
        dev, seconds = {name: bank.without_morphology() for name, bank in data.gold.items()}, 0.0
        if tagger and not self.spec.request.gold_tags:
            dev, seconds = self.capacity.submit(Tag(tagger, data.table, dev)).result()
        return replace(data, dev=dev, tagging_seconds=seconds)

    def _added(self, dataset: Dataset) -> Shards:
        addition = self.additions.get(dataset.trees)
        return addition.by_fold.get(dataset.fold or WHOLE, addition.trees) if addition else NO_SHARDS

    def _tagged(self, dataset: Dataset, folder: Path) -> Shards:
        """The added trees with the tags that trials get, which go with the tagger in this folder."""
        added = self._added(dataset)
        return added if self.spec.request.gold_tags else added.within(f"tagged/{folder.name}")

    def _trees(self, dataset: Dataset) -> Treebank:
        gold = self.spec.inputs.train
        return gold.select(dataset.trees.select(len(gold), self.spec.request.seed))

    def _jackknife_folds(self, bank: Treebank) -> Ints | None:
        """In cross-validation, the jackknife holds out the sweep's own folds. It counts them from 0."""
        return folds_in(bank, self.spec.inputs.corpus.fold_of) - 1 if self.spec.folds_hold_passages else None

    def _tagger_source(self, dataset: Dataset) -> Dataset:
        """With --sizes, a subset stands for a small corpus. Otherwise its tagger may learn from every sentence.

        It never learns from a related treebank.
        """
        is_cut = isinstance(dataset.trees, Subset) and not self.spec.request.sizes
        source = with_related(dataset, 0) if dataset.also else dataset
        return source.model_copy(update={"trees": GOLD}) if is_cut else source

    def _fit_taggers(self, sources: dict[Dataset, Shared[Vectors]]) -> dict[Dataset, Path]:
        """Each one's folder in the cache, with its tagger and its jackknifed tags. Gold tags need no jackknife."""
        seed, gold, folders, tasks = self.spec.request.seed, self.spec.request.gold_tags, {}, {}
        for dataset, vectors in sources.items():
            bank, added = self._trees(dataset), self._added(dataset)
            config = self.spec.spaces.taggers[dataset.tagger or 0]
            inputs = bank.digest(), self.spec.inputs.vectors(dataset).digest, config.identity(dict(config)), seed, gold
            others = [added.digest] * bool(added) + [bank.morphology_digest()] * bool(bank.morphology)
            parent = self.spec.inputs.parent if dataset.parent else None
            start = Shared.of(parent.tagger) if parent and parent.tagger else None
            others += [parent.digest] if parent else []
            gold_folds = self._jackknife_folds(bank)
            others += [] if gold_folds is None else [digest(gold_folds)]
            folder = self.home.cache / "prepared" / digest(CACHE_FORMAT, *inputs, *others)
            folders[dataset] = folder
            if not folder.exists() or self._tagged(dataset, folder).missing():
                folds, shared = [None, *([] if gold else folds_of(bank, added.words, gold_folds))], Shared.of(bank)
                jobs = [FitTagger(shared, added, vectors, seed, config, fold, start) for fold in folds]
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
        task = self.capacity.submit(Jackknife(taggers, vectors, bank, self._jackknife_folds(bank.get())))
        missing = tagged.missing()
        groups = (missing[first : first + TAGGED_SHARDS] for first in range(0, len(missing), TAGGED_SHARDS))
        jobs = (JackknifeShards(taggers, vectors, added.only(group), tagged.only(group)) for group in groups)
        list(self.capacity.stream(jobs))
        return task.result()
