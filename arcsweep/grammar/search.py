"""The compiled search for the changes that mend a tree at the least cost.

It takes each break in turn. Among the changes to the words that are involved, it finds the one, or the pair, with the
least cost for each break that it ends. A change never gives a cycle or another number of roots, and a projective tree
stays projective.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import in_place, leaf
from arcsweep.grammar.checking import CROSSING_RULE, CodedTrees, check, crosses_any, flag_involved
from arcsweep.grammar.rulebook import TABLES, RuleSets, RuleTables
from arcsweep.scores import Flags
from arcsweep.treebank import Floats, Ints

OF_KIND = -1  # It stands in place of the head, in a change of a word's kind.
_MOST_BREAKS_COUNTED = 3  # No change is credited with ending more. It bounds the costs that are worth trying.
_NO_CHANGE = -1


class Changes(NamedTuple):
    """The changes that may be made, by sentence and then by cost. Each array is (n_changes,).

    Attributes:
        words: The word that each is of.
        heads: Its new head, or `OF_KIND`.
        codes: Its new relation, or its new kind.
        costs: What it loses in log probability. None is negative.
    """

    words: Ints
    heads: Ints
    codes: Ints
    costs: Floats


class _Workspace(NamedTuple):
    """The arrays that the search works in."""

    broken: RuleSets  # (n_words,): what each word breaks.
    broken_if_changed: RuleSets  # (n_words,): what it would break after the changes that are being tried.
    is_involved: Flags  # (n_words,): whether it has a part in the break that is being mended.
    is_settled: Flags  # (n_words, 2): whether its arc has been changed, and whether its kind has.
    open_changes: NDArray[np.int64]  # (n_changes,): the changes that may mend the break, cheapest first.
    is_made: Flags  # (n_changes,)


def cheapest_changes(trees: CodedTrees, rules: int, changes: Changes) -> NDArray[np.intp]:
    """Mend trees in place as far as some changes can, and return the indices of those that were made."""
    n_words = len(trees.heads)
    n_changes = len(changes.words)
    space = _Workspace(
        broken=np.empty(n_words, np.int64),
        broken_if_changed=np.empty(n_words, np.int64),
        is_involved=np.empty(n_words, np.bool_),
        is_settled=np.zeros((n_words, 2), np.bool_),
        open_changes=np.empty(n_changes, np.int64),
        is_made=np.zeros(n_changes, np.bool_),
    )
    sentences = trees.starts.searchsorted(changes.words, "right") - 1
    change_starts = sentences.searchsorted(np.arange(len(trees.starts)))
    # Trying a change exchanges its values with the word's, so the search gets copies.
    exchangeable = changes._replace(heads=changes.heads.copy(), codes=changes.codes.copy())
    _mend_all(trees, TABLES, rules, exchangeable, change_starts, space)
    return np.flatnonzero(space.is_made)


@in_place
def _mend_all(
    trees: CodedTrees,
    tables: RuleTables,
    rules: int,
    changes: Changes,
    change_starts: NDArray[np.intp],
    space: _Workspace,
) -> None:
    """Do the work of `cheapest_changes`. Sentence `i` has the changes `change_starts[i]:change_starts[i + 1]`."""
    for sentence in range(len(trees.starts) - 1):
        if change_starts[sentence] == change_starts[sentence + 1]:
            continue
        first = trees.starts[sentence]
        end = trees.starts[sentence + 1]
        is_projective = True
        for word in range(first, end):
            is_projective = is_projective and not crosses_any(trees.heads, first, end, word)
        checked = rules & ~CROSSING_RULE if is_projective else rules
        breaks = check(trees, tables, checked, first, end, space.broken)

        for word in range(first, end):
            if not space.broken[word]:
                continue
            for other in range(first, end):
                space.is_involved[other] = False
            flag_involved(trees, tables, first, end, word, space.broken[word], space.is_involved)
            n_open = _list_open(changes, change_starts[sentence], change_starts[sentence + 1], space)
            for change in _cheapest_pair(
                trees, tables, checked, first, end, is_projective, breaks, changes, n_open, space
            ):
                if change != _NO_CHANGE:
                    _exchange(trees, changes, change)
                    space.is_made[change] = True
                    space.is_settled[changes.words[change], _part(changes, change)] = True
            breaks = check(trees, tables, checked, first, end, space.broken)


@leaf
def _part(changes: Changes, change: int) -> int:
    """Return 0 for a change of a word's arc, and 1 for a change of its kind."""
    return int(changes.heads[change] == OF_KIND)


