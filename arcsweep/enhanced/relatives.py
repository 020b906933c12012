"""The part that a noun plays in its own relative clause."""

from collections.abc import Container, Iterator

from arcsweep.enhanced.basic import BasicTree
from arcsweep.enhanced.sharing import SUBJECTS, Arc

RELATIVE = ":relcl"  # The subtype that marks a relative clause.
_OTHER_CLAUSES = ("acl", "advcl", "conj", "parataxis")  # A pronoun within one of these is not of this clause.


def modifies_noun(tree: BasicTree, clause: int) -> bool:
    """Return whether a clause may be a relative one. Not every treebank has a label for those."""
    head = tree.heads[clause]
    is_under_noun = tree.relations[clause] == "ccomp" and tree.upos[head] in ("NOUN", "PROPN", "PRON")
    return bool(head) and (tree.relations[clause] == "acl" or tree.labels[clause].endswith(RELATIVE) or is_under_noun)


def relative_pronoun(tree: BasicTree, clause: int, pronouns: Container[str]) -> int | None:
    """Return the first relative pronoun of a clause, if it has one.

    Args:
        tree: The basic tree.
        clause: The clause's head.
        pronouns: The forms that are relative pronouns, in lower case. They serve where the words have no features.
    """
    found = []
    waiting = [clause]
    while waiting:
        word = waiting.pop()
        if _is_relative(tree, word, pronouns):
            found.append(word)
        waiting += [child for child in tree.children[word] if tree.relations[child] not in _OTHER_CLAUSES]
    return min(found, default=None)


def _is_relative(tree: BasicTree, word: int, pronouns: Container[str]) -> bool:
    if tree.feats[word] != "_":
        return "Rel" in tree.feature(word, "PronType")
    return tree.forms[word].lower() in pronouns and tree.relations[word] not in ("mark", "det")


def arcs_through_pronoun(arc: Arc, noun: int) -> Iterator[Arc]:
    """In *the firm that grew*, the arc from *grew* goes to *firm*, and *that* only refers to it."""
    yield Arc(noun, arc.dependent, "ref")
    if arc.head != noun:
        yield Arc(arc.head, noun, "obl" if arc.label == "advmod" else arc.label)  # *Where* is an adverb, its noun not.


def arcs_into_gap(tree: BasicTree, clause: int) -> Iterator[Arc]:
    """In *the firm Maria bought*, which has no pronoun, *firm* fills the place that the clause leaves empty."""
    noun = tree.heads[clause]
    if not tree.dependents(clause, *SUBJECTS, "expl"):
        yield Arc(clause, noun, "nsubj")
        return
    verb = clause
    while complements := tree.dependents(verb, "xcomp", "ccomp"):
        verb = complements[0]
    stranded = [word for word in tree.dependents(verb, "obl") if tree.upos[word] == "ADP"]
    is_transitive = tree.upos[verb] in ("VERB", "AUX") and not tree.dependents(verb, "obj")
    yield Arc(verb, noun, "obj" if is_transitive and not stranded else "obl")
