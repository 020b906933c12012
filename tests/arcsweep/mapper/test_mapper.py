from functools import partial

import numpy as np
import pytest
import torch
from scipy.optimize import minimize, rosen, rosen_der

from arcsweep import fit_mapper
from arcsweep.errors import InputError
from arcsweep.mapper import Mapper, network
from arcsweep.mapper.config import MapperConfig
from arcsweep.mapper.lbfgs import minimise

ACTIVATIONS = {
    "hardtanh": torch.nn.functional.hardtanh,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "relu": torch.relu,
}
CUDA = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device"))


def tables(words, source_dim=5, target_dim=5, noise=0.1):
    rng = np.random.default_rng(0)
    initial = rng.normal(size=(words, source_dim))
    trained = np.tanh(initial @ rng.normal(size=(source_dim, target_dim)))
    return initial, trained + rng.normal(0, noise, trained.shape)


def autograd(config, flat, initial, trained):
    flat, initial, trained = torch.tensor(flat, requires_grad=True), torch.tensor(initial), torch.tensor(trained)
    *hidden, (matrix, bias) = network.unpack(flat, network.widths(config, initial.shape[1], trained.shape[1]))
    values = initial
    for weights, offsets in hidden:
        values = ACTIVATIONS[config.activation](values @ weights + offsets)
    error = values @ matrix + bias + (initial if config.residual else 0) - trained
    loss = config.alpha * error.abs().sum() + (1 - config.alpha) * error.square().sum() + config.l2 / 2 * flat @ flat
    loss.backward()
    return loss.item(), flat.grad.numpy()


def random_point(config):
    size = len(network.starting_point(network.widths(config, 5, 5), 0))
    return np.random.default_rng(1).normal(0, 0.6, size)


@pytest.mark.parametrize("residual", [False, True])
@pytest.mark.parametrize("layers", range(4))
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_gradient_agrees_with_autograd_in_numpy_and_in_torch(activation, layers, residual):
    config = MapperConfig(activation=activation, layers=layers, residual=residual, hidden=7, alpha=0.3, l2=0.7)
    arrays = random_point(config), *tables(600)  # More than one block of words.
    expected_loss, expected_gradient = autograd(config, *arrays)
    for xp in (np, torch):
        loss, gradient = network.loss_and_gradient(config, *map(xp.asarray, arrays), xp)
        assert loss == pytest.approx(expected_loss)
        np.testing.assert_allclose(gradient, expected_gradient, atol=1e-8)


@pytest.mark.parametrize("l1", [0, 0.5])
@pytest.mark.parametrize("device", ["cpu:0", CUDA])  # Any device but "cpu" takes the torch path.
def test_a_fit_in_torch_agrees_with_one_in_numpy(device, l1):
    initial, trained = tables(200)
    fit = partial(fit_mapper, initial, trained, hidden=12, activation="tanh", alpha=0, l1=l1, iterations=8)
    np.testing.assert_allclose(fit(device=device)(initial), fit()(initial), atol=2e-3)


def test_the_optimiser_finds_the_minimum_of_rosenbrocks_function():
    point, _ = minimise(lambda x: (rosen(x), rosen_der(x)), np.zeros(6), 0, 300)
    np.testing.assert_allclose(point, 1, atol=1e-5)


def scipy_minimum(objective, start, l1, iterations):
    """An L1 penalty is smooth in x = positive - negative, with both parts bounded at zero."""

    def split(parts):
        value, gradient = objective(np.subtract(*np.split(parts, 2)))
        return value + l1 * parts.sum(), np.concatenate([l1 + gradient, l1 - gradient])

    options = {"maxiter": iterations, "ftol": 1e-15, "gtol": 1e-10}
    if not l1:
        found = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
        return found.x, found.fun
    parts = np.maximum(np.concatenate([start, -start]), 0)
    found = minimize(split, parts, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(parts), options=options)
    return np.subtract(*np.split(found.x, 2)), found.fun


@pytest.mark.parametrize("l1", [0, 5, 40, 1e4])
def test_the_optimiser_reaches_scipys_minimum_and_its_zeros_on_a_convex_problem(l1):
    config, (initial, trained) = MapperConfig(layers=0, alpha=0), tables(100)
    problem = (
        partial(network.loss_and_gradient, config, initial=initial, trained=trained),
        random_point(config),
        l1,
        200,
    )
    (point, value), (expected, expected_value) = minimise(*problem), scipy_minimum(*problem)
    assert value == pytest.approx(expected_value, rel=1e-9)
    np.testing.assert_allclose(point, expected, atol=1e-5)
    np.testing.assert_array_equal(point == 0, expected == 0)
    assert (point == 0).any() == (l1 > 0)


