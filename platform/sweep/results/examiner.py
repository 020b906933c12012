"""Says how a finished trial's model is made, and has it parse test data. Nothing else in a sweep does that."""

from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arcsweep import conllu
from arcsweep.annotation.editing import unannotated
from arcsweep.annotation.sentence import Sentence
from arcsweep.corpora.folds import WHOLE
from arcsweep.corpora.licences import vector_licences
from arcsweep.evaluation.scoring import Convention, Tally, tally
from arcsweep.family import Arcs
from arcsweep.files.hashes import digest
from arcsweep.model.arcs import trees_of
from arcsweep.model.manifest import Manifest
from arcsweep.model.tree_writer import TreeWriter
from arcsweep.results.counts import COUNTS, SentenceCounts
from arcsweep.results.sweep import Scores, Winner
from arcsweep.treebank import Treebank
from platform.sweep.engine.checkpoints import Checkpoints
from platform.sweep.engine.datasets import Datasets
from platform.sweep.engine.folds import Folds
from platform.sweep.engine.journal import Result
from platform.sweep.spec.settings import Spec
from trainables.dataset import PARENT, Dataset
from trainables.model import Package, Parse, ParseText, Recipe
from trainables.trial_data import TrialData

ALL = "all"  # The test sentences of every domain together. No domain may have this name.
_TESTS = {"test", "test_without_overlap", "conll18"}  # Those of a winner's scores that its manifest has.


def with_licences(own: dict[str, str], others: dict[str, str], how: str) -> dict[str, str]:
    """The `others` say `how` they came, so that none hides a source of the same name with other terms."""
    return own | {f"{source}, {how}": terms for source, terms in others.items() if own.get(source) != terms}


@dataclass(frozen=True)
class Prediction:
    """Test sentences that the cluster is parsing. Reading `parsed` waits for it, and writes the file."""

    sentences: list[Sentence]
    gold: Treebank
    task: Future[tuple[Treebank, Arcs]]
    path: Path
    has_gold_tags: bool
    is_synthetic: bool
    is_new: NDArray[np.bool_]  # For each sentence, whether neither the model nor its parent or teacher learnt from it.

    @cached_property
    def parsed(self) -> Treebank:
        parsed, arcs = self.task.result()
        is_own = arcs.tags or not self.has_gold_tags
        trees = trees_of(parsed if is_own else parsed.words_alone(), arcs)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        annotate = TreeWriter(synthetic=self.is_synthetic).annotate
        annotated = map(annotate, map(unannotated, self.sentences), trees)
        self.path.write_text("".join(map(str, annotated)), encoding="utf-8")
        return parsed

    def tally(self, convention: Convention = Convention.NO_PUNCT) -> Tally:
        return tally(self.gold, self.parsed, convention)

    def fair_tally(self) -> Tally:
        """The sentences that the model learnt from count for nothing."""
        return self.tally().only(self.is_new)

    def write_counts(self) -> None:
        columns = self.gold.forms, self.gold.upos, self.gold.xpos, self.gold.heads, self.gold.labels
        hashes = list(map(digest, zip(*(self.gold.split(column.tolist()) for column in columns), strict=True)))
        counts = SentenceCounts(sentences=hashes, **{name: part.tolist() for name, part in vars(self.tally()).items()})
        self.path.with_suffix(COUNTS).write_text(counts.model_dump_json(), encoding="utf-8")


@dataclass(frozen=True)
class TextPrediction:
    """The raw text of test sentences, which the cluster is parsing."""

    task: Future[tuple[str, Scores | None]]
    path: Path

    def scores(self) -> Scores | None:
        """Waits for it, and writes the file."""
        parsed, scores = self.task.result()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(parsed, encoding="utf-8")
        return scores


