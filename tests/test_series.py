import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from fxr.series import periods, windows

CALENDARS = ["standard", "noleap", "all_leap", "360_day", "julian"]


def refuse(*args, **kwargs):
    raise AssertionError("computed")


def counting(start, steps, freq, calendar="standard"):
    time = xr.date_range(start, periods=steps, freq=freq, calendar=calendar)
    return xr.DataArray(np.arange(float(steps)), {"time": time}, name="x", attrs={"units": "K"})


@pytest.mark.parametrize("calendar", CALENDARS)
@pytest.mark.parametrize("freq", ["MS", "ME"])
def test_years_of_months(calendar, freq):
    series = counting("1999-11-01", 40, freq, calendar)
    years = periods(series, time="year")
    assert years.year.values.tolist() == [2000, 2001, 2002] and years.month.values.tolist() == [*range(1, 13)]
    np.testing.assert_array_equal(years, np.arange(2, 38).reshape(3, 12))
    assert years.name == "x" and years.units == "K"
    padded = periods(series, time="year", partial="keep")
    np.testing.assert_array_equal(padded.values.ravel(), np.r_[[np.nan] * 10, 0:40, [np.nan] * 10])


@pytest.mark.parametrize(("calendar", "days"), list(zip(CALENDARS, [365, 365, 366, 360, 365])))
def test_years_of_days_keep_each_date_in_one_column(calendar, days):
    time = counting("1999-01-01 12:00", 1100, "D", calendar).time
    years = periods(100 * time.dt.month + time.dt.day, time="year")
    assert dict(years.sizes) == {"year": 3, "dayofyear": days}
    assert (years == years[0]).all() and (years.diff("dayofyear") > 0).all()
    assert (229 in years.values) == (days != 365) and years.dtype.kind == "i"


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
def test_days_of_half_hours(calendar):
    days = periods(counting("2000-02-27 23:00", 2 + 3 * 48 + 5, "30min", calendar), time="day")
    assert days.day.dt.day.values.tolist()[:2] == [28, 29] and days.hour.values.tolist()[:3] == [0, 0.5, 1]
    np.testing.assert_array_equal(days, np.arange(2, 146).reshape(3, 48))


def test_years_of_six_hours():
    years = periods(counting("2000-01-01", 4 * 731, "6h"), time="year")
    assert years.shape == (2, 1460) and years.sel(dayofyear=60.25).values.tolist() == [241, 1464 + 237]


def test_skipped_steps_are_missing_and_seasons_stay_seasons():
    series = counting("2001-01-01", 36, "MS")
    holed = periods(series.drop_isel(time=14), time="year")
    assert holed.isnull().sum() == 1 and holed.sel(year=2002, month=3).isnull()
    summers = periods(series.sel(time=series.time.dt.season == "JJA"), time="year")
    assert summers.values.tolist() == [[5, 6, 7], [17, 18, 19], [29, 30, 31]]


def test_days_start_at_local_midnight():
    time = pd.date_range("2021-10-28", periods=120, freq="h", tz="Europe/Paris")
    series = xr.DataArray(np.arange(120), {"time": time})
    assert periods(series[:72], time="day")[:, 0].values.tolist() == [0, 24, 48]
    with pytest.raises(ValueError, match="clocks go back"):
        periods(series, time="day")


@pytest.mark.parametrize("calendar", CALENDARS)
@pytest.mark.parametrize("freq", ["MS", "ME", "QS", "YS", "D", "6h"])
def test_windows_trail_and_their_spans_continue_past_the_end(calendar, freq):
    longer = counting("1999-01-01", 30, freq, calendar)
    result = windows(longer[:13], time=4, horizon=17)
    np.testing.assert_array_equal(result, np.arange(3, 13)[:, None] + np.arange(-3, 1))
    assert result.lag.values.tolist() == [-3, -2, -1, 0] and result.units == "K"
    np.testing.assert_array_equal(result.time, longer.time[3:13])
    np.testing.assert_array_equal(result.window_start, longer.time[:10])
    np.testing.assert_array_equal(result.window_end, longer.time[20:])


