"""Distances, weights, neighbours and calculus, for every semi-metric and kind of grid."""

import numpy as np
import pandas as pd
import pytest
import reference
import xarray as xr
from builders import curves, levels, problem
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import savgol_filter

import fxr
from fxr.metrics import L2, PCA, PLS, SNV, Derivative, Embedding, Fourier, Lp, Pairwise, Projection

X, Y, NEW = problem(n=30)
x, new, t = X.values, NEW.values, X.t.values
D = reference.distances(new, x, t)
THETA = np.cos(2 * X.t)

DAYS = np.array([0.0, 1, 2, 4, 5, 8, 9, 10, 13, 15, 16, 20, 21, 22, 25])


def dates(calendar):
    return xr.date_range("2000-02-20", periods=26, calendar=calendar, use_cftime=True)[DAYS.astype(int)]


# Each coordinate, with the numbers that it stands for.
GRIDS = {
    "even": (np.linspace(2, 5, 15),) * 2,
    "uneven": (t, t),
    "descending": (t[::-1], t[::-1]),
    "integer": (DAYS.astype("int16"), DAYS),
    "datetime": (pd.Timestamp("2000-02-20") + pd.to_timedelta(DAYS, "D"), DAYS),
    "timedelta": (pd.to_timedelta(DAYS, "h"), DAYS / 24),
    "noleap": (dates("noleap"), DAYS),
    "360_day, descending": (dates("360_day")[::-1], DAYS[::-1]),
}
grids = pytest.mark.parametrize(("coordinate", "numbers"), GRIDS.values(), ids=GRIDS)


def euclidean(embed):
    return np.linalg.norm(embed(new)[:, None] - embed(x), axis=-1)


def scores(values, directions, t):
    return np.stack([reference.integral(values * direction, t) for direction in directions], axis=-1)


def standardised(values, t):
    centred = values - reference.integral(values, t)[:, None] / np.ptp(t)
    return centred / np.sqrt(reference.integral(centred**2, t)[:, None] / np.ptp(t))


@grids
def test_every_semi_metric_on_every_grid(coordinate, numbers):
    train, at = curves(x, coordinate), curves(new, coordinate)
    theta = train.t.copy(data=THETA.values)
    variances, components = reference.principal_components(x, numbers)
    cases = [
        *((Lp(p), reference.distances(new, x, numbers, p)) for p in (1, 1.5, 2, 3, np.inf)),
        (L2(), reference.distances(new, x, numbers)),
        (L2(weight=theta**2), reference.distances(new * THETA.values, x * THETA.values, numbers)),
        (Projection(theta), np.abs(reference.projections(new, x, numbers, THETA.values))),
        (PCA(3), euclidean(lambda v: scores(v, components[:3], numbers))),
        (PCA(3, whiten=True), euclidean(lambda v: scores(v, components[:3], numbers) / variances[:3] ** 0.5)),
        (SNV(L2()), reference.distances(standardised(new, numbers), standardised(x, numbers), numbers)),
        (Embedding(lambda v: v[:, :4] ** 2), euclidean(lambda v: v[:, :4] ** 2)),
        (Pairwise(lambda a, b: abs(a.max() - b.max())), euclidean(lambda v: v.max(axis=1, keepdims=True))),
    ]
    for metric, expected in cases:
        actual = train.fda.distance(at, metric=metric, dim="t")
        assert_allclose(actual, expected, rtol=1e-8, err_msg=repr(metric))
        found = train.fda.neighbors(at, k=4, metric=metric, dim="t")
        assert_array_equal(found["index"], np.argsort(expected)[:, :4], err_msg=repr(metric))


@grids
def test_norm_and_inner_product(coordinate, numbers):
    train = curves(x, coordinate)
    assert_allclose(train.fda.norm(dim="t"), np.sqrt(reference.integral(x**2, numbers)))
    assert_allclose(train.fda.norm(metric=Lp(1), dim="t"), reference.integral(np.abs(x), numbers))
    assert_allclose(
        train.fda.inner(train.isel(sample=0, drop=True), dim="t"), reference.integral(x * x[0], numbers)
    )


@grids
@pytest.mark.parametrize("order", [1, 2])
def test_derivatives_of_cubics_are_exact(coordinate, numbers, order):
    coefficients = np.random.default_rng(0).standard_normal((4, 6))
    polynomial = np.polynomial.polynomial
    cubics = curves(polynomial.polyval(numbers, coefficients), coordinate)
    expected = polynomial.polyval(numbers, polynomial.polyder(coefficients, order))
    derivative = cubics.fda.derivative(order=order, dim="t")
    assert_allclose(derivative, expected, rtol=1e-7, atol=1e-8)
    assert derivative.t.equals(cubics.t)
    distance = cubics.fda.distance(metric=Derivative(order), dim="t")
    assert_allclose(distance, reference.distances(expected, expected, numbers), rtol=1e-7)


def test_the_derivative_semi_metric_is_the_true_integral():
    grid = np.linspace(0, 1, 200)
    waves = curves([np.sin(2 * np.pi * grid), 5 + 0 * grid])
    for order in 1, 2:
        distance = waves.fda.distance(metric=Derivative(order), dim="t")[0, 1]
        assert_allclose(distance, (2 * np.pi) ** order / np.sqrt(2), rtol=2e-3)


def test_fourier_keeps_low_frequencies_only():
    grid = np.linspace(0, 2, 101)
    waves = curves(
        [0 * grid, 1 + np.sin(np.pi * grid) + np.cos(np.pi * grid), np.sin(20 * np.pi * grid)], grid
    )
    assert_allclose(waves.fda.distance(metric=Fourier(5), dim="t")[0], [0, 2, 0], atol=1e-9)


