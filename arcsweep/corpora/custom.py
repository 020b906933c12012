"""A user's own corpus, described by a YAML file or by its training, dev and test files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field

from arcsweep.config import Config, read_yaml
from arcsweep.conllu import Sentence, read_gold
from arcsweep.corpora import SOURCE, Corpus, check_language, check_name, language_in, slug
from arcsweep.corpora.licence_files import licences_beside
from arcsweep.corpora.splits import Unit, hold_out
from arcsweep.errors import InputError
from arcsweep.files import expanded

NAMED_VECTORS = ("glove", "sample", "none")


def _listed(given: object) -> object:
    return given if isinstance(given, list) else [] if given is None else [given]


Files = Annotated[list[str], BeforeValidator(_listed)]


class _Domain(Config):
    dev: Files = Field(min_length=1)
    test: Files = []


class _CorpusFile(Config):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # A name may be a year.

    name: str | None = None
    train: Files = Field(min_length=1)
    domains: dict[str, object] = Field(min_length=1)
    vectors: str | None = None
    language: str | None = None
    licence: str | None = None
    encoding: str | None = None  # Of the treebanks, where it differs from this file's.


def read_described(path: Path, encoding: str) -> Corpus:
    """Paths in the file are relative to it. A domain called `source` is the training corpus's own."""

    def beside(file: str) -> Path:
        return path.parent / expanded(file)

    def read(files: list[str]) -> list[Sentence]:
        return [sentence for file in files for sentence in read_gold(beside(file), spec.encoding or encoding)]

    spec = _CorpusFile.check(read_yaml(path, encoding), path)
    domains = {
        check_name("domain", name): _Domain.check(files, f"{path}: {name}") for name, files in spec.domains.items()
    }
    if "all" in map(str.lower, domains) or list(domains) == [SOURCE]:
        raise InputError(f"{path}: `all` cannot name a domain, and there must be one besides `{SOURCE}`.")
    name = check_name("corpus", spec.name or slug(path.stem))
    dev = {domain: read(files.dev) for domain, files in domains.items()}
    test = {domain: read(files.test) for domain, files in domains.items() if files.test}
    vectors = spec.vectors
    if vectors and vectors not in NAMED_VECTORS:
        vectors = str(beside(vectors))
    language = check_language(spec.language) if spec.language else language_in(Path(spec.train[0]).name)
    corpus = Corpus(name, read(spec.train), dev, test, vectors=vectors, language=language)
    if spec.licence:
        return replace(corpus, licences={name: spec.licence})
    dev_files = [file for files in domains.values() for file in files.dev]
    sources = [beside(file) for file in [*spec.train, *dev_files]]
    return replace(corpus, licences=licences_beside(sources), licensed_files=sources)


def read_files(
    train: Path | Sequence[Path], dev: Path | None, test: Path | None, encoding: str, unit: Unit = Unit.PASSAGE
) -> Corpus:
    """A corpus named after its first training file, with the one domain `custom`."""
    files = list(train) if isinstance(train, Sequence) else [train]
    sentences = [sentence for file in files for sentence in read_gold(file, encoding)]
    training, held_out = (sentences, read_gold(dev, encoding)) if dev else hold_out(sentences, files[0], unit)
    sources = [*files, dev] if dev else files  # Cross-validation learns from the dev file too.
    return Corpus(
        name=name_after(files[0]),
        train=training,
        dev={"custom": held_out},
        test={"custom": read_gold(test, encoding)} if test else {},
        licences=licences_beside(sources),
        licensed_files=sources,
        language=language_in(name_after(files[0])),
        undivided=[] if dev else sentences,
    )


def name_after(training_file: Path) -> str:
    """The name of a corpus that is given by its files."""
    return slug(training_file.name.partition(".")[0])
