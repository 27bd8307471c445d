import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from fxr.regrid import interp

nan = np.nan


def refuse(*args, **kwargs):
    raise AssertionError("computed")


def profiles(seed=0, n=40, levels=25):
    rng = np.random.default_rng(seed)
    p = np.cumsum(rng.exponential(4, (n, levels)), axis=1)
    values = rng.normal(size=p.shape)
    values[rng.random(p.shape) < 0.2] = nan
    p[np.arange(levels) >= rng.integers(0, levels + 1, (n, 1))] = nan
    return xr.DataArray(values, {"p": (("cast", "level"), p), "cast": np.arange(n)}, ("cast", "level"), "T")


def slowly(data, grid, max_gap=np.inf):
    out = np.full((len(data), len(grid)), nan)
    for row, p, values in zip(out, data.p.values, data.values):
        known = np.isfinite(p + values)
        if known.any():
            row[:] = np.interp(grid, p[known], values[known], left=nan, right=nan)
            for low, high in zip(p[known], p[known][1:]):
                row[(high - low > max_gap) & (grid > low) & (grid < high)] = nan
    return out


@pytest.mark.parametrize("max_gap", [None, 6.0])
@pytest.mark.parametrize(
    "grid",
    [np.linspace(-5, 130, 61), np.geomspace(1e-3, 1e4, 200), np.array([20.0]), np.array([30.0, 5, 60, 12])],
    ids=["even", "geometric", "single", "unordered"],
)
def test_ragged_profiles_match_numpy(grid, max_gap):
    data = profiles()
    result = interp(data, p=grid, dim="level", max_gap=max_gap)
    assert result.dims == ("cast", "p") and result.p.values.tolist() == grid.tolist()
    np.testing.assert_allclose(result, slowly(data, grid, max_gap or np.inf), atol=1e-12)


def test_order_of_levels_and_dimensions_changes_nothing():
    data, grid = profiles(1), np.arange(0.0, 90, 3)
    before = data.copy(deep=True)
    expected = interp(data, p=grid, dim="level")
    for order in (slice(None, None, -1), np.random.default_rng(0).permutation(25)):
        result = interp(data.isel(level=order).T, p=grid, sample_dim="cast")
        xr.testing.assert_identical(result, expected.T)
    xr.testing.assert_identical(data, before)


@pytest.mark.parametrize("chunks", [{"cast": 7}, {"level": 4}, {"cast": (10, 0, 30), "level": (1, 24)}])
@pytest.mark.parametrize("lazy_coordinate", [True, False])
def test_chunked_is_lazy_and_equal(chunks, lazy_coordinate):
    data, grid = profiles(2), np.arange(0.0, 90, 3)
    chunked = data.chunk(chunks) if lazy_coordinate else data.chunk(chunks).assign_coords(p=data.p)
    with dask.config.set(scheduler=refuse):
        result = interp(chunked, p=grid, dim="level")
    assert result.chunks
    xr.testing.assert_identical(result.compute(), interp(data, p=grid, dim="level"))


def test_gaps_are_filled_in_place_up_to_a_span_of_time():
    for time in (
        pd.date_range("2000-02-26", periods=9),
        xr.date_range("2000-02-26", periods=9, calendar="noleap"),
    ):
        series = xr.DataArray([nan, 1, np.inf, 3, nan, nan, nan, 7, nan], {"time": time})
        np.testing.assert_allclose(interp(series, dim="time"), [nan, 1, 2, 3, 4, 5, 6, 7, nan])
        np.testing.assert_allclose(
            interp(series, dim="time", max_gap="2D"), [nan, 1, 2, 3, nan, nan, nan, 7, nan]
        )
        assert interp(series, dim="time").indexes["time"].equals(time)


def test_dates_may_be_text():
    series = xr.DataArray([0, 4], {"time": pd.to_datetime(["2000-01-01", "2000-01-05"])})
    assert interp(series, time=["2000-01-02"]).item() == 1


