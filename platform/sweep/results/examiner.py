"""Says how a finished trial's model is made, and has it parse test data. Nothing else in a sweep does that."""

from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from arcsweep import conllu
from arcsweep.corpora.folds import WHOLE
from arcsweep.family import Arcs
from arcsweep.model.manifest import Manifest
from arcsweep.results.sweep import Scores, Winner
from arcsweep.treebank import Treebank
from platform.sweep.engine.checkpoints import Checkpoints
from platform.sweep.engine.datasets import Datasets
from platform.sweep.engine.folds import Folds
from platform.sweep.engine.journal import Result
from platform.sweep.results.advising import Advising
from platform.sweep.results.manifests import manifest_of
from platform.sweep.results.predictions import Prediction, TextPrediction
from platform.sweep.spec.settings import Spec
from trainables.ensemble import holder_of_vectors
from trainables.model import Package, Parse, ParseText, Recipe
from trainables.shared import Shared

ALL = "all"  # It stands for the test sentences of every domain together. No domain may have this name.
PREDICTIONS = "predictions"  # The folder of the sweep that holds the parses of test sets.


@dataclass(frozen=True)
class Examiner:
    """Builds the tasks that parse with a sweep's models. A model parses each test set only once.

    Attributes:
        spec: The sweep's spec.
        checkpoints: The trials' files.
        datasets: The prepared datasets, which hold the taggers and vectors of the models.
        folder: The sweep's folder.
    """

    spec: Spec
    checkpoints: Checkpoints
    datasets: Datasets
    folder: Path
    # The parses that have been started, by job key and domain.
    _from_tokens: dict[tuple[str, str], Prediction] = field(default_factory=dict)
    _from_text: dict[tuple[str, str], Future[tuple[str, Scores | None]]] = field(default_factory=dict)

    def may_test(self, domain: str) -> bool:
        """Return whether a domain has a test set that this sweep is allowed to use."""
        return domain in self.spec.inputs.corpus.test and not self.spec.request.no_test

    def training(self, result: Result) -> Treebank:
        """Return the trees from which a trial's parser listed its words."""
        return self.datasets.prepared[result.job.dataset].data.seen

    def manifest(self, result: Result, domain: str = "", tested: Winner | None = None) -> Manifest:
        """Return the manifest of a trial's model, with its scores on a domain if one is named."""
        return manifest_of(result, self.datasets, self.checkpoints.journal, domain, tested)

    def recipe(self, result: Result, domain: str = "", tested: Winner | None = None, fold: int = WHOLE) -> Recipe:
        """Return the recipe for a trial's model, or for the one that did not learn from a `fold`."""
        job = result.job
        journal = self.checkpoints.journal
        layers = [journal.latest[job.base], result] if job.base else [result]
        folds = Folds(self.spec, journal)
        prepared = self.datasets.prepared[job.dataset]
        members = journal.members(result)
        has_seen_most = next((member for member in members if member.dataset.has_start), job)
        recipe = Recipe(
            manifest=self.manifest(result, domain, tested),
            checkpoints=tuple(self.checkpoints.of(folds.fitted(layer, fold)) for layer in layers),
            vectors=self.datasets.prepared[holder_of_vectors(members).dataset].vectors,
            tokeniser=self.datasets.tokeniser_of(job.dataset),
            tagger=prepared.tagger,
            seen=self.datasets.prepared[has_seen_most.dataset].seen,
            grammar=(prepared if fold == WHOLE else self.datasets.prepared[job.dataset.in_fold(fold)]).grammar,
        )
        return self._narrowed(recipe, domain)

    def _narrowed(self, recipe: Recipe, domain: str) -> Recipe:
        """Give a model the labels, tags, rules and tokeniser of a domain, if that is a treebank of a joint corpus."""
        member = self.datasets.members.get(domain)
        if not member:
            return recipe
        return replace(
            recipe,
            repertoire=Shared.of(member.repertoire),
            grammar=Shared.of(member.grammar),
            tokeniser=self.datasets.member_tokenisers[domain],
        )

    def package(self, result: Result, domain: str, tested: Winner | None) -> Package:
        """Return the task that calibrates a trial's model on a domain, and saves it. Only a winner gets an adviser."""
        recipe = self.recipe(result, domain, tested)
        if tested:
            recipe = self._advising.advised(result.job, domain, recipe)
        return Package(recipe, self.dev_gold(domain), self._fold_parses(result, domain), self.spec.folds_hold_passages)

    def start_advice(self, winner: Result, domain: str) -> None:
        """Start to find whether the encoder of a domain's winner, if it has one, should help to cut text."""
        self._advising.start(winner.job, domain, self._narrowed(self.recipe(winner), domain))

    @cached_property
    def _advising(self) -> Advising:
        return Advising(self.spec, self.datasets.capacity)

    def dev_gold(self, domain: str) -> Treebank:
        """Return a domain's dev set in the order of `parse_dev`."""
        return self.spec.inputs.dev[domain].select(self.spec.inputs.dev_order(domain))

    def parse_dev(self, result: Result, domain: str) -> list[Future[tuple[Treebank, Arcs]]]:
        """Start parsing a domain's dev set as the trial did, fold by fold if there are folds."""
        parses = self._fold_parses(result, domain)
        if not parses:
            recipe = self._narrowed(self.recipe(result), domain)
            parses = (Parse(recipe, self.spec.inputs.dev[domain], self.spec.request.gold_tags),)
        return [self.datasets.capacity.submit(parse) for parse in parses]

    def predict(self, result: Result, domain: str, name: str) -> Prediction:
        """Start parsing a domain's test sentences, or `ALL`, for the file `predictions/NAME.conllu`."""
        path = self.folder / PREDICTIONS / f"{name}.conllu"
        key = result.job.key, domain
        if key not in self._from_tokens:
            self._from_tokens[key] = self._start_test(result, domain, path)
        return replace(self._from_tokens[key], path=path)

    def predict_text(self, result: Result, domain: str, name: str) -> TextPrediction:
        """Start parsing the raw text of a domain's test sentences, for the file `predictions/NAME.text.conllu`."""
        key = result.job.key, domain
        if key not in self._from_text:
            recipe = self._advising.advised(result.job, domain, self._narrowed(self.recipe(result), domain))
            job = ParseText(recipe, self.spec.inputs.corpus.test[domain])
            self._from_text[key] = self.datasets.capacity.submit(job)
        return TextPrediction(self._from_text[key], self.folder / PREDICTIONS / f"{name}.text.conllu")

    def _start_test(self, result: Result, domain: str, path: Path) -> Prediction:
        corpus = self.spec.inputs.corpus
        sentences = corpus.all_test() if domain == ALL else corpus.test[domain]
        gold = conllu.to_treebank(sentences)
        recipe = self._narrowed(self.recipe(result), domain)
        return Prediction(
            sentences=sentences,
            gold=gold,
            task=self.datasets.capacity.submit(Parse(recipe, gold, self.spec.request.gold_tags)),
            path=path,
            has_gold_tags=self.spec.request.gold_tags,
            is_synthetic=recipe.manifest.synthetic,
            is_new=recipe.seen.get().are_new(gold),
        )

    def _fold_parses(self, result: Result, domain: str) -> tuple[Parse, ...]:
        """Return, for each fold of a cross-validated sweep, its parse by the model that did not learn from it."""
        parses = []
        for fold in self.spec.inputs.folds:
            data = self.datasets.prepared[result.job.dataset.in_fold(fold)].data
            # With no tagger, the fold's sentences have their jackknifed tags, which the parser is to take as given.
            parses.append(Parse(self.recipe(result, fold=fold), data.dev[domain], gold_tags=not data.tagger))
        return tuple(parses)
