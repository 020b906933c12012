"""Dropout that is fast on a CPU.

torch's own draws a random number for each element, which there takes most of a small network's time. This one draws
random bytes eight at a time, so its rate is rounded to a multiple of 1/256.
"""

from functools import lru_cache

import torch
from torch import Tensor, nn

_BYTE_VALUES = 256
_LOWEST_INT64 = -(2**63)
_SHORTEST_LONG_MASK = 2**19


def dropout(values: Tensor, rate: float, training: bool = True) -> Tensor:
    """Set a random share of the values to zero, and scale up the others to keep the mean.

    Args:
        values: A tensor of any shape.
        rate: The share to drop.
        training: If this is false, nothing is dropped.

    Returns:
        A tensor of the same shape and type.
    """
    threshold = round(rate * _BYTE_VALUES)
    if not training or not threshold:
        return values
    count = values.numel()
    random_words = torch.empty(count // 8 + 1, dtype=torch.int64, device=values.device).random_(_LOWEST_INT64, None)
    random_bytes = random_words.view(torch.uint8)[:count].view(values.shape)
    is_kept = random_bytes >= threshold
    scale = _BYTE_VALUES / (_BYTE_VALUES - threshold)
    return values * is_kept.view(torch.uint8).to(values.dtype).mul_(scale)


class Dropout(nn.Dropout):
    """A layer that applies `dropout`, to be used in place of torch's own."""

    def forward(self, values: Tensor) -> Tensor:
        return dropout(values, self.p, self.training)


class WindowDropout(nn.Dropout):
    """A still faster layer, whose mask is a window at a random place in one long mask that was drawn beforehand."""

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.p:
            return values
        count = values.numel()
        length = max(2 << count.bit_length(), _SHORTEST_LONG_MASK)
        start = int(torch.randint(length - count, ()))
        return values * _long_mask(length, self.p, values.device)[start : start + count].view(values.shape)


@lru_cache(8)
def _long_mask(length: int, rate: float, device: torch.device) -> Tensor:
    """Return (length,) factors: 0 at the given rate, and otherwise what keeps the mean. They are always the same."""
    is_kept = torch.rand(length, generator=torch.Generator().manual_seed(0)) >= rate
    return (is_kept / (1 - rate)).to(device)
