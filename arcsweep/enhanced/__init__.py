"""Turns a basic tree into an enhanced graph by UD's rules, with no empty nodes. docs/use/enhanced.md has examples.

`sharing` and `relatives` find the further arcs, and `markers` adds case markers and conjunctions to labels.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Self

from arcsweep.annotation.editing import has_graph
from arcsweep.annotation.sentence import DEPREL, DEPS, FEATS, FORM, HEAD, Sentence
from arcsweep.enhanced.basic import BasicTree
from arcsweep.enhanced.markers import TAKING_MARKERS, learn_markers, marked_label
from arcsweep.enhanced.relatives import RELATIVE, arcs_into_gap, arcs_through_pronoun, modifies_noun, relative_pronoun
from arcsweep.enhanced.sharing import Arc, arcs_to_conjuncts, shared_objects, understood_subjects
from arcsweep.files.stored import Stored

_PASSIVE_SUBTYPE = ":pass"
_CONTROL_SUBTYPE = ":xsubj"

_ADDING_ARCS = frozenset({"acl", "advcl", "ccomp", "conj", "xcomp"})  # Only these relations give rise to further arcs.


class Enhancer(Stored, frozen=True):
    """How one treebank writes its enhanced graphs. With the defaults, the graph has its arcs and plain labels.

    Attributes:
        markers: The table that `marked_label` reads.
        pronouns: The forms of its relative pronouns, in lower case.
        passive_subtype: What it adds to the label of a passive's subject.
        control_subtype: What it adds to that of a controlled verb's subject.
    """

    markers: dict[str, str] = {}
    pronouns: list[str] = []
    passive_subtype: str = _PASSIVE_SUBTYPE
    control_subtype: str = ""

    @classmethod
    def of(cls, sentences: Iterable[Sentence]) -> Self:
        """Learn from a treebank's sentences, which need not have graphs."""
        whole = [sentence for sentence in sentences if all(word[HEAD] != "_" for word in sentence.words)]
        with_graphs = list(filter(has_graph, whole))
        labels = (word[DEPREL] for sentence in whole for word in sentence.words)
        graphs = (word[DEPS] for sentence in with_graphs for word in sentence.words)
        return cls(
            markers=learn_markers(example for sentence in with_graphs for example in _marked_words(sentence)),
            pronouns=_relative_pronouns(whole),
            passive_subtype=_PASSIVE_SUBTYPE if f"nsubj{_PASSIVE_SUBTYPE}" in labels else "",
            control_subtype=_CONTROL_SUBTYPE if any(_CONTROL_SUBTYPE in deps for deps in graphs) else "",
        )

    def extended(self, new: "Enhancer") -> "Enhancer":
        """Return what a model knows once it is fine-tuned on another treebank, whose conventions come first."""
        return Enhancer(
            markers=self.markers | new.markers,
            pronouns=sorted({*self.pronouns, *new.pronouns}),
            passive_subtype=new.passive_subtype,
            control_subtype=new.control_subtype or self.control_subtype,
        )

    def graph(self, tree: BasicTree) -> list[str]:
        """Return each word's DEPS, such as `2:nsubj|5:nsubj`."""
        labels = tree.labels.copy()
        for word in tree.words_with(TAKING_MARKERS) if self.markers else ():
            labels[word] = marked_label(tree, word, labels[word], self.markers)
        deps = list(map(_written, tree.heads, labels))
        arcs_by_word: dict[int, dict[int, str]] = {}  # The label of each word's arc from each head.
        for head, dependent, label in self._changed_arcs(tree, labels):
            arcs_by_word.setdefault(dependent, {}).setdefault(head, label)
        for word, arcs in arcs_by_word.items():
            deps[word] = "|".join([_written(head, arcs[head]) for head in sorted(arcs)])
        return deps[1:]

    def _changed_arcs(self, tree: BasicTree, labels: list[str]) -> Iterator[Arc]:
        """Yield all the arcs of each word that gains or loses any, given the enhanced `labels` of the basic arcs."""
        clauses = tree.words_with(_ADDING_ARCS)
        if not clauses:
            return
        nouns = self._nouns_behind_pronouns(tree, clauses)
        added = [arc for word in clauses for arc in self._added_arcs(tree, word)]
        for word in {*nouns, *nouns.values(), *(arc.dependent for arc in added)}:
            if word in nouns:
                yield from arcs_through_pronoun(Arc(tree.heads[word], word, tree.labels[word]), nouns[word])
            else:
                yield Arc(tree.heads[word], word, labels[word])
        for arc in added:
            if arc.dependent in nouns:
                yield from arcs_through_pronoun(arc, nouns[arc.dependent])
            elif arc.label.partition(":")[0] in TAKING_MARKERS:
                yield Arc(arc.head, arc.dependent, marked_label(tree, arc.dependent, arc.label, self.markers))
            else:
                yield arc

    def _nouns_behind_pronouns(self, tree: BasicTree, words: list[int]) -> dict[int, int]:
        """Return the noun that each relative pronoun stands for, in the clauses that these words head."""
        nouns = {}
        for word in words:
            clause = tree.first_conjunct(word)
            if modifies_noun(tree, clause) and (pronoun := relative_pronoun(tree, word, self.pronouns)):
                nouns[pronoun] = tree.heads[clause]
        return nouns

    def _added_arcs(self, tree: BasicTree, word: int) -> Iterator[Arc]:
        """Yield the arcs that a word gives rise to as a conjunct, an open complement or a relative clause."""
        relation = tree.relations[word]
        if relation == "conj":
            yield from arcs_to_conjuncts(tree, word)
            yield from shared_objects(tree, word)
        if relation in ("conj", "xcomp"):
            yield from understood_subjects(tree, word, self.passive_subtype, self.control_subtype)
        if tree.labels[word].endswith(RELATIVE) and not relative_pronoun(tree, word, self.pronouns):
            yield from arcs_into_gap(tree, word)


PLAIN_ENHANCER = Enhancer()


@lru_cache(2**12)  # Finding one takes half the time of making it, and there is one for every word.
def _written(head: int, label: str) -> str:
    return f"{head}:{label}"


def _marked_words(sentence: Sentence) -> Iterator[tuple[BasicTree, int, str]]:
    """Yield what `learn_markers` takes, for the words whose basic arc is in the sentence's graph too."""
    tree = BasicTree.of(sentence)
    for word in tree.words_with(TAKING_MARKERS):
        for arc in sentence.words[word - 1][DEPS].split("|"):
            if arc.startswith(f"{tree.heads[word]}:{tree.labels[word]}"):
                yield tree, word, arc.partition(":")[2]


def _relative_pronouns(sentences: list[Sentence]) -> list[str]:
    """Return the forms that are marked as relative pronouns more than once, by their features or in a graph."""
    words = (word for sentence in sentences for word in sentence.words)
    counts = Counter(
        word[FORM].lower() for word in words if "PronType=Rel" in word[FEATS] or word[DEPS].endswith(":ref")
    )
    return sorted(form for form, count in counts.items() if count > 1)
