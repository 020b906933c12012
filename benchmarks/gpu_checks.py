"""The work that `benchmarks.gpu` does once on each device. Each function times only the part that it is about."""

import json
import os
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import TypeVar

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from arcsweep.annotation.sentence import Sentence
from arcsweep.conllu import read_trees, to_treebank
from arcsweep.corpora import Corpus
from arcsweep.corpora.downloads import Store
from arcsweep.evaluation.scoring import tally
from arcsweep.family import Parser, Training, capabilities, find_family, load_parser
from arcsweep.mapper import fit_mapper
from arcsweep.model import Model
from arcsweep.model.arcs import parse_tagged
from arcsweep.model.manifest import Manifest
from arcsweep.sentiment.config import SentimentConfig
from arcsweep.sentiment.forest import Forest
from arcsweep.sentiment.sample import sample_sentiment
from arcsweep.sentiment.sst import read_sst
from arcsweep.sentiment.training import fit
from arcsweep.treebank import Floats, Ints, Treebank
from arcsweep.vectors import Vectors
from platform.cluster.connection import local_cores
from platform.sweep.engine.journal import Journal, Result

T = TypeVar("T")
Keys = dict[str, object] | None
Timed = AbstractContextManager[None]

# The most sentences that each kind of work takes.
TRAIN = 1_200  # Training needs 20,000 words for full batches, and so for a true peak of memory.
DEV = 400
TUNED = 60  # For fine-tuning.
LABELLED = 800  # For a teacher to label.
PIPED = 200  # For `platform.parse`.
RATED = 4_000  # For a sentiment model to train on.
SWEPT = 300  # For each of the sweep's training set, dev set and unlabelled text.
WARM_UP = 8  # For a first run that is not timed, which loads and compiles.
MAPPED_WORDS = 5_000
COMMAND_SECONDS = 300
SWEEP_SPACE = {"biaffine": {"min_steps": 0}, "parser": {"hidden": 200, "epochs": 2}}
# The ways to train a family that its defaults leave untried, each with its name and its keys.
OTHER_FITS: dict[str, dict[str, dict[str, object]]] = {
    "biaffine": {
        "adapters": {"tuning": "adapters", "encoder_layers": 4, "pooling": "mean"},
        "frozen": {"tuning": "frozen", "encoder_layers": 8, "mixed_layers": 4, "pooling": "ends"},
    }
}
_ELSEWHERE = ("RAY_ADDRESS", "MLFLOW_TRACKING_URI", "ARCSWEEP_STORAGE")  # A benchmark's sweep stays in its own home.


@dataclass(frozen=True)
class Work:
    corpus: Corpus
    vectors: Vectors
    store: Store
    encoder: str
    sweep_encoder: str
    device: str  # The one that is being checked.
    scratch: Path
    fitted: dict[str, Path] = field(default_factory=dict)  # Each family's parser, as trained on `device`.

    def train(self, count: int) -> list[Sentence]:
        return _some(self.corpus.train, count)

    def dev(self, count: int) -> list[Sentence]:
        return _some([sentence for part in self.corpus.dev.values() for sentence in part], count)

    def fit(self, family: str, bank: Treebank, device: str, keys: Keys = None, start: Parser | None = None) -> Parser:
        """With the family's defaults but for `keys`, except that an encoder gets two passes over the sentences."""
        kind, has_encoder = find_family(family), capabilities(family).has_encoder
        short: dict[str, object] = {"encoder": self.encoder, "epochs": 2, "min_steps": 0} if has_encoder else {}
        short |= keys or {}
        config = kind.config_type(**{key: short[key] for key in short.keys() & kind.config_type.model_fields.keys()})
        training = Training(bank, Vectors.none() if has_encoder else self.vectors, device=device, start=start)
        return deque(kind.fit(config, training), 1)[0].parser

    def keep(self, family: str, parser: Parser) -> None:
        parser.save(folder := Path(tempfile.mkdtemp(dir=self.scratch)))
        self.fitted[family] = folder

    def load(self, family: str, device: str) -> Parser:
        if family not in self.fitted:
            self.keep(family, self.fit(family, to_treebank(self.train(TRAIN)), self.device))
        return load_parser(family, self.fitted[family], Vectors.none(), device)


