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
from arcsweep.parsers.graph.integer.products import QuantisedLinear, multiply
from arcsweep.parsers.graph.prediction import best_parse
from arcsweep.results.tables import Table
from arcsweep.treebank import CHUNK_WORDS, Treebank
from benchmarks.limits import SIDE, least_seconds
from benchmarks.torch_decoding import empty_outputs, project_batch
from platform.cli import new_app, reporting

# The matrices that every word is multiplied by. The first LSTM layer's input is multiplied only once for a word type.
_EACH_WORD = r"^(?!inflection|.*\.0\.weight_ih).*\.weight"
_REFERENCE = "torch, float32"

app = new_app()


class TorchParser:
    """A compact parser's weights in the network that trained them. Each batch has sentences of one length."""

    def __init__(self, parser: CompactParser, in_bfloat16: bool = False) -> None:
        self.parser = parser
        self.in_bfloat16 = in_bfloat16
        self.network = CompactNetwork(
            parser.config, parser.lexicon, parser.classes, parser.morphology, parser.vectors
        ).eval()
        self.network.load_state_dict({name: torch.tensor(parser.weights[name]) for name in self.network.state_dict()})
        self.context: Callable[[Tensor, Tensor], Tensor] = self.network.context

    @torch.inference_mode()
    def parse(self, bank: Treebank) -> Arcs:
        parser = self.parser
        network = self.network
        inputs = CompactInputs.of(bank, parser.lexicon, parser.vectors)
        outputs = empty_outputs(network, bank, parser.config.label_dim)
        for length in np.unique(bank.lengths):
            sentences = np.flatnonzero(bank.lengths == length)
            _, *batch = inputs.batch(sentences)
            is_word, *rest = map(torch.from_numpy, batch)
            with torch.autocast("cpu", torch.bfloat16, self.in_bfloat16):
                nodes = self.context(network.embed(is_word, *rest), is_word)
                project_batch(network, nodes, is_word, outputs, sentences, CHUNK_WORDS)
        return best_parse(parser, bank, outputs, bank.labels)


def _with_onnx(parser: CompactParser, in_8_bits: bool) -> TorchParser:
    """Return a torch parser whose BiLSTM, which is most of the arithmetic, is run by ONNX Runtime."""
    import arcsweep.nn.packed.session  # noqa: F401 (it turns ONNX Runtime's telemetry off)

    # isort: split
    from onnxruntime import InferenceSession, SessionOptions
    from onnxruntime.quantization import quantize_dynamic

    config = parser.config
    lstm = torch.nn.LSTM(config.word_dim, config.lstm, config.layers, bidirectional=True)
    for name, weights in lstm.named_parameters():
        kind, _, layer = name.removesuffix("_reverse").rpartition("_l")
        direction = "leftward" if name.endswith("_reverse") else "rightward"
        weights.data = torch.tensor(parser.weights[f"{direction}.{layer}.{kind}_l0"])

    options = SessionOptions()
    options.intra_op_num_threads = 1
    with tempfile.TemporaryDirectory() as scratch:
        path = f"{scratch}/lstm.onnx"
        axes = {"nodes": [0, 1]}
        torch.onnx.export(
            lstm, (torch.zeros(2, 1, config.word_dim),), path, input_names=["nodes"], dynamic_axes=axes, dynamo=False
        )
        if in_8_bits:
            quantize_dynamic(path, path, per_channel=True)
        session = InferenceSession(path, options)

    def context(nodes: Tensor, _is_word: Tensor) -> Tensor:
        time_first = nodes.transpose(0, 1).numpy()
        outputs = session.run(None, {"nodes": time_first})[0]
        return torch.from_numpy(outputs).transpose(0, 1)

    torch_parser = TorchParser(parser)
    torch_parser.context = context
    return torch_parser


def _annotation(parser: Any, bank: Treebank) -> list[tuple[int, str]]:
    parsed = parse_tagged(cast(Parser, parser), bank)[0]
    return list(zip(parsed.heads.tolist(), parsed.labels.tolist(), strict=True))


@app.command()
@reporting
def main(model: Path, treebank: Path) -> None:
    parser = cast(CompactParser, arcsweep.load(model).without_morphology().parser).unmapped()
    bank = to_treebank(read_gold(treebank)).words_alone()
    ways: dict[str, Any] = {
        "Arcsweep, 16-bit integers": parser,
        _REFERENCE: TorchParser(parser),
        "torch, bfloat16": TorchParser(parser, in_bfloat16=True),
        "ONNX Runtime, float32": _with_onnx(parser, in_8_bits=False),
        "ONNX Runtime, 8-bit integers": _with_onnx(parser, in_8_bits=True),
    }
    square = np.ones((SIDE, SIDE), np.float32)
    products: dict[str, Callable[[], object]] = {
        "BLAS": lambda: square @ square,
        "16-bit integers": partial(multiply, square, QuantisedLinear.of(square, square[0])),
    }
    torch.set_num_threads(1)
    with threadpool_limits(1):
        arcs = {name: _annotation(way, bank) for name, way in ways.items()}
        seconds = least_seconds(5, *(partial(parse_tagged, way, bank) for way in ways.values()), *products.values())
    rows: list[list[str]] = []
    for name, time in zip(ways, seconds, strict=False):
        agreeing = sum(arc == reference for arc, reference in zip(arcs[name], arcs[_REFERENCE], strict=True))
        rows.append([name, f"{len(bank.heads) / time:,.0f}", f"{agreeing / len(bank.heads):.3%}"])
    each = sum(matrix.size for name, matrix in parser.weights.items() if re.search(_EACH_WORD, name))
    for name, time in zip(products, seconds[len(ways) :], strict=True):
        rows.append([f"Only its {each:,} multiply-adds a word, by {name}", f"{SIDE**3 / time / each:,.0f}", ""])
    Table(["Run by", "Words/s", "Heads and labels as in float32"], rows).print()


if __name__ == "__main__":
    app()
