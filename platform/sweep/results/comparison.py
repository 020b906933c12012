"""Compares two models on the sentences that both can fairly be scored on."""

from arcsweep.evaluation.scoring import Tally, in_common
from arcsweep.evaluation.significance import INTERVAL_SAMPLES, Comparison, bootstrap
from arcsweep.results.sweep import HeadToHead


def head_to_head(rival: str, ours: Tally, theirs: Tally, metric: str = "las", folds: int = 1) -> HeadToHead | None:
    """Compare a model with a rival.

    Args:
        rival: The rival's name.
        ours: The model's tally.
        theirs: The rival's tally on the same sentences.
        metric: The score that decides the verdict.
        folds: The number of folds, if the model's parses are cross-validated.

    Returns:
        The comparison, or None if no sentence counts in both tallies.
    """
    ours, theirs = in_common(ours, theirs)
    if not ours.words.any():
        return None
    difference = bootstrap(ours, theirs, INTERVAL_SAMPLES, metric=metric, folds=folds)
    return HeadToHead(
        rival=rival,
        metric=metric,
        scores=ours.scores(metric),
        margins=ours.margins(metric),
        rival_scores=theirs.scores(metric),
        rival_margins=theirs.margins(metric),
        difference=difference,
        verdict=_verdict(difference),
    )


def _verdict(difference: Comparison) -> str:
    if difference.low <= 0 <= difference.high:
        return "within chance"
    return "better" if difference.gain > 0 else "worse"
