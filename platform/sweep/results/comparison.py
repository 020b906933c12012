"""Compares two models on the sentences that both can fairly be scored on."""

from arcsweep.evaluation.scoring import Tally, in_common
from arcsweep.evaluation.significance import INTERVAL_SAMPLES, bootstrap
from arcsweep.results.sweep import HeadToHead


def head_to_head(rival: str, ours: Tally, theirs: Tally, metric: str = "las", folds: int = 1) -> HeadToHead | None:
    """None if no sentence counts in both tallies. `folds` is their number if our parses are cross-validated."""
    ours, theirs = in_common(ours, theirs)
    if not ours.words.any():
        return None
    difference = bootstrap(ours, theirs, INTERVAL_SAMPLES, metric=metric, folds=folds)
    is_clear = difference.low > 0 or difference.high < 0
    return HeadToHead(
        rival=rival,
        metric=metric,
        scores=ours.scores(),
        margins=ours.margins(),
        rival_scores=theirs.scores(),
        rival_margins=theirs.margins(),
        difference=difference,
        verdict=("better" if difference.gain > 0 else "worse") if is_clear else "within chance",
    )
