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
from arcsweep.results.tables import Table
from platform.store.home import NAMED_CORPORA, Home
from platform.sweep.engine.journal import Result, sweeps_in
from platform.sweep.engine.steps import Steps, Wait
from platform.sweep.experiments.base import Experiment, Nominees, Plan
from platform.sweep.experiments.running import RunningSweep
from platform.sweep.results.choice import grouped
from platform.sweep.results.comparison import head_to_head
from platform.sweep.results.printing import STARTS, columns, dev_and_test, gain_with_interval, print_head_to_head
from platform.sweep.search.lengths import sharing_round
from platform.sweep.search.parsers import parser_job
from platform.sweep.spec.corpora import named_corpus, unseen
from platform.sweep.spec.costs import trial_seconds
from platform.sweep.spec.models import Parent
from platform.sweep.spec.request import Request
from platform.sweep.spec.settings import Spec
from trainables.dataset import TunedDataset, UntouchedDataset
from trainables.model import Parse

TIME_SHARE = 1

log = logging.getLogger(__name__)


def tuned_dataset(spec: Spec) -> TunedDataset:
    """Return the dataset on which the model of --from is fine-tuned."""
    parent = spec.inputs.parent
    needs_tags = parent and capabilities(parent.manifest.family).needs_tags
    return TunedDataset(tagger=0 if needs_tags else None)


