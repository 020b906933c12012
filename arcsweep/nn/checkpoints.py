"""Saves and restores all that a stopped fit needs to continue.

A checkpoint is one safetensors file. It holds each trained parameter under its own name, the optimisers' state for it
under `NUMBER/NAME`, and the count of finished epochs under `epochs`. Frozen parameters are left out. Parameters are
numbered in the order of the optimisers, and of the groups within each.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from arcsweep.files.writing import replacing

STATE_FILE = "training.safetensors"


def save_checkpoint(folder: Path, network: nn.Module, optimisers: Sequence[Optimizer], epochs_done: int) -> None:
    """Write a checkpoint into the folder. It replaces any earlier one only once it is whole."""
    tensors = _trained_parameters(network)
    for optimiser, numbers in _parameter_numbers(optimisers):
        for index, moments in optimiser.state_dict()["state"].items():
            tensors |= {f"{numbers[index]}/{name}": moment for name, moment in moments.items()}
    tensors["epochs"] = torch.tensor(epochs_done)
    with replacing(folder / STATE_FILE) as partial:
        save_file({name: tensor.cpu() for name, tensor in tensors.items()}, partial)


def restore_checkpoint(folder: Path, network: nn.Module, optimisers: Sequence[Optimizer]) -> int:
    """Load the folder's checkpoint into the network and the optimisers, and return its count of finished epochs.

    If the folder has no checkpoint, nothing changes and the count is 0.
    """
    if not (folder / STATE_FILE).exists():
        return 0
    tensors = load_file(folder / STATE_FILE)
    network.load_state_dict({name: tensors[name] for name in _trained_parameters(network)}, strict=False)
    moments = _moments_by_parameter(tensors)
    for optimiser, numbers in _parameter_numbers(optimisers):
        state = {index: moments[number] for index, number in enumerate(numbers) if number in moments}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return int(tensors["epochs"])


def _trained_parameters(network: nn.Module) -> dict[str, Tensor]:
    return {name: parameter.detach() for name, parameter in network.named_parameters() if parameter.requires_grad}


def _parameter_numbers(optimisers: Sequence[Optimizer]) -> Iterator[tuple[Optimizer, range]]:
    """Yield each optimiser with the numbers that its parameters have in a checkpoint."""
    first = 0
    for optimiser in optimisers:
        count = sum(len(group["params"]) for group in optimiser.param_groups)
        yield optimiser, range(first, first + count)
        first += count


def _moments_by_parameter(tensors: dict[str, Tensor]) -> dict[int, dict[str, Tensor]]:
    """Return the optimisers' part of a checkpoint, by each parameter's number and then by the moment's name."""
    moments: dict[int, dict[str, Tensor]] = {}
    for key, tensor in tensors.items():
        if "/" in key:
            number, name = key.split("/")
            moments.setdefault(int(number), {})[name] = tensor
    return moments
