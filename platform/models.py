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
from arcsweep.evaluation.metrics import metrics_in, title_of
from arcsweep.family import WordMapping
from arcsweep.files.vector_files import write_vectors
from arcsweep.files.writing import replacing
from arcsweep.results.tables import Table
from arcsweep.treebank import CHUNK_WORDS, Floats
from platform.card import CARD_FILE, model_card
from platform.cli import (
    DEFAULT_HOME,
    NO_ROOM,
    AliasOption,
    CorpusOption,
    HomeOption,
    TrackingOption,
    new_app,
    reporting,
)
from platform.store.home import Home
from platform.store.version_tags import FRONT_TAG, SIZE_TAG, SPEED_TAG

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion, RegisteredModel

    from platform.store.registry import Registry

# The notes that `list` adds to a version's family, by the tags that call for them.
_FAMILY_NOTES = {"synthetic": "synthetic", "gold_tags": "gold tags", "model_labelled": "with model-labelled trees"}
_SPLITS = ("dev", "test")
_ON_FRONT = "*"
_UNKNOWN_SET = "?"  # This stands for the number of a set of sentences that was not recorded.

DomainOption = Annotated[str | None, typer.Option(help="The model's domain.")]

app = new_app("List, export, promote, roll back and prune registered models.")


def _open_registry(home: Path, tracking_uri: str | None, alias: str = "champion") -> "Registry":
    """Open the registry, after checking that `alias` is one that it knows."""
    from platform.store.registry import ALIASES, Registry  # MLflow loads slowly.

    if alias not in ALIASES:
        raise unknown_name("alias", alias, ALIASES)
    return Registry.open(Home.at(home), tracking_uri)


@app.command("list")
@reporting
def list_versions(
    corpus: CorpusOption = None, home: HomeOption = DEFAULT_HOME, tracking_uri: TrackingOption = None
) -> None:
    """Show every version of a corpus's models, with its aliases, speed, size and scores."""
    registry = _open_registry(home, tracking_uri)
    models = registry.models(corpus).values()
    versions_by_name = {model.name: registry.versions(model.name) for model in models}
    every_version = [version for versions in versions_by_name.values() for version in versions]
    metrics = _metrics_of(every_version)
    rows = []
    are_comparable = True
    for model in models:
        versions = versions_by_name[model.name]
        set_numbers = {split: _set_numbers(versions, split) for split in _SPLITS}
        for index, version in enumerate(versions):
            row = [f"models:/{model.name}/{version.version}", _aliases_cell(model, version), _family_cell(version)]
            row += _cost_cells(version)
            for split in _SPLITS:
                row += _score_cells(version, split, set_numbers[split][index], metrics)
            rows.append(row)
        if not _have_same_sets(set_numbers["dev"], set_numbers["test"]):
            are_comparable = False

    titles = ["set", "sentences", *map(title_of, metrics)]
    score_headings = [f"{split.title()} {title}" for split in _SPLITS for title in titles]
    Table(["Model", "Aliases", "Family", "Front", "Words a second", "Megabytes", *score_headings], rows).print()
    print("\nUAS and LAS leave out punctuation, and ± is a 95% interval.")
    if any(FRONT_TAG in version.tags for version in every_version):
        print(
            f"{_ON_FRONT} marks the front of a version's own sweep: the winner, and the best faster or smaller models."
        )
    if not are_comparable:
        print(
            "Some of a model's scores are from different sentences. Compare only those whose sets have one number, "
            "and none marked ?.\nA sweep compares its winner with the champion on the same sentences."
        )


def _metrics_of(versions: list["ModelVersion"]) -> list[str]:
    """Return UAS and LAS, and any other metric that a version was chosen by. Only those have intervals."""
    tags = {tag for version in versions for tag in version.tags if tag.endswith("_margin")}
    return metrics_in({tag.removeprefix("dev_").removesuffix("_margin") for tag in tags})


def _set_numbers(versions: list["ModelVersion"], split: str) -> list[str]:
    """Return the number, from 1, of the set of sentences that each version was scored on. Equal sets share one."""
    hashes = [version.tags.get(f"{split}_set") for version in versions]
    distinct = list(dict.fromkeys(set_hash for set_hash in hashes if set_hash))
    return [str(distinct.index(set_hash) + 1) if set_hash else _UNKNOWN_SET for set_hash in hashes]


def _have_same_sets(dev_numbers: list[str], test_numbers: list[str]) -> bool:
    """Return whether one model's versions can be compared. A version may lack a test set, but not a dev set."""
    if len(dev_numbers) <= 1:
        return True
    return set(dev_numbers) == {"1"} and set(test_numbers) <= {"1", _UNKNOWN_SET}


def _aliases_cell(model: "RegisteredModel", version: "ModelVersion") -> str:
    aliases = [alias for alias, number in model.aliases.items() if str(number) == str(version.version)]
    return ", ".join(sorted(aliases))


def _family_cell(version: "ModelVersion") -> str:
    family: str = version.tags.get("family", "")
    notes = [f" ({note})" for tag, note in _FAMILY_NOTES.items() if version.tags.get(tag) == "true"]
    return family + "".join(notes)


