"""What the vectors `pieces` gain a default compact parser in each language, and what they cost in speed and size.

    python -m benchmarks.static_vectors [--corpus ud:NAME,NAME] [--data FOLDER] [--keep FOLDER]

Each treebank gets one fit without the vectors and one with them, which is also given the default mapper. Scores are
from gold tokens, with punctuation. The speeds are of tagging and parsing the test set, in CPU time, taken in turn.
"""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple, cast

import typer
from threadpoolctl import threadpool_limits

import arcsweep
from arcsweep.annotation.seen import Seen
from arcsweep.conllu import to_treebank
from arcsweep.corpora import Corpus
from arcsweep.corpora.piece_vectors import PIECES
from arcsweep.corpora.ud import read_treebank, treebank_names
from arcsweep.evaluation.scoring import Convention, tally
from arcsweep.evaluation.speed import seconds_a_word
from arcsweep.family import Training, find_family
from arcsweep.grammar import Grammar
from arcsweep.grammar.rules import TreeRules
from arcsweep.mapper.config import THRESHOLDS, MapperConfig
from arcsweep.mapper.mappable import Mappable
from arcsweep.model import Model
from arcsweep.model.manifest import Manifest
from arcsweep.model.saving import save_model
from arcsweep.results.tables import Cell, Table
from arcsweep.tokeniser.training import fit_tokeniser
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors
from platform.cli import DEFAULT_HOME, DataOption, HomeOption, new_app, reporting
from platform.store.home import Home
from trainables.sizes import megabytes_in

SUITE = "ud:French-Sequoia,Turkish-IMST,Wolof-WTB,Afrikaans-AfriBooms,Vietnamese-VTB,Thai-TUD,Marathi-UFAL"
FAMILY = "compact"
TIMING_ROUNDS = 5
ROUND_SECONDS = 0.3

app = new_app()


class ComparedFolders(NamedTuple):
    """The folders of one treebank's three models."""

    without: Path
    with_vectors: Path
    mapped: Path


@app.command()
@reporting
def main(
    corpus: Annotated[str, typer.Option(help="UD treebanks, as ud:NAME,NAME.")] = SUITE,
    keep: Annotated[Path | None, typer.Option(help="Keep the models here, and fit only those that it lacks.")] = None,
    data: DataOption = None,
    home: HomeOption = DEFAULT_HOME,
) -> None:
    home_folder = Home.at(home)
    store = home_folder.store(data)
    score_rows: list[list[Cell]] = []
    cost_rows: list[list[Cell]] = []
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        for name in treebank_names(corpus):
            treebank = read_treebank(name, store)
            folders = ComparedFolders(*(Path(keep or scratch, name, kind) for kind in ComparedFolders._fields))
            if not all(folder.exists() for folder in folders):
                _fit_models(treebank, home_folder.vectors(PIECES, store, training=treebank.train), folders)
            models = [arcsweep.load(folder) for folder in folders]
            (dev,) = map(to_treebank, treebank.dev.values())
            (test,) = map(to_treebank, treebank.test.values())
            score_rows.append([name, "dev", *_score_cells(models, dev)])
            score_rows.append([name, "test", *_score_cells(models, test)])
            cost_rows.append([name, *_speed_cells(models, test), *map(megabytes_in, folders)])
    score_headings = ["UPOS", "with vectors", "LAS", "with vectors", "Gain", "LAS with a mapper too"]
    Table(["Treebank", "Set", *score_headings], score_rows).print()
    speed_headings = ["Words a second", "% with vectors", "% with a mapper"]
    Table(["Treebank", *speed_headings, "MB", "with vectors", "with a mapper"], cost_rows).print()


def _fit_models(corpus: Corpus, vectors: Vectors, folders: ComparedFolders) -> None:
    """Train and save the three models, with all the parts that a sweep would give them."""
    trees = to_treebank(corpus.train)
    tokeniser = fit_tokeniser(corpus.train)
    family = find_family(FAMILY)

    def fit(table: Vectors) -> Model:
        for epoch in family.fit(family.config_type(), Training(trees, table)):
            parser = epoch.parser
        seen = Seen().including(trees)
        return Model(Manifest(family=FAMILY), table, tokeniser, None, parser, seen, Grammar(TreeRules.of(trees)))

    save_model(fit(Vectors.none()), folders.without)
    model = fit(vectors)
    save_model(model, folders.with_vectors)
    mapped = cast(Mappable, model.parser).fit_mapper(MapperConfig.model_validate({}), THRESHOLDS["t3"], 0, "cpu")
    save_model(replace(model, parser=mapped), folders.mapped)


def _score_cells(models: list[Model], gold: Treebank) -> list[float]:
    without, with_vectors, mapped = (
        tally(gold, model.annotator.annotate(gold)[0], Convention.CONLL18).scores("upos") for model in models
    )
    gain = with_vectors["las"] - without["las"]
    return [without["upos"], with_vectors["upos"], without["las"], with_vectors["las"], gain, mapped["las"]]


def _speed_cells(models: list[Model], bank: Treebank) -> list[int]:
    """Return the first model's words a second, and then each other's speed as a percentage of that."""
    rounds = [
        [seconds_a_word(model.annotator.annotate, bank, ROUND_SECONDS) for model in models]
        for _ in range(TIMING_ROUNDS)
    ]
    without, *others = map(min, zip(*rounds, strict=True))
    return [round(1 / without), *(round(100 * without / seconds) for seconds in others)]


if __name__ == "__main__":
    app()
