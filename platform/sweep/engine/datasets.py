"""Prepares each dataset once, and puts it in Ray's object store for trials to share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from arcsweep.annotation.plain import lower
from arcsweep.annotation.seen import Seen, sentence_keys
from arcsweep.annotation.sentence import Sentence
from arcsweep.corpora.folds import WHOLE, folds_in
from arcsweep.corpora.lexicons import listed_sentences
from arcsweep.corpora.related import conformed, sampled
from arcsweep.enhanced import Enhancer
from arcsweep.files.arrays import Arrays
from arcsweep.grammar import NO_GRAMMAR, Grammar
from arcsweep.grammar.rules import TreeRules
from arcsweep.nn.restyling import ADDED_FORMS
from arcsweep.tagger import Tagger
from arcsweep.tokeniser import Tokeniser
from arcsweep.treebank import Treebank, concatenate
from arcsweep.vectors import Vectors
from platform.store.home import Home
from platform.sweep.engine.progress import Progress
from platform.sweep.engine.taggers import CachedTagger, TaggerCache, TaggerData
from platform.sweep.spec.settings import Spec
from trainables.dataset import Dataset, FreshDataset, Subset, Trees, TunedDataset, UntouchedDataset, with_related
from trainables.shards import NO_SHARDS, Shards
from trainables.shared import Shared
from trainables.sizes import megabytes_beside_parser
from trainables.tagging import BeatsNewTokeniser, FitTokeniser, Tag
from trainables.trial_data import MemberAnnotation, TrialData

if TYPE_CHECKING:  # It imports Ray.
    from platform.sweep.engine.capacity import Capacity


@dataclass(frozen=True)
class Addition:
    """Model-labelled trees that are added to the gold ones, and what a model that learnt from them must record.

    Attributes:
        trees: The trees.
        config: What they add to the `config` of a model's manifest.
        licences: What they add to its `licences`.
        hashes: What they add to its `data`.
        seen: The sentences that the model which labelled them learnt from.
        by_fold: For each fold, the trees from a model that did not learn from that fold.
    """

    trees: Shards
    config: dict[str, Any]
    licences: dict[str, str]
    hashes: dict[str, str]
    seen: Seen
    by_fold: dict[int, Shards]


@dataclass(frozen=True)
class Prepared:
    """A dataset's sentences, and the parts that every model which learns from it shares."""

    data: TrialData
    tagger: Shared[Tagger] | None
    vectors: Shared[Vectors]  # The whole table, as a model has it.
    seen: Shared[Seen]
    grammar: Shared[Grammar]