def _cost_cells(version: "ModelVersion") -> list[str]:
    """Return three cells: its mark if it is on a front, its speed and its size."""
    tags = version.tags
    speed = f"{int(tags[SPEED_TAG]):,}" if SPEED_TAG in tags else ""
    return [_ON_FRONT if FRONT_TAG in tags else "", speed, tags.get(SIZE_TAG, "")]


def _score_cells(version: "ModelVersion", split: str, set_number: str, metrics: list[str]) -> list[str]:
    """Return one split's cells: the number of its set, its count of sentences, and its scores by these metrics."""
    scores = []
    for metric in metrics:
        figures = [version.tags.get(f"{split}_{metric}"), version.tags.get(f"{split}_{metric}_margin")]
        scores.append(" ± ".join(figure for figure in figures if figure))
    sentences = version.tags.get(f"{split}_sentences", "")
    return [set_number if any(scores) else "", sentences, *scores]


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
    registry = _open_registry(home, tracking_uri, alias)
    name = registry.find(corpus, domain).name
    uri = f"models:/{name}@{alias}" if version is None else f"models:/{name}/{version}"
    _export_version(registry, registry.resolve(uri), out)
    print(f"Exported {uri} to {out}.")


def _export_version(registry: "Registry", version: "ModelVersion", out: Path) -> None:
    """Copy a version's folder to `out`, whole or not at all, and add its card."""
    model = registry.load(version)  # Loading it first keeps a damaged model from being handed on.
    speed = _measured_speed(registry, version.run_id)
    with _reporting_failure_as(out), replacing(out.resolve()) as unfinished:
        _copy_folder(registry.folder(version), unfinished)
        card = model_card(model.manifest, int(version.version), unfinished.name, speed)
        (unfinished / CARD_FILE).write_text(card, encoding="utf-8", errors="replace")


def _copy_folder(source: Path, target: Path) -> None:
    """Copy file by file, because `shutil.copytree` gathers its errors as text, and so hides a full disk."""
    for path in filter(Path.is_file, source.rglob("*")):
        copy = target / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


@contextmanager
def _reporting_failure_as(out: Path) -> Iterator[None]:
    """Report a failure to write by the name that the user gave, and not by a temporary one."""
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM:
            raise OSError(error.errno, error.strerror, str(out)) from None
        raise InputError(f"{out} cannot be written: {error.strerror}. Name another place.") from None


def _measured_speed(registry: "Registry", run_id: str | None) -> float | None:
    """Return the words a second that a trial's run records, or None if it has no such figure or has been deleted."""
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
    registry = _open_registry(home, tracking_uri, alias)
    uri = f"models:/{registry.find(corpus, domain).name}@{alias}"
    model = registry.load(registry.resolve(uri))
    if not isinstance(model.parser, WordMapping):
        raise InputError(f"{uri} is a {model.manifest.family} model, which maps no words. Use --alias best-mapper.")
    words, table = _vectors_seen_by(model.parser, model.vectors.words)
    with _reporting_failure_as(out):
        write_vectors(out, words, table)
    print(f"Wrote {len(words):,} vectors of {uri} to {out}.")


def _vectors_seen_by(parser: WordMapping, pretrained_words: list[str]) -> tuple[list[str], Floats]:
    """Look up a parser's training words and the pretrained words, and leave out those that get the unknown vector.

    Returns:
        The words that remain, and their vectors as an array of (n_words, dim).
    """
    candidates = list(dict.fromkeys([*parser.vocabulary(), *pretrained_words]))
    words: list[str] = []
    tables = []
    for start in range(0, len(candidates), CHUNK_WORDS):
        chunk = candidates[start : start + CHUNK_WORDS]
        table, sources = parser.embed(chunk)
        has_own_vector = sources.map(lambda source: source != "unknown", np.bool_)
        words += compress(chunk, has_own_vector)
        tables.append(table[has_own_vector])
    return words, np.concatenate(tables)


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
    from platform.store.aliases import Aliases

    registry = _open_registry(home, tracking_uri, alias)
    name = registry.find(corpus, domain).name
    Aliases(registry).promote(registry.resolve(f"models:/{name}/{version}"), alias)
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
    from platform.store.aliases import Aliases

    registry = _open_registry(home, tracking_uri, alias)
    name = registry.find(corpus, domain).name
    restored = Aliases(registry).roll_back(name, alias)
    print(f"{name}@{alias} is version {restored.version}.")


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
    from platform.store.pruning import reclaim

    registry = _open_registry(home, tracking_uri)
    if count := reclaim(registry):
        noun = "model" if count == 1 else "models"
        print(f"Deleted the files of {count} {noun} that a killed sweep never registered.")
    for model in registry.models(corpus).values():
        _prune_model(registry, model, keep)


def _prune_model(registry: "Registry", model: "RegisteredModel", keep: int) -> None:
    """Delete a model's versions that have no alias, but for the newest `keep` and those that are still needed."""
    from platform.store.pruning import delete_version, reasons_to_keep

    aliased = {str(number) for number in model.aliases.values()}
    newest_first = reversed(registry.versions(model.name))
    spare = [version for version in newest_first if str(version.version) not in aliased]
    reasons = reasons_to_keep(registry, model)
    for version in spare[keep:]:
        uri = f"models:/{model.name}/{version.version}"
        if reason := reasons.get(str(version.version)):
            print(f"Kept {uri}, because {reason}.")
        else:
            delete_version(registry, version)
            print(f"Deleted {uri}.")


if __name__ == "__main__":
    app()
