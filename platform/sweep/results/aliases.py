"""Which of a sweep's trials is put forward for each alias."""

from arcsweep.family import capabilities
from platform.store.registry import BEST_MAPPER, CHAMPION, FASTEST, KEEPS_ARCS
from platform.sweep.engine.journal import Result
from platform.sweep.results.choice import Choice

# The aliases that a slower or more complex model takes only with a lead.
NEED_LEAD = (CHAMPION, KEEPS_ARCS)


def contenders(candidates: list[Result], choice: Choice, domain: str) -> dict[str, Result]:
    """Return the candidate that is chosen for each alias. An alias that admits none is left out."""
    chosen = {CHAMPION: choice.winner(candidates, domain), FASTEST: choice.fastest(candidates, domain)}
    if mapped := [result for result in candidates if choice.has_mapper(result)]:
        chosen[BEST_MAPPER] = choice.best(mapped, [domain])
    if keeping_arcs := [result for result in candidates if capabilities(result.job.family).keeps_arcs]:
        chosen[KEEPS_ARCS] = choice.winner(keeping_arcs, domain)
    return chosen
