"""Says how a finished trial's model is made, and has it parse test data. Nothing else in a sweep does that."""

from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from arcsweep import conllu
from arcsweep.conllu import Sentence
from arcsweep.corpora.published import GLOVE_LICENCE
from arcsweep.family import Arcs
from arcsweep.model import Manifest, trees_of
from arcsweep.scoring import Convention, Tally, tally
from arcsweep.treebank import Treebank
from dashboards.result import Scores, Winner
from platform.sweep.engine.checkpoints import Checkpoints
from platform.sweep.engine.datasets import Datasets
from platform.sweep.engine.journal import Result
from platform.sweep.spec.settings import Spec
from trainables.model import Parse, ParseText, Recipe

ALL = "all"  # The test sentences of every domain together. No domain may have this name.
_TESTS = {"test", "conll18"}  # Those of a winner's scores that its manifest has.


@dataclass(frozen=True)
class Prediction:
    """Test sentences that the cluster is parsing. Reading `parsed` waits for it, and writes the file."""

    sentences: list[Sentence]
    gold: Treebank
    task: Future[tuple[Treebank, Arcs]]
    path: Path
    has_gold_tags: bool

    @cached_property
    def parsed(self) -> Treebank:
        parsed, arcs = self.task.result()
        is_own = arcs.tags or not self.has_gold_tags
        trees = trees_of(parsed if is_own else parsed.words_alone(), arcs)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        annotated = map(conllu.annotate, map(conllu.unannotated, self.sentences), trees)
        self.path.write_text("".join(map(str, annotated)), encoding="utf-8")
        return parsed

    def tally(self, convention: Convention = Convention.NO_PUNCT) -> Tally:
        return tally(self.gold, self.parsed, convention)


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

    def recipe(self, result: Result, domain: str = "", tested: Winner | None = None) -> Recipe:
        job, inputs, prepared = result.job, self.spec.inputs, self.datasets.prepared[result.job.dataset]
        base = [self.checkpoints.journal.latest[job.base]] if job.base else []
        config: dict[str, Any] = {"system": job.system, job.stage: job.config, "gold_tags": self.spec.request.gold_tags}
        config |= {"sentences": len(prepared.data.train) + prepared.data.labelled.sentences, "seed": job.seed}
        config |= {"parser": base[0].job.config, "thresholds": job.params()["thresholds"]} if base else {}
        licences = inputs.corpus.licences | (GLOVE_LICENCE if job.dataset.vectors == "glove" else {})
        hashes = {part: self.spec.settings.data[part] for part in ("train", "dev")}
        if encoder := job.dataset.encoder:
            licences[encoder], hashes["encoder"] = "see its model card", inputs.encoder(encoder).digest
        if added := self.datasets.additions.get(job.dataset.trees):
            config, licences, hashes = config | added.config, licences | added.licences, hashes | added.hashes
        scores = {"dev": domain and result.scores[domain]} | (tested.model_dump(include=_TESTS) if tested else {})
        manifest = Manifest(
            family=job.family,
            config=config,
            corpus=inputs.corpus.name,
            domain=domain,
            language=inputs.corpus.language,
            synthetic=inputs.corpus.synthetic,
            data=hashes | {"vectors": inputs.vectors(job.dataset).digest},
            licences=licences,
            scores={name: found for name, found in scores.items() if found},
        )
        checkpoints = tuple(map(self.checkpoints.of, [*base, result]))
        return Recipe(manifest, checkpoints, prepared.vectors, self.datasets.tokeniser, prepared.tagger)

    def predict(self, result: Result, domain: str, name: str) -> Prediction:
        """Start parsing a domain's test sentences, or `ALL`, for the file `predictions/NAME.conllu`."""
        path, corpus = self.folder / "predictions" / f"{name}.conllu", self.spec.inputs.corpus
        if (key := (result.job.key, domain)) not in self._tested:
            sentences, has_tags = (
                corpus.all_test() if domain == ALL else corpus.test[domain],
                self.spec.request.gold_tags,
            )
            gold = conllu.to_treebank(sentences)
            task = self.datasets.capacity.submit(Parse(self.recipe(result), gold, has_tags))
            self._tested[key] = Prediction(sentences, gold, task, path, has_tags)
        return replace(self._tested[key], path=path)

    def predict_text(self, result: Result, domain: str, name: str) -> TextPrediction:
        """The same from their raw text, for the file `predictions/NAME.text.conllu`."""
        if (key := (result.job.key, domain)) not in self._from_text:
            gold = self.spec.inputs.corpus.test[domain]
            self._from_text[key] = self.datasets.capacity.submit(ParseText(self.recipe(result), gold))
        return TextPrediction(self._from_text[key], self.folder / "predictions" / f"{name}.text.conllu")
