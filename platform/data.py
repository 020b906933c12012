"""`python -m platform.data`: fetch, list and check corpora and vectors."""

from pathlib import Path
from typing import Annotated

import typer

from arcsweep.annotation.sentence import Sentence
from arcsweep.conllu import read_gold, to_treebank
from arcsweep.corpora.published import CORPORA, GLOVE, files_of
from arcsweep.corpora.ud import fetch_treebank, treebank_names
from arcsweep.errors import unknown_name
from arcsweep.files.text import DEFAULT_ENCODING
from arcsweep.sentiment.sst import read_sst
from arcsweep.treebank import NO_HEAD
from platform.cli import DEFAULT_HOME, DataOption, EncodingOption, HomeOption, new_app, print_table, reporting
from platform.store.home import Home, read_corpus

app = new_app("Fetch, list and check corpora and vectors.")


@app.command("list")
@reporting
def list_files(data: DataOption = None, home: HomeOption = DEFAULT_HOME) -> None:
    """Show where each published file is."""
    store = Home.at(home).store(data)
    files = [(name, file) for name in CORPORA for file in files_of(name)] + [("glove", GLOVE)]
    print_table(
        ["Name", "File", "Where"], [[name, file.name, store.find(file) or "not fetched"] for name, file in files]
    )


@app.command()
@reporting
def fetch(
    corpus: Annotated[str, typer.Option(help="gum-ewt, ewt, or UD treebanks as ud:NAME,NAME.")] = "gum-ewt",
    sentiment: Annotated[bool, typer.Option("--sentiment", help="Also the Stanford Sentiment Treebank.")] = False,
    data: DataOption = None,
    home: HomeOption = DEFAULT_HOME,
) -> None:
    """Download what a corpus and its vectors lack, so that sweeps need no network."""
    if not (treebanks := treebank_names(corpus)) and corpus not in CORPORA:
        raise unknown_name("corpus", corpus, CORPORA)
    store = Home.at(home).store(data)
    for name in treebanks:
        print(fetch_treebank(name, store))
    is_english = any(name.lower().startswith("english-") for name in treebanks)
    for file in [GLOVE] * is_english if treebanks else [*files_of(corpus), GLOVE]:
        print(store.fetch(file))
    if sentiment:
        print(f"{sum(map(len, read_sst(store).values())):,} rated sentences")


@app.command()
@reporting
def check(
    files: Annotated[list[Path] | None, typer.Argument(help="Treebank files, in place of a corpus.")] = None,
    corpus: Annotated[str, typer.Option(help="gum-ewt, ewt, sample, ud:NAME, or a corpus's YAML file.")] = "gum-ewt",
    vectors: Annotated[str | None, typer.Option(help="A vector file, or `glove`. Default: the corpus's own.")] = None,
    encoding: EncodingOption = DEFAULT_ENCODING,
    data: DataOption = None,
    home: HomeOption = DEFAULT_HOME,
) -> None:
    """Read data as a sweep would, and show its size and how much of it the vectors cover."""
    place = Home.at(home)
    store = place.store(data)
    parts: dict[str, list[Sentence]] = {str(file): read_gold(file, encoding) for file in files or []}
    if not files:
        whole = read_corpus(corpus, store, encoding)
        whole.check()
        splits = {"dev": whole.dev, "test": whole.test}
        parts = {"train": whole.train} | {
            f"{name} {split}": part for split in splits for name, part in splits[split].items()
        }
        vectors = vectors or whole.vectors
    table, rows = place.vectors(vectors or "none", store, encoding), []
    for name, sentences in parts.items():
        bank = to_treebank(sentences)
        table.check_coverage(bank.forms, name)
        covered = f"{table.coverage(bank.forms):.1%}" if table.keys else ""
        rows.append([name, len(bank), len(bank.heads), (bank.heads == NO_HEAD).sum(), covered])
    print_table(["Part", "Sentences", "Words", "Without a head", "With a vector"], rows)
    if table.keys:
        print(f"Vectors: {len(table.keys):,} keys of {table.dim} dimensions.")


if __name__ == "__main__":
    app()
