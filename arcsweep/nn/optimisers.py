"""Shampoo, the averaging of weights, and the way in which any optimiser's learning rate follows a schedule.

A parameter group may have two keys besides torch's own. Its learning rate is `scale` times the optimiser's, and
`Shampoo` whitens its updates if `whitened` is true.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
UPDATE_SIZE = 0.28  # The root mean square of a lone block's update. It is near AdamW's, so one rate serves both.
LEAST_BLOCK = 80  # A matrix's inputs are whitened in equal blocks of at least this many.
WHITENING_INTERVAL = 16  # The number of steps that one whitening matrix serves.
_FIRST_STEPS = 8  # The gradients change fast at first, so each of these steps gets a new whitening matrix.
_NEWEST_WEIGHT = 0.2  # The weight of the latest momentum in the moving average of the covariance.
_DAMPING = 1e-4  # This share of the covariance's mean eigenvalue is added to each.

AVERAGED_SHARE = 1 / 8  # The average of the weights is mostly over this last share of the steps so far.
_AVERAGING_INTERVAL = 4  # Weights change little in one step, so only every few are added to the average.


def set_learning_rate(optimiser: torch.optim.Optimizer, share_of_peak: float) -> None:
    """Set the learning rate of each parameter group. The peak is the `lr` with which the optimiser was made."""
    rate = optimiser.defaults["lr"] * share_of_peak
    for group in optimiser.param_groups:
        group["lr"] = rate * group.get("scale", 1.0)


class Shampoo(torch.optim.AdamW):
    """One-sided Shampoo (Gupta et al. 2018) for the parameter groups marked `whitened`, and AdamW for the others.

    A matrix moves along its momentum, times the inverse square root of that momentum's covariance over the matrix's
    inputs. With the present covariance alone that would be Muon's orthogonal update (Jordan et al. 2024). A recent
    one learns as well, and lets most steps cost one small product.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            if group.get("whitened"):
                for matrix in group["params"]:
                    self._update_matrix(matrix, group["lr"], group["weight_decay"])
        return super().step(closure)

    def _update_matrix(self, matrix: Tensor, learning_rate: float, weight_decay: float) -> None:
        assert matrix.grad is not None, "every inner matrix takes part in the loss"
        state = self.state[matrix]
        if not state:
            state["momentum"] = torch.zeros_like(matrix)
            state["step"] = torch.zeros(())
        momentum = _in_blocks(state["momentum"].lerp_(matrix.grad, 1 - MOMENTUM))
        matrix.grad = None  # AdamW skips a parameter that has no gradient.

        step = int(state["step"])
        state["step"] += 1
        if step < _FIRST_STEPS or step % WHITENING_INTERVAL == 0 or "whitening" not in state:
            latest = _unit_covariance(momentum)
            state["covariance"] = state.get("covariance", latest).lerp(latest, _NEWEST_WEIGHT)
            state["whitening"] = _inverse_square_root(state["covariance"])

        update = momentum @ state["whitening"]
        root_mean_square = torch.linalg.vector_norm(update, dim=(1, 2), keepdim=True) / update[0].numel() ** 0.5
        size = UPDATE_SIZE / len(update) ** 0.5  # The blocks' updates point in like directions, and so add up.
        matrix.mul_(1 - learning_rate * weight_decay)
        _in_blocks(matrix).addcmul_(update, 1 / (root_mean_square + 1e-30), value=-learning_rate * size)


def _in_blocks(matrix: Tensor) -> Tensor:
    """View an (outputs, inputs) matrix as (blocks, outputs, inputs of a block)."""
    outputs, inputs = matrix.shape
    width = next((width for width in range(LEAST_BLOCK, inputs) if inputs % width == 0), inputs)
    return matrix.view(outputs, -1, width).transpose(0, 1)


def _unit_covariance(blocks: Tensor) -> Tensor:
    """Return the (blocks, inputs, inputs) covariance of (blocks, outputs, inputs), scaled to a mean eigenvalue of 1."""
    covariance = blocks.mT @ blocks
    mean_eigenvalues = covariance.diagonal(dim1=1, dim2=2).mean(1)
    # A block with no gradient gives 0 / 0. So does a fit that diverges, which its loss then shows.
    return (covariance / mean_eigenvalues[:, None, None]).nan_to_num(0, 0, 0)


def _inverse_square_root(covariance: Tensor) -> Tensor:
    """Return the damped inverse square root of each of (blocks, inputs, inputs) symmetric matrices."""
    eigenvalues, eigenvectors = torch.linalg.eigh(covariance)
    factors = (eigenvalues.clamp(min=0) + _DAMPING).rsqrt()
    root: Tensor = (eigenvectors * factors[:, None]) @ eigenvectors.mT
    return root


class WeightAverage(torch.optim.Optimizer):
    """Keeps an average of recent weights, and changes none. As an optimiser, it is stepped and checkpointed.

    While the learning rate is high, the average scores much as the weights would after cooling (Hägele et al. 2024).
    """

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        super().__init__(parameters, {"lr": 0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for parameter in group["params"]:
            state = self.state[parameter]
            if not state:
                state["average"] = parameter.clone()
                state["step"] = torch.zeros(())
            state["step"] += 1
            steps = int(state["step"])
            if steps % _AVERAGING_INTERVAL == 0:
                state["average"].lerp_(parameter, min(_AVERAGING_INTERVAL / (AVERAGED_SHARE * steps), 1))

    def of(self, parameter: Tensor) -> Tensor:
        """Return the average of one parameter's recent values."""
        average: Tensor = self.state[parameter]["average"]
        return average
