import os
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from fxr.datasets import elnino, simulate, tecator, true_cdf

MODELS = ["regression", "mixture"]
PROCESSES = ["slow", "intermediate", "fast"]


def test_tecator_has_its_published_values_and_permission_note():
    meat = tecator()
    assert meat.absorbance.dims == ("sample", "wavelength")
    first = meat.isel(sample=0, wavelength=0)
    assert [first[name].item() for name in meat] == [2.61776, 22.5, 60.5, 16.7]
    assert "redistributed as long as this\npermission note is attached" in meat.attrs["permission_note"]


def test_elnino_is_a_complete_monthly_series():
    sst = elnino().sst
    assert xr.infer_freq(sst.time) == "MS"
    assert sst.notnull().sum() == 61 * 12
    assert sst.idxmax().dt.year == 1998


@pytest.mark.parametrize("load", [tecator, elnino])
def test_bundled_data_are_described_fresh_and_writable(load, tmp_path):
    data = load()
    assert {"source", "credit", "licence"} <= set(data.attrs)
    assert all({"units", "long_name"} <= set(variable.attrs) for variable in data.values())
    data.to_netcdf(tmp_path / "copy.nc")
    for variable in data.values():
        variable.values[:] = 0
    xr.testing.assert_identical(load(), xr.load_dataset(tmp_path / "copy.nc"))


@pytest.mark.skipif("FXR_TEST_DATA" not in os.environ, reason="FXR_TEST_DATA is not set")
def test_bundled_data_match_independent_copies():
    folder = Path(os.environ["FXR_TEST_DATA"]) / "curves"
    xr.testing.assert_allclose(tecator(), xr.load_dataset(folder / "tecator.nc").drop_vars("subset"))
    assert_array_equal(elnino().sst, xr.load_dataset(folder / "elnino.nc").nino12.values.ravel())


def test_signals_are_the_published_formulas():
    data = simulate("regression", n=20)
    assert_allclose(data.regression, (np.sin(4 * np.pi * data.t) * data.X).integrate("t") ** 2)
    assert data.noise_variance == 0.1
    data = simulate("mixture", n=20)
    assert_allclose(data.separation, 4 * np.sqrt((data.X**2).integrate("t")))
    assert (data.regression == 8).all() and data.noise_variance == 1


def test_slow_curves_are_brownian_motion_from_a_normal_start():
    X = simulate(n=20_000, points=6).X
    assert_allclose(np.cov(X.values.T), 1 + np.minimum.outer(X.t.values, X.t.values), atol=0.05)


@pytest.mark.parametrize(
    ("process", "eigenvalues"), [("fast", [1, 1 / 4, 0]), ("intermediate", np.exp([-2, -4, -6]) / [1, 2, 3])]
)
def test_other_curves_have_their_eigenvalues(process, eigenvalues):
    X = simulate(process=process, n=10_000).X
    waves = np.sqrt(2) * np.sin(np.pi * xr.DataArray([0.5, 1.5, 2.5], dims="j") * X.t)
    scores = ((X - X.isel(t=0)) * waves).integrate("t")
    assert_allclose(scores.var("sample"), eigenvalues, rtol=0.05, atol=1e-12)


@pytest.mark.parametrize("process", PROCESSES)
@pytest.mark.parametrize("model", MODELS)
def test_truth_and_signal_to_noise_describe_the_draws(model, process):
    data = simulate(model, process, n=20_000, points=20, signal_to_noise=4)
    assert_allclose((data.regression + data.separation).var() / data.noise_variance, 4, rtol=0.08)
    levels = np.linspace(0.05, 0.95, 10)
    assert_allclose(np.quantile(true_cdf(data, threshold=data.y), levels), levels, atol=0.012)


def test_true_cdf_is_labelled():
    data = simulate(n=3)
    cdf = true_cdf(data, threshold=[-9, 9])
    assert cdf.dims == ("sample", "threshold")
    assert_allclose(cdf.sel(threshold=9), 1)
    assert true_cdf(data.isel(sample=0), threshold=0).dims == ()


def test_the_seed_decides_the_draw():
    xr.testing.assert_identical(simulate(n=5, seed=3), simulate(n=5, seed=3))
    assert not simulate(n=5, seed=3).y.equals(simulate(n=5, seed=4).y)


@pytest.mark.parametrize(
    "option", [{"model": "x"}, {"process": "x"}, {"n": 0}, {"n": 2.5}, {"points": 5}, {"signal_to_noise": -1}]
)
def test_bad_options_are_named(option):
    ((name, value),) = option.items()
    with pytest.raises(ValueError, match=f"{name}={value!r}"):
        simulate(**option)