def test_a_grid_in_another_precision_keeps_its_ends():
    t = np.array([0.1, 0.2, 0.7])
    for old, new in ((t.astype("f4"), t), (t, t.astype("f4"))):
        assert interp(xr.DataArray([1.0, 2, 3], {"t": old}), t=new, max_gap=0).values.tolist() == [1, 2, 3]


def test_storage_types():
    curve = xr.DataArray(np.array([30, 20, 10], ">u2"), {"t": np.array([4, 2, 0], "u2")})
    assert interp(curve, t=[1, 3]).values.tolist() == [15, 25]
    assert interp(curve.astype("f4"), t=[1, 3]).dtype == np.float32


def test_repeated_pressures_in_a_profile_are_averaged():
    cast = xr.DataArray([[0.0, 1, 5, 3, 4]], {"p": (("cast", "level"), [[0, 2, 2, 2, 4]])}, ("cast", "level"))
    assert interp(cast, p=[1, 2, 3], dim="level").values.tolist() == [[1.5, 3, 3.5]]


def test_a_dataset_moves_by_one_of_its_variables(tmp_path):
    data = profiles(3).reset_coords("p")
    data["T"].attrs = {"units": "K", "valid_range": [0, 1]}
    data["T"].encoding = {"dtype": "int16", "scale_factor": 1.0}
    data["p"].attrs = {"units": "dbar"}
    data["flag"], data["lat"] = data["T"].astype(str), data.cast * 0.5
    result = interp(data, p=[10, 20], dim="level")
    assert set(result) == {"T", "lat"} and result["T"].attrs == {"units": "K"} and result.p.units == "dbar"
    result.to_netcdf(tmp_path / "moved.nc")
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "moved.nc"), result)


def test_a_field_and_a_coordinate_shared_through_time():
    field = xr.DataArray(
        np.random.default_rng(0).random((2, 4, 5)), {"x": np.arange(4), "y": np.arange(5)}, ("time", "x", "y")
    )
    new = {"x": [0.5, 2.2], "y": [1.5, 3.9]}
    xr.testing.assert_allclose(interp(field, **new), field.interp(new))
    sloping = interp(field.assign_coords(z=field.y + 0.1 * field.x), z=[2.0], dim="y")
    for x in range(4):
        np.testing.assert_allclose(sloping.sel(x=x), field.sel(x=x).interp(y=[2 - 0.1 * x]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"p": [1, 2]}, "dim= as one of"),
        ({"level": [1, 2]}, "assign_coords"),
        ({"depth": [1, 2]}, "'depth' has no coordinate"),
        ({"p": [1, 1], "dim": "level"}, "repeated value 1"),
        ({"p": [1, nan], "dim": "level"}, "missing values"),
        ({"p": 5, "dim": "level"}, "list of values"),
        ({"p": ["a"], "dim": "level"}, "holds text"),
        ({"p": [1], "dim": "level", "max_gap": "3D"}, "max_gap='3D'"),
        ({"p": xr.DataArray([1], attrs={"units": "Pa"}), "dim": "level"}, "'dbar' and its grid in 'Pa'"),
        ({}, "Give a grid"),
    ],
)
def test_errors_name_the_remedy(options, message):
    data = profiles()
    data.p.attrs["units"] = "dbar"
    with pytest.raises((ValueError, TypeError), match=message):
        interp(data, **options)


def test_errors_about_time_and_repeats():
    series = xr.DataArray([1.0, 2], {"time": pd.date_range("2000", periods=2)})
    with pytest.raises(ValueError, match="no unit"):
        interp(series, dim="time", max_gap=3)
    with pytest.raises(TypeError, match="noleap"):
        interp(series, time=xr.date_range("2000", periods=2, calendar="noleap"))
    with pytest.raises(ValueError, match="drop_duplicates"):
        interp(xr.DataArray([1.0, 2], {"t": [3, 3]}), t=[3])
