"""Shampoo's step, the average of weights, and the dropout that the compact parser trains with."""

import pytest
import torch

from arcsweep.nn.dropout import WindowDropout
from arcsweep.nn.optimisers import UPDATE_SIZE, Shampoo, WeightAverage


def shampoo_step(gradient):
    matrix = torch.nn.Parameter(torch.zeros_like(gradient))
    matrix.grad = gradient
    Shampoo([{"params": [matrix], "whitened": True}], lr=1).step()
    return -matrix.detach()


@pytest.mark.parametrize("scale", [1e-6, 1e3])
@pytest.mark.parametrize(("shape", "blocks"), [((40, 12), 1), ((12, 40), 1), ((300, 192), 2)])
def test_shampoos_first_step_is_the_orthogonal_factor_of_each_block_of_the_gradient(shape, blocks, scale):
    gradient = scale * torch.randn(shape, generator=torch.Generator().manual_seed(0))
    for step, block in zip(shampoo_step(gradient).chunk(blocks, 1), gradient.chunk(blocks, 1), strict=True):
        left, _, right = torch.linalg.svd(block, full_matrices=False)
        orthogonal = left @ right
        expected = UPDATE_SIZE / blocks**0.5 * orthogonal / orthogonal.square().mean().sqrt()
        torch.testing.assert_close(step, expected, atol=0.01, rtol=0)


def test_a_matrix_with_no_gradient_stays_where_it_is():
    assert not shampoo_step(torch.zeros(4, 3)).any()


def test_the_average_is_of_about_the_last_eighth_of_the_steps():
    weight = torch.nn.Parameter(torch.zeros(()))
    average = WeightAverage([weight])
    for step in range(1, 901):
        weight.data.fill_(step)
        average.step()
    assert float(average.of(weight)) == pytest.approx(800, rel=0.01)
    assert weight == 900


def test_window_dropout_keeps_the_mean_and_follows_torchs_seed():
    layer = WindowDropout(0.3)
    ones = torch.ones(50, 20, 40)
    torch.manual_seed(0)
    first, second = layer(ones), layer(ones)
    assert float((first == 0).float().mean()) == pytest.approx(0.3, abs=0.01)
    assert float(first.mean()) == pytest.approx(1, abs=0.02)
    assert float(((first == 0) & (second == 0)).float().mean()) == pytest.approx(0.09, abs=0.01)
    torch.manual_seed(0)
    assert layer(ones).equal(first)
    assert layer.eval()(ones) is ones
