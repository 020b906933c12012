"""Weighs accuracy against speed, size and complexity.

Timings vary by a third or more between runs, and sizes do not. So only clear differences count, and within a family a
difference in speed counts only if one in size bears it out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from arcsweep.evaluation.speed import CLEAR_LEAD, is_clearly_faster

_ROUNDING = 1e-9  # Scores that differ by less are equal.


def has_mapper(config: dict[str, Any]) -> bool:
    """Return whether the model with this manifest's config gives unseen words vectors of their own."""
    return bool(config.get("mapper", {}).get("method", "unknown") != "unknown")


def learns_labels(parser_config: dict[str, Any]) -> bool:
    """Return whether a parser with this config is trained with its labels, and does not only have them added."""
    return bool(parser_config.get("labelled", True))


def is_clearly_larger(megabytes: float, other_megabytes: float) -> bool:
    """Say whether one size exceeds another by as much as a speed must. Nothing is larger than an unknown size, 0."""
    return megabytes > CLEAR_LEAD * other_megabytes > 0


@dataclass(frozen=True)
class Pace:
    """What tells whether one parser is slower than another."""

    family: str
    words_per_second: float
    megabytes: float  # The size of the parser alone, since the vectors and the tagger say nothing of its speed.

    def is_slower_than(self, other: "Pace") -> bool:
        if self.family == other.family and not is_clearly_larger(self.megabytes, other.megabytes):
            return False
        return is_clearly_faster(other.words_per_second, self.words_per_second)


@dataclass(frozen=True)
class Standing:
    """A model's score, and what it costs to use.

    Attributes:
        key: What names it, such as its trial's key.
        score: Its dev score.
        pace: That of its parser.
        megabytes: The size of its whole folder.
        members: Its number of parsers.
        has_mapper: Whether it has a mapper.
        is_whole: Whether its parser learnt from all of the corpus, and with the labels.
    """

    key: str
    score: float
    pace: Pace
    megabytes: float
    members: int = 1
    has_mapper: bool = False
    is_whole: bool = True

    @property
    def complexity(self) -> tuple[int, bool]:
        """A key that sorts simpler models first."""
        return self.members, self.has_mapper

    def saves_on(self, other: "Standing") -> bool:
        """Return whether it is clearly faster or clearly smaller than another."""
        return other.pace.is_slower_than(self.pace) or is_clearly_larger(other.megabytes, self.megabytes)


def is_within_lead(score: float, best_score: float, lead: float) -> bool:
    """Return whether the best score leads another by less than `lead`. With a lead of 0, that is never so."""
    return best_score - score < lead - _ROUNDING


def winner_of(ranked: Sequence[Standing], lead: float) -> Standing:
    """Return the most accurate model, unless it leads a faster or simpler one by less than `lead`.

    Of the models within the lead, those that are slower than another drop out, and then all but the simplest.

    Args:
        ranked: The models, the most accurate first.
        lead: The points by which a slower or more complex model must lead.
    """
    return min(_not_slower(_near_the_best(ranked, lead)), key=lambda standing: standing.complexity)


def fastest_of(ranked: Sequence[Standing]) -> Standing:
    """Return the first of the whole models that is not slower than another. If none is whole, any may be returned."""
    whole = [standing for standing in ranked if standing.is_whole]
    return _not_slower(whole or ranked)[0]


def front_of(ranked: Sequence[Standing], lead: float) -> list[Standing]:
    """Return the winner, then the winner among the whole models that are clearly faster or smaller than it, and so on.

    The fastest model is taken wherever it is within the lead, since it is registered anyway.

    Args:
        ranked: The models, the most accurate first.
        lead: The points by which a slower or more complex model must lead.
    """
    fastest = fastest_of(ranked)
    front = [winner_of(ranked, lead)]
    left = [standing for standing in ranked if standing.is_whole or standing is fastest]
    while left := [standing for standing in left if standing.saves_on(front[-1])]:
        front.append(fastest if fastest in _near_the_best(left, lead) else winner_of(left, lead))
    return front


def _near_the_best(ranked: Sequence[Standing], lead: float) -> list[Standing]:
    best, *others = ranked
    return [best, *(standing for standing in others if is_within_lead(standing.score, best.score, lead))]


def _not_slower(standings: Sequence[Standing]) -> list[Standing]:
    """Return those that are slower than no other, in their own order. There is at least one."""
    paces = {standing.pace for standing in standings}  # A parser's many mappers all have its pace.
    slower = {pace for pace in paces if any(pace.is_slower_than(other) for other in paces)}
    return [standing for standing in standings if standing.pace not in slower]
