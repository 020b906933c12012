"""Averages the log probabilities that several parsers give to each word's heads."""

from collections.abc import Sequence

import numpy as np

from arcsweep.compiled import in_place, leaf
from arcsweep.parsers.graph.shortlist import Shortlist, list_heads, log_softmax
from arcsweep.treebank import Floats, Ints


def mean_shortlist(shortlists: Sequence[Shortlist]) -> Shortlist:
    """Return the shortlist of an ensemble, given its members' for the same sentences with the same given heads.

    A head's score is the mean of the members' log probabilities, normalised over the heads that any of them lists.
    In a long sentence the members list different heads. One that left a head out is taken to find it as likely as the
    least likely head that it chose to list, which is the most that it can have given it.
    """
    first = shortlists[0]
    mean = first._replace(heads=np.empty_like(first.heads), log_probabilities=np.empty_like(first.log_probabilities))
    heads = np.stack([shortlist.heads for shortlist in shortlists])
    log_probabilities = np.stack([shortlist.log_probabilities for shortlist in shortlists])
    longest = np.diff(first.sentence_starts).max(initial=0)
    _fill_mean(heads, log_probabilities, mean, np.empty(longest + 1, np.float32))
    return mean


@in_place
def _fill_mean(heads: Ints, log_probabilities: Floats, mean: Shortlist, scratch: Floats) -> None:
    """Do the work of `mean_shortlist`.

    Args:
        heads, log_probabilities: (n_members, n_arcs). The members' lists, which have the `arc_starts` of `mean`.
        mean: It is filled in.
        scratch: It has room for the nodes of the longest sentence.
    """
    share = np.float32(1 / len(heads))
    for sentence in range(len(mean.sentence_starts) - 1):
        first_word = mean.sentence_starts[sentence]
        length = mean.sentence_starts[sentence + 1] - first_word
        scores = scratch[: length + 1]
        for place in range(length):
            for node in range(len(scores)):
                scores[node] = -np.inf
            arcs = slice(mean.arc_starts[first_word + place], mean.arc_starts[first_word + place + 1])
            for member in range(len(heads)):
                _add_member(heads[member, arcs], log_probabilities[member, arcs], place, share, scores)
            log_softmax(scores)
            list_heads(mean, sentence, place, scores)


@leaf
def _add_member(heads: Ints, log_probabilities: Floats, place: int, share: np.float32, scores: Floats) -> None:
    """Add one member's part to the scores of one word's heads.

    Each head gains its lead over the member's least likely choice. So the heads that it left out need no work.

    Args:
        heads, log_probabilities: (n_listed,). The member's list for the word.
        place: The word's place in its sentence, counted from 0.
        share: The member's weight in the mean.
        scores: (n_nodes,). It is -inf for the nodes that no member has listed yet.
    """
    least = np.float32(0)
    for arc in range(1, len(heads)):  # The anchor, which is first, and the node before are listed however unlikely.
        if heads[arc] != place:
            least = min(least, log_probabilities[arc])
    for arc in range(len(heads)):
        if scores[heads[arc]] == -np.inf:
            scores[heads[arc]] = 0
        scores[heads[arc]] += share * (log_probabilities[arc] - least)
