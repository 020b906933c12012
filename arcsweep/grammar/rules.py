"""Which rules of well-formed trees a treebank keeps."""

from collections import Counter
from collections.abc import Collection
from typing import Self

import numpy as np
from pydantic import field_validator

from arcsweep.annotation.universal import UNIVERSAL_TAGS
from arcsweep.files.stored import Stored
from arcsweep.grammar.checking import CodedTrees, broken_rules
from arcsweep.grammar.habits import ArcHabits
from arcsweep.grammar.rulebook import (
    BITS,
    HAS_AUXILIARY_LEMMA,
    HAS_COPULA_LEMMA,
    IS_SET_APART,
    RELATIONS,
    RULES,
    relation_flags,
    relation_of,
    rule_set,
)
from arcsweep.treebank import NO_HEAD, Column, Ints, Treebank

# A UD treebank keeps a rule if it breaks it at most once for so many words that the rule is about. Those breaks are
# taken for slips of annotation, or are older than the rule. Any other treebank must never break it.
WORDS_FOR_EACH_SLIP = 50
LEMMA_RULES = ["lemma of AUX", "lemma of cop"]
LEAST_AUXILIARIES = 200  # Fewer words tagged `AUX` are too few to tell which lemmas they may have.


class TreeRules(Stored, frozen=True):
    """The rules that a model's parses must keep.

    Attributes:
        kept: The names of the rules that the training trees keep.
        kept_without_morphology: Those that they keep with their lemmas and features left out.
        auxiliaries: The lemmas that words tagged `AUX` have.
        copulas: The lemmas that those of them have which are labelled `cop`.
        habits: What is usual in the training trees' arcs.
    """

    kept: list[str]
    kept_without_morphology: list[str]
    auxiliaries: list[str]
    copulas: list[str]
    habits: ArcHabits

    @field_validator("kept", "kept_without_morphology")
    @classmethod
    def _check_names(cls, names: list[str]) -> list[str]:
        if unknown := set(names) - set(RULES):
            raise ValueError(f"{min(unknown)!r} is no rule")
        return names

    @classmethod
    def of(cls, bank: Treebank) -> Self | None:
        """Learn from the sentences that are wholly annotated, or return None if there are none."""
        whole = _whole_trees(bank)
        if not len(whole):
            return None
        auxiliaries, copulas = _auxiliary_lemmas(bank)
        return cls(
            kept=_kept_rules(whole, auxiliaries, copulas),
            kept_without_morphology=_kept_rules(whole.without_morphology(), Counter(), Counter()),
            auxiliaries=sorted(auxiliaries),
            copulas=sorted(copulas),
            habits=ArcHabits.of(whole),
        )

    def without_morphology(self) -> Self:
        """Return the rules for parses that have no lemmas or features."""
        return self.model_copy(update={"kept": self.kept_without_morphology})

    def allowing(self, auxiliaries: Collection[str], copulas: Collection[str]) -> Self:
        """Return the rules with further lemmas that may be auxiliaries, and further ones that may be copulas."""
        lists = {"auxiliaries": sorted({*self.auxiliaries, *auxiliaries}), "copulas": sorted({*self.copulas, *copulas})}
        return self.model_copy(update=lists)

    @property
    def rule_set(self) -> int:
        return rule_set(self.kept)

    def lemma_traits(self, lemma: str) -> int:
        """Return the traits of a word that has this lemma as an auxiliary."""
        return _lemma_traits(lemma, self.auxiliaries, self.copulas)


def _lemma_traits(lemma: str, auxiliaries: Collection[str], copulas: Collection[str]) -> int:
    return HAS_AUXILIARY_LEMMA * (lemma in auxiliaries) + HAS_COPULA_LEMMA * (lemma in copulas)


def _whole_trees(bank: Treebank) -> Treebank:
    """Return the sentences in which every word has a head and a label, and a UPOS if any word of the treebank has."""
    is_whole = (bank.heads != NO_HEAD) & bank.labels.map(lambda label: label != "_", np.bool_)
    if bank.upos.values != ["_"]:
        is_whole &= bank.upos.map(lambda upos: upos != "_", np.bool_)
    return bank.select(np.flatnonzero(np.logical_and.reduceat(is_whole, bank.starts[:-1])))


def _auxiliary_lemmas(bank: Treebank) -> tuple[Counter[str], Counter[str]]:
    """Count the lemmas of the auxiliaries, and those of the auxiliaries that are copulas."""
    lemmas = bank.column("lemmas")
    has_lemma = lemmas.map(lambda lemma: lemma != "_", np.bool_)
    is_auxiliary = has_lemma & bank.upos.map(lambda upos: upos == "AUX", np.bool_)
    is_copula = is_auxiliary & (bank.labels.map(relation_of) == RELATIONS.index("cop"))
    return Counter(lemmas.at(np.flatnonzero(is_auxiliary))), Counter(lemmas.at(np.flatnonzero(is_copula)))


def _kept_rules(bank: Treebank, auxiliaries: Counter[str], copulas: Counter[str]) -> list[str]:
    """Return the names of the rules that some whole trees keep."""
    trees = CodedTrees.of(bank, _gold_traits(bank.column("lemmas"), auxiliaries, copulas))
    broken, _ = broken_rules(trees, rule_set(list(RULES)))
    relation_counts = np.bincount(trees.relations, minlength=len(RELATIONS))
    is_universal = relation_counts[0] == 0 and UNIVERSAL_TAGS.issuperset(bank.upos.values)
    kept = []
    for name, relations in RULES.items():
        breaks = np.count_nonzero(broken & BITS[name])
        slips = relation_counts[relation_flags(relations)].sum() // WORDS_FOR_EACH_SLIP if is_universal else 0
        if breaks <= slips and (auxiliaries.total() >= LEAST_AUXILIARIES or name not in LEMMA_RULES):
            kept.append(name)
    return kept


def _gold_traits(lemmas: Column, auxiliaries: Counter[str], copulas: Counter[str]) -> Ints:
    """Return the (n_words,) traits of annotated words.

    A lemma that comes only once counts as a break, since new text has about as many that training never saw. So a
    list of auxiliaries is a rule only if it is all but complete.
    """
    repeated = [{"_", *(lemma for lemma, count in counts.items() if count > 1)} for counts in (auxiliaries, copulas)]
    return lemmas.map(lambda lemma: IS_SET_APART + _lemma_traits(lemma, *repeated))
