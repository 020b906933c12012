"""`python -m platform.models`: list, export, promote, roll back and prune registered models."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

from arcsweep.errors import InputError, unknown_name
from arcsweep.family import WordMapping
from arcsweep.files.vector_files import write_vectors
from arcsweep.files.writing import replacing
from arcsweep.model.manifest import Manifest
from arcsweep.treebank import CHUNK_WORDS
from platform.card import CARD_FILE, model_card
from platform.cli import (
    DEFAULT_HOME,
    NO_ROOM,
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
_SPLITS = "dev", "test"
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
    registry, rows, is_mixed = _open(home, tracking_uri), [], False
    for model in registry.models(corpus).values():
        versions = registry.versions(model.name)
        sets = [_numbered([one.tags.get(f"{split}_set") for one in versions]) for split in _SPLITS]
        for version, *numbers in zip(versions, *sets, strict=True):
            aliases = sorted(alias for alias, number in model.aliases.items() if str(number) == str(version.version))
            marks = (f" ({mark})" for key, mark in _MARKS.items() if version.tags.get(key) == "true")
            family = version.tags.get("family", "") + "".join(marks)
            cells = [
                cell for split, n in zip(_SPLITS, numbers, strict=True) for cell in _scores(version.tags, split, n)
            ]
            rows.append([f"models:/{model.name}/{version.version}", ", ".join(aliases), family, *cells])
        is_mixed |= len(versions) > 1 and (set(sets[0]) != {"1"} or "2" in sets[1])
    names = [f"{split.title()} {name}" for split in _SPLITS for name in ("set", "sentences", "UAS", "LAS")]
    print_table(["Model", "Aliases", "Family", *names], rows)
    print("\n± is a 95% interval.")
    if is_mixed:
        print(
            "Some of a model's scores are from different sentences. Compare only those whose sets have one number, "
            "and none marked ?.\nA sweep compares its winner with the champion on the same sentences."
        )


def _numbered(hashes: list[str | None]) -> list[str]:
    """Earlier releases did not record which sentences a version was scored on."""
    known = list(dict.fromkeys(filter(None, hashes)))
    return [str(known.index(one) + 1) if one else "?" for one in hashes]


def _scores(tags: dict[str, str], split: str, number: str) -> list[str]:
    names = f"{split}_uas", f"{split}_las"
    scores = [" ± ".join(filter(None, [tags.get(name), tags.get(f"{name}_margin")])) for name in names]
    return [number * any(scores), tags.get(f"{split}_sentences", ""), *scores]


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
    """Copy a model into a folder that Arcsweep can load with no other file, and describe it in MODEL_CARD.md."""
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} exists already. Name a new or empty folder.")
    registry = _open(home, tracking_uri, alias)
    uri = f"models:/{registry.find(corpus, domain).name}" + (f"@{alias}" if version is None else f"/{version}")
    found = registry.resolve(uri)
    registry.load(found)  # A damaged model is not handed on.
    with _writing(out), replacing(out.resolve()) as partial:
        _copy_folder(registry.folder(found), partial)
        manifest = Manifest.model_validate_json((partial / "manifest.json").read_bytes())
        card = model_card(manifest, int(found.version), partial.name, _speed(registry, found.run_id))
        (partial / CARD_FILE).write_text(card, encoding="utf-8", errors="replace")
    print(f"Exported {uri} to {out}.")


def _copy_folder(source: Path, target: Path) -> None:
    """Copy file by file, because `shutil.copytree` gathers its errors as text, and so hides a full disk."""
    for path in filter(Path.is_file, source.rglob("*")):
        copy = target / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


@contextmanager
def _writing(out: Path) -> Iterator[None]:
    """Report a failure to write by the name that the user gave, and not by a temporary one."""
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM:
            raise OSError(error.errno, error.strerror, str(out)) from None
        raise InputError(f"{out} cannot be written: {error.strerror}. Name another place.") from None


def _speed(registry: "Registry", run_id: str | None) -> float | None:
    """Earlier releases did not time their trials, and a run can be deleted while its model is kept."""
    from platform.store.tracking import search_runs

    runs = search_runs(registry.client, registry.experiment, f"run_id = '{run_id}'")
    return next((run.data.metrics.get("words_per_second") for run in runs), None)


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
    with _writing(out):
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
    """Delete old versions and their files.

    A version stays if it has an alias, if a rollback would return to it, if a sweep has it as --from or --teacher,
    or if a server serves it in place of a newer one.
    What killed sweeps left half-registered, and their temporary folders, are deleted too.
    """
    registry = _open(home, tracking_uri)
    if count := registry.reclaim():
        print(f"Deleted the files of {count} model{'s' * (count > 1)} that a killed sweep never registered.")
    for model in registry.models(corpus).values():
        held = set(map(str, model.aliases.values()))
        spare = [version for version in reversed(registry.versions(model.name)) if str(version.version) not in held]
        reasons = registry.reasons_to_keep(model)
        for version in spare[keep:]:
            if reason := reasons.get(str(version.version)):
                print(f"Kept models:/{model.name}/{version.version}, because {reason}.")
            else:
                registry.delete(version)
                print(f"Deleted models:/{model.name}/{version.version}.")


if __name__ == "__main__":
    app()
