"""Packs a Hugging Face encoder, and unpacks it again."""

import copy
import json
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from arcsweep.nn.encoders import encode, encoder_from_weights
from arcsweep.nn.packed import PackedEncoder
from arcsweep.nn.packed.graph import graph_of, name_in_encoder, name_in_graph
from arcsweep.nn.packed.linear import WEIGHT_BUFFERS, IntegerLinear, restored_weight
from arcsweep.nn.packed.table import PieceTable
from arcsweep.nn.pieces import PieceCutter, PieceVocabulary
from arcsweep.nn.scripts import is_written_in

_PROBE_WINDOWS = 8
_PROBE_PIECES = 24  # In each of those windows.
_MOST_ERROR = 0.5  # The relative error of a packed encoder's output above which it cannot be due to rounding alone.


class CannotPack(Exception):
    """An encoder's architecture cannot be exported, or its export does not compute what it does."""


@torch.no_grad()
def pack(encoder: Any, vocabulary: PieceVocabulary, scripts: frozenset[str] | None, layers: int = 1) -> PackedEncoder:
    """Pack an encoder, which is left as it is.

    Args:
        encoder: A model from `open_encoder`, on the CPU and in evaluation mode.
        vocabulary: Its pieces.
        scripts: The scripts whose pieces are kept. With None, all are.
        layers: How many of its highest layers the packed encoder returns.

    Raises:
        CannotPack: With the cause as its message.
    """
    vectors = encoder.get_input_embeddings().weight.detach().numpy()
    is_kept = _kept_pieces(vocabulary, scripts, len(vectors))
    vocabulary = _without_dropped_pieces(vocabulary, is_kept)
    table = PieceTable.of(vectors, is_kept, vocabulary.unknown_id)
    probe = _probe(vocabulary)
    expected, input_sizes = _run_measuring_inputs(encoder, probe, layers)
    try:
        quantised = _quantised_copy(encoder, input_sizes)
        graph = graph_of(quantised, layers, vocabulary.window)
        state = quantised.state_dict()
        weights = {name_in_graph(name): state[name].numpy() for name in sorted(graph.weight_names)}
        settings = json.loads(encoder.config.to_json_string())
        packed = PackedEncoder(settings, layers, expected.shape[-1], vocabulary, scripts, table, weights, graph.content)
        found = torch.from_numpy(packed.encode_windows(probe.numpy()))
    except MemoryError:
        raise
    except Exception as error:  # The exporter and ONNX Runtime fail in their own way for each architecture.
        raise CannotPack(str(error).strip().partition("\n")[0]) from error
    if not torch.dist(found, expected) <= _MOST_ERROR * expected.norm():
        raise CannotPack("its exported graph gives other vectors")
    return packed


def unpack(packed: PackedEncoder) -> Any:
    """Return a model in float32 with a packed encoder's weights. A dropped piece has the unknown piece's vector."""
    weights = {name_in_encoder(name): torch.tensor(array) for name, array in packed.weights.items()}
    for layer in [name.removesuffix(".integers") for name in weights if name.endswith(".integers")]:
        buffers = [weights.pop(f"{layer}.{name}") for name in WEIGHT_BUFFERS]
        weights[f"{layer}.weight"] = restored_weight(*buffers)
    vectors = packed.table.vectors(np.arange(len(packed.table.rows), dtype=np.int32))
    return encoder_from_weights(packed.settings, weights, torch.from_numpy(vectors))


def _kept_pieces(vocabulary: PieceVocabulary, scripts: frozenset[str] | None, count: int) -> NDArray[np.bool_]:
    """Return (count,) flags for the pieces that are in these scripts. Special pieces have no text, and so all are."""
    if scripts is None:
        return np.ones(count, bool)
    texts = (vocabulary.backend.decode([piece]) for piece in range(count))
    return np.fromiter((is_written_in(text, scripts) for text in texts), bool)


def _without_dropped_pieces(vocabulary: PieceVocabulary, is_kept: NDArray[np.bool_]) -> PieceVocabulary:
    """Return a vocabulary in which only kept pieces are ordinary. It may have more or fewer pieces than `is_kept`."""
    is_ordinary = vocabulary.is_ordinary.copy()
    is_ordinary[: len(is_kept)] &= is_kept[: len(is_ordinary)]
    is_ordinary[len(is_kept) :] = False
    return replace(vocabulary, is_ordinary=is_ordinary)


def _probe(vocabulary: PieceVocabulary) -> Tensor:
    """Return (windows, pieces) random ids. They come from no corpus, so every trial packs a frozen encoder alike."""
    cutter = PieceCutter(vocabulary, most_pieces=1)
    shape = (_PROBE_WINDOWS, min(_PROBE_PIECES, cutter.room), 1)
    sentences = np.random.default_rng(0).choice(np.flatnonzero(vocabulary.is_ordinary), shape)
    return torch.tensor(cutter.batch(sentences.tolist()).windows)


def _run_measuring_inputs(encoder: Any, ids: Tensor, layers: int) -> tuple[Tensor, dict[nn.Linear, Tensor]]:
    """Return the encoder's output, and for each linear layer that ran, the (inputs,) mean square of each input."""
    input_sizes = {}

    def measure(layer: nn.Linear, inputs: tuple[Tensor]) -> None:
        input_sizes[layer] = inputs[0].square().flatten(0, -2).mean(0)

    hooks = [layer.register_forward_pre_hook(measure) for layer in encoder.modules() if type(layer) is nn.Linear]
    try:
        return encode(encoder, layers, input_ids=ids), input_sizes
    finally:
        for hook in hooks:
            hook.remove()


def _quantised_copy(encoder: Any, input_sizes: dict[nn.Linear, Tensor]) -> Any:
    """Return a copy of the encoder with an `IntegerLinear` for each of these layers, and an empty table of pieces."""
    table = encoder.get_input_embeddings().weight
    replacements: dict[int, Any] = {id(layer): IntegerLinear(layer, sizes) for layer, sizes in input_sizes.items()}
    replacements[id(table)] = nn.Parameter(table[:0].clone())
    return copy.deepcopy(encoder, replacements)