@dataclass
class Datasets:
    """The datasets of one sweep.

    In a cross-validated sweep, a dataset has *parts*: itself with each fold held out. They are cut from one *origin*,
    so that its sentences are tagged only once.

    Attributes:
        additions: The trees that are added for each choice of `trees` that has more than gold ones.
        prepared: Each dataset and part that has been prepared.
        shared: What trials are given, by `TrialJob.data`.
        tokeniser: The tokeniser that learnt from the corpus. It is there once `prepare` has been called.
            That of a joint corpus is its first domain's.
        member_tokenisers: The tokeniser of each domain of a joint corpus.
    """

    home: Home
    spec: Spec
    capacity: "Capacity"
    progress: Progress
    additions: dict[Trees, Addition] = field(default_factory=dict)
    prepared: dict[Dataset, Prepared] = field(default_factory=dict)
    shared: dict[str, Shared[Any]] = field(default_factory=dict)
    tokeniser: Shared[Tokeniser] = field(init=False)
    member_tokenisers: dict[str, Shared[Tokeniser]] = field(default_factory=dict)
    _start_files: Shared[Arrays] | None = None
    _encoders: dict[str, Shared[Arrays]] = field(default_factory=dict)
    _whole_tables: dict[Vectors, Shared[Vectors]] = field(default_factory=dict)
    _cut_tables: dict[Vectors, Shared[Vectors]] = field(default_factory=dict)

    def prepare(self, wanted: Iterable[Dataset]) -> None:
        """Prepare those datasets that are new. All their taggers and the tokeniser are trained side by side."""
        corpus = self.spec.inputs.corpus
        members = {domain: corpus.members[domain] for domain in self.spec.inputs.member_trees}
        tokeniser_fits = {domain: self._start_tokeniser(own.train) for domain, own in (members or {"": corpus}).items()}

        parts_by_origin: dict[Dataset, list[Dataset]] = {}
        for dataset in dict.fromkeys(wanted):
            if dataset not in self.prepared:
                for part in self._with_parts(dataset):
                    parts_by_origin.setdefault(self._origin(part), []).append(part)
        taggers = self._train_taggers(list(parts_by_origin))
        tokenisers = {domain: Shared.of(finish()) for domain, finish in tokeniser_fits.items()}
        self.tokeniser = next(iter(tokenisers.values()))
        self.member_tokenisers = {domain: tokenisers[domain] for domain in members}

        for origin, parts in parts_by_origin.items():
            data, tagger = self._tagged_data(origin, taggers)
            self._share(origin, parts, data, tagger)

    def _start_tokeniser(self, sentences: list[Sentence]) -> Callable[[], Tokeniser]:
        """Start training the tokeniser of some sentences, unless the cache has it. Return what waits for it."""
        file = self.home.tokeniser_file(sentences)
        fit = None if file.exists() else self.capacity.submit(FitTokeniser(sentences))

        def finish() -> Tokeniser:
            if fit:
                fit.result().save(file)
            return Tokeniser.load(file)

        return finish

    @cached_property
    def members(self) -> dict[str, MemberAnnotation]:
        """The annotation of each domain of a joint corpus. It is empty for any other corpus."""
        inputs = self.spec.inputs
        return {
            domain: MemberAnnotation.of(trees, inputs.irregular_forms, Enhancer.of(inputs.corpus.members[domain].train))
            for domain, trees in inputs.member_trees.items()
        }

    @property
    def has_start(self) -> bool:
        """Whether trials can begin with the starting model."""
        return self._start_files is not None

    def add_start(self) -> None:
        """Give the starting model, which the home must have by now, to the datasets that begin with it."""
        assert self.spec.inputs.start
        self._start_files = Shared.of(self.spec.inputs.start.weights())
        waiting = [dataset for dataset in self.prepared if dataset.has_start]
        for dataset in waiting:
            del self.prepared[dataset]
        self.prepare(dataset.in_fold(None) for dataset in waiting)

    def tokeniser_of(self, dataset: Dataset) -> Shared[Tokeniser]:
        """Return a model's tokeniser. A model from --from keeps its own, unless this corpus's cuts it better."""
        parent = self.spec.inputs.parent
        if not (parent and dataset.parent) or self.member_tokenisers:
            return self.tokeniser
        if isinstance(dataset, UntouchedDataset) or self._is_parents_tokeniser_better:
            return Shared.of(parent.tokeniser)
        return self.tokeniser

    @cached_property
    def _is_parents_tokeniser_better(self) -> bool:
        inputs = self.spec.inputs
        assert inputs.parent
        return self.capacity.submit(BeatsNewTokeniser(inputs.parent.tokeniser, inputs.corpus.train)).result()

    def _with_parts(self, dataset: Dataset) -> list[Dataset]:
        """Return a dataset, and what a cross-validated sweep trains on in its place."""
        if not self.spec.inputs.folds:
            return [dataset]
        return [dataset, *(dataset.in_fold(fold) for fold in (WHOLE, *self.spec.inputs.folds))]

    def _origin(self, part: Dataset) -> Dataset:
        """Return the dataset whose trees and tags a part is cut from. A fold with its own added trees shares none."""
        addition = self.additions.get(part.trees)
        return part if addition and part.fold in addition.by_fold else part.in_fold(None)

    def _train_taggers(self, origins: list[Dataset]) -> dict[Dataset, CachedTagger]:
        """Return the tagger of each origin that needs one. An untouched model needs none, since it has its own."""
        sources = {
            origin: self._tagger_source(origin)
            for origin in origins
            if origin.tagger is not None and not isinstance(origin, UntouchedDataset)
        }
        wanted = [
            TaggerData(
                source,
                self._gold(source),
                self._labelled(source),
                self._table(source),
                Shared.of(self.spec.inputs.lexicon_of(source)),
                self._listed(source),
            )
            for source in dict.fromkeys(sources.values())
        ]
        cached = TaggerCache(self.home, self.spec, self.capacity, self.progress).provide(wanted)
        return {origin: cached[source] for origin, source in sources.items()}

    def _tagger_source(self, dataset: Dataset) -> Dataset:
        """Return the dataset that a dataset's tagger learns from, which never has related treebanks.

        With --sizes, a subset stands for a small corpus. Otherwise its tagger may learn from every sentence.
        """
        if isinstance(dataset, FreshDataset) and not self.spec.request.sizes:
            return FreshDataset(words=dataset.words, tagger=dataset.tagger, fold=dataset.fold)
        return with_related(dataset, 0) if dataset.also else dataset

    def _tagged_data(self, origin: Dataset, taggers: dict[Dataset, CachedTagger]) -> tuple[TrialData, Tagger | None]:
        """Return an origin's sentences with the tags that trials get, and the tagger that its models will have."""
        data = self._untagged_data(origin)
        if origin.tagger is None:
            return replace(data, listed=self._listed(origin)), None
        if isinstance(origin, UntouchedDataset):
            parent = self.spec.inputs.parent
            assert parent
            return self._with_dev_tags(origin, data, parent.tagger), parent.tagger
        cached = taggers[origin]
        tagger = cached.load_tagger()
        train = cached.load_train()
        data = self._with_dev_tags(origin, data, tagger)
        if self.spec.inputs.folds and not self.spec.request.gold_tags:
            # The dev sentences are training sentences. That tagger has seen them, and those of the jackknife have not.
            data = replace(data, dev={name: _same_sentences(train, bank) for name, bank in data.dev.items()})
        if isinstance(origin.trees, Subset) and self._tagger_source(origin).trees != origin.trees:
            train = train.select(origin.trees.select(len(self.spec.inputs.train), self.spec.request.seed))
        return replace(data, train=train, labelled=cached.labelled), tagger

    def _untagged_data(self, dataset: Dataset) -> TrialData:
        gold = self.spec.inputs.dev
        return TrialData(
            train=self._gold(dataset),
            dev={name: bank.words_alone() for name, bank in gold.items()},
            gold=gold,
            table=self._table(dataset),
            labelled=self._labelled(dataset),
            encoder=self._pretrained_files(dataset),
            parent=self._inherited_files(dataset),
            metrics=self.spec.inputs.metrics,
            members=self.members,
        )

    def _with_dev_tags(self, origin: Dataset, data: TrialData, tagger: Tagger | None) -> TrialData:
        """Return the data with a tagger's tags on its dev sets, or with --gold-tags their own."""
        dev = {name: bank.without_morphology() for name, bank in data.gold.items()}
        if not tagger or self.spec.request.gold_tags:
            return replace(data, dev=dev)
        lexicon = Shared.of(self.spec.inputs.lexicon_of(origin))
        tagged, seconds = self.capacity.submit(Tag(tagger, data.table, lexicon, dev)).result()
        return replace(data, dev=tagged, tagging_seconds=seconds)

    def _share(self, origin: Dataset, parts: list[Dataset], data: TrialData, tagger: Tagger | None) -> None:
        """Put each part's data where trials can read it, with any related trees added."""
        inputs = self.spec.inputs
        related = []
        if inputs.related and origin.also:
            sample = sampled(inputs.related.bank, origin.also * len(data.train.heads), self.spec.request.seed)
            related.append(conformed(sample, inputs.train, is_tagged_first=bool(tagger)))
        shared_tagger = Shared.of(tagger) if tagger else None
        seen = self._seen(origin).including(*related)
        shared_seen = Shared.of(seen)
        data = replace(data, other_megabytes=self._other_megabytes(origin, tagger, seen))
        # A fold's sentences are among those of the sweep's own tagger, whose scores would give their tags away.
        is_jackknifed = bool(inputs.folds) and not isinstance(origin, UntouchedDataset)
        if not (is_jackknifed or self.spec.request.gold_tags):
            data = replace(data, tagger=shared_tagger)
        for part in parts:
            own = data if part.fold is None else data.holding_out(part.fold, inputs.corpus.fold_of)
            own = replace(own, grammar=self._grammar(part))
            if related:
                own = replace(own, train=concatenate([own.train, *related]))
            self.prepared[part] = Prepared(
                own, shared_tagger, self._whole_table(origin), shared_seen, Shared.of(own.grammar)
            )
            self.shared[self.spec.data_hash(part)] = Shared.of(own)

    def _other_megabytes(self, dataset: Dataset, tagger: Tagger | None, seen: Seen) -> float:
        """Return the size of what a dataset's models have beside what their trials train."""
        inputs = self.spec.inputs
        if inputs.folds:  # Such a model also keeps a parse of each dev sentence, about as long as the gold one.
            (dev,) = inputs.dev.values()
            seen = seen.with_held_out(dev)
        tokeniser = self.tokeniser_of(dataset).get()
        return megabytes_beside_parser(inputs.vectors(dataset), tokeniser, tagger, seen, self._grammar(dataset))

    def _grammar(self, dataset: Dataset) -> Grammar:
        """Return a dataset's lexicon, and the rules of the gold trees that it learns from."""
        inputs = self.spec.inputs
        of_parent = inputs.parent.grammar if dataset.parent and inputs.parent else NO_GRAMMAR
        inherited = of_parent.rules
        if isinstance(dataset, UntouchedDataset):
            return replace(of_parent, lexicon=inputs.lexicon_of(dataset))
        gold = self._gold(dataset)
        if dataset.fold not in (None, WHOLE):
            gold = gold.select(np.flatnonzero(folds_in(gold, inputs.corpus.fold_of) != dataset.fold))
        rules = TreeRules.of(gold)
        if rules and inherited:
            rules = rules.allowing(inherited.auxiliaries, inherited.copulas)
        enhancer = of_parent.enhancer.extended(self._enhancer) if inputs.has_parents_language else self._enhancer
        return Grammar(rules or inherited, inputs.lexicon_of(dataset), enhancer)

    @cached_property
    def _enhancer(self) -> Enhancer:
        """No trial is scored on its graph, so all the datasets learn it from the whole corpus."""
        return Enhancer.of(self.spec.inputs.corpus.train)

    def _listed(self, dataset: Dataset) -> Treebank:
        """Return the one-word sentences by which a dataset's networks learn from its lexicon."""
        return listed_sentences(self.spec.inputs.lexicon_of(dataset), self._gold(dataset), self.spec.request.seed)

    def _seen(self, dataset: Dataset) -> Seen:
        """Return the sentences that its models learn from, with those that their parent or their labeller did."""
        inputs = self.spec.inputs
        inherited = Seen()
        if dataset.parent and inputs.parent and inputs.parent.seen:
            inherited = inputs.parent.seen
        elif dataset.has_start and inputs.start and self.has_start:
            inherited = inputs.start.seen()
        if isinstance(dataset, UntouchedDataset):
            return inherited
        seen = inherited.including(self._gold(dataset)).with_sentences(sentence_keys(inputs.train))
        if dataset.parent and inputs.parent and not inputs.parent.seen:  # Its parent's words are not known.
            seen = seen.model_copy(update={"words": []})
        addition = self.additions.get(dataset.trees)
        return seen.with_sentences(addition.seen.trained_on) if addition else seen

    def _gold(self, dataset: Dataset) -> Treebank:
        """Return a dataset's annotated training sentences."""
        train = self.spec.inputs.train
        return train.select(dataset.trees.select(len(train), self.spec.request.seed))

    def _labelled(self, dataset: Dataset) -> Shards:
        """Return a dataset's model-labelled training sentences."""
        addition = self.additions.get(dataset.trees)
        if not addition:
            return NO_SHARDS
        return addition.by_fold.get(dataset.fold or WHOLE, addition.trees)

    def _table(self, dataset: Dataset) -> Shared[Vectors]:
        """Return the vectors that a trial gets. If it can meet only the corpus's words, it gets only theirs."""
        if self._labelled(dataset) or dataset.parent or dataset.also or self.spec.inputs.lexicon:
            return self._whole_table(dataset)
        inputs = self.spec.inputs
        vectors = inputs.vectors(dataset)
        if vectors not in self._cut_tables:
            forms = [form for bank in (inputs.train, *inputs.dev.values()) for form in bank.forms.values]
            # Training also restyles the sentences, and learns from a lexicon.
            forms += [*map(lower, forms), *ADDED_FORMS, *inputs.irregular_forms.entries]
            self._cut_tables[vectors] = Shared.of(vectors.restricted([*forms, *self.spec.spaces.stand_ins]))
        return self._cut_tables[vectors]

    def _whole_table(self, dataset: Dataset) -> Shared[Vectors]:
        vectors = self.spec.inputs.vectors(dataset)
        if vectors not in self._whole_tables:
            self._whole_tables[vectors] = Shared.of(vectors)
        return self._whole_tables[vectors]

    def encoder_files(self, name: str) -> Shared[Arrays]:
        """Return the files of an encoder, which all jobs share."""
        if name not in self._encoders:
            self._encoders[name] = Shared.of(self.spec.inputs.encoder(name).files)
        return self._encoders[name]

    def _pretrained_files(self, dataset: Dataset) -> Shared[Arrays] | None:
        """Return the files of a dataset's encoder, or of one from which the model of --from takes pieces."""
        inputs = self.spec.inputs
        name = dataset.encoder
        if inputs.parent and isinstance(dataset, TunedDataset):
            related = [inputs.related.bank] if inputs.related and dataset.also else []
            name = inputs.parent.encoder_needed_for([inputs.train, *related])
        return self.encoder_files(name) if name else None

    def _inherited_files(self, dataset: Dataset) -> Shared[Arrays] | None:
        if dataset.has_start:
            return self._start_files
        return self._parent_files if dataset.parent else None

    @cached_property
    def _parent_files(self) -> Shared[Arrays] | None:
        parent = self.spec.inputs.parent
        return Shared.of(parent.weights()) if parent else None


def _same_sentences(source: Treebank, wanted: Treebank) -> Treebank:
    """Return the sentences of `source` that have the words of those in `wanted`, in that order."""
    rows = {key: row for row, key in enumerate(sentence_keys(source))}
    return source.select(np.array([rows[key] for key in sentence_keys(wanted)]))
