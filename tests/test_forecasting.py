import dask
import numpy as np
import pytest
import reference
import xarray as xr

import fxr
from fxr.forecasting import forecast
from fxr.metrics import L2, PCA, PLS

STATED = {"method": "kernel", "k": 5, "metric": L2()}
SHAPE = {"dim": "time", "lead": [1, 3], "window": 6}


def refuse(*args, **kwargs):
    raise AssertionError("computed")


def record(steps=180, seed=0, calendar="standard"):
    rng = np.random.default_rng(seed)
    values = np.sin(np.arange(steps) * 2 * np.pi / 9.5) + 0.2 * rng.normal(size=steps)
    time = xr.date_range("2000-01-01", periods=steps, freq="MS", calendar=calendar)
    return xr.DataArray(values, {"time": time}, name="x", attrs={"units": "K"})


def by_hand(x, y, issue, known, lead):
    """From the windows whose longest lead, 3, was observed by the step ``known``."""
    ends = np.arange(5, known - 3 + 1)
    past = np.array([x[end - 5 : end + 1] for end in ends])
    d = reference.distances([x[issue - 5 : issue + 1]], past, np.arange(6))[0]
    return reference.nadaraya_watson(d, y[ends + lead], "epanechnikov", k=5)


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
@pytest.mark.parametrize("update", [1, 7])
def test_a_backtest_is_the_formula_on_what_was_known(calendar, update):
    x, y = record(calendar=calendar), record(seed=1, calendar=calendar).rename("y")
    result = forecast(x, y[::-1], start="2013-05", update=update, **SHAPE, **STATED)
    expected = [
        [by_hand(x.values, y.values, t, t - (t - 160) % update, lead) for lead in (1, 3)]
        for t in range(160, 180)
    ]
    np.testing.assert_allclose(result, expected, atol=1e-10)
    assert result.dims == ("time", "lead") and result.name == "y" and result.units == "K"
    np.testing.assert_array_equal(result.valid_time.sel(lead=3), record(183, calendar=calendar).time[163:])


def test_without_start_it_forecasts_from_the_end(tmp_path):
    x = record()
    result = forecast(x, dim="time", lead=3, window=6, **STATED)
    np.testing.assert_allclose(result, [[by_hand(x.values, x.values, 179, 179, lead) for lead in (1, 2, 3)]])
    assert result.time == x.time[-1] and result.valid_time.dt.month.values.tolist() == [[1, 2, 3]]
    result.to_netcdf(tmp_path / "ahead.nc")
    xr.testing.assert_equal(xr.load_dataarray(tmp_path / "ahead.nc"), result)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"q": [0.1, 0.9]},
        {"method": "local_linear"},
        {"method": "local_linear", "metric": [PCA(2, whiten=True), PLS(2)], "q": 0.5},
        {"method": "kernel", "update": 9, "exclude": fxr.exclude.out_of_season("time", "100D")},
    ],
    ids=["default", "default quantiles", "local linear", "learnt metrics", "season"],
)
@pytest.mark.parametrize("last", [120, 139])
def test_changing_the_future_never_changes_an_earlier_forecast(options, last):
    data = xr.Dataset({"x": record(), "other": 50 * record(seed=2)})
    wild = data.where(data.time <= data.time[last], 1e3 * record(seed=3))

    def earlier(series):
        result = forecast(series, "x", start=data.time.values[120], **SHAPE, **options)
        return result.isel(time=slice(last - 120 + 1))

    expected = earlier(data)
    assert expected.notnull().all()
    xr.testing.assert_identical(earlier(wild), expected)
    xr.testing.assert_allclose(earlier(data.isel(time=slice(last + 1))), expected, atol=1e-12)


def test_the_default_has_skill_and_its_quantiles_cover():
    x = record(500)
    options = {"dim": "time", "lead": 3, "window": 10, "start": "2025"}
    estimate, bands = forecast(x, **options)[:-3], forecast(x, q=[0.05, 0.95], **options)[:-3]
    observed = x.sel(time=estimate.valid_time).values
    assert np.sqrt(((estimate - observed) ** 2).mean()) < 0.26  # the noise alone is 0.2
    assert 0.82 < ((bands.values[..., 0] <= observed) & (observed <= bands.values[..., 1])).mean() < 0.97


