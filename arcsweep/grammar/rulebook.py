"""The rules of well-formed trees that Universal Dependencies sets, as tables that compiled loops can read.

A set of rules is a number with a bit for each. A word's *relation* is the number of its label's universal part, and
its *kind* is a number that holds all that the rules ask about its tags and features.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arcsweep.annotation.universal import UNIVERSAL_RELATIONS, UNIVERSAL_TAGS

RuleSets = NDArray[np.int64]

# A label or a tag that is not UD's has the number 0. An outer subject does not count as its head's one subject.
RELATIONS = ["", *sorted(UNIVERSAL_RELATIONS), "nsubj:outer", "csubj:outer"]
TAGS = ["", *sorted(UNIVERSAL_TAGS)]

# A kind's lowest bits are the number of the tag that the word acts as, which its feature `ExtPos` may give.
TAG_BITS = 31
IS_NOMINAL, IS_AUXILIARY, IS_NEGATION, IS_POSSESSIVE, IS_TYPO, IS_BARE = (32 << bit for bit in range(6))
# A word's *traits* say what the rules ask about its spelling, and about the lemma that it has as an auxiliary.
HAS_AUXILIARY_LEMMA, HAS_COPULA_LEMMA, IS_SET_APART = (1 << bit for bit in range(3))


def _all_but(universe: list[str], names: str) -> str:
    return " ".join(name or "?" for name in universe if name not in names.split())


# For each relation, the tags that its dependent may have.
_TAGS_OF = {
    "advmod": "ADV ADJ CCONJ DET PART SYM",
    "aux": "AUX",
    "case": _all_but(TAGS, "PROPN ADJ PRON DET NUM AUX"),
    "cc": _all_but(TAGS, "NOUN PROPN ADJ PRON DET NUM VERB AUX INTJ"),
    "cop": "AUX PRON DET SYM",
    "det": "DET PRON",
    "expl": "PRON DET PART",
    "fixed": _all_but(TAGS, "PROPN"),
    "mark": _all_but(TAGS, "NOUN PROPN ADJ PRON DET NUM AUX INTJ"),
    "nummod": "NUM NOUN SYM",
    "punct": "PUNCT",
}
_RIGHTWARD = ["appos", "conj", "fixed", "flat", "goeswith"]
# For each relation of a function word, the relations that its own dependents may have.
_UNDER_ANY = "goeswith fixed reparandum conj punct"
_DEPENDENTS_OF = {
    "aux": f"{_UNDER_ANY} cc",
    "case": f"{_UNDER_ANY} cc advmod obl",
    "cc": _UNDER_ANY,
    "clf": f"{_UNDER_ANY} cc advmod obl",
    "cop": f"{_UNDER_ANY} cc",
    "det": f"{_UNDER_ANY} cc advmod obl det case clf flat compound discourse parataxis",
    "fixed": "goeswith reparandum conj punct",
    "goeswith": "",
    "mark": f"{_UNDER_ANY} cc advmod obl",
    "punct": "punct",
}
_UNDER_POSSESSIVE = "appos acl nmod"
_NOMINAL_RELATIONS = "nsubj nsubj:outer obj iobj obl vocative dislocated expl nmod"
_SUBJECTS = "nsubj csubj"

# Every rule by its name, with the relations of the words that it is about.
RULES = {
    **{f"tag of {relation}": relation for relation in _TAGS_OF},
    **{f"{relation} goes rightward": relation for relation in _RIGHTWARD},
    **{f"dependents of {relation}": relation for relation in _DEPENDENTS_OF},
    "PUNCT is punct": "punct",
    "one subject": _SUBJECTS,
    "one object": "obj",
    "no obl under a nominal": "obl",
    "punct crosses no arc": "punct",
    "goeswith continues a typo": "goeswith",
    "lemma of AUX": "aux cop",
    "lemma of cop": "cop",
}
BITS = {name: 1 << number for number, name in enumerate(RULES)}


def rule_set(names: list[str]) -> int:
    return sum(map(BITS.__getitem__, set(names)))


def relation_flags(relations: str) -> NDArray[np.bool_]:
    """Return (n_relations,) flags for the relations that are named, with spaces between them."""
    return np.isin(RELATIONS, relations.split())


class RuleTables(NamedTuple):
    """The rules that depend only on relations and tags. Each of the first five arrays holds the rules that are broken.

    Attributes:
        by_tag: (n_relations, n_tags), by a word's relation and its tag.
        by_head_tag: (n_relations, n_tags), by a word's relation and its head's tag.
        if_leftward: (n_relations,), by the relation of a word that comes before its head.
        if_repeated: (n_relations,), by a word's relation, if an earlier sibling has one with the same rule here.
        by_head: (n_relations, n_relations), by the relation of a word's head and its own.
        is_nominal: (n_relations,). Whether a word with this relation is an argument or a modifier, and not a predicate.
        marks_clause: (n_relations,). Whether a word with this relation shows that its head is a predicate.
        suits_possessive: (n_relations,). Whether a possessive determiner may have such a dependent too.
    """

    by_tag: RuleSets
    by_head_tag: RuleSets
    if_leftward: RuleSets
    if_repeated: RuleSets
    by_head: RuleSets
    is_nominal: NDArray[np.bool_]
    marks_clause: NDArray[np.bool_]
    suits_possessive: NDArray[np.bool_]


def _tables() -> RuleTables:
    by_tag, by_head_tag = np.zeros((2, len(RELATIONS), len(TAGS)), np.int64)
    for relation, tags in _TAGS_OF.items():
        is_allowed = np.isin([tag or "?" for tag in TAGS], tags.split())
        by_tag[RELATIONS.index(relation), ~is_allowed] = BITS[f"tag of {relation}"]
    by_tag[~relation_flags("punct root"), TAGS.index("PUNCT")] |= BITS["PUNCT is punct"]
    by_head_tag[RELATIONS.index("fixed"), TAGS.index("PROPN")] = BITS["tag of fixed"]

    by_head = np.zeros((len(RELATIONS), len(RELATIONS)), np.int64)
    for relation, dependents in _DEPENDENTS_OF.items():
        by_head[RELATIONS.index(relation), ~relation_flags(dependents)] = BITS[f"dependents of {relation}"]
    return RuleTables(
        by_tag=by_tag,
        by_head_tag=by_head_tag,
        if_leftward=np.array([BITS.get(f"{relation} goes rightward", 0) for relation in RELATIONS]),
        if_repeated=relation_flags(_SUBJECTS) * BITS["one subject"] + relation_flags("obj") * BITS["one object"],
        by_head=by_head,
        is_nominal=relation_flags(_NOMINAL_RELATIONS),
        marks_clause=relation_flags(f"cop {_SUBJECTS} nsubj:outer csubj:outer"),
        suits_possessive=relation_flags(_UNDER_POSSESSIVE),
    )


TABLES = _tables()


@lru_cache(4096)
def relation_of(label: str) -> int:
    """Return the relation of a label such as `nsubj:pass`."""
    name = label if label in RELATIONS else label.partition(":")[0]
    return RELATIONS.index(name) if name in RELATIONS else 0


def tag_number(upos: str) -> int:
    return TAGS.index(upos) if upos in TAGS else 0


@lru_cache(2**14)
def kind_of(upos: str, feats: str) -> int:
    """Return the kind of a word that has this UPOS and these features."""
    features = {name: value for name, _, value in (feature.partition("=") for feature in feats.split("|"))}
    properties = {
        IS_NOMINAL: upos in ("NOUN", "PROPN", "PRON"),
        IS_AUXILIARY: upos == "AUX",
        IS_NEGATION: upos in ("PART", "ADV") and features.get("Polarity") == "Neg",
        IS_POSSESSIVE: features.get("Poss") == "Yes",
        IS_TYPO: features.get("Typo") == "Yes",
        IS_BARE: upos == "X" and feats == "_",
    }
    return tag_number(features.get("ExtPos", upos)) + sum(bit for bit, holds in properties.items() if holds)
