"""What each domain's winner scores, beside the systems that it is compared with."""

from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np

from arcsweep.corpora import SOURCE
from arcsweep.evaluation.breakdown import breakdown
from arcsweep.evaluation.scoring import Convention, Tally, all_scores, in_common, margins_of_mean, pool, tally
from arcsweep.evaluation.significance import Comparison, bootstrap, holm, spread
from arcsweep.results.sweep import WITHOUT_OVERLAP, Rival, Scored, Scores, SeedScores, Verdicts, Winner
from arcsweep.treebank import concatenate
from platform.sweep.engine.journal import Result
from platform.sweep.results.choice import Choice, grouped
from platform.sweep.results.examiner import Examiner, Prediction

METRICS = ("uas", "las")
# What a winner with a mapper is compared with, and the key of that comparison over all domains pooled.
POOLED = {"unmapped": "pooled", "best_unmapped": "pooled_best_unmapped", "shared": "pooled_shared"}


class Contest:
    """Picks each domain's winner and its rivals from some candidates on dev, and at once starts testing them."""

    def __init__(self, candidates: list[Result], choice: Choice, examiner: Examiner, folder: str = "") -> None:
        """`folder` is where its files go within `predictions`, with its slash."""
        self._choice, self._examiner, self._folder = choice, examiner, folder
        self._winners = {domain: self._choice.best(candidates, [domain]) for domain in choice.spec.inputs.dev}
        self._rivals = {domain: self._rivals_of(one, candidates, domain) for domain, one in self._winners.items()}
        self._tests = {
            domain: {"winner": self._predict(winner, domain, domain)}
            | {name: self._predict(one, domain, f"{domain}.{name}") for name, one in self._rivals[domain].items()}
            for domain, winner in self._winners.items()
            if examiner.may_test(domain)
        }
        self._from_text = {
            domain: examiner.predict_text(self._winners[domain], domain, folder + domain)
            for domain in self._tests
            if not choice.spec.request.gold_tags
        }

    def verdicts(self) -> Verdicts:
        winners = {domain: self._winner(domain) for domain in self._winners}
        source = winners.pop(SOURCE, None)
        corrected = holm({domain: one.p_value for domain, one in winners.items() if one.p_value is not None})
        winners = {name: one.model_copy(update={"p_value": corrected.get(name)}) for name, one in winners.items()}
        tested = {rival for domain in winners for rival in self._tests.get(domain, ())}
        pooled: dict[str, Any] = {
            key: bootstrap(self._pooled("winner"), self._pooled(rival)) if rival in tested else None
            for rival, key in POOLED.items()
        }
        return Verdicts(domains=winners, source=source, average=_average(list(winners.values())), **pooled)

    def gain_over(self, other: "Contest", metric: str = "uas") -> Comparison | None:
        """Of the winners, on all domains' test sentences that neither learnt from. None if there are none."""
        if not (domains := [domain for domain in self._tests if domain != SOURCE]):
            return None
        tallies = (
            pool([contest._tests[domain]["winner"].fair_tally() for domain in domains]) for contest in (self, other)
        )
        ours, theirs = in_common(*tallies)
        return bootstrap(ours, theirs, metric=metric) if ours.words.any() else None

    def dev_gain_over(self, other: "Contest", metric: str) -> Comparison:
        """Of the winners, on all domains' dev sentences."""
        return bootstrap(self._on_dev, other._on_dev, metric=metric, folds=self._choice.spec.inputs.corpus.folds)

    @cached_property
    def _on_dev(self) -> Tally:
        tallies = []
        for domain in self._choice.spec.domains:
            tasks = self._examiner.parse_dev(self._winners[domain], domain)
            parsed = concatenate([task.result()[0] for task in tasks])
            tallies.append(tally(self._examiner.dev_gold(domain), parsed))
        return pool(tallies)

    def _pooled(self, name: str) -> Tally:
        """A winner that has no mapper stands for its own rivals, and so gains nothing."""
        return pool([one.get(name, one["winner"]).tally() for domain, one in self._tests.items() if domain != SOURCE])

    def _predict(self, result: Result, domain: str, name: str) -> Prediction:
        return self._examiner.predict(result, domain, self._folder + name)

    def _rivals_of(self, winner: Result, candidates: list[Result], domain: str) -> dict[str, Result]:
        """`shared` is the one mapper that is best over all domains. Each mapping method's best is a rival too."""
        if not winner.job.base:
            return {}
        spec, mappers = self._choice.spec, [result for result in candidates if result.job.base]
        rivals = {"unmapped": self._choice.parser_of(winner)}
        if bare := [result for result in candidates if not result.job.base]:
            rivals["best_unmapped"] = self._choice.best(bare, [domain])
        if len(spec.domains) > 1 and not spec.settings.refit:
            rivals["shared"] = self._choice.best(mappers, spec.domains)
        alike = grouped(mappers, _parser_and_thresholds)[_parser_and_thresholds(winner)]
        methods = grouped(alike, lambda result: result.job.variant)
        return rivals | {method: self._choice.best(methods[method], [domain]) for method in sorted(methods)}

    def _winner(self, domain: str) -> Winner:
        winner, tests = self._winners[domain], self._tests.get(domain, {})
        rivals = {name: self._rival(result, domain, name) for name, result in self._rivals[domain].items()}
        unmapped, seeds = rivals.get("unmapped"), self._choice.seeds(winner)
        details: dict[str, Any] = _test_details(tests["winner"]) if tests else {}
        details |= self._unseen(winner, tests) if tests and not winner.job.dataset.parent else {}
        details |= {"conll18": self._from_text[domain].scores()} if domain in self._from_text else {}
        details |= {"repeats": self._repeats(seeds, domain)} if len(seeds) > 1 else {}
        margins = {"dev": winner.margins.get(domain), "test": tests and tests["winner"].tally().margins()}
        if details.get(WITHOUT_OVERLAP):
            margins[WITHOUT_OVERLAP] = tests["winner"].fair_tally().margins()
        return Winner(
            key=winner.job.key,
            family=winner.job.family,
            config=self._examiner.manifest(winner).config,
            dev=winner.scores[domain],
            margins={split: found for split, found in margins.items() if found},
            words_per_second=winner.speed,
            test=all_scores(tests["winner"].gold, tests["winner"].parsed) if tests else None,
            unmapped_dev=unmapped.dev if unmapped else None,
            unmapped_test=unmapped.test if unmapped else None,
            p_value=unmapped.bootstrap.p_value if unmapped and unmapped.bootstrap else None,
            rivals=rivals,
            model=None,
            promoted=False,
            **details,
        )

    def _rival(self, result: Result, domain: str, name: str) -> Rival:
        tested: dict[str, Any] = {}
        if tests := self._tests.get(domain):
            tested = {"test": (theirs := tests[name].tally()).scores()}
            tested |= {"bootstrap": bootstrap(tests["winner"].tally(), theirs)} if name in POOLED else {}
        return Rival(key=result.job.key, dev=result.scores[domain], **tested)

    def _unseen(self, winner: Result, tests: dict[str, Prediction]) -> dict[str, Any]:
        """It needs all of a model's training trees, and those of a parent are not at hand."""
        won, training = tests["winner"], self._examiner.training(winner)
        key = self._choice.spec.inputs.vectors(winner.job.dataset).key
        seen = set(map(key, training.forms.values))
        sources = dict(zip(map(key, won.gold.forms.tolist()), won.task.result()[1].sources.tolist(), strict=True))
        unseen = [source for word, source in sources.items() if word not in seen]
        counts = {"before": len(unseen), "after": unseen.count("unknown")}
        has_unseen = np.add.reduceat(won.gold.forms.map(lambda form: key(form) not in seen), won.gold.starts[:-1]) > 0
        names = {"uas": "winner", "unmapped_uas": "unmapped"}
        shares = breakdown(training, won.gold, won.parsed)
        return {
            "breakdown": {name: {"words": share.words, "uas": share.uas} for name, share in shares.items()},
            "unseen_types": {when: 100 * count / len(sources) for when, count in counts.items()},
            "unseen_sentences": {"count": int(has_unseen.sum())}
            | {figure: _uas_of(tests[name].tally(), has_unseen) for figure, name in names.items() if name in tests},
        }

    def _repeats(self, seeds: list[Result], domain: str) -> SeedScores:
        series = {"dev": [one.scores[domain] for one in seeds]}
        if domain in self._tests:
            names = {f"seeds/{domain}.{one.job.seed}": one for one in seeds}
            names |= {f"{name}.unmapped": self._choice.parser_of(one) for name, one in names.items() if one.job.base}
            scores = [one.tally().scores() for one in [self._predict(r, domain, name) for name, r in names.items()]]
            series["test"] = scores[: len(seeds)]
            pairs = zip(scores, scores[len(seeds) :], strict=False)
            series["test_gain"] = [{metric: ours[metric] - bare[metric] for metric in METRICS} for ours, bare in pairs]
        spreads = {
            part: {metric: spread([one[metric] for one in scores]) for metric in METRICS}
            for part, scores in series.items()
            if scores
        }
        return SeedScores(seeds=len(seeds), **spreads)


