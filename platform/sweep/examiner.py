"""Builds the models of finished trials, and runs them on test data. Nothing else in a sweep parses test sentences."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from arcsweep import conllu
from arcsweep.conllu import Sentence
from arcsweep.corpora.published import GLOVE_LICENCE
from arcsweep.family import Arcs, Parser, load_parser
from arcsweep.model import Manifest, Model, parse_tagged, trees_of
from arcsweep.scoring import Convention, Tally, tally
from arcsweep.treebank import Treebank
from arcsweep.unlabelled import Unlabelled
from platform.sweep.checkpoints import Checkpoints
from platform.sweep.journal import Result
from platform.sweep.plan import Plan
from platform.sweep.prepare import Prepared
from trainables.job import Portion
from trainables.parser import PARSER_FOLDER


@dataclass(frozen=True)
class Prediction:
    gold: Treebank
    parsed: Treebank
    arcs: Arcs
    path: Path

    def tally(self, convention: Convention = Convention.NO_PUNCT) -> Tally:
        return tally(self.gold, self.parsed, convention)


@dataclass(frozen=True)
class Examiner:
    plan: Plan
    checkpoints: Checkpoints
    prepared: dict[Portion, Prepared]
    folder: Path
    _banks: dict[tuple[str, Portion | None], Treebank] = field(default_factory=dict)

    def may_test(self, domain: str) -> bool:
        return domain in self.plan.inputs.corpus.test and not self.plan.request.no_test

    def model(self, result: Result, domain: str = "") -> Model:
        job, inputs, prepared = result.job, self.plan.inputs, self.prepared[result.job.portion]
        vectors = inputs.vectors(job.portion)
        config: dict[str, Any] = {"system": job.system, job.stage: job.config, "gold_tags": self.plan.request.gold_tags}
        config |= {"sentences": len(prepared.data.train), "seed": job.seed}
        if job.parser:
            config |= {"parser": self.checkpoints.journal.latest[job.parser].job.config, "thresholds": job.thresholds}
        licences = inputs.corpus.licences | (GLOVE_LICENCE if job.portion.vectors == "glove" else {})
        hashes = {part: found for part, found in self.plan.settings.data.items() if part != "unlabelled"}
        if encoder := job.portion.encoder:
            licences[encoder], hashes["encoder"] = "see its model card", inputs.encoder(encoder).digest
        if job.portion.teacher and inputs.unlabelled:
            config["model_labelled"] = self.model_labelled(job.portion.teacher, inputs.unlabelled)
            licences, hashes = licences | inputs.unlabelled.licences, self.plan.settings.data
        manifest = Manifest(
            family=job.family,
            config=config,
            corpus=inputs.corpus.name,
            domain=domain,
            synthetic=inputs.corpus.synthetic,
            data=hashes | {"vectors": vectors.digest},
            licences=licences,
            scores={"dev": result.scores[domain]} if domain else {},
        )
        return Model(manifest, vectors, prepared.tokeniser, prepared.tagger, self._parser(job.key))

    @cached_property
    def _parser(self) -> Callable[[str], Parser]:
        """By its job's key. The last few are kept, for one with an encoder takes seconds to load and wins often."""

        @lru_cache(4)
        def load(key: str) -> Parser:
            job = (result := self.checkpoints.journal.latest[key]).job
            with tempfile.TemporaryDirectory() as scratch:
                self.checkpoints.restore(result, Path(scratch))
                return load_parser(job.family, Path(scratch, PARSER_FOLDER), self.plan.inputs.vectors(job.portion))

        return load

    def model_labelled(self, teacher: str, text: Unlabelled) -> dict[str, Any]:
        """What is said of the trees that a taught parser learnt from beside the gold ones."""
        encoder = self.checkpoints.journal.latest[teacher].job.portion.encoder
        return {"teacher": teacher, "encoder": encoder, **text.counts}

    def predict(self, result: Result, part: str, sentences: list[Sentence], name: str) -> Prediction:
        """Parse the test sentences known as `part`, and keep the trees in the file `predictions/NAME.conllu`."""
        model, portion = self.model(result), None if self.plan.request.gold_tags else result.job.portion
        if (part, None) not in self._banks:
            self._banks[part, None] = conllu.to_treebank(sentences)
        gold = self._banks[part, None]
        if (part, portion) not in self._banks:
            self._banks[part, portion] = model.tag(gold)
        parsed, arcs = parse_tagged(model.parser, self._banks[part, portion])
        path = self.folder / "predictions" / f"{name}.conllu"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(map(str, map(conllu.annotate, sentences, trees_of(parsed, arcs)))), encoding="utf-8")
        return Prediction(gold, parsed, arcs, path)
