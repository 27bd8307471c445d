"""Depth and outliers against their definitions, written out pair by pair."""

from itertools import combinations

import dask
import numpy as np
import pytest
import xarray as xr
from builders import curves, levels, problem
from numpy.testing import assert_allclose, assert_array_equal

from fxr import depth, outliers

CALLS = [
    (depth, {"method": "modified_band"}),
    (depth, {"method": "fraiman_muniz"}),
    (outliers, {"method": "boxplot", "factor": 0.3}),
    (outliers, {"method": "outliergram", "factor": 0.3}),
]


def average(values, t):
    return np.trapezoid(values, t) / (t[-1] - t[0])


def slow_depth(X, at, method="modified_band"):
    x, values = at.values, X.values
    if method == "fraiman_muniz":
        return average(1 - abs(0.5 - (values[:, None] <= x).mean(0)), X.t.values)
    inside = [(np.minimum(a, b) <= x) & (x <= np.maximum(a, b)) for a, b in combinations(values, 2)]
    return average(np.mean(inside, axis=0), X.t.values)


def refuse(*args, **kwargs):
    raise AssertionError("computed")


@pytest.mark.parametrize("method", ["modified_band", "fraiman_muniz"])
@pytest.mark.parametrize(
    "change",
    [
        lambda x: x,
        lambda x: (2 * x).round(),  # ties, with 0 and -0 among them
        lambda x: x.clip(0).astype("float32"),
        lambda x: (3 * x + 20).astype(">u2"),
        lambda x: 1 + x * 1e-14,  # values that differ in their last bits only
        lambda x: (x * 1e-14 - 1).where(x.sample != 3, 1e300),
        lambda x: x * 1e-320,
        lambda x: x * 0,
    ],
)
def test_depth_is_its_definition(method, change):
    X, _, new = problem()
    X, new = change(X), change(new)
    assert_allclose(depth(X, method=method, dim="t"), slow_depth(X, X, method), atol=1e-13)
    assert_allclose(depth(X, new, method=method, dim="t"), slow_depth(X, new, method), atol=1e-13)


def test_many_curves_against_scipy_ranks():
    from scipy.stats import rankdata

    X = problem(9000, points=40)[0]
    X = X.where(X.t < 0.5, X.round(1))
    expected = average(1 - abs(0.5 - rankdata(X, "max", axis=0) / 9000), X.t.values)
    assert_allclose(depth(X, method="fraiman_muniz", dim="t"), expected)
    assert_allclose(depth(X, X, method="fraiman_muniz", dim="t"), expected)


