"""An optimiser for a network's inner matrices, which reaches AdamW's accuracy in far fewer steps."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

from arcsweep.nn.training import mixed_precision

MOMENTUM, ITERATIONS = 0.9, 5
_POLYNOMIAL = 3.4445, -4.775, 2.0315  # It moves every singular value towards 1.
_ADAM_SIZE = 0.2  # The root mean square of a usual step of AdamW, so that both take one learning rate.


class Muon(torch.optim.AdamW):
    """Muon (Jordan et al. 2024) for the groups that are marked `orthogonal`, and AdamW for the others.

    torch's own takes one matrix at a time, and always in bfloat16, which is very slow on a CPU that lacks it.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in filter(lambda group: group.get("orthogonal"), self.param_groups):
            by_shape = defaultdict(list)
            for matrix in group["params"]:
                by_shape[matrix.shape].append(matrix)
            for shape, matrices in by_shape.items():
                steps = orthogonalised(torch.stack(list(map(self._direction, matrices))))
                for matrix, step in zip(matrices, steps, strict=True):
                    matrix.mul_(1 - group["lr"] * group["weight_decay"])
                    matrix.sub_(step, alpha=group["lr"] * _ADAM_SIZE * max(shape) ** 0.5)
                    matrix.grad = None  # So AdamW leaves it alone.
        return super().step(closure)

    def _direction(self, matrix: Any) -> Tensor:
        """With Nesterov's momentum."""
        if not (state := self.state[matrix]):
            state |= {"momentum": torch.zeros_like(matrix), "step": torch.zeros(())}  # AdamW loads no state without it.
        direction: Tensor = matrix.grad.lerp(state["momentum"].lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM)
        return direction


def orthogonalised(matrices: Tensor) -> Tensor:
    """Each of a stack of matrices with its singular values near 1, by Newton and Schulz's iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    first, second, third = _POLYNOMIAL
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    with mixed_precision(matrices.device.type):
        for _ in range(ITERATIONS):
            gram = matrices @ matrices.mT
            matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=second, alpha=third), matrices, beta=first)
    return matrices
