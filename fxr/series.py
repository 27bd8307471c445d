"""Curves cut from a series."""

from collections.abc import Hashable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from fxr._labels.options import whole_number
from fxr._labels.periods import arrange, within_days, within_years
from fxr._labels.results import unshared
from fxr._labels.roles import Same
from fxr._labels.steps import Steps, evenly_chunked, in_order
from fxr._labels.time import calendar_of

_ARGUMENTS = {
    "month": {"long_name": "month of the year"},
    "dayofyear": {"long_name": "day of the year"},
    "hour": {"long_name": "hour of the day", "units": "h"},
}


def periods(
    series: Same,
    along: Mapping[Any, str] | None = None,
    /,
    *,
    partial: Literal["drop", "keep"] = "drop",
    **period: str,
) -> Same:
    """Cut a series into one curve for each year or day, in any calendar.

    ``time="year"`` gives (year, month) for monthly data and (year, dayofyear) for finer data;
    ``time="day"`` gives (day, hour). The argument holds the months, days or hours that occur in the
    series, so a record of summers gives summer curves. A step that the series skips is NaN.

    **Leap days.** Where years differ in length, 29 February is dropped, and 1 March is always day 60.

    Parameters
    ----------
    series : xarray.DataArray or xarray.Dataset
        Values along a dimension of dates, in any order. Other coordinates along it, and a Dataset's
        variables along it that are not numbers, are dropped.
    along : mapping, optional
        ``{"time": "year"}``, for a dimension whose name cannot be a keyword.
    partial : {"drop", "keep"}
        What to do with a first or last period that the series covers only in part. "keep" fills the
        rest with NaN.
    **period : {"year", "day"}
        The dimension and the period, as in ``time="year"``.

    Returns
    -------
    xarray.DataArray or xarray.Dataset
        The same values with two dimensions in place of time. ``day`` holds dates; the others, numbers.

    Examples
    --------
    >>> time = pd.date_range("1999-11-01", "2002-12-01", freq="MS")
    >>> years = periods(xr.DataArray(np.arange(38.0), {"time": time}), time="year")
    >>> dict(years.sizes), years.year.values.tolist()
    ({'year': 3, 'month': 12}, [2000, 2001, 2002])
    """
    dim, length = _one_dimension(along, period, "periods(time='year')")
    if length not in ("year", "day"):
        raise ValueError(f"{dim}={length!r} is not a period. Choose 'year' or 'day'.")
    if partial not in ("drop", "keep"):
        raise ValueError(f"partial={partial!r} is not one of 'drop' and 'keep'.")
    series = in_order(series, dim)
    index = series.indexes[dim]
    if isinstance(index, pd.DatetimeIndex):
        index = index.tz_localize(None)  # days start at local midnight
    if not len(index) or calendar_of(index.values) is None:
        raise TypeError(
            f"{dim!r} holds {index[:2].tolist()}, not dates. Open the file with decode_times=True, or "
            f"give it dates with assign_coords({dim}=...)."
        )

    starts, name, offsets = within_years(index) if length == "year" else within_days(index)
    _check_free(series, dim, length, name)
    labels, points, table = arrange(starts, offsets, index, dim)
    if partial == "drop":
        known = offsets[~np.isnan(offsets)]
        whole = slice(int(known[0] > points[0]), len(labels) - int(known[-1] < points[-1]))
        labels, table = labels[whole], table[whole]
        if not len(labels):
            raise ValueError(
                f"The series, from {index[0]} to {index[-1]}, covers no whole {length}. "
                "Pass partial='keep' to fill the rest with NaN."
            )
    points = points.astype(np.int64) if (points == np.rint(points)).all() else points
    coordinates = {length: labels, name: (name, points, _ARGUMENTS[name])}

    def cut(variable: xr.Variable) -> xr.Variable:
        taken = variable.isel({dim: np.maximum(table.ravel(), 0)})
        if (table < 0).any():
            taken = taken.where(xr.Variable([dim], table.ravel() >= 0))
        if taken.chunks is not None:  # whole periods in each chunk, so that reshaping moves nothing
            rows = max(1, max(variable.chunksizes[dim]) // len(points))
            taken = taken.chunk({dim: rows * len(points)})
        return taken.unstack({dim: {length: len(labels), name: len(points)}})

    return _rebuilt(series, dim, cut, _coordinates_without(series, dim) | coordinates)


def windows(
    series: Same,
    along: Mapping[Any, int] | None = None,
    /,
    *,
    horizon: int = 0,
    **length: int,
) -> Same:
    """Give each step of a series the trailing window that ends there.

    The dimension keeps its name and labels each window by its last step. The new dimension ``lag`` runs
    from ``1 - length`` to 0. Steps with no whole window behind them, at the start or after a hole in
    the labels, are dropped.

    The coordinates ``window_start`` and ``window_end`` give each window's span. Estimators read them,
    and keep windows whose spans overlap out of each other's left-out fits.

    Parameters
    ----------
    series : xarray.DataArray or xarray.Dataset
        Values at even steps, in any order. A month counts as one step. A Dataset's variables along the
        dimension that are not numbers are dropped.
    along : mapping, optional
        ``{"time": 12}``, for a dimension whose name cannot be a keyword.
    horizon : int
        How many steps after a window its response is observed. The span then reaches that far, and is
        recorded as ``window_end``.
    **length : int
        The dimension and the number of steps in a window, as in ``time=12``.

    Returns
    -------
    xarray.DataArray or xarray.Dataset
        The windows. In memory they are a read-only view of one copy of the series.

    Examples
    --------
    >>> series = xr.DataArray([5.0, 6.0, 7.0, 8.0], {"year": [2001, 2002, 2003, 2004]})
    >>> recent = windows(series, year=3, horizon=1)
    >>> recent.values.tolist(), recent.lag.values.tolist()
    ([[5.0, 6.0, 7.0], [6.0, 7.0, 8.0]], [-2, -1, 0])
    >>> recent.window_start.values.tolist(), recent.window_end.values.tolist()
    ([2001, 2002], [2004, 2005])
    """
    dim, size = _one_dimension(along, length, "windows(time=12)")
    size, horizon = whole_number(size, str(dim)), whole_number(horizon, "horizon", 0)
    series = in_order(series, dim)
    _check_free(series, dim, "lag", "window_start", "window_end")
    steps = Steps.of(series[dim])
    later = steps.numbers[size - 1 :]
    first = np.flatnonzero(later - steps.numbers[: len(later)] == size - 1)
    if not first.size:
        raise ValueError(
            f"{dim}={size} is longer than any unbroken run in the series' {len(steps.index)} steps. Choose "
            f"a shorter window, fill the holes with interp, or count rows as steps with drop_vars({dim!r})."
        )
    last = first + size - 1
    ends = {dim: slice(last[0], last[-1] + 1) if last[-1] - last[0] == len(last) - 1 else last}

    coordinates = dict(series.coords.to_dataset().isel(ends).drop_encoding().coords.variables)
    coordinates[dim].attrs = {key: v for key, v in coordinates[dim].attrs.items() if key != "bounds"}
    spans = {"window_start": steps.index.values[first]}
    if horizon:
        spans["window_end"] = steps.labels(steps.numbers[last] + horizon)
    coordinates |= {name: xr.Variable([dim], labels) for name, labels in spans.items()}
    coordinates["lag"] = xr.Variable("lag", np.arange(1 - size, 1), {"long_name": "steps from the last"})

    def cut(variable: xr.Variable) -> xr.Variable:
        # The padding is never selected; a zero keeps the dtype, which NaN would not.
        return variable.rolling_window(dim, size, "lag", fill_value=variable.dtype.type(0)).isel(ends)

    return evenly_chunked(_rebuilt(series, dim, cut, coordinates), dim)


def _one_dimension(along: Mapping[Any, Any] | None, keywords: Mapping[str, Any], usage: str) -> Any:
    stated = {**(along or {}), **keywords} if along is None or isinstance(along, Mapping) else {}
    if len(stated) != 1:
        raise TypeError(f"Name one dimension, as in {usage}; got {stated or along}.")
    return next(iter(stated.items()))


def _check_free(series: Same, dim: Hashable, *names: str) -> None:
    taken = {*series.dims, *(series.data_vars if isinstance(series, xr.Dataset) else ())}
    for name in names:
        if name in taken:
            raise ValueError(f"The series already has {name!r}, which the result needs. Rename it first.")


def _coordinates_without(series: Same, dim: Hashable) -> dict[Any, Any]:
    return {name: c for name, c in series.coords.variables.items() if dim not in c.dims}


def _rebuilt(series: Same, dim: Hashable, cut: Any, coordinates: Mapping[Any, Any]) -> Same:
    """Apply `cut` to every numeric variable along `dim`. The values are the same, so attributes stay."""

    def recut(variable: xr.Variable) -> xr.Variable:
        if variable.chunks is not None and 0 in variable.chunksizes[dim]:
            variable = variable.chunk({dim: tuple(filter(None, variable.chunksizes[dim]))})
        result = cut(variable.to_base_variable())
        return xr.Variable(result.dims, result.data, variable.attrs)

    if isinstance(series, xr.DataArray):
        # By way of a Dataset, whose constructor does not copy the indexes.
        return xr.Dataset({None: recut(series.variable)}, unshared(coordinates))[None].rename(series.name)
    variables = {
        name: recut(array.variable) if dim in array.dims else array.variable
        for name, array in series.data_vars.items()
        if dim not in array.dims or array.dtype.kind in "biuf"
    }
    return xr.Dataset(variables, unshared(coordinates), series.attrs)
