"""Muon, and the way in which any optimiser's learning rate follows a schedule.

A parameter group may have two keys besides torch's own. Its learning rate is `scale` times the optimiser's, and `Muon`
orthogonalises its updates if `orthogonal` is true.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

from arcsweep.nn.devices import mixed_precision

MOMENTUM = 0.9
NEWTON_SCHULZ_ITERATIONS = 5
# The coefficients of x, x³ and x⁵ in a polynomial that moves every singular value towards 1.
_POLYNOMIAL = 3.4445, -4.775, 2.0315
# The root mean square of a usual update of AdamW. Muon's are scaled to it, so that one learning rate serves both.
_ADAMW_UPDATE_SIZE = 0.2


def set_learning_rate(optimiser: torch.optim.Optimizer, share_of_peak: float) -> None:
    """Set the learning rate of each parameter group. The peak is the `lr` with which the optimiser was made."""
    rate = optimiser.defaults["lr"] * share_of_peak
    for group in optimiser.param_groups:
        group["lr"] = rate * group.get("scale", 1.0)


class Muon(torch.optim.AdamW):
    """Muon (Jordan et al. 2024) for the parameter groups that are marked `orthogonal`, and AdamW for the others.

    Muon is for a network's inner matrices, and reaches AdamW's accuracy in far fewer steps. torch's own Muon takes one
    matrix at a time, and always in bfloat16, which is very slow on a CPU that lacks that type.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            if group.get("orthogonal"):
                self._update_matrices(group)
        return super().step(closure)

    def _update_matrices(self, group: dict[str, Any]) -> None:
        """Take Muon's step for one group. Matrices of the same shape are orthogonalised together."""
        matrices_by_shape = defaultdict(list)
        for matrix in group["params"]:
            matrices_by_shape[matrix.shape].append(matrix)
        for shape, matrices in matrices_by_shape.items():
            directions = torch.stack([self._nesterov_direction(matrix) for matrix in matrices])
            step_size = group["lr"] * _ADAMW_UPDATE_SIZE * max(shape) ** 0.5
            for matrix, update in zip(matrices, orthogonalised(directions), strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(update, alpha=step_size)
                matrix.grad = None  # AdamW skips a parameter that has no gradient.

    def _nesterov_direction(self, matrix: Tensor) -> Tensor:
        """Add the matrix's gradient to its momentum, and return Nesterov's blend of the two."""
        state = self.state[matrix]
        if not state:
            state["momentum"] = torch.zeros_like(matrix)
            state["step"] = torch.zeros(())  # AdamW cannot load a state that lacks this key.
        gradient = matrix.grad
        assert gradient is not None, "every inner matrix takes part in the loss"
        momentum = state["momentum"].lerp_(gradient, 1 - MOMENTUM)
        return gradient.lerp(momentum, MOMENTUM)


def orthogonalised(matrices: Tensor) -> Tensor:
    """Bring the singular values of each matrix near 1, by the Newton-Schulz iteration.

    Args:
        matrices: (matrices, rows, columns).

    Returns:
        A tensor of the same shape, which is in bfloat16 if the hardware has that type.
    """
    _, rows, columns = matrices.shape
    if rows > columns:  # The transposes have the smaller Gram matrices.
        return orthogonalised(matrices.mT).mT
    linear, cubic, quintic = _POLYNOMIAL
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    with mixed_precision(matrices.device.type):
        for _ in range(NEWTON_SCHULZ_ITERATIONS):
            gram = matrices @ matrices.mT
            higher_terms = gram.baddbmm(gram, gram, beta=cubic, alpha=quintic)  # cubic × gram + quintic × gram²
            matrices = matrices.baddbmm(higher_terms, matrices, beta=linear)  # (linear + higher_terms) × matrices
    return matrices
