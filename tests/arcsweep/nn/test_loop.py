"""The training loop, on a linear model whose every step can be checked."""

import ast
from pathlib import Path

import pytest
import torch

import arcsweep
from arcsweep.nn.loop import TrainingLoop, TrainingStep
from arcsweep.nn.schedules import constant, linear_decay, warmup_decay


class Regression:
    """Two steps an epoch, on inputs from both NumPy's generator and torch's. It notes the rates of the step before."""

    def __init__(self, network, epochs, optimisers=(), target=1.0):
        self.network = network
        self.epochs = epochs
        self.optimisers = optimisers
        self.target = target
        self.rates = []

    def steps(self, epoch, rng):
        for step in range(2):
            inputs = torch.tensor(rng.normal(size=(4, 3)), dtype=torch.float32) + torch.randn(4, 3)
            yield TrainingStep(inputs.split(2), (epoch + step / 2) / self.epochs, examples=4, loss_divisor=4)
            self.rates.append([group["lr"] for optimiser in self.optimisers for group in optimiser.param_groups])

    def loss(self, batch):
        assert self.network.training
        return (self.network(batch).float() - self.target).square().sum()


def new_network():
    torch.manual_seed(0)
    return torch.nn.Linear(3, 1)


def test_each_group_follows_the_schedule_from_its_own_peak():
    network = new_network()
    optimisers = [
        torch.optim.SGD([network.weight], lr=0.1),
        torch.optim.SGD([{"params": [network.bias], "scale": 0.5}], lr=0.4),
    ]
    task = Regression(network, 2, optimisers)
    epochs = list(TrainingLoop(network, optimisers, linear_decay, epochs=2, seed=0).run(task))
    assert task.rates == [pytest.approx([0.1 * share, 0.2 * share]) for share in (1, 0.75, 0.5, 0.25)]
    assert [(epoch.number, epoch.progress) for epoch in epochs] == [(1, 0.5), (2, 1)]
    assert not network.training


def test_an_epoch_reports_the_mean_loss_of_all_its_batches():
    network = new_network()
    torch.nn.init.zeros_(network.weight)
    torch.nn.init.zeros_(network.bias)
    loop = TrainingLoop(network, [torch.optim.SGD(network.parameters(), lr=0)], constant, epochs=1, seed=0)
    assert next(loop.run(Regression(network, 1, target=3.0))).loss == 9


def test_the_gradient_is_clipped():
    network = new_network()
    before = torch.nn.utils.parameters_to_vector(network.parameters())
    optimiser = torch.optim.SGD(network.parameters(), lr=1)
    loop = TrainingLoop(network, [optimiser], constant, epochs=1, seed=0, max_gradient_norm=0.01)
    next(loop.run(Regression(network, 1, target=100.0)))
    assert 0 < (torch.nn.utils.parameters_to_vector(network.parameters()) - before).norm() < 0.0201


def test_a_fit_with_two_optimisers_that_is_continued_ends_as_one_that_ran_through(tmp_path):
    def start(folder):
        network = new_network()
        optimisers = [torch.optim.Adam([network.weight], lr=0.1), torch.optim.Adagrad([network.bias], lr=0.2)]
        loop = TrainingLoop(network, optimisers, linear_decay, epochs=3, seed=5, checkpoint_folder=folder)
        return network, loop.run(Regression(network, 3))

    whole, epochs = start(None)
    list(epochs)
    _, stopped = start(tmp_path)
    next(stopped)
    for expected in ([2, 3], [3]):  # A finished fit that is continued repeats its last epoch.
        continued, epochs = start(tmp_path)
        assert [epoch.number for epoch in epochs] == expected
        torch.testing.assert_close(continued.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_a_fit_that_diverges_stops_and_leaves_no_checkpoint(tmp_path):
    network = new_network()
    optimiser = torch.optim.SGD(network.parameters(), lr=1e30)
    loop = TrainingLoop(network, [optimiser], constant, epochs=3, seed=0, checkpoint_folder=tmp_path)
    with pytest.raises(FloatingPointError, match="diverged in epoch 1"):
        next(loop.run(Regression(network, 3)))
    assert not list(tmp_path.iterdir())


def test_only_a_resumable_fit_has_checkpoints(tmp_path):
    with pytest.raises(ValueError, match="resumable"):
        TrainingLoop(new_network(), [], constant, epochs=1, seed=0, resumable=False, checkpoint_folder=tmp_path)


def test_the_rate_warms_up_and_decays():
    schedule = warmup_decay(0.2)
    assert [schedule(progress) for progress in (0, 0.1, 0.2, 0.6, 1)] == pytest.approx([0, 0.5, 1, 0.5, 0])


def test_no_other_module_takes_gradients():
    library = Path(arcsweep.__file__).parent
    callers = {
        path.relative_to(library).as_posix()
        for path in library.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Attribute) and node.attr in ("backward", "zero_grad")
    }
    assert callers == {"nn/loop.py"}


def test_a_fit_that_would_be_late_skips_epochs_and_still_cools_down(monkeypatch):
    network = new_network()
    optimisers = [torch.optim.SGD(network.parameters(), lr=0.1)]
    task = Regression(network, 10, optimisers)
    monkeypatch.setattr("arcsweep.nn.loop.time.time", lambda: len(task.rates))  # An epoch takes two seconds.
    epochs = list(TrainingLoop(network, optimisers, linear_decay, epochs=10, seed=0, deadline=12).run(task))
    assert [epoch.number for epoch in epochs] == [1, 2, 3, 8, 9, 10]
    assert (epochs[-1].metrics["skipped_epochs"], task.rates[-1]) == (4, [pytest.approx(0.005)])


def test_the_initial_weights_are_averaged_into_the_final_ones():
    def fitted(share):
        network = new_network()
        optimisers = [torch.optim.SGD(network.parameters(), lr=0.1)]
        list(TrainingLoop(network, optimisers, constant, 2, seed=0, initial_share=share).run(Regression(network, 2)))
        return network.weight

    torch.testing.assert_close(fitted(0.25), 0.75 * fitted(0) + 0.25 * new_network().weight)
    assert not fitted(0).allclose(new_network().weight)