def test_no_window_spans_a_hole():
    series = xr.DataArray([1, 2, 3, 6, 7, 8, 9], {"year": [1, 2, 3, 6, 7, 8, 9]})
    result = windows(series, year=3, horizon=1)
    assert result.values.tolist() == [[1, 2, 3], [6, 7, 8], [7, 8, 9]]
    assert result.window_end.values.tolist() == [4, 9, 10] and result.dtype == series.dtype


def test_unlabelled_steps_are_labelled_by_position():
    result = windows(xr.DataArray([4.0, 5, 6], dims="step"), {"step": 2})
    assert result.step.values.tolist() == [1, 2] and "window_end" not in result.coords


def stations():
    series = counting("1999-12-20", 800, "D").drop_isel(time=100)
    data = (series * xr.DataArray([1, -1], {"site": ["a", "b"]})).to_dataset(name="x")
    return data.assign(height=("site", [3, 4]), bounds=series.time.expand_dims(side=2))


CUTS = [lambda data: periods(data, time="year"), lambda data: windows(data, time=30, horizon=2)]


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("chunks", [{"time": 17}, {"site": 1}, {"time": (2, 0, 797), "site": 1}])
def test_chunks_and_order_change_nothing(cut, chunks):
    data = stations()
    expected = cut(data)
    with dask.config.set(scheduler=refuse):
        lazy = cut(data.chunk(chunks))
    assert lazy.x.chunks
    xr.testing.assert_identical(lazy.compute(), expected)
    xr.testing.assert_identical(cut(data.isel(time=np.random.default_rng(0).permutation(799))), expected)
    xr.testing.assert_identical(cut(data.x), expected.x)


@pytest.mark.parametrize("cut", CUTS)
def test_results_save_and_inputs_stay(cut, tmp_path):
    data = stations()
    data.time.attrs["bounds"] = "bounds"
    data.x.encoding = {"dtype": "int8", "chunksizes": (799, 2)}
    before = data.copy(deep=True)
    result = cut(data)
    assert set(result) == {"x", "height"}
    result.to_netcdf(tmp_path / "cut.nc")
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "cut.nc"), result)
    xr.testing.assert_identical(data, before)


@pytest.mark.parametrize("cut", CUTS)
def test_chunked_results_suit_zarr(cut, tmp_path):
    data = stations().assign_coords(run=("time", np.arange(799))).chunk(time=100)
    for result in (cut(data), cut(data.x).to_dataset()):
        result.drop_vars("site").to_zarr(tmp_path / "cut.zarr", mode="w", consolidated=False)
        xr.testing.assert_equal(
            xr.open_zarr(tmp_path / "cut.zarr", consolidated=False), result.drop_vars("site")
        )


DAYS = counting("2000-03-01", 50, "D")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: periods(DAYS, time="year", partial="pad"), "'drop' and 'keep'"),
        (lambda: periods(DAYS, time="decade"), "'year' or 'day'"),
        (lambda: periods(DAYS, time="day"), "one step in each period"),
        (lambda: periods(DAYS, date="year"), r"\['time'\]"),
        (lambda: periods(DAYS, "year"), "time='year'"),
        (lambda: periods(DAYS.drop_vars("time"), time="year"), "not dates"),
        (lambda: periods(DAYS[[0, 0, 1]], time="year"), "drop_duplicates"),
        (lambda: periods(counting("2000-07-01", 12, "MS"), time="year"), "partial='keep'"),
        (lambda: periods(counting("2000-01-01", 300, "7D"), time="year"), "resample"),
        (lambda: windows(DAYS, time="30D"), "whole number"),
        (lambda: windows(DAYS, time=51), "time=51 is longer"),
        (lambda: windows(DAYS, time=3, horizon=-1), "horizon=-1"),
        (lambda: windows(DAYS.expand_dims("lag"), time=3), "already has 'lag'"),
        (lambda: windows(xr.DataArray([1, 2, 3, 4], {"t": [0, 1, 2, 3.5]}), t=2), "not evenly spaced"),
    ],
)
def test_errors_name_the_remedy(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
