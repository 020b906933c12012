"""`python -m platform.data`: fetch, list and check corpora and vectors."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from arcsweep.annotation.sentence import Sentence
from arcsweep.conllu import read_gold, to_treebank
from arcsweep.corpora import Corpus
from arcsweep.corpora.piece_vectors import EncoderFiles, EncoderUnavailable
from arcsweep.corpora.published import CORPORA, GLOVE, files_of
from arcsweep.corpora.ud import fetch_treebank, treebank_names
from arcsweep.errors import unknown_name
from arcsweep.files.text import DEFAULT_ENCODING
from arcsweep.results.tables import Cell, Table
from arcsweep.sentiment.sst import read_sst
from arcsweep.treebank import NO_HEAD
from arcsweep.vectors import Vectors
from platform.cli import DEFAULT_HOME, DataOption, EncodingOption, HomeOption, new_app, reporting
from platform.store.home import Home, read_corpus

_VECTORS_HELP = "A vector file, `glove` or `pieces`. Default: the corpus's own."

log = logging.getLogger(__name__)
app = new_app("Fetch, list and check corpora and vectors.")


@app.command("list")
@reporting
def list_files(data: DataOption = None, home: HomeOption = DEFAULT_HOME) -> None:
    """Show where each published file is."""
    store = Home.at(home).store(data)
    files = [(name, file) for name in CORPORA for file in files_of(name)]
    files.append(("glove", GLOVE))
    rows = [[name, file.name, str(store.find(file) or "not fetched")] for name, file in files]
    Table(["Name", "File", "Where"], rows).print()


@app.command()
@reporting
def fetch(
    corpus: Annotated[str, typer.Option(help="gum-ewt, ewt, or UD treebanks as ud:NAME,NAME.")] = "gum-ewt",
    sentiment: Annotated[bool, typer.Option("--sentiment", help="Also the Stanford Sentiment Treebank.")] = False,
    data: DataOption = None,
    home: HomeOption = DEFAULT_HOME,
) -> None:
    """Download what a corpus and its vectors lack, so that sweeps need no network."""
    treebanks = treebank_names(corpus)
    if not treebanks and corpus not in CORPORA:
        raise unknown_name("corpus", corpus, CORPORA)
    store = Home.at(home).store(data)
    if treebanks:
        for name in treebanks:
            print(fetch_treebank(name, store))
        is_english = [name.lower().startswith("english-") for name in treebanks]
        if any(is_english):
            print(store.fetch(GLOVE))
        if not all(is_english):
            _fetch_encoder()
    else:
        for file in [*files_of(corpus), GLOVE]:
            print(store.fetch(file))
    if sentiment:
        count = sum(len(split) for split in read_sst(store).values())
        print(f"{count:,} rated sentences")


def _fetch_encoder() -> None:
    """Download the encoder that vectors are made from. A sweep can do without it, so a failure is only a warning."""
    try:
        print(EncoderFiles.fetch().weights)
    except EncoderUnavailable as error:
        log.warning("Sweeps will have no word vectors: %s", error)


@app.command()
@reporting
def check(
    files: Annotated[list[Path] | None, typer.Argument(help="Treebank files, in place of a corpus.")] = None,
    corpus: Annotated[str, typer.Option(help="gum-ewt, ewt, sample, ud:NAME, or a corpus's YAML file.")] = "gum-ewt",
    vectors: Annotated[str | None, typer.Option(help=_VECTORS_HELP)] = None,
    encoding: EncodingOption = DEFAULT_ENCODING,
    data: DataOption = None,
    home: HomeOption = DEFAULT_HOME,
) -> None:
    """Read data as a sweep would, and show its size and how much of it the vectors cover."""
    home_folder = Home.at(home)
    store = home_folder.store(data)
    if files:
        parts = {str(file): read_gold(file, encoding) for file in files}
    else:
        whole_corpus = read_corpus(corpus, store, encoding)
        whole_corpus.check()
        parts = _parts_of(whole_corpus)
        vectors = vectors or whole_corpus.vectors
    training = next(iter(parts.values()))
    word_vectors = home_folder.vectors(vectors or "none", store, encoding, training)
    rows = [_checked_row(name, sentences, word_vectors) for name, sentences in parts.items()]
    Table(["Part", "Sentences", "Words", "Without a head", "With a vector"], rows).print()
    if word_vectors.keys:
        print(f"Vectors: {word_vectors.describe()}.")


def _parts_of(corpus: Corpus) -> dict[str, list[Sentence]]:
    """Return the training sentences, then each domain's dev set, then each domain's test set, by their titles."""
    parts = {"train": corpus.train}
    parts |= {f"{domain} dev": sentences for domain, sentences in corpus.dev.items()}
    parts |= {f"{domain} test": sentences for domain, sentences in corpus.test.items()}
    return parts


def _checked_row(name: str, sentences: list[Sentence], vectors: Vectors) -> list[Cell]:
    """Check that the vectors cover enough of one part's words, and return that part's row of the table."""
    bank = to_treebank(sentences)
    vectors.check_coverage(bank.forms, name)
    headless = int((bank.heads == NO_HEAD).sum())
    coverage = f"{vectors.coverage(bank.forms):.1%}" if vectors.keys else ""
    return [name, len(bank), len(bank.heads), headless, coverage]


if __name__ == "__main__":
    app()