@pytest.mark.parametrize("l1", [0, 1])
@pytest.mark.parametrize("alpha", [0, 0.5, 1])
def test_the_optimiser_keeps_up_with_scipys_on_the_papers_network(alpha, l1):
    config, (initial, trained) = MapperConfig(hidden=20, alpha=alpha), tables(300, noise=0.3)
    start = network.starting_point([5, 20, 5], 0).astype(float)
    problem = partial(network.loss_and_gradient, config, initial=initial, trained=trained), start, l1, 60
    assert minimise(*problem)[1] < 1.05 * scipy_minimum(*problem)[1]


def test_the_linear_baseline_is_ridge_regression():
    initial, trained = tables(40, 5, 3)
    inputs = np.hstack([initial, np.ones((40, 1))])
    stacked = np.vstack([inputs, np.sqrt(6 / 2) * np.eye(6)]), np.vstack([trained, np.zeros((6, 3))])
    expected = inputs @ np.linalg.lstsq(*stacked)[0]
    np.testing.assert_allclose(fit_mapper(initial, trained, method="linear", l2=6)(initial), expected, atol=1e-5)
    np.testing.assert_allclose(fit_mapper(initial, trained, layers=0, alpha=0, l2=6)(initial), expected, atol=1e-2)


@pytest.mark.parametrize("neighbours", [1, 3, 50])
def test_the_knn_baseline_shifts_a_word_as_its_neighbours_were_shifted(neighbours):
    initial, trained = map(np.abs, tables(330))
    initial, trained, unseen = initial[:30], trained[:30], initial[30:]
    expected = []
    for word in unseen:
        cosines = initial @ word / np.linalg.norm(initial, axis=1) / np.linalg.norm(word)
        nearest = np.argsort(-cosines)[:neighbours]
        expected.append(word + np.average((trained - initial)[nearest], 0, cosines[nearest]))
    mapper = fit_mapper(initial, trained, method="knn", neighbours=neighbours)
    np.testing.assert_allclose(mapper(unseen), expected, atol=1e-5)
    assert np.isfinite(mapper([np.zeros(5), -np.ones(5)])).all()


def test_the_untouched_baseline_changes_nothing():
    initial, trained = tables(10)
    mapper = fit_mapper(initial, trained, method="untouched", residual=True)
    np.testing.assert_array_equal(mapper(initial), initial.astype(np.float32))


def test_fit_mapper_maps_unseen_words_between_dictionaries_of_different_dimensions():
    initial, trained = tables(500, 6, 3, noise=0)
    known = {f"word{row}": trained[row] for row in reversed(range(400))} | {"only here": np.ones(3)}
    fit = partial(fit_mapper, {f"word{row}": vector for row, vector in enumerate(initial)}, known)
    mapper, linear = fit(hidden=30), fit(method="linear")
    error, linear_error = (np.square(one(initial[400:]) - trained[400:]).mean() for one in (mapper, linear))
    assert error < linear_error / 4
    np.testing.assert_allclose(mapper(initial[0].tolist()), mapper(initial)[0], atol=1e-5)
    np.testing.assert_array_equal(fit(hidden=30)(initial), mapper(initial))
    assert not np.array_equal(fit(hidden=30, seed=1)(initial), mapper(initial))
    with pytest.raises(InputError, match="takes 6 dimensions"):
        mapper(trained)


@pytest.mark.parametrize("method", ["network", "linear", "knn", "untouched"])
def test_a_saved_mapper_maps_alike(tmp_path, method):
    initial, trained = tables(30)
    mapper = fit_mapper(initial, trained, method=method, hidden=4, layers=2)
    mapper.save(str(tmp_path / "mapper"))
    np.testing.assert_array_equal(Mapper.load(str(tmp_path / "mapper"))(initial), mapper(initial))


@pytest.mark.parametrize(
    ("initial", "trained", "settings", "cause"),
    [
        ([[1, 2]], [[1], [2]], {}, "a row for each shared word"),
        ({"a": [1]}, {"b": [1]}, {}, "a row for each shared word"),
        ([[1, np.nan]], [[1, 2]], {}, "not finite"),
        ([[1, 2]], [[1]], {"residual": True}, "two spaces of one size"),
        ([[1]], [[1]], {"alpah": 1}, "Did you mean 'alpha'"),
        ([[1]], [[1]], {"alpha": 2}, "alpha: .* less than or equal to 1"),
        ([[1]], [[1]], {"method": "unknown"}, "a parser's own vector"),
    ],
)
def test_fit_mapper_names_what_is_wrong(initial, trained, settings, cause):
    with pytest.raises(InputError, match=cause):
        fit_mapper(initial, trained, **settings)
