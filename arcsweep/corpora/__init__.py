"""A corpus: training sentences, and dev and test sentences for each domain."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from arcsweep.annotation.sentence import HEAD, Sentence
from arcsweep.corpora.names import match_domain
from arcsweep.errors import InputError

SOURCE = "source"  # The training corpus's own dev and test sets. They are scored like a domain, but get no model.


@dataclass(frozen=True)
class Corpus:
    """The annotated sentences of a sweep.

    Attributes:
        name: The name that its models are registered under.
        train: The training sentences.
        dev: The dev sentences of each domain. Every domain has some.
        test: The test sentences of each domain that has any.
        licences: The licence of each of its sources.
        vectors: The name or path of the word vectors that it is meant for.
        synthetic: Whether its sentences are made up.
        one_test_file: Whether the domains' test sentences were picked out of a single file.
        language: The code of its language, such as `fr`.
        undivided: Its training and dev sentences in their file's order, if they came as one file.
        folds: If more than 1, the corpus is cross-validated, and its dev sentences are among those for training.
        fold_of: Each sentence's fold by its `sentence_key`, if the corpus is cross-validated.
        licensed_files: The user's files, if `licences` has an entry for each.
        members: The treebanks of a joint corpus, by the names of the domains that they are.
    """

    name: str
    train: list[Sentence]
    dev: dict[str, list[Sentence]]
    test: dict[str, list[Sentence]]
    licences: dict[str, str] = field(default_factory=dict)
    vectors: str | None = None
    synthetic: bool = False
    one_test_file: bool = False
    language: str = ""
    undivided: list[Sentence] = field(default_factory=list)
    folds: int = 1
    fold_of: dict[str, int] = field(default_factory=dict)
    licensed_files: list[Path] = field(default_factory=list)
    members: dict[str, "Corpus"] = field(default_factory=dict)

    @property
    def domains(self) -> list[str]:
        """The names of the domains that get a model, which are all but `SOURCE`."""
        return [name for name in self.dev if name != SOURCE]

    def language_of(self, domain: str) -> str:
        """Return the code of a domain's language, which in a joint corpus is that of its treebank."""
        return self.members.get(domain, self).language

    def all_test(self) -> list[Sentence]:
        """Return the test sentences of all domains, in the order of their files."""
        sentences = [sentence for name in self.domains for sentence in self.test.get(name, [])]
        if self.one_test_file:
            sentences.sort(key=lambda sentence: sentence.line)
        return sentences

    def narrowed(self, typed: str) -> "Corpus":
        """Return the corpus with only the domains in a comma-separated list. The list `all` keeps every one."""
        if typed.strip().lower() == "all":
            return self
        kept = {SOURCE, *(match_domain(name, self.domains) for name in typed.split(","))}
        dev = {name: sentences for name, sentences in self.dev.items() if name in kept}
        test = {name: sentences for name, sentences in self.test.items() if name in kept}
        return replace(self, dev=dev, test=test)

    def check(self) -> None:
        """Refuse a corpus in which some part has nothing to learn from or to score."""
        parts = {"training": self.train}
        parts |= {f"{name} dev": sentences for name, sentences in self.dev.items()}
        parts |= {f"{name} test": sentences for name, sentences in self.test.items()}
        for name, sentences in parts.items():
            if all(word[HEAD] == "_" for sentence in sentences for word in sentence.words):
                raise InputError(f"corpus {self.name}: no word of the {name} sentences has a head. Annotate some.")