@dataclass(frozen=True)
class Examiner:
    spec: Spec
    checkpoints: Checkpoints
    datasets: Datasets
    folder: Path
    _tested: dict[tuple[str, str], Prediction] = field(default_factory=dict)
    _from_text: dict[tuple[str, str], Future[Any]] = field(default_factory=dict)

    def may_test(self, domain: str) -> bool:
        return domain in self.spec.inputs.corpus.test and not self.spec.request.no_test

    def training(self, result: Result) -> Treebank:
        return self.datasets.prepared[result.job.dataset].data.seen

    def recipe(self, result: Result, domain: str = "", tested: Winner | None = None, fold: int = WHOLE) -> Recipe:
        job, journal, prepared = result.job, self.checkpoints.journal, self.datasets.prepared[result.job.dataset]
        chain = [*([journal.latest[job.base]] if job.base else []), result]
        checkpoints = tuple(self.checkpoints.of(Folds(self.spec, journal).fitted(one, fold)) for one in chain)
        parts = prepared.vectors, self.datasets.tokeniser_of(job.dataset), prepared.tagger, prepared.seen
        return Recipe(self.manifest(result, domain, tested), checkpoints, *parts)

    def manifest(self, result: Result, domain: str = "", tested: Winner | None = None) -> Manifest:
        job, inputs, data = result.job, self.spec.inputs, self.datasets.prepared[result.job.dataset].data
        config: dict[str, Any] = {"system": job.system, job.stage: job.config, "gold_tags": self.spec.request.gold_tags}
        config |= {"sentences": len(data.train) + data.labelled.sentences, "seed": job.seed}
        if job.base:
            parser = self.checkpoints.journal.latest[job.base]
            config |= {"parser": parser.job.config, "thresholds": job.params()["thresholds"]}
        if inputs.parent and job.dataset.parent == "untouched":  # It keeps any mapper of its own.
            inherited = inputs.parent.manifest.config
            config |= {key: inherited[key] for key in ("mapper", "thresholds") if key in inherited}
        config |= {key: value for key in ("parent", "also") if (value := getattr(job.dataset, key))}
        config |= {"folds": inputs.corpus.folds} if inputs.folds else {}
        licences, hashes = self._sources(job.dataset)
        if added := self.datasets.additions.get(job.dataset.trees):
            config, licences, hashes = config | added.config, licences | added.licences, hashes | added.hashes
        scores = {"dev": domain and result.scores[domain]} | (tested.model_dump(include=_TESTS) if tested else {})
        margins = (tested.margins if tested else {}) | {"dev": result.margins.get(domain, {})}
        for split, sets in {"dev": inputs.corpus.dev, "test": inputs.corpus.test}.items():
            hashes |= {f"{split}_set": digest(list(map(str, sets[domain])))} if margins.get(split) else {}
        parent = inputs.parent if job.dataset.parent else None
        return Manifest(
            family=job.family,
            config=config,
            corpus=inputs.corpus.name,
            domain=domain,
            language=inputs.corpus.language or (parent.manifest.language if parent else ""),
            synthetic=inputs.corpus.synthetic or bool(parent and parent.manifest.synthetic),
            data=hashes | {"vectors": inputs.vectors(job.dataset).digest},
            licences=licences,
            scores={name: found for name, found in scores.items() if found},
            margins={name: found for name, found in margins.items() if found},
            parent={"model": parent.name, "corpus": parent.manifest.corpus, "hash": parent.digest} if parent else {},
        )

    def _sources(self, dataset: Dataset) -> tuple[dict[str, str], dict[str, str]]:
        """The licences and the hashes of what a model was made from, but for any model-labelled trees."""
        inputs, parts = self.spec.inputs, ["train", "dev"]
        inherited = inputs.parent.manifest.licences if inputs.parent else {}
        recorded = self.spec.licences
        vectors = vector_licences(inherited) if dataset.vectors == PARENT else recorded.vectors.get(dataset.vectors, {})
        licences = recorded.corpus | vectors
        if dataset.also:
            licences = with_licences(licences, recorded.related, "a related treebank")
            parts.append("related")
        licences = with_licences(licences, inherited, "through its parent") if dataset.parent else licences
        hashes = {part: self.spec.settings.data[part] for part in parts}
        if encoder := dataset.encoder:
            licences[encoder], hashes["encoder"] = "see its model card", inputs.encoder(encoder).digest
        return licences, hashes

    def package(self, result: Result, domain: str, tested: Winner | None) -> Package:
        recipe, folds = self.recipe(result, domain, tested), self.held_out(result, domain)
        return Package(recipe, self.dev_gold(domain), folds, self.spec.folds_hold_passages)

    def dev_gold(self, domain: str) -> Treebank:
        """A domain's dev set in the order of `parse_dev`."""
        return self.spec.inputs.dev[domain].select(self.spec.inputs.dev_order(domain))

    def parse_dev(self, result: Result, domain: str) -> list[Future[tuple[Treebank, Arcs]]]:
        """Start parsing a domain's dev set as the trial did, fold by fold if there are folds."""
        parses = self.held_out(result, domain)
        if not parses:
            parses = (Parse(self.recipe(result), self.spec.inputs.dev[domain], self.spec.request.gold_tags),)
        return list(map(self.datasets.capacity.submit, parses))

    def held_out(self, result: Result, domain: str) -> tuple[Parse, ...]:
        """For each fold of a cross-validated sweep, its parse by the model that did not learn from it."""
        parts = self._folds(result).items()
        return tuple(Parse(self.recipe(result, fold=n), one.dev[domain], gold_tags=True) for n, one in parts)

    def _folds(self, result: Result) -> dict[int, TrialData]:
        datasets = {fold: result.job.dataset.model_copy(update={"fold": fold}) for fold in self.spec.inputs.folds}
        return {fold: self.datasets.prepared[dataset].data for fold, dataset in datasets.items()}

    def predict(self, result: Result, domain: str, name: str) -> Prediction:
        """Start parsing a domain's test sentences, or `ALL`, for the file `predictions/NAME.conllu`."""
        path, corpus = self.folder / "predictions" / f"{name}.conllu", self.spec.inputs.corpus
        if (key := (result.job.key, domain)) not in self._tested:
            sentences, has_tags = (
                corpus.all_test() if domain == ALL else corpus.test[domain],
                self.spec.request.gold_tags,
            )
            gold = conllu.to_treebank(sentences)
            recipe = self.recipe(result)
            task = self.datasets.capacity.submit(Parse(recipe, gold, has_tags))
            is_new = recipe.seen.get().are_new(gold)
            self._tested[key] = Prediction(sentences, gold, task, path, has_tags, recipe.manifest.synthetic, is_new)
        return replace(self._tested[key], path=path)

    def predict_text(self, result: Result, domain: str, name: str) -> TextPrediction:
        """The same from their raw text, for the file `predictions/NAME.text.conllu`."""
        if (key := (result.job.key, domain)) not in self._from_text:
            gold = self.spec.inputs.corpus.test[domain]
            self._from_text[key] = self.datasets.capacity.submit(ParseText(self.recipe(result), gold))
        return TextPrediction(self._from_text[key], self.folder / "predictions" / f"{name}.text.conllu")
