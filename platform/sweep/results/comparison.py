"""Compares two models on the sentences that both can fairly be scored on."""

from arcsweep.scoring import INTERVAL_SAMPLES, Tally, bootstrap
from dashboards.result import HeadToHead


def head_to_head(rival: str, ours: Tally, theirs: Tally, metric: str = "las") -> HeadToHead | None:
    """None if no sentence counts in both tallies."""
    if not (shared := (ours.words > 0) & (theirs.words > 0)).any():
        return None
    ours, theirs = (Tally(one.words[shared], one.attached[shared], one.labelled[shared]) for one in (ours, theirs))
    difference = bootstrap(ours, theirs, INTERVAL_SAMPLES, metric=metric)
    is_clear = len(ours.words) > 1 and (difference.low > 0 or difference.high < 0)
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
