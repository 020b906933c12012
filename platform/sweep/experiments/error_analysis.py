"""Has each domain's winner and its runner-up parse the dev set, and records what they get wrong."""

from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import numpy as np

from arcsweep import conllu
from arcsweep.annotation.editing import unannotated
from arcsweep.annotation.sentence import DEPS, Sentence
from arcsweep.columns import Tree
from arcsweep.corpora.folds import folds_in
from arcsweep.evaluation.analysis import analyse
from arcsweep.evaluation.analysis.pairing import Paired
from arcsweep.evaluation.breakdown import in_training
from arcsweep.evaluation.scoring import Flags, tally
from arcsweep.family import Arcs
from arcsweep.files.writing import replacing
from arcsweep.model.arcs import trees_of
from arcsweep.model.tree_writer import TreeWriter
from arcsweep.results.error_tables import FILE, Analysed, SweepErrors
from arcsweep.treebank import Treebank
from platform.sweep.engine.journal import Result
from platform.sweep.experiments.base import Experiment, Sweep

FOLDER = "dev"
ROLES = "winner", "runner-up"

Parsing = list[Future[tuple[Treebank, Arcs]]]  # A dev set, fold by fold.


class ErrorAnalysis(Experiment):
    order = 95

    def is_wanted(self) -> bool:
        return not self.spec.request.sizes

    def report(self, sweep: Sweep) -> dict[str, Any]:
        """Writes `errors.json`, and the files that `evaluate --errors` gives the same tables for."""
        candidates = sweep.candidates()
        chosen = {domain: self._pair(sweep, candidates, domain) for domain in self.spec.domains}
        # A worker keeps its latest model, and the winners are often one parser. So they all go first.
        turns = sorted((place, domain) for domain, pair in chosen.items() for place in range(len(pair)))
        tasks = {(domain, place): sweep.examiner.parse_dev(chosen[domain][place], domain) for place, domain in turns}
        domains = {
            domain: self._analysed(sweep, domain, pair, [tasks[domain, place] for place in range(len(pair))])
            for domain, pair in chosen.items()
        }
        with replacing(sweep.examiner.folder / FILE) as path:
            path.write_text(SweepErrors(domains=domains).model_dump_json(), encoding="utf-8")
        return {}

    def _pair(self, sweep: Sweep, candidates: list[Result], domain: str) -> list[Result]:
        """The winner stands alone if the runner-up's files were deleted, as earlier releases could do."""
        winner, second = sweep.choice.best(candidates, [domain]), sweep.choice.runner_up(candidates, domain)
        files = (str(part.checkpoint) for one in second for part in sweep.choice.folds.every_fitted(one))
        return [winner, *second] if all(map(sweep.examiner.checkpoints.storage.holds, files)) else [winner]

    def _trees(self, parsing: Parsing) -> Iterator[Tree]:
        """Gold tags that a parser was given are not its predictions."""
        for parsed, arcs in (task.result() for task in parsing):
            yield from trees_of(parsed.words_alone() if self.spec.request.gold_tags and not arcs.tags else parsed, arcs)

    def _dev(self, domain: str) -> tuple[list[Sentence], Flags]:
        """Its sentences in the order in which they are parsed, and whether each word was seen in training."""
        inputs = self.spec.inputs
        sentences, bank = inputs.corpus.dev[domain], inputs.dev[domain]
        if not inputs.folds:
            return sentences, in_training(bank, inputs.train)
        folds = folds_in(bank, inputs.corpus.fold_of)
        parts = [(np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)) for fold in inputs.folds]
        seen = np.concatenate([in_training(bank.select(own), bank.select(others)) for own, others in parts])
        return [sentences[index] for index in inputs.dev_order(domain)], seen

    def _analysed(self, sweep: Sweep, domain: str, results: list[Result], tasks: list[Parsing]) -> Analysed:
        sentences, seen = self._dev(domain)
        bare = list(map(unannotated, sentences))
        words = ([[*word[: DEPS], "_", "_"] for word in one.words] for one in sentences)
        files = {"gold": [replace(one, words=own) for one, own in zip(bare, words, strict=True)]}
        annotate = TreeWriter(synthetic=self.spec.inputs.corpus.synthetic).annotate
        for role, parsing in zip(ROLES, tasks, strict=False):
            files[role] = list(map(annotate, bare, self._trees(parsing)))
        (folder := sweep.examiner.folder / FOLDER).mkdir(exist_ok=True)
        for role, content in files.items():
            (folder / f"{domain}.{role}.conllu").write_text("".join(map(str, content)), encoding="utf-8")
        gold, *parses = map(conllu.to_treebank, files.values())
        return Analysed(
            keys=[one.job.key for one in results],
            configs=[sweep.examiner.manifest(one).config for one in results],
            scores=[tally(gold, one).scores() for one in parses],
            errors=analyse(gold, list(map(Paired, parses)), seen=seen),
        )