@pytest.mark.parametrize("n", [40, 41])
@pytest.mark.parametrize("factor", [0, 0.4])
def test_the_boxplot_rule(n, factor):
    X, _, new = problem(n, 30)
    central = X.values[np.argsort(-slow_depth(X, X))[: (n + 1) // 2]]
    low, high = central.min(0), central.max(0)
    for at, x in ((None, X.values), (new, new.values)):
        expected = ((x < low - factor * (high - low)) | (x > high + factor * (high - low))).any(1)
        assert 0 < expected.sum() < len(x)
        assert_array_equal(outliers(X, at, factor=factor, dim="t"), expected)


def test_the_outliergram_is_the_distance_below_the_parabola():
    X, n = problem(60)[0], 60
    epigraph = average((X.values[:, None] >= X.values).mean(0), X.t.values)
    a, b = -2 / (n * (n - 1)), 2 * (n + 1) / (n - 1)
    gap = a + b * epigraph + a * n**2 * epigraph**2 - slow_depth(X, X)
    first, third = np.quantile(gap, [0.25, 0.75])
    for factor in (0, 0.5, 1.5):
        expected = gap > third + factor * (third - first)
        assert expected.any()
        assert_array_equal(outliers(X, method="outliergram", factor=factor, dim="t"), expected)


def test_each_method_finds_its_own_kind():
    t, rng = np.linspace(0, 1, 50), np.random.default_rng(0)
    X = curves(np.sin(6 * t) + rng.uniform(-1, 1, (80, 1)))
    X[0] += 9
    X[1] = np.sin(6 * t) + 0.8 * np.cos(40 * t)
    assert np.flatnonzero(outliers(X, dim="t")).tolist() == [0]
    assert 1 in np.flatnonzero(outliers(X, method="outliergram", dim="t"))
    assert not outliers(X[2:], method="outliergram", dim="t").any()  # none of these cross


def test_ties_in_depth_and_values_on_the_fence_do_not_depend_on_order_or_units():
    X = levels([0, 1, 2, 3, 4, 8.5])  # 1 and 4 tie for third place, and the fence is 4 + 1.5 * 3
    for other in (X, X[::-1], X * 0.1 + 0.7, X * -1e-7):
        assert not outliers(other, dim="t").any()
    assert outliers(X, X[-1] + 1e-9, dim="t")


@pytest.mark.parametrize(("function", "options"), CALLS)
def test_order_units_and_direction_change_nothing(function, options):
    X = (2 * problem()[0]).round()
    moved = (
        (X * 1e-3 + 1e5).isel(sample=np.random.default_rng(0).permutation(40)).assign_coords(t=X.t * -60).T
    )
    expected = function(X, dim="t", **options)
    xr.testing.assert_allclose(function(moved, dim="t", **options).sortby("sample"), expected)
    xr.testing.assert_allclose(function(X, X, dim="t", **options), expected)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(("function", "options"), CALLS)
def test_chunked_in_lazy_out(function, options, streamed, monkeypatch):
    if streamed:
        monkeypatch.setattr("fxr._chunked.blocks.HELD_BYTES", 0)
        monkeypatch.setattr("fxr._chunked.streamed.BLOCK_BYTES", 8 * 15 * 9)
        monkeypatch.setattr("fxr._numeric.depth.SLAB_VALUES", 150)
    monkeypatch.setattr("fxr._chunked.models.BLOCK_BYTES", 8 * 15 * 9)
    X, _, new = problem()
    X = X.round(1).where((X.t != X.t[4]) & ((X.sample < 20) | (X.sample > 29)))
    for at in (None, new.round(1)):
        with dask.config.set(scheduler=refuse):
            lazy = function(X.chunk(sample=(10, 0, 10, 10, 10), t=4), at, dim="t", **options)
        assert lazy.chunks
        xr.testing.assert_allclose(lazy.compute(), function(X, at, dim="t", **options))


@pytest.mark.parametrize(("function", "options"), CALLS)
def test_missing_values_and_cells(function, options):
    X = problem()[0]
    holed = X.where((X.sample != 5) | (X.t != X.t[2]))
    with pytest.warns(UserWarning, match="sample=5") as caught:
        result = function(xr.concat([X, holed, X * np.nan], "lat"), dim="t", sample_dim="sample", **options)
    assert len(caught) == 1
    assert_allclose(result[0], function(X, dim="t", **options))
    assert_allclose(result[1].drop_sel(sample=5), function(X.drop_sel(sample=5), dim="t", **options))
    assert_array_equal([result[1, 5], *result[2]], np.nan if function is depth else False)


def test_datasets_fields_and_weights():
    a, b = problem()[0], problem(points=6, seed=1)[0].rename(t="z")
    joint = xr.Dataset({"a": a, "b": b.assign_coords(z=b.z * 1000)})
    alone = depth(a, dim="t"), depth(b, dim="z")
    assert_allclose(depth(joint, dim=["t", "z"]), (alone[0] + alone[1]) / 2)
    assert_allclose(depth(joint, dim=["t", "z"], weight={"b": 3}), (alone[0] + 3 * alone[1]) / 4)
    assert_array_equal(
        outliers(joint, dim=["t", "z"], weight={"b": 0}, factor=0.3), outliers(a, dim="t", factor=0.3)
    )
    assert_allclose(depth(a.expand_dims(lat=[0, 5, 7]), dim=["lat", "t"]), alone[0])


def test_errors_name_the_remedy():
    X = problem()[0]
    for call, message in [
        (lambda: depth(X, method="band", dim="t"), "'band' .*modified_band"),
        (lambda: outliers(X, method="depth", dim="t"), "boxplot"),
        (lambda: outliers(X, factor=-1, dim="t"), "factor=-1"),
        (lambda: outliers(X, factor=[1, 2], dim="t"), "one number"),
        (lambda: depth(X[0]), "at least 2"),
        (lambda: depth(X, X[:, 1:], dim="t"), "interp"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
