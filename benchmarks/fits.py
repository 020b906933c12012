"""Trains compact parsers on a sample of a treebank, and adds their learning curves and costs to `recorded/fits.jsonl`.

    python -m benchmarks.fits fr_sequoia-ud-train.conllu --words 3000 --draws 24
    python -m benchmarks.fits fr_sequoia-ud-train.conllu --words 20000 --configs benchmarks/recorded/ladder.yaml

The portfolio is made from that table, and `benchmarks.search` replays it. A fit is scored on sentences of the same file
that are outside its sample, so no dev or test file is read. A fit that the table has is skipped, and several of these
commands may run at once.
"""

import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import optuna
import torch
import typer
from threadpoolctl import threadpool_limits

from arcsweep.conllu import read_gold, to_treebank
from arcsweep.evaluation.scoring import Convention, tally
from arcsweep.family import Training
from arcsweep.files.yaml_files import read_yaml
from arcsweep.model.arcs import parse_tagged
from arcsweep.nn.weights import weights_of
from arcsweep.parsers.graph.compact.config import CompactConfig
from arcsweep.parsers.graph.compact.parser import CompactParser
from arcsweep.parsers.graph.compact.training import train
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors
from benchmarks.recorded_fits import TABLE, CurveStop, RecordedFit, default_space, recorded_fits
from platform.cli import new_app, reporting

DEV_WORDS = 20_000
STOPS = (1 / 9, 1 / 3, 2 / 3, 1)  # The shares of training at which a fit is scored.

app = new_app()


def _samples(bank: Treebank, words: int) -> tuple[Treebank, Treebank]:
    """Return random sentences with so many words, and others to score on."""
    order = np.random.default_rng(0).permutation(len(bank))
    train_end, dev_end = np.searchsorted(np.cumsum(bank.lengths[order]), [words, words + DEV_WORDS])
    return bank.select(np.sort(order[:train_end])), bank.select(np.sort(order[train_end:dev_end]))


def _drawn_configs(count: int) -> list[dict[str, Any]]:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
    return [study.ask(default_space().distributions()).params for _ in range(count)]


def _las(parser: CompactParser, gold: Treebank) -> float:
    parsed, _ = parse_tagged(parser.without_morphology(), gold.words_alone())
    return round(tally(gold, parsed, Convention.CONLL18).scores()["las"], 2)


def _fit(config: CompactConfig, bank: Treebank, dev: Treebank) -> tuple[CompactParser, list[CurveStop]]:
    """Return the trained parser and its curve, whose seconds leave out the scoring."""
    curve: list[CurveStop] = []
    started = time.thread_time()
    for fit in train(config, Training(bank, Vectors.none())):
        if fit.progress < STOPS[len(curve)]:
            continue
        seconds = time.thread_time() - started
        network = fit.parser.network
        parser = CompactParser(
            network.config,
            network.lexicon,
            network.classes,
            network.known_morphology,
            weights_of(network),
            Vectors.none(),
        )
        averaged = replace(parser, weights=fit.parser.averaged_weights())
        scores = {"las": _las(parser, dev), "averaged_las": _las(averaged, dev)}
        curve.append(CurveStop(progress=round(fit.progress, 3), seconds=round(seconds, 1), **scores))
        started = time.thread_time() - seconds
    return parser, curve


@app.command()
@reporting
def main(
    treebank: Path,
    words: Annotated[int, typer.Option(help="The size of the sample to train on.")],
    draws: Annotated[int, typer.Option(help="Fit so many random points of the default space.")] = 0,
    configs: Annotated[Path | None, typer.Option(help="Fit each named config of this YAML file.")] = None,
    keep: Annotated[Path | None, typer.Option(help="Save the parsers in this folder.")] = None,
) -> None:
    bank, dev = _samples(to_treebank(read_gold(treebank)), words)
    corpus = treebank.name.partition("-")[0]
    named = read_yaml(configs) if configs else {}
    named |= {f"draw {number}": keys for number, keys in enumerate(_drawn_configs(draws), 1)}
    torch.set_num_threads(1)
    for name, keys in named.items():
        if any((fit.corpus, fit.words, fit.config) == (corpus, words, keys) for fit in recorded_fits()):
            continue
        with threadpool_limits(1):
            parser, curve = _fit(CompactConfig(**keys), bank, dev)
        recorded = RecordedFit(corpus=corpus, words=words, name=name, config=keys, curve=curve)
        with TABLE.open("a", encoding="utf-8") as table:
            table.write(recorded.model_dump_json() + "\n")
        print(f"{corpus}, {name}: {recorded.las} LAS in {recorded.seconds} s", flush=True)
        if keep:
            folder = keep / f"{corpus} {words} {name}"
            folder.mkdir(parents=True, exist_ok=True)
            parser.save(folder)


if __name__ == "__main__":
    app()
