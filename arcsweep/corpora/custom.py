"""A user's own corpus, described by a YAML file or by its training, dev and test files."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field

from arcsweep.annotation.sentence import Sentence
from arcsweep.config import Config
from arcsweep.conllu import read_gold
from arcsweep.corpora import SOURCE, Corpus
from arcsweep.corpora.licence_files import licences_beside
from arcsweep.corpora.names import check_language, check_name, language_in, slug
from arcsweep.corpora.splits import Unit, hold_out
from arcsweep.errors import InputError
from arcsweep.files.paths import expanded
from arcsweep.files.yaml_files import read_yaml

NAMED_VECTORS = ("glove", "pieces", "sample", "none")


def _as_list(given: object) -> object:
    if given is None:
        return []
    return given if isinstance(given, list) else [given]


_FileList = Annotated[list[str], BeforeValidator(_as_list)]  # In YAML, a single file needs no list around it.


class _DomainFiles(Config):
    """The keys of one domain in a corpus's YAML file."""

    dev: _FileList = Field(min_length=1)
    test: _FileList = []


class _CorpusFile(Config):
    """The keys of a corpus's YAML file."""

    model_config = ConfigDict(coerce_numbers_to_str=True)  # A name may be a year.

    name: str | None = None
    train: _FileList = Field(min_length=1)
    domains: dict[str, object] = Field(min_length=1)
    vectors: str | None = None
    language: str | None = None
    licence: str | None = None
    encoding: str | None = None  # The encoding of the treebanks, where it differs from that of this file.


def read_described(path: Path, encoding: str) -> Corpus:
    """Read the corpus that a YAML file describes.

    Args:
        path: The YAML file. Paths in it are relative to it. A domain called `source` is the training corpus's own.
        encoding: The encoding of that file, and of the treebanks unless the file names another.
    """
    described = _CorpusFile.check(read_yaml(path, encoding), path)
    domains = _checked_domains(described, path)
    name = check_name("corpus", described.name or slug(path.stem))

    def read(files: list[str]) -> list[Sentence]:
        return _read_all([_beside(path, file) for file in files], described.encoding or encoding)

    dev = {domain: read(files.dev) for domain, files in domains.items()}
    test = {domain: read(files.test) for domain, files in domains.items() if files.test}
    vectors = described.vectors
    if vectors and vectors not in NAMED_VECTORS:
        vectors = str(_beside(path, vectors))
    language = check_language(described.language) if described.language else language_in(Path(described.train[0]).name)
    corpus = Corpus(name, read(described.train), dev, test, vectors=vectors, language=language)

    if described.licence:
        return replace(corpus, licences={name: described.licence})
    dev_files = [file for files in domains.values() for file in files.dev]
    sources = [_beside(path, file) for file in [*described.train, *dev_files]]
    return replace(corpus, licences=licences_beside(sources), licensed_files=sources)


def _checked_domains(described: _CorpusFile, path: Path) -> dict[str, _DomainFiles]:
    domains = {}
    for name, files in described.domains.items():
        check_name("domain", name)
        domains[name] = _DomainFiles.check(files, f"{path}: {name}")
    if any(name.lower() == "all" for name in domains) or list(domains) == [SOURCE]:
        raise InputError(f"{path}: `all` cannot name a domain, and there must be one besides `{SOURCE}`.")
    return domains


def _beside(description: Path, file: str) -> Path:
    return description.parent / expanded(file)


def _read_all(files: Iterable[Path], encoding: str) -> list[Sentence]:
    return [sentence for file in files for sentence in read_gold(file, encoding)]


def read_files(
    train: Path | Sequence[Path], dev: Path | None, test: Path | None, encoding: str, unit: Unit = Unit.PASSAGE
) -> Corpus:
    """Read a corpus with the one domain `custom`, and name it after its first training file.

    Args:
        train: One treebank file, or several.
        dev: A treebank file. Without one, about a tenth of the training sentences are held out.
        test: A treebank file, if there is one.
        encoding: The encoding of all those files.
        unit: What is held out whole, if there is no dev file.
    """
    training_files = list(train) if isinstance(train, Sequence) else [train]
    name = name_after(training_files[0])
    sentences = _read_all(training_files, encoding)
    if dev:
        training = sentences
        held_out = read_gold(dev, encoding)
        sources = [*training_files, dev]  # Cross-validation learns from the dev file too.
    else:
        training, held_out = hold_out(sentences, training_files[0], unit)
        sources = training_files
    return Corpus(
        name=name,
        train=training,
        dev={"custom": held_out},
        test={"custom": read_gold(test, encoding)} if test else {},
        licences=licences_beside(sources),
        licensed_files=sources,
        language=language_in(name),
        undivided=[] if dev else sentences,
    )


def name_after(training_file: Path) -> str:
    """Return the name of a corpus that is given by its files: the first one's name, without any suffix."""
    return slug(training_file.name.partition(".")[0])
