"""One word of a tree, from which the others can be reached."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from arcsweep.columns import Tree


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Word:
    """A word of a parsed sentence. Iterating over a tree gives its words.

    Attributes:
        tree: Its sentence.
        id: Its number there, counted from 1 as in CoNLL-U.
    """

    tree: "Tree"
    id: int

    @property
    def form(self) -> str:
        return self.tree.words[self.id - 1]

    @property
    def lemma(self) -> str:
        return self.tree.lemmas[self.id - 1]

    @property
    def upos(self) -> str:
        return self.tree.upos[self.id - 1]

    @property
    def xpos(self) -> str:
        return self.tree.xpos[self.id - 1]

    @property
    def feats(self) -> dict[str, str]:
        """Its features by name, such as `{"Number": "Sing"}`."""
        features = (feature.partition("=") for feature in self.tree.feats[self.id - 1].split("|") if feature != "_")
        return {name: value for name, _, value in features}

    @property
    def deprel(self) -> str:
        """The label of its relation to its head."""
        return self.tree.labels[self.id - 1]

    @property
    def confidence(self) -> float:
        """The probability that its head is right."""
        return self.tree.confidence[self.id - 1]

    @property
    def head(self) -> "Word | None":
        """The word that it depends on, or None if it is the root."""
        head = self.tree.heads[self.id - 1]
        return Word(self.tree, head) if head else None

    @property
    def children(self) -> list["Word"]:
        """The words that depend on it, from left to right."""
        return [Word(self.tree, child) for child, head in enumerate(self.tree.heads, 1) if head == self.id]

    @property
    def subtree(self) -> list["Word"]:
        """The word and all that descend from it, from left to right."""
        found = [self]
        for word in found:  # The list grows as it is walked.
            found += word.children
        return sorted(found, key=lambda word: word.id)

    @property
    def span(self) -> str:
        """The text from the first word of its subtree to the last."""
        subtree = self.subtree
        return self.tree.text_of(subtree[0].id, subtree[-1].id)

    def dependents(self, *labels: str) -> list["Word"]:
        """Return the words that depend on it by one of these labels, in the enhanced graph if the tree has one.

        A label stands for its subtypes too, so `nsubj` also finds `nsubj:pass` and `nsubj:xsubj`.
        """
        arcs = tuple(f"{self.id}:{label}:" for label in labels)
        return [word for word in self.tree if any(f"{arc}:".startswith(arcs) for arc in word._arcs)]

    @property
    def _arcs(self) -> list[str]:
        """The arcs to the word, as DEPS has them."""
        deps = self.tree.deps[self.id - 1]
        return [f"{self.tree.heads[self.id - 1]}:{self.deprel}"] if deps == "_" else deps.split("|")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Word) and self.tree is other.tree and self.id == other.id

    def __hash__(self) -> int:
        return hash((id(self.tree), self.id))

    def __str__(self) -> str:
        return self.form

    def __repr__(self) -> str:
        return f"<Word {self.id} {self.form!r}>"
