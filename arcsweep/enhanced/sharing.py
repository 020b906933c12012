"""The arcs that conjuncts share, and the subjects of controlled verbs."""

from collections.abc import Iterator
from typing import NamedTuple

from arcsweep.enhanced.basic import BasicTree

SUBJECTS = ("nsubj", "csubj")
# A first conjunct with one of these relations does not pass it on.
_NOT_PASSED_ON = frozenset({"root", "conj", "parataxis", "list", "discourse", "orphan", "reparandum", "dep"})


class Arc(NamedTuple):
    """An arc of the enhanced graph, whose label names no marker yet."""

    head: int
    dependent: int
    label: str


def arcs_to_conjuncts(tree: BasicTree, conjunct: int) -> Iterator[Arc]:
    """In *Maria and Ali left*, *Ali* is a subject too."""
    first = tree.first_conjunct(conjunct)
    if first and tree.relations[first] not in _NOT_PASSED_ON:
        yield Arc(tree.heads[first], conjunct, tree.labels[first])


def shared_objects(tree: BasicTree, conjunct: int) -> Iterator[Arc]:
    """In *bought and sold shares*, both verbs have the object. In the basic tree only the first does."""
    first = tree.heads[conjunct]
    if tree.upos[conjunct] != "VERB" or tree.dependents(conjunct, "obj", "ccomp", "xcomp"):
        return
    for shared in tree.dependents(first, "obj"):
        if shared > conjunct:
            yield from (Arc(conjunct, word, tree.labels[shared]) for word in tree.with_conjuncts(shared))


def understood_subjects(tree: BasicTree, predicate: int, passive_subtype: str, control_subtype: str) -> Iterator[Arc]:
    """Yield the subjects of a conjunct or an open complement that has none of its own.

    In *Maria tried to buy it and failed*, *Maria* is the subject of *buy* and of *failed*.

    Args:
        tree: The basic tree.
        predicate: A word with the relation `conj` or `xcomp`.
        passive_subtype: What the treebank adds to the label of a passive's subject, such as `:pass`.
        control_subtype: What it adds to that of a controlled verb's subject, such as `:xsubj`.
    """
    is_impersonal = any(tree.labels[child] in ("expl", "expl:subj") for child in tree.children[predicate])
    if is_impersonal or tree.dependents(predicate, *SUBJECTS):
        return
    found = _lender_of_subject(tree, predicate)
    if not found:
        return
    lent, is_controlled = found
    label = "csubj" if tree.relations[lent] == "csubj" else "nsubj"
    if _is_passive(tree, predicate):
        label += passive_subtype
    if is_controlled:
        label += control_subtype
    yield from (Arc(predicate, word, label) for word in tree.with_conjuncts(lent))


def _lender_of_subject(tree: BasicTree, predicate: int) -> tuple[int, bool] | None:
    """Climb to the word that stands for a predicate's subject. Return it, and whether an `xcomp` was on the way."""
    is_controlled = False
    while tree.relations[predicate] in ("conj", "xcomp"):
        head = tree.heads[predicate]
        if tree.relations[predicate] == "xcomp":
            is_controlled = True
            if objects := tree.dependents(head, "iobj") or tree.dependents(head, "obj"):
                return objects[0], is_controlled
        elif tree.feature(predicate, "Mood") == "Imp":
            return None
        if subjects := tree.dependents(head, *SUBJECTS):
            return subjects[-1], is_controlled
        predicate = head
    return None


def _is_passive(tree: BasicTree, predicate: int) -> bool:
    has_passive_auxiliary = any(tree.labels[child] == "aux:pass" for child in tree.children[predicate])
    return has_passive_auxiliary or tree.feature(predicate, "Voice") == "Pass"
