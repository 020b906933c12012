"""A corpus: training sentences, and dev and test sentences for each domain."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from arcsweep.conllu import HEAD, Sentence
from arcsweep.errors import InputError, unknown_name

SOURCE = "source"  # The training corpus's own dev and test sets. They are scored like a domain, but get no model.
WEB_DOMAINS = ("answers", "email", "newsgroups", "reviews", "weblogs")


@dataclass(frozen=True)
class Corpus:
    """Every domain has dev sentences. It need not have test sentences."""

    name: str
    train: list[Sentence]
    dev: dict[str, list[Sentence]]
    test: dict[str, list[Sentence]]
    licences: dict[str, str] = field(default_factory=dict)
    vectors: str | None = None  # The vectors that it is meant for, by name or path.
    synthetic: bool = False
    one_test_file: bool = False  # Whether the domains' test sentences were picked out of a single file.
    language: str = ""  # Its code, such as `fr`.
    undivided: list[Sentence] = field(default_factory=list)  # Its training and dev sentences, if they came as one.
    folds: int = 1  # If more, it is cross-validated, and its dev sentences are among those for training.
    fold_of: dict[str, int] = field(default_factory=dict)  # Each sentence's fold by its key, if it is cross-validated.
    licensed_files: list[Path] = field(default_factory=list)  # The user's files, if `licences` has one for each.

    @property
    def domains(self) -> list[str]:
        return [name for name in self.dev if name != SOURCE]

    def all_test(self) -> list[Sentence]:
        """The domains' test sentences, in the order of their files."""
        sentences = [sentence for name in self.domains for sentence in self.test.get(name, [])]
        return sorted(sentences, key=lambda sentence: sentence.line) if self.one_test_file else sentences

    def narrowed(self, typed: str) -> "Corpus":
        """Keep the domains in a comma-separated list, or `all`."""
        if typed.strip().lower() == "all":
            return self
        kept = {SOURCE, *(match_domain(name, self.domains) for name in typed.split(","))}
        dev, test = ({name: part for name, part in split.items() if name in kept} for split in (self.dev, self.test))
        return replace(self, dev=dev, test=test)

    def check(self) -> None:
        """Refuse a part with nothing to learn from or score."""
        parts = {f"{name} dev": part for name, part in self.dev.items()}
        parts |= {f"{name} test": part for name, part in self.test.items()}
        for name, part in {"training": self.train, **parts}.items():
            if all(word[HEAD] == "_" for sentence in part for word in sentence.words):
                raise InputError(f"corpus {self.name}: no word of the {name} sentences has a head. Annotate some.")


def wording(sentence: Sentence) -> tuple[str, ...]:
    """What makes two sentences the same: their words, however accents are stored."""
    return tuple(unicodedata.normalize("NFC", form) for form in sentence.forms)


def match_domain(typed: str, domains: Iterable[str]) -> str:
    """The domain that a user means, whatever its capitals and final s."""
    known, name = list(domains), typed.strip()
    alike = [domain for domain in known if domain.lower().removesuffix("s") == name.lower().removesuffix("s")]
    if name not in known and len(alike) != 1:
        raise unknown_name("domain", name, known)
    return name if name in known else alike[0]


def check_name(kind: str, name: str) -> str:
    """Names go into file names, URLs and MLflow's keys."""
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise InputError(f"the {kind} name {name!r} must be 1 to 64 letters, digits, _ or -. Try {slug(name)!r}.")
    return name


def check_language(code: str) -> str:
    if not re.fullmatch(r"[a-z]{2,3}(-[A-Za-z0-9]{2,8})*", code):
        raise InputError(f"the language {code[:40]!r} is not a code. Give one such as fr, grc or pt-BR.")
    return code


def language_in(name: str) -> str:
    """The code that opens a name like those of UD's files, such as `fr_sequoia-ud-train`, or nothing."""
    return match[1] if (match := re.match(r"([a-z]{2,3})_\w+-ud\b", name)) else ""


def slug(text: str) -> str:
    return re.sub(r"\W+", "-", text).strip("-")[:64] or "unnamed"
