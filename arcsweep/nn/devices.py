"""Checks torch's devices, and chooses the precision in which each of them computes."""

import torch

from arcsweep.errors import InputError


def check_device(device: str) -> None:
    """Raise an `InputError` unless torch has a device of this name on this machine."""
    known = ["cpu"]
    if gpu_count := torch.cuda.device_count():
        known += ["cuda", *(f"cuda:{number}" for number in range(gpu_count))]
    if device not in known:
        raise InputError(f"torch has no device {device!r} here. Choose from: {', '.join(known)}.")


def gpu_fault() -> str | None:
    """Return the reason why torch cannot compute on a GPU here, or None if it can."""
    try:
        torch.ones(1, device="cuda").item()
    except (AssertionError, RuntimeError) as error:  # A build of torch without CUDA raises the AssertionError.
        return str(error).partition("\n")[0].rstrip(".")
    return None


def mixed_precision(device: str, enabled: bool = True) -> torch.autocast:
    """Return a context that runs matrix products in bfloat16, if it is enabled and the hardware has that type.

    Weights and their updates stay in float32.
    """
    device_type = "cpu" if device == "cpu" else "cuda"
    return torch.autocast(device_type, torch.bfloat16, enabled=enabled and has_bfloat16(device_type))


def has_bfloat16(device_type: str) -> bool:
    """Return whether this machine's `cpu` or `cuda` multiplies in bfloat16."""
    if device_type == "cpu":
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return bool(torch.cuda.is_bf16_supported(including_emulation=False))
