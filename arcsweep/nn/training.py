"""What the torch training loops share. Only a biaffine model imports this to parse."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from arcsweep.errors import InputError
from arcsweep.family import Training
from arcsweep.files.arrays import Arrays
from arcsweep.files.writing import replacing
from arcsweep.nn.vocabulary import RESERVED
from arcsweep.treebank import NO_HEAD, Treebank
from arcsweep.vectors import Vectors

STATE_FILE = "training.safetensors"
IGNORED = NO_HEAD  # The target of whatever is not annotated.
DIM_WITHOUT_VECTORS = 50
_UNTAGGED = ("_", "_")


def tag_classes(bank: Treebank) -> tuple[list[str], list[str], torch.Tensor]:
    """The UPOS and the XPOS of each class, and each word's target. `_` is a class only where no word is tagged."""
    pairs = list(zip(bank.upos.tolist(), bank.xpos.tolist(), strict=True))
    classes = {pair: number for number, pair in enumerate(sorted(set(pairs) - {_UNTAGGED}) or [_UNTAGGED])}
    upos, xpos = map(list, zip(*classes, strict=True))
    return upos, xpos, torch.tensor([classes.get(pair, IGNORED) for pair in pairs])


def initial_words(words: list[str], vectors: Vectors, size: float) -> tuple[torch.Tensor, float]:
    """A table of vectors to train, and the factor that gave the pretrained ones in it the root mean square `size`."""
    table, scale = 0.5 * size * torch.randn(RESERVED + len(words), vectors.dim or DIM_WITHOUT_VECTORS), 1.0
    if len(covered := np.flatnonzero(vectors.rows(words) >= 0)):
        initial = vectors.lookup(words)[covered]
        scale = size / (float(np.sqrt(np.mean(initial**2))) or 1.0)
        table[RESERVED + covered] = torch.from_numpy(scale * initial)
    return table, scale


def check_device(device: str) -> None:
    gpus = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    if device not in (known := ["cpu", *["cuda"] * bool(gpus), *gpus]):
        raise InputError(f"torch has no device {device!r} here. Choose from: {', '.join(known)}.")


def gpu_fault() -> str | None:
    """Why torch cannot compute on a GPU here, or None if it can."""
    try:
        torch.ones(1, device="cuda").item()
    except (AssertionError, RuntimeError) as error:  # The first is from a build without CUDA.
        return str(error).partition("\n")[0].rstrip(".")
    return None


def mixed_precision(device: str, enabled: bool = True) -> torch.autocast:
    """Run matrix products in bfloat16 where the hardware has it. Weights and updates stay in float32."""
    if device == "cpu":
        return torch.autocast("cpu", torch.bfloat16, enabled and bool(torch.cpu.get_capabilities().get("avx512_bf16")))
    return torch.autocast("cuda", torch.bfloat16, enabled and torch.cuda.is_bf16_supported(including_emulation=False))


def dropout(values: torch.Tensor, rate: float) -> torch.Tensor:
    """Dropout whose mask is cut from random bytes: torch's own draws each element singly, which dominates on a CPU."""
    cut = round(rate * 256)
    if not cut:
        return values
    bits = torch.empty(values.numel() // 8 + 1, dtype=torch.int64, device=values.device).random_(-(2**63), None)
    keep = bits.view(torch.uint8)[: values.numel()].view(values.shape) >= cut
    return values * keep.view(torch.uint8).to(values.dtype).mul_(256 / (256 - cut))


def set_learning_rate(optimiser: torch.optim.Optimizer, rate: float) -> None:
    for group in optimiser.param_groups:
        group["lr"] = rate * group.get("scale", 1.0)


def weights_of(network: torch.nn.Module) -> Arrays:
    return {name: np.array(tensor.cpu().numpy()) for name, tensor in network.state_dict().items()}


def epochs(
    count: int,
    run: Callable[[int, np.random.Generator], float],
    training: Training,
    network: torch.nn.Module,
    optimiser: torch.optim.Optimizer,
) -> Iterator[tuple[int, float]]:
    """Call `run` for each epoch that `training.state` has not seen, and yield how many are done, and the loss.

    Each epoch is seeded by its number, so a fit that is stopped and continued ends as one that ran through.
    """
    for epoch in range(_restore(training.state, network, optimiser), count):
        rng = np.random.default_rng([training.seed, epoch])
        torch.manual_seed(int(rng.integers(2**31)))
        if not math.isfinite(loss := run(epoch, rng)):
            raise FloatingPointError(f"training diverged in epoch {epoch + 1}. Lower the learning rate.")
        if training.state and epoch + 1 < count:  # A finished fit, if continued, must still yield its parser.
            _keep(training.state, network, optimiser, epoch + 1)
        yield epoch + 1, loss


def _keep(folder: Path, network: torch.nn.Module, optimiser: torch.optim.Optimizer, done: int) -> None:
    """Frozen weights are left out."""
    tensors = {name: weight.detach() for name, weight in network.named_parameters() if weight.requires_grad}
    for number, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"{number}/{name}": moment for name, moment in moments.items()}
    with replacing(folder / STATE_FILE) as partial:
        save_file({name: tensor.cpu() for name, tensor in tensors.items()} | {"epochs": torch.tensor(done)}, partial)


def _restore(folder: Path | None, network: torch.nn.Module, optimiser: torch.optim.Optimizer) -> int:
    """Load what `_keep` wrote, if anything, and return the number of epochs done."""
    if not (folder and (folder / STATE_FILE).exists()):
        return 0
    tensors = load_file(folder / STATE_FILE)
    trained = {name: tensors[name] for name, weight in network.named_parameters() if weight.requires_grad}
    network.load_state_dict(trained, strict=False)
    state = optimiser.state_dict()
    for key, moment in tensors.items():
        if "/" in key:
            number, name = key.split("/")
            state["state"].setdefault(int(number), {})[name] = moment
    optimiser.load_state_dict(state)
    return int(tensors["epochs"])
