import dask
import numpy as np
import pytest
import xarray as xr
from builders import curves
from scipy.interpolate import make_smoothing_spline
from scipy.signal import savgol_filter

from fxr.preprocess import smooth, snv

TREATMENTS = {
    "gcv": lambda x: smooth(x, dim="t"),
    "penalty": lambda x: smooth(x, penalty=1e-3, dim="t"),
    "savgol": lambda x: smooth(x, "savgol", window=7, dim="t"),
    "snv": lambda x: snv(x, dim="t"),
}
treatments = pytest.mark.parametrize("treat", TREATMENTS.values(), ids=TREATMENTS)


def refuse(*args, **kwargs):
    raise AssertionError("computed")


def noisy(n=6, points=60, seed=0):
    rng = np.random.default_rng(seed)
    t = np.cumsum(rng.uniform(0.3, 1.7, points)) / points
    return curves(np.sin(7 * t) + np.geomspace(0.02, 0.5, n)[:, None] * rng.normal(size=(n, points)), t)


@pytest.mark.parametrize("penalty", [0, 1e-6, 1e-2, 10])
def test_a_stated_penalty_is_scipys(penalty):
    x = noisy()
    expected = [make_smoothing_spline(x.t.values, row, lam=penalty)(x.t.values) for row in x.values]
    np.testing.assert_allclose(smooth(x, penalty=penalty, dim="t"), expected, atol=1e-7)


def test_each_curve_gets_the_penalty_of_least_gcv_score():
    x = noisy(points=30)
    t, identity = x.t.values, np.eye(30)
    hat = np.array([make_smoothing_spline(t, row, lam=1.0)(t) for row in identity])
    roughness = np.linalg.inv(hat) - identity
    hats = np.linalg.inv(identity + np.geomspace(1e-9, 1, 400)[:, None, None] * roughness)
    for row, ours in zip(x.values, smooth(x, dim="t").values):
        fits = hats @ row
        scores = ((fits - row) ** 2).sum(1) / (30 - np.trace(hats, axis1=1, axis2=2)) ** 2
        assert scores[np.abs(fits - ours).max(1).argmin()] < 1.02 * scores.min()


@pytest.mark.parametrize(
    "t", [np.linspace(0, 1, 20_000), np.geomspace(1e-3, 1, 500)], ids=["long", "geometric"]
)
def test_gcv_recovers_a_signal(t):
    x = curves(np.sin(7 * t) + 0.3 * np.random.default_rng(1).normal(size=(4, len(t))), t)
    assert ((smooth(x, dim="t") - np.sin(7 * t)) ** 2).mean() < 0.09 * 25 / len(t)


def test_gcv_ignores_units_and_offsets():
    x = noisy()
    changed = (1e3 * x + 1e8).assign_coords(t=4000 - 250 * x.t)
    np.testing.assert_allclose((smooth(changed, dim="t") - 1e8) / 1e3, smooth(x, dim="t"), atol=1e-8)


@pytest.mark.parametrize(("window", "degree"), [(5, 2), (11, 3), (9, 0)])
def test_savgol_is_scipys_on_an_even_grid_and_exact_for_polynomials_on_any(window, degree):
    x = noisy()
    even = smooth(curves(x.values), "savgol", window=window, degree=degree, dim="t")
    np.testing.assert_allclose(even, savgol_filter(x.values, window, degree), atol=1e-10)
    np.testing.assert_allclose(
        smooth(x.t**degree, "savgol", window=window, degree=degree), x.t**degree, atol=1e-10
    )


def test_snv_integrates_over_the_coordinate():
    x = noisy()
    length = float(x.t[-1] - x.t[0])
    centred = x - x.integrate("t") / length
    np.testing.assert_allclose(
        snv(3 * x + 5, dim="t"), centred / np.sqrt((centred**2).integrate("t") / length)
    )
    assert (snv(0 * x + 0.1, dim="t") == 0).all()


@treatments
def test_order_and_chunks_change_nothing(treat):
    x = noisy()
    expected = treat(x)
    xr.testing.assert_allclose(treat(x[:, ::-1].T), expected[:, ::-1].T, atol=1e-9)
    with dask.config.set(scheduler=refuse):
        lazy = treat(x.chunk(sample=(2, 0, 4), t=(1, 59)))
    assert lazy.chunks
    xr.testing.assert_allclose(lazy.compute(), expected, atol=1e-12)


@pytest.mark.parametrize("name", ["gcv", "penalty", "savgol"])
def test_bad_bands_are_not_bridged(name):
    x, treat = noisy(), TREATMENTS[name]
    x[:, [2, 30]] = np.nan
    result = treat(x)
    assert result[:, [2, 30]].isnull().all()
    np.testing.assert_allclose(result[:, :2], x[:, :2], atol=1e-12)
    xr.testing.assert_allclose(result[:, 31:], treat(x[:, 31:]))


@treatments
def test_a_curve_with_a_gap_is_missing(treat):
    x = noisy()
    expected = treat(x)
    x[3, 10] = np.inf
    with pytest.warns(UserWarning, match="sample=3.*interp"):
        result = treat(x)
    xr.testing.assert_allclose(result, expected.where(x["sample"] != 3))


@treatments
def test_a_dataset_keeps_its_other_variables(treat):
    data = noisy().assign_attrs(units="K", valid_range=[0, 1]).to_dataset().assign(fat=("sample", range(6)))
    result = treat(data)
    xr.testing.assert_identical(result.x, treat(data.x))
    assert result.fat.equals(data.fat) and set(result.x.attrs) == {"long_name", "units"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "loess"}, "'spline' or 'savgol'"),
        ({"window": 5}, "method='savgol'"),
        ({"method": "savgol", "penalty": 1}, "method='spline'"),
        ({"method": "savgol", "window": 6}, "Use 7"),
        ({"method": "savgol", "window": 3, "degree": 3}, "4 or more"),
        ({"penalty": -1}, "penalty=-1"),
        ({"penalty": [1, 2]}, "one number"),
    ],
)
def test_errors_name_the_remedy(options, message):
    with pytest.raises(ValueError, match=message):
        smooth(noisy(), dim="t", **options)
