"""`python -m platform.models`: list, export, promote, roll back and prune registered models."""

import shutil
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

from arcsweep.errors import InputError, unknown_name
from arcsweep.family import WordMapping
from arcsweep.files import replacing
from arcsweep.treebank import CHUNK_WORDS
from arcsweep.vector_files import write_vectors
from platform.cli import (
    DEFAULT_HOME,
    AliasOption,
    CorpusOption,
    HomeOption,
    TrackingOption,
    new_app,
    print_table,
    reporting,
)
from platform.store.home import Home

if TYPE_CHECKING:
    from platform.store.registry import Registry

_MARKS = {"synthetic": "synthetic", "gold_tags": "gold tags", "model_labelled": "with model-labelled trees"}
DomainOption = Annotated[str | None, typer.Option(help="The model's domain.")]

app = new_app("List, export, promote, roll back and prune registered models.")


def _open(home: Path, tracking_uri: str | None, alias: str = "champion") -> "Registry":
    from platform.store.registry import ALIASES, Registry  # MLflow loads slowly.

    if alias not in ALIASES:
        raise unknown_name("alias", alias, ALIASES)
    return Registry.open(Home.at(home), tracking_uri)


@app.command("list")
@reporting
def list_versions(
    corpus: CorpusOption = None, home: HomeOption = DEFAULT_HOME, tracking_uri: TrackingOption = None
) -> None:
    """Show every version of a corpus's models, with its aliases and scores (punctuation left out)."""
    registry, rows = _open(home, tracking_uri), []
    scores = ("dev_uas", "dev_las", "test_uas", "test_las")
    for model in registry.models(corpus).values():
        for version in registry.versions(model.name):
            aliases = ", ".join(
                sorted(alias for alias, number in model.aliases.items() if str(number) == str(version.version))
            )
            marks = (f" ({mark})" for key, mark in _MARKS.items() if version.tags.get(key) == "true")
            family = version.tags.get("family", "") + "".join(marks)
            rows.append(
                [
                    f"models:/{model.name}/{version.version}",
                    aliases,
                    family,
                    *(version.tags.get(key, "") for key in scores),
                ]
            )
    print_table(["Model", "Aliases", "Family", "Dev UAS", "Dev LAS", "Test UAS", "Test LAS"], rows)


@app.command()
@reporting
def export(
    out: Annotated[Path, typer.Option(help="A new folder, for `arcsweep.load` or `parse --model`.")],
    domain: DomainOption = None,
    alias: AliasOption = "champion",
    version: Annotated[int | None, typer.Option(help="A version's number, in place of an alias.")] = None,
    corpus: CorpusOption = None,
    home: HomeOption = DEFAULT_HOME,
    tracking_uri: TrackingOption = None,
) -> None:
    """Copy a model into a folder that Arcsweep can load with no other file."""
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} exists already. Name a new or empty folder.")
    registry = _open(home, tracking_uri, alias)
    uri = f"models:/{registry.find(corpus, domain).name}" + (f"@{alias}" if version is None else f"/{version}")
    with replacing(out.resolve()) as partial:
        shutil.copytree(registry.folder(registry.resolve(uri)), partial)
    print(f"Exported {uri} to {out}.")


@app.command()
@reporting
def vectors(
    out: Annotated[Path, typer.Option(help="A new file. A name such as vectors.txt.gz compresses it.")],
    domain: DomainOption = None,
    alias: AliasOption = "best-mapper",
    corpus: CorpusOption = None,
    home: HomeOption = DEFAULT_HOME,
    tracking_uri: TrackingOption = None,
) -> None:
    """Write every trained and mapped vector that a parser sees, in word2vec's text format."""
    if out.exists():
        raise InputError(f"{out} exists already. Name a new file.")
    registry = _open(home, tracking_uri, alias)
    uri = f"models:/{registry.find(corpus, domain).name}@{alias}"
    model = registry.load(registry.resolve(uri))
    if not isinstance(model.parser, WordMapping):
        raise InputError(f"{uri} is a {model.manifest.family} model, which maps no words. Use --alias best-mapper.")
    words: list[str] = []
    tables = []
    known = list(dict.fromkeys([*model.parser.vocabulary(), *model.vectors.keys]))
    for start in range(0, len(known), CHUNK_WORDS):
        table, sources = model.parser.embed(chunk := known[start : start + CHUNK_WORDS])
        has_own = sources.map("unknown".__ne__, np.bool_)
        words += compress(chunk, has_own)
        tables.append(table[has_own])
    write_vectors(out, words, np.concatenate(tables))
    print(f"Wrote {len(words):,} vectors of {uri} to {out}.")


@app.command()
@reporting
def promote(
    version: Annotated[int, typer.Option(help="The version's number.")],
    domain: DomainOption = None,
    alias: AliasOption = "champion",
    corpus: CorpusOption = None,
    home: HomeOption = DEFAULT_HOME,
    tracking_uri: TrackingOption = None,
) -> None:
    """Move an alias to a version, whatever its score."""
    registry = _open(home, tracking_uri, alias)
    name = registry.find(corpus, domain).name
    registry.promote(registry.resolve(f"models:/{name}/{version}"), alias)
    print(f"{name}@{alias} is version {version}.")


@app.command()
@reporting
def rollback(
    domain: DomainOption = None,
    alias: AliasOption = "champion",
    corpus: CorpusOption = None,
    home: HomeOption = DEFAULT_HOME,
    tracking_uri: TrackingOption = None,
) -> None:
    """Give an alias back to the version that held it before."""
    registry = _open(home, tracking_uri, alias)
    name = registry.find(corpus, domain).name
    print(f"{name}@{alias} is version {registry.roll_back(name, alias).version}.")


@app.command()
@reporting
def prune(
    keep: Annotated[
        int, typer.Option(min=0, help="How many of each model's newest versions without an alias to keep.")
    ] = 1,
    corpus: CorpusOption = None,
    home: HomeOption = DEFAULT_HOME,
    tracking_uri: TrackingOption = None,
) -> None:
    """Delete old versions and their files. A version with an alias is never deleted.

    What killed sweeps left half-registered, and their temporary folders, are deleted too.
    """
    registry = _open(home, tracking_uri)
    if count := registry.reclaim():
        print(f"Deleted the files of {count} model{'s' * (count > 1)} that a killed sweep never registered.")
    for model in registry.models(corpus).values():
        held = set(map(str, model.aliases.values()))
        spare = [version for version in reversed(registry.versions(model.name)) if str(version.version) not in held]
        for version in spare[keep:]:
            registry.delete(version)
            print(f"Deleted models:/{model.name}/{version.version}.")


if __name__ == "__main__":
    app()