def _some(items: list[T], count: int) -> list[T]:
    """Return the same random items each time. A smaller count gives the first of those that a larger one gives."""
    return [items[index] for index in np.random.default_rng(0).permutation(len(items))[:count]]


def _write(path: Path, parts: Iterable[object]) -> Path:
    path.write_text("".join(map(str, parts)), encoding="utf-8")
    return path


def _command(name: str, *arguments: object) -> str:
    line = [sys.executable, "-m", f"platform.{name}", *map(str, arguments)]
    environment = {key: value for key, value in os.environ.items() if key not in _ELSEWHERE}
    with subprocess.Popen(line, stdout=subprocess.PIPE, env=environment, encoding="utf-8") as process:
        try:
            output = process.communicate(timeout=COMMAND_SECONDS)[0]
        finally:
            process.terminate()  # Killed, a sweep would leave its Ray running.
    if process.returncode:
        raise RuntimeError(f"platform.{name} exited with status {process.returncode}")
    return output


@contextmanager
def _on_cores(count: int) -> Iterator[None]:
    """Limit the threads during the block. torch's matrix products have a pool that `threadpool_limits` cannot see."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with threadpool_limits(count):
            yield
    finally:
        torch.set_num_threads(before)


def _threads(family: str, device: str) -> AbstractContextManager[None]:
    """Limit a family to one core, as in a trial. An encoder on the CPU gets all, or it would take too long."""
    return _on_cores(local_cores() if device == "cpu" and capabilities(family).has_encoder else 1)


def fit_family(family: str, work: Work, device: str, timed: Timed, keys: Keys = None) -> dict[str, float]:
    """Train a parser, and return its dev UAS. A family that needs tags gets gold ones."""
    train, dev = to_treebank(work.train(TRAIN)), to_treebank(work.dev(DEV))
    with _threads(family, device):
        work.fit(family, train.select(np.arange(min(WARM_UP, len(train)))), device, keys)  # This compiles.
        with timed:
            parser = work.fit(family, train, device, keys)
        parsed, _ = parse_tagged(parser, dev if capabilities(family).needs_tags else dev.words_alone())
    if device == work.device and not keys and capabilities(family).parses_on_gpu:
        work.keep(family, parser)
    return {"dev UAS": tally(dev, parsed).scores()["uas"]}


def fine_tune(family: str, work: Work, device: str, timed: Timed) -> dict[str, float]:
    """Train one saved parser further on a few other sentences, as --from does, and return its dev UAS."""
    train = to_treebank(work.train(TRAIN + TUNED)[-TUNED:])
    dev = to_treebank(work.dev(DEV))
    with _threads(family, device):
        parent = work.load(family, device)
        with timed:
            parser = work.fit(family, train, device, {"learning_rate": 2e-4, "epochs": 1}, parent)
        parsed, _ = parse_tagged(parser, dev.words_alone())
    return {"dev UAS": tally(dev, parsed).scores()["uas"]}


def fit_sentiment(work: Work, device: str, timed: Timed) -> dict[str, float]:
    """The Tree-LSTM's dev accuracy. Its trees are balanced ones, so that no parser is needed."""
    rated = sample_sentiment() if work.corpus.synthetic else read_sst(work.store)
    first, train, dev = (
        Forest.of(part, [_balanced(0, len(sentence.words), 0) for sentence in part])
        for part in (_some(rated["train"], WARM_UP), _some(rated["train"], RATED), rated["dev"])
    )
    config = SentimentConfig.model_validate({"epochs": 3 * RATED // len(train)})  # A small corpus gets as many steps.
    with _on_cores(1):
        deque(fit(config, first, first, work.vectors, device=device), 0)
        with timed:
            (last,) = deque(fit(config, train, dev, work.vectors, device=device), 1)
    return {"dev accuracy": last.metrics["best_dev_accuracy"]}


def _balanced(start: int, end: int, head: int) -> list[int]:
    """Heads for the words `start:end`, whose middle word hangs from `head`."""
    if start == end:
        return []
    middle = (start + end) // 2
    return [*_balanced(start, middle, middle + 1), head, *_balanced(middle + 1, end, middle + 1)]


def map_vectors(work: Work, device: str, timed: Timed) -> Floats:
    """The mapped vectors of held-out words. The mapper learns a fixed random shift of the corpus's vectors."""
    rows, dim = work.vectors.lookup(_some(work.vectors.keys, MAPPED_WORDS)), work.vectors.dim
    held_out, initial = np.split(rows, [len(rows) // 10])
    trained = initial + np.tanh(initial @ np.random.default_rng(0).normal(0, dim**-0.5, (dim, dim)))
    with _on_cores(1):
        fit_mapper(initial, trained, device=device, l1=1e-3, iterations=2)
        with timed:
            mapper = fit_mapper(initial, trained, device=device, l1=1e-3)
    return mapper(held_out)


def label(family: str, work: Work, device: str, timed: Timed) -> Ints:
    """The heads that one saved parser gives to bare words, as a teacher does."""
    with _threads(family, device):
        parser, words = work.load(family, device), to_treebank(work.dev(LABELLED)).words_alone()
        parse_tagged(parser, words.select(np.arange(min(WARM_UP, len(words)))))
        with timed:
            return parse_tagged(parser, words)[0].heads


def parse_command(family: str, work: Work, device: str, timed: Timed) -> Ints:
    """The heads that `platform.parse` writes. Its time includes starting Python and loading the model."""
    from arcsweep.tokeniser.training import fit_tokeniser  # It imports scikit-learn, which loads slowly.

    if not (folder := work.scratch / f"model-{family}").exists():
        tokeniser, manifest = fit_tokeniser(work.train(50)), Manifest(family=family, synthetic=work.corpus.synthetic)
        Model(manifest, Vectors.none(), tokeniser, None, work.load(family, "cpu")).save(folder)
    given = _write(work.scratch / "given.conllu", work.dev(PIPED))
    with timed:
        output = _command("parse", "--model", folder, "--device", device, "--home", work.scratch, given)
    return to_treebank(read_trees(_write(work.scratch / "parsed.conllu", [output]))).heads


def sweep(work: Work, device: str, timed: Timed) -> dict[str, float]:
    """Dev UAS of the best model and of the best taught one. Each sweep has an empty home, and so no cache."""
    folder, train, dev = Path(tempfile.mkdtemp(dir=work.scratch)), work.train(2 * SWEPT), work.dev(SWEPT + 50)
    keys = sorted(
        {work.vectors.key(form) for sentence in (*train, *dev) for form in sentence.forms} & set(work.vectors.keys)
    )
    rows = zip(keys, work.vectors.lookup(keys).tolist(), strict=True)
    files: dict[str, Iterable[object]] = {
        "train": train[:SWEPT],
        "dev": dev[50:],
        "test": dev[:50],
        "unlabelled": (" ".join(sentence.forms) + "\n\n" for sentence in train[SWEPT:]),
        "vectors": (" ".join([key, *map("{:.5f}".format, row)]) + "\n" for key, row in rows),
        "space": [json.dumps(SWEEP_SPACE)],
    }
    line = [word for name, parts in files.items() for word in (f"--{name}", _write(folder / name, parts))]
    line += ["--preset", "quick", "--task", "mapper", "--trials", "4", "--encoder", work.sweep_encoder, "--json"]
    if device == "cpu":  # With a GPU, the default shares are what is checked.
        line += ["--gpus-per-trial", "0"]
    with timed:
        result = json.loads(_command("sweep", *line, "--name", "gpu", "--home", folder / "home"))
    check_trials(Journal(folder / "home/sweeps/gpu").results.values(), has_gpu=device != "cpu")
    if "taught" not in result:
        raise RuntimeError("the sweep taught nothing")
    groups = {"best dev UAS": result, "taught": result["taught"]}
    return {name: fmean(winner["dev"]["uas"] for winner in group["domains"].values()) for name, group in groups.items()}


def check_trials(results: Iterable[Result], has_gpu: bool) -> None:
    """Raise if a trial failed, or unless exactly the trials that can use a GPU had one."""
    for result in results:
        name = f"the {result.job.variant} trial {result.job.key[:6]}"
        if result.error:
            raise RuntimeError(f"{name} failed: {result.error.splitlines()[-1]}")
        if result.gpu != (has_gpu and result.job.gpu_share() > 0):
            raise RuntimeError(f"{name} had {'a GPU that it should not have' if result.gpu else 'no GPU'}")
