"""Two simulations of an annotator's work, with the low-rank parser and gold tags, since they need many fits.

python -m benchmarks.little_data estimates TRAIN.conllu TEST.conllu
python -m benchmarks.little_data picks TRAIN.conllu TEST.conllu
"""

from pathlib import Path
from statistics import fmean

import numpy as np

from arcsweep.annotation.passages import find_passages
from arcsweep.annotation.sentence import Sentence
from arcsweep.conllu import read_gold, to_treebank
from arcsweep.corpora.folds import folds_in
from arcsweep.corpora.splits import Unit, deal_folds, hold_out
from arcsweep.evaluation.scoring import Tally, pool, tally
from arcsweep.family import Parser, Training, find_family
from arcsweep.model.arcs import parse_tagged
from arcsweep.pipeline.completion import Completed
from arcsweep.pipeline.picking import pick
from arcsweep.results.tables import Table
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors
from platform.cli import new_app
from platform.sweep.spec.corpora import FOLDS

app = new_app(__doc__)


def _fit(bank: Treebank) -> Parser:
    family = find_family("lowrank")
    *_, last = family.fit(family.config_type(), Training(bank, Vectors.none()))
    return last.parser


def _tally(parser: Parser, gold: Treebank) -> Tally:
    return tally(gold, parse_tagged(parser, gold)[0])


def first_of_shuffled_passages(sentences: list[Sentence], count: int, seed: int) -> list[Sentence]:
    """So many sentences, taken a passage at a time, as an annotator would."""
    passages = find_passages(sentences)
    ranks = np.random.default_rng(seed).permutation(passages[-1] + 1)[passages]
    return [sentences[index] for index in np.sort(np.argsort(ranks, kind="stable")[:count])]


@app.command()
def estimates(train: Path, test: Path, sentences: int = 300, subsets: int = 10) -> None:
    """How near a held-out tenth and cross-validation come to the test LAS of the model that each would ship."""
    whole, gold = read_gold(train), to_treebank(read_gold(test))
    found: dict[str, list[tuple[float, float]]] = {"A held-out tenth": [], "Cross-validation": []}
    for seed in range(subsets):
        subset = first_of_shuffled_passages(whole, sentences, seed)
        training, dev = hold_out(subset, train)
        parser = _fit(to_treebank(training))
        tenth = _tally(parser, to_treebank(dev))
        error = tenth.scores()["las"] - _tally(parser, gold).scores()["las"]
        found["A held-out tenth"].append((error, tenth.margins()["las"]))

        dealt, fold_of = deal_folds(subset, FOLDS, Unit.PASSAGE)
        bank = to_treebank(dealt)
        folds = folds_in(bank, fold_of)
        parts = []
        for fold in np.unique(folds):
            parser = _fit(bank.select(np.flatnonzero(folds != fold)))
            parts.append(_tally(parser, bank.select(np.flatnonzero(folds == fold))))
        error = pool(parts).scores()["las"] - _tally(_fit(bank), gold).scores()["las"]
        found["Cross-validation"].append((error, pool(parts).margins()["las"]))
    rows = []
    for name, pairs in found.items():
        errors, widths = np.array(pairs).T
        figures = f"{np.abs(errors).mean():.2f}", f"{errors.mean():+.2f}", f"± {widths.mean():.2f}"
        rows.append([name, *figures, f"{(np.abs(errors) <= widths).sum()} of {subsets}"])
    Table(["Estimate", "Mean distance", "Mean error", "Mean interval", "It holds the test LAS"], rows).print()


def _picked(parser: Parser, bank: Treebank, left: list[int], count: int) -> list[int]:
    given = bank.select(np.array(left))
    chances = given.split(parse_tagged(parser, given)[1].confidence.tolist())
    sentences = (
        Completed(str(index), sure, words=words, predicted=range(len(words)))
        for index, sure, words in zip(left, chances, given.split(given.forms.tolist()), strict=True)
    )
    return [int(sentence.text.split()[-1]) for sentence in pick(sentences, count)]


@app.command()
def picks(train: Path, test: Path, start: int = 100, step: int = 100, rounds: int = 4, seeds: int = 3) -> None:
    """Test LAS as picked sentences are added, beside random ones with as many words."""
    bank, gold = (to_treebank(read_gold(path)) for path in (train, test))
    runs = []
    for seed in range(seeds):
        order, run = np.random.default_rng(seed).permutation(len(bank)), []
        chosen = order[:start].tolist()
        parser = _fit(bank.select(np.sort(chosen)))
        for _ in range(rounds):
            chosen += _picked(parser, bank, sorted(set(range(len(bank))) - set(chosen)), step)
            parser, words = _fit(bank.select(np.sort(chosen))), bank.lengths[chosen].sum()
            rival = _fit(bank.select(np.sort(order[: 1 + np.cumsum(bank.lengths[order]).searchsorted(words)])))
            run.append([len(chosen), words, *(_tally(fitted, gold).scores()["las"] for fitted in (parser, rival))])
        runs.append(run)
    means = [[fmean(column) for column in zip(*points, strict=True)] for points in zip(*runs, strict=True)]
    rows = [[f"{count:.0f}", f"{words:,.0f}", f"{ours:.2f}", f"{theirs:.2f}"] for count, words, ours, theirs in means]
    Table(["Sentences", "Words", "Picked", "Random"], rows).print()


if __name__ == "__main__":
    app()
