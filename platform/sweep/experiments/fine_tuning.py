"""`--from`: fine-tunes a model at several learning rates. It also competes untouched, and with one from nothing."""

import logging
from contextlib import suppress
from typing import Any

from arcsweep.annotation.sentence import Sentence
from arcsweep.conllu import to_treebank
from arcsweep.corpora import SOURCE, Corpus
from arcsweep.corpora.ud import PREFIX
from arcsweep.errors import InputError
from arcsweep.evaluation.scoring import tally
from arcsweep.family import capabilities, find_family
from arcsweep.results.sweep import SweepResult, Tuned
from platform.cli import print_table
from platform.store.home import NAMED_CORPORA, Home
from platform.sweep.engine.datasets import weight
from platform.sweep.engine.journal import Journal, Result
from platform.sweep.engine.steps import Steps, Wait
from platform.sweep.experiments.base import Experiment, Outline, Sweep
from platform.sweep.experiments.parsers import parser_job
from platform.sweep.results.choice import grouped
from platform.sweep.results.comparison import head_to_head
from platform.sweep.results.printing import MARGIN, columns, dev_and_test, print_head_to_head
from platform.sweep.spec.corpora import named_corpus, unseen
from platform.sweep.spec.models import Parent
from platform.sweep.spec.request import Request
from platform.sweep.spec.settings import Spec
from trainables.dataset import Dataset, Taught, TunedDataset, UntouchedDataset
from trainables.model import Parse
from trainables.parser import FitParser

STARTS = {"untouched": "untouched", "tuned": "fine-tuned", "from_nothing": "from nothing"}

log = logging.getLogger(__name__)


def tuned_dataset(spec: Spec) -> Dataset:
    needs_tags = spec.inputs.parent and capabilities(spec.inputs.parent.manifest.family).needs_tags
    return TunedDataset(tagger=0 if needs_tags else None)


class FineTuning(Experiment):
    order = 12

    def is_wanted(self) -> bool:
        return bool(self.spec.inputs.parent) and not self.spec.settings.refit

    @property
    def _parent(self) -> Parent:
        assert self.spec.inputs.parent
        return self.spec.inputs.parent

    def datasets(self) -> list[Dataset]:
        return [tuned := tuned_dataset(self.spec), UntouchedDataset(tagger=tuned.tagger)]

    def outline(self) -> Outline:
        rates, parent = self.spec.spaces.rates, self._parent
        lines = [f"From\t{parent.name}, a {parent.manifest.family} model"]
        lines += [f"\tIt is tried untouched, and at {', '.join(f'{one:g}' for one in rates)} times the learning rate."]
        cost = FitParser.cost * len(rates) * weight(self.spec, self.datasets()[0])
        return Outline(cost, lines=lines, facts={"from": parent.name})

    def steps(self, sweep: Sweep) -> Steps:
        """The rates are multiples of the family's default, so that they do not shrink with each generation."""
        (tuned, untouched), family, config = self.datasets(), self._parent.manifest.family, self._parent.config
        usual = find_family(family).config_type.model_fields["learning_rate"].default
        for rate in self.spec.spaces.rates:
            yield parser_job(self.spec, family, tuned, {"learning_rate": rate * usual}, config)
        yield parser_job(self.spec, family, untouched, {}, config)
        yield Wait()

    def groups(self, sweep: Sweep) -> dict[str, list[Result]]:
        own = [one for one in sweep.candidates() if one.job.family == self._parent.manifest.family]
        gold = [one for one in own if not isinstance(one.job.dataset.trees, Taught)]
        return grouped(gold, lambda one: one.job.dataset.parent or "from_nothing")

    def report(self, sweep: Sweep) -> dict[str, Any]:
        found: dict[str, Any] = {name: sweep.verdicts[name] for name in STARTS if name in sweep.verdicts}
        if tuned := sweep.contests.get("tuned"):
            others = {name: sweep.contests[name] for name in found if name != "tuned"}
            found["dev_gains"] = {name: tuned.dev_gain_over(other, "las") for name, other in others.items()}
            gains = {name: tuned.gain_over(other, "las") for name, other in others.items()}
            found["gains"] = {name: gain for name, gain in gains.items() if gain}
        if "tuned" in found and "untouched" in found:
            found["old_corpus"] = self._forgetting(sweep)
        return {"fine_tuning": Tuned(parent=self._parent.name, **found)}

    def _forgetting(self, sweep: Sweep) -> dict[str, Any]:
        """The best fine-tuned model beside the untouched one, on the old sentences that neither learnt from."""
        groups, found = self.groups(sweep), {}
        best = (sweep.choice.best(groups[name], self.spec.domains) for name in ("tuned", "untouched"))
        recipes = list(map(sweep.examiner.recipe, best))
        for name, sentences in self._old_sets(sweep.datasets.home).items():
            if len(gold := to_treebank(unseen(sentences, recipes[0].seen.get()))):
                tasks = [sweep.datasets.capacity.submit(Parse(recipe, gold)) for recipe in recipes]
                ours, theirs = (tally(gold, task.result()[0]) for task in tasks)
                found[name] = head_to_head(self._parent.name, ours, theirs)
        return {name: one for name, one in found.items() if one}

    def _old_sets(self, home: Home) -> dict[str, list[Sentence]]:
        """The test sentences of the model's domain and of its source, or with --no-test their dev sentences."""
        if not (corpus := _old_corpus(home, self.spec.request, self._parent)):
            log.info("The corpus of %s is not at hand, so what was forgotten there is not measured.", self._parent.name)
            return {}
        splits, found = {"dev": corpus.dev, "test": {} if self.spec.request.no_test else corpus.test}, {}
        for domain in {self._parent.manifest.domain, SOURCE} & corpus.dev.keys():
            split = "test" if domain in splits["test"] else "dev"
            found[f"{domain} {split}"] = splits[split][domain]
        return dict(sorted(found.items()))

    def show(self, result: SweepResult) -> None:
        if not (tuning := result.fine_tuning):
            return
        print(f"\nThe best {self._parent.manifest.family} models, by whether they start from {tuning.parent}:\n")
        rows = [[title, *dev_and_test(one.average)] for name, title in STARTS.items() if (one := getattr(tuning, name))]
        print_table(["Model", *columns("Dev"), *columns("Test")], rows)
        for split, gains in {"dev": tuning.dev_gains, "test": tuning.gains}.items():
            for name, gain in gains.items():
                print(f"Fine-tuned less {STARTS[name]}: {MARGIN.format(gain)} {split} LAS.")
        if tuning.old_corpus:
            print(f"\nOn the old corpus, {self._parent.manifest.corpus}:\n")
            print_head_to_head(tuning.old_corpus, "fine-tuned", "untouched")


def _old_corpus(home: Home, now: Request, parent: Parent) -> Corpus | None:
    """That of a sweep in this home with the model's training data, or the published one of its name."""
    name, requests = parent.manifest.corpus, []
    for folder in sorted(home.sweep("").glob("*")):
        with suppress(InputError, OSError):
            if (old := Journal(folder).settings) and old.data["train"] == parent.manifest.data.get("train"):
                requests.append(old.request)
    for request in [*requests, Request.model_construct(corpus=name if name in NAMED_CORPORA else PREFIX + name)]:
        with suppress(InputError):
            return named_corpus(request, home.store(now.data or request.data, may_download=False))
    return None