def test_overlapping_windows_do_not_choose_the_settings():
    """A random walk's neighbours in time would predict it nearly perfectly, and so pick the smallest k."""
    x = record(300).copy(data=np.random.default_rng(0).normal(size=300).cumsum())
    curves = fxr.windows(x, time=40, horizon=20)[:-20]
    y = x.shift(time=-20)
    ks = {"method": "kernel", "metric": L2(), "k": [2, 60]}
    assert curves.drop_vars("window_start").fda.fit(y, **ks).predict().k == 2
    assert forecast(x, dim="time", lead=[20], window=40, **ks).k == 60


def stations():
    return xr.concat([record(seed=s) for s in (0, 1)], xr.DataArray(["a", "b"], dims="site", name="site"))


def test_other_dimensions_are_independent_models():
    options = {"start": "2012", "method": "kernel", **SHAPE}
    both = forecast(stations(), **options)
    xr.testing.assert_allclose(both.sel(site="b", drop=True), forecast(record(seed=1), **options))


@pytest.mark.parametrize("chunks", [{"time": 50}, {"site": 1}])
def test_chunked_is_lazy_and_equal(chunks):
    data, options = stations(), {"start": "2012", **SHAPE}
    with dask.config.set(scheduler=refuse):
        lazy = forecast(data.chunk(chunks), **options, **STATED)
    xr.testing.assert_allclose(lazy.compute(), forecast(data, **options, **STATED))
    chosen = forecast(data.chunk(chunks), q=[0.2, 0.8], **options)
    sizes = chosen.chunksizes["time"]
    assert set(sizes[:-1]) <= {max(sizes)}  # as zarr demands
    xr.testing.assert_allclose(chosen.compute(), forecast(data, q=[0.2, 0.8], **options))


def test_the_next_period():
    shapes = np.random.default_rng(0).normal(size=(7, 24))
    time = xr.date_range("2020-01-01", periods=24 * 70, freq="h")
    days = xr.DataArray(np.tile(shapes.ravel(), 10), {"time": time}).fda.periods(time="day")
    tomorrow = forecast(days, dim="day", curve_dim="hour", lead=1, window=1, **STATED)
    assert tomorrow.dims == ("day", "lead", "hour") and tomorrow.valid_time == np.datetime64("2020-03-11")
    np.testing.assert_allclose(tomorrow[0, 0], shapes[0])


def test_a_skipped_step_is_a_gap_and_not_a_shift():
    x = record()
    with pytest.warns(UserWarning, match="partly missing"):
        expected = forecast(x.where(x.time != x.time[50]), **SHAPE, **STATED)
    xr.testing.assert_allclose(forecast(x.drop_isel(time=50), **SHAPE, **STATED), expected)


@pytest.mark.parametrize("q", [None, 0.5])
def test_a_backtest_over_a_gappy_record_warns_once(q):
    x = record()
    x[[50, 162, 171]] = np.nan
    with pytest.warns(UserWarning) as caught:
        result = forecast(x, start="2013-05", update=4, q=q, **SHAPE, **STATED)
    (warning,) = caught
    assert warning.filename == __file__
    assert str(warning.message).startswith("6 of the curves are partly missing and left out")
    assert "12 of the curves asked about are partly missing" in str(warning.message)
    assert "give NaN (first: time=2013-07-01" in str(warning.message)
    assert result.isnull().all("lead").sum() == 12


@pytest.mark.parametrize(
    ("series", "options", "message"),
    [
        (record(), {"lead": 0}, "lead=0"),
        (record(), {"lead": "3D"}, "whole number"),
        (record(), {"start": "2000-07"}, "later start"),
        (record(), {"start": "2030"}, "after the last window"),
        (record(), {"start": 2010}, "date as text"),
        (record(), {"y": record(100)}, "absent from y"),
        (record(), {"dim": "date"}, r"\['time'\]"),
        (record().to_dataset(), {}, r"y= one of \['x'\]"),
        (record().drop_isel(time=177), {}, "hole"),
    ],
)
def test_errors_name_the_remedy(series, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        forecast(series, **(SHAPE | STATED | options))
