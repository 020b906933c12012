"""Exports an encoder whose linear layers are `IntegerLinear` as an ONNX graph that has no weights."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from arcsweep.nn.encoders import encode
from arcsweep.nn.packed.session import INPUT_NAME

_OPSET = 20  # The first that has GELU.
_PREFIX = "encoder."


class Graph(NamedTuple):
    """An ONNX model, and the names of the weights that it must be given, as keys of the encoder's `state_dict`."""

    content: bytes
    weight_names: frozenset[str]


# An export takes longer than a small fit, and the trials of a sweep differ only in their weights.
_exported: dict[tuple[str, int], Graph] = {}


class _FromVectors(nn.Module):
    """An encoder that is given its pieces' vectors, so that the graph need not hold their table."""

    def __init__(self, encoder: Any, layers: int) -> None:
        super().__init__()
        self.encoder = encoder
        self._layers = layers

    def forward(self, piece_vectors: Tensor) -> Tensor:
        return encode(self.encoder, self._layers, inputs_embeds=piece_vectors)


def graph_of(encoder: Any, layers: int, window: int) -> Graph:
    """Return the graph that `EncoderSession` runs.

    Args:
        encoder: The model, with its linear layers replaced.
        layers: How many of its highest layers the graph returns.
        window: The most pieces in a window.
    """
    key = (encoder.config.to_json_string(), layers)
    if key not in _exported:
        _exported[key] = _export(encoder, layers, window)
    return _exported[key]


def _export(encoder: Any, layers: int, window: int) -> Graph:
    import onnx  # It loads slowly.

    example = torch.zeros(2, min(window, 7), encoder.get_input_embeddings().embedding_dim)
    sizes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    with _quiet_exporter():
        program = torch.onnx.export(
            _FromVectors(encoder, layers).eval(),
            (example,),
            input_names=[INPUT_NAME],
            dynamic_shapes=(sizes,),
            opset_version=_OPSET,
            optimize=False,  # It would fold weights into constants. ONNX Runtime does that once it has them.
            verbose=False,
        )
    assert program
    model = program.model_proto
    state_names = encoder.state_dict().keys()
    weight_names = set()
    for tensor in model.graph.initializer:
        name = name_in_encoder(tensor.name)
        if name in state_names:
            weight_names.add(name)
            onnx.external_data_helper.set_external_data(tensor, location="given")
            tensor.ClearField("raw_data")
    for node in model.graph.node:
        node.ClearField("metadata_props")  # It has tracebacks, with the paths of this machine.
    return Graph(model.SerializeToString(), frozenset(weight_names))


def name_in_graph(name: str) -> str:
    """Return what the graph calls a key of the encoder's `state_dict`."""
    return _PREFIX + name


def name_in_encoder(name: str) -> str:
    """Undo `name_in_graph`."""
    return name.removeprefix(_PREFIX)


@contextmanager
def _quiet_exporter() -> Iterator[None]:
    """Hide what the exporter says of its own workings, such as that it did not find torchvision."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