def test_one_pls_component_is_the_direction_of_covariance():
    direction = X.t.copy(data=reference.pls_direction(x, Y.values, t))
    assert_allclose(
        X.fda.kernel_regression(Y, at=NEW, k=6, metric=PLS(1)),
        X.fda.kernel_regression(Y, at=NEW, k=6, metric=Projection(direction)),
    )


@pytest.mark.parametrize("metric", [L2(), Lp(1), Derivative(1), PCA(2), Fourier(3), SNV(Derivative(2))])
def test_distances_are_symmetric_and_blind_to_the_grids_direction(metric):
    distance = X.fda.distance(metric=metric, dim="t")
    assert distance.dims == ("sample", "sample_ref")
    assert_array_equal(distance.values, distance.values.T)
    assert_array_equal(np.diag(distance), 0)
    assert_allclose(X[:, ::-1].fda.distance(metric=metric, dim="t"), distance, rtol=1e-8)


def test_squared_distance_is_xarrays_integral_over_a_field_too():
    rng = np.random.default_rng(0)
    coords = {"lat": [0.0, 1, 3], "lon": [0.0, 2, 3, 7]}
    field = xr.DataArray(rng.random((3, 5, 4)), coords, ("lat", "sample", "lon"))
    expected = ((field - field.rename(sample="sample_ref")) ** 2).integrate(["lat", "lon"])
    assert_allclose(field.fda.distance(dim=["lat", "lon"]) ** 2, expected)


@pytest.mark.parametrize("size", [{"k": 7}, {"bandwidth": 1.1}])
@pytest.mark.parametrize("kernel", [*reference.KERNELS, lambda u: np.exp(-u)])
def test_kernel_and_local_linear_weights(kernel, size):
    ball = {"k": size.get("k"), "h": size.get("bandwidth")}
    weights = X.fda.weights(NEW, kernel=kernel, dim="t", **size)
    assert_allclose(weights, [reference.kernel_weights(d, kernel, **ball) for d in D], atol=1e-10)
    weights = X.fda.weights(NEW, kernel=kernel, beta=fxr.beta.projection(THETA), dim="t", **size)
    B = reference.projections(new, x, t, THETA.values)
    expected = [reference.local_linear(d, b, Y.values, kernel, **ball)[0] for d, b in zip(D, B)]
    assert_allclose(weights.values @ Y.values, expected, rtol=1e-8)
    assert_allclose(weights.sum("sample_ref"), 1)


def test_weights_leave_each_curve_out():
    weights = X.fda.weights(k=5, kernel="uniform", dim="t").values
    assert_array_equal(np.diag(weights), 0)
    assert_allclose(weights @ Y.values, X.fda.kernel_regression(Y, k=5, kernel="uniform", metric=L2()))


def test_neighbours_carry_the_labels_of_the_references():
    names = np.array([f"s{i}" for i in range(30)])
    found = X.assign_coords(sample=names, batch=("sample", np.arange(30) // 4)).fda.neighbors(
        NEW, k=3, dim="t"
    )
    order = np.argsort(D)[:, :3]
    assert found.distance.dims == ("sample", "neighbor")
    assert_array_equal(found.sample_ref, names[order])
    assert_array_equal(found.batch_ref, order // 4)


def test_small_ball_probabilities():
    radii = np.array([0.01, 0.5, 1, 9])
    local = X.fda.small_ball(NEW, bandwidth=radii, dim="t")
    assert_allclose(local.transpose("sample", "bandwidth"), (D[..., None] <= radii).mean(axis=1))
    norms = np.sqrt(reference.integral(x**2, t))
    assert_allclose(
        X.fda.small_ball(bandwidth=radii, ball="origin", dim="t"), (norms[:, None] <= radii).mean(0)
    )
    others = reference.left_out(lambda d: np.mean(d <= 0.5), reference.distances(x, x, t))
    assert_allclose(X.fda.small_ball(bandwidth=0.5, dim="t"), others)


@pytest.mark.parametrize("order", [1, 2])
def test_on_an_even_grid_the_derivative_is_savitzky_and_golays(order):
    noise = np.random.default_rng(0).standard_normal((2, 100))
    expected = savgol_filter(noise, 11, order + 2, deriv=order, delta=1 / 99)
    assert_allclose(curves(noise).fda.derivative(order, dim="t"), expected, rtol=1e-7)


def test_distances_that_differ_by_rounding_alone_tie():
    rounded, at = levels([0.1 + 0.2, 0.3, -0.3 - 1e-14, 0.30001]), levels([0])
    for kernel in reference.KERNELS:
        for k in 1, 3:
            assert_allclose(rounded.fda.weights(at, k=k, kernel=kernel, dim="t"), [[1 / 3, 1 / 3, 1 / 3, 0]])
    assert_array_equal(rounded.fda.neighbors(at, k=2, dim="t")["index"], [[0, 1]])


def test_each_variable_of_a_dataset_has_unit_integrated_variance():
    data = xr.Dataset({"a": X, "b": 50 * X**2})
    squares = {
        name: v.fda.distance(dim="t") ** 2 / v.var("sample", ddof=1).integrate("t")
        for name, v in data.items()
    }
    assert_allclose(
        data.fda.distance(metric=L2(weight={"b": 3}), dim="t") ** 2, squares["a"] + 3 * squares["b"]
    )
