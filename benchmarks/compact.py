"""The compact parser's own forward pass on one core, beside torch, ONNX Runtime and the machine's bare matrix product.

    pip install -e '.[peers]'
    python -m benchmarks.compact MODEL_FOLDER TREEBANK.conllu

Each time is the least of several, taken in turn with the others. The same words are parsed each way.
"""

import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

import arcsweep
from arcsweep.conllu import read_gold, to_treebank
from arcsweep.family import Arcs, Parser
from arcsweep.model.arcs import parse_tagged
from arcsweep.parsers.graph.compact.inputs import CompactInputs
from arcsweep.parsers.graph.compact.network import CompactNetwork
from arcsweep.parsers.graph.compact.parser import CompactParser
from arcsweep.parsers.graph.compact.products import QuantisedLinear, multiply
from arcsweep.parsers.graph.decoding import parse_batch
from arcsweep.results.tables import Table
from arcsweep.treebank import CHUNK_WORDS, Treebank
from benchmarks.limits import SIDE, least_seconds
from platform.cli import new_app, reporting

_EACH_WORD = r"^(?!inflection|.*\.0\.weight_ih).*\.weight"  # The matrices that are not spent once a word type.

app = new_app()


class TorchParser:
    """A compact parser's weights in the network that trained them. Each batch has sentences of one length."""

    def __init__(self, parser: CompactParser, in_bfloat16: bool = False) -> None:
        self.parser, self.in_bfloat16 = parser, in_bfloat16
        self.network = CompactNetwork(
            parser.config, parser.lexicon, parser.classes, parser.morphology, parser.vectors
        ).eval()
        self.network.load_state_dict({name: torch.tensor(parser.weights[name]) for name in self.network.state_dict()})
        self.context: Callable[[Tensor, Tensor], Tensor] = self.network.context

    @torch.inference_mode()
    def parse(self, bank: Treebank) -> Arcs:
        parser, network, decoder = self.parser, self.network, self.parser.config.decoder or "eisner"
        inputs, (heads, labels, tags) = (
            CompactInputs.of(bank, parser.lexicon, parser.vectors),
            np.zeros((3, len(bank.heads)), np.int32),
        )
        confidence = np.zeros(len(bank.heads), np.float32)
        for length in np.unique(bank.lengths):
            words, *batch = inputs.batch(sentences := np.flatnonzero(bank.lengths == length))
            is_word, *rest = map(torch.from_numpy, batch)
            with torch.autocast("cpu", torch.bfloat16, self.in_bfloat16):
                nodes = self.context(network.embed(is_word, *rest), is_word)
                found = parse_batch(network, nodes, is_word, bank.select(sentences), decoder, CHUNK_WORDS)
            heads[words], confidence[words], labels[words], tags[words], _ = found
        return parser.classes.arcs(bank, heads, confidence, labels, tags, bank.labels)


def _with_onnx(parser: CompactParser, in_8_bits: bool) -> TorchParser:
    """ONNX Runtime runs the BiLSTM, which is most of the arithmetic."""
    from onnxruntime import InferenceSession, SessionOptions
    from onnxruntime.quantization import quantize_dynamic

    found, config, options = TorchParser(parser), parser.config, SessionOptions()
    lstm, options.intra_op_num_threads = (
        torch.nn.LSTM(config.word_dim, config.lstm, config.layers, bidirectional=True),
        1,
    )
    for name, weights in lstm.named_parameters():
        kind, _, layer = name.removesuffix("_reverse").rpartition("_l")
        weights.data = torch.tensor(parser.weights[f"{'left' if 'reverse' in name else 'right'}ward.{layer}.{kind}_l0"])
    with tempfile.TemporaryDirectory() as scratch:
        path, axes = f"{scratch}/lstm.onnx", {"nodes": [0, 1]}
        torch.onnx.export(
            lstm, (torch.zeros(2, 1, config.word_dim),), path, input_names=["nodes"], dynamic_axes=axes, dynamo=False
        )
        if in_8_bits:
            quantize_dynamic(path, path, per_channel=True)
        session = InferenceSession(path, options)
    found.context = lambda nodes, _: torch.from_numpy(
        session.run(None, {"nodes": nodes.transpose(0, 1).numpy()})[0]
    ).transpose(0, 1)
    return found


def _annotation(parser: Any, bank: Treebank) -> list[tuple[int, str]]:
    parsed = parse_tagged(cast(Parser, parser), bank)[0]
    return list(zip(parsed.heads.tolist(), parsed.labels.tolist(), strict=True))


@app.command()
@reporting
def main(model: Path, treebank: Path) -> None:
    parser = cast(CompactParser, arcsweep.load(model).without_morphology().parser).unmapped()
    bank, square = to_treebank(read_gold(treebank)).words_alone(), np.ones((SIDE, SIDE), np.float32)
    ways: dict[str, Any] = {"Arcsweep, 16-bit integers": parser, "torch, float32": TorchParser(parser)}
    ways |= {"torch, bfloat16": TorchParser(parser, True)}
    ways |= {
        "ONNX Runtime, float32": _with_onnx(parser, False),
        "ONNX Runtime, 8-bit integers": _with_onnx(parser, True),
    }
    products: dict[str, Callable[[], object]] = {
        "BLAS": lambda: square @ square,
        "16-bit integers": partial(multiply, square, QuantisedLinear.of(square, square[0])),
    }
    torch.set_num_threads(1)
    with threadpool_limits(1):
        found = {name: _annotation(way, bank) for name, way in ways.items()}
        seconds = least_seconds(5, *(partial(parse_tagged, way, bank) for way in ways.values()), *products.values())
    rows = [
        [
            name,
            f"{len(bank.heads) / time:,.0f}",
            f"{np.mean(list(map(tuple.__eq__, found[name], found['torch, float32']))):.3%}",
        ]
        for name, time in zip(ways, seconds, strict=False)
    ]
    each = sum(matrix.size for name, matrix in parser.weights.items() if re.search(_EACH_WORD, name))
    for name, time in zip(products, seconds[len(ways) :], strict=True):
        rows.append([f"Only its {each:,} multiply-adds a word, by {name}", f"{SIDE**3 / time / each:,.0f}", ""])
    Table(["Run by", "Words/s", "Heads and labels as in float32"], rows).print()


if __name__ == "__main__":
    app()
