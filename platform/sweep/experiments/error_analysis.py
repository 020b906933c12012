"""Has each domain's winner and its runner-up parse the dev set, and records what they get wrong."""

from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from arcsweep.annotation.editing import unannotated
from arcsweep.annotation.sentence import DEPS, Sentence
from arcsweep.columns import Tree
from arcsweep.conllu import to_treebank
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
from platform.sweep.experiments.base import Experiment
from platform.sweep.experiments.running import RunningSweep

FOLDER = "dev"
ROLES = "winner", "runner-up"

# The tasks in which one model parses a dev set, with one for each fold.
DevParsing = list[Future[tuple[Treebank, Arcs]]]


class ErrorAnalysis(Experiment):
    """Writes `errors.json`, and the CoNLL-U files for which `evaluate --errors` gives the same tables."""

    needs = frozenset({"parsers", "mappers", "fits on every sentence"})
    gives = frozenset({"error analysis"})

    def is_wanted(self) -> bool:
        return not self.spec.request.sizes

    def report(self, sweep: RunningSweep) -> dict[str, Any]:
        """Write the files. The result gets no section."""
        candidates = sweep.candidates()
        chosen = {domain: _winner_and_runner_up(sweep, candidates, domain) for domain in self.spec.domains}
        # A worker keeps its latest model, and the winners are often one parser. So they all go before the runners-up.
        parsings: dict[str, list[DevParsing]] = {domain: [] for domain in chosen}
        for place in range(len(ROLES)):
            for domain in sorted(chosen):
                if place < len(chosen[domain]):
                    parsings[domain].append(sweep.examiner.parse_dev(chosen[domain][place], domain))
        domains = {domain: self._analysed(sweep, domain, chosen[domain], parsings[domain]) for domain in chosen}
        with replacing(sweep.examiner.folder / FILE) as path:
            path.write_text(SweepErrors(domains=domains).model_dump_json(), encoding="utf-8")
        return {}

    def _analysed(
        self, sweep: RunningSweep, domain: str, results: list[Result], parsings: list[DevParsing]
    ) -> Analysed:
        """Write one domain's gold and parsed sentences, and return their analysis."""
        sentences = [self.spec.inputs.corpus.dev[domain][index] for index in self.spec.inputs.dev_order(domain)]
        folder = sweep.examiner.folder / FOLDER
        folder.mkdir(exist_ok=True)
        gold = _write(folder / f"{domain}.gold.conllu", [_with_basic_tree_only(sentence) for sentence in sentences])
        writer = TreeWriter(synthetic=self.spec.inputs.corpus.synthetic)
        parses = []
        for role, parsing in zip(ROLES, parsings, strict=False):
            pairs = zip(sentences, self._trees(parsing), strict=False)
            annotated = [writer.annotate(unannotated(sentence), tree) for sentence, tree in pairs]
            parses.append(_write(folder / f"{domain}.{role}.conllu", annotated))
        return Analysed(
            keys=[result.job.key for result in results],
            configs=[sweep.examiner.manifest(result).config for result in results],
            scores=[tally(gold, parsed).scores() for parsed in parses],
            errors=analyse(gold, [Paired(parsed) for parsed in parses], seen=self._seen_in_training(domain)),
        )

    def _trees(self, parsing: DevParsing) -> Iterator[Tree]:
        for task in parsing:
            parsed, arcs = task.result()
            if self.spec.request.gold_tags and not arcs.tags:  # The tags that a parser was given are not its own work.
                parsed = parsed.words_alone()
            yield from trees_of(parsed, arcs)

    def _seen_in_training(self, domain: str) -> Flags:
        """Return whether the model that parsed each dev word had seen it in training.

        Returns:
            (n_words,), in the order in which the sentences are parsed.
        """
        inputs = self.spec.inputs
        dev = inputs.dev[domain]
        if not inputs.folds:
            return in_training(dev, inputs.train)
        fold_of_sentence = folds_in(dev, inputs.corpus.fold_of)
        by_fold = []
        for fold in inputs.folds:
            held_out = dev.select(np.flatnonzero(fold_of_sentence == fold))
            trained_on = dev.select(np.flatnonzero(fold_of_sentence != fold))
            by_fold.append(in_training(held_out, trained_on))
        return np.concatenate(by_fold)


def _winner_and_runner_up(sweep: RunningSweep, candidates: list[Result], domain: str) -> list[Result]:
    """Return a domain's winner, and then its runner-up unless there is none or its files have been deleted."""
    chosen = [sweep.choice.winner(candidates, domain)]
    storage = sweep.examiner.checkpoints.storage
    for runner_up in sweep.choice.runner_up(candidates, domain):
        if all(storage.holds(str(fit.checkpoint)) for fit in sweep.choice.folds.every_fitted(runner_up)):
            chosen.append(runner_up)
    return chosen


def _with_basic_tree_only(sentence: Sentence) -> Sentence:
    """Return a gold sentence laid out as a parsed one is, with its columns DEPS and MISC empty."""
    words = [[*word[:DEPS], "_", "_"] for word in sentence.words]
    return replace(unannotated(sentence), words=words)


def _write(path: Path, sentences: list[Sentence]) -> Treebank:
    """Write sentences as CoNLL-U, and return them as a treebank."""
    path.write_text("".join(map(str, sentences)), encoding="utf-8")
    return to_treebank(sentences)
