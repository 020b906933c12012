"""What the torch training loops share. Parsing never imports this."""

import numpy as np
import torch

from arcsweep.files import Arrays


def mixed_precision(device: str) -> torch.autocast:
    """Run matrix products in bfloat16 where the hardware has it. Weights and updates stay in float32."""
    if device == "cpu":
        return torch.autocast("cpu", torch.bfloat16, enabled=bool(torch.cpu.get_capabilities().get("avx512_bf16")))
    return torch.autocast("cuda", torch.bfloat16, enabled=torch.cuda.is_bf16_supported(including_emulation=False))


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
