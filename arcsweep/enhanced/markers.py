"""Labels that name their word's case marker or conjunction, such as `obl:in` and `conj:and`.

Treebanks differ in which labels do that, and in how they spell a marker. So a model learns a table of them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from arcsweep.enhanced.basic import BasicTree

# The relations whose labels may name a marker.
TAKING_MARKERS = frozenset({"acl", "advcl", "conj", "nmod", "obl"})


def marked_label(tree: BasicTree, word: int, label: str, table: Mapping[str, str]) -> str:
    """Return the enhanced label of an arc to a word, given its plain one and a table from `learn_markers`."""
    for key in _keys(tree, word, label):
        if key in table:
            return table[key]
    return label


def learn_markers(examples: Iterable[tuple[BasicTree, int, str]]) -> dict[str, str]:
    """Return the commonest enhanced label for each plain label and marker.

    Args:
        examples: Words whose relations are `TAKING_MARKERS`, each with the label that its arc has in a gold graph.
    """
    counts = defaultdict[str, Counter[str]](Counter)
    for tree, word, enhanced in examples:
        for key in _keys(tree, word, tree.labels[word]):
            counts[key][enhanced] += 1
    return {key: seen.most_common(1)[0][0] for key, seen in sorted(counts.items())}


def _keys(tree: BasicTree, word: int, label: str) -> Iterator[str]:
    """Yield what a word's label may be looked up by, from the most to the least exact."""
    markers = _conjunction(tree, word) if label.startswith("conj") else _case_markers(tree, word)
    spelt = "_".join([tree.forms[marker] for marker in markers]).lower()
    if "Case=" in tree.feats[word]:
        yield f"{label} {spelt} {tree.feature(word, 'Case')}"
    yield f"{label} {spelt}"
    lemmas = [tree.lemmas[marker] for marker in markers]
    if lemmas and "_" not in lemmas:
        yield f"{label} {'_'.join(lemmas).lower()}"


def _case_markers(tree: BasicTree, word: int) -> list[int]:
    """Return a word's adpositions and subordinators. A conjunct that has none shares those of the first."""
    markers = _own_markers(tree, word)
    if not markers and tree.relations[word] == "conj":
        markers = _own_markers(tree, tree.first_conjunct(word))
    return _with_fixed_parts(tree, markers)


def _own_markers(tree: BasicTree, word: int) -> list[int]:
    """A clause with no subordinator may open with a word such as *when*."""
    if markers := tree.dependents(word, "case", "mark"):
        return markers
    return [adverb for adverb in tree.dependents(word, "advmod") if tree.feature(adverb, "PronType") == "Int"]


def _conjunction(tree: BasicTree, word: int) -> list[int]:
    """Return the conjunction of a conjunct. In *red, white and blue*, that of *white* is the next conjunct's."""
    for conjunct in tree.dependents(tree.heads[word], "conj"):
        if conjunct >= word and (conjunctions := tree.dependents(conjunct, "cc")):
            return _with_fixed_parts(tree, conjunctions[:1])
    return []


def _with_fixed_parts(tree: BasicTree, words: list[int]) -> list[int]:
    parts = []
    for word in words:
        parts.append(word)
        if tree.children[word]:  # Few markers have any.
            parts += tree.dependents(word, "fixed")
    return parts
