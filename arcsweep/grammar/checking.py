"""The compiled loops that find which rules each word breaks. A word breaks a rule by its tags or by the arc to it."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from arcsweep.compiled import in_place, leaf
from arcsweep.grammar.rulebook import (
    BITS,
    HAS_AUXILIARY_LEMMA,
    HAS_COPULA_LEMMA,
    IS_AUXILIARY,
    IS_BARE,
    IS_NEGATION,
    IS_NOMINAL,
    IS_POSSESSIVE,
    IS_SET_APART,
    IS_TYPO,
    RELATIONS,
    TABLES,
    TAG_BITS,
    RuleSets,
    RuleTables,
    kind_of,
    relation_of,
)
from arcsweep.treebank import Ints, Treebank

_ADVMOD, _COP, _DET, _GOESWITH, _OBL, _PUNCT = map(
    RELATIONS.index, ["advmod", "cop", "det", "goeswith", "obl", "punct"]
)
_OBL_RULE = BITS["no obl under a nominal"]
_GOESWITH_RULE = BITS["goeswith continues a typo"]
_AUXILIARY_RULE = BITS["lemma of AUX"]
_COPULA_RULE = BITS["lemma of cop"]
CROSSING_RULE = BITS["punct crosses no arc"]
_IS_PREDICATE = 1 << len(BITS)  # It shares a number with the rules that a word's dependents may not break again.


class CodedTrees(NamedTuple):
    """Whole trees, as the rules see them.

    Attributes:
        starts: (n_sentences + 1,), as in a `Treebank`.
        heads: (n_words,), as in a `Treebank`.
        relations: (n_words,).
        kinds: (n_words,).
        traits: (n_words,).
        dependents: (n_words,). Working space, for what is known of each word's dependents.
    """

    starts: Ints
    heads: Ints
    relations: Ints
    kinds: Ints
    traits: Ints
    dependents: RuleSets

    @classmethod
    def of(cls, bank: Treebank, traits: Ints) -> Self:
        feats = bank.column("feats")
        pairs = bank.upos.codes * len(feats.values) + feats.codes
        kinds = np.zeros(len(bank.upos.values) * len(feats.values), np.int32)
        kinds[pairs] = 1
        for pair in kinds.nonzero()[0].tolist():
            upos, bundle = divmod(pair, len(feats.values))
            kinds[pair] = kind_of(bank.upos.values[upos], feats.values[bundle])
        heads = bank.heads.astype(np.int32)
        starts = bank.starts.astype(np.int32)
        return cls(starts, heads, bank.labels.map(relation_of), kinds[pairs], traits, np.empty(len(heads), np.int64))


def broken_rules(trees: CodedTrees, rules: int) -> tuple[RuleSets, NDArray[np.bool_]]:
    """Check trees by a set of rules.

    Returns:
        The (n_words,) rules that each word breaks, and (n_words,) flags for the words that have a part in any break.
    """
    broken = np.empty(len(trees.heads), np.int64)
    is_involved = np.zeros(len(trees.heads), np.bool_)
    _check_all(trees, TABLES, rules, broken, is_involved)
    return broken, is_involved


@in_place
def _check_all(
    trees: CodedTrees, tables: RuleTables, rules: int, broken: RuleSets, is_involved: NDArray[np.bool_]
) -> None:
    for sentence in range(len(trees.starts) - 1):
        first = trees.starts[sentence]
        end = trees.starts[sentence + 1]
        if check(trees, tables, rules, first, end, broken):
            for word in range(first, end):
                if broken[word]:
                    flag_involved(trees, tables, first, end, word, broken[word], is_involved)


@in_place
def check(trees: CodedTrees, tables: RuleTables, rules: int, first: int, end: int, broken: RuleSets) -> int:
    """Fill in `broken` for the sentence of the words `first:end`, and return the number of breaks."""
    dependents = trees.dependents
    for word in range(first, end):
        dependents[word] = 0
    for word in range(first, end):
        if trees.heads[word] and tables.marks_clause[trees.relations[word]]:
            dependents[first + trees.heads[word] - 1] = _IS_PREDICATE

    breaks = 0
    for word in range(first, end):
        found = _broken_by_word(trees, tables, word)
        if trees.heads[word]:
            head = first + trees.heads[word] - 1
            found |= _broken_by_arc(trees, tables, word, head)
            found |= dependents[head] & tables.if_repeated[trees.relations[word]]
            dependents[head] |= tables.if_repeated[trees.relations[word]]
            if rules & CROSSING_RULE and trees.relations[word] == _PUNCT and crosses_any(trees.heads, first, end, word):
                found |= CROSSING_RULE
        found &= rules
        broken[word] = found
        while found:
            found &= found - 1
            breaks += 1
    return breaks


@leaf
def _broken_by_word(trees: CodedTrees, tables: RuleTables, word: int) -> int:
    relation = trees.relations[word]
    kind = trees.kinds[word]
    found: int = tables.by_tag[relation, kind & TAG_BITS]
    if kind & IS_AUXILIARY:
        if not trees.traits[word] & HAS_AUXILIARY_LEMMA:
            found |= _AUXILIARY_RULE
        if relation == _COP and not trees.traits[word] & HAS_COPULA_LEMMA:
            found |= _COPULA_RULE
    return found


@leaf
def _broken_by_arc(trees: CodedTrees, tables: RuleTables, word: int, head: int) -> int:
    relation = trees.relations[word]
    head_relation = trees.relations[head]
    head_kind = trees.kinds[head]
    found: int = tables.by_head_tag[relation, head_kind & TAG_BITS]
    if word < head:
        found |= tables.if_leftward[relation]

    is_negation = relation == _ADVMOD and (trees.kinds[word] & IS_NEGATION) > 0 and head_relation != _PUNCT
    is_of_possessor = head_relation == _DET and (head_kind & IS_POSSESSIVE) > 0 and tables.suits_possessive[relation]
    if not (is_negation or is_of_possessor):
        found |= tables.by_head[head_relation, relation]

    is_predicate = (trees.dependents[head] & _IS_PREDICATE) > 0
    if relation == _OBL and head_kind & IS_NOMINAL and tables.is_nominal[head_relation] and not is_predicate:
        found |= _OBL_RULE
    if relation == _GOESWITH and not _continues_typo(trees, word, head):
        found |= _GOESWITH_RULE
    return found


@leaf
def _continues_typo(trees: CodedTrees, word: int, head: int) -> bool:
    """Say whether a word is the next part, with no annotation of its own, of a word that a stray space has cut up."""
    if word < head or not trees.kinds[head] & IS_TYPO or not trees.kinds[word] & IS_BARE:
        return False
    follows_part = trees.relations[word - 1] == _GOESWITH and trees.heads[word - 1] == trees.heads[word]
    return bool((word == head + 1 or follows_part) and (trees.traits[word] & IS_SET_APART) > 0)


@leaf
def _cross(heads: Ints, first: int, word: int, other: int) -> bool:
    """Say whether the arcs to two words cross. The root's arc comes from before the sentence."""
    left = min(word - first + 1, heads[word])
    right = max(word - first + 1, heads[word])
    other_left = min(other - first + 1, heads[other])
    other_right = max(other - first + 1, heads[other])
    return bool(left < other_left < right < other_right or other_left < left < other_right < right)


@in_place
def crosses_any(heads: Ints, first: int, end: int, word: int) -> bool:
    """Say whether the arc to a word crosses another of its sentence, which has the words `first:end`."""
    if abs(word - first + 1 - heads[word]) > 1:
        for other in range(first, end):
            if _cross(heads, first, word, other):
                return True
    return False


@in_place
def flag_involved(
    trees: CodedTrees, tables: RuleTables, first: int, end: int, word: int, broken: int, is_involved: NDArray[np.bool_]
) -> None:
    """Flag the words whose arcs or tags could be changed to mend what a word breaks."""
    is_involved[word] = True
    if not trees.heads[word] or not broken & ~_broken_by_word(trees, tables, word):
        return
    repeated = broken & tables.if_repeated[trees.relations[word]]
    if broken & ~(repeated | CROSSING_RULE):
        is_involved[first + trees.heads[word] - 1] = True
    for other in range(first, end):
        is_rival = (
            trees.heads[other] == trees.heads[word] and (tables.if_repeated[trees.relations[other]] & repeated) > 0
        )
        if is_rival or (broken & CROSSING_RULE and _cross(trees.heads, first, word, other)):
            is_involved[other] = True