def _test_details(won: Prediction) -> dict[str, Any]:
    won.write_counts()
    with_punctuation = won.tally(Convention.CONLL18).scores()
    details = {"predictions": str(won.path), "test_sentences": len(won.gold), "test_conll18": with_punctuation}
    if overlap := int(np.count_nonzero(~won.is_new)):
        fair = won.fair_tally()
        details |= {"test_overlap": overlap, "test_without_overlap": fair.scores() if fair.words.any() else None}
    return details


def _parser_and_thresholds(mapper: Result) -> tuple[object, object]:
    return mapper.job.base, dict(mapper.job)["thresholds"]


def _average(winners: list[Winner]) -> Scored:
    def mean(scores: list[Scores | None]) -> Any:
        return {metric: fmean(one[metric] for one in scores if one) for metric in METRICS} if all(scores) else None

    def unmapped(pairs: list[tuple[Scores | None, Scores | None]]) -> Any:
        return mean([bare or own for bare, own in pairs]) if any(bare for bare, _ in pairs) else None

    splits = [split for split in winners[0].margins if all(split in one.margins for one in winners)]
    overlap: dict[str, Any] = {}
    if total := sum(winner.test_overlap for winner in winners):
        fair = [winner.test_without_overlap if winner.test_overlap else winner.test for winner in winners]
        overlap = {"test_overlap": total, "test_without_overlap": mean(fair)}
    return Scored(
        **overlap,
        margins={s: margins_of_mean([one.margins[s] for one in winners], [1] * len(winners)) for s in splits},
        dev=mean([one.dev for one in winners]),
        unmapped_dev=unmapped([(one.unmapped_dev, one.dev) for one in winners]),
        test=mean([one.test for one in winners]),
        unmapped_test=unmapped([(one.unmapped_test, one.test) for one in winners]),
    )


def _uas_of(tally: Tally, sentences: Any) -> float:
    return tally.only(sentences).scores()["uas"]
