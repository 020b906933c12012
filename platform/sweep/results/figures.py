"""Works out the figures that a sweep's result gives of a winner, and their means over domains and seeds."""

from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from arcsweep.evaluation.breakdown import breakdown
from arcsweep.evaluation.metrics import with_attachment
from arcsweep.evaluation.scoring import Convention, all_scores, margins_of_mean
from arcsweep.evaluation.significance import spread
from arcsweep.results.sweep import WITHOUT_OVERLAP, Scored, Scores, SeedScores, Winner
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors
from platform.sweep.results.predictions import Prediction


def figures_on_test(prediction: Prediction, metric: str) -> dict[str, Any]:
    """Return the fields of a `Winner` that hold its test scores from gold tokens, with the sweep's metric."""
    figures: dict[str, Any] = {
        "test": all_scores(prediction.gold, prediction.parsed, metric),
        "test_conll18": prediction.tally(Convention.CONLL18).scores(),
        "test_sentences": len(prediction.gold),
        "predictions": str(prediction.path),
    }
    if overlap := int(np.count_nonzero(~prediction.is_new)):
        fair = prediction.fair_tally()
        figures["test_overlap"] = overlap
        figures[WITHOUT_OVERLAP] = fair.scores(metric) if fair.words.any() else None
    return figures


def unseen_word_figures(
    winner: Prediction, unmapped: Prediction | None, training: Treebank, vectors: Vectors
) -> dict[str, Any]:
    """Return the fields of a `Winner` that say how it fares on words and arcs which it was not trained on.

    Args:
        winner: Its parses of the test set.
        unmapped: Those of the same parser without its mapper, if it has one.
        training: All the trees that it learnt from.
        vectors: Its table of vectors, which decides which forms count as one word type.
    """
    gold = winner.gold
    seen = {vectors.key(form) for form in training.forms.values}
    types = [vectors.key(form) for form in gold.forms.tolist()]
    source_by_type = dict(zip(types, winner.arcs.sources.tolist(), strict=True))
    unseen_sources = [source for word, source in source_by_type.items() if word not in seen]
    unseen_types = {
        "before": 100 * len(unseen_sources) / len(source_by_type),
        "after": 100 * unseen_sources.count("unknown") / len(source_by_type),
    }

    is_unseen = gold.forms.map(lambda form: vectors.key(form) not in seen)
    has_unseen = np.add.reduceat(is_unseen, gold.starts[:-1]) > 0
    unseen_sentences = {"count": int(has_unseen.sum()), "uas": winner.tally().only(has_unseen).scores()["uas"]}
    if unmapped:
        unseen_sentences["unmapped_uas"] = unmapped.tally().only(has_unseen).scores()["uas"]

    shares = breakdown(training, gold, winner.parsed)
    return {
        "breakdown": {name: {"words": share.words, "uas": share.uas} for name, share in shares.items()},
        "unseen_types": unseen_types,
        "unseen_sentences": unseen_sentences,
    }


def seed_scores(dev: list[Scores], test: list[Scores], unmapped_test: list[Scores], metrics: list[str]) -> SeedScores:
    """Return the mean and the deviation of a winner's scores over seeds.

    Args:
        dev: Its dev scores with each seed.
        test: Its test scores with each seed. It is empty if there was no test.
        unmapped_test: Those of its parser with each seed. It is also empty if the winner has no mapper.
        metrics: The scores to give.
    """
    pairs = zip(test, unmapped_test, strict=False)
    gains = [{metric: mapped[metric] - unmapped[metric] for metric in metrics} for mapped, unmapped in pairs]
    spreads = {}
    for name, series in (("dev", dev), ("test", test), ("test_gain", gains)):
        if series:
            spreads[name] = {metric: spread([scores[metric] for scores in series]) for metric in metrics}
    return SeedScores(seeds=len(dev), **spreads)


def average_of(winners: list[Winner], metric: str) -> Scored:
    """Return the mean of the winners' scores, in which every domain counts alike."""
    mean = partial(_mean, with_attachment(metric))
    margins = {}
    for split in winners[0].margins:
        if all(split in winner.margins for winner in winners):
            margins[split] = margins_of_mean([winner.margins[split] for winner in winners], [1] * len(winners))
    figures: dict[str, Any] = {
        "dev": mean([winner.dev for winner in winners]),
        "test": mean([winner.test for winner in winners]),
        "unmapped_dev": None,
        "unmapped_test": None,
    }
    # A winner that has no mapper is its own unmapped parser.
    if any(winner.unmapped_dev for winner in winners):
        figures["unmapped_dev"] = mean([winner.unmapped_dev or winner.dev for winner in winners])
    if any(winner.unmapped_test for winner in winners):
        figures["unmapped_test"] = mean([winner.unmapped_test or winner.test for winner in winners])
    if overlap := sum(winner.test_overlap for winner in winners):
        fair = [winner.test_without_overlap if winner.test_overlap else winner.test for winner in winners]
        figures["test_overlap"] = overlap
        figures[WITHOUT_OVERLAP] = mean(fair)
    return Scored(margins=margins, **figures)


def _mean(metrics: list[str], by_domain: list[Scores | None]) -> Scores | None:
    """Return the mean of each metric, or None if any domain has no scores."""
    known = [scores for scores in by_domain if scores]
    if len(known) < len(by_domain):
        return None
    return {metric: fmean(scores[metric] for scores in known) for metric in metrics}