@leaf
def _list_open(changes: Changes, first_change: int, end_change: int, space: _Workspace) -> int:
    """Fill in `open_changes` from a sentence's changes, and return how many there are."""
    n_open = 0
    for change in range(first_change, end_change):
        word = changes.words[change]
        if space.is_involved[word] and not space.is_settled[word, _part(changes, change)]:
            space.open_changes[n_open] = change
            n_open += 1
    return n_open


@leaf
def _exchange(trees: CodedTrees, changes: Changes, change: int) -> None:
    """Make a change, and keep the word's old values in its place. Doing so again undoes it."""
    word = changes.words[change]
    if changes.heads[change] == OF_KIND:
        trees.kinds[word], changes.codes[change] = changes.codes[change], trees.kinds[word]
    else:
        trees.heads[word], changes.heads[change] = changes.heads[change], trees.heads[word]
        trees.relations[word], changes.codes[change] = changes.codes[change], trees.relations[word]


@in_place
def _cheapest_pair(
    trees: CodedTrees,
    tables: RuleTables,
    rules: int,
    first: int,
    end: int,
    is_projective: bool,
    breaks: int,
    changes: Changes,
    n_open: int,
    space: _Workspace,
) -> tuple[int, int]:
    """Return the best two of the open changes for a sentence that has so many `breaks`. Either may be `_NO_CHANGE`."""
    best = (_NO_CHANGE, _NO_CHANGE)
    least_cost = np.inf  # For each break that is ended.
    most_ended = min(breaks, _MOST_BREAKS_COUNTED)
    for place in range(n_open):
        change = space.open_changes[place]
        # The change is tried alone, and then with each that is cheaper.
        for partner_place in range(-1, place):
            partner = space.open_changes[partner_place] if partner_place >= 0 else _NO_CHANGE
            cost = changes.costs[change] + (changes.costs[partner] if partner != _NO_CHANGE else 0)
            if cost >= least_cost * most_ended:
                break
            if partner != _NO_CHANGE and _replace_each_other(changes, change, partner):
                continue
            left = _breaks_after(trees, tables, rules, first, end, is_projective, changes, (change, partner), space)
            ended = min(breaks - left, most_ended)
            if left >= 0 and ended > 0 and cost < least_cost * ended:
                least_cost = cost / ended
                best = (change, partner)
    return best


@leaf
def _replace_each_other(changes: Changes, change: int, other: int) -> bool:
    return bool(changes.words[change] == changes.words[other] and _part(changes, change) == _part(changes, other))


@leaf
def _breaks_after(
    trees: CodedTrees,
    tables: RuleTables,
    rules: int,
    first: int,
    end: int,
    is_projective: bool,
    changes: Changes,
    pair: tuple[int, int],
    space: _Workspace,
) -> int:
    """Return the number of breaks that a sentence would have after two changes, or -1 if it would be no proper tree."""
    new_roots = 0
    for change in pair:
        if change != _NO_CHANGE:
            new_roots -= trees.heads[changes.words[change]] == 0
            _exchange(trees, changes, change)
            new_roots += trees.heads[changes.words[change]] == 0
    is_proper = new_roots == 0
    for change in pair:
        if is_proper and change != _NO_CHANGE and changes.heads[change] != OF_KIND:
            word = changes.words[change]
            is_proper = _reaches_root(trees.heads, first, end, word)
            is_proper = is_proper and not (is_projective and crosses_any(trees.heads, first, end, word))
    breaks = check(trees, tables, rules, first, end, space.broken_if_changed) if is_proper else -1
    for change in pair:
        if change != _NO_CHANGE:
            _exchange(trees, changes, change)
    return breaks


@leaf
def _reaches_root(heads: Ints, first: int, end: int, word: int) -> bool:
    for _ in range(first, end):
        if heads[word] == 0:
            return True
        word = first + heads[word] - 1
    return False
