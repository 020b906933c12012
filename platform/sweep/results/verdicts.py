"""Picks each domain's winner, and says what it scores beside the systems that it is compared with."""

from functools import cached_property
from typing import Any

from arcsweep.corpora import SOURCE
from arcsweep.evaluation.metrics import shown_margins, with_attachment
from arcsweep.evaluation.scoring import Tally, in_common, pool, tally
from arcsweep.evaluation.significance import Comparison, bootstrap, holm
from arcsweep.results.sweep import WITHOUT_OVERLAP, Rival, SeedScores, Verdicts, Winner
from arcsweep.treebank import concatenate
from platform.sweep.engine.journal import Result
from platform.sweep.results.choice import Choice, grouped
from platform.sweep.results.examiner import Examiner
from platform.sweep.results.figures import average_of, figures_on_test, seed_scores, unseen_word_figures
from platform.sweep.results.predictions import Prediction, TextPrediction

# The rivals that a winner with a mapper is compared with over all domains pooled, and that comparison's key.
POOLED = {"unmapped": "pooled", "best_unmapped": "pooled_best_unmapped", "shared": "pooled_shared"}
_WINNER = "winner"  # The name of the winner's own prediction among its rivals'.


class Contest:
    """Picks each domain's winner and its rivals from some candidates on dev, and at once starts testing them."""

    def __init__(self, candidates: list[Result], choice: Choice, examiner: Examiner, group: str = "") -> None:
        """Start the contest of all candidates, or of the `group` with this name.

        A group is there to be compared with others, or to show what mapping does. So its winners are the best by score
        alone, and need no lead. Its files go in a folder of its name within `predictions`.
        """
        self._choice = choice
        self._examiner = examiner
        self._metric = choice.spec.request.metric
        self._folder = f"{group}/" if group else ""
        self._winners: dict[str, Result] = {}
        self._rivals: dict[str, dict[str, Result]] = {}
        self._tests: dict[str, dict[str, Prediction]] = {}
        for domain in choice.spec.inputs.dev:
            self._winners[domain] = choice.best(candidates, [domain]) if group else choice.winner(candidates, domain)
            examiner.start_advice(self._winners[domain], domain)
            self._rivals[domain] = self._rivals_of(self._winners[domain], candidates, domain)
            if examiner.may_test(domain):
                self._tests[domain] = self._start_tests(domain)
        self._from_text: dict[str, TextPrediction] = {}
        if not choice.spec.request.gold_tags:  # Raw text has no gold tags.
            for domain in self._tests:
                self._from_text[domain] = examiner.predict_text(self._winners[domain], domain, self._folder + domain)

    def verdicts(self) -> Verdicts:
        """Wait for the tests, and return every domain's winner."""
        winners = {domain: self._winner(domain) for domain in self._winners}
        source = winners.pop(SOURCE, None)
        p_values = holm({domain: winner.p_value for domain, winner in winners.items() if winner.p_value is not None})
        for domain, winner in winners.items():
            winners[domain] = winner.model_copy(update={"p_value": p_values.get(domain)})
        tested_rivals = {name for domain in winners for name in self._tests.get(domain, {})}
        pooled: dict[str, Any] = dict.fromkeys(POOLED.values())
        for rival, key in POOLED.items():
            if rival in tested_rivals:
                pooled[key] = bootstrap(self._pooled_test(_WINNER), self._pooled_test(rival))
        average = average_of(list(winners.values()), self._metric)
        return Verdicts(domains=winners, source=source, average=average, **pooled)

    def gain_over(self, other: "Contest", metric: str = "uas") -> Comparison | None:
        """Return the winners' gain over another contest's, on all domains' test sentences that neither learnt from.

        It is None if there are no such sentences.
        """
        if not self._tested_domains:
            return None
        ours, theirs = in_common(self._pooled_fair_test(), other._pooled_fair_test())
        return bootstrap(ours, theirs, metric=metric) if ours.words.any() else None

    def dev_gain_over(self, other: "Contest", metric: str) -> Comparison:
        """Return the winners' gain over another contest's, on all domains' dev sentences."""
        folds = self._choice.spec.inputs.corpus.folds
        return bootstrap(self._pooled_dev, other._pooled_dev, metric=metric, folds=folds)

    @property
    def _tested_domains(self) -> list[str]:
        return [domain for domain in self._tests if domain != SOURCE]

    @cached_property
    def _pooled_dev(self) -> Tally:
        tallies = []
        for domain in self._choice.spec.domains:
            parses = [task.result() for task in self._examiner.parse_dev(self._winners[domain], domain)]
            tallies.append(tally(self._examiner.dev_gold(domain), concatenate([bank for bank, _ in parses])))
        return pool(tallies)

    def _pooled_test(self, name: str) -> Tally:
        """Return one system's tally over all domains. A winner with no mapper stands for its rivals, and gains 0."""
        tests = [self._tests[domain] for domain in self._tested_domains]
        return pool([predictions.get(name, predictions[_WINNER]).tally() for predictions in tests])

    def _pooled_fair_test(self) -> Tally:
        return pool([self._tests[domain][_WINNER].fair_tally() for domain in self._tested_domains])

    def _rivals_of(self, winner: Result, candidates: list[Result], domain: str) -> dict[str, Result]:
        """Return what a winner with a mapper is compared with.

        `unmapped` is its own parser, `best_unmapped` the best parser with no mapper, and `shared` the one mapper that
        is best over all domains. The best of each mapping method on the same parser is a rival too.
        """
        if not winner.job.base:
            return {}
        choice = self._choice
        parsers = [result for result in candidates if not result.job.base]
        mappers = [result for result in candidates if result.job.base]
        rivals = {"unmapped": choice.parser_of(winner)}
        if parsers:
            rivals["best_unmapped"] = choice.best(parsers, [domain])
        if len(choice.spec.domains) > 1 and not choice.spec.settings.refit:
            rivals["shared"] = choice.best(mappers, choice.spec.domains)
        comparable = [mapper for mapper in mappers if _parser_and_thresholds(mapper) == _parser_and_thresholds(winner)]
        methods = grouped(comparable, lambda result: result.job.variant)
        for method in sorted(methods):
            rivals[method] = choice.best(methods[method], [domain])
        return rivals

    def _start_tests(self, domain: str) -> dict[str, Prediction]:
        tests = {_WINNER: self._predict(self._winners[domain], domain, domain)}
        for name, rival in self._rivals[domain].items():
            tests[name] = self._predict(rival, domain, f"{domain}.{name}")
        return tests

    def _predict(self, result: Result, domain: str, name: str) -> Prediction:
        return self._examiner.predict(result, domain, self._folder + name)

    def _winner(self, domain: str) -> Winner:
        result = self._winners[domain]
        rivals = {name: self._rival(domain, name) for name in self._rivals[domain]}
        unmapped = rivals.get("unmapped")
        margins = {"dev": shown_margins(result.margins[domain], self._metric)} if result.margins.get(domain) else {}
        figures: dict[str, Any] = {"test": None}
        if domain in self._tests:
            figures |= self._test_figures(domain)
            prediction = self._tests[domain][_WINNER]
            margins["test"] = prediction.tally().margins(self._metric)
            if figures.get(WITHOUT_OVERLAP):
                margins[WITHOUT_OVERLAP] = prediction.fair_tally().margins(self._metric)
        seeds = self._choice.seeds(result)
        if len(seeds) > 1:
            figures["repeats"] = self._seed_scores(seeds, domain)
        return Winner(
            key=result.job.key,
            family=result.job.family,
            config=self._examiner.manifest(result).config,
            dev=self._choice.dev_scores(result, domain),
            margins=margins,
            words_per_second=result.speed,
            megabytes=result.megabytes or None,
            unmapped_dev=unmapped.dev if unmapped else None,
            unmapped_test=unmapped.test if unmapped else None,
            p_value=unmapped.bootstrap.p_value if unmapped and unmapped.bootstrap else None,
            rivals=rivals,
            model=None,
            promoted=False,
            **figures,
        )

    def _test_figures(self, domain: str) -> dict[str, Any]:
        """Return the fields of a `Winner` that come from its own parses of the test set, and write its counts."""
        result = self._winners[domain]
        tests = self._tests[domain]
        tests[_WINNER].write_counts()
        figures = figures_on_test(tests[_WINNER], self._metric)
        if not result.job.dataset.parent:  # The trees that a parent learnt from are not at hand.
            vectors = self._choice.spec.inputs.vectors(result.job.dataset)
            training = self._examiner.training(result)
            figures |= unseen_word_figures(tests[_WINNER], tests.get("unmapped"), training, vectors)
        if domain in self._from_text:
            figures["conll18"] = self._from_text[domain].scores()
        return figures

    def _rival(self, domain: str, name: str) -> Rival:
        result = self._rivals[domain][name]
        figures: dict[str, Any] = {}
        if tests := self._tests.get(domain):
            theirs = tests[name].tally()
            figures["test"] = theirs.scores(self._metric)
            if name in POOLED:
                figures["bootstrap"] = bootstrap(tests[_WINNER].tally(), theirs)
        return Rival(key=result.job.key, dev=self._choice.dev_scores(result, domain), **figures)

    def _seed_scores(self, seeds: list[Result], domain: str) -> SeedScores:
        """Test a winner's fit with each seed, and its parser too if it has a mapper."""
        tests = []
        unmapped_tests = []
        if domain in self._tests:
            for result in seeds:
                name = f"seeds/{domain}.{result.job.seed}"
                tests.append(self._predict(result, domain, name))
                if result.job.base:
                    unmapped_tests.append(self._predict(self._choice.parser_of(result), domain, f"{name}.unmapped"))
        return seed_scores(
            dev=[self._choice.dev_scores(result, domain) for result in seeds],
            test=[prediction.tally().scores(self._metric) for prediction in tests],
            unmapped_test=[prediction.tally().scores(self._metric) for prediction in unmapped_tests],
            metrics=with_attachment(self._metric),
        )


def _parser_and_thresholds(mapper: Result) -> tuple[object, object]:
    return mapper.job.base, dict(mapper.job)["thresholds"]
