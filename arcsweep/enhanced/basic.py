"""A basic tree, laid out for the rules that enhance it."""

from collections.abc import Container, Iterator, Sequence
from typing import Self

from arcsweep.annotation.sentence import DEPREL, FEATS, FORM, HEAD, LEMMA, UPOS, Sentence
from arcsweep.annotation.trees import relation


class BasicTree:
    """A sentence's columns. Each list has an item for the root and then one for each word, so a head indexes it.

    Attributes:
        relations: The labels without their subtypes.
        children: Each word's dependents, from left to right.
    """

    def __init__(
        self,
        forms: Sequence[str],
        lemmas: Sequence[str],
        upos: Sequence[str],
        feats: Sequence[str],
        heads: Sequence[int],
        labels: Sequence[str],
    ) -> None:
        self.forms = ["", *forms]
        self.lemmas = ["", *lemmas]
        self.upos = ["", *upos]
        self.feats = ["", *feats]
        self.heads = [0, *heads]
        self.labels = ["", *labels]
        self.relations = list(map(relation, self.labels))
        self.children: list[list[int]] = [[] for _ in self.heads]
        for word, head in enumerate(heads, 1):
            self.children[head].append(word)

    @classmethod
    def of(cls, sentence: Sentence) -> Self:
        """Take the tree of a sentence in which every word has a head."""
        columns = list(zip(*sentence.words, strict=True))
        heads = list(map(int, columns[HEAD]))
        return cls(columns[FORM], columns[LEMMA], columns[UPOS], columns[FEATS], heads, columns[DEPREL])

    def words_with(self, relations: Container[str]) -> list[int]:
        """Return the words that have one of these relations to their heads."""
        return [word for word, relation in enumerate(self.relations) if relation in relations]

    def dependents(self, word: int, *relations: str) -> list[int]:
        """Return a word's dependents that have one of these relations."""
        return [child for child in self.children[word] if self.relations[child] in relations]

    def first_conjunct(self, word: int) -> int:
        """Return the word that heads the coordination which a word is in. That may be the word itself."""
        while self.relations[word] == "conj":
            word = self.heads[word]
        return word

    def with_conjuncts(self, word: int) -> Iterator[int]:
        """Yield a word, and all that are conjoined to it."""
        waiting = [word]
        while waiting:
            conjunct = waiting.pop()
            yield conjunct
            waiting += self.dependents(conjunct, "conj")

    def feature(self, word: int, name: str) -> str:
        """Return the value of one of a word's features, or an empty string."""
        _, _, rest = f"|{self.feats[word]}".partition(f"|{name}=")
        return rest.partition("|")[0]