class FineTuning(Experiment):
    """Compares the three `STARTS` within the family of the model of --from."""

    needs = frozenset()
    gives = frozenset({"parsers", "fine-tuned parsers"})

    def is_wanted(self) -> bool:
        return bool(self.spec.inputs.parent) and not self.spec.settings.refit

    def plan(self) -> Plan:
        parent = self._parent
        rates = self.spec.spaces.rates
        tuned = tuned_dataset(self.spec)
        untouched = "untouched, and " if self._untouched_datasets() else ""
        return Plan(
            datasets=[tuned, *self._untouched_datasets()],
            title="fine-tuning",
            cost=sum(
                trial_seconds(self.spec, parser_job(self.spec, parent.manifest.family, tuned, config))
                for config in self._configs()
            ),
            time_share=TIME_SHARE,
            lines=[
                f"From\t{parent.name}, a {parent.manifest.family} model",
                f"\tIt is tried {untouched}at {', '.join(f'{rate:g}' for rate in rates)} times the learning rate.",
            ],
            facts={"from": parent.name},
        )

    def steps(self, sweep: RunningSweep) -> Steps:
        family = self._parent.manifest.family
        for untouched in self._untouched_datasets():
            yield parser_job(self.spec, family, untouched, self._parent.config)
        jobs = [parser_job(self.spec, family, tuned_dataset(self.spec), config) for config in self._configs()]
        yield from sharing_round(jobs, sweep.clock, sweep.earlier_parsers([tuned_dataset(self.spec)]))
        yield Wait()

    def nominees(self, sweep: RunningSweep) -> Nominees:
        return Nominees(groups=self._by_start(sweep))

    def report(self, sweep: RunningSweep) -> dict[str, Any]:
        starts = [start for start in STARTS if start in sweep.verdicts]
        section: dict[str, Any] = {start: sweep.verdicts[start] for start in starts}
        if "tuned" in starts:
            tuned = sweep.contests["tuned"]
            rivals = {start: sweep.contests[start] for start in starts if start != "tuned"}
            section["dev_gains"] = {start: tuned.dev_gain_over(rival, "las") for start, rival in rivals.items()}
            test_gains = {start: tuned.gain_over(rival, "las") for start, rival in rivals.items()}
            section["gains"] = {start: gain for start, gain in test_gains.items() if gain}
        if "tuned" in starts and "untouched" in starts:
            section["old_corpus"] = self._forgetting(sweep)
        return {"fine_tuning": Tuned(parent=self._parent.name, **section)}

    def show(self, result: SweepResult) -> None:
        tuning = result.fine_tuning
        if not tuning:
            return
        print(f"\nThe best {self._parent.manifest.family} models, by whether they start from {tuning.parent}:\n")
        by_title = {title: getattr(tuning, start) for start, title in STARTS.items()}
        rows = [
            [title, *dev_and_test(verdicts.average, result.metric)] for title, verdicts in by_title.items() if verdicts
        ]
        Table(["Model", *columns("Dev", result.metric), *columns("Test", result.metric)], rows).print()
        for split, gains in {"dev": tuning.dev_gains, "test": tuning.gains}.items():
            for start, gain in gains.items():
                print(f"Fine-tuned less {STARTS[start]}: {gain_with_interval(gain)} {split} LAS.")
        if tuning.old_corpus:
            print(f"\nOn the old corpus, {self._parent.manifest.corpus}:\n")
            print_head_to_head(tuning.old_corpus, "fine-tuned", "untouched")

    @property
    def _parent(self) -> Parent:
        assert self.spec.inputs.parent
        return self.spec.inputs.parent

    def _configs(self) -> list[dict[str, Any]]:
        """Return a config for each rate, and for each share of the parent's weights at the highest rate.

        Those at the highest rate come first, since a short budget cuts the epochs, and then lower rates learn too
        little. The rates are multiples of the family's default, so that they do not shrink with each generation.
        """
        fields = find_family(self._parent.manifest.family).config_type.model_fields
        rates = [rate * fields["learning_rate"].default for rate in sorted(self.spec.spaces.rates, reverse=True)]
        config = self._parent.config
        if "parent_share" not in fields or not rates:
            return [config | {"learning_rate": rate} for rate in rates]
        highest, *lower = rates
        settings = [(highest, share) for share in (0.0, *self.spec.spaces.parent_shares)]
        settings += [(rate, 0.0) for rate in lower]
        return [config | {"learning_rate": rate, "parent_share": share} for rate, share in settings]

    def _untouched_datasets(self) -> list[UntouchedDataset]:
        """A joint corpus has none, since its models must have their own treebanks' labels and tags."""
        return [] if self.spec.request.joint else [UntouchedDataset(tagger=tuned_dataset(self.spec).tagger)]

    def _by_start(self, sweep: RunningSweep) -> dict[str, list[Result]]:
        """Return the untaught candidates of the parent's family, by the keys of `STARTS`."""
        family = self._parent.manifest.family
        own = [result for result in sweep.candidates() if result.job.family == family]
        untaught = [result for result in own if not result.job.dataset.is_taught]
        return grouped(untaught, lambda result: result.job.dataset.parent or "from_nothing")

    def _forgetting(self, sweep: RunningSweep) -> dict[str, Any]:
        """Compare the best fine-tuned model with the untouched one, on the old sentences that neither learnt from."""
        groups = self._by_start(sweep)
        tuned = sweep.examiner.recipe(sweep.choice.best(groups["tuned"], self.spec.domains))
        untouched = sweep.examiner.recipe(sweep.choice.best(groups["untouched"], self.spec.domains))
        comparisons = {}
        for name, sentences in self._old_sets(sweep.datasets.home).items():
            gold = to_treebank(unseen(sentences, tuned.seen.get()))
            if len(gold) == 0:
                continue
            tasks = [sweep.datasets.capacity.submit(Parse(recipe, gold)) for recipe in (tuned, untouched)]
            of_tuned, of_untouched = (tally(gold, task.result()[0]) for task in tasks)
            if comparison := head_to_head(self._parent.name, of_tuned, of_untouched):
                comparisons[name] = comparison
        return comparisons

    def _old_sets(self, home: Home) -> dict[str, list[Sentence]]:
        """Return the test sets of the parent's domain and of its source, or with --no-test their dev sets."""
        corpus = _old_corpus(home, self.spec.request, self._parent)
        if not corpus:
            log.info("The corpus of %s is not at hand, so what was forgotten there is not measured.", self._parent.name)
            return {}
        sets = {}
        for domain in {self._parent.manifest.domain, SOURCE} & corpus.dev.keys():
            if domain in corpus.test and not self.spec.request.no_test:
                sets[f"{domain} test"] = corpus.test[domain]
            else:
                sets[f"{domain} dev"] = corpus.dev[domain]
        return dict(sorted(sets.items()))


def _old_corpus(home: Home, now: Request, parent: Parent) -> Corpus | None:
    """Return the parent's corpus: that of a sweep in this home with its training data, or else a published one."""
    name = parent.manifest.corpus
    published = Request.model_construct(corpus=name if name in NAMED_CORPORA else PREFIX + name)
    for request in [*_requests_that_trained_on(home, parent.manifest.data.get("train")), published]:
        with suppress(InputError):
            return named_corpus(request, home.store(now.data or request.data, may_download=False))
    return None


def _requests_that_trained_on(home: Home, train_hash: str | None) -> list[Request]:
    return [settings.request for settings, _ in sweeps_in(home) if settings.data["train"] == train_hash]
