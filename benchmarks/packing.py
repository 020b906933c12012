"""A packed encoder against the same one in torch and float32: speed on one core, LAS and size.

    python -m benchmarks.packing TRAIN DEV

It fine-tunes a biaffine parser once, and parses DEV with it both ways. The timings take turns on a sample of DEV.
"""

import tempfile
import time
from collections import deque
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Annotated

import numpy as np
import torch
import typer
from threadpoolctl import threadpool_limits

from arcsweep.conllu import read_gold, to_treebank
from arcsweep.evaluation.scoring import tally
from arcsweep.family import Training
from arcsweep.nn.encoders import MULTILINGUAL_ENCODERS
from arcsweep.parsers.graph.biaffine.config import BiaffineConfig
from arcsweep.parsers.graph.biaffine.parser import BiaffineParser
from arcsweep.parsers.graph.biaffine.training import BiaffineTraining
from arcsweep.parsers.graph.biaffine.tuning import TunedEncoder
from arcsweep.results.tables import Table
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors
from benchmarks.torch_biaffine import TorchBiaffine
from platform.cli import new_app, reporting
from trainables.sizes import megabytes_in

TIMED_SENTENCES = 120
REPEATS = 3

app = new_app()


def trained_both_ways(config: BiaffineConfig, training: Training) -> tuple[BiaffineParser, BiaffineParser]:
    """Train a parser, and return it with its encoder in float32, and packed."""
    run = BiaffineTraining(config, training)
    deque(run.stages(), maxlen=0)
    assert isinstance(run.encoder, TunedEncoder)
    packed = BiaffineParser(run.config, run.classes, run.morphology, run.weights(), run.encoder.finished())
    return replace(packed, encoder=run.encoder.torch_encoder.copied()), packed


def las(parser: TorchBiaffine | BiaffineParser, gold: Treebank) -> float:
    arcs = parser.parse(gold.words_alone())
    return tally(gold, replace(gold, heads=arcs.heads, labels=arcs.labels)).scores()["las"]


def words_a_second(parser: TorchBiaffine | BiaffineParser, bank: Treebank) -> float:
    started = time.process_time()
    parser.parse(bank)
    return len(bank.heads) / (time.process_time() - started)


def megabytes(parser: BiaffineParser) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        parser.save(Path(scratch))
        return megabytes_in(Path(scratch))


@app.command()
@reporting
def main(
    train: Path,
    dev: Path,
    encoder: str = MULTILINGUAL_ENCODERS[0],
    layers: Annotated[int | None, typer.Option(help="How many of its layers to keep. Default: all.")] = None,
    epochs: int = 5,
    device: Annotated[str, typer.Option(help="Where to train. Parsing is on the CPU.")] = "cpu",
) -> None:
    torch.set_num_threads(1)
    keys = {"encoder": encoder, "encoder_layers": layers, "epochs": epochs}
    config = BiaffineConfig.check(keys | {"min_steps": 0, "pooling": "ends", "encoder_rate_factor": 2}, "the options")
    gold = to_treebank(read_gold(dev))
    sample = gold.select(np.arange(min(TIMED_SENTENCES, len(gold)))).words_alone()
    with threadpool_limits(1):
        in_float, packed = trained_both_ways(config, Training(to_treebank(read_gold(train)), Vectors.none(), 0, device))
        parsers = TorchBiaffine(in_float), packed
        scores = [las(parser, gold) for parser in parsers]
        turns = [[words_a_second(parser, sample) for parser in parsers] for _ in range(REPEATS)]
    speeds = [median(own) for own in zip(*turns, strict=True)]
    names = "torch, float32", "Packed"
    sizes = megabytes(in_float), megabytes(packed)
    rows = [
        [name, f"{speed:,.0f}", f"{speed / speeds[0]:.2f}", f"{score:.2f}", f"{size:,.0f}"]
        for name, speed, score, size in zip(names, speeds, scores, sizes, strict=True)
    ]
    Table(["Encoder", "Words a second", "Ratio", "LAS", "The parser's MB"], rows).print()


if __name__ == "__main__":
    app()
