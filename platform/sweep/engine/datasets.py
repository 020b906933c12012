"""Prepares each dataset once: its training sentences with their tags, its tagger, and the corpus's tokeniser."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arcsweep.corpora.parquet import read_parquet, write_parquet
from arcsweep.files import digest, replacing
from arcsweep.tagger import Tagger, fold_count
from arcsweep.tokeniser import Tokeniser
from arcsweep.treebank import Treebank, concatenate
from arcsweep.vectors import Vectors
from platform.store.home import CACHE_FORMAT, Home
from platform.sweep.engine.progress import Progress
from platform.sweep.spec.settings import Spec
from trainables.dataset import GOLD, Dataset, Gold, Subset, TrialData
from trainables.job import Shared
from trainables.tagging import FitTagger, FitTokeniser, Tag

if TYPE_CHECKING:
    from platform.sweep.engine.capacity import Capacity

TAGGER_COST = 7  # Roughly its seconds on a large treebank, for estimating the time left.
ENCODER_WEIGHT = 6  # Roughly how much slower a small encoder makes a fit.


@dataclass(frozen=True)
class Addition:
    """Trees that are added to the gold ones, and what the manifest of a model that learnt from them must say."""

    trees: Treebank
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

    def weight(self, dataset: Dataset) -> float:
        added = sum(len(bank.heads) for bank in self._added(dataset))
        return weight(self.spec, dataset) * (1 + added / len(self.spec.inputs.train.heads))

    def prepare(self, wanted: Iterable[Dataset]) -> None:
        """All their taggers are trained side by side."""
        inputs, datasets = self.spec.inputs, [one for one in dict.fromkeys(wanted) if one not in self.prepared]
        path = self.home.tokeniser_file(inputs.corpus.train)
        fitting = None if path.exists() else self.capacity.submit(FitTokeniser(inputs.corpus.train))
        banks = [inputs.train, *(added.trees for added in self.additions.values()), *inputs.dev.values()]
        forms = [*(form for bank in banks for form in bank.forms.values), *self.spec.spaces.stand_ins]
        tables = {inputs.vectors(dataset) for dataset in datasets}
        small, whole = {one: one.restricted(forms) for one in tables}, {one: Shared.of(one) for one in tables}
        tagged = {self._tagger_source(one): small[inputs.vectors(one)] for one in datasets if one.tagger is not None}
        folders = self._fit_taggers(tagged)
        for dataset in datasets:
            data, tagger = self._data(dataset, small[table := inputs.vectors(dataset)], folders)
            self.prepared[dataset] = Prepared(data, tagger, whole[table])
            self.shared[self.spec.data_hash(dataset)] = Shared.of(data)
        if fitting:
            fitting.result().save(path)
        self.tokeniser = Shared.of(Tokeniser.load(path))

    def _data(
        self, dataset: Dataset, vectors: Vectors, folders: dict[Dataset, Path]
    ) -> tuple[TrialData, Shared[Tagger] | None]:
        inputs, request = self.spec.inputs, self.spec.request
        encoder = inputs.encoder(dataset.encoder).files if dataset.encoder else {}
        if dataset.tagger is None:
            dev = {name: bank.words_alone() for name, bank in inputs.dev.items()}
            return TrialData(self._trees(dataset), dev, inputs.dev, vectors, encoder), None
        folder = folders[source := self._tagger_source(dataset)]
        tagger, train = Tagger.load(folder / "tagger.safetensors"), read_parquet(folder / "train.parquet")
        if source != dataset:
            train = train.select(dataset.trees.select(len(inputs.train), request.seed))
        tagging = Tag(tagger, Shared.of(vectors), inputs.dev)
        dev, seconds = (inputs.dev, 0.0) if request.gold_tags else self.capacity.submit(tagging).result()
        return TrialData(train, dev, inputs.dev, vectors, encoder, seconds), Shared.of(tagger)

    def _added(self, dataset: Dataset) -> list[Treebank]:
        return [self.additions[dataset.trees].trees] if dataset.trees in self.additions else []

    def _trees(self, dataset: Dataset) -> Treebank:
        gold = self.spec.inputs.train
        return concatenate(
            [gold.select(dataset.trees.select(len(gold), self.spec.request.seed)), *self._added(dataset)]
        )

    def _tagger_source(self, dataset: Dataset) -> Dataset:
        """With --sizes, a subset stands for a small corpus. Otherwise its tagger may learn from every sentence."""
        is_cut = isinstance(dataset.trees, Subset) and not self.spec.request.sizes
        return dataset.model_copy(update={"trees": GOLD}) if is_cut else dataset

    def _fit_taggers(self, sources: dict[Dataset, Vectors]) -> dict[Dataset, Path]:
        """Each one's folder in the cache, with its tagger and its jackknifed tags. Gold tags need no jackknife."""
        seed, gold, folders, tasks = self.spec.request.seed, self.spec.request.gold_tags, {}, {}
        for dataset, vectors in sources.items():
            bank, config = self._trees(dataset), self.spec.spaces.taggers[dataset.tagger or 0]
            inputs = bank.digest(), self.spec.inputs.vectors(dataset).digest, config.identity(dict(config)), seed, gold
            folders[dataset] = self.home.cache / "prepared" / digest(CACHE_FORMAT, *inputs)
            if not folders[dataset].exists():
                folds, shared = [None, *range(0 if gold else fold_count(bank))], (Shared.of(bank), Shared.of(vectors))
                tasks[dataset] = bank, [self.capacity.submit(FitTagger(*shared, seed, config, fold)) for fold in folds]
                self.progress.total += len(folds) * TAGGER_COST * self.weight(dataset)
        for dataset, (bank, parts) in tasks.items():
            results = []
            for number, part in enumerate(parts):
                results.append(part.result())
                self.progress.advance("tagger", f"{dataset} {number}", TAGGER_COST * self.weight(dataset))
            with replacing(folders[dataset], shared=True) as partial:
                results[0].save(partial / "tagger.safetensors")
                write_parquet(concatenate(results[1:] or [bank]), partial / "train.parquet")
        return folders
